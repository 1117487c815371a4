package selection

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/go-filesystems/warc/capture"
)

// ErrNotFound is matched by the error for a record, URL or domain that was asked for and is not there.
var ErrNotFound = capture.ErrNotFound

// A request is a value that a user expects some record to have.
type request struct {
	kind, value string
	listed      bool // it is a line of a list
	answered    atomic.Bool
}

func (p *predicate) newRequest(kind, value string) *request {
	r := &request{kind: kind, value: value}
	p.requests = append(p.requests, r)
	return r
}

func addRequest[K comparable](p *predicate, requests map[K]*request, key K, kind, value string) {
	if requests[key] == nil {
		requests[key] = p.newRequest(kind, value)
	}
}

// note records that a record has matched, and what it has answered.
func (p *predicate) note(answered []*request) {
	if !p.matched.Load() { // a store would have the cores fight over it
		p.matched.Store(true)
	}
	for _, r := range answered {
		if !r.answered.Load() {
			r.answered.Store(true)
		}
	}
}

// Missing, called after the job, fails if a record, URL or domain that was asked for is not there.
// With Captures, it also fails if nothing has matched, but leaves the lines of lists to Unmatched.
func (o *Outcome) Missing() error {
	if o.s.Invert && !o.s.Captures {
		return nil
	}
	var missing []string
	for _, r := range o.requests {
		isExcused := r.listed && o.s.Captures && o.matched.Load()
		if !r.answered.Load() && !isExcused {
			missing = append(missing, r.kind+" "+r.value)
		}
	}
	if missing != nil {
		return fmt.Errorf("%w: %s", ErrNotFound, strings.Join(missing, ", "))
	}
	if o.s.Captures && (o.IsSelective() || o.index != nil) && !o.matched.Load() {
		return fmt.Errorf("%w: the selection matches no record", ErrNotFound)
	}
	return nil
}

// Unmatched, called after the job, returns the URLs from lists that no record had.
func (o *Outcome) Unmatched() (urls []string) {
	for _, r := range o.requests {
		if r.listed && !r.answered.Load() {
			urls = append(urls, r.value)
		}
	}
	return urls
}
