package stream

import "io"

// plain is the decoder of a file that is not compressed.
type plain struct {
	in     *input
	offset int64
}

func (d *plain) start(p Point) { d.offset = p.Offset }

func (d *plain) rest()  {}
func (d *plain) close() {}

func (d *plain) next() (piece, error) {
	b, err := d.in.at(d.offset)
	if err == io.EOF {
		return piece{end: d.offset, last: true}, nil
	}
	if err != nil {
		return piece{end: d.offset}, err
	}
	memory := pageAt(d.in.pages, d.offset).memory
	d.offset += int64(len(b))
	return piece{data: b, end: d.offset, memory: memory}, nil
}
