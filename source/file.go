package source

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/remote"
)

// A File is one input.
type File struct {
	// Name is a path, an http or https URL, or "-" for standard input.
	Name string
	// Open, if set, supplies the contents from some other store.
	Open func() (io.ReadCloser, error)
	// Ranges, if not nil, are the only parts that are read.
	Ranges []Range

	copy *spool.Buffer // of a pipe that is read more than once
}

// A Range holds the records stored from Offset on: one if Length is 0, else all in that many bytes.
type Range struct{ Offset, Length int64 }

// Files returns a File for each name.
func Files(names ...string) []*File {
	files := make([]*File, len(names))
	for i, name := range names {
		files[i] = &File{Name: name}
	}
	return files
}

// IsURL reports whether name is read over HTTP.
func IsURL(name string) bool {
	p := uri.Split(name)
	return p.IsHTTP() && p.HasAuthority
}

// String returns the name without any credentials.
func (f *File) String() string {
	if IsURL(f.Name) {
		return remote.Redact(f.Name)
	}
	return f.Name
}

// Base returns the last element of the name.
func (f *File) Base() string {
	if u, err := url.Parse(f.Name); err == nil && IsURL(f.Name) {
		return path.Base(u.Path)
	}
	return filepath.Base(f.Name)
}

// Part returns the same file, cut down to some ranges; none means the whole.
func (f *File) Part(ranges ...Range) *File {
	part := *f
	part.Ranges = ranges
	return &part
}

// A Handle is an open File.
type Handle struct {
	// ReaderAt is nil for a pipe.
	io.ReaderAt

	size    int64
	pipe    io.Reader
	remote  *remote.File
	closers []io.Closer
}

// Handle opens f. Reading a pipe or URL fails once ctx is done.
func (f *File) Handle(ctx context.Context) (*Handle, error) {
	h := new(Handle)
	var r io.Reader
	var err error
	switch {
	case f.copy != nil:
		h.ReaderAt, h.size = f.copy.Reader(), f.copy.Size()
		return h, nil
	case f.Open != nil:
		r, err = f.Open()
	case f.Name == "-":
		r = os.Stdin
	case IsURL(f.Name):
		h.remote = remote.Open(ctx, f.Name)
		h.ReaderAt, h.closers = h.remote, []io.Closer{h.remote}
		return h, nil
	default:
		r, err = os.Open(f.Name)
	}
	if err != nil {
		return nil, err
	}
	if r != io.Reader(os.Stdin) {
		h.closers = []io.Closer{r.(io.Closer)}
	}
	h.pipe = &interruptible{ctx, r}
	if file, ok := r.(*os.File); ok {
		// Standard input may be a file of which a part has been consumed.
		info, statErr := file.Stat()
		if start, err := file.Seek(0, io.SeekCurrent); err == nil && statErr == nil && info.Mode().IsRegular() {
			h.size = info.Size() - start
			h.ReaderAt, h.pipe = io.NewSectionReader(file, start, h.size), nil
		} else {
			widen(file)
		}
	}
	return h, nil
}

// Size returns the length of the file, or -1 if that cannot be known.
func (h *Handle) Size() (int64, error) {
	switch {
	case h.remote != nil:
		return h.remote.Size()
	case h.pipe != nil:
		return -1, nil
	}
	return h.size, nil
}

// Section returns a reader of length bytes at offset, or of the rest if length is negative.
// Unless h is a pipe, it seeks by offsets in the whole file. A URL has one Section at a time.
func (h *Handle) Section(offset, length int64) io.Reader {
	switch {
	case h.pipe != nil:
		return h.pipe
	case h.remote != nil:
		for _, c := range h.closers[1:] {
			_ = c.Close()
		}
		s := h.remote.Section(offset, length)
		h.closers = append(h.closers[:1], s)
		return s
	}
	end := h.size
	if length >= 0 {
		end = min(end, offset+min(length, math.MaxInt64-offset))
	}
	s := io.NewSectionReader(h.ReaderAt, 0, end)
	_, _ = s.Seek(offset, io.SeekStart)
	return s
}

// Close closes the file.
func (h *Handle) Close() error {
	var err error
	for _, c := range h.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}

// startsWith looks at the first bytes of a pipe or URL, which is a pipe from then on.
func (h *Handle) startsWith(prefix string) bool {
	r := bufio.NewReader(h.Section(0, -1))
	h.pipe, h.ReaderAt = r, nil
	b, _ := r.Peek(len(prefix)) // an error comes again
	return strings.HasPrefix(string(b), prefix)
}

// keep copies a pipe, so that it can be read like a file.
func (h *Handle) keep(buf *spool.Buffer) error {
	if _, err := io.Copy(buf, h.pipe); err != nil {
		return err
	}
	h.ReaderAt, h.size, h.pipe, h.remote = buf.Reader(), buf.Size(), nil, nil
	return nil
}

// An interruptible gives up on a read that blocks, once its context is done.
type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (r *interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = r.r.Read(p)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}
