package repair

import (
	"bytes"
	"io"
	"strings"

	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/httpmsg"
)

// The evidence for the end of a block, from the best down.
type evidence int

const (
	byDigest   evidence = iota // the block digest matches
	byLength                   // the declared length leads to a trailer or a header, and swallows no record
	byChecksum                 // a trailer and a header follow, and sound members leave no room for another record
	byTrailer                  // a trailer and a header follow, and that is all
	byCut                      // the bytes stop, or another record starts, with no trailer before
)

// A verdict says where a block ends, and why.
type verdict struct {
	evidence
	end  int64 // of the block
	next int64 // where the record ends, with its trailer
}

// A block may hold an archive, so the first header after its start need not be the next record. Looking
// further is in vain if it is, and costs credit. Progress earns credit, which keeps the whole job linear.
const (
	firstCredit   = 128 << 20
	creditPerByte = 2
)

// lookAhead returns how far past pos one search may go. It leaves credit for the next.
func (s *Salvager) lookAhead(pos int64) int64 { return pos + max(min(s.credit, firstCredit), 0)/2 }

// spend pays for having looked from pos up to reached in vain.
func (s *Salvager) spend(pos, reached int64) { s.credit -= max(reached-pos, 0) }

// weigh finds the end of the block of h.
func (s *Salvager) weigh(h *header) verdict {
	first := s.firstStop(h)
	if v, ok := s.byBlockDigest(h, first); ok {
		return v
	}
	if v, ok := s.byPayloadDigest(h, first); ok {
		return v
	}
	if f, ok := s.lengthHolds(h, first); ok {
		return verdict{byLength, h.declaredEnd(), f.next}
	}
	holdsArchive := s.opensWithRecord(h, first)
	m := s.w.memberAt(h.start)
	outlastsMember := m.isDamaged() && m.pos == h.start && h.declaredEnd() > m.end()
	if outlastsMember && (holdsArchive || m.offset > 0) {
		return verdict{byCut, m.end(), m.end()} // any headers in the member are a part of the block
	}
	if holdsArchive {
		if v, ok := s.endOfInnerArchive(h, first); ok {
			return v
		}
	}
	return s.endAtStop(h, first)
}

// firstStop returns the first boundary at which the record of h may well end.
func (s *Salvager) firstStop(h *header) (boundary int64) {
	for boundary = range s.boundaries(h.block) {
		if s.stops(h, boundary) {
			break
		}
	}
	return boundary
}

func (s *Salvager) byBlockDigest(h *header, first int64) (verdict, bool) {
	want, ok := blockDigest(h.record)
	if !ok {
		return verdict{}, false
	}
	end, ok := s.endByDigest(h, first, want, h.block)
	if !ok {
		return verdict{}, false
	}
	return verdict{byDigest, end, s.frameAt(h, end).next}, true
}

// byPayloadDigest is for the writers that give no block digest, such as Heritrix.
// It finds the end, but something else must vouch for the HTTP header.
func (s *Salvager) byPayloadDigest(h *header, first int64) (verdict, bool) {
	want, ok := payloadDigest(h.record)
	if !ok {
		return verdict{}, false
	}
	m, err := httpmsg.New(h.record, s.w.section(h.block, first-h.block))
	if err != nil {
		return verdict{}, false
	}
	end, ok := s.endByDigest(h, first, want, h.block+int64(len(m.Head)))
	if !ok {
		return verdict{}, false
	}
	f := s.frameAt(h, end)
	switch {
	case !f.followed:
		return verdict{}, false
	case h.declared >= 0 && s.frameAt(h, h.declaredEnd()).next == f.next:
		return verdict{byLength, end, f.next}, true // give or take line ends
	case s.isChecksummed(h.start, f.next):
		return verdict{byChecksum, end, f.next}, true
	}
	return verdict{byTrailer, end, f.next}, true
}

// isChecksummed reports whether the bytes from pos up to end start and end in members whose checksums are right.
func (s *Salvager) isChecksummed(pos, end int64) bool {
	return s.w.memberAt(pos).checksummed && s.w.memberAt(end-1).checksummed
}

// endByDigest hashes the block once from start on, and compares the digest at each place where it could end.
func (s *Salvager) endByDigest(h *header, first int64, want digest.Digest, start int64) (end int64, ok bool) {
	limit := s.lookAhead(first)
	if s.endsItsMember(h, first) {
		limit = first
	}
	sum, hashed := want.Hasher(), start
	for end := range s.possibleEnds(h, limit) {
		if end < hashed {
			continue
		}
		s.w.copyTo(sum, hashed, end)
		hashed = end
		if want.Equal(sum.Digest()) {
			return end, true
		}
	}
	s.spend(first, hashed)
	return 0, false
}

// verify compares the block of h, if it ends at end, with its digests.
func (s *Salvager) verify(h *header, end int64) finding {
	size := end - h.block
	return verify(h.record, func() io.Reader {
		return io.LimitReader(s.w.section(h.block, size), size) // by which io.Copy sizes its buffer
	})
}

// endsItsMember reports whether the record has a sound member to itself that ends in a trailer, right before next.
func (s *Salvager) endsItsMember(h *header, next int64) bool {
	if !s.fillsMember(h, next) || s.opensWithRecord(h, next) {
		return false
	}
	_, closed := s.endBefore(h, next)
	return closed || h.isARC()
}

