package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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
			if size, err = s.file.Size(); err != nil {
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

func (s *Section) Read(p []byte) (int, error) {
	opts := s.file.opts
	for attempt, wait := 1, opts.Backoff; ; attempt, wait = attempt+1, 2*wait {
		n, err := s.tryRead(p)
		if err == nil || err == io.EOF {
			return n, err
		}
		s.drop()
		if n > 0 {
			return n, nil // the next call resumes
		}
		retry, ok := errors.AsType[*temporary](err)
		if ok && attempt < opts.Attempts && retry.after <= maxRetryAfter {
			select {
			case <-time.After(max(wait, retry.after)):
				continue
			case <-s.file.ctx.Done():
			}
		}
		if ok {
			// As text, or a broken connection would pass for an archive that is cut short.
			err = fmt.Errorf("%s (attempt %d)", retry.text, attempt)
		}
		return 0, fmt.Errorf("GET %s: %w", Redact(s.file.url), cmp.Or(s.file.ctx.Err(), err))
	}
}

// Close ends the request in progress.
func (s *Section) Close() error {
	s.drop()
	return nil
}
