package cdx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/ext/internal/text"
	"github.com/go-filesystems/warc/source"
)

// A Collection is any number of indexes that are searched as one, and the archives that they name.
// Once it is set up, many goroutines can use it. It must be closed.
//
// The first search reads whole each index that nothing vouches for. Those that it finds in order are
// searched by halves from then on. After a few more searches, all the others are sorted into one table, which
// is in a temporary file past 8 MiB. So one look-up costs one reading, and many cost little more than sorting.
type Collection struct {
	Indexes []Index

	// Base is the folder or URL under which the archives are. Without it, they are beside their index.
	Base string
	// Files, if there are any, are the only archives. They may be copies that were moved.
	Files []*source.File
	// Resolver, if set, makes the archives' Files. Its Listers find those that are members of a WACZ.
	Resolver *source.Resolver

	// Source gives the options for reading records, which a Domain index needs.
	// Without any Indexes, the records that it selects are scanned once to make one.
	Source *source.Source
	// Post gives POST keys to entries that are made from records.
	Post bool

	// OnScan, if set, is called before a look-up reads all of an index, which
	// Index.Sorted might have spared. The size is -1 if it is not known.
	OnScan func(index *source.File, size int64)

	namesOnly bool // entries are left without a File

	once     sync.Once
	planning chan struct{} // is held by whoever makes the next plan
	plan     atomic.Pointer[plan]
	archives *archives

	searches  atomic.Int64 // that have read indexes whole
	rangeWork atomic.Int64 // the bytes that searches have read through Domain indexes
}

var _ capture.Index = (*Collection)(nil)

// Search calls do with the entries that q asks for, in the order of their keys, timestamps and places.
// A capture that several indexes have comes once. An error from do ends the search, and is returned as it is.
func (c *Collection) Search(ctx context.Context, q Query, do func(Entry) error) error {
	m := q.matcher()
	p, err := c.planFor(ctx, true)
	if err != nil {
		return err
	}
	if m.hostless { // the table of the ranges lacks those records
		p = &plan{sorted: p.sorted, unsorted: p.unsorted, ranges: p.ranges, byFile: p.byFile}
	}
	searchers := slices.Concat(p.sorted, p.rangesTable)
	if len(p.unsorted)+len(p.unreadRanges()) > 0 {
		found, err := newTable(ctx, func(add func(*Entry) error) error { return c.readUnsorted(ctx, p, m, add) })
		if err != nil {
			return err
		}
		defer found.close()
		searchers = append(searchers, found)
	}
	out := &receiver{do: do}
	ties := &tieBreaker{archives: c.archives, do: out.add}
	err = searchAll(ctx, searchers, m, c.resolving(ctx, p, ties.add))
	if err == nil {
		err = ties.flush()
	}
	return out.result(err)
}

func (c *Collection) readUnsorted(ctx context.Context, p *plan, m *matcher, do func(*Entry) error) error {
	if err := c.readWhole(ctx, p.unsorted, m, do); err != nil {
		return err
	}
	for _, x := range p.unreadRanges() {
		size, err := c.readRanges(ctx, x, m, do)
		if err != nil {
			return err
		}
		c.rangeWork.Add(size + x.size)
	}
	return nil
}

func (c *Collection) readWhole(ctx context.Context, indexes []*indexFile, m *matcher, do func(*Entry) error) error {
	if len(indexes) > 0 {
		c.searches.Add(1)
	}
	for _, x := range indexes {
		if c.OnScan != nil && !m.wantsEverything() {
			c.OnScan(x.File, x.size)
		}
		if err := x.read(ctx, m, do); err != nil {
			return err
		}
	}
	return nil
}

// Locate is like Search, for a caller that is going to read the records itself. It keeps no
// order, may repeat a capture, and gives the lines of a Domain index as they are: see [Entry.IsRange].
func (c *Collection) Locate(ctx context.Context, q Query, do func(Entry) error) error {
	m := q.matcher()
	p, err := c.planFor(ctx, !m.wantsEverything())
	if err != nil {
		return err
	}
	out := &receiver{do: do}
	err = c.locateLines(ctx, p, m, c.resolving(ctx, p, out.add))
	for _, x := range p.ranges {
		if err == nil {
			err = c.eachRange(ctx, x, m, out.add)
		}
	}
	return out.result(err)
}

// locateLines leaves out the Domain indexes.
func (c *Collection) locateLines(ctx context.Context, p *plan, m *matcher, do func(*Entry) error) error {
	if m.wantsEverything() && len(p.indexes) > 0 {
		for _, x := range p.lines {
			if err := x.read(ctx, m, do); err != nil {
				return err
			}
		}
		return nil
	}
	for _, s := range p.sorted {
		if err := s.search(ctx, m, do); err != nil {
			return err
		}
	}
	return c.readWhole(ctx, p.unsorted, m, do)
}

