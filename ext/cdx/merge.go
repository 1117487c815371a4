package cdx

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/ext/internal/text"
	"github.com/go-filesystems/warc/source"
)

// merge passes on the lines of an index that is among the inputs.
func (o Options) merge(ctx context.Context, f *source.File, format Format, emit func([]byte) error) error {
	if (format == Domain) != (o.Format == Domain) {
		return fmt.Errorf("%s: a %s index cannot be merged into this format", f, format)
	}
	var p parser
	return text.Each(ctx, f, func(_ int, line []byte) error {
		if p.skips(line) {
			return nil
		}
		if format == Domain {
			l, err := crawl.ParseLine(string(line))
			if err != nil {
				return err
			}
			return emit([]byte(l.String()))
		}
		e, err := p.parse(line)
		if err != nil {
			return err
		}
		if isCDXJ(line) == (o.Format != CDX11) && (o.Format != CDX11 || strings.Join(p.legend, " ") == legend11[len(" CDX "):]) {
			return emit(line) // with any fields that an Entry lacks
		}
		return emit(e.Append(nil, o.Format))
	})
}

// Detect returns the format of a file that is an index, and otherwise "". Any CDX counts as CDX11.
func Detect(ctx context.Context, f *source.File) (format Format) {
	head, _ := f.Head(ctx, nil) // whoever reads the file meets the error
	if len(head) == 0 || strings.HasPrefix(string(head), "WARC/") || strings.HasPrefix(string(head), "filedesc:") {
		return ""
	}
	var p parser
	_ = text.Each(ctx, f, func(_ int, line []byte) error {
		if p.skips(line) {
			if p.legend != nil {
				format = CDX11
			}
			return nil
		}
		if _, err := p.parse(line); err == nil && isCDXJ(line) {
			format = CDXJ
		} else if err == nil {
			format = CDX11
		} else if _, err := crawl.ParseLine(string(line)); err == nil && format == "" && !arc.Starts(head) {
			format = Domain
		}
		return io.EOF
	})
	return format
}
