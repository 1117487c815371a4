package repair

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/internal/stream"
)

// A member is a gzip member or a zstd frame, and what decoding it showed.
type member struct {
	offset  int64
	next    int64 // offset of what follows: for a damaged member, the next good one
	reached int64 // offset at which decoding it stopped
	padding int64 // NULs stored before it
	pos     int64 // of its first byte in the window
	size    int64 // decoded

	// err is nil for a sound member, and io.ErrUnexpectedEOF for a cut one.
	// With io.EOF, the member stands for the end of the file.
	err error
	// reliable is how many of its bytes are as they were written: all of a
	// sound member, nearly all of a cut one, and none of a corrupt one.
	reliable    int64
	checksummed bool
}

func (m *member) end() int64      { return m.pos + m.size }
func (m *member) isDamaged() bool { return m.err != nil && m.err != io.EOF }
func (m *member) isCut() bool     { return m.err == io.ErrUnexpectedEOF }

// An examiner decodes members to learn their size and whether they are sound. It keeps none of their bytes.
type examiner struct {
	stored *io.SectionReader
	config stream.Config
	first  int64 // offset of the first member; not 0 if the file's first bytes are damaged
	s      *stream.Stream
	last   *member // the one examined last, which a run of records may share
}

const (
	gzipTrailer  = 8   // bytes of CRC and size
	zeroedTail   = 16  // so many NULs at the end of a member were never written
	smallestSize = 64  // of a record
	maxFalseHits = 256 // of a magic, in the search for the first member
)

var (
	errNoMember = fmt.Errorf("%w: the file does not start with a member", warc.ErrCorrupt)
	errNoEnd    = fmt.Errorf("%w: the DEFLATE stream runs past the end of its member", warc.ErrCorrupt)
)

func newExaminer(stored *io.SectionReader, codecs warc.Codecs) (x *examiner, err error) {
	x = &examiner{stored: stored, config: stream.Config{Codecs: codecs, Dictionary: new(stream.Dictionary)}}
	x.first, err = x.findFirst()
	if err != nil {
		return nil, err
	}
	x.s, err = x.open(x.first, stored.Size())
	return x, err
}

// open returns a Stream of the stored bytes from offset up to end.
func (x *examiner) open(offset, end int64) (*stream.Stream, error) {
	r := io.NewSectionReader(x.stored, 0, end)
	if _, err := r.Seek(offset, io.SeekStart); err != nil {
		return nil, err
	}
	return x.config.Open(r)
}

func startsRecord(b []byte) bool { return isVersionLine(b) || arc.Starts(b) }

// findFirst tells a compressed file whose first bytes are damaged from a plain one, by what comes
// first: a member that starts with a record, or two plain headers. One may be in a stored DEFLATE block.
func (x *examiner) findFirst() (int64, error) {
	s, err := x.open(0, x.stored.Size())
	if err != nil || s.Compression() != "" {
		return 0, err
	}
	for headers, misses := 0, 0; headers < 2 && misses < maxFalseHits; s.Advance(1) {
		b, err := s.Peek(stream.StartSize)
		if len(b) == 0 || err != nil {
			return 0, err
		}
		b = b[:min(len(b), stream.StartSize)]
		switch {
		case s.Pos() == 0 && startsRecord(b):
			return 0, nil
		case isVersionLine(b), b[0] == '\n' && arc.Starts(b[1:]):
			headers++
		case bytes.HasPrefix(b, []byte(stream.GzipMagic)), bytes.HasPrefix(b, []byte(stream.ZstdMagic)):
			if x.holdsRecord(s.Pos()) {
				return s.Pos(), nil
			}
			misses++
		}
	}
	return 0, nil
}

// holdsRecord reports whether a member that starts with a record is stored at offset.
func (x *examiner) holdsRecord(offset int64) bool {
	s, err := x.open(offset, x.stored.Size())
	if err != nil {
		return false
	}
	b, _ := s.Peek(stream.StartSize) // a failure to read comes again
	return startsRecord(b)
}

// examine returns the first member from offset on that is not empty.
func (x *examiner) examine(offset int64) (m member, err error) {
	if x.last != nil && x.last.offset == offset {
		m = *x.last
		m.padding = 0
		return m, nil
	}
	for padding := int64(0); ; offset = m.next {
		nuls, err := countNULs(x.stored, offset)
		if err != nil {
			return m, err
		}
		padding += nuls
		m, err = x.decode(offset + nuls)
		if err != nil {
			return m, err
		}
		if m.size > 0 || m.err != nil {
			m.padding, x.last = padding, &m
			return m, nil //nolint:nilerr // a member's damage is a result
		}
	}
}

// areSound reports whether the n members from offset on are.
func (x *examiner) areSound(offset int64, n int) (bool, error) {
	for range n {
		m, err := x.examine(offset)
		if err != nil {
			return false, err
		}
		if m.isDamaged() {
			return false, nil
		}
		offset = m.next
	}
	return true, nil
}

