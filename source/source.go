// Package source gives jobs the records of any inputs: paths, URLs and pipes,
// WARC or ARC, plain or compressed. The format comes from the bytes, never the name.
package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/stream"
)

// A Source is a list of files, and how to read them. Jobs copy it to change a setting.
type Source struct {
	Files []*File
	// Options are for reading. Their callbacks give way to those below, which name the file.
	Options warc.Options
	// MaxDecoded limits a decoded payload; see httpmsg.Options.
	MaxDecoded int64
	// ARC, if set, makes ARC files give the records of a reversible conversion.
	ARC *arc.Conversion
	// Local copies compressed pipes and URLs to a temporary file, so that Record.Stored works.
	Local bool

	// Select, if set, decides which records a job sees. It may Peek, but not Read.
	// Its io.EOF passes over the rest of the file.
	Select func(*Record) (bool, error)

	OnDeviation func(*File, *warc.Error)
	// OnDamage, if set, makes reading go on after damage.
	OnDamage func(*File, *warc.Error)
	// OnFailure, if set, makes a job go on after a file that cannot be read, or an HTTP message that cannot be decoded.
	OnFailure func(*Error)
	// OnProgress is told how far into a file reading has come.
	OnProgress func(f *File, offset int64)
}

// An Error is a failure to read a file or one of its records.
type Error struct {
	File *File
	Err  error
}

func (e *Error) Error() string {
	text := strings.TrimPrefix(e.Err.Error(), "warc: ")
	if p, ok := e.Err.(*fs.PathError); ok && p.Path == e.File.Name {
		text = p.Err.Error()
	}
	return e.File.String() + ": " + text
}

func (e *Error) Unwrap() error { return e.Err }

// A jobError carries an error of the caller's function past the handling of those of the input.
type jobError struct{ error }

// Each calls do for every selected record, in order. The Record is good only during the call.
//
// An error that do gets from reading the record counts as the input's, and goes
// to OnDamage or OnFailure. Any other ends the job.
func (s *Source) Each(ctx context.Context, do func(*Record) error) error {
	w := &walk{Source: s, ctx: ctx, do: do}
	for _, w.file = range s.Files {
		err := w.readFile()
		if e, ok := err.(jobError); ok {
			return e.error
		}
		if err := s.fail(ctx, w.file, err); err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) fail(ctx context.Context, f *File, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
		return nil
	case s.OnFailure == nil:
		return &Error{f, err}
	}
	s.OnFailure(&Error{f, err})
	return nil
}

// Quiet returns a copy of s for an extra pass: it selects everything, and reports nothing.
func (s *Source) Quiet() *Source {
	q := *s
	q.Select, q.OnDeviation, q.OnProgress = nil, nil, nil
	q.OnDamage, q.OnFailure = func(*File, *warc.Error) {}, func(*Error) {}
	return &q
}

// Spool copies the pipes among the files to temporary files, so that they can be read again.
func (s *Source) Spool(ctx context.Context) error {
	for _, f := range s.Files {
		h, err := f.Handle(ctx)
		if err != nil {
			continue // Each reports it in its turn
		}
		if h.pipe != nil {
			f.copy = new(spool.Buffer)
			err = h.keep(f.copy)
		}
		if err = errors.Join(err, h.Close()); err != nil {
			return &Error{f, err}
		}
	}
	return nil
}

// Close deletes the files that Spool made.
func (s *Source) Close() {
	for _, f := range s.Files {
		if f.copy != nil {
			f.copy.Reset()
		}
	}
}

// A walk is one call of Each.
type walk struct {
	*Source
	ctx      context.Context
	do       func(*Record) error
	file     *File
	handle   *Handle
	sequence int
}

func (w *walk) readFile() (err error) {
	if w.handle, err = w.file.Handle(w.ctx); err != nil {
		return err
	}
	h := w.handle
	defer func() { _ = h.Close() }()
	whole := w.file.Ranges == nil
	if !whole && h.pipe != nil || whole && (h.pipe != nil || h.remote != nil) && (w.Local || w.ARC != nil) && !h.startsWith("WARC/") {
		var buf spool.Buffer
		defer buf.Reset()
		if err := h.keep(&buf); err != nil {
			return err
		}
	}
	if whole {
		return w.readRange(nil)
	}
	for _, r := range w.file.Ranges {
		err := w.readRange(&r)
		if _, ok := errors.AsType[*warc.Error](err); !ok && err != nil {
			return err
		}
		if err := w.fail(w.ctx, w.file, err); err != nil {
			return jobError{err}
		}
	}
	return nil
}

// readRange reads the records of r, or of the whole file if that is nil.
func (w *walk) readRange(r *Range) error {
	rec := &Record{File: w.file, walk: w, Sought: r != nil}
	if err := rec.open(r); err != nil {
		return err
	}
	defer rec.close()
	for n := 0; ; n++ {
		var err error
		if rec.Record, err = rec.reader.NextHeader(); err == io.EOF && r != nil && n == 0 {
			return &warc.Error{Offset: r.Offset, Err: errors.New("the file has no record there")}
		} else if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		rec.Sequence, rec.message = w.sequence, nil
		w.sequence++
		if err := w.visit(rec); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		if rec.reached = rec.stream.Member().End; r != nil && rec.reaches(r.Offset+r.Length) {
			return nil
		}
	}
}

func (w *walk) visit(rec *Record) (err error) {
	selected := true
	if w.Select != nil {
		if selected, err = w.Select(rec); err == io.EOF {
			return err
		}
	}
	if selected && err == nil {
		err = w.do(rec)
	}
	_, located := errors.AsType[*warc.Error](err)
	switch {
	case err == nil:
	case errors.Is(err, httpmsg.ErrBody) || errors.Is(err, httpmsg.ErrCoding) || errors.Is(err, ErrNoOriginal) || !located && errors.Is(err, warc.ErrTooLarge):
		if err := w.fail(w.ctx, w.file, rec.Locate(err)); err != nil {
			return jobError{err}
		}
	case !located || !errors.Is(err, rec.Finish()):
		return jobError{err}
	}
	if err := rec.Finish(); err != nil {
		if e, ok := err.(*warc.Error); !ok || !e.Recovered {
			return err
		}
	}
	return nil
}

// openStream decodes a part of the file, and tells of its progress.
func (w *walk) openStream(offset, length int64) (*stream.Stream, error) {
	r := &watched{w: w, Reader: w.handle.Section(offset, length), offset: offset}
	config := stream.Config{Workers: w.Options.Workers, Zstd: w.Options.Codecs["zstd"]}
	if seeker, ok := r.Reader.(io.Seeker); ok {
		return stream.Open(watchedFile{r, seeker}, config)
	}
	return stream.Open(r, config)
}

type watched struct {
	io.Reader
	w      *walk
	offset int64
}

func (r *watched) Read(p []byte) (int, error) {
	if err := r.w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.Reader.Read(p)
	if r.offset += int64(n); r.w.OnProgress != nil {
		r.w.OnProgress(r.w.file, r.offset)
	}
	return n, err
}

type watchedFile struct {
	*watched
	seeker io.Seeker
}

func (r watchedFile) Seek(offset int64, whence int) (_ int64, err error) {
	r.offset, err = r.seeker.Seek(offset, whence)
	return r.offset, err
}

// Locate adds the record's place to an error about it.
func (r *Record) Locate(err error) error {
	at := r.Position()
	if uri := r.TargetURI(); uri != "" {
		err = fmt.Errorf("%.200q: %w", uri, err)
	}
	return &warc.Error{Ordinal: at.Ordinal, Offset: at.Offset, Err: err}
}
