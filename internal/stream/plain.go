package stream

import "io"

// plain is the decoder of a file that is not compressed.
type plain struct {
	in     *input
	offset int64
}

func (d *plain) start(p Point) { d.offset = p.Offset }

// ReadDirect saves a copy by reading a plain file straight into p, if p is
// large and nothing is buffered. If it returns 0, the usual way must be taken.
func (s *Stream) ReadDirect(p []byte) int {
	if len(p) < 32<<10 || len(s.buf)+len(s.rest) > 0 || s.compression != "" || !s.Seekable() || s.pos != s.in.end || s.in.err != nil {
		return 0
	}
	n := s.in.read(p)
	s.in.release(s.in.end)
	s.in.step = 32 << 10 // what follows is likely to be large too
	s.Seek(Point{Offset: s.in.end, Pos: s.in.end})
	s.decoded += int64(n)
	return n
}

func (d *plain) next() (piece, error) {
	b, err := d.in.at(d.offset)
	d.offset += int64(len(b))
	if err == io.EOF {
		return piece{end: d.offset, last: true}, nil
	}
	return piece{data: b, end: d.offset}, err
}
