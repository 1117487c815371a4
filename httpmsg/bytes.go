package httpmsg

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/go-filesystems/warc/internal/stream"
)

// ErrMustStream is the error of DecodedBytes for a payload that it does not
// hold in memory. Nothing has been consumed, so Decoded can read it.
var ErrMustStream = errors.New("httpmsg: the payload does not fit in memory; stream it with Decoded")

// slack is room past the end of the output, with which the inflater keeps to its fast loop.
const slack = 320

// DecodedBytes returns the bytes and the error that reading all of Decoded
// would give, and consumes nothing. With no coding to remove, they are the
// stored bytes themselves. Otherwise they are in memory from grow, which works
// like slices.Grow and is that if nil.
//
// It returns ErrMustStream if there are more than limit bytes, or if the block
// is not in memory because New was given a reader.
func (m *Message) DecodedBytes(limit int, grow func(b []byte, n int) []byte) ([]byte, error) {
	var room [maxCodings]string
	names, err := m.removable(room[:0], true)
	if err != nil {
		return nil, err
	}
	if m.block != nil || limit < 0 {
		return nil, ErrMustStream
	}
	if grow == nil {
		grow = slices.Grow
	}
	limit = min(limit, math.MaxInt-slack)
	b, err := m.collect(m.layers(bufferOf(m.body), names), limit, grow)
	switch {
	case len(b) > limit || err == ErrMustStream:
		return nil, ErrMustStream
	case err == io.EOF:
		return b, nil
	}
	return b, err
}

// collect returns all of src, the last layer of m's body, and io.EOF on success.
func (m *Message) collect(src *buffer, limit int, grow func([]byte, int) []byte) ([]byte, error) {
	if src.from == nil {
		return slices.Clip(m.body), io.EOF
	}
	size := min(len(m.body), limit)
	if d, ok := src.from.(*decoder); ok {
		size = m.guessSize(d, limit)
		// The layer has begun if it was tried for a further coding.
		if z, ok := d.codec.(*inflating); ok && z.page == nil && z.err == nil {
			return d.inflateAll(z, size, limit, grow)
		}
	}
	b := grow(nil, size)
	for {
		piece, err := src.take(math.MaxInt64)
		switch {
		case err != nil:
			return b, err
		case len(piece) > limit-len(b):
			return nil, ErrMustStream
		case len(piece) > cap(b)-len(b):
			b = grow(b, min(len(piece)+len(b), limit-len(b)))
		}
		b = append(b, piece...)
	}
}

// inflateAll is the part of collect in which the inflater writes straight into the result.
func (d *decoder) inflateAll(z *inflating, size, limit int, grow func([]byte, int) []byte) ([]byte, error) {
	most := int(min(int64(limit), d.limit))
	var b []byte
	for z.err == nil && len(b) <= most {
		room := min(max(size, len(b)), most-len(b)) + slack
		b = grow(b, room)
		b = b[:z.fill(b[:len(b)+room], len(b))]
	}
	switch {
	case len(b) <= most:
		return b, d.finish(z.err)
	case d.limit <= int64(limit):
		return b[:most], d.limitError()
	}
	return nil, ErrMustStream
}

// guessSize returns how much memory to start with. A gzip member ends with its
// size, but the body may be cut or padded, so that counts only if it is possible.
func (m *Message) guessSize(d *decoder, limit int) int {
	const usualRatio, bestRatio = 4, 1032
	stored := int64(len(m.body))
	size := usualRatio * stored
	if z, ok := d.codec.(*inflating); ok && z.wrapper == stream.Gzip {
		if stated := int64(m.lastWord()); stated <= bestRatio*stored {
			size = stated
		}
	}
	return int(min(size, int64(limit), d.limit))
}

// lastWord returns the last four bytes of the payload, as a little-endian number.
func (m *Message) lastWord() uint32 {
	var last [4]byte
	keep := func(piece []byte) {
		n := min(len(piece), len(last))
		copy(last[:], last[n:])
		copy(last[len(last)-n:], piece[len(piece)-n:])
	}
	if !m.Chunked() {
		keep(m.body)
		return binary.LittleEndian.Uint32(last[:])
	}
	c := chunks{src: bufferOf(m.body)}
	for piece, err := c.next(); err == nil; piece, err = c.next() {
		keep(piece)
	}
	return binary.LittleEndian.Uint32(last[:])
}
