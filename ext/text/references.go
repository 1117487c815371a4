package text

import (
	"bytes"
	"slices"

	"golang.org/x/net/html"
)

// unescape decodes the character references in text, which it overwrites.
func unescape(text []byte) []byte {
	next := bytes.IndexByte(text, '&')
	if next < 0 {
		return text
	}
	decoded, inPlace := text[:next], true
	for next < len(text) {
		end := referenceEnd(text, next)
		characters := decodeReference(text[next:end])
		if inPlace && len(decoded)+len(characters) > end { // A few are longer than their names.
			decoded, inPlace = slices.Clip(decoded), false
		}
		decoded = append(decoded, characters...)
		plain, _, _ := bytes.Cut(text[end:], []byte("&"))
		decoded = append(decoded, plain...)
		next = end + len(plain)
	}
	return decoded
}

// referenceEnd returns the end of the longest reference that may start at the "&" in text[i].
func referenceEnd(text []byte, i int) int {
	for i++; i < len(text); i++ {
		c := text[i]
		if c == ';' {
			return i + 1
		}
		isLetter := 'a' <= c|0x20 && c|0x20 <= 'z'
		if !isLetter && c != '#' && (c < '0' || c > '9') {
			break
		}
	}
	return i
}

// decodeReference spares the commonest references an allocation.
func decodeReference(reference []byte) string {
	switch string(reference) {
	case "&lt;":
		return "<"
	case "&gt;":
		return ">"
	case "&amp;":
		return "&"
	case "&quot;":
		return `"`
	case "&#39;":
		return "'"
	case "&nbsp;":
		return "\u00a0"
	}
	return html.UnescapeString(string(reference))
}