func (x *examiner) decode(offset int64) (member, error) {
	m := member{offset: offset}
	switch {
	case offset >= x.stored.Size():
		m.err = io.EOF
		return m, nil
	case offset < x.first:
		m.next, m.err = x.first, errNoMember
		return m, nil
	}
	x.s.Seek(stream.Point{Offset: offset})
	m.err = x.s.SkipMember()
	m.size, m.reached = x.s.Pos(), x.s.Member().End
	m.next = m.reached
	switch {
	case m.err == nil:
		m.reliable, m.checksummed = m.size, x.hasChecksum(offset)
		return m, nil
	case stream.IsDamage(m.err):
		return m, x.assess(&m)
	}
	return m, m.err
}

func (x *examiner) hasChecksum(offset int64) bool {
	if x.s.Compression() == "gzip" {
		return true
	}
	var descriptor [1]byte // RFC 8878, section 3.1.1.1.1
	_, err := x.stored.ReadAt(descriptor[:], offset+int64(len(stream.ZstdMagic)))
	return err == nil && descriptor[0]&(1<<2) != 0
}

// assess finds where a damaged member ends, and whether it is cut or corrupt.
// A decoder takes what follows a cut for more of the member, so it decodes the member's own bytes again.
func (x *examiner) assess(m *member) (err error) {
	m.next, err = x.nextGood()
	if err != nil || m.size == 0 {
		return err
	}
	written, err := trimNULs(x.stored, m.offset, m.next)
	if err != nil {
		return err
	}
	if m.next-written < zeroedTail {
		written = m.next
	}
	if m.reached < written {
		return nil
	}
	size, damage := x.decodeUpTo(m.offset, written)
	if damage != nil && !stream.IsDamage(damage) {
		return damage
	}
	m.size = min(m.size, size)
	if damage != io.ErrUnexpectedEOF {
		return nil
	}
	if x.endsInGzipTrailer(m, written) {
		m.err = errNoEnd
		return nil
	}
	m.err, m.reliable = damage, m.size
	if m.next < x.stored.Size() { // what is left of a trailer would decode to something too
		m.reliable, _ = x.decodeUpTo(m.offset, max(written-gzipTrailer, m.offset+1))
	}
	return nil
}

// decodeUpTo returns how many bytes the member at offset gives if the file ends at end, and what stops it.
func (x *examiner) decodeUpTo(offset, end int64) (int64, error) {
	s, err := x.open(offset, end)
	if err != nil || s.Compression() == "" {
		return 0, err
	}
	err = s.SkipMember()
	return s.Pos(), err
}

// endsInGzipTrailer reports whether a member that seems to be cut has its last field, the size, after all.
// Then damage has made the decoder miss the end, and its bytes cannot be trusted.
func (x *examiner) endsInGzipTrailer(m *member, end int64) bool {
	var field [4]byte
	if _, err := x.stored.ReadAt(field[:], end-4); err != nil || x.s.Compression() != "gzip" {
		return false
	}
	size := int64(binary.LittleEndian.Uint32(field[:]))
	if end < x.stored.Size() {
		return smallestSize <= size && (size < 1<<24 || m.size/2 < size && size < 2*m.size)
	}
	// The end of a file is far more often cut than corrupt, so only a size near the right one counts.
	return smallestSize <= size && m.size/16 < size && size < min(16*m.size+1<<16, 2*m.size+1<<20)
}

// nextGood returns the offset of the first member after the damaged one, or that of the file's end.
// A member may be a gzip-encoded page in a stored block, so one that does not start with a record
// counts only if it is sound and another follows it.
func (x *examiner) nextGood() (int64, error) {
	for {
		err := x.s.Resync(func(b []byte) bool { return len(b) > 0 })
		if err == io.EOF {
			return x.stored.Size(), nil
		}
		if err != nil {
			return 0, err
		}
		offset := x.s.Member().Offset
		if b, _ := x.s.Peek(stream.StartSize); startsRecord(b) {
			return offset, nil
		}
		if x.s.SkipMember() == nil && x.isBetweenMembers(x.s.Member().End) {
			return offset, nil
		}
	}
}

func (x *examiner) isBetweenMembers(offset int64) bool {
	var b [len(stream.ZstdMagic)]byte
	n, _ := x.stored.ReadAt(b[:], offset) // a failure comes again
	next := string(b[:n])
	return next == "" || next == stream.ZstdMagic || strings.HasPrefix(next, stream.GzipMagic)
}

// countNULs returns the length of the run of NULs at offset.
func countNULs(r io.ReaderAt, offset int64) (count int64, _ error) {
	for size := 16; ; size = min(4*size, pageSize) {
		b := make([]byte, size)
		n, err := r.ReadAt(b, offset+count)
		if err != nil && err != io.EOF {
			return 0, err
		}
		rest := bytes.TrimLeft(b[:n], "\x00")
		count += int64(n - len(rest))
		if len(rest) > 0 || n < size {
			return count, nil
		}
	}
}

// trimNULs returns where the bytes from start up to end stop, without the NULs at their end.
func trimNULs(r io.ReaderAt, start, end int64) (int64, error) {
	for size := int64(16); end > start; size = min(4*size, pageSize) {
		b := make([]byte, min(size, end-start))
		if n, err := r.ReadAt(b, end-int64(len(b))); n < len(b) {
			return end, err
		}
		rest := bytes.TrimRight(b, "\x00")
		end -= int64(len(b) - len(rest))
		if len(rest) > 0 {
			break
		}
	}
	return end, nil
}
