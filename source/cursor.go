package source

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/internal/buffer"
	"github.com/go-filesystems/warc/internal/stream"
)

// reader is what a warc.Reader and an arc.Reader have in common.
type reader interface {
	io.Reader
	io.WriterTo
	NextHeader() (*warc.Record, error)
	Peek(n int) ([]byte, error)
	Finish() error
	Position() warc.Position
	RawHeader() []byte
}

// A cursor goes through the records of one range of a file.
type cursor struct {
	*reading
	span   *Range // nil for the whole file
	limit  int    // of records
	stream *stream.Stream
	reader reader
	isARC  bool

	// If the stream is of a member that was unpacked, this is where its first record really is.
	unpacked *Place

	current *Record
	damaged bool  // reading has gone on after damage
	reached int64 // how far the stream had come after the record before
}

// openCursor starts on a range, or on the whole file if that is nil.
func (r *reading) openCursor(span *Range) (*cursor, error) {
	offset, length := int64(0), int64(-1)
	if span != nil {
		offset = span.Offset
		if span.Length > 0 && span.End() < math.MaxInt64-int64(len(trailer)) {
			length = span.Length + int64(len(trailer)) // in a plain file, an index leaves out the trailer
		}
	}
	if offset < 0 {
		return nil, &warc.Error{Offset: offset, Err: ErrNoRecord}
	}
	s, err := r.openStream(offset, length)
	if err != nil {
		return nil, err
	}
	return r.cursorOn(s, span)
}

// cursorOn recognises the format of the decoded bytes.
func (r *reading) cursorOn(s *stream.Stream, span *Range) (c *cursor, err error) {
	c = &cursor{reading: r, span: span, limit: r.pass.recordLimit(), stream: s}
	if b, _ := s.Peek(1); len(b) == 0 {
		_, _ = s.Fill() // past empty members; an error comes again
	}
	const magic = "WARC/"
	b, _ := s.Peek(len(magic))
	b = b[:min(len(b), len(magic))]
	isWARC := strings.EqualFold(string(b), magic[:len(b)])
	isRun := span == nil || span.Length != 0 // for one record, a search after damage would answer with another
	if !isWARC {
		b, _ = s.Peek(8 * stream.StartSize)
		c.isARC = arc.Starts(b) || isRun && arc.Resembles(b)
	}
	opts := c.options(isRun)
	switch {
	case !c.isARC:
		c.reader, err = opts.NewReader(s)
	case r.pass.ARC == nil || span != nil:
		c.reader, err = arc.NewReader(s, opts)
	default:
		c.reader, err = c.openConversion(opts)
	}
	return c, err
}

func (c *cursor) options(mayRecover bool) warc.Options {
	opts := c.pass.Source.Options
	opts.Lenient = opts.Lenient || c.pass.Lenient
	opts.OnDeviation, opts.OnDamage = nil, nil
	if c.onProblem == nil {
		return opts
	}
	opts.OnDeviation = func(e *warc.Error) { c.onProblem(c.problem(Deviation, e, c.span)) }
	if mayRecover && (c.pass.OnProblem != nil || c.pass.Source.OnDamage != nil) {
		opts.OnDamage = func(e *warc.Error) {
			c.damaged = true
			if c.span == nil || e.Offset < c.span.End() {
				c.onProblem(c.identify(c.problem(Damage, e, c.span)))
			}
		}
	}
	return opts
}

// identify adds the header of the current record to a problem with it.
func (c *cursor) identify(e *Error) *Error {
	if at, ok := e.Place(); ok && c != nil && c.current != nil && at == c.current.Place() {
		e.Header = c.current.Header
	}
	return e
}

// openConversion reads an ARC file twice, because every record of a conversion names the hash of all of it.
func (c *cursor) openConversion(opts warc.Options) (*arc.Reader, error) {
	name := strings.TrimSuffix(strings.TrimSuffix(c.file.Base(), ".gz"), ".zst")
	if c.file.Name == "-" {
		name = "stdin.arc"
	}
	file, err := arc.Identify(name, c.stream, opts)
	if err != nil {
		return nil, err
	}
	c.stream.Close()
	if c.stream, err = c.openStream(0, -1); err != nil {
		return nil, err
	}
	return c.pass.ARC.NewReader(c.stream, file, opts)
}

