package selection

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/source"
)

// The planner turns the predicate into ranges of files. It takes every line of the
// indexes whose record may match. The record itself is then put to the predicate,
// and compared with its line, so an index can change the speed but not the answer.

// locate sets the ranges that the selection is limited to, if any.
func (r *rule) locate(ctx context.Context) error {
	asked := source.Tidy(slices.Clone(r.s.Ranges))
	if r.index != nil {
		if err := r.readIndexes(ctx, asked); err != nil {
			return err
		}
	}
	if r.ranges == nil && len(asked) > 0 {
		r.ranges = map[*source.File][]source.Range{}
		for _, f := range r.src.Files {
			r.ranges[f] = asked
		}
	}
	// The rest of a capture is in no CDX, and not worth downloading a whole file for.
	needsNeighbours := r.wholeCaptures && !slices.ContainsFunc(r.src.Files, (*source.File).IsRemote)
	r.seeks = r.ranges != nil && !r.s.Invert && len(r.ordinals) == 0 && !needsNeighbours
	r.seeksRuns = r.seeks && (r.lines == nil || r.lines.hasRuns)
	if !r.seeks { // which reports a wrong offset by itself
		for _, wanted := range asked {
			r.offsets[wanted.Offset] = r.newRequest("offset", strconv.FormatInt(wanted.Offset, 10))
		}
	}
	return nil
}

func (r *rule) readIndexes(ctx context.Context, asked []source.Range) (err error) {
	hasFiles := len(r.src.Files) > 0
	if r.s.Invert && !hasFiles {
		if r.src.Files, err = r.index.Archives(ctx); err != nil {
			return err
		}
	}
	if r.s.Invert && r.hasTests() {
		return nil // every record is read, and one that the index lacks must not slip through
	}
	r.lines = &located{byFile: map[*source.File][]line{}, postKeys: map[source.Place]string{}}
	add := func(e cdx.Entry) error {
		isAskedFor := len(asked) == 0 || e.IsRange() || e.Place().In(asked)
		if !isAskedFor || !r.mayMatch(e) {
			return nil
		}
		if r.offerLine(e) {
			r.lines.addFile(e.File)
			return nil
		}
		r.lines.add(e, r.hasPostKeys)
		r.noteCandidate(e)
		return nil
	}
	for _, query := range r.queries() {
		if err := r.index.Locate(ctx, query, add); err != nil {
			return err
		}
	}
	r.ranges = r.lines.ranges()
	if len(asked) > 0 && r.lines.hasRuns {
		r.narrowRuns(asked)
	}
	if !hasFiles && !r.s.Invert {
		for f := range r.ranges {
			r.src.Files = append(r.src.Files, f)
		}
		slices.SortFunc(r.src.Files, func(a, b *source.File) int { return strings.Compare(a.Name, b.Name) })
	}
	return nil
}

// narrowRuns leaves, of the ranges that were asked for, those that start in a run of an .idx.
func (r *rule) narrowRuns(asked []source.Range) {
	for f, runs := range r.ranges {
		r.ranges[f] = slices.DeleteFunc(slices.Clone(asked), func(wanted source.Range) bool {
			return !source.Place{Offset: wanted.Offset}.In(runs)
		})
	}
}

// query returns one that finds every line for which mayMatch holds.
func (o *Outcome) query() (q cdx.Query) {
	for _, r := range o.requests {
		switch r.kind {
		case "URL":
			q.URLs = append(q.URLs, withScheme(r.value))
		case "prefix":
			q.Prefixes = append(q.Prefixes, withScheme(r.value))
		case "domain":
			q.Domains = append(q.Domains, r.value)
		}
	}
	// A record must pass each test, so the narrowest will do.
	switch {
	case q.URLs != nil:
		return cdx.Query{URLs: q.URLs}
	case q.Prefixes != nil:
		return cdx.Query{Prefixes: q.Prefixes}
	}
	return q
}

// queries adds the keys of attachments, for a job that takes them with their pages.
func (r *rule) queries() []cdx.Query {
	q := r.query()
	if !r.wholeCaptures || len(q.URLs)+len(q.Prefixes)+len(q.Domains) == 0 {
		return []cdx.Query{q}
	}
	return []cdx.Query{q, {From: "file:", To: "file;"}, {From: "urn:", To: "urn;"}}
}

