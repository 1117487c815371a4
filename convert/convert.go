// Package convert rewrites archives: it recompresses, filters, merges, splits,
// deduplicates and repairs WARC files, and turns ARC into WARC and back.
//
// [Options.ToWARC] writes the selected records of a source.Source to one output,
// and [Options.Each] writes an output for each input. A record is copied as it is
// stored, unless a setting asks for a change, or it is a revisit whose original is
// left out: that one becomes a full record, so that no kept capture loses its document.
//
// Output files appear only when the whole job has succeeded.
package convert

import (
	"context"
	"errors"
	"io"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/source"
)

// ErrEmpty is the error of a job that has nothing to write.
var ErrEmpty = errors.New("there is no record to write, and an archive must have one")

// Options holds the settings of a job. The zero value writes one plain file.
type Options struct {
	// Packer compresses the records.
	Packer Packer
	// Recompress packs anew the gzip members that could be copied.
	Recompress bool
	// Train gives a Packer that is a [Trainer] a dictionary, made from the records that are written.
	Train bool

	// MaxSize, if set, splits the output into <prefix>--0000.warc.gz and so on. Each piece starts
	// with a copy of the warcinfo of its records. Only a piece of one capture is larger.
	MaxSize int64
	// ByDomain brings each domain's records together, and writes <prefix>.idx. It implies a MaxSize of 1 GB.
	ByDomain bool
	// Force replaces files that exist, unless they are inputs.
	Force bool

	// Revisits says what becomes of revisits and of repeated payloads.
	Revisits Revisits
	// Collection, if set, has the job's Source, and its index or more archives in which to find originals.
	Collection *capture.Collection
	// ARC holds the settings with which ARC files become WARC.
	ARC arc.Conversion
	// Transform, if set, writes other records in place of the input's.
	Transform *Transform
	// Package, if set, makes the output out of the archives that the job has written, as package ext/wacz does.
	Package func(ctx context.Context, w io.Writer, c Contents) error

	// Approve, if set, is called once all is read. Its error leaves no output.
	Approve func() error
	// Verify reads the output back, and restores each ARC from it, before it appears.
	Verify bool
	// Report, if set, is the path of a file that appears with the output. It has a JSON line
	// for each record that is dropped or changed, and for each input and output with its SHA-256.
	Report string
}

// Contents is what [Options.Package] makes one output of.
type Contents struct {
	// Archives are temporary files, named like the output but with the ending .warc.gz.
	Archives []*source.File
	// Inputs are those files of the job's Source whose records they hold.
	Inputs []*source.File
	Source *source.Source
}

// Revisits is a way to treat revisits.
type Revisits int

// The ways to treat revisits.
const (
	// KeepRevisits changes only those whose original is left out.
	KeepRevisits Revisits = iota
	// Dedupe also turns each repeated payload into a revisit of its earliest capture,
	// or of one among the Collection's originals.
	Dedupe
	// Undedupe makes every revisit a full record. A missing original is an error.
	Undedupe
)

// A Transform makes an archive of records that are derived from the input's, such as their text.
type Transform struct {
	// Warcinfo returns the record that the output of that base name starts with.
	Warcinfo func(name string) *warc.Record
	// Record returns what to write for a selected record, or nil for nothing. It is called like work of source.Map.
	Record func(*source.Record) (*Derived, error)
}

// A Derived is a record that a [Transform] has made.
type Derived struct {
	*warc.Record
	// Stream, if set, has a block of Size bytes that is too long for Record.Block. It is closed once it is written.
	Stream io.ReadCloser
	Size   int64
	// Warning, if set, goes to the OnFailure of the Source when the record is written. It never ends the job.
	Warning *source.Error
}

// A Result tells what a job did.
type Result struct {
	Files []string
	// Records counts those in the files, and Dropped those that were read and not selected.
	Records, Dropped int
	// SharedPayloads counts the kept captures that have the payload of a dropped one.
	SharedPayloads int

	// MadeWhole counts the revisits that became full records.
	MadeWhole int
	// Orphans counts the revisits that a selection keeps, and whose original is nowhere to be found.
	Orphans int
	// Deduplicated counts the records that became revisits. Without that, the files would have Saved more bytes.
	Deduplicated int
	Saved        int64

	// Unchanged counts the inputs that Each copied byte for byte. Of those in Empty, nothing was left.
	Unchanged int
	Empty     []*source.File
	// Proved counts the ARC files that were restored and had the right hash.
	Proved int
}

// ToWARC writes the selected records of src to path, and converts those of ARC files.
// It stops at damage, whatever the callbacks of src.
func (o Options) ToWARC(ctx context.Context, src *source.Source, path string) (Result, error) {
	j := o.newJob(ctx, src)
	return j.run(func() error {
		out := j.targetAt(path)
		if err := j.set.Check(j.firstPath(out)); err != nil {
			return err
		}
		if j.needsSurvey() {
			if err := j.takeSurvey(); err != nil {
				return err
			}
			out.files = j.survey.withRecords(out.files)
		}
		if err := j.write(out); err != nil {
			return err
		}
		if err := j.endReading(); err != nil {
			return err
		}
		if j.result.Records == 0 {
			return ErrEmpty
		}
		return nil
	})
}
