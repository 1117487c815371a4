package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const maxRetryAfter = 5 * time.Minute

// A temporary error is worth another attempt.
type temporary struct {
	text  string
	after time.Duration
}

func (t *temporary) Error() string { return t.text }

// tryRead reads once, from the response in progress if that leads to s.offset.
func (s *Section) tryRead(p []byte) (int, error) {
	size, noRanges := s.file.known()
	if s.offset >= s.end || size >= 0 && s.offset >= size {
		return 0, io.EOF
	}
	if gap := s.offset - s.at; s.body == nil || gap < 0 || gap > maxGap && !noRanges || s.offset >= s.upTo {
		if err := s.request(); err != nil {
			return 0, err
		}
	}
	for s.at < s.offset && len(p) > 0 {
		if _, err := s.receive(p[:min(int64(len(p)), s.offset-s.at)]); err != nil {
			return 0, err
		}
	}
	n, err := s.receive(p[:min(int64(len(p)), s.end-s.offset)])
	s.offset += int64(n)
	return n, err
}

func (s *Section) receive(p []byte) (int, error) {
	s.timer.Reset(s.file.opts.Timeout)
	n, err := s.body.Read(p)
	s.timer.Stop() // a slow caller is no time-out
	s.at += int64(n)
	switch {
	case err == nil || n > 0 && err == io.EOF:
		return n, nil
	case err == io.EOF && s.upTo == math.MaxInt64:
		return 0, io.EOF
	}
	return n, s.broken(err)
}

// broken sorts the errors of the network into those that may pass and those that will not.
func (s *Section) broken(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // without the URL, which may hold credentials
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if dns, ok := errors.AsType[*net.DNSError](err); untrusted || ok && dns.IsNotFound {
		return err
	}
	return &temporary{text: cmp.Or(context.Cause(s.ctx), err).Error()}
}

func (s *Section) drop() {
	if s.body != nil {
		_ = s.body.Close()
		s.body = nil
	}
	if s.cancel != nil {
		s.timer.Stop()
		s.cancel(nil)
	}
}

func (s *Section) request() error {
	s.drop()
	ctx, cancel := context.WithCancelCause(s.file.ctx)
	timeout := s.file.opts.Timeout
	s.ctx, s.cancel, s.timer = ctx, cancel, time.AfterFunc(timeout, func() { cancel(fmt.Errorf("no data for %v", timeout)) })
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.file.url, nil)
	if err != nil {
		return errors.New("malformed URL")
	}
	last := ""
	if s.ask > 0 {
		last, s.ask = strconv.FormatInt(s.offset+s.ask-1, 10), 0
	} else if s.end < math.MaxInt64 {
		last = strconv.FormatInt(s.end-1, 10)
	}
	req.Header.Set("Range", fmt.Sprintf("bytes=%d-%s", s.offset, last))
	req.Header.Set("Accept-Encoding", "identity") // offsets are those of the stored file
	req.Header.Set("User-Agent", "go-filesystems/warc")
	resp, err := s.file.opts.Client.Do(req) //nolint:bodyclose // drop closes it
	if err != nil {
		return s.broken(err)
	}
	s.body = resp.Body
	return s.accept(resp)
}

// accept checks that resp is the range that was asked for, of the same file as before.
func (s *Section) accept(resp *http.Response) error {
	code := resp.StatusCode
	status := fmt.Sprint(code, " ", http.StatusText(code))
	span, total, _ := strings.Cut(resp.Header.Get("Content-Range"), "/")
	size, err := strconv.ParseInt(total, 10, 64)
	if err != nil {
		size = -1
	}
	switch {
	case code == http.StatusPartialContent:
		var first, last int64
		if _, err := fmt.Sscanf(span, "bytes %d-%d", &first, &last); err != nil || first != s.offset || last < first {
			return fmt.Errorf("asked for bytes from %d, and got %q", s.offset, span)
		}
		s.at, s.upTo = first, last+1
	case code == http.StatusRequestedRangeNotSatisfiable:
		if known, _ := s.file.known(); s.offset < max(size, known) {
			return ErrChanged
		}
		return cmp.Or(s.file.identify(size, "", false), io.EOF)
	case code == http.StatusOK && s.offset > 0 && resp.ContentLength != 0:
		return ErrNoRanges
	case code == http.StatusOK:
		if size, s.at, s.upTo = resp.ContentLength, 0, resp.ContentLength; size <= 0 {
			s.upTo = math.MaxInt64
		}
	case code == http.StatusNotFound || code == http.StatusGone:
		return fmt.Errorf("%s: %w", status, fs.ErrNotExist)
	case code == http.StatusTooManyRequests || code == http.StatusRequestTimeout || code >= 500:
		return &temporary{status, retryAfter(resp.Header.Get("Retry-After"))}
	default:
		return errors.New(status)
	}
	return s.file.identify(size, cmp.Or(resp.Header.Get("ETag"), resp.Header.Get("Last-Modified")), code == http.StatusOK)
}

func (f *File) identify(size int64, version string, noRanges bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if size >= 0 && f.size >= 0 && size != f.size || version != "" && f.version != "" && version != f.version {
		return ErrChanged
	}
	f.size, f.version, f.noRanges = max(f.size, size), cmp.Or(f.version, version), noRanges
	return nil
}

func retryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if t, err := http.ParseTime(value); err == nil {
		return time.Until(t)
	}
	return 0
}
