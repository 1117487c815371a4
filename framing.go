package warc

import (
	"bytes"
	"io"
	"strings"

	"github.com/go-filesystems/warc/internal/stream"
)

// This file finds where records begin and end.

func (r *Reader) compressed() bool { return r.s.Compression() != "" }

// deviate is the Reader's judge.
func (r *Reader) deviate(f *fault) error { return r.opts.deviate(f, r.at) }

// deviate lets a deviation pass, and reports it, if o is lenient.
func (o Options) deviate(f *fault, at Position) error {
	if !o.Lenient {
		return f
	}
	if o.OnDeviation != nil {
		o.OnDeviation(&Error{Ordinal: at.Ordinal, Offset: at.Offset, Skip: at.Skip, Err: f, Deviation: f.deviation})
	}
	return nil
}

// readHeader moves to the next record.
func (r *Reader) readHeader() (*Record, error) {
	r.at = Position{Ordinal: r.at.Ordinal + 1}
	r.head, r.tail, r.block, r.damage = r.head[:0], r.tail[:0], nil, nil
	err := r.skipPadding()
	r.start, r.members = r.s.Mark(), r.s.Member().Count
	r.history.begin(r.at)
	if err != nil {
		return nil, err
	}
	rec, size, err := r.readFields(r.deviate)
	if err == nil && size < 0 {
		size, err = r.inferLength()
	}
	if err == nil && r.history.overlong {
		err = r.doubtLength(size)
	}
	if err != nil {
		return nil, err
	}
	r.at.Size, r.left, r.open = size, size, true
	return rec, nil
}

// skipPadding goes to the first byte of a record, and sets its offset.
func (r *Reader) skipPadding() error {
	offset, padding := r.s.Member().End, r.s.Padding
	if !r.compressed() || len(r.s.Buffered()) > 0 {
		offset, _ = r.s.Place()
	}
	b, err := r.s.Fill()
	for ; err == nil && isPadding(b[0]); b, err = r.s.Fill() {
		r.s.Padding += r.skipRun(b)
	}
	if n := r.s.Padding - padding; n > 0 && (err == io.EOF || mayStartRecord(b)) {
		r.at.Offset = offset
		if err := r.deviate(deviationf(Padding, "%d bytes of NULs or blank lines stand where a record should start", n)); err != nil {
			return err
		}
	}
	r.at.Offset, r.at.Skip = r.s.Place()
	return err
}

func isPadding(c byte) bool { return c == 0 || c == '\r' || c == '\n' }

func (r *Reader) skipRun(b []byte) int64 {
	n := len(b) - len(bytes.TrimLeft(b, "\x00\r\n"))
	r.s.Advance(n)
	return int64(n)
}

// readFields reads and parses a header, and returns Content-Length or -1.
func (r *Reader) readFields(deviate judge) (rec *Record, size int64, err error) {
	if b, _ := r.s.Peek(len(magic)); !mayStartRecord(b) {
		b, _ = r.s.Peek(64)
		if r.at.Ordinal == 0 && r.at.Offset <= r.s.Padding {
			return nil, 0, notWARC(b)
		}
		return nil, 0, noRecord(b)
	}
	head, err := r.peekHeader(deviate)
	r.head = append(r.head[:0], head...)
	r.s.Advance(len(head))
	if err != nil {
		return nil, 0, err
	}
	if rec, err = parseHeader(string(r.head), r.lineEnds, deviate); err != nil {
		return nil, 0, err
	}
	size, err = checkFields(rec.Header, deviate)
	return rec, size, err
}

// peekHeader returns the lines up to the first blank one, or up to an error, and sets r.lineEnds.
func (r *Reader) peekHeader(deviate judge) (b []byte, err error) {
	r.lineEnds = r.lineEnds[:0]
	for start, searched := 0, 0; ; {
		i := bytes.IndexByte(b[searched:], '\n')
		if i < 0 {
			if searched = len(b); searched == maxHeader {
				return b, errLargeHeader
			}
			if b, err = r.s.PeekAcross(searched + 1); err != nil {
				return b, unexpected(err)
			}
			b = b[:min(len(b), maxHeader)]
			continue
		}
		line := trimCR(b[start : searched+i])
		start, searched = searched+i+1, searched+i+1
		r.lineEnds = append(r.lineEnds, start)
		if len(r.lineEnds) == 1 && string(line) != Version10 && string(line) != Version11 {
			err = checkVersion(string(line), deviate)
		}
		if err != nil || len(line) == 0 {
			return b[:start], err
		}
	}
}

// inferLength takes the rest of a small member as the block.
func (r *Reader) inferLength() (int64, error) {
	const missing = "Content-Length is missing"
	if r.compressed() && r.at.Skip == 0 {
		b, err := r.s.Peek(maxHeader)
		if err != nil {
			return 0, err
		}
		if len(b) < maxHeader && !bytes.Contains(b, []byte(trailer+magic)) {
			return int64(len(bytes.TrimSuffix(b, []byte(trailer)))), r.deviate(deviationf(MissingLength, missing))
		}
	}
	return 0, syntaxf(missing)
}

