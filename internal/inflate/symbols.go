package inflate

// One turn of the fast loop stays within these many bytes of where it began.
const (
	inputMargin  = 3 * 8        // two refills and the load of a third
	outputMargin = 2 + 258 + 32 // literals, a match, and the overrun of its copy
)

func (d *Decoder) decodeSymbols(b *buffers) Status {
	for d.stage == symbols {
		var status Status
		switch {
		case d.length > 0:
			status = d.finishMatch(b)
		case b.in+inputMargin <= len(b.src) && b.out+outputMargin <= len(b.dst):
			status = d.decodeFast(b)
		default:
			status = d.decodeOne(b)
		}
		if status != running {
			return status
		}
	}
	return running
}

// decodeFast decodes until the block ends or a buffer is down to its margin.
// The margins and the test of each distance keep every access in bounds.
//
// A refill leaves at least 56 counted bits, and all 64 valid. That is enough
// for a length (20 bits), a distance (28) and a look at the next code (11).
// Only the low six bits of count mean anything, so a whole entry can be
// subtracted from it.
func (d *Decoder) decodeFast(b *buffers) Status {
	src, in, lastIn := memoryOf(b.src), b.in, len(b.src)-inputMargin
	dst, out, lastOut := memoryOf(b.dst), b.out, len(b.dst)-outputMargin
	bits, count, in := refill(d.bits, entry(d.count), src, in)
	status := running

	e := d.literal[bits%(1<<literalBits)]
	for in <= lastIn && out <= lastOut {
		code := bits
		bits, count = bits>>e.width(), count-e
		if e&isLiteral != 0 {
			dst.store8(out, e.literal())
			e = d.literal[bits%(1<<literalBits)]
			code, bits, count = bits, bits>>e.width(), count-e
			out++
			if e&isLiteral != 0 {
				dst.store8(out, e.literal())
				e = d.literal[bits%(1<<literalBits)]
				code, bits, count = bits, bits>>e.width(), count-e
				out++
				if e&isLiteral != 0 {
					dst.store8(out, e.literal())
					e = d.literal[bits%(1<<literalBits)]
					bits, count, in = refill(bits, count, src, in)
					out++
					continue
				}
			}
			bits, count, in = refill(bits, count, src, in)
		}
		if e&isRare != 0 {
			if e&isSubtree != 0 {
				e = d.literal[e.subentry(bits)]
				code, bits, count = bits, bits>>e.width(), count-e
			}
			if e&isLiteral != 0 {
				dst.store8(out, e.literal())
				e = d.literal[bits%(1<<literalBits)]
				bits, count, in = refill(bits, count, src, in)
				out++
				continue
			}
			if e&isRare != 0 {
				status = Corrupt
				if e.ends() {
					status = Done
				}
				break
			}
		}
		length := e.value(code)

		e = d.dist[bits%(1<<distanceBits)]
		if e&isRare != 0 {
			if e&isSubtree != 0 {
				bits, count = bits>>distanceBits, count-distanceBits
				e = d.dist[e.subentry(bits)]
			}
			if e&isRare != 0 {
				status = Corrupt
				break
			}
		}
		distance := e.value(bits)
		bits, count = bits>>e.width(), count-e
		if distance > out {
			status = Corrupt
			break
		}

		// Look the next code up first, so that it overlaps the copy.
		e = d.literal[bits%(1<<literalBits)]
		bits, count, in = refill(bits, count, src, in)

		to, from := out, out-distance
		out += length
		switch {
		case distance >= 16:
			for {
				dst.copy16(to, from)
				dst.copy16(to+16, from+16)
				if to += 32; to >= out {
					break
				}
				from += 32
			}
		case distance == 1:
			for run := uint64(dst.load8(from)) * 0x0101010101010101; to < out; to += 16 {
				dst.store64(to, run)
				dst.store64(to+8, run)
			}
		default:
			// Of each eight bytes, those that overlap are written again by the next step.
			for step := min(distance, 8); to < out; to, from = to+step, from+step {
				dst.store64(to, dst.load64(from))
			}
		}
	}

	b.in, b.out, d.count = in, out, count.width()
	d.bits = bits & (1<<d.count - 1)
	if status == Done {
		d.endBlock()
		return running
	}
	return status
}

// refill tops up the bit buffer, without a branch, from one unaligned load.
func refill(bits uint64, count entry, src memory, in int) (uint64, entry, int) {
	return bits | src.load64(in)<<count.width(), count | 56, in + int(^count>>3&7)
}

// decodeOne decodes a literal or a match near the end of a buffer. It consumes
// all of its bits or none.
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
