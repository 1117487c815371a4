package main

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/source"
)

const (
	textKey   = `,"payload":"`
	base64Key = `,"payload_base64":"`
	lineEnd   = "\"}\n"

	largePayload = 1 << 20 // it is not held twice, as it is and in its line
)

func (c *catter) json(rec *source.Record) (printout, error) {
	m, err := httpOf(rec) // before a streamed block is read
	if err != nil {
		return printout{}, err
	}
	d, problem := c.collection.Document(c.ctx, rec)
	if problem != nil {
		if err := rec.Finish(); err != nil {
			return printout{}, err
		}
		line := appendOutcome(appendRecordKeys(nil, rec, m), nil, problem)
		return printout{text: append(line, "}\n"...), problem: problem}, nil
	}
	defer d.Close()
	payload, problem := d.Bytes()
	if problem == httpmsg.ErrMustStream || errors.Is(problem, httpmsg.ErrCoding) {
		return printout{stream: func(w io.Writer) error { return streamJSON(w, d, m) }}, nil
	}
	if len(payload) > largePayload {
		return printout{stream: func(w io.Writer) error {
			return writeLine(w, d, m, io.NewSectionReader(bytes.NewReader(payload), 0, int64(len(payload))), problem)
		}}, nil
	}
	line := rec.Grow(nil, 2*len(rec.RawHeader())+2*len(m.Head)+512+len(payload)+len(payload)/6)
	line = appendOutcome(appendRecordKeys(line, rec, m), d, problem)
	if utf8.Valid(payload) {
		line = appendEscaped(append(line, textKey...), payload)
	} else {
		line = rec.Grow(line, len(base64Key)+base64.StdEncoding.EncodedLen(len(payload))+len(lineEnd))
		line = base64.StdEncoding.AppendEncode(append(line, base64Key...), payload)
	}
	return printout{text: append(line, lineEnd...), problem: problem}, nil
}

// appendRecordKeys starts the line of a finished record, whose own HTTP message is m.
func appendRecordKeys(b []byte, rec *source.Record, m *httpmsg.Message) []byte {
	b = row{Record: rec}.appendJSON(b, jsonFields)
	b = appendHeader(appendKey(b, "headers"), rec.Header)
	if m.StartLine == "" {
		return b
	}
	b = appendMember(b, "http_line", m.StartLine)
	b = appendMember(b, "http_status", m.Status)
	return appendHeader(appendKey(b, "http_headers"), m.Header)
}

// appendOutcome adds what reading a document has shown. If there is none, d is nil.
func appendOutcome(b []byte, d *capture.Document, problem error) []byte {
	if d != nil && d.Original != nil {
		b = appendMember(b, "original", d.Original.RecordID())
	}
	if d != nil {
		b = appendMember(b, "incomplete", d.Incomplete)
	}
	if problem == nil || errors.Is(problem, capture.ErrIncomplete) {
		return b
	}
	if located, ok := errors.AsType[*warc.Error](problem); ok {
		problem = located.Err // the line says where
	}
	return appendMember(b, "payload_error", problem.Error())
}

// appendHeader writes an object. The values of a repeated field are joined by LF, which none can hold.
func appendHeader(b []byte, h warc.Header) []byte {
	b = append(b, '{')
	for i, field := range mergeRepeats(h) {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(appendJSONString(b, field.Name), ':')
		b = appendJSONString(b, field.Value)
	}
	return append(b, '}')
}

func mergeRepeats(h warc.Header) warc.Header {
	const few = 32
	if len(h) <= few && !hasRepeats(h) {
		return h
	}
	var merged warc.Header
	values := map[string][]string{}
	for _, field := range h {
		name := strings.ToLower(field.Name)
		if values[name] == nil {
			merged = append(merged, field)
		}
		values[name] = append(values[name], field.Value)
	}
	for i := range merged {
		merged[i].Value = strings.Join(values[strings.ToLower(merged[i].Name)], "\n")
	}
	return merged
}

func hasRepeats(h warc.Header) bool {
	for i, field := range h {
		isSame := func(f warc.Field) bool {
			return len(f.Name) == len(field.Name) && strings.EqualFold(f.Name, field.Name)
		}
		if slices.ContainsFunc(h[:i], isSame) {
			return true
		}
	}
	return false
}

// streamJSON writes the line of a document that may be larger than memory. The keys depend
// on all of its payload, so that goes to a temporary file first.
func streamJSON(w io.Writer, d *capture.Document, m *httpmsg.Message) error {
	defer d.Close()
	body, problem := d.Body()
	if errors.Is(problem, httpmsg.ErrCoding) {
		body, _ = d.Payload()
	}
	var payload spool.Buffer
	defer payload.Reset()
	if body != nil {
		_, err := body.WriteTo(&payload)
		if err != nil && !errors.Is(err, httpmsg.ErrBody) {
			return err
		}
		problem = cmp.Or(problem, err)
	}
	if err := d.Record.Finish(); err != nil {
		return err
	}
	return writeLine(w, d, m, payload.Reader(), problem)
}

// writeLine writes a line piece by piece, and then returns the problem.
func writeLine(w io.Writer, d *capture.Document, m *httpmsg.Message, payload *io.SectionReader, problem error) error {
	if _, err := w.Write(appendOutcome(appendRecordKeys(nil, d.Record, m), d, problem)); err != nil {
		return err
	}
	if err := writePayload(w, payload); err != nil {
		return err
	}
	return problem
}

// writePayload ends a line.
func writePayload(w io.Writer, payload *io.SectionReader) error {
	errNotText := errors.New("not UTF-8")
	err := eachText(payload, func(text []byte) error {
		if !utf8.Valid(text) {
			return errNotText
		}
		return nil
	})
	switch err {
	case errNotText:
		_, _ = io.WriteString(w, base64Key) // w keeps its error
		encoder := base64.NewEncoder(base64.StdEncoding, w)
		_, err = io.Copy(encoder, payload)
		_ = encoder.Close()
	case nil:
		_, _ = io.WriteString(w, textKey)
		var escaped []byte
		err = eachText(payload, func(text []byte) error {
			escaped = appendEscaped(escaped[:0], text)
			_, err := w.Write(escaped)
			return err
		})
	}
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, lineEnd)
	return err
}

// eachText passes the bytes of r to do, in pieces that split no character.
func eachText(r *io.SectionReader, do func([]byte) error) error {
	piece := make([]byte, 64<<10)
	for offset := int64(0); offset < r.Size(); {
		n, err := r.ReadAt(piece, offset)
		if err == nil {
			n = completeText(piece[:n])
		} else if err != io.EOF {
			return err
		}
		if err := do(piece[:n]); err != nil {
			return err
		}
		offset += int64(n)
	}
	return nil
}
