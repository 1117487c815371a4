package stream

import (
	"errors"
	"io"
	"math"
	"slices"

	"github.com/go-filesystems/warc/internal/buffer"
)

const (
	pageSize  = 256 << 10
	largePage = 1 << 20
	firstRead = 4 << 10 // reads double from here, so that one record costs one small read

	// History is how far back in a pipe's stored bytes a Mark stays good.
	History = 8 << 20
)

var errGone = errors.New("cannot go back in a pipe")

// A page is a run of stored bytes. Bytes already in it never change, so
// workers share it without a lock.
type page struct {
	offset int64
	data   []byte
	size   int // that data may grow to
	memory *buffer.Buffer
}

func (p page) end() int64 { return p.offset + int64(len(p.data)) }

// An input holds the part of the source that is in use, by offset.
type input struct {
	r      io.Reader
	seeker io.Seeker // nil for a pipe
	size   int64     // of a seekable source, when last asked
	pages  []page    // adjacent and in order
	end    int64     // where the next read lands
	err    error     // waiting at end
	step   int       // size of the next read
	limit  int       // that it grows to
	first  int       // if set, the size of the first page

	cursor int64 // the last offset asked for
	marked int64 // the offset that a Mark may go back to
	shared int64 // workers may be reading from this offset on
}

func newInput(r io.Reader) *input {
	in := &input{r: r, step: firstRead, limit: pageSize, shared: math.MaxInt64}
	if s, ok := r.(io.Seeker); ok {
		// An *os.File has the method even when it is a pipe.
		if offset, err := s.Seek(0, io.SeekCurrent); err == nil {
			in.seeker, in.end = s, offset
		}
	}
	return in
}

// oldest returns the first offset that is still in memory.
func (in *input) oldest() int64 {
	if len(in.pages) == 0 {
		return in.end
	}
	return in.pages[0].offset
}

// at returns at least one stored byte from offset on, or the error found there.
// The bytes are good until the next call.
func (in *input) at(offset int64) ([]byte, error) {
	in.cursor = offset
	if offset < in.oldest() || offset > in.end && in.seeker != nil {
		if err := in.seek(offset); err != nil {
			return nil, err
		}
	}
	for offset >= in.end {
		if in.err != nil {
			return nil, in.err
		}
		in.load()
	}
	return from(in.pages, offset), nil
}

// from returns the bytes from offset to the end of their page.
func from(pages []page, offset int64) []byte {
	if p := pageAt(pages, offset); p != nil {
		return p.data[offset-p.offset:]
	}
	return nil
}

func pageAt(pages []page, offset int64) *page {
	for i := range pages {
		if offset < pages[i].end() {
			return &pages[i]
		}
	}
	return nil
}

// peek copies up to n stored bytes at offset, and fewer only at an error.
func (in *input) peek(offset int64, n int) ([]byte, error) {
	var head []byte
	for len(head) < n {
		b, err := in.at(offset + int64(len(head)))
		if err != nil {
			return head, err
		}
		head = append(head, b[:min(len(b), n-len(head))]...)
	}
	return head, nil
}

// readAhead loads the source up to offset, unless that could mean waiting.
// An error is kept for whoever gets that far.
func (in *input) readAhead(offset int64) {
	for in.seeker != nil && in.end < offset && in.err == nil {
		in.load()
	}
}

// clamp limits offset to the size of a seekable source, because a file system
// refuses a seek far past the end.
func (in *input) clamp(offset int64) (_ int64, err error) {
	if offset <= max(in.size, in.end) {
		return offset, nil
	}
	if in.size, err = in.seeker.Seek(0, io.SeekEnd); err != nil {
		return 0, err
	}
	_, err = in.seeker.Seek(in.end, io.SeekStart)
	return min(offset, in.size), err
}

func (in *input) seek(offset int64) error {
	if in.seeker == nil {
		return errGone
	}
	if _, err := in.seeker.Seek(offset, io.SeekStart); err != nil {
		return err
	}
	in.release(math.MaxInt64)
	in.end, in.err, in.step = offset, nil, firstRead
	return nil
}

// release drops the pages that end by offset.
func (in *input) release(offset int64) {
	n := 0
	for ; n < len(in.pages) && in.pages[n].end() <= offset; n++ {
		if p := in.pages[n]; p.end() <= in.shared {
			p.memory.Release()
		}
	}
	in.pages = slices.Delete(in.pages, 0, n)
}

// close recycles the pages, unless a read that failed may still be writing to one.
func (in *input) close() {
	if in.err == nil || in.err == io.EOF {
		in.release(math.MaxInt64)
	}
}

// load reads the source once.
func (in *input) load() {
	if n := len(in.pages); n == 0 || len(in.pages[n-1].data) == in.pages[n-1].size {
		in.addPage()
	}
	p := &in.pages[len(in.pages)-1]
	room := p.data[len(p.data):min(len(p.data)+in.step, p.size)]
	n, err := in.r.Read(room)
	for tries := 0; n == 0 && err == nil; tries++ {
		if n, err = in.r.Read(room); tries == 100 {
			err = io.ErrNoProgress
		}
	}
	if err != nil && err != io.EOF {
		err = sourceError{err}
	}
	p.data = p.data[:len(p.data)+n]
	in.end, in.err, in.step = in.end+int64(n), err, min(2*in.step, in.limit)
}

func (in *input) addPage() {
	keep := in.cursor
	if in.seeker == nil {
		keep = min(keep, max(in.marked, in.cursor-History))
	}
	in.release(keep)
	size := min(7*in.step, in.limit) // room for three reads
	if in.first > 0 {
		size, in.first = in.first, 0
	}
	memory := buffer.Get(size)
	in.pages = append(in.pages, page{offset: in.end, data: memory.Data[:0], size: size, memory: memory})
}

// A sourceError keeps a failure of the source apart from damage, even when it
// is the io.ErrUnexpectedEOF of a broken connection.
type sourceError struct{ error }

func (e sourceError) Unwrap() error { return e.error }
