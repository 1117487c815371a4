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

// Options holds the settings of a job.
type Options struct {
	// Force writes into a folder that has been extracted to before, and replaces its files.
	Force bool
	// More is as in source.Originals.
	More func(revisit *warc.Record) ([]*source.File, error)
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
	defer originals.Close()
	if err = src.Spool(ctx); err == nil {
		err = src.Each(ctx, func(rec *source.Record) error {
			if !rec.HasPayload() || rec.TargetURI() == "" {
				return nil
			}
			return originals.Holder(ctx, rec, func(holder *source.Record) error { return x.write(rec, holder) })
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

// write makes a file for rec, from the payload in holder.
func (x *extractor) write(rec, holder *source.Record) error {
	m, err := holder.HTTP()
	if err != nil {
		return err
	}
	e := newEntry(rec, holder, m)
	payload, bodyErr := m.Decoded()
	if errors.Is(bodyErr, httpmsg.ErrCoding) { // often a mistake such as "UTF-8", which browsers ignore
		payload, err = m.Payload()
	} else {
		err = bodyErr
	}
	if err != nil {
		return err
	}
	dirs, name := place(e)
	if err := x.enter(dirs); err != nil {
		return err
	}
	f, name, err := x.create(name)
	if err != nil {
		return err
	}

	e.Path = x.path + name
	e.Size, err = io.CopyBuffer(struct{ io.Writer }{f}, payload, x.buf[:])
	if errors.Is(err, httpmsg.ErrBody) && !errors.Is(err, warc.ErrTooLarge) {
		bodyErr, err = err, nil // what there is, is worth having
	}
	if bodyErr != nil {
		e.Incomplete = bodyErr.Error()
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
