package source

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/buffer"
	"github.com/go-filesystems/warc/internal/stream"
	"github.com/go-filesystems/warc/remote"
)

// A Place is where a record is. It is a record's only identity, and can be a map's key.
// (The records that an ARC conversion makes of one ARC record share its Place.)
type Place struct {
	File   *File
	Offset int64 // of the record, or of the compressed member in which it starts
	Skip   int64 // decoded bytes before it in that member
}

// Open returns the record at a place, whatever the Source selects. The caller must close it.
// Length is its stored length, which bounds a request to a server, or 0 if that is not known.
// A pipe must have been spooled. Open may be called from many goroutines, work of [Map] included.
//
// As in Map, a block of up to 4 MiB is in memory and verified. Errors are of type [*Error].
func (s *Source) Open(ctx context.Context, at Place, length int64) (*Record, error) {
	r := s.newReading(ctx, at.File)
	span := &Range{Offset: at.Offset, Length: max(length, 0)}
	rec, err := r.openRecord(at, span)
	if errors.Is(err, remote.ErrNoRanges) && at.File.download() {
		r.close()
		rec, err = r.openRecord(at, span)
	}
	if err != nil {
		r.close()
		return nil, r.problem(kindOf(err), err, span)
	}
	return rec, nil
}

func (s *Source) newReading(ctx context.Context, f *File) *reading {
	return &reading{ctx: ctx, pass: &Pass{Source: s, All: true}, file: f}
}

func (r *reading) openRecord(at Place, span *Range) (*Record, error) {
	if err := r.open(false); err != nil {
		return nil, err
	}
	if r.handle.IsRemote() && span.Length > 0 && span.Length <= smallPart {
		// A job often reads the record that was just opened to choose it.
		p := &part{ranges: []Range{*span}}
		if err := r.prefetch(p); err != nil {
			return nil, err
		}
		r.pass.Source.cache.keepFetched(p.fetched)
	}
	c, err := r.cursorAt(at, span)
	if err != nil {
		return nil, err
	}
	rec, err := c.next()
	if err == nil && rec.at.Size > maxHeld {
		rec.release = func() {
			c.close()
			r.close()
		}
		return rec, nil
	}
	defer c.close()
	if err != nil {
		return nil, err
	}
	memory := new(buffer.Arena)
	if err := c.hold(memory); err != nil {
		return nil, err
	}
	rec.results = memory
	rec.release = func() {
		memory.Release()
		r.close()
	}
	return rec, nil
}

func (r *reading) cursorAt(at Place, span *Range) (*cursor, error) {
	if at.Skip == 0 {
		return r.openCursor(span)
	}
	s, unpacked, err := r.decodedAt(at)
	if err != nil {
		return nil, err
	}
	c, err := r.cursorOn(s, span)
	if err == nil && unpacked {
		c.unpacked = &at
	}
	return c, err
}

// nearSkip is how far into a member it is cheaper to decode than to keep a copy.
const nearSkip = 256 << 10

// decodedAt returns the decoded bytes from a place on. Decoding a long member from its
// start for each record would take quadratic time, so that is unpacked once instead.
func (r *reading) decodedAt(at Place) (_ *stream.Stream, unpacked bool, _ error) {
	if at.Skip <= nearSkip {
		s, err := r.openStream(at.Offset, -1)
		if err != nil {
			return nil, false, err
		}
		if err := s.Skip(at.Skip); err != nil {
			return nil, false, memberError(at, err)
		}
		return s, false, nil
	}
	member, err := r.pass.Source.cache.unpack(r, at.Offset)
	if err != nil {
		return nil, false, memberError(at, err)
	}
	rest := io.NewSectionReader(member.data, at.Skip, member.data.Size()-at.Skip)
	s, err := stream.Config{}.Open(io.MultiReader(rest, &laterMembers{reading: r, offset: member.end}))
	return s, true, err
}

func memberError(at Place, err error) error {
	if errors.Is(err, io.EOF) {
		err = ErrNoRecord
	}
	return &warc.Error{Offset: at.Offset, Skip: at.Skip, Err: err}
}

// laterMembers decodes the file from an offset on, for a record that runs past the end of its member.
type laterMembers struct {
	reading *reading
	offset  int64
	stream  *stream.Stream
}

