package inflate

import "math/bits"

// A table maps the next few bits of input to an entry. A longer code goes
// through a subtable, stored after the main one. The sizes are the worst
// cases, as zlib's "enough" program computes them.
const (
	literalBits       = 11
	literalTableSize  = 2342
	distanceBits      = 8
	distanceTableSize = 402
	precodeBits       = 7

	maxCodeLength = 15
)

// An entry packs all that is known about a code:
//
//	bits  0-7   its width: the code's length plus its extra bits
//	bits  8-11  the code's length, or the index bits of a subtable
//	bits 16-30  a literal, the base of a length or distance, or where a subtable starts
//
// Bits 12 and 13 stay clear, so that a shift by the length needs no mask.
type entry uint32

const (
	isLiteral entry = 1 << 31
	isRare    entry = 1 << 15 // a subtable, the end of the block, or no valid code
	isSubtree entry = 1 << 14 // with isRare
	isRepeat  entry = 1 << 14 // without isRare, in the precode

	endOfBlock = isRare | 1<<16
	invalid    = isRare
)

func (e entry) width() uint     { return uint(e & 63) }
func (e entry) length() uint    { return uint(e >> 8 & 63) }
func (e entry) literal() uint8  { return uint8(e >> 16) }
func (e entry) isLiteral() bool { return int32(e) < 0 }
func (e entry) ends() bool      { return e>>14 == endOfBlock>>14 }

// value adds the extra bits to the base. The code is at the bottom of bits.
func (e entry) value(bits uint64) int {
	return int(e>>16) + int((bits^bits>>e.width()<<e.width())>>e.length())
}

// subentry returns where a subtable keeps the entry for the rest of the code.
func (e entry) subentry(bits uint64) int {
	return int(e>>16) + int(bits&(1<<e.length()-1))
}

// The meanings are entries that lack only the length of the code.
var literalMeanings, distanceMeanings, precodeMeanings = meanings()

func meanings() (literal [288]entry, distance [32]entry, precode [19]entry) {
	for i := range entry(256) {
		literal[i] = isLiteral | i<<16
	}
	literal[256] = endOfBlock
	for i, base := entry(0), entry(3); i < 28; i++ {
		extra := max(i/4, 1) - 1
		literal[257+i] = base<<16 | extra
		base += 1 << extra
	}
	literal[285], literal[286], literal[287] = 258<<16, invalid, invalid

	for i, base := entry(0), entry(1); i < 30; i++ {
		extra := max(i/2, 1) - 1
		distance[i] = base<<16 | extra
		base += 1 << extra
	}
	distance[30], distance[31] = invalid, invalid

	copy(precode[:16], literal[:])
	precode[16], precode[17], precode[18] = isRepeat|3<<16|2, 3<<16|3, 11<<16|7
	return literal, distance, precode
}

func (e entry) withLength(n uint) entry { return e + entry(n<<8+n) }

// A code holds its symbols sorted by length, as a linked list for each.
// The sorting is done while the lengths are decoded, when the processor has time to spare.
type code struct {
	counts, last [maxCodeLength + 1]uint16
	next         [heads + maxCodeLength + 1]uint16
}

// heads is where the lists start in next, after the symbols.
const heads = 288

func (c *code) reset() {
	c.counts, c.last = [maxCodeLength + 1]uint16{}, emptyLists
}

var emptyLists = func() (last [maxCodeLength + 1]uint16) {
	for n := range last {
		last[n] = heads + uint16(n)
	}
	return last
}()

// add takes the symbols in increasing order.
func (c *code) add(symbol int, length uint8) {
	n := length % (maxCodeLength + 1)
	c.next[c.last[n]], c.last[n] = uint16(symbol), uint16(symbol)
	c.counts[n]++
}

// build fills table for the canonical code, and reports whether the lengths make a valid one.
func (c *code) build(table []entry, tableBits uint, meanings []entry) bool {
	counts, first := &c.counts, c.next[heads:]
	space := 0
	for _, n := range counts[1:] {
		space = 2*space + int(n)
	}
	if space != 1<<maxCodeLength {
		// Only an empty code, or a lone code of one bit, may be incomplete.
		if counts[1] > 1 || space != int(counts[1])<<(maxCodeLength-1) {
			return false
		}
		table[0], table[1] = invalid.withLength(1), invalid.withLength(1)
	}

	// Codes arrive lowest bit first, so a table for n bits is two copies of
	// the table for n-1 bits, plus the codes of length n.
	word := uint16(0) // left-aligned
	for n := uint(1); n <= tableBits; n++ {
		if n > 1 {
			copy(table[1<<(n-1):], table[:1<<(n-1)])
		}
		step, symbol := uint16(1<<(16-n)), first[n]
		for range counts[n] {
			table[bits.Reverse16(word)] = meanings[symbol].withLength(n)
			word, symbol = word+step, c.next[symbol]
		}
	}

	var sub []entry
	free, prefix := 1<<tableBits, -1
	for n := tableBits + 1; n <= maxCodeLength; n++ {
		for i, symbol := uint16(0), first[n]; i < counts[n]; i, symbol = i+1, c.next[symbol] {
			index := int(bits.Reverse16(word))
			if low := index & (1<<tableBits - 1); low != prefix {
				subBits := subtableBits(n-tableBits, counts[n]-i, counts[n+1:])
				table[low] = isRare | isSubtree | entry(free)<<16 | entry(subBits<<8|tableBits)
				sub, free, prefix = table[free:][:1<<subBits], free+1<<subBits, low
			}
			for j := index >> tableBits; j < len(sub); j += 1 << (n - tableBits) {
				sub[j] = meanings[symbol].withLength(n - tableBits)
			}
			word += 1 << (16 - n)
		}
	}
	return true
}

// subtableBits returns the size of a subtable that starts with so many codes
// of n bits, and takes longer ones until it is full.
func subtableBits(n uint, codes uint16, longer []uint16) uint {
	for i := 0; codes < 1<<n; i++ {
		n, codes = n+1, 2*codes+longer[i]
	}
	return n
}
