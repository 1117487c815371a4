package selection

import (
	"cmp"
	"context"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/internal/text"
	"github.com/go-filesystems/warc/source"
)

// More returns the value for source.Originals.More: a search of the indexes, or nil if there are none.
func (o *Outcome) More(ctx context.Context) func(*warc.Record) ([]*source.File, error) {
	if len(o.s.Indexes) == 0 {
		return nil
	}
	return func(revisit *warc.Record) (files []*source.File, _ error) {
		f := o.newFinder()
		for _, index := range source.Files(o.s.Indexes...) {
			if err := f.findOriginal(ctx, index, revisit); err != nil {
				return nil, err
			}
		}
		for _, file := range f.files {
			files = append(files, file.Part(tidy(f.ranges[file])...))
		}
		return files, nil
	}
}

func (f *finder) findOriginal(ctx context.Context, file *source.File, revisit *warc.Record) error {
	if cdx.Detect(ctx, file) == cdx.Domain { // it knows no URLs, so each of its files may have it
		return text.Each(ctx, file, func(_ int, text []byte) error {
			line, err := crawl.ParseLine(string(text))
			if err == nil {
				_, err = f.file(file.Name, line.File)
			}
			return err
		})
	}
	h, found := revisit.Header, false
	want, _ := digest.Parse(h.Get(warc.HeaderPayloadDigest))
	date, _ := (&warc.Record{Header: warc.Header{{Name: warc.HeaderDate, Value: h.Get(warc.HeaderRefersToDate)}}}).Date()
	byURL := true
	consider := func(e cdx.Entry) error {
		got, _ := digest.Parse(e.Digest)
		when, _ := e.Time()
		if e.MediaType == "warc/revisit" || (found || !got.Equal(want)) && (!byURL || when.Unix() != date.Unix() && (want.Sum != nil || !date.IsZero())) {
			return nil
		}
		found = true
		return f.add(file.Name, e)
	}
	index := cdx.Index{File: file, Sorted: true} // a miss leads to reading it all anyway
	err := index.URL(ctx, strings.Trim(cmp.Or(h.Get(warc.HeaderRefersToTargetURI), revisit.TargetURI()), "<>"), consider)
	if byURL = false; err == nil && !found {
		return index.All(ctx, consider)
	}
	return err
}
