// Package stream shows a stored archive, plain or compressed, as its decoded
// bytes, and tells where in the file they came from.
//
// A compressed file is a run of members: gzip members or zstd frames. A plain
// file counts as one member. An "offset" counts stored bytes, and a "pos"
// counts decoded ones.
package stream

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math"

	"github.com/go-filesystems/warc/internal/buffer"
	"github.com/go-filesystems/warc/internal/ordered"
)

// ErrCorrupt is wrapped by errors for a member that cannot be decoded or fails its checksum.
var ErrCorrupt = errors.New("corrupt compressed data")

// ErrWindow is wrapped, beside ErrTooLarge, by the error for a zstd frame whose window is past the codec's limit.
var ErrWindow = errors.New("the zstd window is too large")

// A decoder decodes one member at a time.
type decoder interface {
	start(Point)
	// next returns more of the member. The data is good until the next call,
	// and counts even when there is an error.
	next() (piece, error)
	// rest says that the file has ended, so that spare memory can serve another.
	rest()
	// close gives up all memory.
	close()
}

type piece struct {
	data  []byte
	end   int64     // offset of the first stored byte not used yet
	last  bool      // the member ends here, even if there is an error
	state *snapshot // if set, decoding can restart after this piece

	memory *buffer.Buffer // if set, data is in it, and is not overwritten while others hold it
}

// A Member is the part of the file that is being decoded.
type Member struct {
	Offset int64
	End    int64 // offset reached so far
	Pos    int64 // of its first byte
	Count  int64 // of the members up to here that were not empty

	Unchecked bool // it is a zstd frame without a checksum
}

// A Stream reads the decoded bytes of a source. Only the goroutine that calls
// it reads the source, and it needs no Close.
type Stream struct {
	// Padding counts the NULs skipped between members.
	Padding int64

	pool        *ordered.Pool
	in          *input
	dec         decoder
	compression string
	zstd        Codec       // or nil
	onPoint     func(Point) // is told of each place where decoding can restart

	buf    []byte         // decoded and unread
	rest   []byte         // follows buf, which is then a part of join
	join   []byte         // holds bytes that Peek brought together
	memory *buffer.Buffer // of the last piece
	pos    int64          // of buf
	member Member
	ended  bool    // the decoder has given all of the member
	err    error   // follows rest
	points []Point // the last one at or before pos, and any after it

	decoded   int64     // bytes decoded in all, with repeats
	furthest  int64     // the greatest pos that Rewind has left
	rescanned int64     // stored bytes that Resync has gone over twice
	probe     *snapshot // scratch space for inflatesTo

	frameGuesses int // by frameDecodesTo
}

// Compression returns "gzip" or "zstd", or "" for a plain file.
func (s *Stream) Compression() string { return s.compression }

// Seekable reports whether the source is a file rather than a pipe.
func (s *Stream) Seekable() bool { return s.in.seeker != nil }

// Pos returns the position of the next byte. In a plain file that is its offset.
func (s *Stream) Pos() int64 { return s.pos }

// Member returns the member that was decoded last.
func (s *Stream) Member() Member { return s.member }

// Place locates the next byte, after a Fill: it is skip decoded bytes into
// what is stored from offset on.
func (s *Stream) Place() (offset, skip int64) {
	if s.compression == "" {
		return s.pos, 0
	}
	return s.member.Offset, s.pos - s.member.Pos
}

// Buffered returns the bytes that can be had without decoding or waiting.
func (s *Stream) Buffered() []byte { return s.buf }

// Memory returns the Buffer that holds b, bytes which Fill or Peek has just returned.
// They stay good for whoever holds that. It is nil if they cannot be kept without a copy.
func (s *Stream) Memory(b []byte) *buffer.Buffer {
	if !s.memory.Contains(b) {
		return nil
	}
	return s.memory
}

// Close recycles the Stream's memory, which spares a job on many files the cost of making it anew.
func (s *Stream) Close() {
	s.dec.close()
	s.in.close()
	s.dec, s.memory, s.buf, s.rest, s.err = &plain{in: s.in}, nil, nil, nil, fs.ErrClosed
}

// Advance consumes n bytes of those that Fill or Peek returned.
func (s *Stream) Advance(n int) {
	s.buf = s.buf[n:]
	s.pos += int64(n)
}

// Fill returns at least one byte, from a later member if need be, or an error.
func (s *Stream) Fill() ([]byte, error) {
	if len(s.buf) > 0 {
		return s.buf, nil
	}
	return s.peek(1, true)
}

