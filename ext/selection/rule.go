package selection

import (
	"context"
	"slices"

	"github.com/go-filesystems/warc/source"
)

// A rule is the predicate together with what has been learnt of places. It is built step by step in Narrow.
type rule struct {
	*Outcome

	// A record must start in one of these, unless the map is nil.
	ranges    map[*source.File][]source.Range
	seeks     bool // nothing else is read
	seeksRuns bool // and they are runs of whole captures
	lines     *located

	candidates map[*request][]candidate // for each URL, until one is chosen
	// A record must be one of these, unless the map is nil.
	chosen map[source.Place]fingerprint
}

// changed is for a record that is not the one that an earlier pass found in its place.
func changed(rec *source.Record) error {
	return &source.Error{File: rec.File, Kind: source.Failure, Err: rec.Locate(source.ErrChanged)}
}

// takes reports whether a record is selected, before the selection is inverted.
func (r *rule) takes(ctx context.Context, rec *source.Record) (bool, error) {
	if r.ranges != nil && !rec.Place().In(r.ranges[rec.File]) {
		return false, nil
	}
	key, err := r.lines.verify(rec)
	if err != nil {
		return false, err
	}
	if r.chosen == nil {
		return r.matches(ctx, rec, key)
	}
	want, isChosen := r.chosen[rec.Place()]
	if isChosen && !want.fits(rec) {
		return false, changed(rec)
	}
	return isChosen, nil
}

// narrow gives the source a filter that judges each record by itself.
func (r *rule) narrow(ctx context.Context) {
	filter := r.filter()
	filter.Keep = func(rec *source.Record) (bool, error) {
		takes, err := r.takes(ctx, rec)
		return takes != r.s.Invert, err
	}
	if len(r.s.Records) > 0 && !r.s.Invert {
		filter.Records = slices.Max(r.s.Records) + 1
	}
	r.src.Narrow(filter)
}

// filter returns one that says what to read, and takes all of that.
func (r *rule) filter() source.Filter {
	var filter source.Filter
	if r.lines != nil {
		filter.Index = r.lines.indexAt
	}
	switch {
	case r.seeks:
		filter.Ranges = r.ranges
	case r.ranges != nil && !r.s.Invert:
		filter.Ranges, filter.Whole = map[*source.File][]source.Range{}, true
		for f, ranges := range r.ranges {
			if len(ranges) > 0 {
				filter.Ranges[f] = everything
			}
		}
	}
	return filter
}

var everything = []source.Range{{Length: -1}}