// readTrailer reads what closes a record, and completes its Position.
func (r *Reader) readTrailer() error {
	member, next, err := r.readLineEnds()
	if err != nil {
		return err
	}
	if string(r.tail) != trailer {
		if err := r.judgeTrailer(); err != nil {
			return err
		}
	}
	if !r.compressed() {
		r.at.Length = r.s.Pos() - r.at.Offset
		return nil
	}
	if len(next) > 0 {
		if next, err = r.restOfMember(); err != nil {
			return err
		}
		member = r.s.Member()
	}
	r.at.Members = int(member.Count-r.members) + 1
	if r.at.Shared = r.at.Skip > 0 || len(next) > 0; !r.at.Shared {
		r.at.Length = member.End - r.at.Offset
	}
	return nil
}

// readLineEnds reads the CRs and LFs after a block into r.tail. It returns the
// member in which they end, and the start of what follows them in it.
func (r *Reader) readLineEnds() (member stream.Member, next []byte, err error) {
	if b := r.s.Buffered(); bytes.HasPrefix(b, []byte(trailer)) {
		r.tail = append(r.tail, trailer...)
		r.s.Advance(len(trailer))
	}
	for len(r.tail) < maxHeader {
		whole := string(r.tail) == trailer
		if whole && !r.compressed() && (!r.opts.Lenient || !r.s.Seekable() && len(r.s.Buffered()) == 0) {
			break // looking further could mean waiting for the next record
		}
		if next, err = r.s.Peek(1); err != nil && (!whole || r.compressed()) {
			return member, nil, err
		}
		member = r.s.Member()
		if len(next) == 0 && !bytes.HasPrefix(r.tail, []byte(trailer)) {
			// The rest may be in the next member. Its errors are for the next record.
			if b, _ := r.s.Fill(); len(b) > 0 && (b[0] == '\r' || b[0] == '\n') {
				continue
			}
		}
		if len(next) == 0 || next[0] != '\r' && next[0] != '\n' || whole && !r.opts.Lenient {
			break
		}
		r.tail = append(r.tail, next[0])
		r.s.Advance(1)
	}
	return member, next, nil
}

// judgeTrailer decides on line ends that are not CRLF CRLF. They are harmless
// if the next record or the end of the member comes right after them.
func (r *Reader) judgeTrailer() error {
	odd := wrongTrailer(r.tail)
	odd.deviation = OddTrailer
	if bytes.HasPrefix(r.tail, []byte(trailer)) {
		return r.deviate(odd)
	}
	var next []byte
	if _, err := r.s.Fill(); err == nil {
		next, _ = r.s.Peek(len(magic))
	} else if err != io.EOF && !stream.IsDamage(err) {
		return err
	} else if strings.HasPrefix(trailer, string(r.tail)) {
		// At the end of the file, a short trailer is a cut one, unless
		// a checksum or the record before vouches for it.
		ownMember := r.compressed() && r.at.Skip == 0
		asBefore := r.history.sounds > 0 && bytes.Equal(r.history.tail, r.tail)
		if !ownMember && !asBefore {
			return io.ErrUnexpectedEOF
		}
	}
	bounded := len(next) == 0 || mayStartRecord(next) || next[0] == 0 && len(r.tail) > 0
	// Stray line ends before a whole trailer are the end of a block whose length is short.
	if bounded && !bytes.HasSuffix(r.tail, []byte(trailer)) {
		return r.deviate(odd)
	}
	found := append(bytes.Clone(r.tail), next[:min(len(next), len(trailer))]...)
	return wrongTrailer(found[:min(len(found), max(len(trailer), len(r.tail)+1))])
}

// restOfMember looks at what follows a record inside its member. Anything but
// another record casts doubt on this one, whose checksum is still to come.
func (r *Reader) restOfMember() ([]byte, error) {
	next, err := r.s.Peek(len(magic))
	if mayStartRecord(next) || r.at.Skip > 0 {
		return next, nil
	}
	padding := int64(0)
	for ; r.opts.Lenient && len(next) > 0 && isPadding(next[0]); next, err = r.s.Peek(len(magic)) {
		padding += r.skipRun(next)
	}
	if len(next) > 0 && !mayStartRecord(next) {
		if next, err = r.s.Peek(maxHeader); err == nil && !isPadding(next[0]) {
			err = syntaxf("the member goes on after the record, with %s", quote(next[:min(len(next), 24)]))
		}
	}
	if err == nil && padding > 0 {
		err = r.deviate(deviationf(Padding, "%d bytes of NULs follow the record in its member", padding))
	}
	return next, err
}
