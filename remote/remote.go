// Package remote reads a file on an HTTP server through range requests.
//
// A [File] is an io.ReaderAt, and a [Section] streams a part of one. Both
// resume after a broken connection, wait while the server is busy, and fail if
// the file changes. Offsets are always those of the file as it is stored.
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
	"sync/atomic"
	"time"
)

var (
	// ErrNoRanges means that the server sent the whole file when asked for a part.
	ErrNoRanges = errors.New("the server ignores Range requests")
	// ErrChanged means that the file is not the one that earlier requests saw.
	ErrChanged = errors.New("the file changed on the server while it was being read")
	// ErrConnection means that the connection broke or fell silent, and did so
	// again on each attempt. It says nothing about the file.
	ErrConnection = errors.New("the connection broke")
	// ErrGaveUp means that the attempts are used up. The error also matches that of the last one.
	ErrGaveUp = errors.New("gave up")
)

// Options holds a File's settings. The zero value is the default.
type Options struct {
	// Client makes the requests; nil means http.DefaultClient. Its Transport may sign them.
	// An error from it that matches fs.ErrPermission, fs.ErrNotExist or fs.ErrInvalid is final.
	Client *http.Client
	// Timeout is the longest wait for an answer, and for each piece of it; 0 means 30 s.
	Timeout time.Duration

	// Attempts is how many requests in a row may fail without bringing a byte.
	// If it is 0, that depends on the failure: 13, over four to six minutes, for
	// 429, 503 and the 403 of one of Hosts; 3 for a server that cannot be reached;
	// and 5 for a broken connection, a time-out or another 5xx. One that cannot be
	// reached gets no more than 3 in any case, unless it is one of Hosts.
	Attempts int
	// Backoff is the pause before the second attempt; 0 means 1 s. It doubles up to
	// 30 s, with up to half as much again at random. A longer Retry-After is
	// obeyed, up to 5 minutes.
	Backoff time.Duration
	// OnWait, if set, is told of each pause. Several goroutines may call it at once.
	OnWait func(Wait)
	// Hosts holds those that have served a file; nil means one set for the whole program.
	Hosts *Hosts
}

// A File is an [io.ReaderAt] for a URL. It is safe for concurrent use.
type File struct {
	ctx  context.Context
	url  string
	opts Options

	storedGzip atomic.Bool // the server gives the stored bytes only to a client that accepts gzip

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
	o.Client = withoutReferer(cmp.Or(o.Client, http.DefaultClient))
	o.Timeout = cmp.Or(o.Timeout, 30*time.Second)
	o.Backoff = cmp.Or(o.Backoff, time.Second)
	o.Hosts = cmp.Or(o.Hosts, &defaultHosts)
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
	f.idle = append(f.idle, s)
	if len(f.idle) > maxIdle {
		f.idle[0].drop()
		f.idle = f.idle[1:]
	}
	return n, err
}

func (f *File) takeIdle(offset int64) *Section {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, s := range f.idle {
		if offset == s.at || s.leadsTo(offset, f.noRanges) {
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

const (
	maxGap  = 1 << 20 // how much is read and thrown away to save a request
	maxIdle = 4       // responses that are left open for later calls of ReadAt
)
