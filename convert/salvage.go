package convert

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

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

// saveRange takes the bytes up to the next good record as one record.
func (r *repairer) saveRange(e *warc.Error) error {
	cause := e.Err.Error()
	if errors.Is(e, io.ErrUnexpectedEOF) {
		cause = "the record is cut short"
	}
	if !errors.Is(e, warc.ErrCorrupt) {
		memberErr, err := r.readRange(e)
		if err != nil {
			return err
		}
		if saved, err := r.saveRecord(e, memberErr != nil); saved || err != nil {
			return err
		}
	}
	r.mends = nil
	r.lost(e.Offset, e.Resume, cause)
	return nil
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

// saveRecord writes r.block as a record, if there is evidence of where its block ends.
func (r *repairer) saveRecord(e *warc.Error, badMember bool) (saved bool, _ error) {
	all := r.block.Reader()
	head, tail := make([]byte, min(all.Size(), 1<<20)), make([]byte, len(trailer))
	_, _ = all.ReadAt(head, 0)
	_, _ = all.ReadAt(tail, max(all.Size()-int64(len(tail)), 0))
	head, _, found := bytes.Cut(head, []byte(trailer))
	start := int64(len(head) + len(trailer))
	size := all.Size() - start - int64(len(trailer))
	head, declared := withLength(head, max(size, 0))
	reader, _ := warc.Options{Lenient: true, OnDeviation: func(e *warc.Error) { r.mends = append(r.mends, e) }}.NewReader(bytes.NewReader(head))
	rec, err := reader.NextHeader()
	if !found || err != nil {
		return false, nil //nolint:nilerr // there is more wrong with it than its length
	}

	block := func(size int64) io.Reader { return io.NewSectionReader(all, start, size) }
	write := func(size int64, format string, args ...any) (bool, error) {
		rec.Header.Set(warc.HeaderContentLength, strconv.FormatInt(size, 10))
		r.mends = append(r.mends, &warc.Error{Err: fmt.Errorf(format, args...)})
		return true, r.write(rec, nil, block(size), warc.Position{Ordinal: e.Ordinal, Offset: e.Offset, Size: size})
	}
	// The length may be right after all, and only what follows the block wrong.
	if n, err := strconv.ParseInt(string(declared), 10, 64); err == nil && n >= 0 && n != size && n <= all.Size()-start && !badMember {
		if matches, _ := matchesDigest(rec, block(n)); matches {
			if extra := size - n; extra > int64(len(trailer)) {
				r.lost(e.Offset, e.Resume, fmt.Sprintf("%d bytes after the record that starts this range", extra))
			}
			return write(n, "the block matches its digest, but no trailer follows it")
		}
	}
	if size < 0 || string(tail) != trailer {
		return false, nil
	}

	// A checksum or a digest shows that the block is whole. Without either, it
	// may as well be a record with a hole in it, and is marked so.
	verified := !badMember && r.salvage.s.Compression() != ""
	matches, checked := matchesDigest(rec, block(size))
	if !matches && (badMember || checked && !verified) {
		return false, nil
	}
	if !matches && !verified && !rec.Header.Has(warc.HeaderTruncated) {
		rec.Header.Add(warc.HeaderTruncated, "unspecified")
	}
	if string(declared) == strconv.FormatInt(size, 10) {
		return write(size, "its member is cut short, but the block matches its digest")
	}
	return write(size, "Content-Length is %.40q, but the block has %d bytes", declared, size)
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
