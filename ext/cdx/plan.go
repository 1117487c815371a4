package cdx

import (
	"context"
	"slices"

	"github.com/go-filesystems/warc/source"
)

// A searcher gives entries in order, and reads little but those.
type searcher interface {
	search(ctx context.Context, m *matcher, do func(*Entry) error) error
}

// A plan says how each index of a Collection is searched for now. It is never changed, but replaced.
type plan struct {
	indexes []*indexFile // all of them, which are lines or ranges
	lines   []*indexFile
	ranges  []*indexFile // the Domain indexes
	byFile  map[*source.File]*indexFile

	// Together, these have the entries of lines.
	sorted   []searcher
	unsorted []*indexFile

	rangesSize  int64      // the bytes that they cover
	rangesTable []searcher // has the entries of all the ranges, once reading them piecemeal has cost as much
}

func (p *plan) unreadRanges() []*indexFile {
	if p.rangesTable != nil {
		return nil
	}
	return p.ranges
}

func (p *plan) close() {
	for _, s := range slices.Concat(p.sorted, p.rangesTable) {
		if t, ok := s.(*table); ok {
			t.close()
		}
	}
	for _, x := range p.indexes {
		x.close()
	}
}

// Load does at once what many searches would come to: it scans the Source
// or checks the order of the indexes, and sorts what is not sorted.
func (c *Collection) Load(ctx context.Context) error {
	if _, err := c.opened(ctx); err != nil {
		return err
	}
	for _, step := range []planner{checkOrder, useOrder, c.sortLines, c.sortRanges} {
		if _, err := c.replan(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// opened returns the current plan. It makes the first if there is none.
func (c *Collection) opened(ctx context.Context) (*plan, error) {
	if p := c.plan.Load(); p != nil {
		return p, nil
	}
	return c.replan(ctx, c.open)
}

// planFor returns the plan for a look-up, or else for reading everything.
func (c *Collection) planFor(ctx context.Context, isLookUp bool) (*plan, error) {
	p, err := c.opened(ctx)
	if err != nil || !isLookUp {
		return p, err
	}
	if slices.ContainsFunc(p.unsorted, (*indexFile).wasFoundInOrder) {
		if p, err = c.replan(ctx, useOrder); err != nil {
			return nil, err
		}
	}
	if len(p.unsorted) > 0 && c.searches.Load() >= readingsBeforeSorting(p.unsorted) {
		if p, err = c.replan(ctx, c.sortLines); err != nil {
			return nil, err
		}
	}
	if len(p.unreadRanges()) > 0 && c.rangeWork.Load() > p.rangesSize {
		return c.replan(ctx, c.sortRanges)
	}
	return p, nil
}

// readingsBeforeSorting returns how many searches read indexes whole before that has cost about as much as a table.
func readingsBeforeSorting(indexes []*indexFile) int64 {
	readings, size := int64(8), int64(0)
	for _, x := range indexes {
		switch {
		case x.isRemote() || x.format == ZipNum:
			return 1
		case !x.plain:
			readings = 3
		}
		size += x.size
	}
	if size <= 4*smallIndex {
		return 0
	}
	return readings
}

// A planner makes the next plan of the current one.
type planner func(context.Context, *plan) (*plan, error)

// replan replaces the plan, which may be nil. One goroutine does so at a time.
func (c *Collection) replan(ctx context.Context, next planner) (*plan, error) {
	c.once.Do(func() {
		c.planning = make(chan struct{}, 1)
		c.archives = newArchives(c.Base, c.given(), c.Resolver)
	})
	select {
	case c.planning <- struct{}{}:
		defer func() { <-c.planning }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p, err := next(ctx, c.plan.Load())
	if err != nil {
		return nil, err
	}
	c.plan.Store(p)
	return p, nil
}

// open makes the first plan.
func (c *Collection) open(ctx context.Context, old *plan) (*plan, error) {
	if old != nil {
		return old, nil
	}
	if len(c.Indexes) == 0 && c.Source != nil {
		t, err := newTable(ctx, func(add func(*Entry) error) error {
			return scan(ctx, source.Pass{Source: c.Source}, c.Post, add)
		})
		return &plan{sorted: []searcher{t}}, err
	}
	p := &plan{byFile: map[*source.File]*indexFile{}}
	for _, index := range c.Indexes {
		if err := p.add(ctx, index); err != nil {
			p.close()
			return nil, err
		}
	}
	return p, nil
}

func (p *plan) add(ctx context.Context, index Index) error {
	if p.byFile[index.File] != nil {
		return nil
	}
	x, err := openIndex(ctx, index)
	if err != nil {
		return err
	}
	p.indexes = append(p.indexes, x)
	p.byFile[x.File] = x
	switch x.format {
	case Domain:
		size, err := x.rangesSize(ctx)
		p.ranges, p.rangesSize = append(p.ranges, x), p.rangesSize+size
		return err
	case ZipNum:
		p.lines = append(p.lines, x)
		return p.file(ctx, x, !x.plainKeys)
	}
	p.lines = append(p.lines, x)
	return p.file(ctx, x, x.Sorted && x.gainsFromOrder())
}

// file puts an index among those that are searched by halves, if it is in order and that can be done.
func (p *plan) file(ctx context.Context, x *indexFile, isInOrder bool) (err error) {
	canSearch := false
	if isInOrder {
		if canSearch, err = x.canBisect(ctx); err != nil {
			return x.problem(err)
		}
	}
	if canSearch {
		p.sorted = append(p.sorted, x)
	} else {
		p.unsorted = append(p.unsorted, x)
	}
	return nil
}

// checkOrder reads the indexes that could be searched by halves, if they turn out to be in order.
func checkOrder(ctx context.Context, p *plan) (*plan, error) {
	nothing := &matcher{limits: everyLine}
	for _, x := range p.unsorted {
		if x.gainsFromOrder() && x.order.Load() == orderUnknown {
			if err := x.read(ctx, nothing, nil); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

// useOrder makes a plan in which the indexes that were found in order are searched by halves.
func useOrder(ctx context.Context, old *plan) (*plan, error) {
	p := *old
	p.sorted, p.unsorted = slices.Clone(old.sorted), nil
	for _, x := range old.unsorted {
		if err := p.file(ctx, x, x.wasFoundInOrder()); err != nil {
			return nil, err
		}
	}
	return &p, nil
}

// sortLines makes a plan with a table in place of the unsorted indexes.
func (c *Collection) sortLines(ctx context.Context, old *plan) (*plan, error) {
	if len(old.unsorted) == 0 {
		return old, nil
	}
	t, err := newTable(ctx, func(add func(*Entry) error) error {
		return c.readWhole(ctx, old.unsorted, Query{}.matcher(), add)
	})
	p := *old
	p.sorted, p.unsorted = append(slices.Clip(old.sorted), t), nil
	return &p, err
}

// sortRanges makes a plan with a table of all the records that the Domain indexes give.
func (c *Collection) sortRanges(ctx context.Context, old *plan) (*plan, error) {
	if len(old.unreadRanges()) == 0 {
		return old, nil
	}
	p := *old
	t, err := newTable(ctx, func(add func(*Entry) error) error {
		return c.readUnsorted(ctx, &plan{ranges: p.ranges}, Query{}.matcher(), add)
	})
	p.rangesTable = []searcher{t}
	return &p, err
}
