package cdx

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-filesystems/warc/ext/internal/text"
	"github.com/go-filesystems/warc/source"
)

const (
	probeSize  = 4 << 10
	smallIndex = 256 << 10 // reading it costs no more than searching it
)

var errUnsearchable = errors.New("the index cannot be searched by halves")

// A searcher does a binary search, and watches for signs of disorder.
type searcher struct {
	handle  *source.Handle
	size    int64
	parser  parser
	samples []sample
}

// A sample holds the keys of the first and last line read at an offset.
type sample struct {
	offset      int64
	first, last string
}

// search returns errUnsearchable, if at all, before it calls do.
func (x Index) search(ctx context.Context, prefixes []string, do func(Entry) error) error {
	h, err := x.File.Handle(ctx)
	if err != nil {
		return errUnsearchable // the scan reports it
	}
	defer func() { _ = h.Close() }()
	s := &searcher{handle: h}
	if s.size, err = h.Size(); err != nil || s.size < smallIndex || !s.isPlainText() {
		return errUnsearchable
	}
	// Disorder mostly comes from joining files, of which the first or last may be small.
	offsets := []int64{0, s.size - probeSize}
	for i := int64(1); i < 8; i++ {
		offsets = append(offsets, s.size/8*i)
	}
	for n := s.size / 16; n > probeSize; n /= 2 {
		offsets = append(offsets, n, s.size-n)
	}
	slices.Sort(offsets)
	for _, offset := range offsets {
		if _, err := s.probe(offset); err != nil {
			return err
		}
	}
	starts := make([]int64, len(prefixes))
	for i, prefix := range prefixes {
		if starts[i], err = s.bisect(prefix); err != nil {
			return err
		}
	}
	if !s.isOrdered() {
		return errUnsearchable
	}
	for i, prefix := range prefixes {
		err := s.lines(starts[i], func(_ int64, line []byte) error {
			if !bytes.HasPrefix(line, []byte(prefix)) {
				if string(line) > prefix {
					return io.EOF
				}
				return nil
			}
			e, err := s.parser.parse(line)
			if err != nil {
				return &source.Error{File: x.File, Err: err}
			}
			return do(e)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// isPlainText rules out gzip and UTF-16.
func (s *searcher) isPlainText() bool {
	head := make([]byte, 64)
	_, err := s.handle.ReadAt(head, 0)
	return err == nil && head[0] != 0x1f && !bytes.Contains(head, []byte{0})
}

// lines calls do with the entries that start after offset, or at 0, until it returns io.EOF.
func (s *searcher) lines(offset int64, do func(end int64, line []byte) error) error {
	lines := bufio.NewScanner(io.NewSectionReader(s.handle, offset, s.size-offset))
	lines.Buffer(make([]byte, probeSize), text.MaxLine)
	for end, skip := offset, offset > 0; lines.Scan() && lines.Err() == nil; skip = false {
		end += int64(len(lines.Bytes())) + 1
		if line := text.Trim(lines.Bytes()); !skip && len(line) > 0 && !s.parser.skips(line) {
			if err := do(end, line); err == io.EOF {
				return nil
			} else if err != nil {
				return err
			}
		}
	}
	return lines.Err()
}

// probe returns the first key after offset, with its space, or "" at the end of the file.
func (s *searcher) probe(offset int64) (string, error) {
	sample := sample{offset: offset}
	err := s.lines(offset, func(end int64, line []byte) error {
		key := string(line[:bytes.IndexByte(line, ' ')+1])
		if key < sample.last || key == "" || strings.HasPrefix(key, "http://") || strings.HasPrefix(key, "https://") {
			return errUnsearchable
		}
		if sample.first, sample.last = cmp.Or(sample.first, key), key; end > offset+probeSize-512 && offset+probeSize+512 < s.size {
			return io.EOF
		}
		return nil
	})
	if sample.first != "" {
		s.samples = append(s.samples, sample)
	}
	return sample.first, err
}

// bisect returns an offset shortly before the first line that has prefix, if there is one.
func (s *searcher) bisect(prefix string) (low int64, _ error) {
	high := s.size
	for _, known := range s.samples {
		if known.first < prefix {
			low = max(low, known.offset)
		} else {
			high = min(high, known.offset)
		}
	}
	for high-low > 2*probeSize {
		middle := low + (high-low)/2
		key, err := s.probe(middle)
		if err != nil {
			return 0, err
		}
		if key != "" && key < prefix {
			low = middle
		} else {
			high = middle
		}
	}
	return low, nil
}

func (s *searcher) isOrdered() bool {
	slices.SortFunc(s.samples, func(a, b sample) int { return cmp.Compare(a.offset, b.offset) })
	return slices.IsSortedFunc(s.samples, func(a, b sample) int { return strings.Compare(a.first, b.first) })
}
