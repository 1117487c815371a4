package convert

import (
	"io"
	"path/filepath"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/source"
)

// A target is an output, and the files whose records go there.
type target struct {
	path     string
	files    []*source.File
	packer   Packer
	train    bool
	packaged bool // it is made by Options.Package
}

// targetAt returns the one target of a job.
func (j *job) targetAt(path string) *target {
	return &target{path: path, files: j.src.Files, packer: j.Packer, train: j.Train, packaged: j.Package != nil}
}

// A writer is one reading of inputs that writes their targets, one after another.
type writer struct {
	*job
	targets     map[*source.File]*target
	readsAll    bool
	archive     *archive    // of the current target, from its first record on
	fingerprint fingerprint // of the current file
}

// write reads the files of the targets, and writes these.
func (j *job) write(targets ...*target) error {
	w := &writer{job: j, targets: map[*source.File]*target{}}
	defer w.closeArchive()
	var files []*source.File
	copiesMembers := false
	for _, t := range targets {
		if err := j.chooseDictionary(t); err != nil {
			return err
		}
		for _, f := range t.files {
			w.targets[f] = t
		}
		files = append(files, t.files...)
		copiesMembers = copiesMembers || t.packer != nil && t.packer.Name() == "gzip"
	}
	pass := j.pass(files)
	pass.Local = copiesMembers && !j.Recompress && j.Transform == nil
	pass.OnFile = w.endFile
	// It must read as the survey did: an ARC file gives other records when it is reached by seeking.
	w.readsAll = j.survey != nil && j.survey.readsAll
	pass.All = w.readsAll
	return source.Run(j.ctx, pass, w.prepare, w.add)
}

// prepare makes the entry of a record, in a worker. It has no content if the record is not selected.
func (w *writer) prepare(rec *source.Record) (*entry, error) {
	if w.readsAll {
		if selected, err := w.src.Selects(rec); !selected || err != nil {
			return new(entry), err
		}
	}
	e, err := w.entryOf(rec, w.targets[rec.File].packer)
	if err != nil {
		return nil, err
	}
	if w.survey != nil {
		e.fingerprint = fingerprintOf(rec)
	}
	return e, nil
}

func (j *job) entryOf(rec *source.Record, packer Packer) (*entry, error) {
	switch {
	case j.Transform != nil:
		return j.transformedEntry(rec, packer)
	case isRevisit(rec):
		return j.revisitEntry(rec, packer)
	case j.Revisits != Dedupe:
		return j.copyEntry(rec, packer)
	}
	original, isDuplicate, err := j.survey.duplicates.originalOf(rec)
	if err != nil {
		return nil, err
	}
	if isDuplicate {
		return j.deduplicatedEntry(rec, original, packer)
	}
	return j.copyEntry(rec, packer)
}

// transformedEntry returns an entry without content if there is nothing to write.
func (j *job) transformedEntry(rec *source.Record, packer Packer) (*entry, error) {
	derived, err := j.Transform.Record(rec)
	if err != nil {
		return nil, err
	}
	if derived == nil {
		return new(entry), nil
	}
	e := &entry{record: rec, header: derived.Record, warning: derived.Warning}
	if derived.Stream != nil {
		e.write = j.packInTurn(packer, func(w io.Writer) error {
			defer func() { _ = derived.Stream.Close() }()
			return warc.NewWriter(w).WriteFrom(derived.Record, derived.Stream, derived.Size)
		})
		return e, nil
	}
	if e.write, err = packNow(rec, packer, validated(derived.Record)); err != nil {
		return nil, rec.Problem(err) // a Writer has refused it
	}
	return e, nil
}

func validated(rec *warc.Record) content {
	return func(w io.Writer) error { return warc.NewWriter(w).WriteRecord(rec) }
}

// add writes an entry, and accounts for it.
func (w *writer) add(e *entry) error {
	w.fingerprint += e.fingerprint
	if e.write == nil {
		return nil
	}
	if w.archive == nil {
		if err := w.startArchive(w.targets[e.record.File]); err != nil {
			return err
		}
	}
	if err := w.archive.add(e); err != nil {
		return err
	}
	if e.warning != nil && w.src.OnFailure != nil {
		w.src.OnFailure(e.warning)
	}
	if e.orphan {
		w.result.Orphans++
	}
	switch e.change {
	case "":
		return nil
	case madeWhole:
		w.result.MadeWhole++
	case deduplicated:
		if err := w.countSaving(e); err != nil {
			return err
		}
	}
	return w.report.addRecord(e.change, e.record, e.original)
}

func (w *writer) countSaving(e *entry) error {
	var full, revisit byteCount
	if err := e.replaced(&full); err != nil {
		return err
	}
	if err := e.write(&revisit); err != nil {
		return err
	}
	w.result.Deduplicated++
	w.result.Saved += int64(full - revisit)
	return nil
}

type byteCount int64

func (n *byteCount) Write(p []byte) (int, error) {
	*n += byteCount(len(p))
	return len(p), nil
}

func (w *writer) startArchive(t *target) error {
	w.archive = w.newArchive(t)
	if w.Transform == nil {
		return nil
	}
	warcinfo := w.Transform.Warcinfo(filepath.Base(t.path))
	return w.archive.add(&entry{header: warcinfo, write: w.packInTurn(t.packer, validated(warcinfo))})
}

// endFile checks a file against the survey, and finishes its target if it was the last of that.
func (w *writer) endFile(f *source.File, _ source.Summary) error {
	// A Transform may refuse a record, and depends on nothing that the survey found.
	if w.survey != nil && w.Transform == nil && w.fingerprint != w.survey.files[f].fingerprint {
		return &source.Error{File: f, Err: source.ErrChanged}
	}
	w.fingerprint = 0
	t := w.targets[f]
	if f != t.files[len(t.files)-1] || w.archive == nil {
		return nil
	}
	defer w.closeArchive()
	return w.archive.finish()
}

func (w *writer) closeArchive() {
	if w.archive != nil {
		w.archive.close()
		w.archive = nil
	}
}
