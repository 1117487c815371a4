package convert

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/internal/recordid"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// ErrARC is the error of Repair for an ARC file.
var ErrARC = errors.New("it is an ARC file, and only WARC can be repaired")

// A Change is one thing that Repair did to a file.
type Change struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	// Lost is set if what was stored from Offset up to End is not in the output.
	// If End is Offset, that is one record of the member there. Otherwise the record at Offset was mended.
	Lost    bool   `json:"lost"`
	End     int64  `json:"end,omitempty"`
	Message string `json:"message"`
}

// Repair writes every record of src that can be saved, in a form that the
// strict Reader accepts. It changes no block and no digest.
func (o Options) Repair(ctx context.Context, src *source.Source, path string, report func(Change)) (Result, error) {
	out, err := o.newOutput(src, path)
	defer out.discard()
	if err != nil {
		return Result{}, err
	}
	src.Spool()
	r := &repairer{report: report, pipeline: newPipeline(o.Packer, out, src.Options.Workers)}
	r.writer = warc.NewWriter(r.pipeline)
	defer r.block.Reset()
	for _, r.file = range src.Files {
		if err := r.repairFile(ctx, src); err != nil {
			return Result{}, err
		}
	}
	if r.records == 0 {
		return Result{}, errors.New("no record can be saved")
	}
	result := Result{Records: r.records}
	if err = r.pipeline.flush(); err == nil {
		err = out.finish()
	}
	if err == nil {
		result.Files, err = out.commit()
	}
	return result, err
}

type repairer struct {
	report   func(Change)
	pipeline *pipeline
	writer   *warc.Writer
	records  int
	block    spool.Buffer
	date     time.Time // of the last record that had one

	file    *source.File
	salvage salvager
	mends   []*warc.Error // the deviations of the current record
}

// repairFile reads the file twice, because a record is known to be sound only
// after it, or for a shared member long after it.
func (r *repairer) repairFile(ctx context.Context, src *source.Source) error {
	s := &source.Source{Files: []*source.File{r.file}, Options: src.Options}
	s.Options.Lenient = true
	damaged, suspect, oddTrailer := map[int]bool{}, map[int]bool{}, map[int]bool{}
	s.OnDeviation = func(_ *source.File, e *warc.Error) {
		if e.Deviation == warc.OddTrailer {
			oddTrailer[e.Ordinal] = true
		}
	}
	s.OnDamage = func(_ *source.File, e *warc.Error) {
		damaged[e.Ordinal] = true
		for i := e.Ordinal - e.Suspect; i < e.Ordinal; i++ {
			suspect[i] = true
		}
	}
	err := s.Each(ctx, func(rec *source.Record) error {
		if rec.ARC {
			return &source.Error{File: r.file, Err: ErrARC}
		}
		return nil
	})
	if err != nil {
		return err
	}

	h, err := r.file.Handle(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = h.Close() }()
	r.salvage, r.mends = salvager{handle: h, codecs: s.Options.Codecs}, nil
	var salvageErr error
	s.OnProgress = src.OnProgress
	s.OnDeviation = func(_ *source.File, e *warc.Error) {
		if e.Deviation == warc.Padding {
			r.mended(e.Offset, e.Err.Error()+"; left out")
		} else {
			r.mends = append(r.mends, e)
		}
	}
	s.OnDamage = func(_ *source.File, e *warc.Error) {
		if r.mends = nil; salvageErr == nil {
			salvageErr = r.saveRange(e, suspect[e.Ordinal])
		}
	}
	err = s.Each(ctx, func(rec *source.Record) error {
		at := rec.Position()
		switch {
		case salvageErr != nil || damaged[at.Ordinal]:
			return salvageErr
		case suspect[at.Ordinal]:
			return r.saveSuspect(rec)
		case oddTrailer[at.Ordinal] && rec.Header.Has(warc.HeaderBlockDigest):
			return r.saveOddTrailer(rec)
		}
		return r.write(rec.Record, rec.RawHeader(), rec, at)
	})
	return errors.Join(err, salvageErr)
}

func (r *repairer) mended(offset int64, message string) {
	r.report(Change{File: r.file.String(), Offset: offset, Message: message})
}

