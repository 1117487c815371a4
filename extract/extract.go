// Package extract writes the documents of an archive as a tree of host/path files that a browser can open.
//
// Payloads are decoded on all cores. They then get their names one by one, in
// the order of the records, so that the tree is always the same. The files are
// written on all cores again.
package extract

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/buffer"
	"github.com/go-filesystems/warc/source"
)

// Options holds the settings of a job.
type Options struct {
	// Force writes into a folder that has been extracted to before, and replaces its files, unless they are inputs.
	Force bool
	// Collection, if set, is where the originals of revisits are found. Its Source must be that of the job.
	Collection *capture.Collection
	// OnIncomplete, if set, is told of each file that holds only a part of its document.
	OnIncomplete func(*source.Error)
}

// To extracts the captures of src under dir, and never writes outside it. No
// capture replaces another. It returns the number of files, each of which is
// in the manifest even if there is an error.
func (o Options) To(ctx context.Context, src *source.Source, dir string) (files int, err error) {
	if o.Collection == nil {
		o.Collection = &capture.Collection{Source: src}
	}
	if err := src.NotInput(filepath.Join(dir, Manifest)); err != nil {
		return 0, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return 0, err
	}
	w, err := newWriter(newTree(dir, src, o.Force), src.Options.Workers)
	if err != nil {
		return 0, err
	}
	x := &extractor{Options: o, ctx: ctx, writer: w}
	err = capture.Map(ctx, o.Collection, x.prepare, x.emit)
	if closeErr := w.close(); err == nil {
		err = closeErr
	}
	if err != nil && w.files == 0 {
		_ = os.Remove(filepath.Join(dir, Manifest))
	}
	return w.files, err
}

type extractor struct {
	Options
	ctx    context.Context
	writer *writer
}

// A prepared is a document that is ready for its name.
type prepared struct {
	*file
	document  *capture.Document
	isDecoded bool
	bodyErr   error // why the payload is not all there, or not decoded
}

// prepare decodes a payload, unless it must be streamed.
func (x *extractor) prepare(d *capture.Document) (prepared, error) {
	if d.Record.TargetURI() == "" {
		return prepared{}, nil
	}
	method, err := x.Collection.SideMethod(x.ctx, d.Record)
	if err != nil {
		return prepared{}, d.Record.Problem(err)
	}
	p := prepared{document: d, file: newFile(d)}
	p.folders, p.name = nameFor(p.Entry, strings.ToLower(method))
	payload, err := d.Bytes()
	if err == httpmsg.ErrMustStream || errors.Is(err, httpmsg.ErrCoding) {
		return p, nil
	}
	if err != nil && !isWorthKeeping(err) {
		return prepared{}, err
	}
	p.payload, p.Size, p.bodyErr = payload, int64(len(payload)), err
	p.isDecoded = true
	if len(payload) <= 2*batchWeight {
		p.memory = buffer.Get(len(payload))
		p.payload = append(p.memory.Data[:0], payload...) // it is written after the record is gone
	}
	return p, nil
}

// isWorthKeeping reports whether the bytes that came before an error make a file.
func isWorthKeeping(err error) bool {
	return errors.Is(err, httpmsg.ErrBody) && !errors.Is(err, httpmsg.ErrDecodedLimit)
}

func (x *extractor) emit(p prepared) (err error) {
	switch {
	case p.file == nil:
		return nil
	case p.memory != nil:
		p.noteShortfall()
		err = x.writer.add(p.file)
	case p.isDecoded:
		p.noteShortfall()
		err = x.writer.stream(p.file, p.copyMemory)
	default:
		err = x.writer.stream(p.file, p.copyTo)
	}
	if err != nil {
		return err
	}
	if !errors.Is(p.bodyErr, capture.ErrIncomplete) {
		return p.bodyErr
	}
	if x.OnIncomplete != nil {
		x.OnIncomplete(p.document.Record.Problem(p.bodyErr))
	}
	return nil
}

func (p *prepared) noteShortfall() {
	p.Incomplete = p.document.Incomplete
	if p.Incomplete == "" && p.bodyErr != nil {
		p.Incomplete = p.bodyErr.Error()
	}
}

// copyTo writes a payload that is not in memory.
func (p *prepared) copyTo(w io.Writer) error {
	body, err := p.document.Body()
	if errors.Is(err, httpmsg.ErrCoding) { // often a mistake such as "UTF-8", which browsers ignore
		p.bodyErr = err
		body, err = p.document.Payload()
	}
	if err != nil {
		return err
	}
	p.Size, err = body.WriteTo(w)
	if isWorthKeeping(err) {
		p.bodyErr, err = err, nil
	}
	if err != nil {
		return err
	}
	p.noteShortfall()
	return p.document.Record.Finish()
}