func (c *cursor) close() {
	if closer, ok := c.reader.(io.Closer); ok {
		_ = closer.Close()
	}
	c.stream.Close()
}

// next finishes the current record, and returns the next with its block still to be streamed, or io.EOF.
func (c *cursor) next() (*Record, error) {
	if c.current != nil {
		if err := c.finish(); err != nil {
			return nil, err
		}
	}
	header, err := c.reader.NextHeader()
	if err == io.EOF && c.span != nil && c.current == nil && !c.damaged {
		return nil, &warc.Error{Offset: c.span.Offset, Err: ErrNoRecord}
	}
	if err != nil {
		return nil, err
	}
	c.current = &Record{
		Record: header, File: c.file, Sought: c.span != nil, ARC: c.isARC,
		from: c.reading, compression: c.stream.Compression(),
		at: c.position(), head: c.reader.RawHeader(), streamed: c,
	}
	return c.current, nil
}

func (c *cursor) position() warc.Position {
	at := c.reader.Position()
	if c.unpacked != nil {
		at.Offset, at.Skip = c.unpacked.Offset, c.unpacked.Skip+at.Offset
		at.Length, at.Members, at.Shared = 0, 1, true
	}
	return at
}

func (c *cursor) trailer() string {
	r, ok := c.reader.(*warc.Reader)
	if !ok || string(r.RawTrailer()) == trailer {
		return trailer
	}
	return string(r.RawTrailer())
}

// finish completes the current record, and returns io.EOF if it is the last that is wanted.
func (c *cursor) finish() error {
	if err := c.reader.Finish(); err != nil && !isRecovered(err) {
		return err
	}
	at, member := c.current.Position(), c.stream.Member()
	if at.Shared {
		c.summary.SharedStored += member.End - max(c.reached, at.Offset)
		c.summary.SharedDecoded += c.current.DecodedLength()
	}
	c.reached = member.End
	if at.Ordinal+1 < c.limit && !c.endsRange(at) {
		return nil
	}
	if at.Skip == 0 && !at.Shared {
		return io.EOF
	}
	// The member's checksum is still to vouch for the records that came from it.
	if err := c.stream.SkipMember(); err != nil {
		err = fmt.Errorf("%w; the records taken from this member may be wrong", err)
		return &warc.Error{Ordinal: at.Ordinal, Offset: at.Offset, Err: err}
	}
	return io.EOF
}

func isRecovered(err error) bool {
	e, ok := err.(*warc.Error)
	return ok && e.Recovered
}

// endsRange reports whether the finished record at a position is the last of the range.
func (c *cursor) endsRange(at warc.Position) bool {
	if c.span == nil {
		return false
	}
	end := c.span.End()
	if at.Length > 0 || end <= at.Offset {
		return at.Offset+at.Length >= end
	}
	rest, _ := c.stream.Peek(1)
	return len(rest) == 0 && c.stream.Member().End >= end
}

// hold verifies the current record, and makes it independent of the cursor. A block that
// lies whole in the decoder's memory stays there; any other is copied.
func (c *cursor) hold(memory *buffer.Arena) error {
	rec := c.current
	head := memory.Clone(rec.head)
	block, err := c.reader.Peek(1)
	if err != nil {
		return err
	}
	if in := c.stream.Memory(block); in != nil && int64(len(block)) == rec.at.Size {
		memory.Hold(in)
	} else {
		block = memory.Take(int(rec.at.Size))
		if _, err := io.ReadFull(c.reader, block); err != nil {
			return err
		}
	}
	if err := c.reader.Finish(); err != nil {
		return err
	}
	rec.at, rec.head, rec.tail = c.position(), head, c.trailer()
	rec.block, rec.streamed = slices.Clip(block), nil
	return nil
}
