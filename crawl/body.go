package crawl

import (
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-filesystems/warc"
)

// A grace is how much more of a body Close reads, in the hope of its end.
type grace struct {
	bytes int64
	time  time.Duration
}

var (
	// A caller that stops at the end of a JSON value has abandoned nothing but the last chunk.
	shortGrace = grace{bytes: 4 << 10, time: 50 * time.Millisecond}

	// The caller has no say in dropping the body of a redirect, or one that is not the gzip it claims to be.
	longGrace = grace{bytes: 64 << 20, time: 5 * time.Second}
)

// A body is that of a response, without its chunking. It writes the exchange when it ends.
type body struct {
	exchange *exchange
	raw      io.ReadCloser
	unwanted atomic.Bool // it will be dropped through no choice of the caller
	closed   atomic.Bool

	mu       sync.Mutex // held during a Read
	err      error      // once it is set, the exchange is finished
	writeErr error
}

func newBody(x *exchange, resp *http.Response) *body {
	b := &body{exchange: x, raw: resp.Body}
	b.unwanted.Store(resp.StatusCode/100 == 3 && resp.Header.Get("Location") != "")
	return b
}

func (b *body) Read(p []byte) (int, error) {
	if b.closed.Load() {
		return 0, http.ErrBodyReadAfterClose
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.read(p)
}

func (b *body) read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	x := b.exchange
	n, err := b.raw.Read(p)
	x.taken += int64(n)
	limit := x.transport.MaxBody
	switch {
	case limit > 0 && x.taken > limit:
		n -= int(x.taken - limit)
		x.taken = limit
		b.end(cutByLength, limitError(limit))
	case err == io.EOF:
		b.end("", err)
	case err != nil:
		b.end(truncation(x.ctx, err), err)
	}
	if b.writeErr != nil {
		return 0, b.err // without its last bytes, so that no decoder can take the body for whole
	}
	return n, b.err
}

// A limitError is the error of a body that is over that many bytes.
type limitError int64

func (e limitError) Error() string {
	return fmt.Sprintf("the body is over the limit of %d bytes", int64(e))
}
func (limitError) Unwrap() error { return warc.ErrTooLarge }

// end writes the exchange, and makes err the result of every later read.
func (b *body) end(reason string, err error) {
	_ = b.raw.Close()
	b.err = err
	b.writeErr = b.exchange.finish(reason)
	if b.writeErr != nil {
		b.err = b.writeErr
	}
	b.exchange.transport.Writer.exchanges.remove(b)
}

// Close returns once the exchange is written. It also ends a Read that is waiting.
func (b *body) Close() error {
	b.closed.Store(true)
	g := shortGrace
	if b.unwanted.Load() {
		g = longGrace
	}
	timer := time.AfterFunc(g.time, b.exchange.cancel)
	defer timer.Stop()

	b.mu.Lock()
	defer b.mu.Unlock()
	_, _ = io.CopyN(io.Discard, readerFunc(b.read), g.bytes) // read has noted any error
	if b.err == nil {
		b.end(cutByCaller, http.ErrBodyReadAfterClose)
	}
	return b.writeErr
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// A gzipBody undoes gzip as net/http does: from the first Read on, and with its errors.
type gzipBody struct {
	raw      *body
	inflated *gzip.Reader
	err      error
}

func undoGzip(resp *http.Response, raw *body) {
	resp.Body = &gzipBody{raw: raw}
	resp.Header.Del("Content-Encoding")
	resp.Header.Del("Content-Length")
	resp.ContentLength = -1
	resp.Uncompressed = true
}

func (g *gzipBody) Read(p []byte) (n int, _ error) {
	if g.raw.closed.Load() {
		return 0, http.ErrBodyReadAfterClose
	}
	if g.inflated == nil && g.err == nil {
		g.inflated, g.err = gzip.NewReader(g.raw)
	}
	if g.err == nil {
		n, g.err = g.inflated.Read(p)
	}
	if isBadGzip(g.err) {
		g.raw.unwanted.Store(true)
	}
	return n, g.err
}

func (g *gzipBody) Close() error { return g.raw.Close() }

func isBadGzip(err error) bool {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	return corrupt || errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum)
}
