package convert

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/internal/safefile"
	"github.com/go-filesystems/warc/source"
)

// verify reads the finished output, and returns how many ARC files it restored.
func verify(ctx context.Context, src *source.Source, out *archives, records, arcs int) (proved int, err error) {
	scratch := map[arc.File]*safefile.File{}
	defer func() {
		for _, f := range scratch {
			f.Discard()
		}
	}()
	restorer := arc.Restorer{
		Create: func(f arc.File) (arc.Target, error) {
			file, err := safefile.Create(out.prefix+".verify", true) // never committed
			if err == nil {
				scratch[f] = file
			}
			return file, err
		},
		Done: func(f arc.File) error {
			scratch[f].Discard()
			proved++
			return nil
		},
	}
	written := source.Source{Options: src.Options}
	for _, f := range out.files {
		written.Files = append(written.Files, &source.File{Name: f.Name()})
	}
	err = written.Each(ctx, func(rec *source.Record) error {
		if records--; arcs == 0 || !rec.Header.Has(arc.HeaderFile) {
			return nil
		}
		return restore(&restorer, rec)
	})
	if err == nil && arcs > 0 {
		err = restorer.Finish()
	}
	if err == nil && (records != 0 || proved < arcs) {
		err = errors.New("the output does not hold all that was written")
	}
	if err != nil && ctx.Err() == nil {
		return 0, fmt.Errorf("verifying the output: %s", err.Error()) // as text: it is not the input's damage
	}
	return proved, err
}
