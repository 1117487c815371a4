package convert

import (
	"bufio"
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"io"
	"unicode/utf8"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/internal/output"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// A change is what a job did to a record, in the words of the report.
type change string

const (
	dropped      change = "dropped"
	madeWhole    change = "made-whole"
	deduplicated change = "deduplicated"
)

// A report writes the account of a job. A nil report writes nothing.
type report struct {
	file  *output.File
	w     *bufio.Writer
	lines *json.Encoder
}

// A recordLine describes a record as it is in the input.
type recordLine struct {
	Kind     change `json:"kind"`
	File     string `json:"file"`
	Offset   int64  `json:"offset"`
	ID       string `json:"id"`
	Type     string `json:"type"`
	URI      string `json:"uri,omitempty"`
	Date     string `json:"date"`
	Digest   string `json:"digest,omitempty"`
	Original string `json:"original,omitempty"`
}

type fileLine struct {
	Kind   string `json:"kind"`
	File   string `json:"file"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// newReport returns nil if path is empty. As the first file of the set, the report is the last to appear.
func newReport(set *output.Set, path string) (*report, error) {
	if path == "" {
		return nil, nil
	}
	f, err := set.Create(path)
	if err != nil {
		return nil, err
	}
	r := &report{file: f, w: bufio.NewWriter(f)}
	r.lines = json.NewEncoder(r.w)
	r.lines.SetEscapeHTML(false)
	return r, nil
}

func lineOf(kind change, rec *source.Record) recordLine {
	target := rec.TargetURI()
	if !utf8.ValidString(target) {
		target = uri.Word(target) // JSON would lose the bytes
	}
	line := recordLine{
		Kind: kind, File: rec.File.String(), Offset: rec.Place().Offset,
		ID: rec.RecordID(), Type: rec.Type(), URI: target, Date: rec.Header.Get(warc.HeaderDate),
	}
	// The digest is there to find copies by. That of no bytes would find every redirect.
	stated := rec.Header.Get(warc.HeaderPayloadDigest)
	d, err := digest.Parse(stated)
	isOfNothing := err == nil && d.IsOfNothing()
	if rec.HasPayload() && !isOfNothing {
		line.Digest = stated
	}
	return line
}

func (r *report) addDropped(rec *source.Record, computedDigest string) error {
	if r == nil {
		return nil
	}
	line := lineOf(dropped, rec)
	line.Digest = cmp.Or(line.Digest, computedDigest)
	return r.addLine(line)
}

func (r *report) addRecord(kind change, rec *source.Record, original string) error {
	if r == nil {
		return nil
	}
	line := lineOf(kind, rec)
	line.Original = original
	return r.addLine(line)
}

func (r *report) addLine(line recordLine) error {
	if r == nil {
		return nil
	}
	return r.lines.Encode(line)
}

func (r *report) addFile(kind, name string, sum checksum) error {
	return r.lines.Encode(fileLine{Kind: kind, File: name, Size: sum.size, SHA256: hex.EncodeToString(sum.sha256[:])})
}

// reportInputs lists the files that the survey has read. A package is listed in place of its members.
func (j *job) reportInputs() error {
	if j.report == nil {
		return nil
	}
	for _, in := range inputsOf(j.src.Files) {
		sum, err := j.checksumOf(in.file)
		if err != nil {
			return err
		}
		if err := j.report.addFile("input", in.file.String(), sum); err != nil {
			return err
		}
	}
	return nil
}

// finish lists the outputs, as they are on the disk.
func (r *report) finish(ctx context.Context, outputs []*output.File) error {
	if r == nil {
		return nil
	}
	for _, f := range outputs {
		if f == r.file {
			continue
		}
		sum, err := copyFile(ctx, io.Discard, &source.File{Name: f.Name()})
		if err != nil {
			return err
		}
		if err := r.addFile("output", f.Path, sum); err != nil {
			return err
		}
	}
	return r.w.Flush()
}
