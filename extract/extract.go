// Package extract writes the decoded payloads of an archive as a tree of
// host/path files that a browser can open.
package extract

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/source"
)

// Manifest is the name of the file, in the tree's root, that has an Entry on each line.
const Manifest = "manifest.jsonl"

// An Entry tells where a file came from.
type Entry struct {
	Path   string `json:"path"`
	URI    string `json:"uri"`
	Date   string `json:"date"`
	ID     string `json:"id"`
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	Status string `json:"status,omitempty"`
	Type   string `json:"mime,omitempty"`
	Size   int64  `json:"size"`
	// Original is the ID of the record that a revisit's payload came from.
	Original string `json:"original,omitempty"`
	// Incomplete says why the file is not all that the server sent.
	Incomplete string `json:"incomplete,omitempty"`
}

// Options holds the settings of a job.
type Options struct {
	// Force writes into a folder that has been extracted to before, and replaces its files.
	Force bool
	// More is as in source.Originals.
	More func(revisit *warc.Record) ([]*source.File, error)
}

// HasPayload reports whether rec is a capture of a document, as opposed to a request or a note.
func HasPayload(rec *warc.Record) bool {
	switch rec.Type() {
	case warc.TypeResponse, warc.TypeResource, warc.TypeRevisit, warc.TypeConversion, "x-response-reference":
		return true
	}
	return false
}

// To extracts the captures of src under dir, and never writes outside it. No
// capture replaces another. It returns the number of files, each of which is
// in the manifest even if there is an error.
func (o Options) To(ctx context.Context, src *source.Source, dir string) (files int, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return 0, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0, err
	}
	defer func() { _ = root.Close() }()
	manifest, err := createIn(root, Manifest, o.Force)
	if err != nil {
		return 0, err
	}
	w := bufio.NewWriter(manifest)
	x := &extractor{
		tree:     tree{root: root, force: o.Force, taken: map[key]int32{keyOf(Manifest): 1}, dirs: map[key]int32{}},
		manifest: json.NewEncoder(w),
	}
	x.manifest.SetEscapeHTML(false)
	defer x.leave()

	originals := source.Originals{Source: src, More: o.More}
	if err = src.Spool(ctx); err == nil {
		err = src.Each(ctx, func(rec *source.Record) error {
			if !HasPayload(rec.Record) || rec.TargetURI() == "" {
				return nil
			}
			return originals.Payload(ctx, rec, func(holder *source.Record, payload io.Reader) error { return x.write(rec, holder, payload) })
		})
	}
	if err = cmp.Or(err, w.Flush(), manifest.Close()); err != nil && x.files == 0 {
		_ = root.Remove(Manifest)
	}
	return x.files, err
}

type extractor struct {
	tree
	manifest *json.Encoder
	files    int
	buf      [64 << 10]byte
}

func (x *extractor) write(rec, holder *source.Record, payload io.Reader) error {
	m, err := holder.HTTP()
	if err != nil {
		return err
	}
	e := Entry{URI: rec.TargetURI(), Date: rec.Header.Get(warc.HeaderDate), ID: rec.RecordID(), File: rec.File.String(),
		Offset: rec.Position().Offset, Status: m.Status, Type: m.MediaType(), Incomplete: holder.Header.Get(warc.HeaderTruncated)}
	if holder != rec {
		e.Original = holder.RecordID()
	}
	if holder.Header.Has(warc.HeaderSegmentNumber) {
		e.Incomplete = "first segment only"
	}
	dirs, name := place(e.URI, e.Type, e.Status)
	if err := x.enter(dirs); err != nil {
		return err
	}
	f, name, err := x.create(name)
	if err != nil {
		return err
	}

	e.Path = x.path + name
	e.Size, err = io.CopyBuffer(struct{ io.Writer }{f}, payload, x.buf[:])
	var bodyErr error
	if errors.Is(err, httpmsg.ErrBody) && !errors.Is(err, warc.ErrTooLarge) {
		bodyErr, err, e.Incomplete = err, nil, err.Error() // what there is, is worth having
	}
	if err = cmp.Or(err, f.Close(), holder.Finish()); err != nil {
		_ = x.dir.Remove(name)
		return err
	}
	if date, err := rec.Date(); err == nil {
		if err := x.dir.Chtimes(name, date, date); err != nil {
			return err
		}
	}
	x.files++
	return cmp.Or(x.manifest.Encode(e), bodyErr)
}