func (l *laterMembers) Read(p []byte) (_ int, err error) {
	if l.stream == nil {
		if l.stream, err = l.reading.openStream(l.offset, -1); err != nil {
			return 0, err
		}
	}
	return l.stream.Read(p)
}

// Neighbours calls do with the record after the one at a place, and then with the one before it,
// until do returns true. That is where a response's request is. A neighbour that cannot be read is left
// out, and so is an earlier one of over 64 KiB. Only the header and the block of each are meaningful.
func (s *Source) Neighbours(ctx context.Context, at Place, do func(*Record) (found bool)) error {
	r := s.newReading(ctx, at.File)
	defer r.close()
	err := r.open(false)
	found := false
	if err == nil {
		found, err = r.visitNext(at, do)
	}
	if !found && !isFailure(err) {
		err = r.visitPrevious(at, do)
	}
	if isFailure(err) {
		return r.problem(Failure, err, nil)
	}
	return nil
}

func isFailure(err error) bool { return err != nil && err != io.EOF && kindOf(err) == Failure }

func (r *reading) visitNext(at Place, do func(*Record) bool) (found bool, _ error) {
	c, err := r.cursorAt(at, &Range{Offset: at.Offset, Length: -1})
	if err != nil {
		return false, err
	}
	defer c.close()
	if _, err := c.next(); err != nil {
		return false, err
	}
	rec, err := c.next()
	if err != nil {
		return false, err
	}
	return do(rec), nil
}

// visitPrevious searches backwards for the start of a record that ends at the place.
func (r *reading) visitPrevious(at Place, do func(*Record) bool) error {
	const near, far = 4 << 10, 64 << 10
	if at.Skip == 0 && !r.handle.IsRemote() { // where a second look costs little
		if visited, err := r.visitWithin(at, near, do); visited || err != nil {
			return err
		}
	}
	_, err := r.visitWithin(at, far, do)
	return err
}

func (r *reading) visitWithin(at Place, reach int64, do func(*Record) bool) (visited bool, _ error) {
	before, err := r.bytesBefore(at, reach)
	if err != nil {
		return false, err
	}
	memory := &reading{ctx: r.ctx, pass: r.pass, file: r.file}
	memory.handle = NewHandle(bytes.NewReader(before), int64(len(before)), nil)
	text := string(before)
	const maxTries = 16
	for start, tries := len(text)-1, 0; start >= 0 && tries < maxTries; start-- {
		if !mayStartRecord(text[start:]) {
			continue
		}
		tries++
		if memory.visitIfLast(int64(start), do) {
			return true, nil
		}
	}
	return false, nil
}

func mayStartRecord(text string) bool {
	for _, magic := range [...]string{"WARC/", "warc/", stream.GzipMagic, stream.ZstdMagic} {
		if strings.HasPrefix(text, magic) {
			return true
		}
	}
	return false
}

// visitIfLast calls do with the record at an offset, if there is one and nothing follows it.
func (r *reading) visitIfLast(offset int64, do func(*Record) bool) bool {
	c, err := r.openCursor(&Range{Offset: offset, Length: -1})
	if err != nil {
		return false
	}
	defer c.close()
	rec, err := c.next()
	if err != nil || rec.at.Size > maxHeld {
		return false
	}
	var memory buffer.Arena
	defer memory.Release()
	if c.hold(&memory) != nil {
		return false
	}
	if _, err := c.next(); err != io.EOF {
		return false
	}
	do(rec)
	return true
}

// bytesBefore returns up to reach bytes that precede a place: stored bytes, or decoded ones if it is inside a member.
func (r *reading) bytesBefore(at Place, reach int64) ([]byte, error) {
	if at.Skip == 0 {
		start := max(at.Offset-reach, 0)
		// A dictionary is at the start of the real file, so it must be known before memory is searched.
		if s, err := r.openStream(at.Offset, 16); err == nil {
			s.Close()
		}
		return io.ReadAll(r.handle.Section(start, at.Offset-start))
	}
	start := at
	start.Skip = max(at.Skip-reach, 0)
	s, _, err := r.decodedAt(start)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return io.ReadAll(io.LimitReader(s, at.Skip-start.Skip))
}
