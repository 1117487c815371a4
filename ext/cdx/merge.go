package cdx

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/source"
)

// mergeAll passes on the lines of the inputs that are indexes, and returns the others.
func (o Options) mergeAll(ctx context.Context, src *source.Source, emit func([]byte) error) ([]*source.File, error) {
	var archives []*source.File
	for _, f := range src.Files {
		if source.NamedLikeArchive(f.Name) || Detect(ctx, f) == "" {
			archives = append(archives, f)
			continue
		}
		if src.Narrowed() {
			return nil, fmt.Errorf("%s is an index, which is merged whole, so records cannot be selected", f)
		}
		if err := o.merge(ctx, f, emit); err != nil {
			return nil, err
		}
	}
	return archives, nil
}

func (o Options) merge(ctx context.Context, f *source.File, emit func([]byte) error) error {
	x, err := openIndex(ctx, Index{File: f})
	if err != nil {
		return err
	}
	defer x.close()
	if (x.format == Domain) != (o.Format == Domain) {
		return fmt.Errorf("%s: a %s index cannot be merged into this format", f, x.format)
	}
	var emitErr error
	if x.format == Domain {
		err = x.eachDomainLine(ctx, func(l crawl.Line) error {
			emitErr = emit([]byte(l.String()))
			return emitErr
		})
	} else {
		var line []byte
		err = x.read(ctx, Query{}.matcher(), func(e *Entry) error {
			line = o.appendMerged(line[:0], e)
			emitErr = emit(line)
			return emitErr
		})
	}
	if emitErr != nil {
		return emitErr
	}
	return x.problem(err)
}

// appendMerged keeps a line as it is, with all that an Entry lacks,
// if it has the format and the key that we would give it.
func (o Options) appendMerged(b []byte, e *Entry) []byte {
	_, hasFormat := objectOf(e.line)
	if o.Format == CDX11 {
		hasFormat = !hasFormat && e.legend != nil && slices.Equal(e.legend.columns, legend11.columns)
	}
	if hasFormat && e.isFiledAsWritten() {
		return append(b, e.line...)
	}
	return e.Append(b, o.Format)
}
