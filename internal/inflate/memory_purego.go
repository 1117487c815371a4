//go:build purego || !(amd64 || arm64 || 386)

package inflate

import "encoding/binary"

// memory is a slice with every access checked.
type memory []byte

func memoryOf(b []byte) memory { return b[:len(b):len(b)] }

func (m memory) load8(i int) uint8       { return m[i] }
func (m memory) load64(i int) uint64     { return binary.LittleEndian.Uint64(m[i:]) }
func (m memory) store8(i int, v uint8)   { m[i] = v }
func (m memory) store64(i int, v uint64) { binary.LittleEndian.PutUint64(m[i:], v) }
func (m memory) copy16(to, from int)     { *(*[16]byte)(m[to:]) = [16]byte(m[from:]) }
