package selection

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/source"
)

// A candidate is a capture that may be the one that stands for its URL.
type candidate struct {
	capture.Entry
	key         string      // in an index
	isSure      bool        // to match
	fingerprint fingerprint // if its record has been seen
}

// noteCandidate remembers a line under the URLs that it may answer.
func (r *rule) noteCandidate(e cdx.Entry) {
	if !r.wantsOne || e.IsRange() {
		return
	}
	c := candidate{Entry: e.Capture(), key: e.Key}
	answered, ok := r.testURI(nil, e.URL, e.Key)
	needsRecord := len(r.types)+len(r.ids)+len(r.digests)+len(r.patterns) > 0
	needsHTTP := len(r.statuses)+len(r.mediaTypes) > 0
	isRevisit := e.MediaType == cdx.RevisitType
	hasPayload := e.Status != "" || isRevisit // which only a status shows
	lacksHTTP := needsHTTP && (isRevisit || e.MediaType == "")
	c.isSure = ok && hasPayload && !needsRecord && !lacksHTTP
	if !ok {
		answered = r.urls[e.Key]
	}
	r.addCandidate(answered, c)
}

func (r *rule) addCandidate(answered []*request, c candidate) {
	if r.candidates == nil {
		r.candidates = map[*request][]candidate{}
	}
	for _, request := range answered {
		if request.kind == "URL" {
			r.candidates[request] = append(r.candidates[request], c)
		}
	}
}

// choose settles which capture is taken for each URL.
func (r *rule) choose(ctx context.Context) error {
	r.src.Spool()
	byIndex := r.lines != nil && !r.lines.hasRuns && len(r.ordinals) == 0
	var first firstPass
	if !byIndex {
		r.candidates = nil
		if err := r.scanCandidates(ctx, &first); err != nil {
			return err
		}
	}
	chosen := map[source.Place]fingerprint{}
	ranges := map[*source.File][]source.Range{}
	// After a scan, the job must read everything again if it needs other records, or has problems to report.
	needsOnlyChosen := r.s.One && !r.s.Invert && !r.wholeCaptures && !first.hadProblems
	canSeek := needsOnlyChosen || byIndex && r.seeks
	for _, request := range r.requests {
		if request.kind != "URL" {
			continue
		}
		best, err := r.chooseFor(ctx, request)
		if err != nil {
			return err
		}
		request.answered.Store(best != nil)
		if best != nil {
			chosen[best.Place] = best.fingerprint
			ranges[best.File] = append(ranges[best.File], source.Range{Offset: best.Offset, Length: best.Length})
			// A server that has only been read from the start may know no ranges.
			canSeek = canSeek && best.Skip == 0 && (r.seeks || !best.File.IsRemote())
		}
	}
	r.chosen, r.candidates = chosen, nil
	r.matched.Store(len(chosen) > 0)
	if canSeek {
		for f := range ranges {
			ranges[f] = source.Tidy(ranges[f])
		}
		r.ranges, r.seeks, r.seeksRuns = ranges, true, false
	} else {
		r.leaveOut(first.failed, ranges)
	}
	return nil
}

// leaveOut keeps the job from files whose failure has been reported, unless they have records to give.
func (r *rule) leaveOut(failed []*source.File, needed map[*source.File][]source.Range) {
	if len(failed) == 0 || r.s.Invert {
		return
	}
	if r.ranges == nil {
		r.ranges = map[*source.File][]source.Range{}
		for _, f := range r.src.Files {
			r.ranges[f] = everything
		}
	}
	for _, f := range failed {
		if needed[f] == nil {
			delete(r.ranges, f)
		}
	}
}

