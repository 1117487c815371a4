//go:build !purego && (amd64 || arm64 || 386)

package inflate

import "unsafe"

// memory is a slice without its bounds checks, on little-endian processors
// that allow unaligned access. The purego build tag brings the checks back.
type memory struct{ base unsafe.Pointer }

func memoryOf(b []byte) memory { return memory{unsafe.Pointer(unsafe.SliceData(b))} }

func (m memory) load8(i int) uint8       { return *(*uint8)(unsafe.Add(m.base, i)) }
func (m memory) load64(i int) uint64     { return *(*uint64)(unsafe.Add(m.base, i)) }
func (m memory) store8(i int, v uint8)   { *(*uint8)(unsafe.Add(m.base, i)) = v }
func (m memory) store64(i int, v uint64) { *(*uint64)(unsafe.Add(m.base, i)) = v }

func (m memory) copy16(to, from int) {
	*(*[16]byte)(unsafe.Add(m.base, to)) = *(*[16]byte)(unsafe.Add(m.base, from))
}
