package stream

import (
	"bytes"
	"io"
)

// StartSize is how many decoded bytes Resync shows to its test, if the member has them.
const StartSize = 2 << 10

// Resync leaves a damaged member for the next one whose first bytes pass
// isStart. It returns io.EOF if there is none.
func (s *Stream) Resync(isStart func([]byte) bool) error {
	if err := s.SkipMember(); err != nil && !IsDamage(err) {
		return err
	}
	// A decoder can run far into later members before it notices damage, so
	// the search starts over, as long as that keeps the whole job linear.
	offset := max(s.member.End-8, s.member.Offset+1) // bytes may be missing from a gzip trailer
	if !s.ended && s.rescanned/4 < offset+16<<20 {
		s.rescanned += offset - s.member.Offset
		offset = s.member.Offset + 1
	}
	if !s.Seekable() {
		offset = max(offset, s.in.oldest())
	}
	magic := GzipMagic
	if s.compression == "zstd" {
		magic = ZstdMagic
	}
	for pos := s.pos; ; offset++ {
		var err error
		if offset, err = s.in.find(offset, magic); err != nil {
			s.buf, s.rest, s.ended, s.err, s.member.End = nil, nil, true, nil, offset
			return err
		}
		if s.compression == "gzip" {
			stored, _ := s.in.at(offset) // an error comes again below
			if len(stored) < 2*StartSize {
				stored, _ = s.in.peek(offset, 2*StartSize)
			}
			if !s.inflatesTo(stored, isStart) {
				continue
			}
		}
		s.in.marked = offset
		s.Seek(Point{Offset: offset, Pos: pos})
		if b, err := s.Peek(StartSize); isStart(b) || err != nil && !IsDamage(err) {
			return nil
		}
	}
}

// inflatesTo tests a guess at a gzip member, at a small and bounded cost.
func (s *Stream) inflatesTo(stored []byte, isStart func([]byte) bool) bool {
	if s.probe == nil {
		s.probe = &snapshot{window: make([]byte, StartSize)}
	}
	s.probe.member.reset()
	end, _, _ := s.probe.member.decode(s.probe.window, 0, stored[:min(len(stored), 2*StartSize)])
	return isStart(s.probe.window[:end])
}

// IndexMember returns the index of the first magic of gzip or zstd in b, or -1.
func IndexMember(b []byte) int {
	first := bytes.Index(b, []byte(GzipMagic))
	if first >= 0 {
		b = b[:first]
	}
	if i := bytes.Index(b, []byte(ZstdMagic)); i >= 0 {
		return i
	}
	return first
}

// TryMember turns a plain Stream into a compressed one if a member that passes isStart
// is next. That is how a .warc.gz or a .warc.zst looks when its first bytes are damaged.
func (s *Stream) TryMember(isStart func([]byte) bool) bool {
	stored, _ := s.Peek(2 * StartSize) // an error comes again
	switch {
	case s.compression != "":
		return false
	case s.inflatesTo(stored, isStart):
		s.useGzip()
	case isZstd(stored) && s.frameDecodesTo(isStart):
		s.useZstd(&Dictionary{create: s.zstd})
	default:
		return false
	}
	s.Seek(Point{Offset: s.pos, Pos: s.pos})
	return true
}

// frameDecodesTo tests a guess at a zstd frame. That takes a whole block, so a file gets only so many guesses.
func (s *Stream) frameDecodesTo(isStart func([]byte) bool) bool {
	const firstBlock, maxGuesses = 129 << 10, 64
	if s.zstd == nil || s.frameGuesses >= maxGuesses {
		return false
	}
	s.frameGuesses++
	stored, _ := s.Peek(firstBlock)
	codec, err := s.zstd(nil)
	if err != nil || codec.Reset(bytes.NewReader(stored)) != nil {
		return false
	}
	start := make([]byte, StartSize)
	n, _ := codec.Read(start)
	return isStart(start[:n])
}

// find returns the offset of the next magic, or that of the error which ends the search.
func (in *input) find(offset int64, magic string) (int64, error) {
	for {
		b, err := in.at(offset)
		if len(b) > 0 && len(b) < len(magic) {
			b, err = in.peek(offset, len(magic))
		}
		if err == io.EOF {
			return in.end, err
		} else if err != nil {
			return offset, err
		}
		if i := bytes.Index(b, []byte(magic)); i >= 0 {
			return offset + int64(i), nil
		}
		offset += int64(len(b) - len(magic) + 1)
	}
}
