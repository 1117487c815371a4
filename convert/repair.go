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
// An ARC file comes out as WARC.
//
// It changes no byte of a block. Of a cut record it saves the start, marked
// WARC-Truncated and without the digests that no longer hold.
func (o Options) Repair(ctx context.Context, src *source.Source, path string, report func(Change)) (Result, error) {
	out, err := o.newOutput(src, path)
	defer out.discard()
	if err != nil {
		return Result{}, err
	}
	if report == nil {
		report = func(Change) {}
	}
	r := &repairer{ctx: ctx, src: src, report: report, pipeline: newPipeline(o.Packer, out, src.Options.Workers)}
	r.buf = make([]byte, 128<<10)
	defer r.closeFile()
	if err := r.repairAll(); err != nil {
		return Result{}, err
	}
	if r.records == 0 {
		return Result{}, ErrNothingSaved
	}
	if err := r.pipeline.flush(); err != nil {
		return Result{}, err
	}
	if err := out.finish(); err != nil {
		return Result{}, err
	}
	files, err := out.commit()
	return Result{Files: files, Records: r.records}, err
}

// A repairer reads its inputs as any job does, on all cores, and copies the records that are sound.
// Wherever that reading meets anything else, a salvage takes over from the last sound record. It
// hands back at the first sound record that both have found, so each byte is dealt with by one of them.
type repairer struct {
	ctx    context.Context
	src    *source.Source
	report func(Change)
	file   *salvage // of the current file

	pipeline *pipeline
	buf      []byte
	records  int
}

// A judgedRecord is a record with what a worker has found out about it.
type judgedRecord struct {
	*source.Record
	sound, selected bool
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
	sound := repair.IsSound(rec.Record, func() io.Reader { return blockOf(rec) })
	return judgedRecord{Record: rec, sound: sound, selected: selected}, rec.Finish()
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
	return r.copyRecord(rec.Record)
}

func (r *repairer) copyRecord(rec *source.Record) error {
	r.pipeline.startGroup("")
	at, packer := rec.Position(), r.pipeline.packer
	_, held := rec.Bytes()
	var err error
	switch {
	case packer != nil && packer.Name() == "gzip" && rec.Compression() == "gzip" && at.OwnsMember() && rec.Stored() != nil:
		err = r.pipeline.copyStored(io.NewSectionReader(rec.Stored(), at.Offset, at.Length), r.buf)
	case held:
		err = rec.WriteWARC(r.pipeline)
	default:
		err = r.copyAgain(rec.Place())
	}
	if err != nil {
		return err
	}
	r.records++
	return r.pipeline.endRecord()
}

// copyAgain is for a record that was streamed to be judged.
func (r *repairer) copyAgain(at source.Place) error {
	rec, err := r.src.Open(r.ctx, at, 0)
	if err != nil {
		return err
	}
	defer rec.Close()
	return rec.WriteWARC(r.pipeline)
}

// writePiece writes a record that a salvage has saved.
func (r *repairer) writePiece(p *repair.Piece) error {
	r.pipeline.startGroup("")
	if err := p.WriteWARC(r.pipeline); err != nil {
		return err
	}
	r.records++
	return r.pipeline.endRecord()
}