// Peek returns the next n bytes or more, and does not consume them. It returns
// fewer with an error, or with none where the member ends.
func (s *Stream) Peek(n int) ([]byte, error) {
	if len(s.buf) >= n {
		return s.buf, nil
	}
	return s.peek(n, false)
}

// PeekAcross is Peek that goes on into later members, so that Place no longer
// holds for the bytes before them. Fewer than n bytes come with an error.
func (s *Stream) PeekAcross(n int) ([]byte, error) { return s.peek(n, true) }

func (s *Stream) peek(n int, across bool) ([]byte, error) {
	for len(s.buf) < n {
		switch {
		case len(s.rest) > 0 && len(s.buf) == 0:
			s.buf, s.rest = s.rest, nil
		case len(s.rest) > 0:
			s.detach()
			more := min(len(s.rest), max(n-len(s.buf), 4<<10))
			s.join = append(s.buf, s.rest[:more]...)
			s.buf, s.rest = s.join, s.rest[more:]
		case s.err != nil:
			return s.buf, s.err
		case !s.ended:
			s.detach()
			s.decode()
		case !across:
			return s.buf, nil
		default:
			s.detach()
			if err := s.nextMember(); err != nil {
				return s.buf, err
			}
		}
	}
	return s.buf, nil
}

// detach moves buf to the front of join, out of the decoder's way.
func (s *Stream) detach() {
	if len(s.buf) > 0 && (len(s.join) == 0 || &s.buf[0] != &s.join[0]) {
		s.join = append(s.join[:0], s.buf...)
	}
	s.buf = s.join[:len(s.buf)]
}

func (s *Stream) decode() {
	p, err := s.dec.next()
	pos := s.pos + int64(len(s.buf))
	if pos == s.member.Pos && len(p.data) > 0 {
		s.member.Count++
	}
	s.rest, s.ended, s.err, s.member.End = p.data, p.last, err, p.end
	s.memory = p.memory
	s.decoded += int64(len(p.data))
	if p.state != nil {
		s.addPoint(Point{Offset: p.end, Pos: pos + int64(len(p.data)), state: p.state})
	}
}

// nextMember starts on the member after the one that has ended.
func (s *Stream) nextMember() error {
	if s.compression == "" {
		return io.EOF
	}
	for offset := s.member.End; ; {
		b, err := s.in.at(offset)
		if err != nil {
			s.dec.rest()
			s.member.End = offset
			return err
		}
		nuls := len(b) - len(bytes.TrimLeft(b, "\x00"))
		offset += int64(nuls)
		s.Padding += int64(nuls)
		if nuls < len(b) {
			s.start(Point{Offset: offset, Pos: s.pos + int64(len(s.buf))})
			return nil
		}
	}
}

func (s *Stream) start(p Point) {
	s.member = Member{Offset: p.Offset, End: p.Offset, Pos: p.Pos, Count: s.member.Count}
	s.member.Unchecked = s.compression == "zstd" && s.in.lacksChecksum(p.Offset)
	s.ended, s.err = false, nil
	s.addPoint(p)
	s.dec.start(p)
}

// Read implements io.Reader over all the members.
func (s *Stream) Read(p []byte) (int, error) {
	b, err := s.Fill()
	n := copy(p, b)
	s.Advance(n)
	return n, err
}

// Skip consumes n bytes, and returns io.EOF if there are fewer. In a plain
// file it seeks. Compressed bytes are always decoded, and so verified.
func (s *Stream) Skip(n int64) error {
	if s.compression == "" && s.Seekable() && n > int64(len(s.buf)+len(s.rest)) {
		want := s.pos + min(n, math.MaxInt64-s.pos)
		pos, err := s.in.clamp(want)
		if err != nil {
			return err
		}
		s.Seek(Point{Offset: pos, Pos: pos})
		if pos < want {
			return io.EOF
		}
		return nil
	}
	for n > 0 {
		b, err := s.Fill()
		if err != nil {
			return err
		}
		step := min(n, int64(len(b)))
		s.Advance(int(step))
		n -= step
	}
	return nil
}

// SkipMember consumes the rest of the member.
func (s *Stream) SkipMember() error { return s.CopyMember(io.Discard) }

// CopyMember writes the rest of the member to w.
func (s *Stream) CopyMember(w io.Writer) error {
	for {
		b, err := s.Peek(1)
		if len(b) == 0 {
			return err
		}
		if _, err := w.Write(b); err != nil {
			return err
		}
		s.Advance(len(b))
	}
}

// IsDamage reports whether err, from a Stream, is the file's fault rather than the source's.
func IsDamage(err error) bool {
	return err == io.ErrUnexpectedEOF || errors.Is(err, ErrCorrupt) || errors.Is(err, ErrTooLarge)
}
