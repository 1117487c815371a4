package source

import (
	"cmp"
	"math"
	"slices"
)

// A Range holds the records stored from Offset on: one if Length is 0, all the
// rest if it is negative, and otherwise all in that many bytes.
type Range struct{ Offset, Length int64 }

// End returns the offset after the range.
func (r Range) End() int64 {
	if r.Length < 0 || r.Length > math.MaxInt64-r.Offset {
		return math.MaxInt64
	}
	return r.Offset + r.Length
}

// Tidy sorts ranges in place and joins those that overlap, so that no record comes twice.
func Tidy(ranges []Range) []Range {
	slices.SortFunc(ranges, func(a, b Range) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(b.End(), a.End()))
	})
	apart := ranges[:0]
	for _, r := range ranges {
		if len(apart) > 0 {
			last := &apart[len(apart)-1]
			if r.Offset == last.Offset || r.Offset < last.End() {
				last.Length = max(last.End(), r.End()) - last.Offset
				continue
			}
		}
		apart = append(apart, r)
	}
	return apart
}

// In reports whether the record at p starts in one of the ranges, which must be tidy.
func (p Place) In(ranges []Range) bool {
	i, exact := slices.BinarySearchFunc(ranges, p.Offset, func(r Range, offset int64) int {
		return cmp.Compare(r.Offset, offset)
	})
	if exact {
		return p.Skip == 0 || ranges[i].Length != 0
	}
	return i > 0 && p.Offset < ranges[i-1].End()
}

// A Filter takes a part of the records. The zero value takes them all.
// Package ext/selection makes Filters from URLs, dates and indexes.
type Filter struct {
	// Keep, if set, decides on each record. It is called on all cores, and may Peek but not Read.
	Keep func(*Record) (bool, error)
	// Ranges, if not nil, holds the tidy ranges of each file in which the records are. They are reached by seeking.
	Ranges map[*File][]Range
	// Whole forbids seeking, because Keep needs ordinals. A file without ranges is still not read.
	Whole bool
	// Records, if set, takes only so many records from the start of each file.
	Records int
	// Index, if set, names the index that a range came from, for errors.
	Index func(Place) string
}

// Narrow leaves out of every later job the records that f does not take.
func (s *Source) Narrow(f Filter) { s.filters = append(s.filters, f) }

// Narrowed reports whether Narrow has been called.
func (s *Source) Narrowed() bool { return len(s.filters) > 0 }

// Skips reports whether a Filter lets a pass leave files, or parts of them, unread.
func (s *Source) Skips() bool {
	return slices.ContainsFunc(s.filters, func(f Filter) bool { return f.Ranges != nil || f.Records > 0 })
}

// Selects reports whether every Filter takes rec.
func (s *Source) Selects(rec *Record) (bool, error) { return selects(s.filters, rec) }

func selects(filters []Filter, rec *Record) (bool, error) {
	for i := range filters {
		f := &filters[i]
		if f.Ranges != nil && !rec.Place().In(f.Ranges[rec.File]) {
			return false, nil
		}
		if f.Records > 0 && rec.Position().Ordinal >= f.Records {
			return false, nil
		}
		if f.Keep == nil {
			continue
		}
		if keep, err := f.Keep(rec); !keep || err != nil {
			return false, err
		}
	}
	return true, nil
}

// RangesOf returns the parts of f that hold the selected records, or nil if any part may.
func (s *Source) RangesOf(f *File) []Range { return (&Pass{filters: s.filters}).rangesOf(f) }

// rangesOf returns the parts of a file that a pass must read, or nil for all of it.
func (p *Pass) rangesOf(f *File) []Range {
	ranges, whole := f.Ranges, false
	for _, filter := range p.filters {
		if filter.Ranges != nil && len(filter.Ranges[f]) == 0 {
			return []Range{}
		}
		if ranges == nil {
			ranges = filter.Ranges[f]
		}
		whole = whole || filter.Whole || filter.Records > 0
	}
	if whole {
		return f.Ranges
	}
	return ranges
}

// recordLimit returns how many records of each file a pass must read.
func (p *Pass) recordLimit() int {
	limit := math.MaxInt
	for _, filter := range p.filters {
		if filter.Records > 0 {
			limit = min(limit, filter.Records)
		}
	}
	return limit
}

// indexOf names the index that led to a place, or returns "".
func (p *Pass) indexOf(at Place) string {
	for _, filter := range p.filters {
		if filter.Index != nil {
			return filter.Index(at)
		}
	}
	return ""
}
