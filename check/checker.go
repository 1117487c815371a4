package check

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/internal/stream"
	"github.com/go-filesystems/warc/source"
)

// A checker runs one check.
//
// Workers inspect each record by itself. The checker takes their inspections in
// order, and applies the rules about several records. What a later file could
// still settle stays open, and holds back the summaries from its file on.
type checker struct {
	Options
	source     *source.Source
	collection *capture.Collection // for the search for originals

	files      []*file
	current    *file // nil between files
	summarised int   // how many of files

	ids      map[idKey]owner
	payloads map[payloadKey]struct{} // of the captures that hold theirs
	series   seriesSet

	deviations []Finding // since the last record, whose ID they lack so far
	exchange   exchange
}

// A file is what a checker knows of one input.
type file struct {
	*source.File
	number  uint32 // in checker.files
	summary Summary
	failed  bool // not all of it could be read

	references  []reference  // to records that have not been seen
	revisits    []payloadKey // of payloads that have not been seen
	sweepAt     int          // how many of those two there may be before the next sweep
	hasSegments bool
}

// isOpen reports whether the rest of the collection can still change the file's findings.
func (f *file) isOpen() bool { return len(f.references)+len(f.revisits) > 0 || f.hasSegments }

func newChecker(o Options, src *source.Source, c *capture.Collection) *checker {
	return &checker{
		Options: o, source: src, collection: c,
		ids: map[idKey]owner{}, payloads: map[payloadKey]struct{}{},
	}
}

func (c *checker) run(ctx context.Context, files []*source.File) error {
	pass := source.Pass{
		Source: c.source, Files: files, Lenient: true, Hash: c.Hash,
		OnProblem: c.addProblem, OnFile: c.endFile,
	}
	if err := source.Run(ctx, pass, c.inspect, c.addRecord); err != nil {
		return err
	}
	c.judgeReferences()
	c.judgeSegments()
	c.ids = nil // the search needs the room
	if err := c.searchOriginals(ctx); err != nil {
		return err
	}
	for c.summarised < len(c.files) {
		c.summariseNext()
	}
	return nil
}

// enter makes f the current file, at its first record or problem.
func (c *checker) enter(f *source.File) {
	if c.current == nil {
		c.current = &file{File: f, number: uint32(len(c.files)), summary: Summary{File: f.String()}}
		c.files = append(c.files, c.current)
	}
}

func (c *checker) report(f *file, findings ...Finding) {
	for _, finding := range findings {
		c.Report(&f.summary, finding)
	}
}

func (c *checker) addRecord(x *inspection) error {
	c.enter(x.rec.File)
	f := c.current
	c.report(f, c.exchange.next(x)...)
	c.reportDeviations(x.at.Offset, x.recordID)
	c.link(x)
	c.report(f, x.findings...)
	f.summary.Records++
	f.summary.Digests += x.verified
	if c.OnRecord != nil {
		c.OnRecord(x.rec)
	}
	return nil
}

func (c *checker) addProblem(e *source.Error) error {
	const maxWaiting = 100
	c.enter(e.File)
	finding := findingOf(e)
	if e.Kind == source.Deviation && len(c.deviations) < maxWaiting {
		c.deviations = append(c.deviations, finding)
		return nil
	}
	c.report(c.current, c.exchange.end()...)
	c.reportDeviations(finding.Offset, finding.RecordID)
	c.report(c.current, finding)
	if e.Kind == source.Failure {
		c.current.failed = true
	}
	return nil
}

// reportDeviations gives an ID to those of the waiting findings that are about the record at an offset.
func (c *checker) reportDeviations(offset int64, recordID string) {
	for i := range c.deviations {
		if c.deviations[i].Offset == offset {
			c.deviations[i].RecordID = recordID
		}
	}
	c.report(c.current, c.deviations...)
	c.deviations = c.deviations[:0]
}

func (c *checker) endFile(ended *source.File, stored source.Summary) error {
	c.enter(ended)
	f := c.current
	c.report(f, c.exchange.end()...)
	c.reportDeviations(-1, "")
	if f.summary.Records+f.summary.Errors == 0 && !f.failed {
		c.report(f, empty.Finding("%s", empty.Summary))
	}
	f.summary.Size, f.summary.SHA256 = stored.Size, hex.EncodeToString(stored.SHA256)
	c.sweep(f)
	c.current = nil
	if !f.isOpen() && c.summarised == int(f.number) {
		c.summariseNext()
	}
	return nil
}

func (c *checker) summariseNext() {
	f := c.files[c.summarised]
	c.summarised++
	if c.OnSummary != nil {
		c.OnSummary(f.File, f.summary)
	}
}

// findingOf turns what a reader has met into a finding.
func findingOf(problem *source.Error) Finding {
	e, ok := errors.AsType[*warc.Error](problem.Err)
	if !ok {
		e = &warc.Error{Err: problem.Err}
	}
	rule := ruleOf(problem.Kind, e)
	finding := rule.Finding("%v", problem.File.Unnamed(e.Err))
	if e.Err == io.ErrUnexpectedEOF {
		finding.Message = truncated.Summary
	}
	if e.Suspect > 0 {
		finding.Message += fmt.Sprintf("; the %d records before it are in the same member", e.Suspect)
	}
	if e.Recovered {
		finding.Message += fmt.Sprintf("; bytes %d to %d cannot be read", e.Offset, e.Resume)
	}
	finding.Offset, finding.RecordID = e.Offset, problem.Header.Get(warc.HeaderRecordID)
	return finding
}

func ruleOf(kind source.Kind, e *warc.Error) *Rule {
	for _, rule := range deviations {
		if rule.Name == string(e.Deviation) {
			return rule
		}
	}
	switch {
	case errors.Is(e, stream.ErrWindow):
		return zstdWindow
	case errors.Is(e, warc.ErrCorrupt):
		return compression
	case kind == source.Failure:
		return unreadable
	case errors.Is(e, io.ErrUnexpectedEOF):
		return truncated
	}
	return framing
}
