package warc

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-filesystems/warc/internal/stream"
	"github.com/go-filesystems/warc/internal/syntax"
)

// A file that ends inside a record gives io.ErrUnexpectedEOF, and a failure of
// the source unwraps to its cause. Other errors match one of these.
var (
	// ErrSyntax means that the bytes, or a record to be written, break the standard.
	ErrSyntax = errors.New("warc: invalid syntax")
	// ErrCorrupt means that compressed data cannot be decoded or fails its
	// checksum. Such an error also matches ErrSyntax.
	ErrCorrupt = stream.ErrCorrupt
	// ErrNotWARC means that the file does not start with a record. It also matches ErrSyntax.
	ErrNotWARC error = &fault{text: "warc: not a WARC file", kind: ErrSyntax}
	// ErrTrailer means that CRLF CRLF does not follow a block, most often
	// because Content-Length is wrong. It also matches ErrSyntax.
	ErrTrailer error = &fault{text: "warc: block is not followed by a trailer", kind: ErrSyntax}
	// ErrTooLarge means that a header, a block or a zstd window is past a limit.
	ErrTooLarge = stream.ErrTooLarge
	// ErrReadOnly is what every method that would change an FS returns.
	ErrReadOnly = errors.New("warc: read-only filesystem")
)

// A Deviation is a common way of breaking the standard that loses nothing.
type Deviation string

// The deviations that Options.Lenient reads.
const (
	OldVersion    Deviation = "old-version"    // WARC/0.17 or WARC/0.18
	VersionCase   Deviation = "version-case"   // warc/1.0; Record.Version is in upper case
	LineEnding    Deviation = "line-ending"    // LF or CR CR LF
	BrokenLine    Deviation = "broken-line"    // a raw line break in a value
	OddDate       Deviation = "date"           // not a UTC timestamp
	OddRecordID   Deviation = "record-id"      // missing, or without brackets
	MissingLength Deviation = "missing-length" // in a small record that fills a gzip member
	OddTrailer    Deviation = "trailer"        // no line ends, too few or too many after the block
	Padding       Deviation = "padding"        // NULs or blank lines between records
)

// An Error tells what went wrong and in which record.
type Error struct {
	Ordinal int   // of the record, from 0
	Offset  int64 // of the record, or of the compressed member in which it starts
	Skip    int64 // decoded bytes before it in that member
	Err     error

	// Deviation is set if Options.Lenient reads this.
	Deviation Deviation
	// Suspect is the number of records just before this one that came from the
	// same corrupt member, and were delivered before its checksum could fail.
	Suspect int
	// Recovered is set when reading has gone on; see Options.OnDamage.
	// The stored bytes from Offset up to Resume were not read as records.
	Recovered          bool
	Resume, ResumeSkip int64

	refused bool // a strict Reader has stopped at Deviation
}

func (e *Error) Error() string {
	text := fmt.Sprintf("warc: record %d at offset %d: %s", e.Ordinal, e.Offset, e.Reason())
	if e.refused {
		text += " (Options.Lenient reads this)"
	}
	return text
}

// Reason tells what is wrong, for a caller who says where in its own words:
// it is the message without the record's place and without advice on Options.
func (e *Error) Reason() string {
	text := fmt.Sprint(e.Err)
	if e.Suspect > 0 {
		text += fmt.Sprintf("; records %d to %d share this member", e.Ordinal-e.Suspect, e.Ordinal)
	}
	return text
}

// Unwrap returns Err.
func (e *Error) Unwrap() error { return e.Err }

// Is makes ErrCorrupt a kind of ErrSyntax.
func (e *Error) Is(target error) bool { return target == ErrSyntax && errors.Is(e.Err, ErrCorrupt) }

// locate returns err as the Error of the record at a position.
func locate(err error, at Position) *Error {
	e := &Error{Ordinal: at.Ordinal, Offset: at.Offset, Skip: at.Skip, Err: err}
	if f, ok := err.(*fault); ok && f.deviation != "" {
		e.Deviation, e.refused = f.deviation, true
	}
	return e
}

// A fault says what is wrong in its own words, and matches a sentinel.
type fault struct {
	text      string
	kind      error
	deviation Deviation
}

func (f *fault) Error() string { return f.text }
func (f *fault) Unwrap() error { return f.kind }

func syntaxf(format string, args ...any) error {
	return faultf(ErrSyntax, format, args...)
}

func faultf(kind error, format string, args ...any) *fault {
	return &fault{text: fmt.Sprintf(format, args...), kind: kind}
}

func wrongTrailer(found []byte) *fault {
	return faultf(ErrTrailer, "block is followed by %s, not CRLF CRLF", syntax.Quote(found))
}

func deviationf(d Deviation, format string, args ...any) *fault {
	return &fault{text: fmt.Sprintf(format, args...), kind: ErrSyntax, deviation: d}
}

var errLargeHeader = &fault{text: "header is larger than the limit of 1 MiB", kind: ErrTooLarge}

func largeBlock(size, limit int64, streaming string) error {
	return faultf(ErrTooLarge, "block of %d bytes is larger than Options.MaxBlock (%d); stream it with %s",
		size, limit, streaming)
}

func noRecord(found []byte) error {
	return syntaxf("found %s where a record should start", syntax.QuoteStart(found))
}

// A judge decides on a deviation: it returns nil to let it pass.
type judge func(*fault) error

func refuse(f *fault) error { return f }
func tolerate(*fault) error { return nil }

// deviate lets a deviation pass, and reports it, if o is lenient.
func (o Options) deviate(f *fault, at Position) error {
	if !o.Lenient {
		return f
	}
	if o.OnDeviation != nil {
		o.OnDeviation(&Error{Ordinal: at.Ordinal, Offset: at.Offset, Skip: at.Skip, Err: f, Deviation: f.deviation})
	}
	return nil
}

// unexpected is for errors met inside a record, where the file may not end.
func unexpected(err error) error {
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}
