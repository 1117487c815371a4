package text

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// A finder finds the first of any number of literals, in any case, in one pass.
//
// It looks only at samples of the text: a gram, of up to four bytes, at every stride. The two are so chosen that
// even the shortest literal cannot lie between samples: it covers a whole one that starts in its first stride.
// A table has the grams that the literals hold there, and most samples are not in it. So the speed depends on the
// length of the literals, and hardly on their number or on how common their letters are.
type finder struct {
	stride int
	mask   uint32 // of the bytes of a gram
	grams  map[uint32][]gramPlace
	filter []bool // by the hash of a gram: whether grams may have it
	shift  uint8  // from a 32-bit hash to an index in filter

	soleByte int // the only literal, if that is one byte, or else -1
}

// A gramPlace is where in a literal a gram starts.
type gramPlace struct {
	literal   literal
	character int
	offset    int // in the UTF-8 of that character
}

const (
	maxGram   = 4
	maxStride = 16
	lowerCase = 0x20202020 // It makes one gram of all the ASCII cases, and of a few other things.
)

// newFinder returns a finder of the literals, of which there is at least one.
func newFinder(literals []literal) *finder {
	shortest := literals[0].minSize()
	for _, l := range literals {
		shortest = min(shortest, l.minSize())
	}
	size := min(shortest/2+1, maxGram)
	f := &finder{
		stride:   min(shortest-size+1, maxStride),
		mask:     ^uint32(0) >> (32 - 8*size),
		grams:    map[uint32][]gramPlace{},
		soleByte: -1,
	}
	for _, l := range literals {
		f.addGrams(l, size)
	}
	f.makeFilter()
	if len(literals) == 1 && shortest == 1 && len(literals[0][0]) == 1 {
		f.soleByte = int(literals[0][0][0])
	}
	return f
}

// addGrams adds the grams of that size which may start in the first stride of l.
func (f *finder) addGrams(l literal, size int) {
	for i := 0; i < len(l) && l[:i].minSize() < f.stride; i++ {
		for offset := range utf8.RuneLen(slices.Max(l[i])) {
			added := map[uint32]bool{}
			for _, spelling := range l[i:].spellings(offset + size) {
				if len(spelling) < offset+size {
					continue
				}
				gram := f.gramAt([]byte(spelling[offset:]))
				if !added[gram] {
					f.grams[gram] = append(f.grams[gram], gramPlace{l, i, offset})
				}
				added[gram] = true
			}
		}
	}
}

// makeFilter makes it large enough to be nearly empty, and if possible small enough for the fastest cache.
func (f *finder) makeFilter() {
	width := min(max(bits.Len(uint(len(f.grams)))+8, 13), 18)
	f.filter, f.shift = make([]bool, 1<<width), uint8(32-width)
	for gram := range f.grams {
		f.filter[hash(gram, f.shift)] = true
	}
}

func hash(gram uint32, shift uint8) uint32 { return gram * 0x9e3779b1 >> (shift & 31) }

// gramAt returns the gram that b starts with, however short b is.
func (f *finder) gramAt(b []byte) uint32 {
	var padded [maxGram]byte
	copy(padded[:], b)
	return (binary.LittleEndian.Uint32(padded[:]) | lowerCase) & f.mask
}

// find returns the first place in b that holds a literal.
func (f *finder) find(b []byte) (span, bool) {
	if f.soleByte >= 0 {
		i := bytes.IndexByte(b, byte(f.soleByte))
		return span{i, i + 1}, i >= 0
	}
	for i := f.skip(b, 0); i < len(b); i = f.skip(b, i+f.stride) {
		if found, ok := f.confirm(b, i); ok {
			return found, true
		}
	}
	return span{}, false
}

// skip returns the first sample, from b[i] on, that passes the filter or is too near the end to be tested.
func (f *finder) skip(b []byte, i int) int {
	filter, mask, shift, stride := f.filter, f.mask, f.shift, f.stride
	for ; i >= 0 && i < len(b)-maxGram; i += stride { // Told that i >= 0, the compiler checks less.
		gram := (binary.LittleEndian.Uint32(b[i:i+maxGram:i+maxGram]) | lowerCase) & mask
		if filter[hash(gram, shift)] {
			break
		}
	}
	return i
}

// confirm returns the first place that holds a literal with the sample at b[i] in it.
func (f *finder) confirm(b []byte, i int) (first span, ok bool) {
	for _, place := range f.grams[f.gramAt(b[i:])] {
		if place.offset > i {
			continue
		}
		found, isThere := place.literal.at(b, i-place.offset, place.character)
		if isThere && (!ok || found.start < first.start) {
			first, ok = found, true
		}
	}
	return first, ok
}
