// Package source gives jobs the records of any inputs: paths, URLs and pipes,
// WARC or ARC, plain or compressed. The format comes from the bytes, never the name.
package source

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/internal/spool"
)

// A Source is a list of files, and how to read them. Jobs copy it to change a setting.
type Source struct {
	Files []*File
	// Protected, if set, returns more files that no job overwrites, such as those that an index has ruled out.
	// It is called only when a job is about to replace a file.
	Protected func() []*File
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

	verified bool // another pass has read the members to their ends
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
