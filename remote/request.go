package remote

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

var errRedirects = errors.New("more than 10 redirects")

// withoutReferer returns a copy of c that does not tell the target of a
// redirect where it came from, because a query may hold a signature.
func withoutReferer(c *http.Client) *http.Client {
	quiet := *c
	quiet.CheckRedirect = func(req *http.Request, via []*http.Request) error {
		req.Header.Del("Referer")
		if c.CheckRedirect != nil {
			return c.CheckRedirect(req, via)
		}
		if len(via) > 10 {
			return errRedirects
		}
		return nil
	}
	return &quiet
}

// request starts a response at s.offset.
func (s *Section) request() error {
	s.drop()
	s.at = s.offset
	ctx, cancel := context.WithCancelCause(s.file.ctx)
	timeout := s.file.opts.Timeout
	s.ctx, s.cancel = ctx, cancel
	s.timer = time.AfterFunc(timeout, func() { cancel(fmt.Errorf("no data for %v", timeout)) })

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.file.url, nil)
	if err != nil {
		return errors.New("malformed URL")
	}
	coding := "identity" // offsets are those of the stored file
	if s.file.storedGzip.Load() {
		coding = "gzip"
	}
	req.Header.Set("Range", s.wanted())
	req.Header.Set("Accept-Encoding", coding)
	req.Header.Set("User-Agent", "go-filesystems/warc")
	resp, err := s.file.opts.Client.Do(req) //nolint:bodyclose // drop closes it
	if err != nil {
		return s.networkError(err)
	}
	s.body = resp.Body
	if coding != "gzip" && s.wasInflated(req, resp) {
		s.file.storedGzip.Store(true)
		return s.request()
	}
	if err := s.accept(resp, cmp.Or(resp.Request, req).URL.Host); err != nil {
		return err
	}
	s.ask, s.broke = 0, nil
	return nil
}

// wanted returns the value of Range.
func (s *Section) wanted() string {
	switch {
	case s.ask > 0:
		return fmt.Sprintf("bytes=%d-%d", s.offset, s.offset+s.ask-1)
	case s.end < math.MaxInt64:
		return fmt.Sprintf("bytes=%d-%d", s.offset, s.end-1)
	}
	return fmt.Sprintf("bytes=%d-", s.offset)
}

// wasInflated reports whether a store has removed the gzip of an object marked
// Content-Encoding: gzip, as some do for a client that does not accept it.
// Accepting it from the start is no cure: web servers would then compress on the fly.
func (s *Section) wasInflated(req *http.Request, resp *http.Response) bool {
	if resp.StatusCode/100 != 2 || resp.Header.Get("Content-Encoding") == "gzip" {
		return false
	}
	if resp.Header.Get("X-Goog-Stored-Content-Encoding") == "gzip" {
		return true
	}
	if resp.StatusCode != http.StatusOK || !strings.HasSuffix(req.URL.Path, ".gz") {
		return false
	}
	ahead := bufio.NewReader(resp.Body)
	s.body = struct {
		io.Reader
		io.Closer
	}{ahead, resp.Body}
	magic, err := ahead.Peek(2) // an error comes again with the first read
	return err == nil && string(magic) != "\x1f\x8b"
}

// accept checks that resp is the range that was asked for, of the same file as before.
func (s *Section) accept(resp *http.Response, host string) error {
	span, total, _ := strings.Cut(resp.Header.Get("Content-Range"), "/")
	size, err := strconv.ParseInt(total, 10, 64)
	if err != nil {
		size = -1
	}
	switch resp.StatusCode {
	case http.StatusPartialContent:
		var first, last int64
		_, err := fmt.Sscanf(span, "bytes %d-%d", &first, &last)
		if err != nil || first != s.offset || last < first {
			return fmt.Errorf("asked for bytes from %d, and got %q", s.offset, span)
		}
		s.at, s.upTo = first, last+1
	case http.StatusOK:
		if s.offset > 0 && s.broke != nil {
			return fmt.Errorf("%w; it cannot be resumed, because %w", s.broke, ErrNoRanges)
		}
		if s.offset > 0 && resp.ContentLength != 0 {
			return ErrNoRanges
		}
		size = resp.ContentLength
		s.at, s.upTo = 0, size
		if size <= 0 {
			s.upTo = math.MaxInt64
		}
	case http.StatusRequestedRangeNotSatisfiable:
		if known, _ := s.file.known(); s.offset < max(size, known) {
			return ErrChanged
		}
		if err := s.file.identify(size, "", false); err != nil {
			return err
		}
		return io.EOF
	default:
		return s.file.refusal(resp, host)
	}
	s.file.opts.Hosts.add(host)
	version := cmp.Or(resp.Header.Get("ETag"), resp.Header.Get("Last-Modified"))
	return s.file.identify(size, version, resp.StatusCode == http.StatusOK)
}

// identify notes what a response tells of the file, unless an earlier one told otherwise.
func (f *File) identify(size int64, version string, noRanges bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	otherSize := size >= 0 && f.size >= 0 && size != f.size
	otherVersion := version != "" && f.version != "" && version != f.version
	if otherSize || otherVersion {
		return ErrChanged
	}
	f.size, f.version, f.noRanges = max(f.size, size), cmp.Or(f.version, version), noRanges
	return nil
}
