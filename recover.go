package warc

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-filesystems/warc/internal/stream"
)

// This file reports damage and finds the next good record after it.

// history is what the records so far suggest about the rest of the file.
type history struct {
	sounds    int    // records read to their end without damage
	ownMember bool   // the last of them had a member to itself
	tail      []byte // and this trailer
	member    int64  // offset of the member in which the current record starts
	first     int    // ordinal of the first record with bytes in that member
	overlong  bool   // a Content-Length has led past the next record
	badStart  bool   // the file does not start with a record
}

func (h *history) begin(at Position) {
	if at.Skip == 0 {
		h.first = at.Ordinal
	} else if at.Offset != h.member {
		h.first = max(at.Ordinal-1, 0)
	}
	h.member = at.Offset
}

func (h *history) sound(at Position, tail []byte) {
	h.sounds++
	h.tail = append(h.tail[:0], tail...)
	h.ownMember = at.OwnsMember()
}

func (r *Reader) locate(err error) *Error {
	e := locate(err, r.at)
	if errors.Is(err, ErrCorrupt) && r.s.Member().Offset == r.at.Offset {
		e.Suspect = r.at.Ordinal - r.history.first
	}
	return e
}

// fail ends the current record with err and, if asked to, recovers from it.
func (r *Reader) fail(err error) error {
	_, damaged := err.(*fault)
	if damaged && r.compressed() && r.at.Skip == 0 && r.s.Member().Offset == r.at.Offset {
		// Bad syntax is often only the first sign of a corrupt member.
		if _, cause := r.s.Peek(maxHeader); errors.Is(cause, ErrCorrupt) {
			err = cause
		}
	}
	e := r.locate(err)
	r.err, r.damage, r.open, r.left = e, e, false, 0
	if r.opts.OnDamage == nil || !damaged && !stream.IsDamage(err) {
		return e
	}
	switch err := r.findRecord(e); err {
	case nil:
		e.Resume, e.ResumeSkip = r.s.Place()
	case io.EOF:
		e.Resume = r.s.Member().End
	default:
		r.err = r.locate(err)
		return r.err
	}
	r.err, e.Recovered = nil, true
	r.opts.OnDamage(e)
	return e
}

// findRecord moves to the first good record after the damaged one.
func (r *Reader) findRecord(e *Error) error {
	if e.Deviation == Padding {
		_, err := r.s.Fill() // a strict Reader stops at padding, but is already past it
		return r.resyncAfter(err, e)
	}
	r.history.badStart = r.history.badStart || r.at.Ordinal == 0 && len(r.head) == 0
	reached := r.s.Pos()
	wasPlain := !r.compressed()
	defer func() {
		r.history.overlong = r.history.overlong || r.s.Pos() < reached
		if wasPlain && r.compressed() && r.history.sounds > 0 {
			e.Suspect = r.at.Ordinal // what passed for plain was a stored block of a damaged member
		}
	}()

	if r.s.Thrifty() && r.s.Rewind(r.start) {
		// A member that starts with a record most likely holds only that one,
		// so what looks like a header inside it is a part of the block.
		if r.compressed() && r.at.Skip == 0 {
			if err := r.s.SkipMember(); err != nil {
				return r.resyncAfter(err, e)
			}
			next, err := r.s.Fill()
			if err == nil {
				next, _ = r.s.Peek(len(magic))
			}
			// At the end of the file, the member may as well hold all the records.
			bounded := startsRecord(next) || err != nil && (err != io.EOF || r.history.ownMember)
			if bounded || !r.s.Rewind(r.start) {
				return r.resumeAt(err, e)
			}
		}
		_ = r.s.Skip(1) // an error comes again in the scan
	}
	return r.resyncAfter(r.scan(), e)
}

// resumeAt stops at a corrupt member that follows the damaged record, so that it is reported in its turn.
func (r *Reader) resumeAt(err error, e *Error) error {
	if stream.IsDamage(err) {
		return nil
	}
	return r.resyncAfter(err, e)
}

