package capture

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/source"
)

// This file finds what the server had when it answered "not modified": the
// payload of the last whole 2xx capture of the URI before the revisit.
//
// Only a record can tell that it is one, so the search opens the captures of one second after
// another, going back. For each of a long run of such revisits, that would take quadratic time.
// So once the searches for a URI have opened as many records as it has, its versions are listed.

// A version is a whole 2xx capture, with its exact date, or a capture that cannot be read and so may be one.
type version struct {
	Entry
	failure error
}

// A history is what long searches have learnt of one URI.
type history struct {
	opened atomic.Int64

	mu       sync.Mutex
	versions []version // nil until they are listed
}

func (s *search) byLastWhole(tables []*table) bool {
	last, found := s.lastVersion(tables)
	if !found {
		return false
	}
	if last.failure != nil { // an earlier one may be another version
		s.failure = last.failure
		return false
	}
	rec := s.open(last.Entry)
	if rec == nil {
		return false
	}
	if isRevisit(rec) {
		defer rec.Close()
		return s.follow(rec)
	}
	return s.take(rec, true)
}

func (s *search) lastVersion(tables []*table) (last version, found bool) {
	h, _ := s.tables.histories.load(s.uri)
	end, opened := endOfSecond(s.revisit), 0
	for !found && s.ctx.Err() == nil {
		if all := s.allVersions(h, tables); all != nil {
			return s.lastOf(all)
		}
		var group []Entry
		group, end = s.secondBefore(tables, end)
		if group == nil {
			break
		}
		last, found = s.lastOf(s.versionsOf(group))
		opened += len(group)
		if h == nil && opened > shortSearch {
			h = s.tables.histories.keep(s.uri, new(history))
		}
		if h != nil {
			h.opened.Add(int64(len(group)))
		}
	}
	return last, found
}

// allVersions returns those of the URI, or nil if it is not worth listing them yet.
func (s *search) allVersions(h *history, tables []*table) []version {
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	captures := 0
	for _, t := range tables {
		captures += len(t.dated(s.uri, noDate+1, math.MaxInt64))
	}
	if h.versions != nil || h.opened.Load() < int64(captures) {
		return h.versions
	}
	all := []version{}
	for end := int64(math.MaxInt64); end != noDate; {
		var group []Entry
		group, end = s.secondBefore(tables, end)
		all = append(all, s.versionsOf(group)...)
	}
	slices.SortFunc(all, s.compareVersions)
	if !slices.ContainsFunc(all, version.mayMend) {
		h.versions = all
	}
	return all
}

// mayMend reports whether the record could not be read for a reason that may pass, such as a lost connection.
func (v version) mayMend() bool {
	problem, ok := v.failure.(*source.Error)
	return ok && problem.Kind == source.Failure
}

// versionsOf opens the entries, and returns the versions among them in order.
func (s *search) versionsOf(entries []Entry) (versions []version) {
	for _, e := range entries {
		if v, ok := s.versionOf(e); ok {
			versions = append(versions, v)
		}
	}
	slices.SortFunc(versions, s.compareVersions)
	return versions
}

func (s *search) versionOf(e Entry) (_ version, ok bool) {
	rec, err := s.openCandidate(s.ctx, e)
	if err != nil {
		e.Date = e.Date.Truncate(time.Second) // as an index has it
		return version{e, err}, true
	}
	defer rec.Close()
	if !s.hasURI(rec) {
		return version{}, false
	}
	e.Date = dateOf(rec)
	isWhole, err := s.isWholeSuccess(rec)
	return version{e, err}, isWhole || err != nil
}

func (s *search) compareVersions(a, b version) int {
	if order := a.Date.Compare(b.Date); order != 0 {
		return order
	}
	return s.comparePlaces(a.Place, b.Place)
}

// lastOf returns the last of the sorted versions that comes before the revisit.
func (s *search) lastOf(versions []version) (_ version, found bool) {
	revisit := version{Entry: entryOf(s.revisit)}
	if revisit.Date.IsZero() {
		for _, v := range slices.Backward(versions) {
			if s.comparePlaces(v.Place, revisit.Place) < 0 {
				return v, true
			}
		}
		return version{}, false
	}
	before := sort.Search(len(versions), func(i int) bool { return s.compareVersions(versions[i], revisit) >= 0 })
	if before == 0 {
		return version{}, false
	}
	return versions[before-1], true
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

func (s *search) isWholeSuccess(rec *source.Record) (bool, error) {
	m, err := rec.HTTP()
	if err != nil || m.Status != "" && !strings.HasPrefix(m.Status, "2") {
		return false, nil //nolint:nilerr // a header that cannot be read shows no success
	}
	if isRevisit(rec) {
		if ref, err := referenceOf(rec.Record); err != nil || ref.notModified {
			return false, nil //nolint:nilerr // nor does an unknown profile
		}
	}
	if isPartial(m) || rec.Type() == warc.TypeConversion {
		return false, nil
	}
	method, err := s.methodOf(s.ctx, rec, !rec.File.IsRemote())
	return strings.EqualFold(cmp.Or(method, "GET"), "GET"), err
}
