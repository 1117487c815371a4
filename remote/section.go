package remote

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"time"
)

// A Section streams a range of a File with one request, and more only to
// resume or to seek. It seeks by offsets in the whole file.
type Section struct {
	file        *File
	offset, end int64
	ask         int64 // if not 0, how much the next request asks for

	body     io.ReadCloser
	at, upTo int64 // the part of the response still to come
	timer    *time.Timer
	cancel   context.CancelCauseFunc
	ctx      context.Context
	broke    error // why the last response ended early, until the next has begun
}

// Section returns a reader of length bytes at offset, or of the rest if length is negative.
func (f *File) Section(offset, length int64) *Section {
	s := &Section{file: f, offset: offset, at: offset, end: math.MaxInt64}
	if length >= 0 {
		s.end = offset + min(length, math.MaxInt64-offset)
	}
	return s
}

// Seek implements [io.Seeker]. A file of unknown size has no end in sight.
func (s *Section) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += s.offset
	case io.SeekEnd:
		size, noRanges := s.file.known()
		if size < 0 && !noRanges {
			var err error
			size, err = s.file.Size()
			if err != nil {
				return 0, err
			}
		}
		if size < 0 {
			size = math.MaxInt64
		}
		offset += min(size, s.end)
	}
	if offset < 0 {
		return 0, errors.New("remote: negative offset")
	}
	s.offset = offset
	return offset, nil
}

// Read resumes and retries as Options describes.
// A failure is an [fs.PathError], whose Path is the URL without its credentials.
func (s *Section) Read(p []byte) (int, error) {
	for attempt := 1; ; attempt++ {
		n, err := s.tryRead(p)
		if err == nil || err == io.EOF {
			return n, err
		}
		s.drop()
		if n > 0 {
			return n, nil // the next call resumes
		}
		err = s.file.wait(err, attempt)
		if s.file.ctx.Err() != nil {
			err = s.file.ctx.Err()
		}
		if err != nil {
			return 0, &fs.PathError{Op: "GET", Path: Redact(s.file.url), Err: err}
		}
	}
}

// tryRead reads once, from the response in progress if that leads to s.offset.
func (s *Section) tryRead(p []byte) (int, error) {
	size, noRanges := s.file.known()
	if s.offset >= s.end || size >= 0 && s.offset >= size {
		return 0, io.EOF
	}
	if s.body == nil || !s.leadsTo(s.offset, noRanges) {
		if err := s.request(); err != nil {
			return 0, err
		}
	}
	for s.at < s.offset && len(p) > 0 {
		if _, err := s.receive(p[:min(int64(len(p)), s.offset-s.at)]); err != nil {
			return 0, err
		}
	}
	n, err := s.receive(p[:min(int64(len(p)), s.end-s.offset)])
	s.offset += int64(n)
	return n, err
}

// leadsTo reports whether the response in progress is the best way to offset.
func (s *Section) leadsTo(offset int64, noRanges bool) bool {
	gap := offset - s.at
	return gap >= 0 && offset < s.upTo && (gap <= maxGap || noRanges)
}

func (s *Section) receive(p []byte) (int, error) {
	s.timer.Reset(s.file.opts.Timeout)
	n, err := s.body.Read(p)
	s.timer.Stop() // a slow caller is no time-out
	s.at += int64(n)
	if err == nil || n > 0 && err == io.EOF {
		return n, nil
	}
	if size, _ := s.file.known(); err == io.EOF && s.upTo == math.MaxInt64 && s.at >= size {
		return 0, io.EOF // the end of a response that had no length
	}
	return n, s.networkError(err)
}

// drop ends the response in progress.
func (s *Section) drop() {
	if s.body != nil {
		_ = s.body.Close()
		s.body = nil
	}
	if s.cancel != nil {
		s.timer.Stop()
		s.cancel(nil)
	}
}

// Close ends the request in progress.
func (s *Section) Close() error {
	s.drop()
	return nil
}