func (r *repairer) lost(offset, end int64, message string) {
	r.report(Change{File: r.file.String(), Offset: offset, Lost: true, End: end, Message: message})
}

// saveSuspect keeps a record from a corrupt member only if its digest vouches for it.
func (r *repairer) saveSuspect(rec *source.Record) error {
	r.block.Reset()
	if _, err := rec.WriteTo(&r.block); err != nil {
		return err
	}
	at := rec.Position()
	if ok, _ := matchesDigest(rec.Record, r.block.Reader()); !ok {
		r.mends = nil
		r.lost(at.Offset, at.Offset, fmt.Sprintf("record %d comes from a corrupt member, and no digest vouches for it", at.Ordinal))
		return nil
	}
	r.mended(at.Offset, fmt.Sprintf("record %d comes from a corrupt member; its block matches its digest, but its header cannot be verified", at.Ordinal))
	return r.write(rec.Record, rec.RawHeader(), r.block.Reader(), at)
}

func matchesDigest(rec *warc.Record, block io.Reader) (ok, checked bool) {
	want, err := digest.Parse(rec.Header.Get(warc.HeaderBlockDigest))
	if err != nil {
		return false, false
	}
	sum := want.Hasher()
	_, err = io.Copy(sum, block)
	return err == nil && want.Equal(sum.Digest()), true
}

// write writes a record with a true trailer, and with its header as stored unless that needs mending.
func (r *repairer) write(rec *warc.Record, stored []byte, block io.Reader, at warc.Position) (err error) {
	if date, err := rec.Date(); err == nil {
		r.date = date
	}
	r.pipeline.startGroup("")
	if len(r.mends) == 0 {
		_, _ = r.pipeline.Write(stored) // the pipeline keeps its error
		_, err = io.Copy(r.pipeline, block)
		_, _ = io.WriteString(r.pipeline, "\r\n\r\n")
	} else {
		err = r.writer.WriteFrom(r.mend(rec, at), block, at.Size)
	}
	if errors.Is(err, warc.ErrTooLarge) {
		r.mends = nil
		r.lost(at.Offset, at.Offset, "the mended header would be larger than 1 MiB")
		return nil
	}
	for _, e := range r.mends {
		r.mended(at.Offset, e.Err.Error())
	}
	if r.mends = nil; err != nil {
		return err
	}
	r.records++
	return r.pipeline.endRecord()
}

var idFields = []string{warc.HeaderRecordID, warc.HeaderWarcinfoID, warc.HeaderRefersTo, warc.HeaderConcurrentTo, warc.HeaderSegmentOriginID}

// mend returns a header that the Writer accepts. A value that it replaces is kept under another name.
func (r *repairer) mend(rec *warc.Record, at warc.Position) *warc.Record {
	mended := &warc.Record{Version: rec.Version, Header: rec.Header.Clone()}
	h := &mended.Header
	for i, f := range *h {
		(*h)[i].Value = uri.Escape(f.Value, func(i int) bool { return f.Value[i] == 0 || f.Value[i] == '\r' })
	}
	for _, e := range r.mends {
		switch e.Deviation {
		case warc.OldVersion:
			mended.Version = warc.Version10
		case warc.OddDate:
			if r.date.IsZero() || r.date.Year() > 9999 || r.date.Year() < 0 {
				r.date = time.Unix(0, 0)
			}
			h.Add("X-Original-WARC-Date", h.Get(warc.HeaderDate))
			h.Set(warc.HeaderDate, r.date.UTC().Format(time.RFC3339))
		case warc.OddRecordID:
			if strings.Trim(mended.RecordID(), "<>") == "" {
				h.Set(warc.HeaderRecordID, recordid.From(fmt.Sprintf("%q", rec.Header), r.file.Base(), fmt.Sprint(at.Ordinal)))
			}
			for i, f := range *h {
				if id := strings.Trim(f.Value, "<>"); id != "" && slices.ContainsFunc(idFields, func(name string) bool { return strings.EqualFold(name, f.Name) }) {
					(*h)[i].Value = "<" + id + ">"
				}
			}
		}
	}
	return mended
}
