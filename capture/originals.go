package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/source"
)

// This file finds the original of a revisit. It is, in this order:
//
//  1. the record that WARC-Refers-To names;
//  2. the capture at the URI and date that the revisit names;
//  3. a capture with the revisit's digest: of that URI if there is one, and otherwise of any;
//  4. for a "not modified" that names none of these, the last whole 2xx capture of the URI before it.
//
// A record whose digest differs is never the original, and one without a digest
// of the revisit's algorithm is hashed. The rule is applied to tables. Through an
// index those get wider step by step: the URI's lines, all lines, all records.

// ErrNoOriginal is matched by the error for a revisit whose original cannot be found.
var ErrNoOriginal = errors.New("the original of this revisit is not among the inputs")

// ErrUnread is matched by that error too, if the original may be in something that could not be read.
var ErrUnread = errors.New("it may be in what cannot be read")

const (
	maxChain  = 8    // revisits that refer to revisits
	maxHashed = 1000 // captures of one URI that are hashed for one revisit

	shortSearch = 16 // records, past which what a search learns is kept for the next
)

// Original returns the record that holds the payload of a revisit. The caller must close it.
// It is nil, with no error, if the payload is empty and the revisit needs no original.
//
// The error for a missing original, or an unknown profile, is a [source.Error] of the kind Content.
func (c *Collection) Original(ctx context.Context, revisit *source.Record) (*source.Record, error) {
	original, _, err := c.findOriginal(ctx, revisit)
	return original, err
}

func (c *Collection) findOriginal(ctx context.Context, revisit *source.Record) (*source.Record, []source.Place, error) {
	s := &search{Collection: c, ctx: ctx, revisit: revisit}
	var err error
	if s.reference, err = referenceOf(revisit.Record); err != nil {
		return nil, nil, revisit.Problem(err)
	}
	isEmpty := s.digest.isOfNothing()
	m, err := revisit.HTTP()
	hasOwnHeader := err == nil && m.Status != ""
	if isEmpty && (hasOwnHeader || !s.namesRecord()) { // an original could add nothing but its header
		return nil, nil, nil
	}
	if err := s.run(); err != nil {
		return nil, nil, err
	}
	if s.found == nil && !isEmpty {
		return nil, nil, revisit.Problem(s.missing())
	}
	return s.found, s.via, nil
}

// A search looks for the original of one revisit. Its methods that return a bool report whether it has ended.
type search struct {
	*Collection
	reference
	ctx     context.Context
	revisit *source.Record
	depth   int // in a chain of revisits

	found     *source.Record
	via       []source.Place // the revisits that were followed to it
	truncated *Entry         // the first that would do, but is not whole
	failure   error          // why the original may have been missed
}

func (s *search) run() error {
	if err := s.widen(); err != nil || s.found != nil {
		return err
	}
	if s.truncated != nil {
		s.found = s.open(*s.truncated)
	} else if s.notModified && s.digest.isSet() && s.namesRecord() {
		s.digest = payloadDigest{} // the crawler saw no payload, so it may have hashed anything
		return s.run()
	}
	return s.ctx.Err()
}

// widen applies the rule to more and more of the collection.
func (s *search) widen() error {
	tables, err := s.unindexedTables(s.ctx)
	if err != nil {
		return err
	}
	if s.indexes() == nil {
		s.in(tables...)
		return nil
	}
	ofURL, err := s.urlTable(s.ctx, s.uri)
	if err != nil || s.in(append([]*table{ofURL}, tables...)...) {
		return err
	}
	if s.id == "" && !s.digest.isSet() {
		return nil
	}
	if s.digest.isSet() {
		lines, err := s.linesTable(s.ctx)
		if err != nil || s.byDigest([]*table{lines}, "") {
			return err
		}
		s.failure = cmp.Or(s.failure, lines.failure)
		// The lines are no proof: an indexer makes up a missing digest from the stored body, which
		// may be in chunks or segments. But that is too rare to be worth downloading every archive.
		allComparable := len(lines.algorithms) == 1 && lines.algorithms[algorithmOf(s.digest)]
		if s.revisit.File.IsRemote() && s.digest.known && (allComparable || s.id == "") {
			return nil
		}
	}
	archives, err := s.archivesTable(s.ctx)
	if err == nil {
		s.in(archives)
	}
	return err
}

