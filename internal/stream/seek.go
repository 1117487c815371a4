package stream

import "slices"

// A Point is a place where decoding can start: a member's first byte, or a
// snapshot taken inside a long one. It is good in any Stream of the same file.
type Point struct {
	Offset, Pos int64
	state       *snapshot
}

// Seek makes p.Pos the position of the next byte.
func (s *Stream) Seek(p Point) {
	s.buf, s.rest, s.pos, s.points = nil, nil, p.Pos, s.points[:0]
	s.start(p)
}

func (s *Stream) addPoint(p Point) {
	s.points = append(s.points, p)
	// Points at one position, as after empty members, need only the last.
	if n := len(s.points); n > 1 && s.points[n-2].Pos == p.Pos {
		s.points = slices.Delete(s.points, n-2, n-1)
	}
	s.dropPoints()
	if s.onPoint != nil {
		s.onPoint(p)
	}
}

func (s *Stream) dropPoints() {
	n := 0
	for n+1 < len(s.points) && s.points[n+1].Pos <= s.pos {
		n++
	}
	if n > 0 {
		s.points = slices.Delete(s.points, 0, n)
	}
}

// A Mark is a position to go back to.
type Mark struct {
	point  Point
	pos    int64
	member Member
}

// Mark returns the position of the next byte. A pipe remembers only its last Mark.
func (s *Stream) Mark() Mark {
	s.dropPoints()
	m := Mark{s.points[0], s.pos, s.member}
	if s.compression == "" {
		m.point = Point{Offset: s.pos, Pos: s.pos}
	}
	s.in.marked = m.point.Offset
	return m
}

// Rewind goes back to m, unless m is further back than a pipe remembers.
func (s *Stream) Rewind(m Mark) bool {
	if !s.Seekable() && m.point.Offset < s.in.oldest() {
		return false
	}
	s.furthest = max(s.furthest, s.pos)
	padding := s.Padding
	s.Seek(m.point)
	s.member = m.member
	if m.point.Pos == m.member.Pos {
		s.member.Count-- // it is about to be counted again
	}
	_ = s.Skip(m.pos - s.pos) // an error comes again at the next read
	s.Padding = padding
	return true
}

// MayRewind reports whether going back has so far cost no more than a few
// readings of the file. A search that rewinds only while it holds is linear.
func (s *Stream) MayRewind() bool {
	return s.decoded/8 < max(s.furthest, s.pos)+16<<20
}
