package wacz

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	"github.com/klauspost/compress/flate"

	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/codecs"
	"github.com/go-filesystems/warc/source"
)

// Options holds the settings for writing a package of version 1.1.1.
//
// Records that come from a package bring its title, its description and its lists of pages,
// less the pages whose captures are not selected. For other records, each HTML page with status 200 is listed.
type Options struct {
	Title string
	// Software names the program in the manifest.
	Software string
	// Pages, if set, are the URLs to list in place of all the HTML pages.
	Pages []string
	// OnLeftOut, if set, is told of each member of an input that has no counterpart in the new package, such as a log.
	OnLeftOut func(member *source.File)

	// Convert holds the settings for the WARC files. Its Packer is for gzip, or nil for the default level.
	Convert convert.Options
}

// Write makes a package of the selected records of src. It appears at path whole or not at all.
func (o Options) Write(ctx context.Context, src *source.Source, path string) (convert.Result, error) {
	job := o.Convert
	job.Package = o.Package
	if job.Packer == nil {
		job.Packer = codecs.Gzip()
	}
	return job.ToWARC(ctx, src, path)
}

// Package is the value for convert.Options.Package. It does not use o.Convert.
func (o Options) Package(ctx context.Context, w io.Writer, contents convert.Contents) error {
	inherited, err := inherit(ctx, contents, o.OnLeftOut)
	if err != nil {
		return err
	}
	defer inherited.close()
	index := cdx.Options{Post: true, Memory: sortMemory}.NewBuilder()
	defer index.Close()
	pages := newPageFinder(o.Pages, inherited)
	defer pages.close()

	z := newZIPWriter(w)
	if err := addArchives(ctx, z, contents, index, pages); err != nil {
		return err
	}
	if err := addPages(z, inherited, pages); err != nil {
		return err
	}
	if err := addIndex(ctx, z, index); err != nil {
		return err
	}
	manifest := inherited.manifest
	manifest.Software = o.Software
	if o.Title != "" {
		manifest.Title = o.Title
	}
	return z.finish(manifest)
}

// addArchives copies the WARC files into the package, and meanwhile finds their index and their pages.
func addArchives(ctx context.Context, z *zipWriter, c convert.Contents, index *cdx.Builder, pages *pageFinder) error {
	names := map[*source.File]string{}
	for i, f := range c.Archives {
		names[f] = "data.warc.gz"
		if len(c.Archives) > 1 {
			names[f] = fmt.Sprintf("data--%04d.warc.gz", i)
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		for _, f := range c.Archives {
			if err := z.addFile(ctx, archiveFolder+names[f], f); err != nil {
				cancel(err)
				return
			}
		}
	}()
	written := &source.Source{Files: c.Archives, Options: c.Source.Options}
	written.Options.Lenient = true // Records are copied with their flaws.
	if err := describe(ctx, written, names, index, pages); err != nil {
		cancel(err)
	}
	<-copied
	return context.Cause(ctx)
}

func describe(ctx context.Context, src *source.Source, names map[*source.File]string, index *cdx.Builder,
	pages *pageFinder,
) error {
	type described struct {
		line cdx.Description
		page *foundPage
	}
	work := func(rec *source.Record) (d described, err error) {
		if rec.Compression() != "gzip" {
			return d, errors.New("wacz: the archives of a package must be compressed with gzip")
		}
		d.page = pages.find(rec, src.HTTPOptions())
		d.line, err = index.Describe(rec, names[rec.File])
		return d, err
	}
	emit := func(d described) error {
		if err := pages.add(d.page); err != nil {
			return err
		}
		return index.Add(d.line)
	}
	return source.Map(ctx, src, work, emit)
}

// A zipWriter writes the members of a package, and notes them for its manifest.
type zipWriter struct {
	zip       *zip.Writer
	created   time.Time
	resources []Resource
}

func newZIPWriter(w io.Writer) *zipWriter {
	z := &zipWriter{zip: zip.NewWriter(w), created: time.Now().UTC()}
	z.zip.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return flate.NewWriter(w, flate.DefaultCompression)
	})
	return z
}

// add makes a member of what write writes. One that is compressed already is stored, so that readers can seek in it.
func (z *zipWriter) add(name string, write func(io.Writer) error) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: z.created}
	if path.Ext(name) == ".gz" {
		header.Method = zip.Store
	}
	header.SetMode(0o644)
	w, err := z.zip.CreateHeader(header)
	if err != nil {
		return err
	}
	hash, size := sha256.New(), new(counter)
	if err := write(io.MultiWriter(w, hash, size)); err != nil {
		return err
	}
	sum := fmt.Sprintf("sha256:%x", hash.Sum(nil))
	z.resources = append(z.resources, Resource{Name: path.Base(name), Path: name, Hash: sum, Bytes: int64(*size)})
	return nil
}

func (z *zipWriter) addFile(ctx context.Context, name string, f *source.File) error {
	h, err := f.Handle(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = h.Close() }()
	return z.add(name, func(w io.Writer) error { return copyAll(ctx, w, h.Section(0, -1)) })
}

func (z *zipWriter) addJSON(name string, value any) error {
	return z.add(name, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	})
}

// finish writes the manifest, its digest and the ZIP directory.
func (z *zipWriter) finish(m Manifest) error {
	m.Profile, m.Version = "data-package", "1.1.1"
	m.Created, m.Resources = z.created.Format(time.RFC3339), z.resources
	// ReplayWeb.page shows a title only where version 1.0 had it.
	file := struct {
		Manifest
		Metadata metadata `json:"metadata,omitzero"`
	}{m, metadata{Title: m.Title, Description: m.Description}}
	if err := z.addJSON(manifestName, file); err != nil {
		return err
	}
	digest := manifestDigest{Path: manifestName, Hash: z.resources[len(z.resources)-1].Hash}
	if err := z.addJSON(digestName, digest); err != nil {
		return err
	}
	return z.zip.Close()
}

// A counter counts the bytes written to it.
type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

// copyAll is io.Copy with an end when ctx is done.
func copyAll(ctx context.Context, w io.Writer, r io.Reader) error {
	const step = 16 << 20
	buffer := make([]byte, 256<<10)
	for ctx.Err() == nil {
		n, err := io.CopyBuffer(w, io.LimitReader(r, step), buffer)
		if err != nil || n < step {
			return err
		}
	}
	return ctx.Err()
}
