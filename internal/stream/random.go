package stream

import (
	"io"
	"slices"
	"sort"
	"sync"
)

const (
	maxPoints  = 768 // of 44 KB each, when they are snapshots
	maxCursors = 8
)

// A Random reads a file's decoded bytes at any position. It is safe for
// concurrent use once the Stream that it learns from has been read.
type Random struct {
	r       io.ReaderAt
	size    int64
	model   *Stream
	points  []Point // spread evenly over the file
	spacing int64

	mu      sync.Mutex
	cursors []*Stream // idle, the most recently used last
}

// NewRandom returns a Random that learns its restart points as s, a Stream of r, is read.
func NewRandom(s *Stream, r io.ReaderAt, size int64) *Random {
	x := &Random{r: r, size: size, model: s, spacing: snapshotSpacing}
	s.onPoint = x.learn
	return x
}

// Seal lets go of the Stream and its buffers.
func (x *Random) Seal() { x.model = x.model.fork(io.NewSectionReader(x.r, 0, x.size)) }

func (x *Random) learn(p Point) {
	if n := len(x.points); x.model.compression == "" || n > 0 && p.Pos < x.points[n-1].Pos+x.spacing {
		return
	}
	x.points = append(x.points, p)
	if len(x.points) == maxPoints {
		for i := range maxPoints / 2 {
			x.points[i] = x.points[2*i]
		}
		x.points, x.spacing = slices.Delete(x.points, maxPoints/2, maxPoints), 2*x.spacing
	}
}

// ReadFull fills p from pos. It starts decoding at from, the start of a member
// at or before pos, unless it knows a nearer place.
func (x *Random) ReadFull(p []byte, pos int64, from Point) (n int, err error) {
	if x.model.compression == "" {
		if n, err = x.r.ReadAt(p, pos); n == len(p) {
			return n, nil
		}
	} else {
		s := x.cursor(pos, from)
		if err = s.Skip(pos - s.pos); err == nil {
			n, err = io.ReadFull(s, p)
		}
		if err == nil {
			x.park(s)
			return n, nil
		}
	}
	if err == nil || err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// cursor returns a Stream as close before pos as can be had. Because they
// outlive the read, reading a block in pieces decodes it once.
func (x *Random) cursor(pos int64, from Point) *Stream {
	after := sort.Search(len(x.points), func(i int) bool { return x.points[i].Pos > pos })
	if after > 0 && x.points[after-1].Pos > from.Pos {
		from = x.points[after-1]
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	best, reached := -1, from.Pos
	for i, s := range x.cursors {
		if reached < s.pos && s.pos <= pos {
			best, reached = i, s.pos
		}
	}
	var s *Stream
	if best < 0 && len(x.cursors) < maxCursors {
		s = x.model.fork(io.NewSectionReader(x.r, 0, x.size))
	} else {
		i := max(best, 0)
		s = x.cursors[i]
		x.cursors = slices.Delete(x.cursors, i, i+1)
	}
	if best < 0 {
		s.Seek(from)
	}
	return s
}

func (x *Random) park(s *Stream) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.cursors = append(x.cursors, s)
	if len(x.cursors) > maxCursors {
		x.cursors = slices.Delete(x.cursors, 0, 1)
	}
}
