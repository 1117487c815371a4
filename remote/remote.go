// Package remote reads a file on an HTTP server through range requests.
package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"
)

var (
	// ErrNoRanges means that the server sent the whole file when asked for a part.
	ErrNoRanges = errors.New("the server ignores Range requests")
	// ErrChanged means that the file is not the one that earlier requests saw.
	ErrChanged = errors.New("the file changed on the server while it was being read")
)

// Options holds a File's settings. The zero value is the default.
type Options struct {
	Client   *http.Client  // nil means http.DefaultClient
	Timeout  time.Duration // for an answer, and for each piece of it; 0 means 30 s
	Attempts int           // in a row without progress; 0 means 6
	Backoff  time.Duration // before the second attempt, then doubled; 0 means 500 ms
}

// A File is an [io.ReaderAt] for a URL. It is safe for concurrent use.
type File struct {
	ctx  context.Context
	url  string
	opts Options

	mu       sync.Mutex
	size     int64  // -1 until known
	version  string // ETag or Last-Modified
	noRanges bool
	idle     []*Section // where ReadAt calls have left off
}

// Open returns the File at an http or https URL. It makes no request yet.
func Open(ctx context.Context, rawURL string) *File { return Options{}.Open(ctx, rawURL) }

// Open is like the function [Open], with these settings.
func (o Options) Open(ctx context.Context, rawURL string) *File {
	o.Client, o.Attempts = cmp.Or(o.Client, http.DefaultClient), cmp.Or(o.Attempts, 6)
	o.Timeout, o.Backoff = cmp.Or(o.Timeout, 30*time.Second), cmp.Or(o.Backoff, 500*time.Millisecond)
	return &File{ctx: ctx, url: rawURL, opts: o, size: -1}
}

// Redact returns a URL without its user and query, which may hold credentials.
func Redact(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return "(malformed URL)"
	}
	u.User, u.RawQuery, u.Fragment = nil, "", ""
	return u.String()
}

// Size returns the length of the file, or -1 if the server does not tell.
// It makes a request only if there has been none.
func (f *File) Size() (int64, error) {
	if size, _ := f.known(); size >= 0 {
		return size, nil
	}
	s := f.Section(0, 1)
	defer s.drop()
	if _, err := s.Read(make([]byte, 1)); err != nil && err != io.EOF {
		return 0, err
	}
	size, _ := f.known()
	return size, nil
}

func (f *File) known() (size int64, noRanges bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.size, f.noRanges
}

// ReadAt makes one small request for a lone read, and streams reads that follow each other.
func (f *File) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("remote: negative offset")
	}
	s := f.takeIdle(offset)
	if s == nil {
		s = f.Section(offset, -1)
		s.ask = max(int64(len(p)), 64<<10)
	}
	s.offset = offset
	for n < len(p) && err == nil {
		var got int
		got, err = s.Read(p[n:])
		n += got
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.idle = append(f.idle, s); len(f.idle) > 4 {
		f.idle[0].drop()
		f.idle = f.idle[1:]
	}
	return n, err
}

func (f *File) takeIdle(offset int64) *Section {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, s := range f.idle {
		if gap := offset - s.at; gap == 0 || gap > 0 && offset < s.upTo && (gap <= maxGap || f.noRanges) {
			f.idle = slices.Delete(f.idle, i, i+1)
			return s
		}
	}
	return nil
}

// Close ends the requests that ReadAt has left open.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.idle {
		s.drop()
	}
	f.idle = nil
	return nil
}

// maxGap is how much is read and thrown away to save a request.
const maxGap = 1 << 20
