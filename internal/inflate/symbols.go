package inflate

// One turn of the fast loop stays within these many bytes of where it began.
const (
	inputMargin  = 2 * 8    // a refill, after the one that starts the loop
	outputMargin = 258 + 32 // a match, and the overrun of its copy
)

func (d *Decoder) decodeSymbols(b *buffers) Status {
	for d.stage == symbols {
		if status := d.finishMatch(b); status != running {
			return status
		}
		if b.in+inputMargin <= len(b.src) && b.out+outputMargin <= len(b.dst) {
			d.decodeCommon(b)
		}
		if status := d.decodeOne(b); status != running {
			return status
		}
	}
	return running
}

// decodeCommon is the fast loop. It stops before anything rare: a long code,
// the end of the block, a fault, or the margin of a buffer. The margins and the
// test of each distance keep every access in bounds.
//
// A refill leaves at least 56 counted bits, and all 64 valid. That is enough
// for a length (16 bits), a distance (21) and a look at the next code (11).
// Only the low six bits of count mean anything, so a whole entry can be
// subtracted from it.
func (d *Decoder) decodeCommon(b *buffers) {
	// As an array, these stay out of the registers, which the loop needs.
	const firstOut, lastOut, lastIn = 0, 1, 2
	bounds := [...]cursor{at(b.dst, 0), at(b.dst, len(b.dst)-outputMargin), at(b.src, len(b.src)-inputMargin)}
	out := at(b.dst, b.out)
	bits, count, in := refill(d.bits, entry(d.count), at(b.src, b.in))

	e := d.literal[bits%(1<<literalBits)]
	for !in.after(bounds[lastIn]) && !out.after(bounds[lastOut]) {
		// The branch on e is hard to predict, so both of its sides start before it.
		rest := bits >> e.width()
		ifLiteral, ifMatch := d.literal[rest%(1<<literalBits)], d.dist[rest%(1<<distanceBits)]
		out.store8(e.literal())
		if e.isLiteral() {
			bits, count, in = refill(rest, count-e, in)
			e, out = ifLiteral, out.plus(1)
			continue
		}
		if (e|ifMatch)&isRare != 0 {
			break
		}
		length, distance := e.value(bits), ifMatch.value(rest)
		if distance > out.since(bounds[firstOut]) {
			break
		}
		bits, count = rest>>ifMatch.width(), count-e-ifMatch
		e = d.literal[bits%(1<<literalBits)]
		bits, count, in = refill(bits, count, in)

		to, from := out, out.plus(-distance)
		out = out.plus(length)
		switch {
		case distance >= 16:
			to.copy32(from, 0)
			for ; length > 32; length, to, from = length-64, to.plus(64), from.plus(64) {
				to.copy32(from, 32)
				to.copy32(from, 64)
			}
		case distance == 1:
			for run := uint64(from.load8()) * 0x0101010101010101; out.after(to); to = to.plus(16) {
				to.store64(run)
				to.plus(8).store64(run)
			}
		default:
			// Of each eight bytes, those that overlap are written again by the next step.
			for step := min(distance, 8); out.after(to); to, from = to.plus(step), from.plus(step) {
				to.store64(from.load64())
			}
		}
	}
	b.in, b.out, d.count = in.since(at(b.src, 0)), out.since(bounds[firstOut]), count.width()
	d.bits = bits & (1<<d.count - 1)
}

// refill tops up the bit buffer, without a branch, from one unaligned load.
func refill(bits uint64, count entry, in cursor) (uint64, entry, cursor) {
	return bits | in.load64()<<count.width(), count | 56, in.plus(int(^count >> 3 & 7))
}

// decodeOne decodes any one symbol, with every check. It consumes all of its bits or none.
func (d *Decoder) decodeOne(b *buffers) Status {
	d.need(b, 0)
	e, length, width := lookUp(d.literal[:], literalBits, d.bits)
	match := e&(isLiteral|isRare) == 0
	if match {
		var more uint
		e, d.distance, more = lookUp(d.dist[:], distanceBits, d.bits>>width)
		width += more
	}
	switch {
	case width > d.count:
		return NeedInput
	case e.ends():
		d.endBlock()
	case e&isRare != 0 || match && d.distance > b.out:
		return Corrupt
	case match:
		d.length = length
	case b.out == len(b.dst):
		return NeedOutput
	default:
		b.dst[b.out] = e.literal()
		b.out++
	}
	d.take(width)
	return running
}

func lookUp(table []entry, tableBits uint, bits uint64) (e entry, value int, width uint) {
	e = table[bits%(1<<tableBits)]
	if e&isSubtree != 0 {
		width, bits = tableBits, bits>>tableBits
		e = table[e.subentry(bits)]
	}
	return e, e.value(bits), width + e.width()
}

func (d *Decoder) finishMatch(b *buffers) Status {
	for ; d.length > 0; d.length-- {
		if b.out == len(b.dst) {
			return NeedOutput
		}
		b.dst[b.out] = b.dst[b.out-d.distance]
		b.out++
	}
	return running
}
