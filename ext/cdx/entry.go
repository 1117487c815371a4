package cdx

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// RevisitType is the media type that an index gives to a revisit.
const RevisitType = "warc/revisit"

const timestampLayout = "20060102150405"

// An Entry is a line of an index. What the line lacks is empty, or -1.
type Entry struct {
	Key, Timestamp string
	URL            string
	MediaType      string
	Status         string
	Digest         string // with its label, even if the line has none
	Redirect       string // where a 3xx response leads
	Length, Offset int64
	Filename       string
	// These are set for the answer to a request such as POST, in an index with POST keys.
	RequestBody, Method string

	// File is the archive that a [Collection] has found for Filename, and Skip is as in source.Place.
	File *source.File
	Skip int64
	// Index is the file that has the line. It is nil if a Collection has scanned the archives.
	Index *source.File

	line      string  // that it was parsed from, if any
	number    int     // of that line, or 0 if that is not known
	legend    *legend // under which that stood
	emptyType bool    // there was a Content-Type, with no value
}

// Time returns the instant of the capture.
func (e Entry) Time() (time.Time, error) {
	const earliest = "00000101000000"
	digits := e.Timestamp[:min(len(e.Timestamp), len(earliest))]
	return time.Parse(timestampLayout, digits+earliest[len(digits):])
}

// Place returns where the record is, for an Entry from a Collection.
func (e Entry) Place() source.Place {
	return source.Place{File: e.File, Offset: e.Offset, Skip: e.Skip}
}

// IsRange reports whether e is a line of a Domain index, which gives
// no more than a range of File that holds any number of records.
func (e Entry) IsRange() bool { return e.Key == "" }

// RecordType returns the type of the record, or "" if the line does not show it.
func (e Entry) RecordType() string {
	switch {
	case e.MediaType == RevisitType:
		return warc.TypeRevisit
	case e.Status != "":
		return warc.TypeResponse
	}
	return ""
}

// Capture returns what package capture needs of an Entry from a Collection.
func (e Entry) Capture() capture.Entry {
	c := capture.Entry{
		Place: e.Place(), Length: max(e.Length, 0), URI: e.URL, Digest: e.Digest,
		Revisit: e.MediaType == RevisitType, Method: e.Method,
	}
	if len(e.Timestamp) >= len(timestampLayout) {
		c.Date, _ = e.Time() // an impossible date is an unknown one
	}
	if e.Index != nil {
		c.Index = e.Index.String()
	}
	return c
}

// A field is a key of a CDXJ line, with its value.
type field struct{ name, value string }

// ownFields returns those that we write to a CDXJ line, in their order.
func (e *Entry) ownFields() [9]field {
	return [...]field{
		{"url", e.URL}, {"mime", e.MediaType}, {"status", e.Status}, {"digest", e.Digest},
		{"length", countText(e.Length)}, {"offset", countText(e.Offset)}, {"filename", e.Filename},
		{"requestBody", e.RequestBody}, {"method", e.Method},
	}
}

// writes reports whether one of ownFields is in the line.
func (e *Entry) writes(f field) bool {
	switch {
	case f.value != "" || f.name == "url":
		return true
	case f.name == "mime":
		return e.emptyType
	}
	return f.name == "requestBody" && hasQueryBody(e.Method)
}

func countText(n int64) string {
	if n < 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

// Fields returns the keys and values of the line's JSON as they are written, other tools' such as
// "languages" included. An Entry from a CDX has those that it would have in a CDXJ, and "redirect".
func (e Entry) Fields() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		if object, ok := objectOf(e.line); ok {
			eachMember(object, func(name, value string) bool { return yield(name, jsonText(value)) })
			return
		}
		for _, f := range e.ownFields() {
			if e.writes(f) && !yield(f.name, f.value) {
				return
			}
		}
		if e.Redirect != "" {
			yield("redirect", e.Redirect)
		}
	}
}

// Field returns the value of one of the [Entry.Fields].
func (e Entry) Field(name string) (value string, ok bool) {
	for other, value := range e.Fields() {
		if other == name {
			return value, true
		}
	}
	return "", false
}

// Append appends the line for e, without its LF, in the format CDXJ or CDX11.
// A CDXJ line keeps the keys that other tools have added to it.
func (e Entry) Append(b []byte, format Format) []byte {
	b = append(b, e.Key...)
	b = append(b, ' ')
	b = append(b, e.Timestamp...)
	if format == CDX11 {
		return e.appendColumns(b)
	}
	return e.appendObject(b)
}

func (e *Entry) appendColumns(b []byte) []byte {
	bareDigest := e.Digest[strings.LastIndexByte(e.Digest, ':')+1:]
	const metaTags = ""
	columns := [...]string{
		e.URL, e.MediaType, e.Status, bareDigest, e.Redirect, metaTags,
		countText(e.Length), countText(e.Offset), e.Filename,
	}
	for _, value := range columns {
		value = cmp.Or(value, "-")
		b = append(b, ' ')
		b = append(b, uri.Escape(value, func(i int) bool { return value[i] <= ' ' || value[i] == 0x7f })...)
	}
	return b
}

func (e *Entry) appendObject(b []byte) []byte {
	separator := " {"
	appendName := func(name string) {
		b = append(b, separator...)
		b = appendJSONString(b, name)
		b = append(b, ": "...)
		separator = ", "
	}
	own := e.ownFields()
	for _, f := range own {
		if e.writes(f) {
			appendName(f.name)
			b = appendJSONString(b, f.value)
		}
	}
	if object, ok := objectOf(e.line); ok {
		eachMember(object, func(name, value string) bool {
			if !slices.ContainsFunc(own[:], func(f field) bool { return f.name == name }) {
				appendName(name)
				b = append(b, value...)
			}
			return true
		})
	}
	return append(b, '}')
}
