package text

import (
	"bytes"
	"io"
	"sync"
	"unicode/utf8"
)

const (
	maxLine     = 1000 // A longer line is clipped,
	maxMatch    = 400  // to this much of its first match,
	clipContext = 120  // and this much on each side.

	// searchWindow is how much of a stream is searched at a time.
	searchWindow = 1 << 20
)

// A Match is a line that a Pattern matches.
type Match struct {
	// Line is without its LF or CRLF, and is good only during the call that is given it.
	// Of a line of over 1000 bytes it is the part around the first match.
	Line []byte
	// Start and End are the place in Line of the first match.
	Start, End int
	// MoreBefore and MoreAfter tell on which sides Line was clipped.
	MoreBefore, MoreAfter bool
	// Binary is true if the body of a document is not text, and so Line is not fit to print.
	Binary bool
}

// Spans returns the start and end of each match in m.Line.
func (p *Pattern) Spans(m Match) [][]int {
	isClipped := m.MoreBefore || m.MoreAfter
	if isClipped && (p.shape.looksAround || p.shape.longest > maxMatch) {
		return [][]int{{m.Start, m.End}} // What was clipped has a say in the others.
	}
	return p.re.FindAllIndex(m.Line, -1)
}

// SearchBytes calls found for each matching line of b, until that returns an error.
func (p *Pattern) SearchBytes(b []byte, found func(Match) error) error {
	s := scanner{Pattern: p}
	_, err := s.searchLines(b, found)
	return err
}

// searchLines is SearchBytes, and also returns how much of b it has searched.
func (s *scanner) searchLines(b []byte, found func(Match) error) (int, error) {
	s.buf = b
	for from := 0; ; {
		match, ok := s.find(from)
		if !ok {
			return len(b), nil
		}
		start := from + bytes.LastIndexByte(b[from:match.start], '\n') + 1
		end := lineEnd(b, match.end)
		line := trimCR(b[start:end])
		match = span{match.start - start, match.end - start}
		m := Match{Line: line, Start: match.start, End: match.end}
		if len(line) > maxLine {
			m = clip(line, match)
		}
		from = min(end+1, len(b))
		if err := found(m); err != nil {
			return from, err
		}
	}
}

// clip returns the part of line that is around match.
func clip(line []byte, match span) Match {
	start := runeStart(line, max(match.start-clipContext, 0))
	end := runeStart(line, min(min(match.end, match.start+maxMatch)+clipContext, len(line)))
	return Match{
		Line:       line[start:end],
		Start:      match.start - start,
		End:        min(match.end, end) - start,
		MoreBefore: start > 0,
		MoreAfter:  end < len(line),
	}
}

// runeStart returns i, or the start of the character that b[i] is in the middle of.
func runeStart(b []byte, i int) int {
	for j := i; j >= 0 && j > i-utf8.UTFMax && j < len(b); j-- {
		if utf8.RuneStart(b[j]) {
			return j
		}
	}
	return i
}

var searchWindows = sync.Pool{New: func() any { return new([searchWindow]byte) }}

// Search is SearchBytes for a stream, in 1 MiB of memory however long a line is. If reading fails, it searches
// what came before, and then returns the error.
func (p *Pattern) Search(r io.Reader, found func(Match) error) error {
	buf := searchWindows.Get().(*[searchWindow]byte)
	defer searchWindows.Put(buf)
	return p.search(&window{r: r, buf: buf[:0]}, found)
}

func (p *Pattern) search(w *window, found func(Match) error) error {
	s := scanner{Pattern: p}
	for w.fill(); len(w.buf) > 0; w.fill() {
		whole := len(w.buf)
		if w.err == nil {
			whole = bytes.LastIndexByte(w.buf, '\n') + 1
		}
		var err error
		if whole > 0 {
			_, err = s.searchLines(w.buf[:whole], found)
			w.discard(whole)
		} else {
			err = s.searchLongLine(w, found)
		}
		if err != nil {
			return err
		}
	}
	if w.err != io.EOF {
		return w.err
	}
	return nil
}

// A window holds the next bytes of a stream.
type window struct {
	r   io.Reader
	buf []byte
	err error // what came after buf
}

// fill reads until buf is full, or err is set.
func (w *window) fill() {
	for w.err == nil && len(w.buf) < cap(w.buf) {
		var n int
		n, w.err = w.r.Read(w.buf[len(w.buf):cap(w.buf)])
		w.buf = w.buf[:len(w.buf)+n]
	}
}

func (w *window) discard(n int) { w.buf = w.buf[:copy(w.buf, w.buf[n:])] }

// line fills the window, and returns what it then holds of its first line, and whether that is all the rest of it.
func (w *window) line() (part []byte, isLast bool) {
	w.fill()
	end := lineEnd(w.buf, 0)
	if end < len(w.buf) || w.err != nil {
		return w.buf[:end], true
	}
	return wholeRunes(w.buf), false
}

// skipLine discards the first line, to its end.
func (w *window) skipLine() {
	for isLast := false; !isLast; {
		_, isLast = w.line()
		w.discard(min(lineEnd(w.buf, 0)+1, len(w.buf)))
	}
}
