package main

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/source"
)

func (c *catter) json(rec *source.Record) error {
	m, err := httpOf(rec)
	if err != nil {
		return err
	}
	payload, bodyErr := m.Decoded()
	if errors.Is(bodyErr, httpmsg.ErrCoding) {
		payload, _ = m.Payload()
	}
	if _, headErr := rec.HTTP(); headErr != nil {
		bodyErr = headErr
	}
	c.held.Reset()
	if payload != nil {
		_, err = io.CopyBuffer(&c.held, payload, c.scratch[:])
	}
	if errors.Is(err, httpmsg.ErrBody) {
		bodyErr, err = err, nil
	}
	if err = cmp.Or(rec.Finish(), err); err != nil {
		return err
	}

	b := appendHeader(append(row{Record: rec}.appendJSON(c.line[:0], jsonFields), `,"headers":`...), rec.Header)
	if m.StartLine != "" {
		b = appendJSONString(append(b, `,"http_line":`...), m.StartLine)
		if m.Status != "" {
			b = appendJSONString(append(b, `,"http_status":`...), m.Status)
		}
		b = appendHeader(append(b, `,"http_headers":`...), m.Header)
	}
	if bodyErr != nil {
		b = appendJSONString(append(b, `,"payload_error":`...), bodyErr.Error())
	}
	c.line = b
	_, _ = c.out.Write(b) // Flush returns the error
	return cmp.Or(c.writePayload(), bodyErr)
}

// appendHeader writes an object. The values of a repeated field are joined by LF, which none can hold.
func appendHeader(b []byte, h warc.Header) []byte {
	places, merged := make(map[string]int, len(h)), make([][]string, 0, len(h))
	for _, f := range h {
		name := strings.ToLower(f.Name)
		if _, ok := places[name]; !ok {
			places[name], merged = len(merged), append(merged, []string{f.Name})
		}
		merged[places[name]] = append(merged[places[name]], f.Value)
	}
	b = append(b, '{')
	for _, field := range merged {
		b = append(appendJSONString(append(appendJSONString(b, field[0]), ':'), strings.Join(field[1:], "\n")), ',')
	}
	return append(bytes.TrimSuffix(b, []byte(",")), '}')
}

// writePayload ends a JSON line. It works piece by piece, because a payload can be larger than memory.
func (c *catter) writePayload() error {
	isText := true
	if err := c.eachText(func(text []byte) { isText = isText && utf8.Valid(text) }); err != nil {
		return err
	}
	var err error
	if isText {
		_, _ = c.out.WriteString(`,"payload":"`)
		err = c.eachText(func(text []byte) {
			c.line = appendJSON(c.line[:0], string(text))
			_, _ = c.out.Write(c.line[1 : len(c.line)-1])
		})
	} else {
		_, _ = c.out.WriteString(`,"payload_base64":"`)
		encoder := base64.NewEncoder(base64.StdEncoding, c.out)
		_, err = c.held.WriteTo(encoder)
		_ = encoder.Close()
	}
	_, _ = c.out.WriteString("\"}\n")
	return err
}

// eachText passes the held bytes to do, in pieces that split no character.
func (c *catter) eachText(do func([]byte)) error {
	if b, ok := c.held.Bytes(); ok && len(b) <= small {
		do(b)
		return nil
	}
	buf := make([]byte, 64<<10)
	for offset := int64(0); offset < c.held.Size(); {
		n, err := c.held.Reader().ReadAt(buf, offset)
		if err == nil {
			n = completeText(buf[:n])
		} else if err != io.EOF {
			return err
		}
		do(buf[:n])
		offset += int64(n)
	}
	return nil
}