// lengthHolds reports whether the block ends where its declared length says.
func (s *Salvager) lengthHolds(h *header, first int64) (frame, bool) {
	end := h.declaredEnd()
	ownMember := s.endsItsMember(h, first)
	if h.declared < 0 || end > first && ownMember {
		return frame{}, false
	}
	f := s.frameAt(h, end)
	switch {
	case !f.followed && (!f.hasTrailer || ownMember):
		return f, false
	case ownMember && !f.hasTrailer && f.next < first:
		return f, false // the block quotes the start of a header
	case end > first && s.swallows(h, first, f):
		return f, false
	case f.followed:
		return f, true
	}
	// A trailer with junk after it may be a blank line of the block.
	return f, s.verify(h, end) != altered
}

// swallows reports whether the headers inside the declared block, from first on, are those of
// the file's own records. Otherwise the block holds an archive, or quotes a header.
func (s *Salvager) swallows(h *header, first int64, outer frame) (swallowed bool) {
	if s.credit <= 0 {
		return true
	}
	end := h.declaredEnd()
	defer func() {
		if swallowed {
			s.spend(first, end)
		}
	}()
	if s.verify(h, end) == intact {
		return false
	}
	// After a trailer, a whole record is the file's own unless its archive ends with the block.
	_, closed := s.endBefore(h, first)
	suspect := closed && !s.opensWithRecord(h, first)
	startsMember := s.w.memberAt(first).pos == first
	takesTrailer := outer.tail == "" && !s.bare
	if suspect && (startsMember || takesTrailer) {
		return true
	}
	for inner, f := range s.records(first) {
		if inner.start >= end {
			s.spend(end, inner.start)
			break
		}
		if !f.followed && !f.hasTrailer {
			continue
		}
		switch innerEnd := inner.declaredEnd() + int64(len(inner.trailer)); {
		case innerEnd > end:
			return true // it has the trailer that the outer record lays claim to
		case innerEnd == end:
			return outer.tail == ""
		}
		swallowed = suspect
	}
	return swallowed
}

// opensWithRecord reports whether the header at first is the start of the block's payload.
func (s *Salvager) opensWithRecord(h *header, first int64) bool {
	const longestHead = 16 << 10
	if first-h.block > longestHead || s.w.isEnd(first) {
		return false
	}
	before := s.w.peek(h.block, int(first-h.block))
	_, body, whole := bytes.Cut(before, []byte(trailer))
	return len(before) == 0 || whole && len(body) == 0 && bytes.HasPrefix(before, []byte("HTTP/"))
}

// endOfInnerArchive finds the end of a block that is an archive itself: one of
// its records is followed by a second trailer, or the last is cut by the window's end.
func (s *Salvager) endOfInnerArchive(h *header, first int64) (verdict, bool) {
	limit, reached, whole := s.lookAhead(first), first, true
	for inner, f := range s.records(first) {
		if !whole || f.followed && s.firstStop(inner) < inner.declaredEnd() {
			s.spend(first, max(reached, f.next))
			return verdict{}, false // the archive is damaged too, so these may be the file's own records
		}
		rest, closed := strings.CutPrefix(f.tail, inner.trailer)
		if closed && f.followed && rest == h.trailer {
			return verdict{byTrailer, f.next - int64(len(rest)), f.next}, true
		}
		reached, whole = max(f.next, inner.block), f.followed
		if reached >= limit {
			s.spend(first, reached)
			return verdict{}, false
		}
	}
	end := s.w.clip(1 << 62) // no header is left, so this is not far
	m := s.w.memberAt(h.start)
	ownsDamage := m.isDamaged() && m.pos == h.start
	endsInsideRecord := !whole || reached < end
	if ownsDamage || endsInsideRecord && h.declaredEnd() > end {
		return verdict{byCut, end, end}, true
	}
	s.spend(first, end)
	return verdict{}, false
}

// endAtStop ends the record at next, where something else starts, because no other place has better evidence.
func (s *Salvager) endAtStop(h *header, next int64) verdict {
	const zeroedSector = 512
	end, closed := s.endBefore(h, next)
	alone := s.fillsMember(h, next)
	atEnd := s.w.isEnd(next)
	short := end < h.declaredEnd()
	switch {
	case h.isFiledesc() && max(end-h.declaredEnd(), h.declaredEnd()-end) <= 3:
		return verdict{byLength, end, next}
	case h.isARC() && short, atEnd && s.w.memberAt(next-1).isDamaged():
		closed = false // a line end is no sign that these bytes are whole
	case alone && (h.isARC() || h.declared < 0):
		closed = true
	}
	switch {
	case closed && (alone || s.checksumsLeaveNoRoom(h, end, next)):
		return verdict{byChecksum, end, next}
	case closed:
		return verdict{byTrailer, end, next}
	}
	if next-end < zeroedSector && (atEnd || alone || !h.isARC()) {
		end = next
	}
	if h.declared >= 0 {
		end = min(end, h.declaredEnd())
	}
	return verdict{byCut, end, next}
}

// checksumsLeaveNoRoom reports whether checksums cover a record that shares members, and its length
// is too nearly right for the block to have taken in a record, or to have lost one to the file.
func (s *Salvager) checksumsLeaveNoRoom(h *header, end, next int64) bool {
	m := s.w.memberAt(h.start)
	if !s.isChecksummed(h.start, next) || h.declared < 0 {
		return false
	}
	// Where each record starts a member, a header inside this one may be a part of the block.
	mayBeItsOwn := m.pos == h.start && next < m.end() && m.next < s.w.stored.Size()
	return !mayBeItsOwn && max(end-h.declaredEnd(), h.declaredEnd()-end) < smallestSize
}
