package selection

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/source"
)

// This file takes or drops captures whole.
//
// One pass notes whether each record matches, and what it points at. Records that
// WARC-Concurrent-To or a segment's origin join are one capture, however far apart they
// are, and it matches if any of them does. What was derived from a capture, such as its
// text or a screenshot, then matches if that does, but not the other way round.
// Last, a warcinfo is kept if a record after it is, or one that names it.

// A note is what the pass learns of a record's place among the others.
type note struct {
	id         uint64 // a hash; 0 for none
	uri        uint64 // likewise
	minute     uint32 // of its date
	capture    int32  // a record of the same capture, or its own number
	isWarcinfo bool
	matches    bool
}

// A verdict is what remains of that for the job.
type verdict struct {
	offset, skip int64
	fingerprint  fingerprint
	keep         bool
}

// A link is a record's mention of another: by the hash of its ID, or for an attachment of its URI.
type link struct {
	to   uint64
	from int32
	kind linkKind
}

type linkKind uint8

const (
	sameCapture linkKind = iota
	derivedFrom
	attachedTo
	describedBy // a warcinfo
)

// A survey is the notes of all records, in the order of reading.
type survey struct {
	notes       []note
	verdicts    []verdict // one for each note
	links       []link
	files       map[*source.File][2]int // where its notes start and end
	hasSegments bool                    // a first segment matches

	warcinfos    map[uint64]int32 // by the hash of the ID
	lastWarcinfo uint64
	farWarcinfos [][2]int32 // records, each with an earlier warcinfo that it names
}

func (r *rule) narrowToCaptures(ctx context.Context) error {
	r.src.Spool()
	filter := r.filter()
	s, err := r.survey(ctx, filter)
	if err != nil {
		return err
	}
	if s.hasSegments && r.index != nil && filter.Whole { // its continuations may be in any archive
		if r.src.Files, err = r.allArchives(ctx); err != nil {
			return err
		}
		filter.Ranges = nil
		if s, err = r.survey(ctx, filter); err != nil {
			return err
		}
	}
	s.joinCaptures()
	s.spreadMatches()
	s.decide(r.s.Invert)
	filter.Keep = func(rec *source.Record) (bool, error) {
		keep, err := s.keeps(rec, r.s.Invert)
		if err == nil || !rec.Rebuilt {
			return keep, err
		}
		takes, err := r.takes(ctx, rec) // the survey could not read it, so it stands alone
		return takes != r.s.Invert, err
	}
	r.src.Narrow(filter)
	return nil
}

func (r *rule) allArchives(ctx context.Context) ([]*source.File, error) {
	if len(r.index.Files) > 0 {
		return r.index.Files, nil
	}
	return r.index.Archives(ctx)
}

func hashOf(text string) uint64 {
	if text == "" {
		return 0
	}
	return maphash.String(seed, text) | 1
}

type observation struct {
	note
	verdict
	file      *source.File
	links     []link
	isSegment bool
}

func (r *rule) survey(ctx context.Context, filter source.Filter) (*survey, error) {
	s := &survey{files: map[*source.File][2]int{}, warcinfos: map[uint64]int32{}}
	pass := r.newPass(filter, new(firstPass))
	work := func(rec *source.Record) (observation, error) {
		x := observe(rec)
		var err error
		x.matches, err = r.takes(ctx, rec)
		if _, isProblem := err.(*source.Error); !isProblem {
			err = nil // a header that cannot be read matches nothing, and the job meets any damage
		}
		return x, err
	}
	return s, source.Run(ctx, pass, work, s.add)
}

func observe(rec *source.Record) observation {
	at := rec.Place()
	x := observation{file: rec.File, isSegment: rec.Header.Has(warc.HeaderSegmentNumber)}
	x.verdict = verdict{offset: at.Offset, skip: at.Skip, fingerprint: fingerprintOf(rec)}
	x.isWarcinfo = rec.Type() == warc.TypeWarcinfo
	x.id = hashOf(canonicalID(rec.RecordID()))
	if x.isWarcinfo {
		return x
	}
	if rec.HasPayload() {
		x.uri = hashOf(rec.TargetURI())
	}
	if date, err := rec.Date(); err == nil {
		x.minute = uint32(date.Unix() / 60)
	}
	addLinks := func(field string, kind linkKind) {
		for _, id := range rec.Header.Values(field) {
			x.links = append(x.links, link{to: hashOf(canonicalID(id)), kind: kind})
		}
	}
	addLinks(warc.HeaderWarcinfoID, describedBy)
	addLinks(warc.HeaderConcurrentTo, sameCapture)
	addLinks(warc.HeaderSegmentOriginID, sameCapture)
	if rec.Type() != warc.TypeRevisit {
		addLinks(warc.HeaderRefersTo, derivedFrom)
	}
	if page := pageOf(rec); page != "" {
		x.links = append(x.links, link{to: hashOf(page), kind: attachedTo})
	}
	return x
}

