package wacz

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// This file compares a package's index with its records. The index is loaded first, as a few bytes for each line.
// Each record then takes the lines of its offset, and the lines that are left lead to no record.

// indexLines are the lines of each archive, in the order of their offsets.
type indexLines map[*source.File][]indexLine

type indexLine struct {
	offset, length int64
	outline        capture.Outline
	isTaken        bool
}

// linesOf returns the lines of the package that directly holds an archive, or nil if it has no index to go by.
func (c *packageCheck) linesOf(archive *source.File) indexLines {
	p := archive.Parent.Contents.(*Package)
	lines, ok := c.indexes[p]
	if !ok {
		lines = c.loadIndex(p)
		c.indexes[p] = lines
	}
	return lines
}

func (c *packageCheck) loadIndex(p *Package) indexLines {
	if len(p.indexMembers()) == 0 {
		return nil
	}
	lines := indexLines{}
	for _, index := range p.ownIndexes() {
		if err := c.loadLines(p, index, lines); err != nil {
			c.reportError(index.File, wrongIndex, err)
			return nil
		}
	}
	for _, ofArchive := range lines {
		slices.SortFunc(ofArchive, func(a, b indexLine) int { return cmp.Compare(a.offset, b.offset) })
	}
	return lines
}

func (c *packageCheck) loadLines(p *Package, index cdx.Index, lines indexLines) error {
	isArchive := map[*source.File]bool{}
	for _, m := range p.own {
		isArchive[m.file] = true
	}
	return index.All(c.ctx, func(e cdx.Entry) error {
		archive, err := p.resolve(e.Filename)
		if err != nil || !isArchive[archive] || e.Offset < 0 {
			const format = "the line for %.200q leads to offset %d of %.200q, which is not a WARC of the package"
			c.report(index.File, wrongIndex.Finding(format, e.URL, e.Offset, e.Filename))
			return nil //nolint:nilerr // It has been reported.
		}
		lines[archive] = append(lines[archive], indexLine{offset: e.Offset, length: e.Length, outline: e.Capture().Outline()})
		return nil
	})
}

// compare checks a record against its lines.
func (c *packageCheck) compare(rec *source.Record) {
	all := c.linesOf(rec.File)
	if all == nil {
		return
	}
	at := rec.Position()
	report := func(message string) {
		finding := wrongIndex.Finding("%s", message)
		finding.Offset, finding.RecordID = at.Offset, rec.RecordID()
		c.report(rec.File, finding)
	}
	lines := all[rec.File]
	first, _ := slices.BinarySearchFunc(lines, at.Offset, func(l indexLine, offset int64) int {
		return cmp.Compare(l.offset, offset)
	})
	next := first
	for ; at.Skip == 0 && next < len(lines) && lines[next].offset == at.Offset; next++ {
		line := &lines[next]
		line.isTaken = true
		if err := line.outline.Check(rec); err != nil {
			report(err.Err.(*warc.Error).Err.Error())
		} else if !coversRecord(line.length, rec) {
			report(fmt.Sprintf("the index gives the record a length of %d, and it has %d", line.length, at.Length))
		}
	}
	if next == first && mustBeIndexed(rec) {
		report(fmt.Sprintf("the index has no line for the capture of %.200q", rec.TargetURI()))
	}
}

// coversRecord reports whether the length in an index is that of the record. In a plain file the trailer is optional.
func coversRecord(length int64, rec *source.Record) bool {
	at := rec.Position()
	if rec.Compression() != "" {
		return length == at.Length || at.Shared
	}
	return length >= int64(len(rec.RawHeader()))+at.Size && length <= at.Length
}

// mustBeIndexed reports whether a viewer needs to find a record. Tools differ on whether they index the others.
func mustBeIndexed(rec *source.Record) bool {
	return isCapture(rec) && uri.Split(rec.TargetURI()).IsHTTP()
}

// reportUnmatched reports the lines for an archive that no record has taken.
func (c *packageCheck) reportUnmatched(archive *source.File) {
	all := c.linesOf(archive)
	for _, line := range all[archive] {
		if !line.isTaken {
			finding := wrongIndex.Finding("the index has a line for this offset, where no sound record starts")
			finding.Offset = line.offset
			c.report(archive, finding)
		}
	}
	delete(all, archive)
}
