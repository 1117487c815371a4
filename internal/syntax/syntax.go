// Package syntax holds the small pieces of the WARC grammar: the magic, field
// lines and dates. It knows nothing of records, and makes no errors.
package syntax

import (
	"bytes"
	"strconv"
	"strings"
)

// The fixed parts of a record.
const (
	Magic   = "WARC/"
	CRLF    = "\r\n"
	Trailer = "\r\n\r\n"
)

// MayStartRecord reports whether b starts with the magic, in any case, or is a piece of it.
func MayStartRecord(b []byte) bool {
	n := min(len(b), len(Magic))
	return n > 0 && (string(b[:n]) == Magic[:n] || bytes.EqualFold(b[:n], []byte(Magic[:n])))
}

// StartsRecord reports whether b starts with all of the magic, in any case.
func StartsRecord(b []byte) bool { return len(b) >= len(Magic) && MayStartRecord(b) }

// IndexMagic returns where the magic first is in b, in any case, or -1.
func IndexMagic(b []byte) int {
	const slash = len(Magic) - 1 // the only byte of the magic that has no case
	for start := 0; start+slash < len(b); start++ {
		i := bytes.IndexByte(b[start+slash:], '/')
		if i < 0 {
			break
		}
		start += i
		if b[start]|0x20 == 'w' && StartsRecord(b[start:]) {
			return start
		}
	}
	return -1
}

// CutField splits a line that starts with a token and a colon.
func CutField(line string) (name, value string, ok bool) {
	i := tokenLength(line)
	if i == 0 || i == len(line) || line[i] != ':' {
		return "", "", false
	}
	return line[:i], TrimSpace(line[i+1:]), true
}

// IsToken reports whether s may be the name of a field.
func IsToken(s string) bool { return s != "" && tokenLength(s) == len(s) }

var tokenBytes = func() (set [256]bool) {
	for c := byte('!'); c <= '~'; c++ {
		set[c] = strings.IndexByte(`()<>@,;:\"/[]?={}`, c) < 0
	}
	return set
}()

func tokenLength(s string) (n int) {
	if strings.HasPrefix(s, "WARC-") { // most names do
		n = len("WARC-")
	}
	for n < len(s) && tokenBytes[s[n]] {
		n++
	}
	return n
}

// CutBrackets returns s without the angle brackets around it, and whether it had them.
func CutBrackets(s string) (inner string, found bool) {
	if len(s) >= 2 && s[0] == '<' && s[len(s)-1] == '>' {
		return s[1 : len(s)-1], true
	}
	return s, false
}

// TrimSpace removes the spaces and tabs around s.
func TrimSpace(s string) string {
	for s != "" && (s[0] == ' ' || s[0] == '\t') {
		s = s[1:]
	}
	for s != "" && (s[len(s)-1] == ' ' || s[len(s)-1] == '\t') {
		s = s[:len(s)-1]
	}
	return s
}

// TrimCR removes every CR from the end of a line.
func TrimCR[T string | []byte](line T) T {
	for len(line) > 0 && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	return line
}

// Quote makes text from an archive short and safe to print.
func Quote[T string | []byte](text T) string {
	const limit = 60
	if len(text) > limit {
		return strconv.Quote(string(text[:limit])) + "..."
	}
	return strconv.Quote(string(text))
}

// QuoteStart quotes the first few bytes of b.
func QuoteStart(b []byte) string { return Quote(b[:min(len(b), 24)]) }
