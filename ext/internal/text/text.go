// Package text reads the lists and indexes that users keep, as their editors save them.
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

// Each calls do with the lines of a plain or gzip file that are not blank,
// without the white space at their ends. A byte order mark may announce UTF-16.
// An io.EOF from do stops the reading.
func Each(ctx context.Context, f *source.File, do func(number int, line []byte) error) error {
	h, err := f.Handle(ctx)
	if err != nil {
		return &source.Error{File: f, Err: err}
	}
	defer func() { _ = h.Close() }()
	s, err := stream.Open(h.Section(0, -1), 0, nil)
	if err != nil {
		return &source.Error{File: f, Err: err}
	}
	lines, number := bufio.NewScanner(transform.NewReader(s, unicode.BOMOverride(transform.Nop))), 1
	lines.Buffer(make([]byte, 64<<10), MaxLine)
	for ; lines.Scan() && lines.Err() == nil && ctx.Err() == nil; number++ {
		if line := Trim(lines.Bytes()); bytes.IndexByte(line, '\r') >= 0 {
			err = errors.New("lines must end in LF or CRLF, not in CR alone")
		} else if len(line) > 0 {
			err = do(number, line)
		}
		if err != nil {
			break
		}
	}
	switch {
	case err == io.EOF:
		return nil
	case err == nil && errors.Is(lines.Err(), bufio.ErrTooLong):
		err = errors.New("longer than the limit of 8 MiB")
	case err == nil:
		err = errors.Join(lines.Err(), ctx.Err())
	}
	if err != nil {
		return &source.Error{File: f, Err: fmt.Errorf("line %d: %w", number, err)}
	}
	return nil
}

// Trim removes white space, and the byte order mark that joining two files leaves on a line.
func Trim(line []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))) }
