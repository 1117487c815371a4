package inflate

// This file reads the Huffman codes from a block's header (RFC 1951, 3.2.6 and 3.2.7).

const (
	maxLiterals  = 286
	maxDistances = 30
)

var precodeOrder = [...]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}

func (d *Decoder) useFixedCodes() {
	if d.fixed {
		return
	}
	var lengths [288]uint8
	for i := range lengths {
		switch {
		case i >= 144 && i < 256:
			lengths[i] = 9
		case i >= 256 && i < 280:
			lengths[i] = 7
		default:
			lengths[i] = 8
		}
	}
	buildTable(d.literal[:], literalBits, lengths[:], literalMeanings[:])
	for i := range 32 {
		lengths[i] = 5
	}
	buildTable(d.dist[:], distanceBits, lengths[:32], distanceMeanings[:])
	d.fixed = true
}

func (d *Decoder) readCodeCounts(b *buffers) Status {
	if !d.need(b, 14) {
		return NeedInput
	}
	d.literals, d.distances, d.precodes = d.take(5)+257, d.take(5)+1, d.take(4)+4
	if d.literals > maxLiterals || d.distances > maxDistances {
		return Corrupt
	}
	clear(d.lengths[:len(precodeOrder)])
	d.have, d.stage = 0, precodeLengths
	return running
}

// readPrecode reads the code in which the lengths of the other two are written.
func (d *Decoder) readPrecode(b *buffers) Status {
	for ; d.have < d.precodes; d.have++ {
		if d.count < 3 && !d.need(b, 3) {
			return NeedInput
		}
		d.lengths[precodeOrder[d.have]] = uint8(d.take(3))
	}
	if !buildTable(d.precode[:], precodeBits, d.lengths[:len(precodeOrder)], precodeMeanings[:]) {
		return Corrupt
	}
	clear(d.lengths[:]) // so that a run of zeros is only a skip
	d.have, d.stage = 0, codeLengths
	return running
}

func (d *Decoder) readCodes(b *buffers) Status {
	lengths := d.lengths[:d.literals+d.distances]
	if status := d.readLengths(b, lengths); status != running {
		return status
	}
	d.fixed = false
	if !buildTable(d.literal[:], literalBits, lengths[:d.literals], literalMeanings[:]) ||
		!buildTable(d.dist[:], distanceBits, lengths[d.literals:], distanceMeanings[:]) {
		return Corrupt
	}
	d.stage = symbols
	return running
}

func (d *Decoder) readLengths(b *buffers, lengths []uint8) Status {
	bits, count, i := d.bits, d.count, d.have
	for i < len(lengths) {
		if count < 2*precodeBits {
			d.bits, d.count = bits, count
			d.need(b, 0)
			bits, count = d.bits, d.count
		}
		e := d.precode[bits%(1<<precodeBits)]
		if e.width() > count {
			d.bits, d.count, d.have = bits, count, i
			return NeedInput
		}
		switch {
		case e.isLiteral():
			lengths[i] = e.literal()
			i++
		case e&isRepeat == 0 && e&isRare == 0:
			i += e.value(bits)
		case e&isRare != 0 || i == 0 || i+e.value(bits) > len(lengths):
			return Corrupt
		default:
			for range e.value(bits) {
				lengths[i] = lengths[i-1]
				i++
			}
		}
		bits >>= e.width()
		count -= e.width()
	}
	d.bits, d.count = bits, count
	if i > len(lengths) {
		return Corrupt
	}
	return running
}
