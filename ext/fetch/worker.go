package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/internal/backoff"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/remote"
)

const (
	maxRedirects = 20 // as in browsers
	firstBackoff = time.Second
	assetTimeout = 5 * time.Minute // an image can be a camera's stream, without an end
)

// A worker runs one task after another.
type worker struct {
	*recording
	buffer []byte
	body   spool.Buffer // of the last response, if it may have assets
}

// A reply is a response whose body has been read and recorded.
type reply struct {
	*http.Response
	route     *route
	mediaType string // if the worker has kept the body
	cut       error  // why the body is not whole
}

func newWorker(r *recording) *worker {
	return &worker{recording: r, buffer: make([]byte, 64<<10), body: spool.Buffer{Limit: 256 << 10}}
}

func (w *worker) run(ctx context.Context) {
	for {
		t, err := w.queue.take()
		if t == nil {
			return
		}
		if err == nil {
			err = w.do(ctx, t)
		}
		if writeErr, ok := errors.AsType[*crawl.WriteError](err); ok {
			w.stop(writeErr)
		}
		if err != nil && ctx.Err() == nil {
			w.fail(t.error(err))
		}
		w.queue.done(t)
	}
}

// do makes the request of t, and queues those that follow from it.
func (w *worker) do(ctx context.Context, t *task) error {
	defer w.body.Reset()
	r, err := w.get(ctx, t)
	if err != nil {
		return err
	}
	w.locked(func() { w.result.Responses++ })

	status := r.StatusCode
	switch {
	case isRedirect(r.Response):
		return w.redirect(ctx, t, r)
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		return w.backOff(t, r)
	case status/100 == 4 && t.isAsset():
		if w.OnMissing != nil {
			w.locked(func() { w.OnMissing(t.error(StatusError(status))) })
		}
		return nil
	case status/100 == 2 && !t.isAsset() && w.OnPage != nil:
		w.locked(func() { w.OnPage(uri.Mend(withoutUser(t.url))) })
	}
	if r.mediaType != "" {
		err = w.queueAssets(ctx, t, r)
	}
	switch {
	case status < 200 || status >= 400:
		return StatusError(status)
	case r.cut != nil:
		return fmt.Errorf("stored in part: %w", r.cut)
	}
	return err
}

// get sends the request of t within the limits of time, and reads the body.
func (w *worker) get(ctx context.Context, t *task) (*reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idle := time.AfterFunc(w.IdleTimeout, func() { cancel(timeoutError{"nothing came for", w.IdleTimeout}) })
	defer idle.Stop()
	if limit := w.timeoutOf(t); limit > 0 {
		whole := time.AfterFunc(limit, func() { cancel(timeoutError{"it took over", limit}) })
		defer whole.Stop()
	}

	resp, route, err := w.router.send(w.newRequest(ctx, t), t.publicOnly)
	if err != nil {
		return nil, err
	}
	t.page.cookies.SetCookies(t.url, resp.Cookies())
	r := &reply{Response: resp, route: route}
	if resp.StatusCode != http.StatusSwitchingProtocols { // whose body is the bare connection
		err = w.read(t, r, idle)
	}
	if closeErr := resp.Body.Close(); closeErr != nil {
		return nil, closeErr
	}
	return r, err
}

func (w *worker) timeoutOf(t *task) time.Duration {
	if w.Timeout == 0 && t.isAsset() {
		return assetTimeout
	}
	return w.Timeout
}

// A timeoutError wraps a net.Error, by which the Transport knows what to write in WARC-Truncated.
type timeoutError struct {
	what  string
	limit time.Duration
}

func (e timeoutError) Error() string { return fmt.Sprintf("timed out: %s %v", e.what, e.limit) }
func (timeoutError) Unwrap() error   { return context.DeadlineExceeded }

func (w *worker) newRequest(ctx context.Context, t *task) *http.Request {
	header := http.Header{
		"User-Agent":      {w.UserAgent},
		"Accept":          {"*/*"},
		"Accept-Encoding": {"gzip"}, // by name, so that the Transport does not undo it for nothing
	}
	req := &http.Request{Method: http.MethodGet, URL: t.url, Header: header}
	// Like a browser, tell another site no more than the origin, and nothing of HTTPS in the clear.
	if from := t.document; from != nil && (from.Scheme == "http" || t.url.Scheme == "https") {
		header.Set("Referer", from.Scheme+"://"+from.Host+"/")
	}
	if user := t.url.User; user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	if w.origins[originOf(t.url)] {
		for name, values := range w.Header.Clone() {
			header[http.CanonicalHeaderKey(name)] = values
		}
		req.Host = header.Get("Host")
	}
	for _, cookie := range t.page.cookies.Cookies(t.url) {
		req.AddCookie(cookie)
	}
	return req.WithContext(ctx)
}

// read reads the body of r, and keeps it if it may have assets. Its error is that of keeping it.
func (w *worker) read(t *task, r *reply, idle *time.Timer) error {
	for isFirst := true; ; isFirst = false {
		idle.Reset(w.IdleTimeout)
		n, err := r.Body.Read(w.buffer)
		w.received(n)
		if isFirst && w.Assets {
			r.mediaType = typeWithAssets(t, r.Response, w.buffer[:n])
		}
		if r.mediaType != "" && w.body.Size() <= maxPage {
			if _, err := w.body.Write(w.buffer[:n]); err != nil {
				return err
			}
		}
		if err != nil {
			r.noteEnd(err)
			return nil
		}
	}
}

func (r *reply) noteEnd(err error) {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		r.cut = errors.New("the server hung up")
	} else if err != io.EOF {
		r.cut = err
	}
}

func isRedirect(resp *http.Response) bool {
	switch resp.StatusCode {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return resp.Header.Get("Location") != ""
	}
	return false
}

// redirect follows even to a URL that has been seen: only so is a loop found, or a cookie brought back.
func (w *worker) redirect(ctx context.Context, t *task, r *reply) error {
	if t.redirects == maxRedirects {
		return fmt.Errorf("more than %d redirects", maxRedirects)
	}
	location := r.Header.Get("Location")
	target, err := resolve(t.url, location)
	if err != nil {
		return fmt.Errorf("it redirects to %.200q: %w", withoutUserText(location), err)
	}
	next := *t
	next.url, next.from = target, t.url
	next.publicOnly = t.publicOnly || r.route.isPublic(ctx)
	next.redirects++
	next.attempts = 0
	w.seen.add(next.url, next.publicOnly)
	w.queue.add(&next)
	return nil
}

// backOff leaves the whole host alone for a while, and queues t again.
func (w *worker) backOff(t *task, r *reply) error {
	var err error = StatusError(r.StatusCode)
	asked := backoff.RetryAfter(r.Header)
	if asked > backoff.MaxRetryAfter {
		err = fmt.Errorf("%w, and the host asks to wait for %v", err, asked.Round(time.Second))
		w.queue.giveUp(t, fmt.Errorf("not asked for, after %w", err))
		return err
	}
	again := *t
	again.attempts++
	delay := max(asked, backoff.Delay(firstBackoff, again.attempts))
	w.queue.pause(t, delay)
	if again.attempts >= w.Attempts {
		return fmt.Errorf("%w (attempt %d)", err, again.attempts)
	}
	if w.OnWait != nil {
		wait := remote.Wait{URL: withoutUser(t.url), Err: err, Delay: delay}
		wait.Attempt, wait.Attempts = again.attempts+1, w.Attempts
		w.locked(func() { w.OnWait(wait) })
	}
	w.queue.add(&again)
	return nil
}
