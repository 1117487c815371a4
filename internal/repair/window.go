package repair

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash"
	"hash/crc32"
	"io"
	"sort"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/stream"
)

const (
	pageSize   = 16 << 10
	pageCount  = 32
	maxMembers = 1 << 15 // past that many in view, sound members are counted as one
	minRelease = 1 << 20
)

var errChanged = errors.New("the file has changed while it was being repaired")

// A window shows decoded bytes at any position, from the current piece up to its end:
// the end of the file, or of the first damaged member. No block goes on past that.
//
// A plain file is read where it lies, and a position is an offset. Compressed
// bytes are decoded when they are first asked for, and kept until they are released.
//
// After a failure the window seems to end, and err is set.
type window struct {
	ctx     context.Context
	stored  *io.SectionReader
	members *examiner
	err     error

	table   []*member      // in view; only the last can have an error
	decoder *stream.Stream // nil for a plain file
	decoded *spool.Buffer
	base    int64 // position of the first byte of decoded
	pages   [pageCount]page
}

// A page caches the bytes from a multiple of pageSize on, or from the window's base.
type page struct {
	pos  int64
	data []byte
}

func newWindow(ctx context.Context, stored *io.SectionReader, codecs warc.Codecs) (*window, error) {
	x, err := newExaminer(stored, codecs)
	if err != nil {
		return nil, err
	}
	size := stored.Size()
	w := &window{ctx: ctx, stored: stored, members: x, decoded: new(spool.Buffer)}
	if x.s.Compression() == "" {
		w.table = []*member{{next: size, size: size, reliable: size}, {offset: size, pos: size, err: io.EOF}}
		return w, nil
	}
	w.decoder, err = x.open(x.first, size)
	if err != nil {
		return nil, err
	}
	w.restart(0)
	return w, w.err
}

func (w *window) close()        { w.decoded.Reset() }
func (w *window) isPlain() bool { return w.decoder == nil }

func (w *window) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// restart shows the members from offset on, and returns the position of the first.
func (w *window) restart(offset int64) int64 {
	if w.isPlain() {
		return offset
	}
	for i := range w.pages {
		w.pages[i].data = w.pages[i].data[:0]
	}
	w.decoded.Reset()
	w.base, w.table = 0, []*member{w.examine(offset, 0)}
	w.decoder.Seek(stream.Point{Offset: w.table[0].offset})
	return 0
}

// moveTo returns the position of a place that is not before the window.
// Inside a member it only goes forward, so a long member is decoded once.
func (w *window) moveTo(p Place) int64 {
	i := sort.Search(len(w.table), func(i int) bool { return w.table[i].offset >= p.Offset })
	if w.isPlain() || i == len(w.table) || w.table[i].offset != p.Offset {
		return w.restart(p.Offset) + p.Skip
	}
	return w.table[i].pos + p.Skip
}

func (w *window) examine(offset, pos int64) *member {
	m, err := w.members.examine(offset)
	if err == nil {
		err = w.ctx.Err()
	}
	if err != nil {
		w.fail(err)
		m = member{offset: offset, err: io.EOF}
	}
	m.pos = pos
	return &m
}

// reach extends the table until it holds the byte at pos, or the window's end. It returns the last member.
func (w *window) reach(pos int64) *member {
	for {
		last := w.table[len(w.table)-1]
		if last.err != nil || pos < last.end() {
			return last
		}
		m := w.examine(last.next, last.end())
		if len(w.table) < maxMembers || m.err != nil {
			w.table = append(w.table, m)
			continue
		}
		last.next, last.size, last.reliable = m.next, last.size+m.size, last.size+m.size
		last.checksummed = last.checksummed && m.checksummed
	}
}

// clip returns pos, or the window's end if that comes first.
func (w *window) clip(pos int64) int64 { return min(pos, w.reach(pos).end()) }

// isEnd reports whether the window has no byte at pos.
func (w *window) isEnd(pos int64) bool { return w.reach(pos).end() <= pos || w.err != nil }

// memberAt returns the member that holds the byte at pos, or the last at the window's end.
func (w *window) memberAt(pos int64) *member {
	w.reach(pos)
	return w.table[w.indexAt(pos)]
}

func (w *window) indexAt(pos int64) int {
	after := sort.Search(len(w.table), func(i int) bool { return w.table[i].pos > pos })
	return max(after-1, 0)
}

// reliableUpTo returns pos, or the position before it from which a damaged member makes the bytes doubtful.
func (w *window) reliableUpTo(pos int64) int64 {
	m := w.memberAt(pos)
	return min(pos, m.pos+m.reliable)
}

// hasDamagedChecksum reports whether a corrupt gzip member has its CRC and size right but for one byte.
// Any change to its contents would have altered the whole CRC, so those are as they were written.
func (w *window) hasDamagedChecksum(m *member) bool {
	stored := make([]byte, gzipTrailer)
	if _, err := w.stored.ReadAt(stored, m.next-gzipTrailer); err != nil || m.reached != m.next {
		return false
	}
	crc := crc32.NewIEEE()
	w.copyTo(crc, m.pos, m.end())
	right := binary.LittleEndian.AppendUint32(nil, crc.Sum32())
	right = binary.LittleEndian.AppendUint32(right, uint32(m.size))
	wrong := 0
	for i := range right {
		if stored[i] != right[i] {
			wrong++
		}
	}
	return wrong == 1
}

