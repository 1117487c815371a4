package diff

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/httpmsg"
)

// URLs calls do for each URL that is not the same in both collections, in the order of the URLs.
//
// URLs are compared exactly. Of each side's selected captures of one, [capture.Collection.Choose] gives the one
// that stands for it. Two are the same if they have the same status, redirect to the same place, and have the same
// decoded payload, whole in both or in neither. So another date, another content coding, or a revisit in the place of
// its original is no change. A body that cannot be decoded goes to the Source's Report, and is compared as stored.
func URLs(ctx context.Context, before, after *capture.Collection, do func(Change) error) error {
	t := newTable()
	defer t.close()
	choices := [...]choice{oldSide: {collection: before}, newSide: {collection: after}}
	for s := range choices {
		if err := addDocuments(ctx, t, choices[s].collection, side(s)); err != nil {
			return err
		}
	}
	add := func(e *entry) error { return choices[e.side].add(ctx, e) }
	compare := func() error {
		var chosen [2]*entry
		for s := range choices {
			var err error
			if chosen[s], err = choices[s].take(ctx); err != nil {
				return err
			}
		}
		a, b := chosen[oldSide], chosen[newSide]
		if a != nil && b != nil && a.content == b.content {
			return nil
		}
		return do(newChange(a, b))
	}
	return t.eachKey(ctx, add, compare)
}

// A description is the entry of a document, and the reason if its body could not be decoded.
type description struct {
	entry     *entry
	undecoded error
}

func addDocuments(ctx context.Context, t *table, c *capture.Collection, s side) error {
	describe := func(d *capture.Document) (description, error) { return describeDocument(d, s) }
	return capture.Map(ctx, c, describe, func(d description) error {
		if strings.HasPrefix(d.entry.uri, "filedesc:") {
			return nil // It is the header of an ARC file, which a conversion keeps.
		}
		if err := t.add(d.entry); err != nil {
			return err
		}
		return d.undecoded
	})
}

func describeDocument(d *capture.Document, s side) (description, error) {
	var undecoded error
	body, err := hashBody(d.Body)
	if errors.Is(err, httpmsg.ErrBody) || errors.Is(err, httpmsg.ErrCoding) {
		undecoded = err
		body, err = hashBody(d.Payload)
		_, _ = io.WriteString(body, "undecoded") // A hash never fails.
	}
	if err != nil && !errors.Is(err, httpmsg.ErrBody) {
		return description{}, err
	}
	e := newEntry(d.Record, s)
	e.key, e.Status = e.uri, d.Status
	e.header = sha256.Sum256([]byte(outcome(d)))
	body.Sum(e.body[:0])
	return description{e, undecoded}, nil
}

// hashBody hashes the body that open gives, and then whether it is whole.
func hashBody(open func() (*capture.Body, error)) (hash.Hash, error) {
	h := sha256.New()
	body, err := open()
	if err == nil {
		_, err = body.WriteTo(h)
	}
	if errors.Is(err, capture.ErrIncomplete) {
		_, err = io.WriteString(h, "\ncut")
	} else if err == nil {
		_, err = io.WriteString(h, "\nwhole")
	}
	return h, err
}

// outcome returns what counts of the HTTP header. A document without one is like a success.
func outcome(d *capture.Document) string {
	if strings.HasPrefix(d.Status, "3") {
		return d.Status + " " + d.Header.Get("Location")
	}
	return cmp.Or(d.Status, "200")
}

// maxCandidates is how many captures of one URL are kept before all but the best are dropped.
const maxCandidates = 1024

// A choice finds the capture that stands for a URL on one side.
type choice struct {
	collection *capture.Collection
	candidates []*entry
}

func (c *choice) add(ctx context.Context, e *entry) error {
	if len(c.candidates) == maxCandidates {
		best, err := c.choose(ctx)
		if err != nil {
			return err
		}
		c.candidates = append(c.candidates[:0], best)
	}
	c.candidates = append(c.candidates, e)
	return nil
}

// take returns the best candidate, or nil if there is none, and starts on the next URL.
func (c *choice) take(ctx context.Context) (*entry, error) {
	defer func() { c.candidates = c.candidates[:0] }()
	if len(c.candidates) == 0 {
		return nil, nil
	}
	last := c.candidates[len(c.candidates)-1]
	if !slices.ContainsFunc(c.candidates, func(e *entry) bool { return e.content != last.content }) {
		return last, nil // Any will do, and choosing would read records again.
	}
	return c.choose(ctx)
}

func (c *choice) choose(ctx context.Context) (*entry, error) {
	entries := make([]capture.Entry, len(c.candidates))
	for i, e := range c.candidates {
		entries[i] = capture.Entry{Place: e.Place, Length: e.length, Date: parseDate(e.Date)}
	}
	best, err := c.collection.Choose(ctx, capture.Query{}, entries)
	if err != nil {
		return nil, err
	}
	isBest := func(e *entry) bool { return e.Place == best.Place }
	return c.candidates[slices.IndexFunc(c.candidates, isBest)], nil
}

// parseDate returns the zero time for a WARC-Date that names none.
func parseDate(value string) time.Time {
	rec := warc.Record{Header: warc.Header{{Name: warc.HeaderDate, Value: value}}}
	date, _ := rec.Date()
	return date
}