func (r *rule) scanCandidates(ctx context.Context, first *firstPass) error {
	work := func(rec *source.Record) (*source.Record, error) {
		if takes, err := r.takes(ctx, rec); !takes {
			return nil, err
		}
		return rec, rec.Finish()
	}
	emit := func(rec *source.Record) error {
		if rec == nil {
			return nil
		}
		e := capture.Entry{Place: rec.Place(), Length: rec.Position().Length, URI: strings.Clone(rec.TargetURI())}
		if date, err := rec.Date(); err == nil {
			e.Date = date
		}
		answered, _ := r.testKey(nil, e.URI, "")
		r.addCandidate(answered, candidate{Entry: e, isSure: true, fingerprint: fingerprintOf(rec)})
		return nil
	}
	return source.Run(ctx, r.newPass(r.filter(), first), work, emit)
}

// chooseFor returns the best capture that matches, or nil.
func (r *rule) chooseFor(ctx context.Context, url *request) (*candidate, error) {
	query := capture.Query{Key: cdx.TargetKey}
	if r.s.One {
		query.URL = withScheme(url.value)
	}
	if r.at != nil {
		query.From, query.To = r.at.start, r.at.end.Add(-time.Second)
	}
	candidates := r.candidates[url]
	entries := make([]capture.Entry, len(candidates))
	for i := range candidates {
		entries[i] = candidates[i].Entry
	}
	for tries := 0; len(entries) > 0; tries++ {
		if tries == maxTries {
			var err error
			if entries, err = r.matching(ctx, candidates, entries); err != nil || len(entries) == 0 {
				return nil, err
			}
		}
		e, err := r.collection.Choose(ctx, query, entries)
		var best *candidate
		if err == nil {
			best = &candidates[slices.IndexFunc(candidates, func(c candidate) bool { return c.Place == e.Place })]
			best, err = r.confirm(ctx, best)
		}
		if best != nil {
			return best, nil
		}
		if err != nil {
			if e.Place, err = r.passOver(err); err != nil {
				return nil, err
			}
		}
		before := len(entries)
		entries = slices.DeleteFunc(entries, func(x capture.Entry) bool { return x.Place == e.Place })
		if len(entries) == before {
			break
		}
	}
	return nil, nil
}

// maxTries is how many of the best candidates may fail to match before all the rest are tested.
// To go on choosing among them one by one would take quadratic time.
const maxTries = 16

// matching returns those of the entries, which are some of the candidates, whose records match.
func (r *rule) matching(ctx context.Context, candidates []candidate, entries []capture.Entry) ([]capture.Entry, error) {
	isLeft := make(map[source.Place]bool, len(entries))
	for _, e := range entries {
		isLeft[e.Place] = true
	}
	entries = entries[:0]
	for i := range candidates {
		if !isLeft[candidates[i].Place] {
			continue
		}
		c, err := r.confirm(ctx, &candidates[i])
		if err != nil {
			_, err = r.passOver(err)
		}
		if err != nil {
			return nil, err
		}
		if c != nil {
			entries = append(entries, c.Entry)
		}
	}
	return entries, nil
}

// confirm returns c if its record matches, and otherwise nil.
func (r *rule) confirm(ctx context.Context, c *candidate) (*candidate, error) {
	if c.isSure {
		answered, _ := r.testURI(nil, c.URI, c.key)
		r.note(answered)
		return c, nil
	}
	rec, err := r.src.Open(ctx, c.Place, c.Length)
	if problem, ok := err.(*source.Error); ok && problem.Kind == source.Damage {
		problem.Index = c.Index
	}
	if err != nil {
		return nil, err
	}
	defer rec.Close()
	if takes, err := r.takes(ctx, rec); !takes {
		return nil, err
	}
	return c, nil
}

// passOver reports a damaged candidate, as a scan would, and returns its place. Any other error ends the choice.
func (r *rule) passOver(err error) (source.Place, error) {
	problem, ok := err.(*source.Error)
	if !ok || !errors.Is(err, warc.ErrCorrupt) {
		return source.Place{}, err
	}
	at, _ := problem.Place()
	return at, r.src.Report(problem)
}
