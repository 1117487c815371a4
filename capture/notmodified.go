package capture

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/source"
)

// byLastWhole takes what the server had when it answered "not modified":
// the payload of the last whole 2xx capture of the URI before the revisit.
func (s *search) byLastWhole(tables []*table) bool {
	end := endOfSecond(s.revisit)
	for {
		// Only the records can tell the order within a second.
		var group []Entry
		group, end = s.secondBefore(tables, end)
		if group == nil {
			return false
		}
		last, readable := s.lastWholeOf(group)
		if last != nil && isRevisit(last) {
			defer last.Close()
			return s.follow(last)
		}
		if last != nil || !readable { // an earlier one may be another version
			return last != nil && s.take(last, true)
		}
	}
}

// secondBefore returns the captures of the URI in the last second before end that has any, and where that starts.
func (s *search) secondBefore(tables []*table, end int64) (group []Entry, start int64) {
	start = noDate
	for _, t := range tables {
		if keys := t.dated(s.uri, noDate+1, end); len(keys) > 0 {
			last := time.UnixMicro(t.row(keys[len(keys)-1]).date)
			start = max(start, last.Truncate(time.Second).UnixMicro())
		}
	}
	if start == noDate {
		return nil, noDate
	}
	for _, t := range tables {
		for _, key := range t.dated(s.uri, start, end) {
			group = append(group, t.entry(t.row(key), s.uri))
		}
	}
	return group, start
}

// latestBefore returns about n captures of the URI that are no later than the revisit, the latest first.
func (s *search) latestBefore(tables []*table, n int) (entries []Entry) {
	for end := endOfSecond(s.revisit); len(entries) < n && end != noDate; {
		var group []Entry
		group, end = s.secondBefore(tables, end)
		entries = append(entries, group...)
	}
	return entries
}

// lastWholeOf opens the last of the entries that is a whole 2xx capture, and comes before the revisit.
func (s *search) lastWholeOf(entries []Entry) (last *source.Record, readable bool) {
	readable = true
	for _, e := range entries {
		rec := s.open(e)
		if rec == nil {
			readable = false
			continue
		}
		fits := s.hasURI(rec) && s.precedes(rec, s.revisit) && (last == nil || s.precedes(last, rec))
		if !fits || !s.isWholeSuccess(rec) {
			rec.Close()
			continue
		}
		if last != nil {
			last.Close()
		}
		last = rec
	}
	return last, readable
}

func (s *search) precedes(a, b *source.Record) bool {
	if dateOf(b).IsZero() {
		return s.comparePlaces(a.Place(), b.Place()) < 0
	}
	return cmp.Or(dateOf(a).Compare(dateOf(b)), s.comparePlaces(a.Place(), b.Place())) < 0
}

func (s *search) isWholeSuccess(rec *source.Record) bool {
	m, err := rec.HTTP()
	if err != nil || m.Status != "" && !strings.HasPrefix(m.Status, "2") {
		return false
	}
	if isRevisit(rec) {
		if ref, err := referenceOf(rec.Record); err != nil || ref.notModified {
			return false
		}
	}
	method, err := s.methodOf(s.ctx, rec, !rec.File.IsRemote())
	s.failure = cmp.Or(s.failure, err)
	isGET := method == "" || strings.EqualFold(method, "GET")
	return isGET && !isPartial(m) && rec.Type() != warc.TypeConversion
}

// comparePlaces gives the order in which a scan comes to two places. Files that are not the Source's come first.
func (c *Collection) comparePlaces(a, b source.Place) int {
	if a.File == b.File {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Skip, b.Skip))
	}
	files := c.Source.Files
	return cmp.Or(slices.Index(files, a.File)-slices.Index(files, b.File), strings.Compare(a.File.Name, b.File.Name))
}

func (c *Collection) sortByPlace(entries []Entry) {
	slices.SortFunc(entries, func(a, b Entry) int { return c.comparePlaces(a.Place, b.Place) })
}
