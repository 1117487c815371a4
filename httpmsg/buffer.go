package httpmsg

import (
	"io"
	"sync"
)

// A body passes through layers: the stored bytes, the chunks, and a decoder
// for each coding. A layer hands its bytes on where they lie, so nothing is
// copied on the way from a block in memory to the inflater or to a hash.

// A layer yields a stream in pieces.
type layer interface {
	// next returns some bytes or an error, never both. The bytes are good
	// until the next call. There is no call after an error, io.EOF included.
	next() ([]byte, error)
}

// A buffer reads a layer, or a slice, and can look ahead in it.
type buffer struct {
	unread []byte
	from   layer
	err    error  // what follows unread, once that is known
	joined []byte // holds unread when peek had to join pieces
}

// bufferOf returns a buffer of b and no more.
func bufferOf(b []byte) buffer { return buffer{unread: b, err: io.EOF} }

// isStored reports whether b gives the stored bytes, with no coding removed.
func (b *buffer) isStored() bool {
	_, ok := b.from.(*readerLayer)
	return ok || b.from == nil
}

// peek returns n bytes or more. If it returns fewer, b.err tells why.
func (b *buffer) peek(n int) []byte {
	for len(b.unread) < n && b.err == nil {
		if len(b.unread) == 0 {
			b.unread, b.err = b.from.next()
			continue
		}
		b.joined = append(b.joined[:0], b.unread...)
		var piece []byte
		piece, b.err = b.from.next()
		b.joined = append(b.joined, piece...)
		b.unread = b.joined
	}
	return b.unread
}

func (b *buffer) discard(n int) { b.unread = b.unread[n:] }

// take consumes between one and n bytes, or else returns an error.
func (b *buffer) take(n int64) ([]byte, error) {
	piece := b.peek(1)
	if len(piece) == 0 {
		return nil, b.err
	}
	piece = piece[:min(int64(len(piece)), n)]
	b.discard(len(piece))
	return piece, nil
}

// drain reads to the end, where the record's own checks are made. It returns io.EOF if they pass.
func (b *buffer) drain() error {
	for len(b.peek(1)) > 0 {
		b.unread = nil
	}
	return b.err
}

func (b *buffer) Read(p []byte) (int, error) {
	piece, err := b.take(int64(len(p)))
	return copy(p, piece), err
}

// WriteTo writes each piece from where it lies.
func (b *buffer) WriteTo(w io.Writer) (written int64, _ error) {
	for len(b.peek(1)) > 0 {
		n, err := w.Write(b.unread)
		written += int64(n)
		b.discard(n)
		if err != nil {
			return written, err
		}
		if len(b.unread) > 0 {
			return written, io.ErrShortWrite
		}
	}
	if b.err == io.EOF {
		return written, nil
	}
	return written, b.err
}

// A page is the memory of a layer that cannot leave its bytes where they are.
type page [128 << 10]byte

var pages = sync.Pool{New: func() any { return new(page) }}

// A readerLayer is an io.Reader as a layer.
type readerLayer struct {
	r    io.Reader
	page *page
	err  error
}

func (l *readerLayer) next() ([]byte, error) {
	if l.page == nil {
		l.page = pages.Get().(*page)
	}
	for l.err == nil {
		var n int
		n, l.err = l.r.Read(l.page[:])
		if n > 0 {
			return l.page[:n], nil
		}
	}
	pages.Put(l.page)
	l.page = nil
	return nil, l.err
}
