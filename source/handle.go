package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"strings"

	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/remote"
)

// A Handle is an open File.
type Handle struct {
	// ReaderAt is nil for a pipe.
	io.ReaderAt

	size    int64 // -1 if only the server knows
	closer  io.Closer
	section io.Closer // the last one, of a URL

	pipe      *interruptible
	recording *recording // of the pipe

	remote  *remote.File
	start   int64 // of the Handle's bytes in remote
	fetched *fetched
}

// NewHandle returns a Handle of size bytes of r. Its Close closes c, which may be nil.
func NewHandle(r io.ReaderAt, size int64, c io.Closer) *Handle {
	return &Handle{ReaderAt: r, size: size, closer: c}
}

// RemoteHandle returns a Handle of a file on a server. Its Close closes f.
func RemoteHandle(f *remote.File) *Handle {
	return &Handle{ReaderAt: f, size: -1, closer: f, remote: f}
}

// PipeHandle returns a Handle of bytes that can be read only from start to end. Its Close closes r.
func PipeHandle(r io.ReadCloser) *Handle {
	return &Handle{pipe: &interruptible{ctx: context.Background(), r: r}, closer: r}
}

func fileHandle(file *os.File, c io.Closer) *Handle {
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		// Standard input may be a file of which a part has been consumed.
		if start, err := file.Seek(0, io.SeekCurrent); err == nil {
			size := info.Size() - start
			return NewHandle(io.NewSectionReader(file, start, size), size, c)
		}
	}
	widen(file)
	return &Handle{pipe: &interruptible{ctx: context.Background(), r: file}, closer: c}
}

// Slice returns a Handle of size bytes at an offset in h, which is not a pipe. It is remote if h is.
// Any number of slices can be in use at once. The Close of one closes c, which may be h or nil.
func (h *Handle) Slice(offset, size int64, c io.Closer) *Handle {
	slice := NewHandle(io.NewSectionReader(h.ReaderAt, offset, size), size, c)
	slice.remote, slice.start = h.remote, h.start+offset
	return slice
}

// IsRemote reports whether reading h makes requests.
func (h *Handle) IsRemote() bool { return h.remote != nil }

// Size returns the length of the file, or -1 if that cannot be known.
func (h *Handle) Size() (int64, error) {
	switch {
	case h.pipe != nil:
		return -1, nil
	case h.size < 0:
		return h.remote.Size()
	}
	return h.size, nil
}

// Section returns a reader of length bytes at offset, or of the rest if length is negative.
// Unless h is a pipe, it seeks by offsets in the whole file. A URL has one Section at a time.
func (h *Handle) Section(offset, length int64) io.Reader {
	if h.pipe != nil {
		return h.pipe
	}
	end := Range{offset, length}.End()
	if h.size >= 0 {
		end = min(end, h.size)
	}
	switch {
	case h.fetched.covers(offset, end):
		return sectionOf(prefetched{h.fetched, h.ReaderAt}, offset, min(end, h.fetched.dataEnd()))
	case h.remote == nil || offset >= end:
		return sectionOf(h.ReaderAt, offset, end)
	}
	if h.section != nil {
		_ = h.section.Close()
	}
	length = end - offset
	if end == math.MaxInt64 {
		length = -1
	}
	s := h.remote.Section(h.start+offset, length)
	h.section = s
	return shifted{s, h.start}
}

func sectionOf(r io.ReaderAt, offset, end int64) io.Reader {
	s := io.NewSectionReader(r, 0, end)
	_, _ = s.Seek(offset, io.SeekStart) // no offset is negative
	return s
}

// Close closes the file.
func (h *Handle) Close() error {
	var err error
	for _, c := range []io.Closer{h.section, h.closer} {
		if c != nil {
			err = errors.Join(err, c.Close())
		}
	}
	h.section, h.closer = nil, nil
	return err
}

// complete reads a pipe that is being recorded to its end, after which h is like a file.
func (h *Handle) complete() error {
	if h.recording == nil {
		return nil
	}
	all, err := h.recording.complete(h.pipe.ctx)
	if err != nil {
		return err
	}
	*h = Handle{ReaderAt: all, size: all.Size()}
	return nil
}

// startsWith looks at the first bytes of a pipe or URL, which is a pipe from then on.
func (h *Handle) startsWith(ctx context.Context, prefix string) bool {
	r := h.Section(0, -1)
	if h.pipe != nil {
		r = h.pipe.r
	}
	buffered := bufio.NewReader(r)
	h.pipe, h.ReaderAt, h.remote = &interruptible{ctx: ctx, r: buffered}, nil, nil
	var head []byte
	err := await(ctx, nil, func() { head, _ = buffered.Peek(len(prefix)) }) // an error comes again
	return err == nil && len(head) > 0 && strings.EqualFold(string(head), prefix[:len(head)])
}

// localCopy reads the rest of a pipe into a temporary file, and returns a Handle of that.
func (h *Handle) localCopy() (*Handle, error) {
	file := new(temporary)
	if _, err := io.Copy(file, h.pipe); err != nil {
		file.Reset()
		return nil, err
	}
	return NewHandle(file.Reader(), file.Size(), file), nil
}

type temporary struct{ spool.Buffer }

func (t *temporary) Close() error {
	t.Reset()
	return nil
}

// shifted counts the offsets of a reader from start.
type shifted struct {
	io.ReadSeeker
	start int64
}

func (s shifted) Seek(offset int64, whence int) (int64, error) {
	if whence == io.SeekStart {
		offset += s.start
	}
	offset, err := s.ReadSeeker.Seek(offset, whence)
	return offset - s.start, err
}

// fetched is a range of a remote file that one request has brought.
type fetched struct {
	file        *File
	offset, end int64  // as asked for
	data        []byte // less than that at the end of the file
}

func (f *fetched) covers(offset, end int64) bool {
	return f != nil && f.offset <= offset && end <= f.end
}

func (f *fetched) dataEnd() int64 { return f.offset + int64(len(f.data)) }

// prefetched reads a file, from memory where it has been fetched.
type prefetched struct {
	*fetched
	rest io.ReaderAt
}

func (p prefetched) ReadAt(b []byte, offset int64) (int, error) {
	if offset < p.offset {
		return p.rest.ReadAt(b, offset)
	}
	return bytes.NewReader(p.data).ReadAt(b, offset-p.offset)
}
