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
	rest, lengthText := cutLastWord(strings.TrimSpace(text))
	rest, offsetText := cutLastWord(rest)
	file, domain := cutLastWord(rest)
	// With 62 bits each, their sum cannot overflow.
	offset, offsetErr := strconv.ParseUint(offsetText, 10, 62)
	length, lengthErr := strconv.ParseUint(lengthText, 10, 62)
	if file == "" || offsetErr != nil || lengthErr != nil {
		return Line{}, fmt.Errorf("%.100q is not <file> <domain> <offset> <length>", text)
	}
	return Line{File: file, Domain: strings.ToLower(domain), Offset: int64(offset), Length: int64(length)}, nil
}

func cutLastWord(text string) (rest, word string) {
	start := strings.LastIndexAny(text, " \t") + 1
	return strings.TrimRight(text[:start], " \t"), text[start:]
}

// Extend adds l to lines, as a part of the last one if it continues that.
// Records without a domain are in no line.
func Extend(lines []Line, l Line) []Line {
	if l.Domain == "" || l.Length == 0 {
		return lines
	}
	if last := len(lines) - 1; last >= 0 && l.continues(lines[last]) {
		lines[last].Length += l.Length
		return lines
	}
	return append(lines, l)
}

func (l Line) continues(before Line) bool {
	return l.File == before.File && l.Domain == before.Domain && l.Offset == before.Offset+before.Length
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
	const causes = "it may be cut short, or lines before this one may be missing"
	return source.Range{}, fmt.Errorf("%s has no records of %q in that range: %s", f, l.Domain, causes)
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
		start.host = strings.ToLower(uri.Word(uri.Host(rec.TargetURI()))) // as ParseLine gives a domain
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
