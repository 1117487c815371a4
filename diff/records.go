package diff

import (
	"cmp"
	"context"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/source"
)

// Records calls do for each selected record that is not the same in both sources, in the order of the record IDs.
//
// Records are paired by their IDs, and are the same if their versions, header fields and blocks are. As in the
// standard, the order of fields and the case of their names mean nothing. A record without an ID is paired only with
// its equal. A record that one source has more often than the other was added or removed, but for a warcinfo, whose
// copies count as one.
//
// If only one source has ARC files, they are compared as the records that a conversion with the default settings
// makes of them. Those have IDs that depend on the whole file, so if both have, they are compared as they are read.
func Records(ctx context.Context, before, after *source.Source, do func(Change) error) error {
	conversion := conversionFor(ctx, before, after)
	t := newTable()
	defer t.close()
	for s, src := range [...]*source.Source{oldSide: before, newSide: after} {
		describe := func(rec *source.Record) (*entry, error) { return describeRecord(rec, side(s)) }
		pass := source.Pass{Source: src, ARC: conversion}
		if err := source.Run(ctx, pass, describe, t.add); err != nil {
			return err
		}
	}
	p := pairing{do: do}
	return t.eachKey(ctx, p.add, p.endKey)
}

// conversionFor returns nil if both sources have ARC files.
func conversionFor(ctx context.Context, before, after *source.Source) *arc.Conversion {
	for _, pair := range [][2]*source.Source{{before, after}, {after, before}} {
		if !hasARC(ctx, pair[0]) {
			continue
		}
		pair[1].Spool() // so that a pipe can be looked at
		if hasARC(ctx, pair[1]) {
			return nil
		}
		break
	}
	return new(arc.Conversion)
}

// hasARC looks at the start of each file that can be read twice. One that fails is reported when the job comes to it.
func hasARC(ctx context.Context, src *source.Source) bool {
	return slices.ContainsFunc(src.Files, func(f *source.File) bool {
		head, err := f.Head(ctx, src.Options.Codecs)
		return err == nil && arc.Starts(head)
	})
}

func describeRecord(rec *source.Record, s side) (*entry, error) {
	block := sha256.New()
	if _, err := rec.WriteTo(block); err != nil {
		return nil, err
	}
	e := newEntry(rec, s)
	e.key = strings.Trim(e.ID, "<>")
	isOfConversion := rec.ARC && e.Type == warc.TypeWarcinfo && rec.ContentType() == "application/warc-fields"
	if isOfConversion {
		return e, nil // It has no content to compare: its ID stands for the file, and the rest for a run of convert.
	}
	e.header = hashHeader(rec.Record)
	block.Sum(e.body[:0])
	return e, nil
}

func hashHeader(rec *warc.Record) [sha256.Size]byte {
	fields := slices.Clone(rec.Header)
	for i := range fields {
		fields[i].Name = strings.ToLower(fields[i].Name)
	}
	slices.SortStableFunc(fields, func(a, b warc.Field) int { return cmp.Compare(a.Name, b.Name) })
	text := append(make([]byte, 0, 1024), rec.Version...)
	for _, f := range fields {
		text = append(text, '\n')
		text = append(text, f.Name...)
		text = append(text, ':')
		text = append(text, f.Value...)
	}
	return sha256.Sum256(text)
}

// A pairing pairs the records of one ID, of which a careless writer makes any number, in constant memory.
//
// They come in runs of equal content. In a run, the two sides cancel each other out. If both sides have some left
// over after all runs, the last of each are one record that has changed.
type pairing struct {
	do func(Change) error

	last     [2]*entry // of each side, in the current run
	count    [2]int
	leftOver [2]*entry // from earlier runs
}

func (p *pairing) add(e *entry) error {
	if previous := cmp.Or(p.last[oldSide], p.last[newSide]); previous != nil && previous.content != e.content {
		if err := p.endRun(); err != nil {
			return err
		}
	}
	isCopy := p.count[e.side] > 0 && e.Type == warc.TypeWarcinfo
	if !isCopy {
		p.last[e.side] = e
		p.count[e.side]++
	}
	return nil
}

func (p *pairing) endRun() error {
	paired := min(p.count[oldSide], p.count[newSide])
	for s, e := range p.last {
		for range p.count[s] - paired {
			if err := p.reportAlone(side(s)); err != nil {
				return err
			}
			p.leftOver[s] = e
		}
	}
	p.last, p.count = [2]*entry{}, [2]int{}
	return nil
}

// reportAlone reports what is left over on one side, if anything is, as added or removed.
func (p *pairing) reportAlone(s side) error {
	if p.leftOver[s] == nil {
		return nil
	}
	var pair [2]*entry
	pair[s], p.leftOver[s] = p.leftOver[s], nil
	return p.do(newChange(pair[oldSide], pair[newSide]))
}

func (p *pairing) endKey() error {
	if err := p.endRun(); err != nil {
		return err
	}
	before, after := p.leftOver[oldSide], p.leftOver[newSide]
	if before != nil && after != nil && before.key != "" {
		p.leftOver = [2]*entry{}
		if before.content == (content{}) || after.content == (content{}) {
			return nil // See describeRecord.
		}
		return p.do(newChange(before, after))
	}
	if err := p.reportAlone(oldSide); err != nil {
		return err
	}
	return p.reportAlone(newSide)
}
