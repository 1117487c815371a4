package cdx

import (
	"context"
	"maps"
	"slices"

	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/ext/internal/text"
	"github.com/go-filesystems/warc/source"
)

// This file deals with Domain indexes. They know no URLs, only which ranges of
// the archives hold which domain, so their entries come from the records in those ranges.

// eachDomainLine calls do with the lines of a Domain index.
func (x *indexFile) eachDomainLine(ctx context.Context, do func(crawl.Line) error) error {
	r, done, err := x.text(ctx)
	if err != nil {
		return err
	}
	defer done()
	return text.Lines(ctx, r, func(_ int, line []byte) error {
		if line[0] == '#' {
			return nil
		}
		l, err := crawl.ParseLine(string(line))
		if err != nil {
			return err
		}
		return do(l)
	})
}

// anyFileSize is the length of a range that holds a whole file.
const anyFileSize = 1 << 62

// eachRange calls do with the ranges that may hold what m wants.
// No line is for a URL without a host, so for one of those that is every file, whole.
func (c *Collection) eachRange(ctx context.Context, x *indexFile, m *matcher, do func(*Entry) error) error {
	firsts := map[string]int64{} // the offset in the first line that names each file
	err := x.eachDomainLine(ctx, func(line crawl.Line) error {
		_, isKnown := firsts[line.File]
		if !isKnown {
			firsts[line.File] = line.Offset
		}
		if m.hostless && isKnown || !m.hostless && (line.Length == 0 || !m.mayWantFrom(line.Domain)) {
			return nil
		}
		file, err := c.archives.find(ctx, x, line.File)
		if file == nil {
			return err
		}
		if m.hostless {
			return do(&Entry{Filename: line.File, File: file, Length: anyFileSize, Index: x.File})
		}
		r, err := line.Locate(ctx, file, firsts[line.File], c.readingOptions().Codecs)
		if err != nil {
			return err
		}
		return do(&Entry{Filename: line.File, File: file, Offset: r.Offset, Length: r.Length, Index: x.File})
	})
	return x.problem(err)
}

// readRanges calls do with the captures that m wants of a Domain index, and returns how many bytes it has read.
func (c *Collection) readRanges(ctx context.Context, x *indexFile, m *matcher, do func(*Entry) error) (int64, error) {
	ranges := map[*source.File][]source.Range{}
	var size int64
	err := c.eachRange(ctx, x, m, func(e *Entry) error {
		ranges[e.File] = append(ranges[e.File], source.Range{Offset: e.Offset, Length: e.Length})
		if !m.hostless { // a table of the lines' records would spare none of that
			size += e.Length
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	for file, list := range ranges {
		ranges[file] = source.Tidy(list)
	}
	pass := source.Pass{
		Source: &source.Source{Options: c.readingOptions()},
		Files:  slices.SortedFunc(maps.Keys(ranges), c.archives.compare),
		Filter: &source.Filter{Ranges: ranges},
		// Damage is reported to whoever reads the record, as with any other index.
		OnProblem: func(problem *source.Error) error {
			if problem.Kind == source.Failure {
				return problem
			}
			return nil
		},
	}
	return size, scan(ctx, pass, c.Post, func(e *Entry) error {
		if !m.matches(e) {
			return nil
		}
		e.Index = x.File
		return do(e)
	})
}

// rangesSize returns how many bytes all the lines of a Domain index cover.
func (x *indexFile) rangesSize(ctx context.Context) (size int64, _ error) {
	err := x.eachDomainLine(ctx, func(line crawl.Line) error {
		size += line.Length
		return nil
	})
	return size, x.problem(err)
}
