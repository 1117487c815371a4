package repair

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
)

const trailer = "\r\n\r\n"

var (
	// errNoHeader is the error of bytes that do not even start like a header.
	errNoHeader  = errors.New("no header")
	errCutHeader = errors.New("header is cut short, and another record starts inside it")
)

// A header is the start of a record whose end is not known yet.
type header struct {
	start, block int64 // positions
	raw          []byte
	declared     int64  // the length of the block, or -1 if there is none that is a number
	trailer      string // in the style of the header's own line ends

	// These are nil for ARC.
	record     *warc.Record
	deviations []*warc.Error
}

func (h *header) isARC() bool { return h.record == nil }

// declaredEnd returns the position that the declared length leads to.
func (h *header) declaredEnd() int64 { return h.block + min(h.declared, 1<<61) }

// A format finds the headers of WARC or of ARC.
type format interface {
	// find returns the positions from pos up to end at which a header seems to start, in order.
	find(w *window, pos, end int64) []int64
	// startsAt reports whether a header seems to start at pos, be it damaged or cut.
	startsAt(w *window, pos int64) bool
	parse(w *window, pos int64) (*header, error)
}

// recognise tells the format by the first bytes that look like either. It leaves the window elsewhere.
func (s *Salvager) recognise() format {
	for pos := s.w.restart(0); s.w.err == nil; {
		s.w.release(pos)
		b := s.w.peek(pos, pageSize)
		before, _, isWARC := bytes.Cut(b, []byte("WARC-"))
		m := s.w.memberAt(pos)
		switch {
		case arc.Resembles(before):
			return arcFormat{}
		case isWARC || m.err == io.EOF:
			return warcFormat{}
		case len(b) == 0:
			pos = s.w.restart(m.next)
		default:
			pos = min(pos+pageSize/2, m.end())
		}
	}
	return warcFormat{}
}

type warcFormat struct{}

const (
	magic          = "WARC/"
	longestVersion = len("WARC/0.17\r\r\n")
	maxHeader      = 1 << 20
	// maxQuoted is how many lines of a header may end like a version line. Without
	// a limit, each of many such lines would start a search for the same blank line.
	maxQuoted = 3
)

// isVersionLine reports whether b starts with a line such as "WARC/1.1".
func isVersionLine(b []byte) bool {
	if len(b) < len(magic) || !bytes.EqualFold(b[:len(magic)], []byte(magic)) {
		return false
	}
	number, _, whole := bytes.Cut(b[len(magic):min(len(b), longestVersion)], []byte("\n"))
	number = bytes.TrimRight(number, "\r")
	return whole && len(number) >= len("1.0") && len(bytes.Trim(number, "0123456789.")) == 0
}

// indexes returns where text is in b, in order.
func indexes(b []byte, text string) (found []int) {
	for i := 0; ; i++ {
		n := bytes.Index(b[i:], []byte(text))
		if n < 0 {
			return found
		}
		i += n
		found = append(found, i)
	}
}

// versionLines returns the indexes of the version lines in b, in order. They need not start a line.
func versionLines(b []byte) []int {
	found := slices.Concat(indexes(b, magic), indexes(b, "warc/"))
	found = slices.DeleteFunc(found, func(i int) bool { return !isVersionLine(b[i:]) })
	slices.Sort(found)
	return found
}

func (warcFormat) find(w *window, pos, end int64) (found []int64) {
	for _, i := range versionLines(w.peek(pos, int(end-pos)+longestVersion)) {
		if pos+int64(i) < end {
			found = append(found, pos+int64(i))
		}
	}
	return found
}

func (warcFormat) startsAt(w *window, pos int64) bool {
	b := w.peek(pos, len(magic))
	return len(b) > 0 && bytes.EqualFold(b, []byte(magic[:len(b)]))
}

func (f warcFormat) parse(w *window, pos int64) (*header, error) {
	if !f.startsAt(w, pos) {
		return nil, errNoHeader
	}
	for size := 512; ; size *= 4 {
		b := w.peek(pos, min(size, maxHeader+1))
		if lines := versionLines(b); len(lines) > maxQuoted+1 {
			b = b[:lines[maxQuoted+1]]
		}
		h, err := parseHeader(b, pos)
		if len(b) < size || !errors.Is(err, io.ErrUnexpectedEOF) {
			return h, err
		}
	}
}

// parseHeader has the root package parse the header that b, which is at pos, starts with.
func parseHeader(b []byte, pos int64) (*header, error) {
	h := &header{start: pos, declared: -1}
	note := func(e *warc.Error) { h.deviations = append(h.deviations, e) }
	rec, size, err := warc.Options{Lenient: true, OnDeviation: note}.ParseHeader(b)
	if err != nil {
		return nil, err
	}
	if len(rec.Header.Values(warc.HeaderType)) > 1 && holdsHeader(b[1:size]) {
		return nil, errCutHeader
	}
	h.record, h.raw, h.block = rec, bytes.Clone(b[:size]), pos+int64(size)
	if n, err := strconv.ParseUint(rec.Header.Get(warc.HeaderContentLength), 10, 63); err == nil {
		h.declared = int64(n)
	}
	blankLine := string(h.raw[bytes.LastIndexByte(h.raw[:size-1], '\n')+1:])
	h.trailer = blankLine + blankLine
	return h, nil
}
