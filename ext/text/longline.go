package text

import (
	"bufio"
	"io"
	"unicode/utf8"

	"github.com/go-filesystems/warc/internal/spool"
)

// A line that does not fit in the window is searched piece by piece, and no match may be lost at a cut. So the tail
// of each piece, from where an unfinished match could have begun, is searched again with the next. That tail is
// short if the pattern's matches are, or if it can start after a byte that none of them holds.
//
// With a pattern such as `a.*b` neither may be so. The rest of the line then goes to a temporary file, and if it has
// a literal that the pattern requires, the regexp reads it from there.

// margin is more than a clip takes on either side of a match's start.
const margin = maxMatch + 2*clipContext

// searchLongLine searches the line that fills w, and leaves w at the start of the next.
func (s *scanner) searchLongLine(w *window, found func(Match) error) error {
	from := 0 // The bytes before it have been searched, and are kept for a clip.
	for {
		piece, isLast := w.line()
		s.buf = piece
		match, ok := s.find(from)
		if ok && (isLast || s.isSettled(match)) {
			if err := found(clip(trimCR(piece), match)); err != nil {
				return err
			}
			isLast = true
		}
		if isLast {
			w.skipLine()
			return nil
		}
		tail := s.tailStart()
		if tail < len(piece)/2 {
			return s.searchSpooled(w, from, found)
		}
		keep := runeStart(piece, tail-margin)
		w.discard(keep)
		from = tail - keep
	}
}

// isSettled reports whether a match, and its clip, are the same whatever follows the piece.
func (s *scanner) isSettled(match span) bool {
	looksPastEnd := s.shape.looksAround && match.end > len(s.buf)-utf8.UTFMax
	return match.start < len(s.buf)-margin && !looksPastEnd
}

// tailStart returns a place in the piece before which every match is settled.
func (s *scanner) tailStart() int {
	if s.shape.shortest == 0 {
		return 0
	}
	end := len(s.buf) - margin
	if !s.shape.looksAround && s.shape.longest < end/2 {
		return end - s.shape.longest
	}
	return s.shape.runAt(s.buf[:end], end).start
}

// searchSpooled searches the first line of w, from the given place on, through a temporary file.
func (s *scanner) searchSpooled(w *window, from int, found func(Match) error) error {
	start := int64(runeStart(w.buf, max(from-1, 0))) // As in matchIn, the regexp sees one character more.
	var line spool.Buffer
	defer line.Reset()
	mayMatch, err := s.spoolLine(&line, w)
	if err != nil || !mayMatch {
		return err
	}
	rest := &stickyReader{r: io.NewSectionReader(line.Reader(), start, line.Size()-start)}
	place := s.re.FindReaderIndex(bufio.NewReader(rest))
	if rest.err != nil && rest.err != io.EOF {
		return rest.err
	}
	if place == nil {
		return nil
	}

	matchStart := start + int64(place[0])
	offset := max(matchStart-margin, 0)
	part := make([]byte, min(2*margin, line.Size()-offset))
	if _, err := line.Reader().ReadAt(part, offset); err != nil {
		return err
	}
	match := span{start: int(matchStart - offset)}
	match.end = match.start + min(place[1]-place[0], margin)
	return found(clip(part, match))
}

// spoolLine moves the first line of w to line, and reports whether it has a literal, or needs none.
func (s *scanner) spoolLine(line io.Writer, w *window) (mayMatch bool, _ error) {
	mayMatch = s.literals == nil
	for {
		piece, isLast := w.line()
		if !mayMatch {
			s.buf = piece
			_, mayMatch = s.nextSign(0)
		}
		if isLast {
			_, err := line.Write(trimCR(piece))
			w.skipLine()
			return mayMatch, err
		}
		done := len(piece) - len(piece)/4 // The rest is longer than any literal.
		if _, err := line.Write(piece[:done]); err != nil {
			return false, err
		}
		w.discard(done)
	}
}
