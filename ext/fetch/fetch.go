// Package fetch records a list of URLs, and what their pages need in order to show.
//
// [Options.Record] sends the requests through a crawl.Transport to a crawl.Writer.
// It follows redirects, and never links. It keeps to a few connections to a host,
// and leaves a host alone when that asks for it.
//
// What a server on a public address names, by a redirect or as an asset, is not
// fetched from a loopback, private or link-local address. The URLs that are
// given may be anywhere.
package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/remote"
)

// Options holds the settings of a recording. The zero value is the default.
type Options struct {
	// Assets also fetches the images, styles, fonts, scripts and frames of each page.
	Assets bool

	// Header is sent only to the hosts and ports of the URLs given, and never by HTTP to one given with HTTPS.
	Header http.Header
	// UserAgent is sent to all hosts; "" means one that names this package.
	UserAgent string

	// Connections is the most requests at a time; 0 means 16.
	Connections int
	// PerHost is the most requests at a time to one host; 0 means 4.
	PerHost int
	// Delay is the least time between the starts of two requests to one host.
	Delay time.Duration
	// Attempts is how often to ask for a URL that is answered with 429 or 503; 0 means 5.
	Attempts int

	// Timeout limits the time of one response. With 0, only an asset has a limit, of 5 minutes.
	Timeout time.Duration
	// IdleTimeout limits the time without a byte from the server; 0 means a minute.
	IdleTimeout time.Duration

	// These are as in crawl.Transport.
	MaxBody         int64
	Dedupe          bool
	TLSClientConfig *tls.Config
	Proxy           func(*http.Request) (*url.URL, error)

	// The callbacks may be nil. No two of them run at the same time.

	// OnPage is told the target URI at which a URL that was given has ended, after its redirects, with a 2xx status.
	OnPage func(uri string)
	// OnFailure is told of each URL that was not fetched whole, or whose status is an error.
	OnFailure func(*Error)
	// OnMissing is told of each asset whose status is 4xx, other than 429. That is
	// no failure, since a browser would not have got the asset either.
	OnMissing func(*Error)
	// OnWait is told of each pause that a host asks for.
	OnWait func(remote.Wait)
	// OnProgress is told the Result so far, as bytes arrive.
	OnProgress func(Result)
}

func (o Options) withDefaults() Options {
	o.UserAgent = cmp.Or(o.UserAgent, "warc-fetch (+https://github.com/go-filesystems/warc)")
	o.Connections = cmp.Or(max(o.Connections, 0), 16)
	o.PerHost = cmp.Or(max(o.PerHost, 0), 4)
	o.Attempts = cmp.Or(o.Attempts, 5)
	o.IdleTimeout = cmp.Or(o.IdleTimeout, time.Minute)
	if o.Proxy == nil {
		o.Proxy = http.ProxyFromEnvironment
	}
	return o
}

// A Result counts what a recording did.
type Result struct {
	Responses int   // with redirects and error pages
	Bytes     int64 // of their bodies
	Failures  int
}

// An Error is what went wrong with one URL. Its URLs have no user or password.
type Error struct {
	URL  string
	From string // the document or redirect that led to it, or "" if it was given
	Err  error
}

func (e *Error) Error() string {
	if e.From == "" {
		return fmt.Sprintf("%s: %v", e.URL, e.Err)
	}
	return fmt.Sprintf("%s (from %s): %v", e.URL, e.From, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// A StatusError is an HTTP status that means a failure. The response is recorded all the same.
type StatusError int

func (e StatusError) Error() string {
	return fmt.Sprintf("HTTP %d %s", int(e), cmp.Or(http.StatusText(int(e)), "status"))
}

// ErrFailures is matched by the error of a recording that ran to its end, but in which some URL failed.
var ErrFailures = errors.New("failed")

// Record fetches the URLs into w, which it leaves open. A URL without a scheme
// is taken for HTTPS, unless its host is localhost or an address.
//
// A URL that fails does not stop the others. If ctx is cancelled, the responses
// under way are stored as far as they came. If w cannot be written, Record
// stops with a *crawl.WriteError. In each case, closing w gives a sound archive.
func (o Options) Record(ctx context.Context, w *crawl.Writer, urls ...string) (Result, error) {
	return o.record(ctx, w, systemNetwork, urls)
}

// A recording is one call of Record.
type recording struct {
	Options
	stop    context.CancelCauseFunc
	router  *router
	queue   *queue
	seen    seenURLs
	origins map[origin]bool // that get Header
	parsers chan *parser    // a limited number, since each may hold a whole page

	bytes  atomic.Int64
	mu     sync.Mutex // held during a callback
	result Result
}

func (o Options) record(ctx context.Context, w *crawl.Writer, network network, urls []string) (Result, error) {
	o = o.withDefaults()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r := &recording{
		Options: o,
		stop:    stop,
		router:  newRouter(o, w, network),
		queue:   newQueue(o.PerHost, o.Delay),
		origins: headerOrigins(o.Header, urls),
		parsers: newParsers(runtime.GOMAXPROCS(0)),
	}
	defer r.router.close()
	context.AfterFunc(ctx, r.queue.abandon)

	var workers sync.WaitGroup
	for range o.Connections {
		workers.Go(func() { newWorker(r).run(ctx) })
	}
	r.feed(urls)
	workers.Wait()

	r.result.Bytes = r.bytes.Load()
	switch failures := r.result.Failures; {
	case ctx.Err() != nil:
		return r.result, context.Cause(ctx)
	case failures == 1:
		return r.result, fmt.Errorf("1 URL %w", ErrFailures)
	case failures > 1:
		return r.result, fmt.Errorf("%d URLs %w", failures, ErrFailures)
	}
	return r.result, nil
}

// feed queues the URLs that were given, as there is room for them.
func (r *recording) feed(urls []string) {
	defer r.queue.close()
	// First, so that a URL which is also some page's asset is fetched once, and as one that was given.
	isNew := make([]bool, len(urls))
	for i, text := range urls {
		u, err := parseGiven(text)
		if err != nil {
			r.fail(&Error{URL: withoutUserText(text), Err: err})
			continue
		}
		isNew[i] = r.seen.add(u, false)
	}
	for i, text := range urls {
		if !isNew[i] {
			continue
		}
		if !r.queue.awaitRoom() {
			return
		}
		u, _ := parseGiven(text) // again, since a million parsed URLs would take too much memory
		r.queue.add(&task{url: u, page: newPage(), isDocument: true})
	}
}

// locked runs a callback, or changes the result.
func (r *recording) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *recording) fail(e *Error) {
	r.locked(func() {
		r.result.Failures++
		if r.OnFailure != nil {
			r.OnFailure(e)
		}
	})
}

func (r *recording) received(n int) {
	r.bytes.Add(int64(n))
	if r.OnProgress != nil {
		r.locked(func() {
			r.result.Bytes = r.bytes.Load()
			r.OnProgress(r.result)
		})
	}
}
