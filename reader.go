package warc

import (
	"bytes"
	"io"
	"iter"

	"github.com/go-filesystems/warc/internal/stream"
)

// A Reader reads the records of an archive in order. It needs no Close.
//
// Errors are of type [*Error]. After one, every call returns it again, unless
// it is for a block too large to hold or Options.OnDamage is set.
type Reader struct {
	opts Options
	s    *stream.Stream
	err  error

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
	damage   error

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
		if rec.Block, err = r.readBlock(); err == nil {
			r.block = rec.Block
			return rec, nil
		}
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
			if err == io.EOF || !yield(rec, err) || err != nil {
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
		} else if err != nil {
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
	err := r.s.Skip(r.left)
	if err == nil {
		r.left, err = 0, r.readTrailer()
	}
	if err != nil {
		return r.fail(unexpected(err))
	}
	r.open = false
	r.history.sound(r.at, r.tail)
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
		switch need := len(block) + len(b); {
		case err == io.EOF:
			return block, nil
		case err != nil:
			return nil, err
		case int64(len(b)) == r.at.Size:
			block = bytes.Clone(b) // unlike make, this does not clear the memory first
		case need > cap(block):
			room := r.at.Size // reached in steps of 16, so that little is copied twice
			for room > 256<<10 && room/16 >= int64(need) {
				room /= 16
			}
			block = append(make([]byte, 0, room), block...)
			fallthrough
		default:
			block = append(block, b...)
		}
		r.advance(len(b))
	}
}
