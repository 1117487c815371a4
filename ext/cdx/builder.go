package cdx

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/go-filesystems/warc/internal/extsort"
	"github.com/go-filesystems/warc/source"
)

// ErrSharedMember is the error for an archive that is not compressed record by record.
var ErrSharedMember = errors.New("it shares a compressed member with another record, so it has no offset to index")

// A Builder makes a CDXJ or CDX index inside a job of the caller's, such as one that writes the records.
// Describe fits the work of [source.Map], and Add its emit. A Builder must be closed.
type Builder struct {
	options Options
	pairs   pairer
	sorter  extsort.Sorter
	lines   int
}

// NewBuilder returns a Builder with these settings.
func (o Options) NewBuilder() *Builder {
	b := &Builder{options: o, sorter: extsort.Sorter{Limit: cmp.Or(o.Memory, 64<<20)}}
	b.pairs = o.newPairer(b.addLine)
	return b
}

// newPairer returns one that passes on lines.
func (o Options) newPairer(emit func(line []byte) error) pairer {
	return pairer{emit: func(d *Description) error {
		if d.line == nil {
			d.line = d.entry.Append(nil, o.Format)
		}
		return emit(d.line)
	}}
}

// Describe looks at a record of the archive that the index calls filename. It is for every record, requests
// included, and can be called from many goroutines. It reads to the end of a block that is not in memory.
func (b *Builder) Describe(rec *source.Record, filename string) (Description, error) {
	return b.options.describe(rec, filename)
}

func (o Options) describe(rec *source.Record, filename string) (Description, error) {
	d, err := describe(rec, isIndexed(rec), o.Post)
	if d.entry == nil {
		return d, err
	}
	if err := checkOwnMember(rec); err != nil {
		return d, err
	}
	d.entry.Filename = filename
	const usualRest = 200 // of a line, besides these
	d.line = make([]byte, 0, len(d.entry.Key)+len(d.entry.URL)+len(filename)+usualRest)
	d.line = d.entry.Append(d.line, o.Format)
	return d, nil
}

// checkOwnMember fails for a finished record that cannot be reached by its offset.
func checkOwnMember(rec *source.Record) error {
	if rec.Position().Shared {
		return &source.Error{File: rec.File, Err: rec.Locate(ErrSharedMember)}
	}
	return nil
}

// Add takes the Descriptions in the order of their records.
func (b *Builder) Add(d Description) error { return b.pairs.add(d) }

func (b *Builder) addLine(line []byte) error {
	b.lines++
	return b.sorter.Add(line)
}

// Len returns the number of lines so far, repeats included.
func (b *Builder) Len() int {
	if b.pairs.last.entry != nil {
		return b.lines + 1
	}
	return b.lines
}

// Sorted calls do with each line in order, without its LF and without repeats. A line is good only during the call.
func (b *Builder) Sorted(ctx context.Context, do func(line []byte) error) error {
	if err := b.pairs.flush(); err != nil {
		return err
	}
	var last []byte
	return b.sorter.Each(ctx, func(line []byte) error {
		if bytes.Equal(line, last) {
			return nil
		}
		last = append(last[:0], line...)
		return do(line)
	})
}

// Close deletes the temporary file of a large index.
func (b *Builder) Close() { b.sorter.Close() }
