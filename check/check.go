// Package check validates archives, in one pass and on all cores.
package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/ordered"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/source"
)

// A Finding is one breach of a Rule.
type Finding struct {
	File     string   `json:"file"`
	Offset   int64    `json:"offset"`
	RecordID string   `json:"id,omitempty"`
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Section  string   `json:"section"`
	Message  string   `json:"message"`
	Expected string   `json:"expected,omitempty"`
	Actual   string   `json:"actual,omitempty"`
}

// A Summary is the outcome for one file.
type Summary struct {
	File     string `json:"file"`
	Records  int    `json:"records"`
	Digests  int    `json:"digests_verified"`
	Errors   int    `json:"errors"`
	Warnings int    `json:"warnings"`
}

// File checks f, with the settings of src, and passes each finding to report.
// They come in file order, except that dangling references come last.
// Damage and I/O failures are findings: the error is only that of ctx.
func File(ctx context.Context, src *source.Source, f *source.File, report func(Finding)) (Summary, error) {
	c := &checker{
		report: report, codecs: src.Options.Codecs, summary: Summary{File: f.String()},
		queue: ordered.New[*batch](src.Options.Workers), batch: new(batch),
		links: links{offsets: map[[16]byte]int64{}, series: map[string]*series{}},
	}
	s := source.Pass{Source: src, Files: []*source.File{f}, Lenient: true}
	s.OnProblem = func(e *source.Error) error { c.flaw(e.Err, e.RecordID); return nil }
	if err := s.Each(ctx, c.add); err != nil {
		return c.summary, err
	}
	c.enqueue(&inspection{}) // for the flaws after the last record
	for c.submit(); c.queue.Len() > 0; {
		c.collect()
	}
	for _, ref := range c.links.dangling() {
		x := inspection{}
		x.add(danglingTarget, "", ref.to.String(), "%s names %.200q, which is not in this file", referenceFields[ref.field], ref.to)
		x.findings[0].Offset, x.findings[0].RecordID = ref.offset, ref.from.String()
		c.emit(x.findings)
	}
	if c.summary.Records+c.summary.Errors == 0 {
		c.emit([]Finding{newFinding(empty, empty.Summary)})
	}
	return c.summary, nil
}

func newFinding(rule *Rule, message string) Finding {
	return Finding{Rule: rule.Name, Severity: rule.Severity, Section: rule.Section, Message: message}
}

// An inspection is the work on one record.
type inspection struct {
	rec        *warc.Record // nil if there are only findings
	at         warc.Position
	block      []byte
	headerSize int
	streamed   bool // the block has been checked already

	recordID   string
	id         id
	references []reference
	findings   []Finding
	verified   int
}

func (x *inspection) add(rule *Rule, expected, actual, format string, args ...any) {
	f := newFinding(rule, fmt.Sprintf(format, args...))
	f.Offset, f.RecordID, f.Expected, f.Actual = x.at.Offset, x.recordID, expected, actual
	x.findings = append(x.findings, f)
}

func (x *inspection) run(codecs warc.Codecs) {
	x.checkFields()
	if !x.streamed {
		_ = x.checkBlock(spool.NewPeeker(x.block, nil), codecs) // memory does not fail
	}
	x.id = newID(x.recordID)
	for i, name := range referenceFields {
		for _, value := range slices.Compact(x.rec.Header.Values(name)) {
			x.references = append(x.references, reference{x.id, newID(value), x.at.Offset, uint8(i)})
		}
	}
}

// A batch is a worker's task.
type batch struct {
	inspections []*inspection
	blocks      []byte
	size        int
}

const batchSize = 256 << 10

type checker struct {
	report  func(Finding)
	codecs  warc.Codecs
	summary Summary
	links   links
	queue   *ordered.Queue[*batch]
	batch   *batch
	free    [][]byte
	flaws   []Finding // from the Reader, since the last record
}

