package convert

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/stream"
	"github.com/go-filesystems/warc/source"
)

// This file saves the records whose only fault is their Content-Length.

const trailer = "\r\n\r\n"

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
	if v.s, err = stream.Open(v.handle.Section(to.offset, -1), stream.Config{Workers: 1, Zstd: v.codecs["zstd"]}); err != nil {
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

// saveRange takes the bytes up to the next good record as one record.
func (r *repairer) saveRange(e *warc.Error) error {
	cause := e.Err.Error()
	if errors.Is(e, io.ErrUnexpectedEOF) {
		cause = "the record is cut short"
	}
	if !errors.Is(e, warc.ErrCorrupt) {
		if saved, err := r.saveRecord(e); saved || err != nil {
			return err
		}
	}
	r.lost(e.Offset, e.Resume, cause)
	return nil
}

func (r *repairer) saveRecord(e *warc.Error) (saved bool, _ error) {
	v := &r.salvage
	r.block.Reset()
	err := v.seek(spot{e.Offset, e.Skip})
	for err == nil {
		var b []byte
		if b, err = v.more(spot{e.Resume, e.ResumeSkip}); len(b) == 0 {
			break
		}
		if _, err := r.block.Write(b); err != nil {
			return false, err
		}
		v.s.Advance(len(b))
	}
	if err != nil && err != io.EOF && !stream.IsDamage(err) {
		return false, err
	}
	verified := err == nil && v.s.Compression() != ""

	all := r.block.Reader()
	head, tail := make([]byte, min(all.Size(), 1<<20)), make([]byte, len(trailer))
	_, _ = all.ReadAt(head, 0)
	_, _ = all.ReadAt(tail, max(all.Size()-int64(len(tail)), 0))
	head, _, found := bytes.Cut(head, []byte(trailer))
	start := int64(len(head) + len(trailer))
	size := all.Size() - start - int64(len(trailer))
	if !found || size < 0 || string(tail) != trailer {
		return false, nil
	}
	head, declared := withLength(head, size)
	reader, _ := warc.Options{Lenient: true, OnDeviation: func(e *warc.Error) { r.mends = append(r.mends, e) }}.NewReader(bytes.NewReader(head))
	rec, headerErr := reader.NextHeader()
	if headerErr != nil {
		r.mends = nil
		return false, nil //nolint:nilerr // there is more wrong with it than its length
	}

	// A checksum or a digest shows that the block is whole. Without either, it
	// may as well be a record with a hole in it, and is marked so.
	matches, checked := matchesDigest(rec, io.NewSectionReader(all, start, size))
	if !matches && (err != nil || checked && !verified) {
		r.mends = nil
		return false, nil //nolint:nilerr // the caller reports the range as lost
	}
	if !matches && !verified && !rec.Header.Has(warc.HeaderTruncated) {
		rec.Header.Add(warc.HeaderTruncated, "unspecified")
	}
	r.mends = append(r.mends, &warc.Error{Err: fmt.Errorf("Content-Length is %.40q, but the block has %d bytes", declared, size)})
	return true, r.write(rec, nil, io.NewSectionReader(all, start, size), warc.Position{Ordinal: e.Ordinal, Offset: e.Offset, Size: size})
}

// withLength returns the header with one true Content-Length and its blank line, and the value that it had.
func withLength(head []byte, size int64) (mended, declared []byte) {
	for line := range bytes.Lines(append(head[:len(head):len(head)], "\r\n"...)) {
		if name, value, _ := bytes.Cut(line, []byte(":")); bytes.EqualFold(name, []byte(warc.HeaderContentLength)) {
			declared = bytes.TrimSpace(value)
		} else {
			mended = append(mended, line...)
		}
	}
	return fmt.Appendf(mended, "%s: %d%s", warc.HeaderContentLength, size, trailer), declared
}
