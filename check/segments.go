package check

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
)

// A segment is one of the records into which a large one was cut (§7).
type segment struct {
	file   *file
	offset int64
	id     id

	number int64
	size   int64
	total  int64 // of the series if this is its last, and otherwise -1
	uri    string
}

// A seriesSet holds the segments of each record. They may come in any order, and
// from any file, so they are judged at the end.
type seriesSet struct {
	byOrigin map[idKey]int // in all
	all      [][]segment
}

func (s *seriesSet) add(f *file, x *inspection) {
	h := x.rec.Header
	number, err := strconv.ParseInt(h.Get(warc.HeaderSegmentNumber), 10, 64)
	if err != nil || !mayBeSegment(x.typ, number) {
		return // checkFields has reported it
	}
	origin := x.id
	if number > 1 {
		origin = newID(h.Get(warc.HeaderSegmentOriginID))
	}
	total, err := strconv.ParseInt(h.Get(warc.HeaderSegmentTotalLength), 10, 64)
	if err != nil {
		total = -1
	}
	i, known := s.byOrigin[origin.key]
	if !known {
		if s.byOrigin == nil {
			s.byOrigin = map[idKey]int{}
		}
		i = len(s.all)
		s.byOrigin[origin.key] = i
		s.all = append(s.all, nil)
	}
	s.all[i] = append(s.all[i], segment{
		file: f, offset: x.at.Offset, id: x.id,
		number: number, size: x.at.Size, total: total, uri: strings.Clone(x.rec.TargetURI()),
	})
	f.hasSegments = true
}

// mayBeSegment reports whether a record of a type may have a segment number: all but the first are continuations.
func mayBeSegment(typ string, number int64) bool {
	if typ == warc.TypeContinuation {
		return number > 1
	}
	return number == 1
}

func (c *checker) judgeSegments() {
	for _, series := range c.series.all {
		slices.SortStableFunc(series, func(a, b segment) int { return cmp.Compare(a.number, b.number) })
		if series[0].number == 1 { // otherwise there is a dangling reference to it
			c.judgeSeries(series)
		}
	}
}

// judgeSeries reports the first thing that is wrong with the sorted segments of a record.
func (c *checker) judgeSeries(series []segment) {
	report := func(s segment, finding Finding, expected, actual string) {
		finding.Offset, finding.RecordID = s.offset, s.id.String()
		finding.Expected, finding.Actual = expected, actual
		c.report(s.file, finding)
	}
	first, size := series[0], series[0].size
	for i, s := range series[1:] {
		before := series[i]
		switch {
		case s.uri != first.uri:
			const format = "segment %d has the target URI %.200q, but the first has %.200q"
			report(s, segments.Finding(format, s.number, s.uri, first.uri), first.uri, s.uri)
		case s.number == before.number:
			report(s, segments.Finding("another record is segment %d too", s.number), "", "")
		case before.total >= 0:
			report(s, segments.Finding("segment %d follows the one with WARC-Segment-Total-Length", s.number), "", "")
		case s.number > before.number+1:
			report(first, missingSegment.Finding("segment %d is not among the inputs", before.number+1), "", "")
		default:
			size += s.size
			continue
		}
		return
	}
	switch last := series[len(series)-1]; {
	case last.total < 0:
		const format = "no segment has WARC-Segment-Total-Length, so segment %d is not among the inputs"
		report(first, missingSegment.Finding(format, last.number+1), "", "")
	case last.total != size:
		finding := segments.Finding("WARC-Segment-Total-Length is %d, but the segments have %d bytes", last.total, size)
		report(last, finding, strconv.FormatInt(last.total, 10), strconv.FormatInt(size, 10))
	}
}
