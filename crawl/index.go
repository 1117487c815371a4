package crawl

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// A Line of an .idx file gives a run of members that hold one domain's records.
type Line struct {
	File, Domain   string
	Offset, Length int64
}

// FileName returns the name of a numbered file, such as crawl--0002.warc.gz.
func FileName(prefix string, number int, ending string) string {
	return fmt.Sprintf("%s--%04d%s", prefix, number, ending)
}

// String returns the line without its LF.
func (l Line) String() string {
	file := uri.Escape(l.File, func(i int) bool { return l.File[i] < ' ' })
	return fmt.Sprintf("%s %s %d %d", file, uri.Word(l.Domain), l.Offset, l.Length)
}

// ParseLine reads a line of an .idx file. The file name may hold spaces.
func ParseLine(text string) (Line, error) {
	var last [3]string
	rest := strings.TrimSpace(text)
	for i := 2; i >= 0; i-- {
		space := strings.LastIndexAny(rest, " \t")
		rest, last[i] = strings.TrimRight(rest[:space+1], " \t"), rest[space+1:]
	}
	offset, offsetErr := strconv.ParseUint(last[1], 10, 62)
	length, lengthErr := strconv.ParseUint(last[2], 10, 62)
	if rest == "" || offsetErr != nil || lengthErr != nil {
		return Line{}, fmt.Errorf("%.100q is not <file> <domain> <offset> <length>", text)
	}
	return Line{rest, strings.ToLower(last[0]), int64(offset), int64(length)}, nil
}

// Extend adds l to lines, as a part of the last one if it continues that.
// Records without a domain are in no line.
func Extend(lines []Line, l Line) []Line {
	if l.Domain == "" || l.Length == 0 {
		return lines
	}
	if n := len(lines) - 1; n >= 0 && lines[n].File == l.File && lines[n].Domain == l.Domain && lines[n].Offset+lines[n].Length == l.Offset {
		lines[n].Length += l.Length
		return lines
	}
	return append(lines, l)
}

// Locate returns the range of f that l means.
//
// Marginalia's offsets count from the start of the crawl rather than the file,
// so if the range is wrong as stated, it is tried less first, the offset in the
// first line that names the file. A range is right if it lies in the file,
// starts a record, and its first capture is of the line's domain. Failing that,
// one that starts with damage is right if it ends where a record starts or the file ends.
func (l Line) Locate(ctx context.Context, f *source.File, first int64, codecs warc.Codecs) (source.Range, error) {
	h, err := f.Handle(ctx)
	if err != nil {
		return source.Range{}, err
	}
	defer func() { _ = h.Close() }()
	size, err := h.Size()
	if err != nil {
		return source.Range{}, err
	}
	var damaged []source.Range
	for _, offset := range []int64{l.Offset, l.Offset - first} {
		r := source.Range{Offset: offset, Length: l.Length}
		if offset < 0 || size >= 0 && offset+l.Length > size {
			continue
		}
		start, err := readStart(ctx, f, r, codecs)
		fits := uri.InDomain(start.host, strings.TrimPrefix(l.Domain, "www."))
		if err != nil || fits && !start.damaged {
			return r, err
		}
		if start.damaged && (fits || start.host == "") {
			damaged = append(damaged, r)
		}
	}
	for _, r := range damaged {
		if r.End() == size {
			return r, nil
		}
		next, err := readStart(ctx, f, source.Range{Offset: r.End()}, codecs)
		if err != nil || !next.damaged {
			return r, err
		}
	}
	const format = "%s has no records of %q in that range: it may be cut short, or lines before this one may be missing"
	return source.Range{}, fmt.Errorf(format, f, l.Domain)
}

// A rangeStart is what a range holds up to its first capture.
type rangeStart struct {
	host    string // of that capture, or "" if there is none
	damaged bool
}

func readStart(ctx context.Context, f *source.File, r source.Range, codecs warc.Codecs) (start rangeStart, _ error) {
	src := &source.Source{Files: []*source.File{f}, Options: warc.Options{Lenient: true, Codecs: codecs, Workers: 1}}
	src.Narrow(source.Filter{Ranges: map[*source.File][]source.Range{f: {r}}})
	noteDamage := func(e *source.Error) error {
		if e.Kind == source.Failure {
			return e
		}
		start.damaged = start.damaged || e.Kind == source.Damage
		return nil
	}
	err := source.Pass{Source: src, OnProblem: noteDamage}.Each(ctx, func(rec *source.Record) error {
		start.host = uri.Word(uri.Host(rec.TargetURI()))
		if start.host == "" {
			return nil
		}
		return io.EOF
	})
	if err == io.EOF {
		return start, nil
	}
	return start, err
}
