// Package recordid makes the values of WARC-Record-ID, as UUIDs (RFC 9562).
package recordid

import (
	"crypto/rand"
	"crypto/sha256"
	"strings"

	"github.com/go-filesystems/warc/internal/uri"
)

// Random returns a new ID.
func Random() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	return stamp(b, 4)
}

// From returns the same ID for the same parts, which must not hold LF.
func From(parts ...string) string { return FromBytes([]byte(strings.Join(parts, "\n"))) }

// FromBytes is From for parts that are joined with LF already.
func FromBytes(joined []byte) string {
	sum := sha256.Sum256(joined)
	return stamp([16]byte(sum[:16]), 8)
}

func stamp(b [16]byte, version byte) string {
	b[6], b[8] = b[6]&0x0f|version<<4, b[8]&0x3f|0x80
	return Format(b)
}

// template is the form of an ID.
const template = "<urn:uuid:00000000-0000-0000-0000-000000000000>"

// digitsAt has the place in an ID of each byte's two digits.
var digitsAt = [16]uint8{10, 12, 14, 16, 19, 21, 24, 26, 29, 31, 34, 36, 38, 40, 42, 44}

// Format writes a UUID as an ID.
func Format(b [16]byte) string {
	text := format(b)
	return string(text[:])
}

func format(b [16]byte) (text [len(template)]byte) {
	const digits = "0123456789abcdef"
	copy(text[:], template)
	for i, at := range digitsAt {
		text[at], text[at+1] = digits[b[i]>>4], digits[b[i]&0xf]
	}
	return text
}

// Parse is the inverse of Format. It takes no other spelling, such as one in upper case.
func Parse(id string) (b [16]byte, ok bool) {
	if len(id) != len(template) {
		return b, false
	}
	for i, at := range digitsAt {
		b[i] = uri.Unhex(id[at])<<4 | uri.Unhex(id[at+1])
	}
	again := format(b)
	return b, string(again[:]) == id
}
