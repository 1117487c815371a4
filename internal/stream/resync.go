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

// TryGzip turns a plain Stream into a gzip one if a member that passes isStart
// is next. That is how a .warc.gz looks when its first bytes are damaged.
func (s *Stream) TryGzip(isStart func([]byte) bool) bool {
	if stored, _ := s.Peek(2 * StartSize); s.compression != "" || !s.inflatesTo(stored, isStart) {
		return false
	}
	s.useGzip()
	s.Seek(Point{Offset: s.pos, Pos: s.pos})
	return true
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
