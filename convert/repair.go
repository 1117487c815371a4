package convert

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/repair"
	"github.com/go-filesystems/warc/source"
)

// ErrNothingSaved is the error of a Repair that has no record to write.
var ErrNothingSaved = errors.New("no record can be saved")

// A Change is one thing that Repair did to a file.
type Change struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	// Lost is set if what was stored from Offset up to End is not in the output. If End is
	// Offset, one record there is missing or not whole. Otherwise the record at Offset was mended.
	Lost    bool   `json:"lost"`
	End     int64  `json:"end,omitempty"`
	Message string `json:"message"`
}

// Repair writes every selected record of src that can be saved, in a form that
// the strict Reader accepts, and tells report, which may be nil, of each change.
// An ARC file comes out as WARC. Of the Options, it uses those that say how files are stored.
//
// It changes no byte of a block. Of a cut record it saves the start, marked
// WARC-Truncated and without the digests that no longer hold.
func (o Options) Repair(ctx context.Context, src *source.Source, path string, report func(Change)) (Result, error) {
	if report == nil {
		report = func(Change) {}
	}
	o.Revisits, o.Transform, o.Report = KeepRevisits, nil, ""
	j := o.newJob(ctx, src)
	return j.run(func() error {
		out := j.targetAt(path)
		if err := j.set.Check(j.firstPath(out)); err != nil {
			return err
		}
		r := &repairer{job: j, onChange: report, archive: j.newArchive(out)}
		defer r.archive.close()
		defer r.closeFile()
		if err := r.repairAll(); err != nil {
			return err
		}
		if !r.hasSaved {
			return ErrNothingSaved
		}
		return r.archive.finish()
	})
}

// A repairer reads its inputs as any job does, on all cores, and copies the records that are sound.
// Wherever that reading meets anything else, a salvage takes over from the last sound record. It
// hands back at the first sound record that both have found, so each byte is dealt with by one of them.
type repairer struct {
	*job
	onChange func(Change)
	archive  *archive
	hasSaved bool
	file     *salvage // of the current file
}

// A judgedRecord is a record with what a worker has found out about it.
type judgedRecord struct {
	*source.Record
	sound, selected bool
	entry           *entry // if it is both, unless its block must be read again
}

func (r *repairer) repairAll() error {
	r.src.Spool()
	var whole []*source.File
	for _, f := range r.src.Files {
		ranges := r.src.RangesOf(f)
		if ranges == nil {
			whole = append(whole, f)
			continue
		}
		if err := r.repairFiles(whole); err != nil {
			return err
		}
		whole = nil
		if err := r.at(f).saveRanges(ranges); err != nil {
			return err
		}
		r.closeFile()
	}
	return r.repairFiles(whole)
}

func (r *repairer) repairFiles(files []*source.File) error {
	if len(files) == 0 {
		return nil
	}
	// A record that is not selected may have swallowed one that is, so all are judged.
	pass := source.Pass{
		Source: r.src, Files: files, All: true, Lenient: true, Local: true,
		OnProblem: r.noteProblem, OnFile: r.endFile,
	}
	return source.Run(r.ctx, pass, r.judge, r.take)
}

// at returns the salvage of the file that reading has come to.
func (r *repairer) at(f *source.File) *salvage {
	if r.file == nil {
		r.file = &salvage{repairer: r, input: f}
	}
	return r.file
}

func (r *repairer) endFile(f *source.File, _ source.Summary) error {
	defer r.closeFile()
	return r.at(f).saveRest()
}

func (r *repairer) closeFile() {
	if r.file != nil {
		r.file.close()
		r.file = nil
	}
}

func (r *repairer) noteProblem(e *source.Error) error {
	flaw, ok := e.Err.(*warc.Error)
	if !ok || e.Kind == source.Failure {
		return e
	}
	return r.at(e.File).noteFlaw(flaw)
}

// judge runs on all cores.
func (r *repairer) judge(rec *source.Record) (judgedRecord, error) {
	if rec.ARC {
		return judgedRecord{Record: rec}, nil // it needs a header of its own anyway
	}
	selected, err := r.src.Selects(rec)
	if err != nil {
		return judgedRecord{}, err
	}
	judged := judgedRecord{Record: rec, selected: selected}
	judged.sound = repair.IsSound(rec.Record, func() io.Reader { return blockOf(rec) })
	if err := rec.Finish(); err != nil {
		return judgedRecord{}, err
	}
	packer := r.archive.target.packer
	_, held := rec.Bytes()
	isAtHand := held || r.mayCopyMember(rec, packer)
	hasLength := rec.Header.Has(warc.HeaderContentLength) // otherwise it is a deviation, and is mended
	if judged.sound && selected && isAtHand && hasLength {
		judged.entry, err = r.copyEntry(rec, packer)
	}
	return judged, err
}

// blockOf returns a reader of a block: from its start if it is in memory, and otherwise of what is left.
func blockOf(rec *source.Record) io.Reader {
	if block, held := rec.Bytes(); held {
		return bytes.NewReader(block)
	}
	return rec
}

// take runs in the order of the records.
func (r *repairer) take(rec judgedRecord) error {
	mayCopy, err := r.at(rec.File).handBack(rec.Record, rec.sound)
	if err != nil || !mayCopy || !rec.selected {
		return err
	}
	if rec.entry != nil {
		return r.add(rec.entry)
	}
	again, err := r.src.Open(r.ctx, rec.Place(), 0) // it was streamed to be judged
	if err != nil {
		return err
	}
	defer again.Close()
	e, err := r.copyEntry(again, r.archive.target.packer)
	if err != nil {
		return err
	}
	return r.add(e)
}

// addPiece writes a record that a salvage has saved.
func (r *repairer) addPiece(rec *source.Record, p *repair.Piece) (err error) {
	const maxHeld = 4 << 20
	e := &entry{record: rec, header: p.Record}
	switch packer := r.archive.target.packer; {
	case packer == nil:
		e.write = p.WriteWARC
	case p.Block.Size() > maxHeld:
		e.write = r.packInTurn(packer, p.WriteWARC)
	default:
		e.write, err = packNow(rec, packer, p.WriteWARC)
	}
	if err != nil {
		return err
	}
	return r.add(e)
}

func (r *repairer) add(e *entry) error {
	r.hasSaved = true
	return r.archive.add(e)
}