func (c *checker) flaw(err error, id string) {
	e, ok := errors.AsType[*warc.Error](err)
	if !ok {
		e = &warc.Error{Err: err}
	}
	rule := unreadable
	switch i := slices.IndexFunc(deviations, func(r *Rule) bool { return r.Name == string(e.Deviation) }); {
	case i >= 0:
		rule = deviations[i]
	case errors.Is(e, warc.ErrCorrupt):
		rule = compression
	case errors.Is(e, warc.ErrSyntax), errors.Is(e, warc.ErrTooLarge):
		rule = framing
	case errors.Is(e, io.ErrUnexpectedEOF):
		rule = truncated
	}
	f := newFinding(rule, strings.Replace(e.Err.Error(), io.ErrUnexpectedEOF.Error(), truncated.Summary, 1))
	f.RecordID = id
	if f.Offset = e.Offset; e.Suspect > 0 {
		f.Message += fmt.Sprintf("; the %d records before it are in the same member", e.Suspect)
	}
	if e.Recovered {
		f.Message += fmt.Sprintf("; bytes %d to %d cannot be read", e.Offset, e.Resume)
	}
	if c.flaws = append(c.flaws, f); len(c.flaws) >= 100 {
		c.enqueue(&inspection{})
	}
}

func (c *checker) add(rec *source.Record) (err error) {
	x := &inspection{rec: rec.Record, recordID: rec.RecordID(), at: rec.Position(), headerSize: len(rec.RawHeader())}
	if x.streamed = x.at.Size > batchSize; x.streamed {
		err = x.checkBlock(rec, c.codecs)
	} else if x.block, err = rec.Peek(int(x.at.Size)); err == nil {
		x.block = c.keep(x.block)
	}
	if err == nil {
		err = rec.Finish()
	}
	for i := range c.flaws {
		if c.flaws[i].Offset == x.at.Offset {
			c.flaws[i].RecordID = x.recordID
		}
	}
	if err != nil {
		return err
	}
	// A zstd record may take several frames. A shared member is reported once.
	if x.at = rec.Position(); x.at.Skip == 0 && (x.at.Shared || x.at.Members > 1 && rec.Compression() == "gzip") {
		x.add(sharedMember, "", "", "%s, so not every record can be reached by its offset", sharedMember.Summary)
	}
	c.enqueue(x)
	return nil
}

// keep copies a block to where a worker can read it.
func (c *checker) keep(block []byte) []byte {
	b := c.batch
	if n := len(c.free); b.blocks == nil && n > 0 {
		b.blocks, c.free = c.free[n-1], c.free[:n-1]
	} else if b.blocks == nil {
		b.blocks = make([]byte, 0, 2*batchSize)
	}
	b.blocks = append(b.blocks, block...)
	b.size += len(block)
	return b.blocks[len(b.blocks)-len(block):]
}

func (c *checker) enqueue(x *inspection) {
	x.findings, c.flaws = append(c.flaws, x.findings...), nil
	c.batch.inspections = append(c.batch.inspections, x)
	if c.batch.size += 1<<10 + 400*len(x.findings); x.rec != nil {
		c.batch.size += x.headerSize + 32*len(x.rec.Header)
	}
	if size := c.batch.size; size >= batchSize {
		// Only a monstrous header makes a batch this large, and one at a time is enough.
		for c.submit(); size > 4*batchSize && c.queue.Len() > 0; {
			c.collect()
		}
	}
}

func (c *checker) submit() {
	b := c.batch
	c.batch = new(batch)
	c.queue.Push(func() *batch {
		for _, x := range b.inspections {
			if x.rec != nil {
				x.run(c.codecs)
			}
		}
		return b
	})
	if c.queue.Full() {
		c.collect()
	}
}

func (c *checker) collect() {
	b := c.queue.Pop()
	for _, x := range b.inspections {
		if x.rec != nil {
			c.links.add(x)
			c.summary.Records++
		}
		c.summary.Digests += x.verified
		c.emit(x.findings)
	}
	if b.blocks != nil {
		c.free = append(c.free, b.blocks[:0])
	}
}

func (c *checker) emit(findings []Finding) {
	for _, f := range findings {
		f.File, f.RecordID = c.summary.File, f.RecordID[:min(len(f.RecordID), 200)] // every finding repeats it
		if f.Severity == Error {
			c.summary.Errors++
		} else {
			c.summary.Warnings++
		}
		c.report(f)
	}
}
