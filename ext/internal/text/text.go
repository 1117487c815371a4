// Package text reads the lists and indexes that users keep, as their editors save them:
// plain or gzip, in UTF-8 or UTF-16, with LF or CRLF, and with or without a byte order mark.
package text

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/go-filesystems/warc/internal/stream"
	"github.com/go-filesystems/warc/source"
)

// MaxLine is the length of the longest line that is read.
const MaxLine = 8 << 20

// These are errors of one line.
var (
	ErrTooLong = errors.New("longer than the limit of 8 MiB")
	ErrLoneCR  = errors.New("lines must end in LF or CRLF, not in CR alone")
)

// IsPlain reports whether a file that starts with head is its own text, with nothing to decode.
func IsPlain(head []byte) bool {
	for _, magic := range [...]string{stream.GzipMagic, stream.ZstdMagic, "\xff\xfe", "\xfe\xff"} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return false
		}
	}
	return true
}

// Decode returns the text of a file. A byte order mark may announce UTF-16.
func Decode(stored io.Reader) (io.Reader, error) {
	s, err := stream.Open(stored, 0, nil)
	if err != nil {
		return nil, err
	}
	if head, _ := s.PeekAcross(2); IsPlain(head) { // an error comes again from Read
		return s, nil
	}
	return transform.NewReader(s, unicode.BOMOverride(transform.Nop)), nil
}

// Each is [Lines] for the text of a file. Its errors name the file.
func Each(ctx context.Context, f *source.File, do func(number int, line []byte) error) error {
	return each(ctx, f, Trim, do)
}

// Rows is like [Each] for what may be a table: a line keeps the tabs at its start, since they stand for empty cells.
func Rows(ctx context.Context, f *source.File, do func(number int, line []byte) error) error {
	trim := func(line []byte) []byte {
		return bytes.TrimRight(bytes.TrimLeft(line, "\ufeff "), " \t\r")
	}
	return each(ctx, f, trim, do)
}

func each(ctx context.Context, f *source.File, trim func([]byte) []byte, do func(int, []byte) error) error {
	h, err := f.Handle(ctx)
	if err != nil {
		return &source.Error{File: f, Err: err}
	}
	defer func() { _ = h.Close() }()
	r, err := Decode(h.Section(0, -1))
	if err == nil {
		err = trimmedLines(ctx, r, trim, do)
	}
	if err != nil {
		return &source.Error{File: f, Err: err}
	}
	return nil
}

// Lines calls do with the lines that are not blank, without the white space at their ends.
// An io.EOF from do stops the reading. Any other error is returned with the number of its line.
func Lines(ctx context.Context, r io.Reader, do func(number int, line []byte) error) error {
	return trimmedLines(ctx, r, Trim, do)
}

func trimmedLines(ctx context.Context, r io.Reader, trim func([]byte) []byte, do func(int, []byte) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, MaxLine)
	number := 1
	// After a read error, Scan still gives the part of a line that came before it.
	for ; lines.Scan() && lines.Err() == nil; number++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		line := trim(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if bytes.IndexByte(line, '\r') >= 0 {
			return AtLine(number, ErrLoneCR)
		}
		err := do(number, line)
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return AtLine(number, err)
		}
	}
	switch err := lines.Err(); err {
	case nil:
		return nil
	case bufio.ErrTooLong:
		return AtLine(number, ErrTooLong)
	default:
		return AtLine(number, err)
	}
}

// AtLine adds the number of a line to its error.
func AtLine(number int, err error) error { return fmt.Errorf("line %d: %w", number, err) }

// Trim removes white space, and the byte order mark that joining two files leaves on a line.
func Trim(line []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))) }
