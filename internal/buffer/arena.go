package buffer

import "slices"

// An Arena hands out memory that is all recycled at once. The zero value is empty.
type Arena struct {
	buffers []*Buffer
	free    []byte // the rest of the last small Buffer
	size    int
}

const (
	firstChunk = 16 << 10
	maxChunk   = 256 << 10
)

// Take returns n bytes, which may hold old data.
func (a *Arena) Take(n int) []byte {
	if n > len(a.free) {
		chunk := min(max(a.size, firstChunk), maxChunk)
		b := Get(max(n, chunk))
		a.buffers = append(a.buffers, b)
		a.size += len(b.Data)
		if len(b.Data)-n < len(a.free) {
			return b.Data[:n:n]
		}
		a.free = b.Data
	}
	taken := a.free[:n:n]
	a.free = a.free[n:]
	return taken
}

// Clone returns a copy of p.
func (a *Arena) Clone(p []byte) []byte { return append(a.Take(len(p))[:0], p...) }

// Grow is like [slices.Grow], with memory from a.
func (a *Arena) Grow(p []byte, n int) []byte {
	if cap(p)-len(p) >= n {
		return p
	}
	return append(a.Take(max(len(p)+n, 2*len(p)))[:0], p...)
}

// Hold keeps another's Buffer from being recycled before a is.
func (a *Arena) Hold(b *Buffer) {
	recent := a.buffers[max(len(a.buffers)-4, 0):]
	if !slices.Contains(recent, b) {
		b.Hold()
		a.buffers = append(a.buffers, b)
	}
}

// Size returns how much memory a has taken, not counting what it only holds.
func (a *Arena) Size() int { return a.size }

// Release recycles all the memory, and leaves a empty.
func (a *Arena) Release() {
	for _, b := range a.buffers {
		b.Release()
	}
	*a = Arena{}
}
