package main

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/source"
)

// jsonFields are the keys with which every JSON line about a record starts.
var jsonFields = []string{"file", "ordinal", "offset", "length", "type", "id", "date", "uri", "content_length"}

// isOwnField reports whether a name is one of ours, as opposed to a WARC field or a key in an index.
func isOwnField(name string) bool { return isHTTPField(name) || slices.Contains(jsonFields, name) }

func isHTTPField(name string) bool { return name == "mime" || strings.HasPrefix(name, "http:") }

func isNumberField(name string) bool {
	return name == "ordinal" || name == "offset" || name == "length" || name == "content_length"
}

// A row gives the fields of a record by name.
type row struct {
	*source.Record // nil if an index has all that is wanted of it
	http           *httpmsg.Message
	indexed        warc.Header // the values from its line in an index
}

// newRow must be called before a streamed block is read.
func newRow(rec *source.Record, fields []string) (r row, err error) {
	r.Record = rec
	if slices.ContainsFunc(fields, isHTTPField) {
		r.http, err = httpOf(rec)
	}
	return r, err
}

// httpOf takes a header that is too large for no HTTP at all, so that the record is still counted.
func httpOf(rec *source.Record) (*httpmsg.Message, error) {
	m, err := rec.HTTP()
	if _, isDamage := errors.AsType[*warc.Error](err); err != nil && !isDamage {
		return httpmsg.New(&warc.Record{}, nil)
	}
	return m, err
}

// value returns a field, or "" if the record has none.
func (r row) value(name string) string {
	if r.Record == nil {
		return r.indexed.Get(name)
	}
	switch name {
	case "file":
		return r.File.String()
	case "ordinal":
		return countIf(!r.Sought, int64(r.Position().Ordinal))
	case "offset":
		return countIf(r.Position().Skip == 0, r.Position().Offset)
	case "length":
		return countIf(r.Position().Length > 0, r.Position().Length)
	case "content_length":
		return countIf(true, r.Position().Size)
	case "type":
		return r.Type()
	case "id":
		return r.RecordID()
	case "date":
		return r.Header.Get(warc.HeaderDate)
	case "uri":
		return r.TargetURI()
	case "mime":
		return r.http.MediaType()
	case "http:status":
		return r.http.Status
	case "http:method":
		return r.http.Method
	}
	if name, ok := strings.CutPrefix(name, "http:"); ok {
		return strings.Join(r.http.Header.Values(name), ", ")
	}
	if values := r.Header.Values(name); len(values) > 0 {
		return strings.Join(values, ", ")
	}
	return r.indexed.Get(name)
}

func countIf(known bool, n int64) string {
	if !known {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

// has reports whether the record or its line has a field, even an empty one.
func (r row) has(name string) bool {
	return r.indexed.Has(name) || r.Record != nil && r.Header.Has(name)
}

// text returns a field for a terminal, with a dash for none.
func (r row) text(name string) string {
	if text := r.value(name); text != "" {
		return printable(text)
	}
	return "-"
}

// appendSummary appends the columns that ls shows by default.
func (r row) appendSummary(b []byte, withFile bool) []byte {
	if withFile {
		b = append(b, r.text("file")...)
		b = append(b, ' ')
	}
	b = appendRight(b, r.text("ordinal"), 6)
	b = appendRight(b, r.text("offset"), 11)
	b = appendRight(b, r.text("content_length"), 9)
	b = appendLeft(b, r.text("date"), 0)
	b = appendLeft(b, r.text("type"), 8)
	return append(b, r.text("uri")...)
}

const padding = "           "

// appendLeft appends a column that is aligned on the left, and the gap after it.
func appendLeft(b []byte, text string, width int) []byte {
	const gap = 2
	b = append(b, text...)
	return append(b, padding[:max(width-len(text), 0)+gap]...)
}

func appendRight(b []byte, text string, width int) []byte {
	b = append(b, padding[:max(width-len(text), 0)]...)
	return appendLeft(b, text, 0)
}

// appendFields separates the fields with tabs.
func (r row) appendFields(b []byte, fields []string) []byte {
	for i, name := range fields {
		if i > 0 {
			b = append(b, '\t')
		}
		b = append(b, r.text(name)...)
	}
	return b
}

// appendJSON leaves the object open.
func (r row) appendJSON(b []byte, fields []string) []byte {
	for i, name := range fields {
		if i == 0 {
			b = appendJSONString(append(b, '{'), name)
			b = append(b, ':')
		} else {
			b = appendKey(b, name)
		}
		switch text := r.value(name); {
		case text == "":
			b = append(b, "null"...)
		case isNumberField(name):
			b = append(b, text...)
		default:
			b = appendJSONString(b, text)
		}
	}
	return b
}
