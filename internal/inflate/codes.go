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
	literal, distance := &d.codes[0], &d.codes[1]
	literal.reset()
	distance.reset()
	for i := range 288 {
		switch {
		case i >= 144 && i < 256:
			literal.add(i, 9)
		case i >= 256 && i < 280:
			literal.add(i, 7)
		default:
			literal.add(i, 8)
		}
	}
	for i := range 32 {
		distance.add(i, 5)
	}
	d.buildTables()
	d.fixed = true
}

func (d *Decoder) buildTables() bool {
	return d.codes[0].build(d.literal[:], literalBits, literalMeanings[:]) &&
		d.codes[1].build(d.dist[:], distanceBits, distanceMeanings[:])
}

func (d *Decoder) readCodeCounts(b *buffers) Status {
	if !d.need(b, 14) {
		return NeedInput
	}
	d.literals, d.distances, d.precodes = d.take(5)+257, d.take(5)+1, d.take(4)+4
	if d.literals > maxLiterals || d.distances > maxDistances {
		return Corrupt
	}
	clear(d.lengths[:])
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
	precode := &d.codes[0]
	precode.reset()
	for symbol, length := range d.lengths {
		precode.add(symbol, length)
	}
	if !precode.build(d.precode[:], precodeBits, precodeMeanings[:]) {
		return Corrupt
	}
	d.codes[0].reset()
	d.codes[1].reset()
	d.have, d.stage = 0, codeLengths
	return running
}

func (d *Decoder) readCodes(b *buffers) Status {
	if status := d.readLengths(b); status != running {
		return status
	}
	d.fixed = false
	if !d.buildTables() {
		return Corrupt
	}
	d.stage = symbols
	return running
}

func (d *Decoder) readLengths(b *buffers) Status {
	bits, count, i, total := d.bits, d.count, d.have, d.literals+d.distances
	for i < total {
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
			d.previous = e.literal()
			d.addLength(i)
			i++
		case e&isRepeat == 0 && e&isRare == 0:
			d.previous, i = 0, i+e.value(bits)
		case e&isRare != 0 || i == 0 || i+e.value(bits) > total:
			return Corrupt
		default:
			for range e.value(bits) {
				d.addLength(i)
				i++
			}
		}
		bits >>= e.width()
		count -= e.width()
	}
	d.bits, d.count = bits, count
	if i > total {
		return Corrupt
	}
	return running
}

// addLength gives the length read last to a symbol. Those of the distances follow the literals without a break.
func (d *Decoder) addLength(i int) {
	c := &d.codes[0]
	if i >= d.literals {
		c, i = &d.codes[1], i-d.literals
	}
	c.add(i, d.previous)
}
