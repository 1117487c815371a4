// Package inflate decodes DEFLATE (RFC 1951) from one slice into another.
//
// Inflating is nine tenths of reading a .warc.gz. This decoder exists because
// it is three times as fast as compress/flate, and because it can stop at any
// byte of its input or output and go on later, from a copy if need be.
// It accepts and rejects the same streams as compress/flate.
package inflate

// Window is how far back a match can reach.
const Window = 32 << 10

// A Status tells why Decode returned.
type Status uint8

// The reasons for Decode to return.
const (
	running    Status = iota
	Done              // the stream has ended
	NeedInput         // all of src is used
	NeedOutput        // dst is full
	Corrupt           // the stream is not valid
)

type stage uint8

const (
	blockHeader stage = iota
	storedHeader
	storedBytes
	codeCounts
	precodeLengths
	codeLengths
	symbols
	finished
)

// A Decoder is the state of one stream. It holds no pointers, so a copy of it,
// with the last Window bytes of output, is a point to restart from.
// The zero value is ready to use.
type Decoder struct {
	bits  uint64 // input not used yet, from the lowest bit up
	count uint   // of valid bits
	stage stage
	final bool // this block is the last
	fixed bool // the tables hold the fixed codes

	length   int // left to copy, of a stored block or a match
	distance int

	literals, distances, precodes int                      // how many code lengths the header gives
	have                          int                      // how many of them have been read
	lengths                       [len(precodeOrder)]uint8 // of the precode
	previous                      uint8                    // the length read last
	codes                         [2]code                  // of literals and of distances

	literal [literalTableSize]entry
	dist    [distanceTableSize]entry
	precode [1 << precodeBits]entry
}

// Reset prepares d for a new stream.
func (d *Decoder) Reset() {
	d.bits, d.count, d.stage, d.length = 0, 0, blockHeader, 0
}

// buffers are the arguments of one call to Decode, and how far it has come in each.
type buffers struct {
	dst, src []byte
	out, in  int
}

// Decode inflates src into dst[pos:]. dst[:pos] must be the output so far, or
// at least its last Window bytes. It returns the new end of the output and the
// number of bytes of src that it used. It may scribble on dst past that end.
func (d *Decoder) Decode(dst []byte, pos int, src []byte) (end, used int, status Status) {
	b := buffers{dst: dst, src: src, out: pos}
	for status == running {
		switch d.stage {
		case blockHeader:
			status = d.readBlockHeader(&b)
		case storedHeader:
			status = d.readStoredHeader(&b)
		case storedBytes:
			status = d.copyStored(&b)
		case codeCounts:
			status = d.readCodeCounts(&b)
		case precodeLengths:
			status = d.readPrecode(&b)
		case codeLengths:
			status = d.readCodes(&b)
		case symbols:
			status = d.decodeSymbols(&b)
		case finished:
			status = Done
		}
	}
	if status != NeedInput {
		d.giveBack(&b)
	}
	return b.out, b.in, status
}

// need tops up the bit buffer and reports whether it has n bits.
func (d *Decoder) need(b *buffers, n uint) bool {
	if b.in+8 <= len(b.src) {
		bits, count, in := refill(d.bits, entry(d.count), at(b.src, b.in))
		d.bits, d.count, b.in = bits&(1<<count.width()-1), count.width(), in.since(at(b.src, 0))
	}
	for d.count < 56 && b.in < len(b.src) {
		d.bits |= uint64(b.src[b.in]) << d.count
		b.in++
		d.count += 8
	}
	return d.count >= n
}

func (d *Decoder) take(n uint) int {
	v := d.bits & (1<<n - 1)
	d.bits >>= n
	d.count -= n
	return int(v)
}

// giveBack returns the whole bytes in the bit buffer to the input.
func (d *Decoder) giveBack(b *buffers) {
	n := min(int(d.count/8), b.in)
	b.in -= n
	d.count -= 8 * uint(n)
	d.bits &= 1<<d.count - 1
}

func (d *Decoder) endBlock() {
	d.stage = blockHeader
	if d.final {
		d.stage = finished
	}
}

func (d *Decoder) readBlockHeader(b *buffers) Status {
	if !d.need(b, 3) {
		return NeedInput
	}
	d.final = d.take(1) == 1
	switch d.take(2) {
	case 0:
		d.take(d.count % 8)
		d.stage = storedHeader
	case 1:
		d.useFixedCodes()
		d.stage = symbols
	case 2:
		d.stage = codeCounts
	default:
		return Corrupt
	}
	return running
}

func (d *Decoder) readStoredHeader(b *buffers) Status {
	if !d.need(b, 32) {
		return NeedInput
	}
	d.length = d.take(16)
	if d.take(16) != d.length^0xffff {
		return Corrupt
	}
	d.giveBack(b)
	d.stage = storedBytes
	return running
}

func (d *Decoder) copyStored(b *buffers) Status {
	n := copy(b.dst[b.out:], b.src[b.in:][:min(d.length, len(b.src)-b.in)])
	b.in, b.out, d.length = b.in+n, b.out+n, d.length-n
	switch {
	case d.length == 0:
		d.endBlock()
		return running
	case b.in == len(b.src):
		return NeedInput
	}
	return NeedOutput
}
