package repair

import (
	"bytes"
	"iter"
	"slices"
	"strings"
)

// This file lists the places where a block could end, and describes what is found there.

const (
	scanStep = 4 << 10
	maxTail  = 64 // line ends after that many are padding
)

// boundaries yields, in order, each position from pos on where a header seems
// to start or a member ends. The last is the window's end.
func (s *Salvager) boundaries(pos int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		last := int64(-1)
		for !s.w.isEnd(pos) {
			memberEnd := s.w.memberAt(pos).end()
			end := min(pos+scanStep, memberEnd)
			found := s.format.find(s.w, pos, end)
			if end == memberEnd {
				found = append(found, end)
			}
			for _, boundary := range found {
				if boundary > last && !yield(boundary) {
					return
				}
				last = max(last, boundary)
			}
			pos = end
		}
		if pos > last {
			yield(pos)
		}
	}
}

// isHeader reports whether a header that parses is at pos.
func (s *Salvager) isHeader(pos int64) bool {
	_, err := s.format.parse(s.w, pos)
	return err == nil
}

// nextRecord returns the position of the first header from pos on, or the window's end.
func (s *Salvager) nextRecord(pos int64) (next int64) {
	for next = range s.boundaries(pos) {
		if s.isHeader(next) {
			break
		}
	}
	return next
}

// startsDamage reports whether a damaged member starts at pos.
func (s *Salvager) startsDamage(pos int64) bool {
	m := s.w.memberAt(pos)
	return m.isDamaged() && m.pos == pos
}

// stops reports whether there is reason to think that the record of h does not go on past a boundary.
func (s *Salvager) stops(h *header, boundary int64) bool {
	if s.w.isEnd(boundary) || s.isHeader(boundary) {
		return true
	}
	if !s.startsDamage(boundary) {
		return false
	}
	_, closed := s.endBefore(h, boundary)
	return closed
}

// endBefore returns where the block ends if its record, and any NULs after it, end at next.
// It is closed if a trailer comes between the two.
func (s *Salvager) endBefore(h *header, next int64) (end int64, closed bool) {
	end = s.w.trimNULs(h.block, next)
	for _, ending := range []string{trailer, h.trailer} {
		start := end - int64(len(ending))
		if start >= h.block && (ending == h.trailer || !h.isARC()) && string(s.w.peek(start, len(ending))) == ending {
			return start, true
		}
	}
	return end, false
}

// endsBefore lists, in order, every place where the block may end if its record ends at next.
// The trailer may be short or long, and the block may have line ends of its own.
func (s *Salvager) endsBefore(h *header, next int64) (ends []int64) {
	const longest = 2 * int64(len(trailer))
	end := s.w.trimNULs(h.block, next)
	start := max(end-longest, h.block)
	text := bytes.TrimRight(s.w.peek(start, int(end-start)), "\r\n")
	for pos := start + int64(len(text)); pos <= end; pos++ {
		ends = append(ends, pos)
	}
	return ends
}

// possibleEnds yields the places where the block of h could end, up to the first boundary from limit on:
// before each trailer, just before each boundary, and at its declared length. They come in order, but for repeats.
func (s *Salvager) possibleEnds(h *header, limit int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		pos := h.block
		for boundary := range s.boundaries(h.block) {
			others := s.endsBefore(h, boundary)
			if h.declared >= 0 && h.declaredEnd() <= boundary {
				others = append(others, h.declaredEnd())
				slices.Sort(others)
			}
			for _, other := range others {
				if !s.yieldTrailers(pos, other, yield) || !yield(other) {
					return
				}
				pos = max(pos, other)
			}
			if boundary >= limit {
				return
			}
		}
	}
}

// yieldTrailers yields where a trailer starts, from pos up to end, and reports whether to go on.
func (s *Salvager) yieldTrailers(pos, end int64, yield func(int64) bool) bool {
	for ; pos < end; pos += scanStep {
		size := int(min(scanStep, end-pos))
		for _, i := range indexes(s.w.peek(pos, size+len(trailer)-1), trailer) {
			if !yield(pos + int64(i)) {
				return false
			}
		}
	}
	return true
}

// A frame is what follows a place where a block could end.
type frame struct {
	tail       string // the line ends
	next       int64  // the position after them
	hasTrailer bool   // they start with a whole trailer
	followed   bool   // a header, padding or the end of the data comes after them
}

// frameAt looks at what follows if the block of h ends at end. That may be past the window.
func (s *Salvager) frameAt(h *header, end int64) frame {
	if s.w.clip(end) < end {
		return frame{}
	}
	b := s.w.peek(end, maxTail+1)
	rest := bytes.TrimLeft(b, "\r\n")
	f := frame{tail: string(b[:min(len(b)-len(rest), maxTail)])}
	f.next = end + int64(len(f.tail))
	f.hasTrailer = strings.HasPrefix(f.tail, h.trailer) || strings.HasPrefix(f.tail, trailer)
	padded := len(rest) > 0 && rest[0] == 0 || len(f.tail) == maxTail

	switch {
	case !f.hasTrailer && !h.isARC() && strings.HasSuffix(f.tail, trailer):
		// Stray line ends before a whole trailer are the end of a block whose length is short.
	case s.format.startsAt(s.w, f.next):
		f.followed = true
	case f.tail != "":
		f.followed = padded || s.w.isEnd(f.next) || s.startsDamage(f.next) || s.fillsMember(h, f.next)
	default:
		f.followed = s.w.isEnd(f.next) && (s.bare || h.isARC() || s.fillsMember(h, f.next))
	}
	return f
}

// fillsMember reports whether one sound member with a checksum holds just the bytes from h up to next.
func (s *Salvager) fillsMember(h *header, next int64) bool {
	m := s.w.memberAt(h.start)
	return m.checksummed && m.pos == h.start && m.end() == next
}

// records yields the headers from pos on, each with what follows its declared length.
// It passes over a block that is framed, and searches one that is not.
func (s *Salvager) records(pos int64) iter.Seq2[*header, frame] {
	return func(yield func(*header, frame) bool) {
		for {
			h, err := s.format.parse(s.w, s.nextRecord(pos))
			if err != nil {
				return
			}
			var f frame
			if h.declared >= 0 {
				f = s.frameAt(h, h.declaredEnd())
			}
			if !yield(h, f) {
				return
			}
			pos = h.block
			if f.followed || f.hasTrailer {
				pos = f.next
			}
		}
	}
}