func (s *search) in(tables ...*table) bool {
	for _, t := range tables {
		s.failure = cmp.Or(s.failure, t.failure)
	}
	if s.byID(tables) || s.byDate(tables) {
		return true
	}
	if s.digest.isSet() {
		return s.byDigest(tables, s.uri) || s.byDigest(tables, "") || s.byHashing(tables)
	}
	return s.notModified && !s.namesRecord() && s.byLastWhole(tables)
}

func (s *search) byID(tables []*table) bool {
	if s.id == "" {
		return false
	}
	isNamed := func(rec *source.Record) bool { return bareID(rec.RecordID()) == s.id }
	for _, t := range tables {
		for _, key := range t.byID.run(hashOf(s.id)) {
			if s.try(t.entry(t.row(key), ""), isNamed) {
				return true
			}
		}
	}
	// An index has no IDs, but the record is most often a capture of the URI.
	for _, t := range tables {
		if len(t.byID) > 0 {
			continue
		}
		for _, e := range s.likely(t) {
			if s.try(e, isNamed) {
				return true
			}
		}
	}
	return false
}

// likely returns those entries of an index that it costs little to try for an ID.
func (s *search) likely(t *table) []Entry {
	const few = 4
	var entries []Entry
	switch {
	case !s.date.IsZero():
		return s.atDate([]*table{t})
	case s.digest.isSet():
		keys := t.withDigest(s.digest, s.uri)
		for _, key := range keys[:min(len(keys), few)] {
			entries = append(entries, t.entry(t.row(key), s.uri))
		}
	default:
		entries = s.latestBefore([]*table{t}, few)
	}
	return entries
}

// atDate returns the captures of the URI in the second that the revisit names, less those of other digests.
func (s *search) atDate(tables []*table) (entries []Entry) {
	second := s.date.Truncate(time.Second)
	from, to := second.UnixMicro(), second.Add(time.Second).UnixMicro()
	for _, t := range tables {
		keys := t.dated(s.uri, from, to)
		if len(keys) > shortSearch && s.digest.isSet() { // with a digest, no other revisit is followed
			keys = t.datedIn(t.payloadsWithout(noAlgorithm), s.uri, from, to)
		}
		for _, key := range keys {
			r := t.row(key)
			differs := s.digest.known && r.algorithm == algorithmOf(s.digest) && r.digest != hashOf(s.digest.sum)
			if e := t.entry(r, s.uri); !differs && e.Place != s.revisit.Place() {
				entries = append(entries, e)
			}
		}
	}
	s.sortByPlace(entries)
	return entries
}

func (s *search) byDate(tables []*table) bool {
	if s.date.IsZero() {
		return false
	}
	entries := s.atDate(tables)
	// Many revisits leave out the fraction of a second, so the exact date only comes first.
	isExact := func(rec *source.Record) bool { return s.hasURI(rec) && dateOf(rec).Equal(s.date) }
	if len(entries) > 1 && slices.ContainsFunc(entries, func(e Entry) bool { return s.try(e, isExact) }) {
		return true
	}
	return slices.ContainsFunc(entries, func(e Entry) bool { return s.try(e, s.hasURI) })
}

func (s *search) hasURI(rec *source.Record) bool { return rec.TargetURI() == s.uri }

func (s *search) byDigest(tables []*table, uri string) bool {
	if s.digest.isOfNothing() {
		return false // any record would do, and its header would be taken for the revisit's
	}
	return slices.ContainsFunc(tables, func(t *table) bool { return s.byDigestIn(t, uri) })
}

type digestAndURI struct {
	digest payloadDigest
	uri    string
}

// A partialRun is many captures at the start of those with a digest, none of which has the whole payload.
type partialRun struct {
	length    int
	truncated *Entry // the first that has a part of it
}

