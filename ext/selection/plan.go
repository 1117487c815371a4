package selection

import (
	"context"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/extract"
	"github.com/go-filesystems/warc/source"
)

// plan reads src to decide on every record, by its place in the sequence.
func (o *Outcome) plan(ctx context.Context, src *source.Source) error {
	if err := src.Spool(ctx); err != nil {
		return err
	}
	const startsCapture, isWarcinfo, selected = 1, 2, 4
	var marks []byte
	var captures source.Captures
	best := choice[int]{&o.criteria, o.s.URLs, o.s.One, map[int]ranked[int]{}}
	err := src.Quiet().Each(ctx, func(rec *source.Record) error {
		marks = append(marks, 0)
		mark := &marks[rec.Sequence]
		if !o.s.Captures || captures.Starts(rec) {
			*mark |= startsCapture
		}
		if o.s.Captures && rec.Type() == warc.TypeWarcinfo {
			*mark |= isWarcinfo
		}
		switch ok, err := o.matches(rec); {
		case !ok:
			return err
		case !o.chooses():
			*mark |= selected
		case (len(o.s.Types) > 0 || extract.HasPayload(rec.Record)) && rec.Finish() == nil:
			best.consider(recordCandidate(rec, &err), rec.Sequence)
		}
		return nil
	})
	for i, url := range o.s.URLs {
		if r, ok := best.best[i]; ok {
			marks[r.value] |= selected
		} else if o.chooses() {
			delete(o.found, "URL "+url)
		}
	}

	keep, warcinfos := make([]bool, len(marks)), []int(nil)
	for start, end := 0, 0; start < len(marks); start = end {
		all := marks[start]
		for end++; end < len(marks) && marks[end]&startsCapture == 0; end++ {
			all |= marks[end]
		}
		if marks[start]&isWarcinfo != 0 {
			if start == 0 || marks[start-1]&isWarcinfo == 0 {
				warcinfos = warcinfos[:0]
			}
			warcinfos = append(warcinfos, start)
		}
		if (all&selected != 0) != o.s.Invert {
			for i := start; i < end; i++ {
				keep[i] = true
			}
			for _, i := range warcinfos {
				keep[i] = true
			}
			if marks[start]&isWarcinfo == 0 {
				warcinfos = warcinfos[:0]
			}
		}
	}
	src.Select = func(rec *source.Record) (bool, error) { return rec.Sequence < len(keep) && keep[rec.Sequence], nil }
	return err
}
