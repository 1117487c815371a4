package stream

import "io"

// plain is the decoder of a file that is not compressed.
type plain struct {
	in     *input
	offset int64
}

func (d *plain) start(p Point) { d.offset = p.Offset }

func (d *plain) rest() {}

func (d *plain) next() (piece, error) {
	b, err := d.in.at(d.offset)
	d.offset += int64(len(b))
	if err == io.EOF {
		return piece{end: d.offset, last: true}, nil
	}
	return piece{data: b, end: d.offset}, err
}
