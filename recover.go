package warc

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-filesystems/warc/internal/stream"
	"github.com/go-filesystems/warc/internal/syntax"
)

// This file reports damage and finds the next good record after it.
//
// The search starts over from the damaged record, because a wrong length may
// have led past good ones. Where members hold one record each, it goes from
// member to member. Otherwise it scans the decoded bytes for a header whose
// length leads to a trailer. It goes back only while stream.Stream.MayRewind
// allows, so that a file full of damage still takes linear time.

// history is what the records so far suggest about the rest of the file.
type history struct {
	soundRecords int    // read to their end without damage
	ownMember    bool   // the last of them had a member to itself
	tail         []byte // and this trailer
	member       int64  // offset of the member in which the current record starts
	first        int    // ordinal of the first record with bytes in that member
	overlong     bool   // a Content-Length has led past the next record
	badStart     bool   // the file does not start with a record
}

// begin notes where a record starts.
func (h *history) begin(at Position) {
	if at.Skip == 0 {
		h.first = at.Ordinal
	} else if at.Offset != h.member {
		h.first = max(at.Ordinal-1, 0)
	}
	h.member = at.Offset
}

// addSound notes a record that has been read to its end.
func (h *history) addSound(at Position, tail []byte) {
	h.soundRecords++
	h.tail = append(h.tail[:0], tail...)
	h.ownMember = at.OwnsMember()
}

// inFirstMember reports whether decoding is still in the member where the current record starts.
func (r *Reader) inFirstMember() bool { return r.s.Member().Offset == r.at.Offset }

// locate returns err as the Error of the current record.
func (r *Reader) locate(err error) *Error {
	e := locate(err, r.at)
	if errors.Is(err, ErrCorrupt) && r.inFirstMember() {
		e.Suspect = r.at.Ordinal - r.history.first
	}
	return e
}

// fail ends the current record with err and, if asked to, recovers from it.
func (r *Reader) fail(err error) error {
	_, badSyntax := err.(*fault)
	if badSyntax && r.startsMember() && r.inFirstMember() {
		// Bad syntax is often only the first sign of a corrupt member.
		if _, cause := r.s.Peek(maxHeader); errors.Is(cause, ErrCorrupt) {
			err = cause
		}
	}
	e := r.locate(err)
	r.err, r.damage = e, e
	r.open, r.left = false, 0
	isDamage := badSyntax || stream.IsDamage(err) // rather than a failure of the source
	if r.opts.OnDamage == nil || !isDamage {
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
	if r.at.Ordinal == 0 && len(r.head) == 0 {
		r.history.badStart = true
	}
	reached, wasPlain := r.s.Pos(), !r.compressed()
	err := r.search(e)
	if r.s.Pos() < reached {
		r.history.overlong = true
	}
	if wasPlain && r.compressed() && r.history.soundRecords > 0 {
		e.Suspect = r.at.Ordinal // what passed for plain was a stored block of a damaged member
	}
	return err
}

// search goes back to the damaged record, if it can, and on from there to a good one.
func (r *Reader) search(e *Error) error {
	if !r.s.MayRewind() || !r.s.Rewind(r.start) {
		return r.resyncAfter(r.scan(), e)
	}
	// A member that starts with a record most likely holds only that one,
	// so what looks like a header inside it is a part of the block.
	if r.startsMember() {
		if err := r.s.SkipMember(); err != nil {
			return r.resyncAfter(err, e)
		}
		bounded, err := r.memberBoundsRecord()
		if bounded || !r.s.Rewind(r.start) {
			if stream.IsDamage(err) {
				return nil // the next member is corrupt too, and is reported in its turn
			}
			return err
		}
	}
	_ = r.s.Skip(1) // an error comes again in the scan
	return r.resyncAfter(r.scan(), e)
}

// memberBoundsRecord reports, at the end of a member, whether a record ends
// there too. The error is that of reading on.
func (r *Reader) memberBoundsRecord() (bool, error) {
	_, err := r.s.Fill()
	if err == io.EOF {
		return r.history.ownMember, err // the member may as well hold all the records
	}
	if err != nil {
		return true, err
	}
	next, _ := r.s.Peek(len(syntax.Magic))
	return syntax.StartsRecord(next), nil
}

// resyncAfter leaves the current member if err says that it is damaged.
// A corrupt member is the truer cause of what e reports.
func (r *Reader) resyncAfter(err error, e *Error) error {
	if !stream.IsDamage(err) {
		return err
	}
	if r.inFirstMember() && errors.Is(err, ErrCorrupt) {
		e.Err, e.Suspect = err, r.at.Ordinal-r.history.first
		e.Deviation, e.refused = "", false
	}
	return r.s.Resync(syntax.StartsRecord)
}

// scan searches the decoded bytes for a header that parses and frames a record.
func (r *Reader) scan() error {
	for {
		if _, err := r.s.Fill(); err != nil {
			return err
		}
		b, _ := r.s.Peek(len(syntax.Magic))
		n := syntax.IndexMagic(b)
		if n < 0 {
			n = max(len(b)-len(syntax.Magic), 0) + 1 // the end of b may be the start of the magic
		}
		if r.mayBeCompressed() {
			if i := stream.IndexMember(b[:min(len(b), n+3)]); i >= 0 {
				r.s.Advance(i)
				if r.s.TryMember(syntax.StartsRecord) {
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

// mayBeCompressed reports whether a file that is taken for plain could be compressed, with its first bytes damaged.
func (r *Reader) mayBeCompressed() bool {
	return !r.compressed() && r.history.badStart && r.history.soundRecords < 2
}

// atRecord reports whether the magic that is next starts a record.
func (r *Reader) atRecord() bool {
	const longestVersion = len("WARC/0.17\r\r\n")
	b, _ := r.s.Peek(longestVersion)
	version, _, _ := bytes.Cut(b[:min(len(b), longestVersion)], []byte("\n"))
	if checkVersion(string(syntax.TrimCR(version)), tolerate) != nil {
		return false
	}
	if _, skip := r.s.Place(); r.compressed() && skip == 0 || !r.s.MayRewind() {
		return true // it is read as a record, and reported if it is none
	}
	mark := r.s.Mark()
	_, size, err := r.readFields(tolerate)
	ok := err == nil && size >= 0 && r.frames(size)
	rewound := r.s.Rewind(mark)
	return ok && rewound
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
	rest := bytes.TrimLeft(b, syntax.CRLF)
	if bytes.HasPrefix(b, []byte(syntax.Trailer)) || syntax.MayStartRecord(rest) {
		return true
	}
	onlyLineEnds := len(b) > 0 && len(rest) == 0
	return onlyLineEnds && (err == nil || err == io.EOF)
}

// doubtLength tests a length before trusting it, once one has proved too long.
// Following each of many such lengths to its end would take quadratic time.
func (r *Reader) doubtLength(size int64) error {
	wrong := false
	switch {
	case r.startsMember() && r.history.ownMember:
		b, err := r.s.Peek(maxHeader)
		memberEndsFirst := err == nil && len(b) < maxHeader && int64(len(b)) < size
		wrong = memberEndsFirst && bytes.HasSuffix(b, []byte(syntax.Trailer))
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
