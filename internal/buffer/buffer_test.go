package buffer_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/go-filesystems/warc/internal/buffer"
)

func TestAHeldBufferIsNotRecycled(t *testing.T) {
	b := buffer.Get(100)
	var holder buffer.Arena
	holder.Hold(b)
	b.Release()
	for range 10 {
		if buffer.Get(100) == b {
			t.Fatal("Get returned a Buffer that an Arena still holds")
		}
	}
}

func TestArenaSlicesNeverOverlap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var arena buffer.Arena
	for round := range 3 {
		var slices [][]byte
		for i := range 60 {
			size := rng.IntN(1 << rng.IntN(22))
			b := arena.Clone(bytes.Repeat([]byte{byte(i)}, size/2))
			b = append(arena.Grow(b, size-size/2), bytes.Repeat([]byte{byte(i)}, size-size/2)...)
			slices = append(slices, b)
		}
		for i, b := range slices {
			if n := bytes.Count(b, []byte{byte(i)}); n != len(b) {
				t.Fatalf("round %d: slice %d has %d of its %d bytes left", round, i, n, len(b))
			}
		}
		arena.Release()
	}
}
