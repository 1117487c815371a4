// Package convert rewrites archives: it recompresses, filters, merges, splits
// and repairs WARC files, and turns ARC into WARC and back.
//
// Output files appear only when the whole job has succeeded.
package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// ErrEmpty is the error of a job that has nothing to write.
var ErrEmpty = errors.New("there is no record to write, and an archive must have one")

// Options holds the settings of a job. The zero value writes one plain file.
type Options struct {
	Packer Packer
	// MaxSize, if set, splits the output into <prefix>--0000.warc.gz and so on.
	// Only a file of one capture is larger.
	MaxSize int64
	// ByDomain brings each domain's records together, and writes <prefix>.idx. It implies a MaxSize of 1 GB.
	ByDomain bool
	// Force replaces files that exist, unless they are inputs.
	Force bool

	// ARC holds the settings for converting ARC files.
	ARC arc.Conversion

	// Approve, if set, is called once all is read. Its error leaves no output.
	Approve func() error

	// Verify reads the output back, and restores each ARC from it, before it appears.
	Verify bool
}

// A Result tells what a job wrote.
type Result struct {
	Files   []string
	Records int
	// Orphans counts the revisits that were kept while their original was not.
	Orphans int
	// Proved counts the ARC files that were restored and had the right hash.
	Proved int
}

// ToWARC copies the records of src to path, with headers and blocks as they are
// stored. It stops at damage, whatever the callbacks of src. ARC files are
// converted, with the settings in src.ARC if there are any.
func (o Options) ToWARC(ctx context.Context, src *source.Source, path string) (Result, error) {
	out, err := o.newOutput(src, path)
	defer out.discard()
	if err != nil {
		return Result{}, err
	}
	c := &copier{byDomain: o.ByDomain, splits: out.maxSize > 0, ownMembers: true, arcs: map[string]bool{}, buf: make([]byte, 128<<10)}
	c.pipeline = newPipeline(o.Packer, out, src.Options.Workers)
	sorted := newSorter()
	defer sorted.members.Reset()
	if o.ByDomain {
		c.pipeline.out = sorted
	}

	s := source.Pass{Source: src, ARC: &o.ARC, Local: true, OnProblem: stopAtDamage(src)}
	c.again = func(at source.Place) (*source.Record, error) { return src.Open(ctx, at, 0) }
	if err = s.Each(ctx, c.copy); err == nil && o.Approve != nil {
		err = o.Approve()
	}
	if err == nil && c.records == 0 {
		err = ErrEmpty
	}
	if err == nil {
		err = cmp.Or(c.closeFile(), c.pipeline.flush())
	}
	if err == nil {
		err = sorted.writeTo(out)
	}
	if err == nil {
		err = out.finish()
	}
	result := Result{Records: c.records}
	if err == nil && o.Verify {
		result.Proved, err = verify(ctx, src, out, c.records, len(c.arcs))
	}
	if err == nil && o.ByDomain {
		err = out.writeIndex()
	}
	if err == nil {
		result.Files, err = out.commit()
	}
	return result, err
}

func stopAtDamage(src *source.Source) func(*source.Error) error {
	return func(e *source.Error) error {
		if e.Kind == source.Deviation {
			return src.Report(e)
		}
		return e
	}
}

type copier struct {
	again    func(source.Place) (*source.Record, error)
	pipeline *pipeline
	buf      []byte
	byDomain bool
	splits   bool

	captures   source.Captures
	domain     string
	afterInfo  bool
	ownMembers bool      // the last record had a member to itself
	missing    [2]string // from the trailers of the last two records
	records    int
	arcs       map[string]bool
}

func (c *copier) copy(rec *source.Record) (err error) {
	if c.pipeline.packer == nil && !rec.Header.Has(warc.HeaderContentLength) {
		err := fmt.Errorf("%w: without Content-Length, the record cannot be read outside its member", warc.ErrSyntax)
		return &source.Error{File: rec.File, Err: rec.Locate(err)}
	}
	starts := c.captures.Starts(rec)
	if c.byDomain {
		if domain := uri.Host(rec.TargetURI()); starts || domain != c.domain {
			c.pipeline.startGroup(domain)
			c.domain = domain
		}
	} else if starts && !c.afterInfo {
		c.pipeline.startGroup("")
	}
	c.afterInfo = rec.Type() == warc.TypeWarcinfo
	c.records++
	if rec.Header.Has(arc.HeaderFile) {
		c.arcs[rec.Header.Get(arc.HeaderFile)] = true
	}

	if packer := c.pipeline.packer; packer != nil && packer.Name() == "gzip" && rec.Compression() == "gzip" &&
		!rec.ARC && c.ownMembers && rec.Position().Skip == 0 && rec.Stored() != nil {
		err = c.copyMember(rec)
	} else {
		err = rec.WriteWARC(c.pipeline)
	}
	if err != nil {
		return err
	}
	c.ownMembers = rec.Position().OwnsMember()
	c.missing = [2]string{c.missing[1], rec.MissingTrailer()}
	if err := c.pipeline.endRecord(); err != nil || !c.splits {
		return err
	}
	c.missing[0] = "" // any record may end a file, or be alone in one
	return c.closeFile()
}

// closeFile completes a short trailer that would make the end of a plain file look cut.
func (c *copier) closeFile() error {
	before, last := c.missing[0], c.missing[1]
	if c.pipeline.packer != nil || last == "" || last == before && last != trailer {
		return nil
	}
	c.missing[1] = ""
	_, _ = io.WriteString(c.pipeline, last) // the pipeline keeps its error
	return c.pipeline.endRecord()
}

// copyMember bets that the record has its member to itself, which is known only at its end.
func (c *copier) copyMember(rec *source.Record) error {
	if err := rec.Finish(); err != nil {
		return err
	}
	if at := rec.Position(); at.OwnsMember() {
		return c.pipeline.copyStored(io.NewSectionReader(rec.Stored(), at.Offset, at.Length), c.buf)
	}
	if _, held := rec.Bytes(); held {
		return rec.WriteWARC(c.pipeline)
	}
	rec, err := c.again(rec.Place())
	if err != nil {
		return err
	}
	defer rec.Close()
	return rec.WriteWARC(c.pipeline)
}
