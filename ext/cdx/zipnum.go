package cdx

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-filesystems/warc/ext/internal/text"
)

// This file searches a ZipNum index. Its shards are sorted lines in blocks, each a gzip member,
// and its summary has the first key and timestamp of each block. So a block holds the lines from
// its own head up to that of the next one, which it may share. The summary is searched by halves.

var errNotSummary = errors.New("not a line of a ZipNum summary")

// A summaryLine tells how a block starts, and where it is.
type summaryLine struct {
	head string
	blockPlace
}

type blockPlace struct {
	shard          string
	offset, length int64
}

// parseSummaryMeta reads the line with which the summary in a WACZ starts.
func parseSummaryMeta(line string) (shard string, ok bool) {
	object, hasObject := objectOf(line)
	if !hasObject || !strings.HasPrefix(line, "!meta ") {
		return "", false
	}
	eachMember(object, func(name, value string) bool {
		switch name {
		case "format":
			ok = jsonText(value) == "cdxj-gzip-1.0"
		case "filename":
			shard = jsonText(value)
		}
		return true
	})
	return shard, ok
}

// parseSummaryLine reads pywb's form, with tabs, or that of a WACZ, whose JSON need not name the shard.
func parseSummaryLine(line, shard string) (summaryLine, error) {
	var head, offset, length string
	if object, ok := objectOf(line); ok {
		head = strings.TrimSpace(line[:len(line)-len(object)])
		p := parsed{Entry: Entry{Filename: shard}}
		if eachMember(object, p.setMember) {
			shard, offset, length = p.Filename, p.offset, p.length
		}
	} else if columns := strings.Split(line, "\t"); len(columns) == 4 || len(columns) == 5 {
		head, shard, offset, length = columns[0], columns[1], columns[2], columns[3]
	}
	l := summaryLine{head: head, blockPlace: blockPlace{shard: shard}}
	var offsetErr, lengthErr error
	l.offset, offsetErr = parseCount(offset)
	l.length, lengthErr = parseCount(length)
	if offsetErr != nil || lengthErr != nil || l.offset < 0 || l.length < 0 || shard == "" {
		return summaryLine{}, fmt.Errorf("%.80q: %w", line, errNotSummary)
	}
	return l, nil
}

// eachBlock calls do with the blocks that may have lines in the spans.
func (x *indexFile) eachBlock(ctx context.Context, wanted spans, do func(summaryLine) error) error {
	r, err := x.sorted.newReader(ctx)
	if err != nil {
		return err
	}
	defer r.close()
	var current *summaryLine // whose end the next line tells
	for len(wanted) > 0 {
		if current == nil || current.head < wanted[0].from {
			moved, err := r.skipTowards(wanted[0].from)
			if err != nil {
				return err
			}
			if moved {
				current = nil
			}
		}
		next, err := x.nextSummaryLine(r)
		if err != nil {
			return err
		}
		// The lines of the current block start with its head, and none goes past those that start with the next.
		if current != nil && wanted.meet(span{current.head, next.head + "!"}) {
			if err := do(*current); err != nil {
				return err
			}
		}
		current, wanted = next, wanted.after(next.head)
	}
	return nil
}

// nextSummaryLine returns one whose head is afterAll at the end of the summary.
func (x *indexFile) nextSummaryLine(r *lineReader) (*summaryLine, error) {
	err := r.next()
	if err == io.EOF {
		return &summaryLine{head: afterAll}, nil
	}
	if err != nil {
		return nil, err
	}
	l, err := parseSummaryLine(string(r.line), x.shard)
	if err != nil {
		return nil, r.atLine(err)
	}
	return &l, nil
}

// isVast reports whether x is a ZipNum index that is too large to read whole, such as Common Crawl's.
func (x *indexFile) isVast() bool {
	const largestSummary = 4 << 20 // it stands for tens of millions of lines
	return x.format == ZipNum && (x.size > largestSummary || x.File.IsRemote() && !x.isSmall())
}

// spansFor returns where in a ZipNum index to look for what m wants.
func (x *indexFile) spansFor(m *matcher) spans {
	switch {
	case x.plainKeys:
		return spans{everyLine}
	case x.isVast():
		return m.narrow
	}
	return m.spans
}

// searchBlocks calls do with the entries that m wants. Neighbouring blocks are fetched together.
func (x *indexFile) searchBlocks(ctx context.Context, m *matcher, do func(*Entry) error) error {
	wanted := x.spansFor(m)
	var run []blockPlace
	limit := int64(maxRead / 2) // it grows, because the caller may want but a few entries
	searchRun := func() error {
		defer func() { run = run[:0] }()
		return x.readBlocks(ctx, run, func(at blockPlace, lines []byte) error {
			return searchBlock(at, lines, wanted, m, do)
		})
	}
	err := x.eachBlock(ctx, wanted, func(l summaryLine) error {
		if len(run) > 0 && !extends(run, l.blockPlace, limit) {
			if err := searchRun(); err != nil {
				return err
			}
			limit = min(2*limit, 4*maxRead)
		}
		run = append(run, l.blockPlace)
		return nil
	})
	if err != nil {
		return err
	}
	return searchRun()
}

// extends reports whether a block follows a run directly, and leaves it within a size.
func extends(run []blockPlace, next blockPlace, limit int64) bool {
	last := run[len(run)-1]
	follows := next.shard == last.shard && next.offset == last.offset+last.length
	return follows && next.offset+next.length-run[0].offset <= limit
}

func searchBlock(at blockPlace, lines []byte, wanted spans, m *matcher, do func(*Entry) error) error {
	number := 0
	for line := range bytes.Lines(lines) {
		number++
		if !wanted.hold(line) {
			continue
		}
		line = text.Trim(line)
		if isRemark(line) {
			continue
		}
		e, err := parseEntry(string(line), nil)
		if err != nil {
			return at.problem(text.AtLine(number, err))
		}
		if !m.matches(&e) {
			continue
		}
		if err := do(&e); err != nil {
			return err
		}
	}
	return nil
}

func (b blockPlace) problem(err error) error {
	return fmt.Errorf("the block at offset %d of %q: %w", b.offset, b.shard, err)
}
