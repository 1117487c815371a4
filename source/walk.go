package source

import (
	"context"
	"errors"
	"io"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/stream"
)

// A jobError carries an error of the caller's function past the handling of those of the input.
type jobError struct{ error }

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
	if w.needsCopy() {
		var buf spool.Buffer
		defer buf.Reset()
		if err := h.keep(&buf); err != nil {
			return err
		}
	}
	if w.file.Ranges == nil {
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

// needsCopy reports whether the job seeks in, or reads twice, a file that does not allow it cheaply.
func (w *walk) needsCopy() bool {
	h := w.handle
	if w.file.Ranges != nil {
		return h.pipe != nil
	}
	streamed, rereads := h.pipe != nil || h.remote != nil, w.Local || w.ARC != nil
	return streamed && rereads && !h.startsWith("WARC/")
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
		switch rec.Record, err = rec.reader.NextHeader(); {
		case err == io.EOF && r != nil && n == 0 && !rec.damaged:
			return &warc.Error{Offset: r.Offset, Err: errors.New("the file has no record there")}
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		}
		rec.Sequence, rec.message, rec.messageErr = w.sequence, nil, nil
		w.sequence++
		err = w.visit(rec)
		rec.reached = rec.stream.Member().End
		stops := err == io.EOF || err == nil && r != nil && rec.reaches(r.Offset+r.Length)
		switch at := rec.Position(); {
		case stops && (at.Skip > 0 || at.Shared):
			return rec.finishMember()
		case stops:
			return nil
		case err != nil:
			return err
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
		rec.used, err = true, w.do(rec)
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
	var section io.Reader = r
	if seeker, ok := r.Reader.(io.Seeker); ok {
		section = watchedFile{r, seeker}
	}
	return stream.Open(section, w.Options.Workers, w.Options.Codecs)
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
