package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/stream"
)

// A Kind is a class of things that go wrong.
type Kind uint8

// The kinds of Error.
const (
	// Failure means that a file, or the rest of it, cannot be read. It may well be sound.
	Failure Kind = iota
	// Damage means that stored bytes are not what they should be. Err holds a *warc.Error.
	Damage
	// Deviation means that a record bends the standard, and was read all the same. Err is a *warc.Error.
	Deviation
	// Content means that a record is sound, but that what a job wants of it cannot be had,
	// such as a body that does not decode, or the original of a revisit.
	Content
)

// An Error is a problem with a file or with one of its records.
type Error struct {
	File *File
	Kind Kind
	// Err holds a *warc.Error if the problem has a place. Its Ordinal is -1 for a record that was reached by seeking.
	Err error
	// Header is that of a damaged record, if it could be read. It has not been verified.
	Header warc.Header
	// Index names the index that gave the place, if one did.
	Index string
}

// Place returns where the problem is, if it is not with the file as a whole.
func (e *Error) Place() (_ Place, ok bool) {
	at, ok := errors.AsType[*warc.Error](e.Err)
	if !ok {
		return Place{File: e.File}, false
	}
	return Place{File: e.File, Offset: at.Offset, Skip: at.Skip}, true
}

func (e *Error) Error() string {
	text := e.File.String() + ": " + e.reason()
	if e.Index != "" {
		text += "; the offset is from " + e.Index
	}
	return text
}

func (e *Error) reason() string {
	at, ok := e.Err.(*warc.Error)
	if !ok {
		return e.File.Unnamed(e.Err).Error()
	}
	shown := *at
	shown.Err = e.File.Unnamed(at.Err)
	return describe(&shown)
}

// Unnamed returns an error from reading f without the name of f, for a message that has that name already.
func (f *File) Unnamed(err error) error {
	named, ok := errors.AsType[*fs.PathError](err)
	if !ok || named.Error() != err.Error() { // a wrapper has more to say
		return err
	}
	for ; f != nil; f = f.Parent { // the name of a member starts with that of its package
		if named.Path == f.String() {
			return named.Err
		}
	}
	return err
}

// describe says where a record is, and what is wrong with it.
func describe(e *warc.Error) string {
	var text strings.Builder
	if e.Ordinal < 0 {
		fmt.Fprintf(&text, "record at offset %d: ", e.Offset)
	} else {
		fmt.Fprintf(&text, "record %d at offset %d: ", e.Ordinal, e.Offset)
	}
	if e.Err == io.ErrUnexpectedEOF {
		text.WriteString("the file is cut short")
	} else {
		text.WriteString(e.Err.Error())
	}
	switch {
	case e.Suspect > 0 && e.Ordinal < 0:
		fmt.Fprintf(&text, "; the %d records before it share this member", e.Suspect)
	case e.Suspect > 0:
		fmt.Fprintf(&text, "; records %d to %d share this member", e.Ordinal-e.Suspect, e.Ordinal)
	}
	if e.Recovered && e.Resume > e.Offset {
		fmt.Fprintf(&text, "; skipped to offset %d", e.Resume)
	}
	return text.String()
}

func (e *Error) Unwrap() error { return e.Err }

// Report decides what a problem does to a job. It passes the problem to the
// callback for its kind, or returns it if the job must end.
// One that names an index goes to OnFailure, if that is set.
func (s *Source) Report(e *Error) error {
	at, _ := e.Err.(*warc.Error)
	switch {
	case e.Kind == Deviation:
		if s.OnDeviation != nil {
			s.OnDeviation(e.File, at)
		}
	case e.Index != "" && s.OnFailure != nil:
		s.OnFailure(e) // OnDamage could not name the index, which may be at fault
	case e.Kind == Damage && at != nil && at.Recovered && s.OnDamage != nil:
		s.OnDamage(e.File, at)
	case s.OnFailure != nil:
		s.OnFailure(e)
	default:
		return e
	}
	return nil
}

// kindOf tells the faults of a file from those of the disk or the network.
func kindOf(err error) Kind {
	at, ok := err.(*warc.Error)
	if !ok {
		return Failure
	}
	if stream.IsDamage(at.Err) || errors.Is(at, warc.ErrSyntax) || at.Err == ErrNoRecord {
		return Damage
	}
	return Failure
}

// ErrChanged is matched by the error of a job that reads a file twice, and does not find the same records.
var ErrChanged = errors.New("the file has changed since the job first read it")

// ErrNoRecord is matched by the error for an offset at or past the end of a file.
var ErrNoRecord = errors.New("the file has no record there")
