package arc

import (
	"bytes"
	"io"
	"strings"

	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/stream"
)

// A scanner cuts a file into pieces.
//
// The length on a header line is often wrong, so a block's true end is known only
// from what follows it. The scanner therefore reads each record whole, and then on
// to the next header line. Where a record has a gzip member to itself, the
// member's end counts for more than the length.
type scanner struct {
	s          *stream.Stream
	block, gap spool.Buffer
	text       []byte // the last line read

	record  piece // the last one returned
	between piece // the bytes after it, if hasBetween
	header  piece // the record after those, with only its line read, if hasHeader

	hasBetween, hasHeader bool
}

func (sc *scanner) compressed() bool { return sc.s.Compression() != "" }

func (sc *scanner) here() place {
	offset, skip := sc.s.Place()
	return place{pos: sc.s.Pos(), offset: offset, skip: skip, members: sc.s.Member().Count}
}

// next returns a piece, which is good until the next call. With an error, it has only a place.
func (sc *scanner) next() (*piece, error) {
	if !sc.hasBetween && !sc.hasHeader {
		_, err := sc.s.Fill()
		start := sc.here()
		if err != nil {
			return &piece{place: start}, err
		}
		if err := sc.readGap(false); err != nil {
			return &piece{place: start}, err
		}
	}
	if sc.hasBetween {
		sc.hasBetween = false
		return &sc.between, nil
	}
	sc.record, sc.hasHeader = sc.header, false
	return &sc.record, sc.readRecord(&sc.record)
}

// resync leaves a damaged member for the next that starts with a record.
func (sc *scanner) resync() error {
	sc.hasBetween, sc.hasHeader = false, false
	return sc.s.Resync(Starts)
}

// nextOffset returns the stored offset from which scanning goes on.
func (sc *scanner) nextOffset() int64 {
	switch {
	case sc.hasHeader:
		return sc.header.offset
	case len(sc.s.Buffered()) > 0:
		return sc.here().offset
	}
	return sc.s.Member().End
}

// readRecord reads the block of a record whose line has been read, and the gap after it.
func (sc *scanner) readRecord(p *piece) error {
	cut, err := sc.readBlock(p)
	if cut || err != nil {
		return err
	}
	if b, _ := sc.s.Peek(1); len(b) > 0 && b[0] == '\n' {
		sc.s.Advance(1)
		p.closed = true
	}
	startsMember := sc.compressed() && p.skip == 0
	if err := sc.readGap(startsMember); err != nil {
		return err
	}
	endsMember := !sc.hasHeader
	if startsMember && endsMember && sc.hasBetween && sc.between.garbage {
		if err := sc.takeRest(p); err != nil {
			return err
		}
	}
	sc.measure(p, sc.s.Member(), endsMember)
	return nil
}

// readBlock reads as much as the line declares, and reports whether the file or the member cuts that short.
func (sc *scanner) readBlock(p *piece) (cut bool, _ error) {
	p.block = &sc.block
	p.block.Reset()
	left := p.line.length
	if p.line.isFiledesc() {
		left = sc.filedescLength(left)
	}
	for left > 0 {
		b, err := sc.s.Peek(1)
		if err != nil {
			return false, err
		}
		if len(b) == 0 {
			member := sc.s.Member()
			if sc.goesOn() {
				continue
			}
			sc.measure(p, member, true)
			return true, nil
		}
		n, err := p.block.Write(b[:min(int64(len(b)), left)])
		if err != nil {
			return false, err
		}
		sc.s.Advance(n)
		left -= int64(n)
	}
	return false, nil
}

// measure sets the stored extent of a record that ends in the given member.
func (sc *scanner) measure(p *piece, last stream.Member, endsMember bool) {
	if !sc.compressed() {
		p.stored = p.size()
		return
	}
	p.spans = int(last.Count-p.members) + 1
	if p.skip == 0 && endsMember {
		p.stored = last.End - p.offset
	}
}

// goesOn reports, at the end of a member, whether the next one continues it rather than start a record.
func (sc *scanner) goesOn() bool {
	if _, err := sc.s.Fill(); err != nil {
		return err != io.EOF // so that the caller meets the error
	}
	b, _ := sc.s.Peek(stream.StartSize)
	return !Starts(b)
}

