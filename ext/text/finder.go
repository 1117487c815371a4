package text

import (
	"encoding/binary"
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
	filter *[1 << filterBits]uint8 // by the hash of a gram: 1 if grams may have it

	isASCII bool    // all the literals are
	sole    *needle // if not nil, the only literal, for which there is a quicker way
}

// A gramPlace is where in a literal a gram starts.
type gramPlace struct {
	literal   literal
	character int
	offset    int // in the UTF-8 of that character
}

const (
	maxGram    = 4
	maxStride  = 16
	filterBits = 14         // It fits the fastest cache.
	lowerCase  = 0x20202020 // It makes one gram of all the ASCII cases, and of a few other things.
)

// newFinder returns a finder of the literals, of which there is at least one.
func newFinder(literals []literal) *finder {
	shortest := literals[0].minSize()
	for _, l := range literals {
		shortest = min(shortest, l.minSize())
	}
	size := min(shortest/2+1, maxGram)
	f := &finder{
		stride:  min(shortest-size+1, maxStride),
		mask:    ^uint32(0) >> (32 - 8*size),
		grams:   map[uint32][]gramPlace{},
		filter:  new([1 << filterBits]uint8),
		isASCII: true,
	}
	for _, l := range literals {
		f.addGrams(l, size)
		f.isASCII = f.isASCII && l.isASCII()
	}
	if len(literals) == 1 {
		f.sole = newNeedle(literals[0])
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
				f.filter[hash(gram)] = 1
			}
		}
	}
}

func hash(gram uint32) uint16 { return uint16(gram * 0x9e3779b1 >> (32 - filterBits)) }

// gramAt returns the gram that b starts with, however short b is.
func (f *finder) gramAt(b []byte) uint32 {
	if len(b) < maxGram {
		var padded [maxGram]byte
		copy(padded[:], b)
		b = padded[:]
	}
	return (binary.LittleEndian.Uint32(b) | lowerCase) & f.mask
}

// find returns the first place in b that holds a literal.
func (f *finder) find(b []byte) (span, bool) {
	if f.sole != nil {
		i := f.sole.index(b)
		return span{i, i + len(f.sole.text)}, i >= 0
	}
	for i := f.skip(b, 0); i < len(b); i = f.skip(b, i+f.stride) {
		if found, ok := f.confirm(b, i); ok {
			return found, true
		}
	}
	return span{}, false
}

// skip returns the first sample, from b[i] on, that passes the filter. Nearly all the time of a search is spent here,
// so it tests four at once, in a window whose bounds the compiler need not check.
func (f *finder) skip(b []byte, i int) int {
	type window = [256 + maxGram]byte
	filter, mask := f.filter, f.mask
	test := func(w *window, offset uint8) uint8 {
		return filter[hash((binary.LittleEndian.Uint32(w[offset:])|lowerCase)&mask)]
	}
	for stride := uint8(f.stride); i+len(window{}) <= len(b); i += 4 * f.stride {
		w := (*window)(b[i:])
		if test(w, 0)|test(w, stride)|test(w, 2*stride)|test(w, 3*stride) != 0 {
			break
		}
	}
	for i < len(b) && filter[hash(f.gramAt(b[i:]))] == 0 {
		i += f.stride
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
