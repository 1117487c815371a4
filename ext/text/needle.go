package text

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// A needle is one string in one case, which is what most searches are for.
//
// bytes.Index stops at every find of the first byte, which is slow if that is a common letter. A needle
// stops only where its two rarest bytes are both in place, and tests eight places for that in one word.
type needle struct {
	text []byte
	pair [2]int // the offsets in text of those bytes
}

// newNeedle returns nil if the literal has more than one case.
func newNeedle(l literal) *needle {
	n := new(needle)
	for _, cases := range l {
		if len(cases) > 1 {
			return nil
		}
		n.text = append(n.text, string(cases[0])...)
	}
	offsets := make([]int, min(len(n.text), pairReach))
	for i := range offsets {
		offsets[i] = i
	}
	share := func(offset int) float64 { return byteFrequency(n.text[offset]) }
	slices.SortStableFunc(offsets, func(a, b int) int { return cmp.Compare(share(a), share(b)) })
	copy(n.pair[:], offsets)
	return n
}

// byteFrequency is like frequency. The first byte of a longer character is that of a whole script, and so is common.
func byteFrequency(c byte) float64 {
	if c >= 0xc0 {
		return 1
	}
	return frequency([]rune{rune(c)})
}

const (
	pairReach = 64 // how far into a needle its pair may be
	blockSize = 32 // how many places are tested at a time

	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// index is bytes.Index.
func (n *needle) index(b []byte) int {
	if len(n.text) == 1 {
		return bytes.IndexByte(b, n.text[0])
	}
	for start := 0; start < len(b); start += blockSize {
		start = n.skip(b, start)
		block := b[start:min(start+blockSize+len(n.text)-1, len(b))]
		if i := bytes.Index(block, n.text); i >= 0 {
			return start + i
		}
	}
	return -1
}

// skip returns the first block, from b[start] on, that has the pair or is too near the end to be tested.
func (n *needle) skip(b []byte, start int) int {
	type window = [pairReach + blockSize]byte
	first, second := uint(n.pair[0])%pairReach, uint(n.pair[1])%pairReach // This spares the checks of bounds.
	wantFirst, wantSecond := lowBits*uint64(n.text[first]), lowBits*uint64(n.text[second])
	test := func(w *window, i uint) uint64 {
		wrong := binary.LittleEndian.Uint64(w[i+first:]) ^ wantFirst
		wrong |= binary.LittleEndian.Uint64(w[i+second:]) ^ wantSecond
		return (wrong - lowBits) &^ wrong // It has a high bit only if a byte of wrong is zero.
	}
	rest := b[start:]
	for ; len(rest) > len(window{}); rest = rest[blockSize:] {
		w := (*window)(rest)
		if (test(w, 0)|test(w, 8)|test(w, 16)|test(w, 24))&highBits != 0 {
			break
		}
	}
	return len(b) - len(rest)
}
