// Package recordid makes the values of WARC-Record-ID, as UUIDs (RFC 9562).
package recordid

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Random returns a new ID.
func Random() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	return stamp(b, 4)
}

// From returns the same ID for the same parts, which must not hold LF.
func From(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return stamp([16]byte(sum[:16]), 8)
}

func stamp(b [16]byte, version byte) string {
	b[6], b[8] = b[6]&0x0f|version<<4, b[8]&0x3f|0x80
	return Format(b)
}

// Format writes a UUID as an ID.
func Format(b [16]byte) string {
	h := hex.EncodeToString(b[:])
	return "<urn:uuid:" + h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:] + ">"
}

// Parse is the inverse of Format.
func Parse(id string) (b [16]byte, ok bool) {
	if len(id) != len("<urn:uuid:>")+36 || id[:10] != "<urn:uuid:" || [5]byte{id[18], id[23], id[28], id[33], id[46]} != [5]byte{'-', '-', '-', '-', '>'} {
		return b, false
	}
	digits := id[10:18] + id[19:23] + id[24:28] + id[29:33] + id[34:46]
	var again [32]byte
	_, err := hex.Decode(b[:], []byte(digits))
	hex.Encode(again[:], b[:])
	return b, err == nil && string(again[:]) == digits // in lower case, or Format would change it
}
