package selection

import (
	"context"
	"slices"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/source"
)

// A mark is what a plan knows of a record.
type mark uint8

const (
	startsCapture mark = 1 << iota
	isWarcinfo
	selected
)

// plan reads src to decide on every record, by its place in the sequence.
func (o *Outcome) plan(ctx context.Context, src *source.Source) error {
	src.Spool()
	places := map[source.Place]int{}
	marks, err := o.mark(ctx, src, places)
	keep := kept(marks, o.s.Invert)
	src.Narrow(source.Filter{Keep: func(rec *source.Record) (bool, error) {
		i, ok := places[rec.Place()]
		return ok && keep[i], nil
	}})
	return err
}

func (o *Outcome) mark(ctx context.Context, src *source.Source, places map[source.Place]int) (marks []mark, _ error) {
	var captures source.Captures
	best := newChoice[int](o)
	pass := source.Pass{Source: src, OnProblem: func(*source.Error) error { return nil }}
	err := pass.Each(ctx, func(rec *source.Record) error {
		places[rec.Place()] = len(marks)
		var m mark
		if !o.s.Captures || captures.Starts(rec) {
			m |= startsCapture
		}
		if o.s.Captures && rec.Type() == warc.TypeWarcinfo {
			m |= isWarcinfo
		}
		ok, err := o.matches(rec)
		if ok && !o.chooses() {
			m |= selected
		} else if ok && rec.Finish() == nil {
			best.consider(recordCandidate(rec), len(marks))
		}
		marks = append(marks, m)
		return err
	})
	for i, url := range o.s.URLs {
		if r, ok := best.best[i]; ok {
			marks[slices.Max(r.values)] |= selected
		} else if o.chooses() {
			delete(o.found, "URL "+url)
		}
	}
	return marks, err
}

// kept takes or drops each capture whole, and with one that it takes, the warcinfo records before it.
func kept(marks []mark, invert bool) []bool {
	keep, warcinfos := make([]bool, len(marks)), []int(nil)
	for start, end := 0, 0; start < len(marks); start = end {
		all := marks[start]
		for end++; end < len(marks) && marks[end]&startsCapture == 0; end++ {
			all |= marks[end]
		}
		if marks[start]&isWarcinfo != 0 {
			if start == 0 || marks[start-1]&isWarcinfo == 0 {
				warcinfos = warcinfos[:0]
			}
			warcinfos = append(warcinfos, start)
		}
		if (all&selected != 0) != invert {
			for i := start; i < end; i++ {
				keep[i] = true
			}
			for _, i := range warcinfos {
				keep[i] = true
			}
			if marks[start]&isWarcinfo == 0 {
				warcinfos = warcinfos[:0]
			}
		}
	}
	return keep
}
