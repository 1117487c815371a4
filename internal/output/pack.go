package output

import (
	"hash/crc32"
	"io"
)

// A Packer compresses parts of records, on many goroutines at once.
// Wherever this package takes one, nil means no compression.
type Packer interface {
	// Pack appends the compressed form of p to dst.
	Pack(dst []byte, p Part) []byte
}

// A Part is a record, or a piece of a long one.
type Part struct {
	Data        []byte
	First, Last bool
	CRC         uint32 // CRC-32 of the record up to the end of Data
	Size        int64  // likewise
}

// partSize is where a long record is cut. Pack, Compressor and Pipeline all cut
// there, so a record is stored the same whichever way it goes.
const partSize = 512 << 10

// next returns the part that follows p. After the zero Part or a last one, that starts a record.
func (p Part) next(data []byte, last bool) Part {
	if p.Last {
		p = Part{}
	}
	return Part{
		Data:  data,
		First: p.Size == 0,
		Last:  last,
		CRC:   crc32.Update(p.CRC, crc32.IEEETable, data),
		Size:  p.Size + int64(len(data)),
	}
}

// Pack appends the stored form of a whole record to dst.
func Pack(dst []byte, packer Packer, record []byte) []byte {
	if packer == nil {
		return append(dst, record...)
	}
	var part Part
	for !part.Last {
		n := min(len(record), partSize)
		part = part.next(record[:n], n == len(record))
		dst = packer.Pack(dst, part)
		record = record[n:]
	}
	return dst
}

// A Compressor is a Packer in the shape that warc.NewCompressedWriter takes:
// what is written between Reset and Close is one record.
type Compressor struct {
	Packer Packer // not nil

	w            io.Writer
	part         Part // the last one packed
	data, packed []byte
}

// Reset starts a record, which goes to w.
func (c *Compressor) Reset(w io.Writer) {
	c.w, c.part, c.data = w, Part{}, c.data[:0]
}

func (c *Compressor) Write(p []byte) (written int, _ error) {
	for written < len(p) {
		if len(c.data) == partSize {
			if err := c.endPart(false); err != nil {
				return written, err
			}
		}
		n := min(len(p)-written, partSize-len(c.data))
		c.data = append(c.data, p[written:written+n]...)
		written += n
	}
	return written, nil
}

// Close ends the record.
func (c *Compressor) Close() error { return c.endPart(true) }

func (c *Compressor) endPart(last bool) error {
	c.part = c.part.next(c.data, last)
	c.packed = c.Packer.Pack(c.packed[:0], c.part)
	c.data = c.data[:0]
	_, err := c.w.Write(c.packed)
	return err
}
