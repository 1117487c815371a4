package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-filesystems/warc/internal/uri"
)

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
		i := indexControl(text)
		if i < 0 {
			return append(b, text...)
		}
		r, size := utf8.DecodeRune(text[i:])
		b, text = fmt.Appendf(append(b, text[:i]...), `\u%04x`, r), text[i+size:]
	}
}

// indexControl finds those controls that JSON allows as they are.
func indexControl(text []byte) int {
	for i, c := range text {
		if c >= 0x7f && (c == 0x7f || c == 0xc2 || c == 0xd8 || c == 0xe2) { // how they start in UTF-8
			if r, _ := utf8.DecodeRune(text[i:]); isControl(r) {
				return i
			}
		}
	}
	return -1
}

func (a *app) printJSON(v any) {
	_, _ = a.out.Write(append(appendJSON(nil, v), '\n')) // Flush returns the error
}
