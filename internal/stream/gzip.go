package stream

import (
	"bytes"
	"fmt"
	"io"
	"sync"

	"github.com/go-filesystems/warc/internal/buffer"
	"github.com/go-filesystems/warc/internal/inflate"
)

const (
	pieceSize       = 224 << 10 // with the window, small enough to stay in cache
	firstPiece      = 128 << 10
	snapshotSpacing = 1 << 20
)

// A snapshot is what it takes to go on from the middle of a member.
type snapshot struct {
	member gzipMember
	window []byte
}

// A gzipDecoder inflates members in order. It takes a member from the workers
// if they have it, but every error is its own, so that results do not depend
// on how many there are.
type gzipDecoder struct {
	in            *input
	ahead         *speculator
	offset        int64
	fresh         bool // nothing of the member has been decoded
	member        gzipMember
	memory        *buffer.Buffer
	out           []byte // the end of memory: the window, then the piece
	pos           int
	sinceSnapshot int // bytes decoded since the last restart point
}

var spareDecoders = sync.Pool{New: func() any { return new(gzipDecoder) }}

func (s *Stream) useGzip() {
	d := spareDecoders.Get().(*gzipDecoder)
	d.in, d.ahead = s.in, newSpeculator(s.in, s.pool, format{GzipMagic, guessGzip})
	s.compression, s.dec = "gzip", d
}

func (d *gzipDecoder) start(p Point) {
	if d.memory != nil && !d.memory.Shared() {
		d.out = d.memory.Data
	} else {
		d.out = d.out[d.pos:] // earlier members are still in use
	}
	d.offset, d.fresh, d.pos, d.sinceSnapshot = p.Offset, p.state == nil, 0, 0
	if d.fresh {
		d.member.reset()
	} else {
		d.resume(&p.state.member, p.state.window)
	}
}

func (d *gzipDecoder) rest() { d.ahead.rest() }

func (d *gzipDecoder) close() {
	d.ahead.rest()
	d.memory.Release()
	d.in, d.ahead, d.memory, d.out, d.pos = nil, nil, nil, nil, 0
	spareDecoders.Put(d)
}

func (d *gzipDecoder) resume(m *gzipMember, output []byte) {
	d.member = *m
	d.makeRoom(output)
}

// makeRoom moves the window of the output so far to the start of memory that nobody else holds.
func (d *gzipDecoder) makeRoom(output []byte) {
	old := d.memory
	switch {
	case old == nil:
		d.memory = buffer.Get(firstPiece) // someone who wants one record needs no more
	case old.Shared() || len(old.Data) < inflate.Window+pieceSize:
		d.memory = buffer.Get(inflate.Window + pieceSize)
	}
	d.out = d.memory.Data
	d.pos = copy(d.out, window(output))
	if d.memory != old {
		old.Release()
	}
}

func window(output []byte) []byte { return output[max(0, len(output)-inflate.Window):] }

func (d *gzipDecoder) next() (piece, error) {
	g, ok := d.ahead.take(d.offset, d.fresh)
	d.fresh = false
	if ok {
		d.offset = g.end
		if g.unfinished != nil {
			d.resume(g.unfinished, g.data)
			d.sinceSnapshot = len(g.data)
		}
		return piece{data: g.data, end: g.end, last: g.unfinished == nil, memory: g.memory}, nil
	}
	from := d.offset
	p, err := d.inflate()
	d.ahead.account(p.end-from, len(p.data), false)
	return p, err
}

// inflate decodes from one page of input. It never waits for a second one,
// because the first may have completed a record.
func (d *gzipDecoder) inflate() (piece, error) {
	if d.pos > len(d.out)-inflate.Window {
		d.makeRoom(d.out[:d.pos])
	}
	src, err := d.in.at(d.offset)
	end, used, status := d.member.decode(d.out, d.pos, src)
	d.offset += int64(used)
	p := piece{data: d.out[d.pos:end], end: d.offset, last: d.member.part == memberEnd, memory: d.memory}
	d.pos = end

	switch {
	case status == inflate.Corrupt:
		return p, fmt.Errorf("%w: %s", ErrCorrupt, d.member.fault)
	case status == inflate.NeedInput && err == io.EOF:
		return p, io.ErrUnexpectedEOF
	case status == inflate.NeedInput && err != nil:
		return p, err
	}
	d.sinceSnapshot += len(p.data)
	if d.sinceSnapshot >= snapshotSpacing && !p.last {
		d.sinceSnapshot, p.state = 0, &snapshot{d.member, bytes.Clone(window(d.out[:end]))}
	}
	return p, nil
}

func guessGzip(t *span, offset int64, room []byte) (g guess, ok bool) {
	g = guess{offset: offset, end: offset}
	t.member.reset()
	for {
		src := from(t.pages, g.end)
		end, used, status := t.member.decode(room, len(g.data), src)
		g.data, g.end = room[:end], g.end+int64(used)
		if status == inflate.NeedInput && len(src) > 0 {
			continue
		}
		if status != inflate.Done {
			g.unfinished = &t.member
		}
		return g, status != inflate.Corrupt
	}
}
