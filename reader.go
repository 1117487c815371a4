package warc

import (
	"bytes"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/go-filesystems/warc/internal/stream"
	"github.com/go-filesystems/warc/internal/syntax"
)

// A Reader reads the records of an archive in order. It needs no Close.
//
// Errors are of type [*Error]. After one, every call returns it again, unless
// it is for a block too large to hold or Options.OnDamage is set.
type Reader struct {
	opts Options
	s    *stream.Stream
	err  error // what every later call returns

	// The current record.
	at       Position
	start    stream.Mark
	members  int64  // the stream's count of them where the record began
	head     []byte // as stored
	lineEnds []int  // in head
	tail     []byte // as stored
	block    []byte // if Next has read it
	left     int64  // unread bytes of the block
	open     bool   // the trailer has not been read
	damage   error  // what ended it early

	history history
}

// A Position tells where a record is stored.
type Position struct {
	Ordinal int   // from 0; a damaged stretch counts as one record
	Offset  int64 // of the record, or of the compressed member in which it starts
	Skip    int64 // decoded bytes before it in that member; reading can start at Offset only if 0
	Size    int64 // of the block

	// These are known once the record has been read to its end.
	Length  int64 // stored bytes, trailer included; 0 if it shares a member
	Members int   // how many compressed members hold a part of it
	Shared  bool  // one of them also holds a part of another record

	Unchecked bool // the first or the last of them is a zstd frame without a checksum
}

// OwnsMember reports whether a finished record is exactly one compressed member.
func (p Position) OwnsMember() bool { return p.Members == 1 && !p.Shared }

// NewReader returns a strict Reader of a plain or gzip archive.
// If r can seek, offsets count from its start, and unread blocks of a plain archive are passed over.
func NewReader(r io.Reader) (*Reader, error) { return Options{}.NewReader(r) }

// NewReader is like the function [NewReader], with these settings.
func (o Options) NewReader(r io.Reader) (*Reader, error) {
	s, err := stream.Open(r, o.Workers, o.Codecs)
	if err != nil {
		return nil, &Error{Err: err}
	}
	return &Reader{opts: o, s: s, at: Position{Ordinal: -1}}, nil
}

// Next returns the next record, whole and the caller's to keep, or io.EOF at the end.
//
// For a block larger than Options.MaxBlock it returns the header with an
// error that matches ErrTooLarge; the block can still be read or passed over.
// A block that only claims that size, in a file that ends sooner, is a cut one.
func (r *Reader) Next() (*Record, error) {
	for {
		rec, err := r.NextHeader()
		if err != nil {
			return nil, err
		}
		if limit := r.opts.maxBlock(); r.left > limit {
			if r.confirmSize(limit) != nil {
				continue // NextHeader returns the error, unless reading goes on
			}
			return rec, r.locate(largeBlock(r.left, limit, "NextHeader and Read"))
		}
		rec.Block, err = r.readBlock()
		if err != nil {
			continue // likewise
		}
		r.block = rec.Block
		return rec, nil
	}
}

// confirmSize looks ahead, and fails the record if the file ends inside a block
// that claims more than limit bytes. It looks to the block's end where that is
// free, and otherwise spends no more than a block within the limit would cost.
func (r *Reader) confirmSize(limit int64) error {
	const pipeLookAhead = 4 << 20
	if !r.s.Seekable() {
		_, err := r.Peek(int(min(limit+1, pipeLookAhead)))
		return err
	}
	distance := r.left
	if r.compressed() {
		distance = limit + 1
	}
	mark := r.s.Mark()
	if err := r.s.Skip(distance); err != nil {
		return r.fail(unexpected(err))
	}
	r.s.Rewind(mark)
	return nil
}

// NextHeader returns the next record without its block, which can then be read
// from r, or io.EOF at the end. It first finishes the record before.
func (r *Reader) NextHeader() (*Record, error) {
	_ = r.Finish() // it leaves r.err set, unless reading goes on
	for r.err == nil {
		rec, err := r.readHeader()
		if err == nil {
			return rec, nil
		}
		r.err = err
		if err != io.EOF {
			_ = r.fail(err)
		}
	}
	return nil, r.err
}

// All iterates over the records that Next returns. An error is the last item.
func (r *Reader) All() iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		for {
			rec, err := r.Next()
			if err == io.EOF {
				return
			}
			more := yield(rec, err)
			if !more || err != nil {
				return
			}
		}
	}
}

// Position tells where the current record is.
func (r *Reader) Position() Position { return r.at }

