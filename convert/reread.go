package convert

import (
	"io"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/stream"
	"github.com/go-filesystems/warc/source"
)

// A spot is where a record starts.
type spot struct{ offset, skip int64 }

// A salvager reads the decoded bytes that the Reader gave up on.
type salvager struct {
	handle *source.Handle
	codecs warc.Codecs
	s      *stream.Stream
}

func (v *salvager) here() spot {
	offset, skip := v.s.Place()
	return spot{offset, skip}
}

// seek only ever goes forward inside a member, which keeps a repair linear.
func (v *salvager) seek(to spot) (err error) {
	if v.s != nil && v.s.Compression() != "" && v.here().offset == to.offset && v.here().skip <= to.skip {
		return v.s.Skip(to.skip - v.here().skip)
	}
	if v.s, err = stream.Open(v.handle.Section(to.offset, -1), 1, v.codecs); err != nil {
		return err
	}
	return v.s.Skip(to.skip)
}

// more returns the next bytes before end, or none. The error is that of their member.
func (v *salvager) more(end spot) ([]byte, error) {
	if b, err := v.s.Peek(1); len(b) == 0 && (err != nil || v.s.Member().End >= end.offset && end.skip == 0) {
		return nil, err
	}
	b, err := v.s.Fill()
	at := v.here()
	switch {
	case err == io.EOF || at.offset > end.offset:
		return nil, nil
	case v.s.Compression() == "":
		b = b[:min(int64(len(b)), end.offset-at.offset)]
	case at.offset == end.offset:
		b = b[:min(int64(len(b)), max(end.skip-at.skip, 0))]
	}
	return b, err
}

// readRange puts the damaged bytes in r.block, as far as their members can be decoded.
func (r *repairer) readRange(e *warc.Error) (memberErr, err error) {
	v := &r.salvage
	r.block.Reset()
	for err = v.seek(spot{e.Offset, e.Skip}); err == nil; {
		var b []byte
		if b, err = v.more(spot{e.Resume, e.ResumeSkip}); len(b) == 0 {
			break
		}
		if _, err := r.block.Write(b); err != nil {
			return nil, err
		}
		v.s.Advance(len(b))
	}
	if err == io.EOF || stream.IsDamage(err) {
		return err, nil
	}
	return nil, err
}
