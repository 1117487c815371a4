// Package buffer recycles large blocks of memory.
//
// A [Buffer] counts its holders, so that a record can be handed to a worker
// where the inflater left it: whoever filled the Buffer takes another one while
// it is shared. A Buffer that is never released is simply collected.
package buffer

import (
	"math/bits"
	"sync"
	"sync/atomic"
)

// Sizes are a little over a power of two, from 4 KiB to 1 MiB, with a pool for each.
// Larger Buffers are rare, so they share the last pool, where one of each size would lie idle.
const (
	smallest   = 4<<10 + 128
	largeClass = 9
	largeStep  = 512 << 10
	largest    = 16 << 20 // that is recycled
)

var pools [largeClass + 1]sync.Pool

// A Buffer is memory with a count of those who use it.
type Buffer struct {
	Data    []byte
	class   int
	holders atomic.Int32
}

// Get returns a Buffer of at least n bytes, which may hold old data. The caller is its one holder.
func Get(n int) *Buffer {
	class := min(bits.Len(uint(max(n-1, 0)/smallest)), largeClass)
	b, _ := pools[class].Get().(*Buffer)
	if b == nil || len(b.Data) < n {
		size := smallest << class
		if class == largeClass {
			size = n - n%largeStep + largeStep
		}
		b = &Buffer{Data: make([]byte, size), class: class}
	}
	b.holders.Store(1)
	return b
}

// Hold adds a holder. Only a holder may call it.
func (b *Buffer) Hold() { b.holders.Add(1) }

// Release removes a holder, and recycles b after the last. It does nothing to a nil Buffer.
func (b *Buffer) Release() {
	if b != nil && b.holders.Add(-1) == 0 && len(b.Data) <= largest {
		pools[b.class].Put(b)
	}
}

// Shared reports whether b has more than one holder.
func (b *Buffer) Shared() bool { return b.holders.Load() > 1 }

// Contains reports whether p was sliced from b.Data, without a limit on its capacity.
func (b *Buffer) Contains(p []byte) bool {
	return b != nil && cap(p) > 0 && &p[:cap(p)][cap(p)-1] == &b.Data[len(b.Data)-1]
}