// A receiver passes entries to a caller's function, and keeps its error from being taken for an index's.
type receiver struct {
	do  func(Entry) error
	err error
}

var errStopped = errors.New("stopped")

func (o *receiver) add(e *Entry) error {
	o.err = o.do(*e)
	if o.err != nil {
		return errStopped
	}
	return nil
}

func (o *receiver) result(err error) error { return cmp.Or(o.err, err) }

// resolving gives each entry its File, and leaves out those of archives that were not given.
func (c *Collection) resolving(ctx context.Context, p *plan, do func(*Entry) error) func(*Entry) error {
	return func(e *Entry) (err error) {
		if e.File != nil || c.namesOnly {
			return do(e)
		}
		x := p.byFile[e.Index]
		if e.Filename == "" || e.Offset < 0 {
			err = fmt.Errorf("the line for %.200q has no file name or offset", e.URL)
		} else {
			e.File, err = c.archives.find(ctx, x, e.Filename)
		}
		if err != nil && e.number > 0 {
			err = text.AtLine(e.number, err)
		}
		if e.File == nil {
			return x.problem(err)
		}
		return do(e)
	}
}

// Blocks returns the first "KEY TIMESTAMP" of each ZipNum block that may hold
// what q asks for, in order. It reads only summaries, and returns nil if there are none.
func (c *Collection) Blocks(ctx context.Context, q Query) (heads []string, _ error) {
	p, err := c.opened(ctx)
	if err != nil {
		return nil, err
	}
	for _, x := range p.lines {
		if x.format != ZipNum {
			continue
		}
		if heads == nil {
			heads = []string{}
		}
		err := x.eachBlock(ctx, x.spansFor(q.matcher()), func(l summaryLine) error {
			heads = append(heads, l.head)
			return nil
		})
		if err != nil {
			return nil, x.problem(err)
		}
	}
	slices.Sort(heads)
	return heads, nil
}

// Key returns the [TargetKey] of a URI.
func (*Collection) Key(uri string) string { return TargetKey(uri) }

// Captures calls do for each capture of a URL, as Search does.
func (c *Collection) Captures(ctx context.Context, url string, do func(capture.Entry) error) error {
	return c.Search(ctx, Query{URLs: []string{url}}, func(e Entry) error { return do(e.Capture()) })
}

// Entries calls do for every capture, in no order. For a ZipNum index that is too
// large for that, such as Common Crawl's, it returns an error that matches [errors.ErrUnsupported].
func (c *Collection) Entries(ctx context.Context, do func(capture.Entry) error) error {
	p, err := c.readable(ctx)
	if err != nil {
		return err
	}
	m := Query{}.matcher()
	out := &receiver{do: func(e Entry) error { return do(e.Capture()) }}
	err = c.locateLines(ctx, p, m, c.resolving(ctx, p, out.add))
	for _, x := range p.ranges {
		if err == nil {
			_, err = c.readRanges(ctx, x, m, out.add)
		}
	}
	return out.result(err)
}

// readable returns a plan, unless reading all of the indexes is out of the question.
func (c *Collection) readable(ctx context.Context) (*plan, error) {
	p, err := c.opened(ctx)
	if err != nil {
		return nil, err
	}
	for _, x := range p.lines {
		if x.isVast() {
			return nil, x.problem(tooLargeError{})
		}
	}
	return p, nil
}

type tooLargeError struct{}

func (tooLargeError) Error() string        { return "the index is too large to read whole" }
func (tooLargeError) Is(target error) bool { return target == errors.ErrUnsupported }

// Archives returns the files that were given or scanned, or else all that the indexes name.
// They are in the order in which a job would read them. It can fail as Entries does.
func (c *Collection) Archives(ctx context.Context) ([]*source.File, error) {
	if given := c.given(); len(given) > 0 {
		return given, nil
	}
	p, err := c.readable(ctx)
	if err != nil {
		return nil, err
	}
	named := map[*source.File]bool{}
	note := c.resolving(ctx, p, func(e *Entry) error {
		named[e.File] = true
		return nil
	})
	for _, x := range p.indexes {
		if x.format == Domain {
			err = x.eachDomainLine(ctx, func(l crawl.Line) error {
				return note(&Entry{Index: x.File, Filename: l.File})
			})
		} else {
			err = x.read(ctx, Query{}.matcher(), note)
		}
		if err != nil {
			return nil, x.problem(err)
		}
	}
	return slices.SortedFunc(maps.Keys(named), c.archives.compare), nil
}

func (c *Collection) given() []*source.File {
	if len(c.Indexes) == 0 && c.Source != nil {
		return c.Source.Files
	}
	return c.Files
}

func (c *Collection) readingOptions() warc.Options {
	if c.Source == nil {
		return warc.Options{Lenient: true}
	}
	return c.Source.Options
}

// Close deletes the temporary files. No search may be under way.
func (c *Collection) Close() {
	if p := c.plan.Swap(nil); p != nil {
		p.close()
	}
}