func (s *search) byDigestIn(t *table, uri string) bool {
	keys := t.withDigest(s.digest, uri)
	var run partialRun
	if len(keys) > shortSearch {
		run, _ = t.partial.load(digestAndURI{s.digest, uri})
	}
	earlier, failure := s.truncated, s.failure
	s.truncated, s.failure = run.truncated, nil
	for run.length < len(keys) && !s.tryPayload(t.entry(t.row(keys[run.length]), "")) {
		run.length++
	}
	if run.length > shortSearch && s.failure == nil {
		t.partial.keep(digestAndURI{s.digest, uri}, partialRun{run.length, s.truncated})
	}
	s.truncated, s.failure = cmp.Or(earlier, s.truncated), cmp.Or(s.failure, failure)
	return run.length < len(keys)
}

// byHashing tries the captures of the URI that have no digest of the revisit's algorithm.
func (s *search) byHashing(tables []*table) bool {
	if !s.digest.known {
		return false
	}
	tries := 0
	for _, t := range tables {
		unhashed := t.payloadsWithout(algorithmOf(s.digest))
		for _, key := range slices.Backward(t.datedIn(unhashed, s.uri, noDate, endOfSecond(s.revisit))) {
			tries++
			if tries > maxHashed {
				return false
			}
			if s.tryPayload(t.entry(t.row(key), "")) {
				return true
			}
		}
	}
	return false
}

// endOfSecond returns the first microsecond after the second of a record's date.
func endOfSecond(rec *source.Record) int64 {
	date := dateOf(rec)
	if date.IsZero() {
		return math.MaxInt64
	}
	return date.Truncate(time.Second).Add(time.Second).UnixMicro()
}

// open returns the record of an entry, or nil if it cannot be read.
func (s *search) open(e Entry) *source.Record {
	rec, err := s.openCandidate(s.ctx, e)
	if err != nil {
		s.failure = err
	}
	return rec
}

// try takes the record of an entry if it is the one that the revisit names, and its payload can be the right one.
func (s *search) try(e Entry, isNamed func(*source.Record) bool) bool {
	rec := s.open(e)
	if rec == nil {
		return false
	}
	if !isNamed(rec) || digestOf(rec.Record).contradicts(s.digest) {
		rec.Close()
		return false
	}
	if isRevisit(rec) {
		defer rec.Close()
		return !s.digest.isSet() && s.follow(rec)
	}
	return s.take(rec, !s.digest.known || s.compare(rec) != otherPayload)
}

// tryPayload takes the record of an entry if it has the revisit's payload, whole.
func (s *search) tryPayload(e Entry) bool {
	rec := s.open(e)
	if rec == nil {
		return false
	}
	likeness := s.compare(rec)
	if likeness == samePart && s.truncated == nil {
		s.truncated = &e
	}
	return s.take(rec, likeness == sameWhole)
}

func (s *search) take(rec *source.Record, fits bool) bool {
	if fits {
		s.found = rec
	} else {
		rec.Close()
	}
	return fits
}

// follow takes the original of another revisit.
func (s *search) follow(revisit *source.Record) bool {
	ref, err := referenceOf(revisit.Record)
	if err != nil {
		return false
	}
	if s.depth >= maxChain {
		if !ref.notModified || s.depth > 2*maxChain {
			return false
		}
		ref.id, ref.date = "", time.Time{} // a run of 304s, each of which names the one before
	}
	next := &search{Collection: s.Collection, reference: ref, ctx: s.ctx, revisit: revisit, depth: s.depth + 1}
	err = next.run()
	s.found, s.failure = next.found, cmp.Or(err, next.failure, s.failure)
	if s.found != nil {
		s.via = append(next.via, revisit.Place())
	}
	return s.found != nil
}

func (s *search) missing() error {
	var text strings.Builder
	for _, name := range []string{
		warc.HeaderRefersTo, warc.HeaderRefersToTargetURI, warc.HeaderRefersToDate, warc.HeaderPayloadDigest,
	} {
		if value := s.revisit.Header.Get(name); value != "" {
			fmt.Fprintf(&text, "; %s is %.200q", name, value)
		}
	}
	// The failure goes in as text: it is not this record's error.
	switch {
	case s.failure == nil:
		return fmt.Errorf("%w%s", ErrNoOriginal, text.String())
	case errors.Is(s.failure, errors.ErrUnsupported):
		return fmt.Errorf("%w%s; it may be in %s", ErrNoOriginal, text.String(), s.failure.Error())
	}
	return fmt.Errorf("%w%s; %w: %s", ErrNoOriginal, text.String(), ErrUnread, s.failure.Error())
}
