package stream

import (
	"bytes"
	"math"
	"sync"

	"github.com/go-filesystems/warc/internal/buffer"
	"github.com/go-filesystems/warc/internal/ordered"
)

const (
	spanOutput  = 520 << 10 // what one span may inflate to: a little over the zstd frames that convert writes
	spanTarget  = 192 << 10 // what it is sized to inflate to
	minSpan     = 4 << 10
	maxMisses   = 16      // false magic that a span puts up with
	missCost    = 8 << 10 // in bytes inflated
	searchSpeed = 8       // bytes searched for the cost of one inflated
	maxGuesses  = 4096
	maxCredit   = 16 << 20
	longMember  = 4 << 20 // stored bytes, past which the end is probably not worth searching for
)

// A speculator has workers inflate the members ahead of the decoder. They can
// only guess where a member starts, since a block may hold gzip data in stored
// form. A guess is used when the decoder arrives at exactly its offset.
type speculator struct {
	format
	in      *input
	workers int
	queue   *ordered.Queue[*span]
	pending []*span // in the queue
	current *span
	free    []*span

	frontier int64   // where the next span starts
	members  int     // begun so far
	member   int64   // where the last one starts
	consumed int64   // stored bytes used so far
	ratio    float64 // of inflated to stored size, lately
	credit   int     // how much more work may turn out to be wasted
}

// A format is what workers need to know of a compression.
type format struct {
	magic string
	// guess decodes what may be a member into room. Even if that fails, it tells how far it came.
	guess func(t *span, offset int64, room []byte) (g guess, ok bool)
}

// A span is a worker's task: the members that start in a range of the file.
type span struct {
	from, to int64
	pages    []page

	member  gzipMember
	memory  *buffer.Buffer
	guesses []guess
	used    int // the guesses before this one have been passed
	cost    int // in bytes inflated
}

type guess struct {
	offset, end int64
	data        []byte
	memory      *buffer.Buffer
	unfinished  *gzipMember // set if the span ran out of input or room
}

func newSpeculator(in *input, pool *ordered.Pool, f format) *speculator {
	workers := pool.Workers()
	if in.seeker == nil && workers > 1 {
		in.limit = largePage // workers can share only what one read brings
	}
	workers = min(workers, 32) // the caller parses too, and cannot keep up with more
	queue := ordered.On[*span](pool)
	return &speculator{format: f, in: in, workers: workers, queue: queue, ratio: 4, credit: maxCredit / 4}
}

// take tells of the decoder's offset, and returns the member that starts there if a worker has it.
func (s *speculator) take(offset int64, newMember bool) (g guess, ok bool) {
	s.reach(offset, newMember)
	g, ok = s.find(offset)
	if !ok || !newMember {
		return guess{}, false
	}
	s.account(g.end-offset, len(g.data), true)
	return g, true
}

// account notes that the decoder has turned stored bytes into inflated ones.
// Work that it had to do itself earns the right to waste an eighth as much.
func (s *speculator) account(stored int64, inflated int, guessed bool) {
	s.consumed += stored
	weight := min(float64(stored)/(256<<10), 1)
	s.ratio += weight * (float64(inflated)/float64(max(stored, 1)) - s.ratio)
	earned := inflated / 8
	if guessed {
		earned += inflated
	}
	s.credit = min(s.credit+earned, maxCredit)
}

// reach collects the spans that start by offset, and hands out later ones.
func (s *speculator) reach(offset int64, newMember bool) {
	if newMember {
		s.members, s.member = s.members+1, offset
	}
	if offset-s.member < longMember {
		s.schedule(offset)
	}
	for len(s.pending) > 0 && s.pending[0].from <= offset {
		if s.current != nil {
			s.retire(s.current)
		}
		s.current, s.pending = s.queue.Pop(), s.pending[1:]
		s.credit -= s.current.cost
		s.in.shared = math.MaxInt64
		if len(s.pending) > 0 {
			s.in.shared = s.pending[0].from
		}
	}
}

