package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/go-filesystems/warc/internal/uri"
)

// JSON is written with every character escaped that could steer a terminal, which is more than JSON asks for.

// asciiEscapes has what stands for each ASCII character in a string, or "" if that is itself.
var asciiEscapes = func() (escapes [utf8.RuneSelf]string) {
	for c := range escapes {
		if c < ' ' || c == 0x7f {
			escapes[c] = `\u00` + string("0123456789abcdef"[c>>4]) + string("0123456789abcdef"[c&15])
		}
	}
	escapes['"'], escapes['\\'] = `\"`, `\\`
	escapes['\b'], escapes['\f'], escapes['\n'], escapes['\r'], escapes['\t'] = `\b`, `\f`, `\n`, `\r`, `\t`
	return escapes
}()

// needsCare tells the bytes that are escaped, and those with which the controls beyond ASCII start.
var needsCare = func() (care [256]bool) {
	for c, escape := range asciiEscapes {
		care[c] = escape != ""
	}
	care[0xc2], care[0xd8], care[0xe2] = true, true, true
	return care
}()

// appendEscaped appends valid UTF-8 as the inside of a string. It is here
// because encoding/json would take three passes over every payload.
func appendEscaped[T string | []byte](b []byte, text T) []byte {
	copied := 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		if !needsCare[c] {
			continue
		}
		if c < utf8.RuneSelf {
			b = append(b, text[copied:i]...)
			b = append(b, asciiEscapes[c]...)
			copied = i + 1
			continue
		}
		r, size := utf8.DecodeRuneInString(string(text[i:min(i+utf8.UTFMax, len(text))]))
		if isControl(r) {
			b = append(b, text[copied:i]...)
			b = fmt.Appendf(b, `\u%04x`, r)
			copied = i + size
		}
	}
	return append(b, text[copied:]...)
}

// appendJSONString writes a byte that is not UTF-8 as %XX, so that a URI still names the same thing.
func appendJSONString(b []byte, text string) []byte {
	if !utf8.ValidString(text) {
		text = uri.Escape(text, func(i int) bool { return text[i] >= utf8.RuneSelf })
	}
	b = append(b, '"')
	b = appendEscaped(b, text)
	return append(b, '"')
}

// appendKey starts a member of an object that has one already.
func appendKey(b []byte, key string) []byte {
	b = append(b, ',')
	b = appendJSONString(b, key)
	return append(b, ':')
}

// appendMember adds a string to an object that has a member already, unless it is empty.
func appendMember(b []byte, key, value string) []byte {
	if value == "" {
		return b
	}
	return appendJSONString(appendKey(b, key), value)
}

// appendJSON encodes v.
func appendJSON(b []byte, v any) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // strings and numbers do not fail
	for _, r := range string(bytes.TrimSuffix(encoded.Bytes(), []byte("\n"))) {
		if isControl(r) {
			b = fmt.Appendf(b, `\u%04x`, r)
		} else {
			b = utf8.AppendRune(b, r)
		}
	}
	return b
}

func (a *app) printJSON(v any) {
	_ = a.emit(append(appendJSON(nil, v), '\n')) // the error comes again at the end
}