// RawHeader returns the current header as stored. It is good until the next record.
func (r *Reader) RawHeader() []byte { return r.head }

// RawTrailer returns the line ends after a finished record's block. It is good until the next record.
func (r *Reader) RawTrailer() []byte { return r.tail }

// Read reads the current block. It returns io.EOF only once the record has
// passed the checks of Finish.
func (r *Reader) Read(p []byte) (int, error) {
	b, err := r.buffered()
	n := copy(p, b)
	r.advance(n)
	return n, err
}

// WriteTo writes the rest of the block to w without copying it first.
func (r *Reader) WriteTo(w io.Writer) (written int64, _ error) {
	for {
		b, err := r.buffered()
		if err == io.EOF {
			return written, nil
		}
		if err != nil {
			return written, err
		}
		n, err := wholeWriter{w}.Write(b)
		r.advance(n)
		written += int64(n)
		if err != nil {
			return written, err
		}
	}
}

// Peek returns the next n bytes of the block or more, or all that is left of
// it, without consuming them. They are good until the next call on r.
func (r *Reader) Peek(n int) ([]byte, error) {
	if !r.open {
		return nil, r.damage
	}
	b, err := r.s.PeekAcross(int(min(int64(n), r.left)))
	if err != nil {
		return nil, r.fail(unexpected(err))
	}
	return b[:min(int64(len(b)), r.left)], nil
}

// Finish passes over the rest of the block and checks the trailer. If the
// record ends its compressed member, it also verifies that member's checksum.
func (r *Reader) Finish() error {
	if !r.open {
		return r.damage
	}
	if err := r.s.Skip(r.left); err != nil {
		return r.fail(unexpected(err))
	}
	r.left = 0
	if err := r.readTrailer(); err != nil {
		return r.fail(unexpected(err))
	}
	r.open = false
	r.history.addSound(r.at, r.tail)
	return nil
}

// buffered returns some of the block, or else an error.
func (r *Reader) buffered() ([]byte, error) {
	if r.left > 0 {
		return r.Peek(1)
	}
	if err := r.Finish(); err != nil {
		return nil, err
	}
	return nil, io.EOF
}

func (r *Reader) advance(n int) {
	r.s.Advance(n)
	r.left -= int64(n)
}

// readBlock takes memory only in proportion to the bytes that have arrived.
func (r *Reader) readBlock() ([]byte, error) {
	block := []byte{}
	for {
		b, err := r.buffered()
		switch {
		case err == io.EOF:
			return block, nil
		case err != nil:
			return nil, err
		case int64(len(b)) == r.at.Size:
			block = bytes.Clone(b) // unlike make, this does not clear the memory first
		default:
			block = append(growBlock(block, len(b), r.at.Size), b...)
		}
		r.advance(len(b))
	}
}

// growBlock makes room for n more bytes of a block that claims the given size.
// It reaches that size in steps of 16 times, so that little is copied twice.
func growBlock(block []byte, n int, size int64) []byte {
	need := len(block) + n
	if need <= cap(block) {
		return block
	}
	room := size
	for room > 256<<10 && room/16 >= int64(need) {
		room /= 16
	}
	return append(make([]byte, 0, room), block...)
}

// The rest of this file finds where records begin and end. A record is
//
//	header, blank line, Content-Length bytes of block, CRLF CRLF
//
// and real files add padding between records, and get the trailer wrong. A
// compressed member most often holds one record, but need not. Two things must
// stay true. A record that ends its member is not called good before that
// member's checksum has passed. And a sound record never waits for a byte of the
// next one, so that a slow pipe delivers each as it comes.

func (r *Reader) compressed() bool { return r.s.Compression() != "" }

// startsMember reports whether the current record is the first thing in a compressed member.
func (r *Reader) startsMember() bool { return r.compressed() && r.at.Skip == 0 }

// deviate is the Reader's judge.
func (r *Reader) deviate(f *fault) error { return r.opts.deviate(f, r.at) }

