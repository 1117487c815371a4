package convert

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/source"
)

// This file saves the records whose only fault is their Content-Length.

// saveRange saves what it can of the bytes up to the next good record.
// They are suspect if their member turns out to be corrupt further on.
func (r *repairer) saveRange(e *warc.Error, suspect bool) error {
	corrupt, before := errors.Is(e, warc.ErrCorrupt), r.records
	if !corrupt || e.Skip > 0 { // the last in a shared member is no more suspect than the others
		memberErr, err := r.readRange(e)
		if err != nil {
			return err
		}
		if all, err := r.saveRecords(e, suspect || memberErr != nil); err != nil || all && !corrupt {
			return err
		}
	}
	cause := e.Err.Error()
	if errors.Is(e, io.ErrUnexpectedEOF) {
		cause = "the record is cut short"
	}
	if saved := r.records - before; saved > 0 {
		cause = fmt.Sprintf("all but %d saved from this range: %s", saved, cause)
	}
	r.mends = nil
	r.lost(e.Offset, e.Resume, cause)
	return nil
}

// saveOddTrailer writes a record whose trailer may be short only because its length takes in a part of it.
func (r *repairer) saveOddTrailer(rec *source.Record) error {
	r.block.Reset()
	if _, err := rec.WriteTo(&r.block); err != nil {
		return err
	}
	w, at := wreck{Record: rec.Record, rest: r.block.Reader()}, rec.Position()
	for n := 1; n <= len(trailer) && int64(n) <= at.Size; n++ {
		size := at.Size - int64(n)
		if w.text(size, n) != trailer[:n] {
			continue
		}
		if matches, _ := matchesDigest(w.Record, w.block(size)); matches {
			r.mends = append(r.mends, &warc.Error{Err: fmt.Errorf("Content-Length is %d, but the block has %d bytes", at.Size, size)})
			w.Header.Set(warc.HeaderContentLength, strconv.FormatInt(size, 10))
			at.Size = size
			break
		}
	}
	return r.write(w.Record, rec.RawHeader(), w.block(at.Size), at)
}

// saveRecords cuts r.block into records, and reports whether it has saved them all.
func (r *repairer) saveRecords(e *warc.Error, badMember bool) (all bool, _ error) {
	all = true
	for damaged, offset := r.block.Reader(), int64(0); offset == 0 || offset < damaged.Size(); {
		r.mends = nil
		w, ok := parseWreck(io.NewSectionReader(damaged, offset, damaged.Size()-offset), func(e *warc.Error) { r.mends = append(r.mends, e) })
		if !ok {
			return false, nil
		}
		if next, ok := w.firstEnd(); ok {
			w.rest = io.NewSectionReader(w.rest, 0, next)
		}
		saved, err := r.saveRecord(w, e, badMember)
		if err != nil {
			return false, err
		}
		all, offset = all && saved, offset+int64(len(w.stored))+w.rest.Size()
	}
	return all, nil
}

// saveRecord writes w, if there is evidence of where its block ends.
func (r *repairer) saveRecord(w wreck, e *warc.Error, badMember bool) (saved bool, _ error) {
	keep := func(size int64) (bool, error) {
		w.Header.Set(warc.HeaderContentLength, strconv.FormatInt(size, 10))
		return true, r.write(w.Record, w.stored, w.block(size), warc.Position{Ordinal: e.Ordinal, Offset: e.Offset, Size: size})
	}
	write := func(size int64, format string, args ...any) (bool, error) {
		r.mends = append(r.mends, &warc.Error{Err: fmt.Errorf(format, args...)})
		return keep(size)
	}
	size, closed := w.sizeByTrailer()
	if closed && !badMember && w.lengths == 1 && w.declared == strconv.FormatInt(size, 10) {
		return keep(size) // its only fault was to share a member with a damaged one
	}

	// The length may be right after all, and only what follows the block wrong.
	n, err := strconv.ParseInt(w.declared, 10, 64)
	if err == nil && n >= 0 && n <= w.rest.Size() {
		matches, checked := matchesDigest(w.Record, w.block(n))
		after := w.text(n, 16)
		cutInTrailer := errors.Is(e, io.ErrUnexpectedEOF) && after != "" && strings.HasPrefix(trailer, after)
		if matches && (len(after) == 16 || strings.Trim(after, "\r\n") != "") {
			r.lost(e.Offset, e.Resume, fmt.Sprintf("%d bytes after the record that starts this range", w.rest.Size()-n))
		}
		switch {
		case matches && badMember:
			return write(n, "its member is damaged; its block matches its digest, but its header cannot be verified")
		case matches:
			return write(n, "the block matches its digest, but no trailer follows it")
		case cutInTrailer && !checked && !badMember:
			return write(n, "the file ends inside its trailer")
		}
	}

	// Or a trailer ends the block. A digest shows that it is whole, and so do checksums
	// unless a second record may be inside it. If nothing does, it is marked.
	if !closed {
		return false, nil
	}
	s := r.salvage.s
	const shortestRecord = 64
	checksummed := !badMember && s.Compression() != ""
	alone := e.Skip == 0 && e.ResumeSkip == 0 && s.Member().Offset == e.Offset || max(size-n, n-size) < shortestRecord
	note := ""
	switch matches, checked := matchesDigest(w.Record, w.block(size)); {
	case matches || checksummed && alone && !w.hasSeam():
	case badMember || checked && !checksummed:
		return false, nil
	case !w.Header.Has(warc.HeaderTruncated):
		w.Header.Add(warc.HeaderTruncated, "unspecified")
		note = "; nothing vouches for them, so it is marked " + warc.HeaderTruncated
	}
	return write(size, "Content-Length is %.40q, but the block has %d bytes%s", w.declared, size, note)
}
