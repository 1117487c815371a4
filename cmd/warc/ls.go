package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

var jsonFields = []string{"file", "ordinal", "offset", "length", "type", "id", "date", "uri", "content_length"}

func (a *app) ls() *cobra.Command {
	var asJSON bool
	var fields []string
	cmd := &cobra.Command{
		Use:   "ls [flags] FILE...",
		Short: "List records",
		Long: `List records, one on each line: ordinal, offset, block size, date, type and URI.

--fields takes ` + strings.Join(jsonFields, ", ") + `, mime,
any WARC field, http:status, http:method, and any HTTP field as http:NAME.`,
		Example: `  warc ls crawl.warc.gz
  warc ls --status 4xx --fields http:status,uri crawl.warc.gz
  warc ls --json --domain example.org crawls/`,
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON Lines")
	cmd.Flags().StringSliceVar(&fields, "fields", nil, "print these `fields`, separated by tabs")
	return a.selecting(cmd, func(ctx context.Context, src *source.Source) error {
		if a.terminal {
			src.OnProgress = nil // the lines show it
		}
		if asJSON && fields == nil {
			fields = jsonFields
		}
		var line []byte
		return src.Each(ctx, func(rec *source.Record) error {
			r, err := newRow(rec, fields)
			if err == nil {
				err = rec.Finish()
			}
			switch {
			case err != nil:
				return err
			case asJSON:
				line = append(r.appendJSON(line[:0], fields), '}')
			case fields != nil:
				line = r.appendFields(line[:0], fields)
			default:
				line = r.appendSummary(line[:0], len(src.Files) > 1)
			}
			return a.emit(rec, append(line, '\n'))
		})
	})
}

// emit writes what there is to say of a record, at once if the next may be long in coming.
func (a *app) emit(rec *source.Record, text []byte) error {
	_, err := a.out.Write(text)
	if err == nil && (a.terminal || rec.Waiting()) {
		return a.out.Flush()
	}
	return err
}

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

// appendJSONString writes a byte that is not UTF-8 as %XX, so that a URI still names the same thing.
func appendJSONString(b []byte, text string) []byte {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r >= 0x7f || r == '"' || r == '\\' }) {
		return append(append(append(b, '"'), text...), '"')
	}
	if !utf8.ValidString(text) {
		text = uri.Escape(text, func(i int) bool { return text[i] >= 0x80 })
	}
	return appendJSON(b, text)
}

// appendJSON encodes v, with every character escaped that could steer a terminal.
func appendJSON(b []byte, v any) []byte {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // strings and numbers do not fail
	for text := bytes.TrimSuffix(buf.Bytes(), []byte("\n")); ; {
		i := bytes.IndexFunc(text, func(r rune) bool { return r >= 0x7f && isControl(r) })
		if i < 0 {
			return append(b, text...)
		}
		r, size := utf8.DecodeRune(text[i:])
		b, text = fmt.Appendf(append(b, text[:i]...), `\u%04x`, r), text[i+size:]
	}
}

func (a *app) printJSON(v any) {
	_, _ = a.out.Write(append(appendJSON(nil, v), '\n')) // Flush returns the error
}
