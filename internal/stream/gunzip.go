package stream

import (
	"encoding/binary"
	"errors"
	"hash"
	"hash/adler32"

	"github.com/go-filesystems/warc/internal/inflate"
)

// A Wrapper is the framing around a DEFLATE stream.
type Wrapper int

// The wrappers that HTTP bodies come in.
const (
	Gzip Wrapper = iota // RFC 1952, one member
	Zlib                // RFC 1950
	Bare                // none
)

// IsZlib reports whether b starts with a zlib header.
func IsZlib(b []byte) bool {
	return len(b) >= 2 && b[0]&0x8f == 8 && binary.BigEndian.Uint16(b)%31 == 0
}

// An Inflater decodes one wrapped DEFLATE stream from slice to slice, and
// verifies its checksum. It is large, so reuse it. Call Reset first.
type Inflater struct {
	wrapper Wrapper
	member  gzipMember // the other wrappers borrow its parts, field and inflater
	adler   hash.Hash32
	history int // how much of the output a match may reach
}

// Reset prepares z for a new stream.
func (z *Inflater) Reset(w Wrapper) {
	z.wrapper, z.history = w, 0
	z.member.reset()
	if w != Zlib {
		return
	}
	if z.adler == nil {
		z.adler = adler32.New()
	}
	z.adler.Reset()
}

// Decode works like inflate.Decoder.Decode, except that dst may start with
// the output of other streams, which this one cannot refer to.
func (z *Inflater) Decode(dst []byte, pos int, src []byte) (end, used int, status inflate.Status) {
	base := pos - z.history
	dst, pos = dst[base:], z.history
	switch z.wrapper {
	case Gzip:
		end, used, status = z.member.decode(dst, pos, src)
	case Zlib:
		end, used, status = z.decodeZlib(dst, pos, src)
	case Bare:
		end, used, status = z.decodeBare(dst, pos, src)
	}
	z.history = min(end, inflate.Window)
	return base + end, used, status
}

// Fault tells why Decode returned inflate.Corrupt.
func (z *Inflater) Fault() error { return errors.New(z.member.fault) }

func (z *Inflater) decodeBare(dst []byte, pos int, src []byte) (end, used int, status inflate.Status) {
	z.member.fault = "invalid DEFLATE stream"
	return z.member.inflater.Decode(dst, pos, src)
}

func (z *Inflater) decodeZlib(dst []byte, pos int, src []byte) (end, used int, status inflate.Status) {
	const presetDictionary = 1 << 5
	m := &z.member
	end = pos
	if m.part == fixedHeader {
		used, status = m.gather(src, 2)
		if status != inflate.Done {
			return end, used, status
		}
		if !IsZlib(m.field[:]) || m.field[1]&presetDictionary != 0 {
			m.fault = "not a zlib header without a dictionary"
			return end, used, inflate.Corrupt
		}
		m.part, m.have = body, 0
	}
	if m.part == body {
		var n int
		end, n, status = z.decodeBare(dst, pos, src[used:])
		used += n
		z.adler.Write(dst[pos:end])
		if status != inflate.Done {
			return end, used, status
		}
		m.part = trailer
	}
	n, status := m.gather(src[used:], 4)
	if status == inflate.Done && binary.BigEndian.Uint32(m.field[:]) != z.adler.Sum32() {
		m.fault, status = "wrong zlib checksum", inflate.Corrupt
	}
	return end, used + n, status
}
