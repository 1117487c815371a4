//go:build purego || !(amd64 || arm64 || 386)

package inflate

import "encoding/binary"

// A cursor is a place in a slice, with every access checked.
type cursor struct {
	b []byte
	i int
}

func at(b []byte, i int) cursor { return cursor{b[:len(b):len(b)], i} }

func (c cursor) plus(n int) cursor   { return cursor{c.b, c.i + n} }
func (c cursor) since(o cursor) int  { return c.i - o.i }
func (c cursor) after(o cursor) bool { return c.i > o.i }

func (c cursor) load8() uint8     { return c.b[c.i] }
func (c cursor) load64() uint64   { return binary.LittleEndian.Uint64(c.b[c.i:]) }
func (c cursor) store8(v uint8)   { c.b[c.i] = v }
func (c cursor) store64(v uint64) { binary.LittleEndian.PutUint64(c.b[c.i:], v) }

func (c cursor) copy32(from cursor, i int) {
	*(*[16]byte)(c.b[c.i+i:]) = [16]byte(from.b[from.i+i:])
	*(*[16]byte)(c.b[c.i+i+16:]) = [16]byte(from.b[from.i+i+16:])
}