func (s *survey) add(x observation) error {
	number := len(s.notes)
	x.capture = int32(number)
	if x.isWarcinfo {
		s.warcinfos[x.id], s.lastWarcinfo = int32(number), x.id
		x.id = 0 // it is a part of no capture
	}
	s.notes, s.verdicts = append(s.notes, x.note), append(s.verdicts, x.verdict)
	for _, l := range x.links {
		l.from = int32(number)
		if l.kind != describedBy {
			s.links = append(s.links, l)
		} else if info, ok := s.warcinfos[l.to]; ok && l.to != s.lastWarcinfo {
			s.farWarcinfos = append(s.farWarcinfos, [2]int32{l.from, info})
		}
	}
	span, known := s.files[x.file]
	if !known || span[1] != number { // a file that is given twice keeps its later notes
		span[0] = number
	}
	s.files[x.file] = [2]int{span[0], number + 1}
	s.hasSegments = s.hasSegments || x.isSegment && x.matches
	return nil
}

// captureOf returns the number of the record that stands for the capture of another.
func (s *survey) captureOf(n int32) int32 {
	for s.notes[n].capture != n {
		next := s.notes[n].capture
		s.notes[n].capture = s.notes[next].capture
		n = next
	}
	return n
}

// nearest returns a function that finds, of the records with a hash, the one whose position is nearest.
func (s *survey) nearest(hash func(n int32) uint64, position func(n int32) int64) func(link) (int32, bool) {
	sorted := make([]int32, 0, len(s.notes))
	for n := range int32(len(s.notes)) {
		if hash(n) != 0 {
			sorted = append(sorted, n)
		}
	}
	slices.SortFunc(sorted, func(a, b int32) int {
		return cmp.Or(cmp.Compare(hash(a), hash(b)), cmp.Compare(position(a), position(b)), cmp.Compare(a, b))
	})
	return func(l link) (best int32, found bool) {
		at := position(l.from)
		distance := func(n int32) int64 { return max(position(n)-at, at-position(n)) }
		after, _ := slices.BinarySearchFunc(sorted, l, func(n int32, l link) int {
			return cmp.Or(cmp.Compare(hash(n), l.to), cmp.Compare(position(n), at))
		})
		for _, n := range sorted[max(after-1, 0):min(after+1, len(sorted))] {
			if hash(n) == l.to && (!found || distance(n) < distance(best)) {
				best, found = n, true
			}
		}
		return best, found
	}
}

// joinCaptures follows the links. It leaves those of derived records,
// with the number of their origin in place of a hash.
func (s *survey) joinCaptures() {
	byID := s.nearest(func(n int32) uint64 { return s.notes[n].id }, func(n int32) int64 { return int64(n) })
	var byURI func(link) (int32, bool)
	derived := s.links[:0]
	for _, l := range s.links {
		find := byID
		if l.kind == attachedTo {
			if byURI == nil {
				minute := func(n int32) int64 { return int64(s.notes[n].minute) }
				byURI = s.nearest(func(n int32) uint64 { return s.notes[n].uri }, minute)
			}
			find = byURI
		}
		to, found := find(l)
		if found && l.kind == sameCapture {
			s.notes[s.captureOf(l.from)].capture = s.captureOf(to)
		} else if found {
			derived = append(derived, link{from: l.from, to: uint64(to)})
		}
	}
	s.links = derived
}

// spreadMatches makes the record that stands for a capture match if any of it does, or what it was derived from.
func (s *survey) spreadMatches() {
	for n := range s.notes {
		if s.notes[n].matches {
			s.notes[s.captureOf(int32(n))].matches = true
		}
	}
	const generations = 4 // of records that are derived from derived ones
	for range generations {
		for _, l := range s.links {
			if s.notes[s.captureOf(int32(l.to))].matches {
				s.notes[s.captureOf(l.from)].matches = true
			}
		}
	}
	s.links = nil
}

func (s *survey) decide(invert bool) {
	isNeeded := false // a record is kept between here and the next warcinfo
	for n := len(s.notes) - 1; n >= 0; n-- {
		x := &s.verdicts[n]
		x.keep = s.notes[s.captureOf(int32(n))].matches != invert
		if s.notes[n].isWarcinfo {
			x.keep = x.keep || isNeeded
			continue
		}
		if n+1 < len(s.notes) && s.notes[n+1].isWarcinfo {
			isNeeded = false
		}
		isNeeded = isNeeded || x.keep
	}
	for _, pair := range s.farWarcinfos {
		if s.verdicts[pair[0]].keep {
			s.verdicts[pair[1]].keep = true
		}
	}
	s.notes, s.farWarcinfos = nil, nil
}

// keeps returns the decision on a record, if it is the one that the survey saw in its place.
func (s *survey) keeps(rec *source.Record, invert bool) (bool, error) {
	span := s.files[rec.File]
	verdicts := s.verdicts[span[0]:span[1]]
	i, found := slices.BinarySearchFunc(verdicts, rec.Place(), func(x verdict, at source.Place) int {
		return cmp.Or(cmp.Compare(x.offset, at.Offset), cmp.Compare(x.skip, at.Skip))
	})
	switch {
	case found && verdicts[i].fingerprint.fits(rec):
		return verdicts[i].keep, nil
	case !found && rec.ARC && !rec.HasPayload():
		return invert, nil // a conversion keeps the bytes between records in one of its own
	}
	return false, changed(rec)
}
