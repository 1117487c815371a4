// Package capture turns records into documents.
//
// A capture is the records of one fetch. Its [Document] is what they stand for:
// a status, an HTTP header and a payload, with a revisit resolved to its
// original and segments joined. A [Collection] asks any number of archives as
// one. [Collection.Find] gives the document of a URL at a time, and [Map] works
// on every document, on all cores.
//
// An [Index] changes how fast an answer comes, never the answer.
package capture

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-filesystems/warc/source"
)

// ErrNotFound is matched by the error for a URL that has no capture.
var ErrNotFound = errors.New("not found")

// A Collection is archives that are asked as one. Once set up, it can be used by many goroutines.
//
// Originals and continuations are looked for among all the records, whatever the
// Source selects. That reads files again, so pipes must have been spooled.
type Collection struct {
	Source *source.Source
	// Index, if set, says where the captures in the Source's files are.
	// Without one, the first look-up reads those files, and URLs are compared exactly.
	Index Index

	// Originals and OriginalsIndex are more places in which to look, for originals and continuations only.
	Originals      []*source.File
	OriginalsIndex Index

	tables tables
}

// Find returns the document of the capture that stands for a URL, by the rule of [Collection.Choose].
// That is the one closest to a time, or the latest if the time is zero. The caller must close it.
func (c *Collection) Find(ctx context.Context, url string, at time.Time) (*Document, error) {
	query := Query{URL: url, From: at, To: at}
	if c.Index != nil {
		query.Key = c.Index.Key
	}
	entries, err := c.capturesOf(ctx, url)
	if err != nil {
		return nil, err
	}
	best, err := c.choose(ctx, query, entries)
	if err != nil {
		return nil, err
	}
	if best.record == nil {
		return nil, fmt.Errorf("%w: URL %s", ErrNotFound, url)
	}
	return c.own(ctx, best.record)
}

func (c *Collection) capturesOf(ctx context.Context, url string) (entries []Entry, _ error) {
	if c.Index != nil {
		err := c.Index.Captures(ctx, url, func(e Entry) error {
			entries = append(entries, e)
			return nil
		})
		return entries, err
	}
	t, err := c.inputsTable(ctx)
	if err != nil {
		return nil, err
	}
	if t.failure != nil {
		return nil, t.failure // the capture may be there
	}
	for _, key := range t.byURI.run(hashOf(url)) {
		entries = append(entries, t.entry(t.row(key), url))
	}
	return entries, nil
}

// Open returns the document of the capture that an entry describes. The caller must close it.
func (c *Collection) Open(ctx context.Context, e Entry) (*Document, error) {
	rec, err := c.openEntry(ctx, e)
	if err != nil {
		return nil, err
	}
	return c.own(ctx, rec)
}

// own returns the document of a record, which is closed with it.
func (c *Collection) own(ctx context.Context, rec *source.Record) (*Document, error) {
	d, err := c.Document(ctx, rec)
	if err != nil {
		rec.Close()
		return nil, err
	}
	d.ownsRecord = true
	return d, nil
}

// Map is [source.Map] for the documents of the selected captures. It leaves out requests, metadata
// and the like. A Document is good until emit returns. A revisit whose original is missing
// goes to the Source's Report, as does a body's error that work or emit returns.
func Map[T any](ctx context.Context, c *Collection, work func(*Document) (T, error), emit func(T) error) error {
	type result struct {
		document *Document
		value    T
	}
	workOnRecord := func(rec *source.Record) (r result, err error) {
		if !rec.HasPayload() {
			return r, nil
		}
		if r.document, err = c.Document(ctx, rec); err != nil {
			return r, err
		}
		defer r.document.Close() // a result that waits for its turn holds no original
		r.value, err = work(r.document)
		return r, err
	}
	emitResult := func(r result) error {
		if r.document == nil {
			return nil
		}
		defer r.document.Close()
		return emit(r.value)
	}
	c.Source.Spool()
	return source.Map(ctx, c.Source, workOnRecord, emitResult)
}
