//go:build !purego && (amd64 || arm64 || 386)

package inflate

import "unsafe"

// A cursor is a place in a slice, without bounds checks, on little-endian
// processors that allow unaligned access. The purego build tag brings the checks back.
type cursor struct{ p unsafe.Pointer }

func at(b []byte, i int) cursor { return cursor{unsafe.Pointer(&b[i])} }

func (c cursor) plus(n int) cursor   { return cursor{unsafe.Add(c.p, n)} }
func (c cursor) since(o cursor) int  { return int(uintptr(c.p) - uintptr(o.p)) }
func (c cursor) after(o cursor) bool { return uintptr(c.p) > uintptr(o.p) }

func (c cursor) load8() uint8     { return *(*uint8)(c.p) }
func (c cursor) load64() uint64   { return *(*uint64)(c.p) }
func (c cursor) store8(v uint8)   { *(*uint8)(c.p) = v }
func (c cursor) store64(v uint64) { *(*uint64)(c.p) = v }

// copy32 copies in two halves, so that from may be as little as 16 bytes back.
func (c cursor) copy32(from cursor, i int) {
	*(*[16]byte)(unsafe.Add(c.p, i)) = *(*[16]byte)(unsafe.Add(from.p, i))
	*(*[16]byte)(unsafe.Add(c.p, i+16)) = *(*[16]byte)(unsafe.Add(from.p, i+16))
}
