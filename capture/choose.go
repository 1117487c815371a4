package capture

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/source"
)

// A Query says which of the captures of one key is wanted.
type Query struct {
	// URL, if set, is the very URI that is preferred to others with its key.
	URL string
	// From and To are the first and the last second of the time that is wanted. Zero means the latest.
	From, To time.Time
	// Key, if set, gives the key of a URI, so that a redirect to another spelling of itself is known.
	Key func(uri string) string
}

// Choose returns the one of the entries that stands for their URL. It prefers, in this order:
//
//  1. a whole capture to an answer to HEAD or OPTIONS, a 304, a 206, a redirect to the same key
//     or a conversion;
//  2. the very URI of the query;
//  3. the date closest to the query's time;
//  4. the later date, and then the later place.
//
// It opens only those records that may be the best, and fails if one of them cannot be read.
func (c *Collection) Choose(ctx context.Context, q Query, entries []Entry) (Entry, error) {
	if len(entries) == 1 {
		return entries[0], nil
	}
	best, err := c.choose(ctx, q, entries)
	if err != nil {
		return Entry{}, err
	}
	if best.record == nil {
		return Entry{}, fmt.Errorf("%w: URL %s", ErrNotFound, q.URL)
	}
	best.record.Close()
	return best.Entry, nil
}

// A rank is the standing of a capture. The lowest is the best.
type rank struct {
	side, otherURI bool
	distance       int64 // in seconds
	second         int64
	nanosecond     int
}

func (a rank) compare(b rank) int {
	return cmp.Or(compareBools(a.side, b.side), compareBools(a.otherURI, b.otherURI),
		cmp.Compare(a.distance, b.distance), cmp.Compare(b.second, a.second), cmp.Compare(b.nanosecond, a.nanosecond))
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func (q Query) rankOf(date time.Time, otherURI bool) rank {
	r := rank{otherURI: otherURI && q.URL != "", second: date.Unix(), nanosecond: date.Nanosecond()}
	if !q.From.IsZero() {
		r.distance = max(q.From.Unix()-r.second, r.second-q.To.Unix(), 0)
	}
	return r
}

type candidate struct {
	Entry
	rank   rank
	record *source.Record
}

// choose returns the best candidate with its record open, or none. An entry gives the best
// rank that its record can have, so records are opened in that order until no other can win.
func (c *Collection) choose(ctx context.Context, q Query, entries []Entry) (best candidate, _ error) {
	candidates := make([]candidate, len(entries))
	for i, e := range entries {
		candidates[i] = candidate{Entry: e, rank: q.rankOf(e.Date, !maySpell(e.URI, q.URL))}
		candidates[i].rank.nanosecond = math.MaxInt32 // an index leaves it out
		candidates[i].rank.side = isSideMethod(e.Method)
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return a.rank.compare(b.rank) })
	for _, next := range candidates {
		if best.record != nil && best.rank.compare(next.rank) < 0 {
			break
		}
		err := c.examine(ctx, q, &next, len(entries) > 1)
		if next.record != nil && (best.record == nil || c.isBetter(next, best)) {
			best, next = next, best
		}
		if next.record != nil {
			next.record.Close()
		}
		if err != nil {
			if best.record != nil {
				best.record.Close()
			}
			return candidate{}, err
		}
	}
	return best, nil
}

func (c *Collection) isBetter(a, b candidate) bool {
	if order := a.rank.compare(b.rank); order != 0 {
		return order < 0
	}
	return c.comparePlaces(a.Place, b.Place) > 0
}

// examine opens a candidate, and gives it its true rank. It leaves the record nil if that is of another URL.
func (c *Collection) examine(ctx context.Context, q Query, x *candidate, hasRivals bool) error {
	rec, err := c.openCandidate(ctx, x.Entry)
	if err != nil {
		return err
	}
	if x.URI != "" && !maySpell(x.URI, rec.TargetURI()) {
		rec.Close()
		return nil
	}
	x.record, x.rank = rec, q.rankOf(dateOf(rec), rec.TargetURI() != q.URL)
	if hasRivals {
		x.rank.side, err = c.isSide(ctx, rec, x.Method, q)
	}
	return err
}

// isSide reports whether rec is a capture beside the document of its URL. The method may be unknown.
func (c *Collection) isSide(ctx context.Context, rec *source.Record, method string, q Query) (bool, error) {
	if !rec.HasPayload() || rec.Type() == warc.TypeConversion {
		return true, nil
	}
	m, err := rec.HTTP()
	if err != nil || m.Status == "" {
		return false, nil //nolint:nilerr // it comes again when the document is read
	}
	if isBare304(rec, m) || isPartial(m) || redirectsToItself(rec, m, q.Key) {
		return true, nil
	}
	if method == "" {
		method, err = c.methodOf(ctx, rec, !rec.File.IsRemote()) // few records come here
	}
	return isSideMethod(method), err
}

// isBare304 reports whether rec is a 304 that leads to no earlier payload.
func isBare304(rec *source.Record, m *httpmsg.Message) bool {
	if m.Status != "304" {
		return false
	}
	if !isRevisit(rec) {
		return true
	}
	// A crawler that deduplicates takes a 304 for a repeat of the empty payload.
	ref, _ := referenceOf(rec.Record) // an unknown profile is reported when the document is made
	return ref.digest.isOfNothing()
}

func redirectsToItself(rec *source.Record, m *httpmsg.Message, key func(string) string) bool {
	location := m.Header.Get("Location")
	if !strings.HasPrefix(m.Status, "3") || location == "" {
		return false
	}
	from := rec.TargetURI()
	if base, err := url.Parse(from); err == nil {
		if to, err := base.Parse(location); err == nil {
			to.Fragment = ""
			from, location = base.String(), to.String()
		}
	}
	return from == location || key != nil && key(from) == key(location)
}