func (w *window) place(pos int64) Place {
	if w.isPlain() {
		return Place{Offset: pos}
	}
	m := w.memberAt(pos)
	return Place{m.offset, pos - m.pos}
}

// release gives up the bytes before pos.
func (w *window) release(pos int64) {
	if w.isPlain() {
		return
	}
	w.reach(pos)
	w.table = w.table[w.indexAt(pos):]
	switch ahead := w.decoder.Pos() - pos; {
	case ahead <= 0:
		w.decoded.Reset()
		w.base = pos
		if m := w.table[0]; m.pos > w.decoder.Pos() {
			w.decoder.Seek(stream.Point{Offset: m.offset, Pos: m.pos})
		}
		if err := w.decoder.Skip(pos - w.decoder.Pos()); err != nil {
			w.failDecoding(err)
		}
	case pos-w.base > max(ahead, minRelease): // then copying the rest costs less than was read
		rest := new(spool.Buffer)
		if _, err := io.Copy(rest, io.NewSectionReader(w.decoded.Reader(), pos-w.base, ahead)); err != nil {
			w.fail(err)
		}
		w.decoded.Reset()
		w.decoded, w.base = rest, pos
	}
}

// failDecoding is for an error in bytes that the examiner has decoded before.
func (w *window) failDecoding(err error) {
	if err == io.EOF || stream.IsDamage(err) {
		err = errChanged
	}
	w.fail(err)
}

// decodeUpTo makes sure that the bytes before pos, which is in the window, are decoded.
func (w *window) decodeUpTo(pos int64) {
	for w.decoder.Pos() < pos && w.err == nil {
		b, err := w.decoder.Fill()
		if err != nil {
			w.failDecoding(err)
			return
		}
		b = b[:min(int64(len(b)), pos-w.decoder.Pos())]
		if _, err := w.decoded.Write(b); err != nil {
			w.fail(err)
		}
		w.decoder.Advance(len(b))
		w.fail(w.ctx.Err())
	}
}

// pageAt returns some of the bytes from pos on, or none at the window's end. They are good until the next call.
func (w *window) pageAt(pos int64) []byte {
	if w.isEnd(pos) {
		return nil
	}
	p := &w.pages[pos/pageSize%pageCount]
	if pos < p.pos || pos >= p.pos+int64(len(p.data)) {
		w.load(p, pos)
	}
	if w.err != nil {
		return nil
	}
	return p.data[pos-p.pos:]
}

func (w *window) load(p *page, pos int64) {
	if p.data == nil {
		p.data = make([]byte, pageSize)
	}
	// It stops with the members in view, so that a small record costs little.
	start := pos - pos%pageSize
	end := min(start+pageSize, w.reach(pos).end())
	p.pos = max(start, w.base)
	p.data = p.data[:end-p.pos]
	from := w.stored
	if !w.isPlain() {
		w.decodeUpTo(end)
		from = w.decoded.Reader()
	}
	if n, err := from.ReadAt(p.data, p.pos-w.base); n < len(p.data) {
		w.failDecoding(err)
	}
	w.fail(w.ctx.Err())
}

// ReadAt implements io.ReaderAt.
func (w *window) ReadAt(p []byte, pos int64) (n int, _ error) {
	for n < len(p) {
		b := w.pageAt(pos + int64(n))
		if w.err != nil {
			return n, w.err
		}
		if len(b) == 0 {
			return n, io.EOF
		}
		n += copy(p[n:], b)
	}
	return n, nil
}

// peek returns n bytes from pos on, or fewer at the window's end. They are good until the next call.
func (w *window) peek(pos int64, n int) []byte {
	if b := w.pageAt(pos); len(b) >= n {
		return b[:n]
	}
	b := make([]byte, n)
	n, _ = w.ReadAt(b, pos) // w.err keeps a failure
	return b[:n]
}

// each calls do for the bytes from pos up to end, a page at a time, until it returns false.
func (w *window) each(pos, end int64, do func([]byte) bool) bool {
	for pos < end {
		b := w.pageAt(pos)
		b = b[:min(int64(len(b)), end-pos)]
		if len(b) == 0 || !do(b) {
			return false
		}
		pos += int64(len(b))
	}
	return true
}

// copyTo hashes the bytes from pos up to end.
func (w *window) copyTo(sum hash.Hash, pos, end int64) {
	w.each(pos, end, func(b []byte) bool {
		sum.Write(b)
		return true
	})
}

// isPadding reports whether there are only NULs and line ends from pos up to end.
func (w *window) isPadding(pos, end int64) bool {
	return w.each(pos, end, func(b []byte) bool { return len(bytes.TrimLeft(b, "\x00\r\n")) == 0 })
}

// trimNULs returns where the bytes from pos up to end stop, without the NULs at their end.
func (w *window) trimNULs(pos, end int64) int64 {
	end, _ = trimNULs(w, pos, end) // w.err keeps a failure
	return end
}

func (w *window) section(pos, size int64) *io.SectionReader { return io.NewSectionReader(w, pos, size) }
