// Package repair saves what can be saved of a damaged archive.
//
// It rests on one idea. A header says where a block starts, so all that is in
// doubt is where the block ends. List the places where it could end, and take
// the one that the best evidence supports:
//
//  1. the block digest, or failing that the payload digest, matches the bytes up to there;
//  2. the record's compressed member ends there, and its checksum is right;
//  3. a trailer and the next header follow;
//  4. the declared length says so.
//
// What that evidence does not vouch for is never passed as whole: it is reported, and
// marked WARC-Truncated, left with the digest that it fails, or left out. No byte of a block is changed.
//
// Most records need no weighing, and [IsSound] tells them on any core. A
// [Salvager] takes over wherever that fails. It is a complete reader, so its
// caller can leave it at any place where both agree that a record starts.
//
// The files follow the bytes: member.go judges compressed members, window.go
// shows their decoded bytes, header.go and arc.go find headers, ends.go lists
// the places, weigh.go chooses among them, and save.go makes the record.
package repair

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/go-filesystems/warc"
)

// A Place is Skip decoded bytes into what is stored from Offset on.
type Place struct{ Offset, Skip int64 }

// Compare orders places as they come in the file.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(p.Offset, other.Offset), cmp.Compare(p.Skip, other.Skip))
}

// A Change is a fault that was mended, or a loss. Its fields are those of convert.Change.
type Change struct {
	Offset, End int64
	Lost        bool
	Message     string
}

// A Piece is a record that was saved, or bytes that are none.
type Piece struct {
	Place
	Changes []Change

	// Record is a header that a strict Reader accepts, or nil if nothing was saved.
	Record *warc.Record
	// Block is good until the next call on the Salvager.
	Block *io.SectionReader

	head []byte // the header as it is to be written
}

// WriteWARC writes the saved record to w.
func (p *Piece) WriteWARC(w io.Writer) error {
	if _, err := w.Write(p.head); err != nil {
		return err
	}
	size := p.Block.Size()
	if _, err := io.CopyN(w, io.NewSectionReader(p.Block, 0, size), size); err != nil {
		return err
	}
	_, err := io.WriteString(w, trailer)
	return err
}

// A Salvager cuts one file into pieces, from any place on. Its time is linear
// in the decoded size, and what it looks ahead at is held in a temporary file.
type Salvager struct {
	// Date stands in for a WARC-Date that is none. It follows the records that are saved.
	Date time.Time

	name   string
	w      *window
	format format
	pos    int64 // of the next piece
	// credit is how many bytes may still be looked at in vain; see lookAhead.
	credit int64
	// bare says that the record before had no trailer, so that the file's last may lack one too.
	bare bool
	// told is the damaged member that the last piece has ended, if that piece has told of the damage.
	told *member
}

// New returns a Salvager of the stored bytes of a WARC or ARC file, which stands at their start.
// The name goes into the IDs of records that have none.
func New(ctx context.Context, name string, stored *io.SectionReader, codecs warc.Codecs) (*Salvager, error) {
	w, err := newWindow(ctx, stored, codecs)
	if err != nil {
		return nil, err
	}
	return &Salvager{name: name, w: w, credit: firstCredit}, nil
}

// Close deletes the temporary file.
func (s *Salvager) Close() { s.w.close() }

// MoveTo goes forward to a place where a record starts or ends.
func (s *Salvager) MoveTo(p Place) { s.pos, s.told = s.w.moveTo(p), nil }

// Place returns where the next piece starts.
func (s *Salvager) Place() Place {
	if s.told != nil {
		return Place{Offset: s.told.next}
	}
	p := s.w.place(s.pos)
	if m := s.w.memberAt(s.pos); m.pos == s.pos {
		p.Offset -= m.padding
	}
	return p
}

// MembersAreSound reports whether the n members from offset on can be decoded and match their checksums.
// A record that shares a member is read long before that is known.
func (s *Salvager) MembersAreSound(offset int64, n int) (bool, error) {
	return s.w.members.areSound(offset, n)
}

// Next returns the next piece, or io.EOF at the end of the file.
// Any other error is a failure to read it, or to write the temporary file.
func (s *Salvager) Next() (*Piece, error) {
	if s.told != nil {
		s.MoveTo(s.Place()) // not sooner, because the last piece's block was in that member
	}
	if s.format == nil {
		start := s.Place()
		s.format = s.recognise()
		s.pos = s.w.restart(start.Offset) + start.Skip
	}
	s.w.release(s.pos)
	p := &Piece{Place: s.Place()}
	m := s.w.memberAt(s.pos)
	switch {
	case s.w.err != nil:
	case m.pos == s.pos && m.padding > 0:
		p.mended(fmt.Sprintf(paddingMessage, m.padding))
		m.padding = 0
	case m.err == io.EOF:
		return nil, io.EOF
	default:
		s.readPiece(p)
	}
	if s.w.err != nil {
		return nil, s.w.err
	}
	return p, nil
}

const paddingMessage = "%d bytes of NULs or blank lines stand where a record should start; left out"

// readPiece reads a record, or else all up to the next.
func (s *Salvager) readPiece(p *Piece) {
	h, err := s.format.parse(s.w, s.pos)
	if err == nil {
		s.save(p, h, s.weigh(h))
		return
	}
	next := s.nextRecord(s.pos)
	switch size := next - s.pos; {
	case s.w.isPadding(s.pos, next) && !s.w.memberAt(s.pos).isDamaged():
		next = s.w.reliableUpTo(next)
		p.mended(fmt.Sprintf(paddingMessage, next-s.pos))
		s.advance(next)
	case err == errNoHeader:
		s.lose(p, s.pos, next, fmt.Sprintf("%d bytes are not a record", size))
	default:
		s.lose(p, s.pos, next, describe(err))
	}
}

func (s *Salvager) advance(pos int64) {
	s.credit += creditPerByte * (pos - s.pos)
	s.pos = pos
}

// lose passes over the bytes up to next, and reports those from pos on as lost.
// If they end a damaged member, so is all that follows up to the next good one.
func (s *Salvager) lose(p *Piece, pos, next int64, cause string) {
	offset := s.w.place(pos).Offset
	if damage := s.leave(next); damage != nil {
		cause = describe(damage)
	}
	p.Changes = append(p.Changes, Change{Offset: offset, End: s.Place().Offset, Lost: true, Message: cause})
}

// leave goes on to next. If a damaged member ends there, it leaves that too, and returns what was wrong with it.
func (s *Salvager) leave(next int64) (damage error) {
	s.advance(next)
	m := *s.w.memberAt(next)
	if !m.isDamaged() || !s.w.isEnd(next) {
		return nil
	}
	s.pos = s.w.restart(m.next)
	return m.err
}

func (p *Piece) mended(message string) {
	p.Changes = append(p.Changes, Change{Offset: p.Offset, Message: message})
}

// partlyLost reports a record that is saved, but not whole.
func (p *Piece) partlyLost(message string) {
	p.Changes = append(p.Changes, Change{Offset: p.Offset, End: p.Offset, Lost: true, Message: message})
}

func describe(err error) string {
	if e, ok := err.(*warc.Error); ok {
		err = e.Err
	}
	if err == io.ErrUnexpectedEOF {
		return "the record is cut short"
	}
	return err.Error()
}
