package convert

import (
	"errors"
	"fmt"

	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/internal/output"
	"github.com/go-filesystems/warc/source"
)

var errIncomplete = errors.New("it does not hold all that was written")

// verifyError keeps only the text of err, which is not the damage of an input.
func verifyError(err error) error { return fmt.Errorf("verifying the output: %s", err.Error()) }

// verify reads the finished pieces, and restores from them the ARC files that their records came from.
func (a *archive) verify() error {
	proved, err := a.readBack()
	a.job.result.Proved += proved
	if err != nil && a.job.ctx.Err() == nil {
		return verifyError(err)
	}
	return err
}

func (a *archive) readBack() (proved int, _ error) {
	scratch := map[arc.File]*output.File{}
	defer func() {
		for _, f := range scratch {
			f.Discard()
		}
	}()
	restorer := &arc.Restorer{
		Create: func(f arc.File) (arc.Target, error) {
			file, err := output.Create(a.pieces.prefix+".verify", true) // it is never committed
			if err != nil {
				return nil, err
			}
			scratch[f] = file
			return file, nil
		},
		Done: func(f arc.File) error {
			scratch[f].Discard()
			proved++
			return nil
		},
	}

	records := 0
	written := &source.Source{Files: a.written(), Options: a.job.src.Options}
	err := written.Each(a.job.ctx, func(rec *source.Record) error {
		records++
		if !rec.Header.Has(arc.HeaderFile) {
			return nil
		}
		return restore(restorer, rec)
	})
	if err == nil && len(a.arcs) > 0 {
		err = restorer.Finish()
	}
	if err == nil && (records != a.pieces.records || proved < len(a.arcs)) {
		err = errIncomplete
	}
	return proved, err
}