func (s *speculator) schedule(offset int64) {
	if s.workers < 2 || s.ratio < 1.005 { // stored blocks are copied faster than they can be handed over
		return
	}
	// Someone who wants one record should not pay for reading ahead.
	for s.members > 2 && s.credit > 0 && len(s.pending) < 4*s.workers {
		size := max(int64(spanTarget/max(s.ratio, 1)), minSpan)
		if s.in.seeker == nil {
			size = min(size, max((s.in.end-offset)/int64(2*s.workers), minSpan))
		}
		from := s.frontier
		if from <= offset {
			from = offset + size // the decoder is about to do this much itself
		}
		if from+size-offset > 4*s.consumed {
			return
		}
		s.in.readAhead(from + size + min(s.consumed, pageSize))
		if from >= s.in.end || from < s.in.oldest() {
			return
		}
		s.push(from, min(from+size, s.in.end))
	}
}

func (s *speculator) push(from, to int64) {
	var t *span
	if n := len(s.free); n > 0 {
		t, s.free = s.free[n-1], s.free[:n-1]
	} else {
		t = spareSpans.Get().(*span)
	}
	t.from, t.to, t.pages = from, to, append(t.pages[:0], s.in.pages...)
	s.frontier, s.in.shared = to, min(s.in.shared, from)
	s.pending = append(s.pending, t)
	s.queue.Push(func() *span { return t.run(s.format) })
}

// retire keeps a span for another range. Its memory lives on with those who hold it.
func (s *speculator) retire(t *span) {
	t.memory.Release()
	t.memory = nil
	s.free = append(s.free, t)
}

// spareSpans saves a job on many files from making its buffers anew for each.
var spareSpans = sync.Pool{New: func() any { return new(span) }}

// rest gives up the spans that are not in the queue, at the end of the file.
func (s *speculator) rest() {
	if s.current != nil {
		s.retire(s.current)
	}
	for _, t := range s.free {
		clear(t.pages[:cap(t.pages)])
		spareSpans.Put(t)
	}
	s.current, s.free = nil, nil
}

func (s *speculator) find(offset int64) (guess, bool) {
	if s.current == nil {
		return guess{}, false
	}
	t := s.current
	for t.used < len(t.guesses) && t.guesses[t.used].offset < offset {
		t.used++
	}
	if t.used == len(t.guesses) || t.guesses[t.used].offset != offset {
		return guess{}, false
	}
	return t.guesses[t.used], true
}

func (t *span) run(f format) *span {
	t.memory = buffer.Get(spanOutput)
	t.guesses, t.used, t.cost = t.guesses[:0], 0, 0
	room := t.memory.Data
	offset, misses := t.from, 0
	for misses < maxMisses && t.cost < 2*spanOutput && len(t.guesses) < maxGuesses {
		offset = t.findMagic(offset, f.magic)
		if offset >= t.to {
			break
		}
		g, ok := f.guess(t, offset, room)
		t.cost += len(g.data)
		if !ok {
			t.cost += missCost + int(g.end-offset)
			misses++
			offset++
			continue
		}
		g.memory = t.memory
		t.guesses = append(t.guesses, g)
		if g.unfinished != nil {
			break
		}
		offset, room = g.end, room[len(g.data):]
	}
	return t
}

// findMagic misses a magic that straddles two pages. The decoder then inflates that member itself.
func (t *span) findMagic(offset int64, magic string) int64 {
	for offset < t.to {
		b := from(t.pages, offset)
		b = b[:min(int64(len(b)), t.to-offset+int64(len(magic))-1)]
		i := bytes.Index(b, []byte(magic))
		if i >= 0 {
			t.cost += i / searchSpeed
			return offset + int64(i)
		}
		t.cost += len(b) / searchSpeed
		offset += int64(len(b))
	}
	return offset
}