// mayMatch reports whether the record of an index's line may pass the predicate, before that is inverted.
// The line's digest proves nothing, since it may cover the chunk framing.
func (o *Outcome) mayMatch(e cdx.Entry) bool {
	if e.IsRange() {
		return true
	}
	if o.wholeCaptures && o.mayBeAttachment(e) {
		return true
	}
	return o.inPeriod(e.Time) && o.mayHaveURI(e) && o.mayHaveHTTP(e)
}

func (p *predicate) mayBeAttachment(e cdx.Entry) bool {
	if page := pageInURN(e.URL); page != "" {
		_, ok := p.testURI(nil, page, "")
		return ok
	}
	return strings.HasPrefix(e.URL, "file:")
}

func (p *predicate) mayHaveURI(e cdx.Entry) bool {
	// An index escapes spaces, and spells the same in UTF-8 what was in Latin-1.
	if e.URL == "" || len(p.patterns) > 0 && !isASCII(e.URL) {
		return true
	}
	if _, ok := p.testURI(nil, e.URL, e.Key); ok || len(p.urls[e.Key]) > 0 {
		return true
	}
	_, ok := p.testURI(nil, strings.ReplaceAll(e.URL, "%20", " "), e.Key)
	return ok
}

func (p *predicate) mayHaveHTTP(e cdx.Entry) bool {
	if e.MediaType == cdx.RevisitType || e.MediaType == "" {
		return true
	}
	if e.Status != "" && !matchesAny(p.statuses, e.Status) {
		return false
	}
	return matchesAny(p.mediaTypes, strings.ToLower(e.MediaType))
}

// located is the lines that the planner has taken, in 40 bytes each.
type located struct {
	byFile   map[*source.File][]line // sorted by offset, once all are added
	postKeys map[source.Place]string
	hasRuns  bool // some are lines of an .idx
}

type line struct {
	source.Range
	outline capture.Outline
	index   *source.File
}

func (l *located) add(e cdx.Entry, keepKey bool) {
	taken := line{Range: source.Range{Offset: e.Offset, Length: max(e.Length, 0)}, index: e.Index}
	if e.IsRange() {
		l.hasRuns = true
	} else {
		taken.outline = e.Capture().Outline()
	}
	l.byFile[e.File] = append(l.byFile[e.File], taken)
	if keepKey {
		l.postKeys[e.Place()] = strings.Clone(e.Key)
	}
}

// addFile makes f an input, even if none of its records is read.
func (l *located) addFile(f *source.File) {
	if _, ok := l.byFile[f]; !ok {
		l.byFile[f] = nil
	}
}

func (l *located) ranges() map[*source.File][]source.Range {
	all := make(map[*source.File][]source.Range, len(l.byFile))
	for f, lines := range l.byFile {
		slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.Offset, b.Offset) })
		ranges := make([]source.Range, len(lines))
		for i := range lines {
			ranges[i] = lines[i].Range
		}
		all[f] = source.Tidy(ranges)
	}
	return all
}

// from returns the lines of a file that start at a place or after it.
func (l *located) from(at source.Place) []line {
	lines := l.byFile[at.File]
	byOffset := func(x line, offset int64) int { return cmp.Compare(x.Offset, offset) }
	i, _ := slices.BinarySearchFunc(lines, at.Offset, byOffset)
	return lines[i:]
}

func (l *located) indexAt(at source.Place) string {
	if lines := l.from(at); len(lines) > 0 {
		return lines[0].index.String()
	}
	return ""
}

// verify fails if a line for the record's place describes another. It returns the line's key, if that was kept.
func (l *located) verify(rec *source.Record) (key string, _ error) {
	at := rec.Place()
	if l == nil || at.Skip > 0 {
		return "", nil
	}
	for _, x := range l.from(at) {
		if x.Offset != at.Offset {
			break
		}
		if err := x.outline.Check(rec); err != nil {
			err.Index = x.index.String()
			return "", err
		}
	}
	return l.postKeys[at], nil
}
