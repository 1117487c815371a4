package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/source"
)

// A row gives the fields of a record by name.
type row struct {
	*source.Record
	http *httpmsg.Message
}

func newRow(rec *source.Record, fields []string) (r row, err error) {
	r.Record = rec
	for _, name := range fields {
		if name == "mime" || strings.HasPrefix(name, "http:") {
			r.http, err = httpOf(rec)
			break
		}
	}
	return r, err
}

// httpOf takes a header that is too large for no HTTP at all, so that the record is still counted.
func httpOf(rec *source.Record) (*httpmsg.Message, error) {
	m, err := rec.HTTP()
	if _, damage := errors.AsType[*warc.Error](err); err != nil && !damage {
		return httpmsg.New(&warc.Record{}, nil)
	}
	return m, err
}

// value returns a field, or "" if the record has none.
func (r row) value(name string) (text string, number bool) {
	at := r.Position()
	count := func(n int64, known bool) (string, bool) {
		if !known {
			return "", true
		}
		return strconv.FormatInt(n, 10), true
	}
	switch name {
	case "file":
		return r.File.String(), false
	case "ordinal":
		return count(int64(at.Ordinal), !r.Sought)
	case "offset":
		return count(at.Offset, at.Skip == 0)
	case "length":
		return count(at.Length, at.Length > 0)
	case "content_length":
		return count(at.Size, true)
	case "type":
		return r.Type(), false
	case "id":
		return r.RecordID(), false
	case "date":
		return r.Header.Get(warc.HeaderDate), false
	case "uri":
		return r.TargetURI(), false
	case "mime":
		return r.http.MediaType(), false
	case "http:status":
		return r.http.Status, false
	case "http:method":
		return r.http.Method, false
	}
	if name, ok := strings.CutPrefix(name, "http:"); ok {
		return strings.Join(r.http.Header.Values(name), ", "), false
	}
	return strings.Join(r.Header.Values(name), ", "), false
}

func (r row) text(name string) string {
	if text, _ := r.value(name); text != "" {
		return printable(text)
	}
	return "-"
}

func (r row) appendSummary(b []byte, withFile bool) []byte {
	if withFile {
		b = append(append(b, r.text("file")...), ' ')
	}
	for _, column := range [...]struct {
		name  string
		width int // negative to pad on the right
	}{{"ordinal", 6}, {"offset", 11}, {"content_length", 9}, {"date", 0}, {"type", -8}} {
		const spaces = "           "
		text := r.text(column.name)
		b = append(append(b, spaces[:max(column.width-len(text), 0)]...), text...)
		b = append(b, spaces[:max(-column.width-len(text), 0)+2]...)
	}
	return append(b, r.text("uri")...)
}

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
	separator := byte('{')
	for _, name := range fields {
		b, separator = append(appendJSONString(append(b, separator), name), ':'), ','
		switch text, number := r.value(name); {
		case text == "":
			b = append(b, "null"...)
		case number:
			b = append(b, text...)
		default:
			b = appendJSONString(b, text)
		}
	}
	return b
}