// filedescLength corrects a length that is off by a byte or two, as it is in many files.
func (sc *scanner) filedescLength(declared int64) int64 {
	const limit = 1 << 20
	b, _ := sc.s.Peek(int(min(declared, limit)) + 2*stream.StartSize)
	for _, off := range []int64{0, -1, 1, -2, 2} {
		n := declared + off
		if n < 1 || n > min(int64(len(b)), limit) {
			continue
		}
		if atLineEnd := b[n-1] == '\n' || bytes.HasPrefix(b[n:], []byte("\n")); !atLineEnd {
			continue
		}
		if rest := bytes.TrimLeft(b[n:], "\n"); len(rest) == 0 || Starts(rest) {
			return n
		}
	}
	return declared
}

// takeRest gives a block the rest of its member, less one closing LF.
func (sc *scanner) takeRest(p *piece) error {
	if p.closed {
		if _, err := p.block.Write([]byte("\n")); err != nil {
			return err
		}
	}
	if _, err := sc.gap.WriteTo(p.block); err != nil {
		return err
	}
	var last [1]byte
	if _, err := p.block.Reader().ReadAt(last[:], p.block.Size()-1); err != nil {
		return err
	}
	sc.hasBetween = false
	p.closed = last[0] == '\n'
	if p.closed {
		p.block.Truncate(p.block.Size() - 1)
	}
	return nil
}

// readGap reads up to and including the next header line, or to the end of the member if inMember.
func (sc *scanner) readGap(inMember bool) error {
	sc.gap.Reset()
	sc.between = piece{place: sc.here(), block: &sc.gap}
	for !sc.hasHeader {
		b, err := sc.s.Peek(1)
		if err != nil {
			return err
		}
		if len(b) == 0 && inMember {
			break
		}
		if _, err := sc.s.Fill(); err == io.EOF {
			break
		}
		if err := sc.readGapLine(inMember); err != nil {
			return err
		}
	}
	sc.hasBetween = sc.gap.Size() > 0
	return nil
}

// readGapLine adds a line to the gap, less any header line at its end.
func (sc *scanner) readGapLine(inMember bool) error {
	start := sc.here()
	text, err := sc.readLine(inMember)
	if err != nil {
		return err
	}
	if l, junk, ok := findLine(text, sc.gap.Size() > 0); ok {
		text = text[:junk]
		start.pos += int64(junk)
		if sc.compressed() {
			start.skip += int64(junk)
		} else {
			start.offset += int64(junk)
		}
		sc.header, sc.hasHeader = piece{place: start, line: l}, true
	}
	if len(bytes.TrimLeft(text, "\r\n")) > 0 {
		sc.between.garbage = true
	}
	_, err = sc.gap.Write(text)
	return err
}

// readLine reads to an LF, to the limit, or to the end of a member that nothing continues.
func (sc *scanner) readLine(inMember bool) ([]byte, error) {
	sc.text = sc.text[:0]
	for len(sc.text) < maxLine && !bytes.HasSuffix(sc.text, []byte("\n")) {
		b, err := sc.s.Peek(1)
		if err != nil {
			return sc.text, err
		}
		if len(b) == 0 && (inMember || !sc.goesOn()) {
			break
		}
		b = b[:min(len(b), maxLine-len(sc.text))]
		if i := bytes.IndexByte(b, '\n'); i >= 0 {
			b = b[:i+1]
		}
		sc.text = append(sc.text, b...)
		sc.s.Advance(len(b))
	}
	return sc.text, nil
}

// findLine looks for a header line in text, after so many bytes of junk.
// If wary is set, as it is among other junk, a line counts only if its URL has a scheme.
func findLine(text []byte, wary bool) (l line, junk int, ok bool) {
	const shortest = len("u 0 1234567890 0\n")
	if len(text) < shortest || text[len(text)-1] != '\n' {
		return line{}, 0, false
	}
	l, ok = parseLine(string(text[:len(text)-1]))
	if !ok || hasScheme(l.url) {
		return l, 0, ok
	}
	for _, scheme := range []string{"http://", "https://", "dns:"} {
		if junk := strings.Index(l.url, scheme); junk > 0 {
			l.text, l.url = l.text[junk:], l.url[junk:]
			return l, junk, true
		}
	}
	return l, 0, !wary
}
