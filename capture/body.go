package capture

import (
	"errors"
	"io"

	"github.com/go-filesystems/warc/httpmsg"
)

// A Body reads the payload of a Document. If that is incomplete, it ends with [ErrIncomplete].
//
// It can seek. That is immediate where the payload has no coding to remove, and is in memory or
// in an uncompressed file. Otherwise a Body decodes what it skips, from the start if it must go back.
type Body struct {
	document *Document
	decoded  bool  // the content coding is removed
	head     int64 // the bytes before the payload in the block, or -1 if it is not stored as it is read
	size     int64 // -1 until it is known
	offset   int64

	r       io.Reader
	reached int64 // by r
	reading int   // of the document, which r belongs to
}

// Body returns the payload without any coding: what a browser shows.
// If the error matches httpmsg.ErrCoding, Payload still works.
func (d *Document) Body() (*Body, error) { return d.newBody(true) }

// Payload returns the payload with its content coding: what WARC-Payload-Digest covers.
func (d *Document) Payload() (*Body, error) { return d.newBody(false) }

func (d *Document) newBody(decoded bool) (*Body, error) {
	b := &Body{document: d, decoded: decoded, head: -1, size: -1}
	if err := b.restart(); err != nil {
		return nil, err
	}
	return b, nil
}

// restart begins a new reading of the document.
func (b *Body) restart() error {
	d := b.document
	m, err := d.peek()
	if err != nil {
		return err
	}
	isCoded := m.Header.Has("Transfer-Encoding") || b.decoded && m.Header.Has(contentEncoding)
	if !isCoded && !d.isEmptyRevisit() {
		b.head = int64(len(m.Head))
		b.size = d.stored.size - b.head
	}
	if b.decoded {
		b.r, err = m.Decoded()
	} else {
		b.r, err = m.Payload()
	}
	if !errors.Is(err, httpmsg.ErrCoding) { // which consumes nothing
		d.unread = nil
	}
	if err != nil {
		return d.explain(err)
	}
	b.reached, b.reading = 0, d.readings
	return nil
}

// catchUp brings b.r to b.offset.
func (b *Body) catchUp() error {
	d := b.document
	isCurrent := b.r != nil && b.reading == d.readings
	if isCurrent && b.reached == b.offset {
		return nil
	}
	canJump := func() bool { return b.head >= 0 && d.stored.section != nil }
	if !isCurrent || b.reached > b.offset && !canJump() {
		if err := b.restart(); err != nil {
			return err
		}
	}
	if b.reached != b.offset && canJump() {
		start := min(b.offset, b.size)
		b.r, b.reached = io.NewSectionReader(d.stored.section, b.head+start, b.size-start), b.offset
		return nil
	}
	n, err := io.CopyN(io.Discard, b.r, b.offset-b.reached)
	b.reached += n
	if err != nil {
		return d.explain(err)
	}
	return nil
}

func (b *Body) Read(p []byte) (int, error) {
	if err := b.catchUp(); err != nil {
		return 0, err
	}
	n, err := b.r.Read(p)
	b.offset += int64(n)
	b.reached = b.offset
	if err != nil {
		err = b.document.explain(err)
	}
	return n, err
}

// WriteTo writes the rest of the payload to w, from where it lies.
func (b *Body) WriteTo(w io.Writer) (int64, error) {
	var n int64
	err := b.catchUp()
	if err == nil {
		out := &watchedWriter{w: w}
		n, err = io.Copy(out, b.r)
		b.offset += n
		b.reached = b.offset
		if out.err != nil {
			b.r = nil // it may have gone further than w
			return n, out.err
		}
		if err == nil {
			err = io.EOF
		}
		err = b.document.explain(err)
	}
	if err == io.EOF {
		return n, nil
	}
	return n, err
}

// A watchedWriter tells the errors of writing from those of reading.
type watchedWriter struct {
	w   io.Writer
	err error
}

func (w *watchedWriter) Write(p []byte) (n int, _ error) {
	n, w.err = w.w.Write(p)
	return n, w.err
}

// Size returns the number of bytes that there are. For a payload with a coding to remove, it decodes it all.
func (b *Body) Size() (int64, error) {
	if b.size >= 0 {
		return b.size, nil
	}
	offset := b.offset
	b.offset = b.reached
	_, err := b.WriteTo(io.Discard)
	end := b.reached
	b.offset = offset
	if err != nil && !errors.Is(err, ErrIncomplete) {
		return 0, err
	}
	b.size = end
	return end, nil
}

// Seek implements io.Seeker.
func (b *Body) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += b.offset
	case io.SeekEnd:
		size, err := b.Size()
		if err != nil {
			return 0, err
		}
		offset += size
	}
	if offset < 0 {
		return 0, errors.New("capture: seeking before the start of a body")
	}
	b.offset = offset
	return offset, nil
}
