package arc

import (
	"bytes"
	"io"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/stream"
	"github.com/go-filesystems/warc/internal/uri"
)

// A place is where something starts, in the uncompressed and in the stored file.
type place struct{ pos, offset, skip, members int64 }

// A piece is a record, or the bytes between two. The pieces of a file leave nothing out.
type piece struct {
	place
	line    line // zero for bytes between records
	block   *spool.Buffer
	closed  bool  // an LF follows the block
	garbage bool  // of bytes between records: they are not all LFs
	stored  int64 // length in the file, if it shares no member
	spans   int   // how many members it is in
}

func (p *piece) isRecord() bool { return p.line.text != "" }

// size returns the piece's length in the uncompressed file.
func (p *piece) size() int64 {
	n := p.block.Size()
	if p.isRecord() {
		n += int64(len(p.line.text)) + 1
	}
	if p.closed {
		n++
	}
	return n
}

// A scanner cuts a file into pieces. It reads each one whole, because a
// block's true length is known only from what follows it.
type scanner struct {
	s          *stream.Stream
	block, gap spool.Buffer
	text       []byte

	between *piece // found after the last record, and not returned yet
	header  *piece // likewise, with only its line read
}

func (sc *scanner) compressed() bool { return sc.s.Compression() != "" }

func (sc *scanner) here() place {
	offset, skip := sc.s.Place()
	return place{sc.s.Pos(), offset, skip, sc.s.Member().Count}
}

// next returns a piece, which is good until the next call. With an error, it has only a place.
func (sc *scanner) next() (*piece, error) {
	if sc.between == nil && sc.header == nil {
		_, err := sc.s.Fill()
		start := sc.here()
		if err == nil {
			err = sc.readGap(&piece{place: start}, false)
		}
		if err != nil {
			return &piece{place: start}, err
		}
	}
	p := sc.between
	if sc.between = nil; p != nil {
		return p, nil
	}
	p, sc.header = sc.header, nil
	return p, sc.readRecord(p)
}

func (sc *scanner) readRecord(p *piece) error {
	p.block = &sc.block
	p.block.Reset()
	ownMember := sc.compressed() && p.skip == 0
	left := p.line.length
	if p.line.isFiledesc() {
		left = sc.filedescLength(left)
	}
	for left > 0 {
		b, err := sc.s.Peek(1)
		if len(b) == 0 && err == nil {
			member := sc.s.Member()
			if !sc.goesOn() {
				sc.measure(p, member, true)
				return nil // the length leads past the end
			}
			continue
		}
		if err != nil {
			return err
		}
		n, err := p.block.Write(b[:min(int64(len(b)), left)])
		if err != nil {
			return err
		}
		sc.s.Advance(n)
		left -= int64(n)
	}

	if b, _ := sc.s.Peek(1); len(b) > 0 && b[0] == '\n' {
		sc.s.Advance(1)
		p.closed = true
	}
	if err := sc.readGap(&piece{place: sc.here()}, ownMember); err != nil {
		return err
	}
	ended := sc.header == nil
	if ownMember && ended && sc.between != nil && sc.between.garbage {
		if err := sc.takeRest(p); err != nil {
			return err
		}
	}
	sc.measure(p, sc.s.Member(), ended)
	return nil
}

func (sc *scanner) measure(p *piece, last stream.Member, ended bool) {
	if p.spans = int(last.Count-p.members) + 1; !sc.compressed() {
		p.stored, p.spans = p.size(), 0
	} else if p.skip == 0 && ended {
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
	b, _ := sc.s.Peek(int(min(declared, 1<<20)) + 2*stream.StartSize)
	for _, off := range []int64{0, -1, 1, -2, 2} {
		n := declared + off
		if n < 1 || n > int64(len(b)) || n > 1<<20 || b[n-1] != '\n' && (n == int64(len(b)) || b[n] != '\n') {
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
	if sc.between, p.closed = nil, last[0] == '\n'; p.closed {
		p.block.Truncate(p.block.Size() - 1)
	}
	return nil
}

// readGap reads up to and including the next header line, or to the end of the member if inMember.
func (sc *scanner) readGap(gap *piece, inMember bool) error {
	gap.block = &sc.gap
	gap.block.Reset()
	for sc.header == nil {
		if b, err := sc.s.Peek(1); err != nil {
			return err
		} else if len(b) == 0 && inMember {
			break
		}
		if _, err := sc.s.Fill(); err == io.EOF {
			break
		}
		start := sc.here()
		text, err := sc.readLine(inMember)
		if err != nil {
			return err
		}
		if l, junk, ok := findLine(text, gap.garbage || gap.block.Size() > 0); ok {
			text = text[:junk]
			if start.pos += int64(junk); sc.compressed() {
				start.skip += int64(junk)
			} else {
				start.offset += int64(junk)
			}
			sc.header = &piece{place: start, line: l}
		}
		gap.garbage = gap.garbage || len(bytes.TrimLeft(text, "\r\n")) > 0
		if _, err := gap.block.Write(text); err != nil {
			return err
		}
	}
	if gap.block.Size() > 0 {
		sc.between = gap
	}
	return nil
}

// readLine reads to an LF, to the limit, or to the end of a member that nothing continues.
func (sc *scanner) readLine(inMember bool) ([]byte, error) {
	for sc.text = sc.text[:0]; len(sc.text) < maxLine && !bytes.HasSuffix(sc.text, []byte("\n")); {
		b, err := sc.s.Peek(1)
		if err != nil || len(b) == 0 && (inMember || !sc.goesOn()) {
			return sc.text, err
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
// Among other junk, a line counts only if its URL has a scheme.
func findLine(text []byte, wary bool) (l line, junk int, ok bool) {
	if n := len(text); n < len("u 0 1234567890 0\n") || text[n-1] != '\n' {
		return line{}, 0, false
	}
	if l, ok = parseLine(string(text[:len(text)-1])); !ok || uri.Split(l.url).Scheme != "" {
		return l, 0, ok
	}
	for _, scheme := range []string{"http://", "https://", "dns:"} {
		if junk = strings.Index(l.url, scheme); junk > 0 {
			l.text, l.url = l.text[junk:], l.url[junk:]
			return l, junk, true
		}
	}
	return l, 0, !wary
}

func (p *piece) position(ordinal int) warc.Position {
	return warc.Position{Ordinal: ordinal, Offset: p.offset, Skip: p.skip, Length: p.stored, Members: p.spans, Shared: p.spans > 0 && p.stored == 0}
}
