package spool

import (
	"io"
	"slices"
)

// A Peeker adds to a reader the Peek of a warc.Reader. Unlike a bufio.Reader,
// it can look any distance ahead, and costs only as much as it does.
type Peeker struct {
	r   io.Reader
	buf []byte
	err error
}

// NewPeeker returns a Peeker of head and then r, which may be nil.
func NewPeeker(head []byte, r io.Reader) *Peeker {
	p := &Peeker{r: r, buf: slices.Clip(head)}
	if r == nil {
		p.err = io.EOF
	}
	return p
}

// Peek returns the next n bytes or more, or all that are left.
func (p *Peeker) Peek(n int) ([]byte, error) {
	for len(p.buf) < n && p.err == nil {
		p.buf = slices.Grow(p.buf, max(n-len(p.buf), 4<<10))
		var got int
		got, p.err = p.r.Read(p.buf[len(p.buf):cap(p.buf)])
		p.buf = p.buf[:len(p.buf)+got]
	}
	if len(p.buf) >= n || p.err == io.EOF {
		return p.buf, nil
	}
	return p.buf, p.err
}

func (p *Peeker) Read(b []byte) (n int, _ error) {
	if len(p.buf) > 0 {
		n = copy(b, p.buf)
		p.buf = p.buf[n:]
		return n, nil
	}
	if p.err == nil {
		n, p.err = p.r.Read(b)
	}
	return n, p.err
}

// WriteTo writes the rest to w.
func (p *Peeker) WriteTo(w io.Writer) (int64, error) {
	n, err := w.Write(p.buf)
	p.buf = p.buf[n:]
	switch {
	case err != nil || p.err == io.EOF:
		return int64(n), err
	case p.err != nil:
		return int64(n), p.err
	}
	rest, err := io.Copy(w, p.r)
	return int64(n) + rest, err
}
