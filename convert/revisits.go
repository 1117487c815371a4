package convert

import (
	"errors"
	"io"
	"slices"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/internal/dedupe"
	"github.com/go-filesystems/warc/source"
)

// mayOrphan reports whether the job could take the original from a revisit that it keeps.
func (j *job) mayOrphan() bool {
	return j.Revisits == Dedupe || j.Revisits == KeepRevisits && j.src.Narrowed()
}

// A dependence is what a revisit needs of the inputs.
type dependence struct {
	on         []key // the places of the records that it refers to
	hasPayload bool  // one that is not empty
	orphan     bool  // there is no way to its payload even now
}

func (j *job) dependenceOf(revisit *source.Record) (dep dependence, _ error) {
	d, err := j.Collection.Document(j.ctx, revisit)
	isMissing := errors.Is(err, capture.ErrNoOriginal) && !errors.Is(err, capture.ErrUnread)
	if isMissing || errors.Is(err, capture.ErrProfile) {
		return dependence{orphan: true}, nil
	}
	if err != nil {
		return dep, err
	}
	defer d.Close()
	dep.hasPayload = d.Original != nil
	// Even a revisit that can do without the record that it names must not go on naming one that is taken down.
	places, err := j.Collection.Referents(j.ctx, d)
	if err != nil {
		return dep, err
	}
	for _, at := range places {
		if !j.isElsewhere(at.File) {
			dep.on = append(dep.on, keyOf(at))
		}
	}
	return dep, nil
}

// isElsewhere reports whether f is one of the Collection's originals, which no selection touches.
func (j *job) isElsewhere(f *source.File) bool {
	if j.isInput[f] {
		return false
	}
	// An index may have ruled out the file, which then is not among the Source's.
	return j.Collection.Index == nil || slices.Contains(j.Collection.Originals, f)
}

// findSelected stands in for a survey, when a job without one meets a revisit.
func (j *job) findSelected() (places keySet, err error) {
	err = j.quietPass(j.src.Files).Each(j.ctx, func(rec *source.Record) error {
		if rec.HasPayload() {
			places = append(places, keyOf(rec.Place()))
		}
		return nil
	})
	slices.Sort(places)
	return places, err
}

// revisitEntry returns the entry of a selected revisit, which is a full record if it must be.
func (j *job) revisitEntry(rec *source.Record, packer Packer) (*entry, error) {
	mustBeWhole, orphan, err := j.mustBeWhole(rec)
	if err != nil {
		return nil, err
	}
	if mustBeWhole {
		return j.wholeEntry(rec, packer)
	}
	e, err := j.copyEntry(rec, packer)
	if err != nil {
		return nil, err
	}
	e.orphan = orphan
	return e, nil
}

func (j *job) mustBeWhole(revisit *source.Record) (whole, orphan bool, _ error) {
	switch {
	case j.Revisits == Undedupe:
		return true, false, nil
	case !j.mayOrphan():
		return false, false, nil
	case j.survey != nil:
		return j.survey.whole.has(keyOf(revisit.Place())), false, nil
	}
	dep, err := j.dependenceOf(revisit)
	if err != nil || len(dep.on) == 0 {
		return false, dep.orphan, err
	}
	selected, err := j.selected()
	return slices.ContainsFunc(dep.on, func(on key) bool { return !selected.has(on) }), false, err
}

// wholeEntry returns the entry of a revisit as a full record.
func (j *job) wholeEntry(rec *source.Record, packer Packer) (_ *entry, err error) {
	d, err := j.Collection.Document(j.ctx, rec)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	write := func(w io.Writer) error {
		defer d.Close() // reading opens the original again
		return dedupe.WriteWhole(w, d)
	}
	e := &entry{record: rec, header: rec.Record, change: madeWhole}
	if d.Original != nil {
		e.original = d.Original.RecordID()
	}
	if d.Original != nil && isLong(d.Original) {
		e.write = j.packInTurn(packer, write)
		return e, nil
	}
	e.write, err = packNow(rec, packer, write)
	return e, err
}
