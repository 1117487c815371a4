package crawl

import (
	"io/fs"
	"maps"
	"slices"
	"sync"
)

// A WriteError says that a Transport could not record an exchange. It is the
// archive's failure and not the server's, so no further request will succeed.
type WriteError struct{ Err error }

func (e *WriteError) Error() string { return "crawl: cannot record: " + e.Err.Error() }
func (e *WriteError) Unwrap() error { return e.Err }

// openExchanges is what a Writer knows of its Transports, so that nothing
// fetched is silently lost: callers forget to close a body, and most ignore
// the error of closing one.
type openExchanges struct {
	mu     sync.Mutex
	bodies map[*body]struct{}
	lost   error // why the first exchange that was not written was not
	closed bool
}

// refusal returns the reason to send no more requests, if there is one.
func (o *openExchanges) refusal() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.lost == nil && o.closed {
		return &WriteError{Err: fs.ErrClosed}
	}
	return o.lost
}

func (o *openExchanges) add(b *body) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return &WriteError{Err: fs.ErrClosed}
	}
	if o.bodies == nil {
		o.bodies = map[*body]struct{}{}
	}
	o.bodies[b] = struct{}{}
	return nil
}

func (o *openExchanges) remove(b *body) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.bodies, b)
}

func (o *openExchanges) lose(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.lost == nil {
		o.lost = err
	}
}

// close closes the bodies that are still open, and reports whether any exchange was lost.
func (o *openExchanges) close() error {
	o.mu.Lock()
	o.closed = true
	bodies := slices.Collect(maps.Keys(o.bodies))
	o.mu.Unlock()

	var closing sync.WaitGroup
	for _, b := range bodies {
		closing.Go(func() { _ = b.Close() }) // its error goes to lose
	}
	closing.Wait()

	o.mu.Lock()
	defer o.mu.Unlock()
	return o.lost
}
