package convert

import (
	"errors"
	"io"
	"math"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/repair"
	"github.com/go-filesystems/warc/source"
)

// A salvage follows the reading of one file, and has a Salvager deal with all but its sound records.
type salvage struct {
	*repairer
	input *source.File

	// These are opened when they are first needed.
	handle   *source.Handle
	size     int64
	salvager *repair.Salvager

	active   bool         // the salvager is in charge, and stands at the first byte not dealt with
	soundEnd repair.Place // where the last record that was copied ends
	date     time.Time    // of that record
	ordinal  int          // of the record, or damaged stretch, that reading has come to
	flawed   bool         // reading has met a flaw since the last record
	notWARC  *warc.Error  // what the file looks like, if it does not start with a record
}

func (s *salvage) open() error {
	if s.salvager != nil {
		return nil
	}
	h, err := s.input.Handle(s.ctx)
	if err != nil {
		return s.failure(err)
	}
	s.handle = h
	s.size, err = h.Size()
	if err != nil {
		return s.failure(err)
	}
	stored := io.NewSectionReader(h, 0, s.size)
	s.salvager, err = repair.New(s.ctx, s.input.Base(), stored, s.src.Options.Codecs)
	return s.failure(err)
}

func (s *salvage) close() {
	if s.salvager != nil {
		s.salvager.Close()
	}
	if s.handle != nil {
		_ = s.handle.Close() // it was only read
	}
}

// failure names the file in an error from reading it.
func (s *salvage) failure(err error) error {
	if err == nil {
		return nil
	}
	return &source.Error{File: s.input, Err: err}
}

// takeOver puts the Salvager in charge, from the last sound record on.
func (s *salvage) takeOver() error {
	if s.active {
		return nil
	}
	if err := s.open(); err != nil {
		return err
	}
	s.active = true
	s.salvager.MoveTo(s.soundEnd)
	if !s.date.IsZero() {
		s.salvager.Date = s.date
	}
	return nil
}

func (s *salvage) noteFlaw(flaw *warc.Error) error {
	s.flawed = true
	if errors.Is(flaw, warc.ErrNotWARC) {
		s.notWARC = flaw
	}
	if err := s.takeOver(); err != nil {
		return err
	}
	return s.reach(repair.Place{Offset: flaw.Offset, Skip: flaw.Skip}, flaw.Ordinal)
}

// handBack reports whether the record that reading has come to is next, and can be copied as it is.
func (s *salvage) handBack(rec *source.Record, sound bool) (mayCopy bool, _ error) {
	at := rec.Position()
	place := repair.Place{Offset: at.Offset, Skip: at.Skip}
	if err := s.reach(place, at.Ordinal); err != nil {
		return false, err
	}
	sound = sound && !s.flawed // a record's deviations come just before it
	s.flawed = false
	if s.active && s.salvager.Place() != place {
		return false, nil
	}
	if sound && at.Shared {
		var err error
		sound, err = s.membersAreSound(at)
		if err != nil {
			return false, err
		}
	}
	if !sound {
		return false, s.takeOver()
	}

	s.active = false
	s.soundEnd = repair.Place{Offset: at.Offset + at.Length}
	if at.Shared {
		s.soundEnd = repair.Place{Offset: at.Offset, Skip: at.Skip + rec.DecodedLength()}
	}
	if date, err := rec.Date(); err == nil {
		s.date = date
	}
	return true, nil
}

func (s *salvage) membersAreSound(at warc.Position) (bool, error) {
	if err := s.open(); err != nil {
		return false, err
	}
	sound, err := s.salvager.MembersAreSound(at.Offset, at.Members)
	return sound, s.failure(err)
}

// reach saves all that starts before a place which reading has come to.
func (s *salvage) reach(place repair.Place, ordinal int) error {
	err := s.saveWhile(func(next repair.Place) bool { return next.Compare(place) < 0 })
	s.ordinal = ordinal
	return err
}

func (s *salvage) saveRest() error { return s.reach(repair.Place{Offset: math.MaxInt64}, 0) }

// saveRanges saves the records that start in some parts of the file, and reads no others.
func (s *salvage) saveRanges(ranges []source.Range) error {
	s.ordinal = -1
	for _, span := range ranges {
		s.active, s.soundEnd = false, repair.Place{Offset: span.Offset}
		if err := s.takeOver(); err != nil {
			return err
		}
		err := s.saveWhile(func(next repair.Place) bool {
			return source.Place{Offset: next.Offset, Skip: next.Skip}.In([]source.Range{span})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *salvage) saveWhile(wanted func(next repair.Place) bool) error {
	for s.active && wanted(s.salvager.Place()) {
		p, err := s.salvager.Next()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return s.failure(err)
		}
		if err := s.save(p); err != nil {
			return err
		}
	}
	return nil
}

func (s *salvage) save(p *repair.Piece) error {
	rec, err := s.selectedRecord(p)
	if err != nil {
		return err
	}
	for _, c := range p.Changes {
		if s.notWARC != nil && p.Record == nil && c.Lost && c.End-c.Offset == s.size {
			c.Message = s.notWARC.Reason()
		}
		// Nobody knows whether the bytes of a lost range would have been selected.
		if rec != nil || p.Record == nil || c.End > c.Offset {
			s.onChange(Change{File: s.input.String(), Offset: c.Offset, Lost: c.Lost, End: c.End, Message: c.Message})
		}
	}
	if rec == nil {
		return nil
	}
	return s.addPiece(rec, p)
}

// selectedRecord returns p as a record, or nil if it is none or the selection leaves it out.
func (s *salvage) selectedRecord(p *repair.Piece) (*source.Record, error) {
	if p.Record == nil {
		return nil, nil
	}
	var block []byte
	if s.src.Narrowed() {
		const maxHeld = 4 << 20 // of a longer block, a selection sees the start
		block = make([]byte, min(p.Block.Size(), maxHeld))
		if _, err := io.ReadFull(p.Block, block); err != nil {
			return nil, s.failure(err)
		}
	}
	at := warc.Position{Ordinal: s.ordinal, Offset: p.Offset, Skip: p.Skip, Size: int64(len(block))}
	rec := s.src.NewRecord(s.input, at, p.Record, block)
	selected, err := s.src.Selects(rec)
	if err != nil || !selected {
		return nil, err
	}
	return rec, nil
}