// resyncAfter leaves the current member if err says that it is damaged.
func (r *Reader) resyncAfter(err error, e *Error) error {
	if !stream.IsDamage(err) {
		return err
	}
	if r.s.Member().Offset == r.at.Offset && errors.Is(err, ErrCorrupt) {
		e.Err, e.Deviation, e.refused, e.Suspect = err, "", false, r.at.Ordinal-r.history.first
	}
	return r.s.Resync(startsRecord)
}

func startsRecord(b []byte) bool { return len(b) >= len(magic) && mayStartRecord(b) }

// indexMagic returns where the magic first is in b, in any case, or -1.
func indexMagic(b []byte) int {
	const slash = len(magic) - 1
	for start := 0; start+slash < len(b); start++ {
		i := bytes.IndexByte(b[start+slash:], '/')
		if i < 0 {
			break
		}
		start += i
		if b[start]|0x20 == 'w' && startsRecord(b[start:]) {
			return start
		}
	}
	return -1
}

// scan searches the decoded bytes for a header that parses and frames a record.
func (r *Reader) scan() error {
	for {
		if _, err := r.s.Fill(); err != nil {
			return err
		}
		b, _ := r.s.Peek(len(magic))
		n := indexMagic(b)
		if n < 0 {
			n = max(len(b)-len(magic), 0) + 1
		}
		if !r.compressed() && r.history.badStart && r.history.sounds < 2 {
			if i := bytes.Index(b[:min(len(b), n+2)], []byte(stream.GzipMagic)); i >= 0 {
				if r.s.Advance(i); r.s.TryGzip(startsRecord) {
					return nil
				}
				r.s.Advance(1)
				continue
			}
		}
		if n == 0 && r.atRecord() {
			return nil
		}
		_ = r.s.Skip(int64(max(n, 1))) // an error comes again from Fill
	}
}

// atRecord reports whether the magic that is next starts a record.
func (r *Reader) atRecord() bool {
	b, _ := r.s.Peek(len("WARC/0.17\r\r\n"))
	version, _, _ := bytes.Cut(b[:min(len(b), 12)], []byte("\n"))
	if checkVersion(string(trimCR(version)), tolerate) != nil {
		return false
	}
	if _, skip := r.s.Place(); r.compressed() && skip == 0 || !r.s.Thrifty() {
		return true // it is read as a record, and reported if it is none
	}
	mark := r.s.Mark()
	_, size, err := r.readFields(tolerate)
	ok := err == nil && size >= 0 && r.frames(size)
	return r.s.Rewind(mark) && ok
}

// frames passes over size bytes and reports whether a trailer follows.
func (r *Reader) frames(size int64) bool {
	if !r.s.Seekable() && size > stream.History/2 {
		return true // there would be no way back
	}
	if r.s.Skip(size) != nil {
		return false
	}
	b, err := r.s.PeekAcross(16)
	b = b[:min(len(b), 16)]
	rest := bytes.TrimLeft(b, crlf)
	return bytes.HasPrefix(b, []byte(trailer)) || mayStartRecord(rest) || len(rest) == 0 && len(b) > 0 && (err == nil || err == io.EOF)
}

// doubtLength tests a length before trusting it, once one has proved too long.
// Following each of many such lengths to its end would take quadratic time.
func (r *Reader) doubtLength(size int64) error {
	wrong := false
	switch {
	case r.compressed() && r.at.Skip == 0 && r.history.ownMember:
		b, err := r.s.Peek(maxHeader)
		wrong = err == nil && len(b) < maxHeader && int64(len(b)) < size && bytes.HasSuffix(b, []byte(trailer))
	case !r.compressed() && r.s.Seekable() && size > int64(len(r.s.Buffered())):
		mark := r.s.Mark()
		wrong = !r.frames(size)
		r.s.Rewind(mark)
	}
	if wrong {
		return syntaxf("Content-Length %d does not lead to the end of the record", size)
	}
	return nil
}
