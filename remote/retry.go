package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/go-filesystems/warc/internal/backoff"
)

// This file decides which failures may pass, and how long to wait for that.
// A server that asks for patience gets minutes, because Common Crawl's does so
// for minutes on end. What is more likely a wrong address fails within seconds.

// How many attempts each kind of failure gets by default.
const (
	busyAttempts        = 13 // four to six minutes
	faultAttempts       = 5  // about twenty seconds
	unreachableAttempts = 3  // about four seconds
)

// A Wait describes the pause before another attempt.
type Wait struct {
	URL      string // without its credentials; see Redact
	Err      error  // why the last attempt failed
	Delay    time.Duration
	Attempt  int // the number of the next one
	Attempts int // the number of the last that will be made
}

func (w Wait) String() string {
	return fmt.Sprintf("%s: %v; waiting %v before attempt %d of %d",
		w.URL, w.Err, w.Delay.Round(100*time.Millisecond), w.Attempt, w.Attempts)
}

// Hosts remembers which hosts have served a file. From one of those, a 403 is
// taken for a rate limit and waited out; from any other it is final.
// The zero value is ready to use, by many Files at once.
type Hosts struct{ served sync.Map }

var defaultHosts Hosts

func (h *Hosts) add(host string) { h.served.LoadOrStore(host, true) }

func (h *Hosts) has(host string) bool {
	_, ok := h.served.Load(host)
	return ok
}

// hostHasServed reports whether f, or another file at its host, has been read from.
func (f *File) hostHasServed() bool {
	if size, _ := f.known(); size >= 0 {
		return true
	}
	u, err := url.Parse(f.url)
	return err == nil && f.opts.Hosts.has(u.Host)
}

// A temporary error is worth another attempt.
type temporary struct {
	error
	attempts int           // unless Options.Attempts is set
	after    time.Duration // what the server asked for
	capped   bool          // Options.Attempts can only lower attempts
}

// wait pauses after a failed attempt, or returns the error to give up with.
func (f *File) wait(err error, attempt int) error {
	t, ok := errors.AsType[*temporary](err)
	if !ok {
		return err
	}
	attempts := cmp.Or(f.opts.Attempts, t.attempts)
	if t.capped {
		attempts = min(attempts, t.attempts)
	}
	if attempt >= attempts && t.capped {
		return fmt.Errorf("%w (attempt %d)", t.error, attempt)
	}
	if attempt >= attempts {
		return fmt.Errorf("%w (%w after attempt %d)", t.error, ErrGaveUp, attempt)
	}
	if t.after > backoff.MaxRetryAfter {
		return fmt.Errorf("%w, and the server asks to wait for %v", t.error, t.after.Round(time.Second))
	}
	delay := max(backoff.Delay(f.opts.Backoff, attempt), t.after)
	if f.opts.OnWait != nil && f.ctx.Err() == nil {
		f.opts.OnWait(Wait{URL: Redact(f.url), Err: t.error, Delay: delay, Attempt: attempt + 1, Attempts: attempts})
	}
	select {
	case <-time.After(delay):
		return nil
	case <-f.ctx.Done():
		return f.ctx.Err()
	}
}

// refusal returns the error for a response that holds no part of the file.
func (f *File) refusal(resp *http.Response, host string) error {
	code := resp.StatusCode
	err := fmt.Errorf("%d %s", code, http.StatusText(code))
	after := backoff.RetryAfter(resp.Header)
	rateLimited := code == http.StatusForbidden && f.opts.Hosts.has(host)
	switch {
	case code == http.StatusNotFound, code == http.StatusGone:
		return fmt.Errorf("%w: %w", err, fs.ErrNotExist)
	case code == http.StatusTooManyRequests, code == http.StatusServiceUnavailable, rateLimited:
		return &temporary{error: err, attempts: busyAttempts, after: after}
	case code == http.StatusRequestTimeout, code >= 500:
		return &temporary{error: err, attempts: faultAttempts, after: after}
	}
	return err
}

// networkError sorts the errors of the Client into those that may pass and those that will not.
func (s *Section) networkError(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // without the URL, which may hold credentials
	}
	if isFinal(err) {
		return err
	}
	if cause := context.Cause(s.ctx); cause != nil {
		err = cause
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return &temporary{error: err, attempts: unreachableAttempts, capped: !s.file.hostHasServed()}
	}
	// The cause is not wrapped: an unexpected EOF would pass for an archive that is cut short.
	cause := err.Error()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		cause = "the server closed it early"
	}
	s.broke = fmt.Errorf("%w at byte %d: %s", ErrConnection, s.at, cause)
	return &temporary{error: s.broke, attempts: faultAttempts}
}

var finalErrors = []error{errRedirects, http.ErrSchemeMismatch, fs.ErrPermission, fs.ErrNotExist, fs.ErrInvalid}

func isFinal(err error) bool {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return true
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return dns.IsNotFound
	}
	for _, final := range finalErrors {
		if errors.Is(err, final) {
			return true
		}
	}
	return false
}
