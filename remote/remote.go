// Package remote reads a file on an HTTP server through range requests.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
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

// A Section streams a range of a File with one request, and more only to
// resume or to seek. It seeks by offsets in the whole file.
type Section struct {
	file        *File
	offset, end int64
	ask         int64 // if not 0, how much the next request asks for

	body     io.ReadCloser
	at, upTo int64 // the part of the response still to come
	timer    *time.Timer
	cancel   context.CancelCauseFunc
	ctx      context.Context
}

// Section returns a reader of length bytes at offset, or of the rest if length is negative.
func (f *File) Section(offset, length int64) *Section {
	s := &Section{file: f, offset: offset, at: offset, end: math.MaxInt64}
	if length >= 0 {
		s.end = offset + min(length, math.MaxInt64-offset)
	}
	return s
}

// Seek implements [io.Seeker]. A file of unknown size has no end in sight.
func (s *Section) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += s.offset
	case io.SeekEnd:
		size, noRanges := s.file.known()
		if size < 0 && !noRanges {
			var err error
			if size, err = s.file.Size(); err != nil {
				return 0, err
			}
		}
		if size < 0 {
			size = math.MaxInt64
		}
		offset += min(size, s.end)
	}
	if offset < 0 {
		return 0, errors.New("remote: negative offset")
	}
	s.offset = offset
	return offset, nil
}

func (s *Section) Read(p []byte) (int, error) {
	opts := s.file.opts
	for attempt, wait := 1, opts.Backoff; ; attempt, wait = attempt+1, 2*wait {
		n, err := s.tryRead(p)
		if err == nil || err == io.EOF {
			return n, err
		}
		s.drop()
		if n > 0 {
			return n, nil // the next call resumes
		}
		retry, ok := errors.AsType[*temporary](err)
		if ok && attempt < opts.Attempts && retry.after <= maxRetryAfter {
			select {
			case <-time.After(max(wait, retry.after)):
				continue
			case <-s.file.ctx.Done():
			}
		}
		if ok {
			// As text, or a broken connection would pass for an archive that is cut short.
			err = fmt.Errorf("%s (attempt %d)", retry.text, attempt)
		}
		return 0, fmt.Errorf("GET %s: %w", Redact(s.file.url), cmp.Or(s.file.ctx.Err(), err))
	}
}

// Close ends the request in progress.
func (s *Section) Close() error {
	s.drop()
	return nil
}