// readHeader moves to the next record.
func (r *Reader) readHeader() (*Record, error) {
	r.at = Position{Ordinal: r.at.Ordinal + 1}
	r.head, r.tail, r.block, r.damage = r.head[:0], r.tail[:0], nil, nil
	err := r.skipPadding()
	r.start, r.members = r.s.Mark(), r.s.Member().Count
	r.at.Unchecked = r.s.Member().Unchecked
	r.history.begin(r.at)
	if err != nil {
		return nil, err
	}
	rec, size, err := r.readFields(r.deviate)
	if err != nil {
		return nil, err
	}
	if size < 0 {
		size, err = r.inferLength()
		if err != nil {
			return nil, err
		}
	}
	if r.history.overlong {
		if err := r.doubtLength(size); err != nil {
			return nil, err
		}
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
	for err == nil && isPadding(b[0]) {
		r.s.Padding += r.skipRun(b)
		b, err = r.s.Fill()
	}
	if n := r.s.Padding - padding; n > 0 && (err == io.EOF || syntax.MayStartRecord(b)) {
		r.at.Offset = offset
		odd := deviationf(Padding, "%d bytes of NULs or blank lines stand where a record should start", n)
		if err := r.deviate(odd); err != nil {
			return err
		}
	}
	r.at.Offset, r.at.Skip = r.s.Place()
	return err
}

func isLineEnd(c byte) bool { return c == '\r' || c == '\n' }
func isPadding(c byte) bool { return c == 0 || isLineEnd(c) }

// skipRun consumes the padding that b, the next bytes, starts with.
func (r *Reader) skipRun(b []byte) int64 {
	n := len(b) - len(bytes.TrimLeft(b, "\x00\r\n"))
	r.s.Advance(n)
	return int64(n)
}

// readFields reads and parses a header, and returns Content-Length or -1.
func (r *Reader) readFields(deviate judge) (rec *Record, size int64, err error) {
	if b, _ := r.s.Peek(len(syntax.Magic)); !syntax.MayStartRecord(b) {
		b, _ = r.s.Peek(64)
		if atStart := r.at.Ordinal == 0 && r.at.Offset <= r.s.Padding; atStart {
			return nil, 0, faultf(ErrNotWARC, "not a WARC file: %s", syntax.Describe(b))
		}
		return nil, 0, noRecord(b)
	}
	head, err := r.peekHeader(deviate)
	r.head = append(r.head[:0], head...)
	r.s.Advance(len(head))
	if err != nil {
		return nil, 0, err
	}
	rec, err = parseHeader(string(r.head), r.lineEnds, deviate)
	if err != nil {
		return nil, 0, err
	}
	size, err = checkFields(rec.Header, deviate)
	return rec, size, err
}

// peekHeader returns the lines up to the first blank one, or up to an error, and sets r.lineEnds.
func (r *Reader) peekHeader(deviate judge) (b []byte, err error) {
	r.lineEnds = r.lineEnds[:0]
	start, searched := 0, 0 // where the line starts, and how far it is known to have no LF
	for {
		i := bytes.IndexByte(b[searched:], '\n')
		if i < 0 {
			searched = len(b)
			if searched == maxHeader {
				return b, errLargeHeader
			}
			b, err = r.s.PeekAcross(searched + 1)
			if err != nil {
				return b, unexpected(err)
			}
			b = b[:min(len(b), maxHeader)]
			continue
		}
		line := syntax.TrimCR(b[start : searched+i])
		start = searched + i + 1
		searched = start
		r.lineEnds = append(r.lineEnds, start)
		if len(r.lineEnds) == 1 && string(line) != Version10 && string(line) != Version11 {
			err = checkVersion(string(line), deviate)
		}
		if err != nil || len(line) == 0 {
			return b[:start], err
		}
	}
}

// inferLength takes the rest of a small member as the block, unless another record is in it.
func (r *Reader) inferLength() (int64, error) {
	const missing = "Content-Length is missing"
	if !r.startsMember() {
		return 0, syntaxf(missing)
	}
	b, err := r.s.Peek(maxHeader)
	if err != nil {
		return 0, err
	}
	if len(b) >= maxHeader || bytes.Contains(b, []byte(syntax.Trailer+syntax.Magic)) {
		return 0, syntaxf(missing)
	}
	block := bytes.TrimSuffix(b, []byte(syntax.Trailer))
	return int64(len(block)), r.deviate(deviationf(MissingLength, missing))
}

// readTrailer reads what closes a record, and completes its Position.
func (r *Reader) readTrailer() error {
	member, next, err := r.readLineEnds()
	if err != nil {
		return err
	}
	if string(r.tail) != syntax.Trailer {
		if err := r.judgeTrailer(); err != nil {
			return err
		}
	}
	if !r.compressed() {
		r.at.Length = r.s.Pos() - r.at.Offset
		return nil
	}
	if len(next) > 0 {
		next, err = r.restOfMember()
		if err != nil {
			return err
		}
		member = r.s.Member()
	}
	r.at.Members = int(member.Count-r.members) + 1
	r.at.Unchecked = r.at.Unchecked || member.Unchecked
	r.at.Shared = r.at.Skip > 0 || len(next) > 0
	if !r.at.Shared {
		r.at.Length = member.End - r.at.Offset
	}
	return nil
}

// readLineEnds reads the CRs and LFs after a block into r.tail. It returns the
// member in which they end, and the start of what follows them in it.
func (r *Reader) readLineEnds() (member stream.Member, next []byte, err error) {
	if b := r.s.Buffered(); bytes.HasPrefix(b, []byte(syntax.Trailer)) {
		r.tail = append(r.tail, syntax.Trailer...)
		r.s.Advance(len(syntax.Trailer))
	}
	for len(r.tail) < maxHeader {
		whole := string(r.tail) == syntax.Trailer
		if whole && !r.looksPastTrailer() {
			break
		}
		next, err = r.s.Peek(1)
		if err != nil && (!whole || r.compressed()) {
			return member, nil, err
		}
		member = r.s.Member()
		if len(next) == 0 && !bytes.HasPrefix(r.tail, []byte(syntax.Trailer)) {
			// The rest may be in the next member. Its errors are for the next record.
			if b, _ := r.s.Fill(); len(b) > 0 && isLineEnd(b[0]) {
				continue
			}
		}
		if len(next) == 0 || !isLineEnd(next[0]) || whole && !r.opts.Lenient {
			break
		}
		r.tail = append(r.tail, next[0])
		r.s.Advance(1)
	}
	return member, next, nil
}

// looksPastTrailer reports whether to look at the byte after a whole trailer.
func (r *Reader) looksPastTrailer() bool {
	if r.compressed() {
		return true // for the member's checksum
	}
	wouldWait := !r.s.Seekable() && len(r.s.Buffered()) == 0
	return r.opts.Lenient && !wouldWait // for spare line ends
}

// judgeTrailer decides on line ends that are not CRLF CRLF. They are harmless
// if the next record or the end of the member comes right after them.
func (r *Reader) judgeTrailer() error {
	odd := wrongTrailer(r.tail)
	odd.deviation = OddTrailer
	if bytes.HasPrefix(r.tail, []byte(syntax.Trailer)) {
		return r.deviate(odd)
	}
	var next []byte
	_, err := r.s.Fill()
	switch {
	case err == nil:
		next, _ = r.s.Peek(len(syntax.Magic))
	case err != io.EOF && !stream.IsDamage(err):
		return err
	case r.trailerIsCut():
		return io.ErrUnexpectedEOF
	}
	bounded := len(next) == 0 || syntax.MayStartRecord(next) || next[0] == 0 && len(r.tail) > 0
	// Stray line ends before a whole trailer are the end of a block whose length is short.
	if bounded && !bytes.HasSuffix(r.tail, []byte(syntax.Trailer)) {
		return r.deviate(odd)
	}
	found := slices.Concat(r.tail, next[:min(len(next), len(syntax.Trailer))])
	shown := max(len(syntax.Trailer), len(r.tail)+1)
	return wrongTrailer(found[:min(len(found), shown)])
}

// trailerIsCut decides on the last line ends of a file. A short trailer is a
// cut one, unless a checksum or the record before vouches for it. A Reader that
// has started at this record, by an index say, has seen none before it to judge by.
func (r *Reader) trailerIsCut() bool {
	isShort := strings.HasPrefix(syntax.Trailer, string(r.tail))
	asBefore := r.history.soundRecords > 0 && bytes.Equal(r.history.tail, r.tail)
	wasSought := r.at.Ordinal == 0 && r.at.Offset > r.s.Padding
	return isShort && !r.startsMember() && !asBefore && !wasSought
}

// restOfMember looks at what follows a record inside its member. Anything but
// another record casts doubt on this one, whose checksum is still to come.
func (r *Reader) restOfMember() ([]byte, error) {
	next, err := r.s.Peek(len(syntax.Magic))
	if syntax.MayStartRecord(next) || r.at.Skip > 0 {
		return next, nil
	}
	padding := int64(0)
	for r.opts.Lenient && len(next) > 0 && isPadding(next[0]) {
		padding += r.skipRun(next)
		next, err = r.s.Peek(len(syntax.Magic))
	}
	if len(next) > 0 && !syntax.MayStartRecord(next) {
		next, err = r.s.Peek(maxHeader) // far enough, as a rule, to meet a bad checksum
		if err == nil && !isPadding(next[0]) {
			return next, syntaxf("the member goes on after the record, with %s", syntax.QuoteStart(next))
		}
	}
	if err != nil || padding == 0 {
		return next, err
	}
	return next, r.deviate(deviationf(Padding, "%d bytes of NULs follow the record in its member", padding))
}
