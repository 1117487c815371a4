package cdx

import (
	"bufio"
	"bytes"
	"container/heap"
	"context"
	"io"
	"slices"

	"github.com/go-filesystems/warc/ext/internal/text"
	"github.com/go-filesystems/warc/internal/spool"
)

// A sorter sorts lines by their bytes and drops repeats. Past its limit it
// puts sorted runs on disk, all in one file, and merges them at the end.
type sorter struct {
	limit     int
	keepOrder bool

	lines [][]byte
	slab  []byte
	size  int
	disk  spool.Buffer
	ends  []int64 // of the runs
}

func (s *sorter) add(line []byte) error {
	if len(s.slab)+len(line) > cap(s.slab) {
		s.slab = make([]byte, 0, max(len(line), min(max(s.size, 16<<10), 1<<20)))
	}
	s.slab = append(s.slab, line...)
	s.lines = append(s.lines, s.slab[len(s.slab)-len(line):])
	if s.size += len(line) + 32; s.size < s.limit {
		return nil
	}
	return s.spill()
}

func (s *sorter) drain(w *bufio.Writer) error {
	if !s.keepOrder {
		slices.SortFunc(s.lines, bytes.Compare)
		s.lines = slices.CompactFunc(s.lines, bytes.Equal)
	}
	for _, line := range s.lines {
		_ = writeLine(w, line) // Flush returns the error
	}
	clear(s.lines)
	s.lines, s.size = s.lines[:0], 0
	return w.Flush()
}

func writeLine(w *bufio.Writer, line []byte) error {
	_, _ = w.Write(line)
	return w.WriteByte('\n')
}

func (s *sorter) spill() error {
	err := s.drain(bufio.NewWriterSize(&s.disk, 256<<10))
	s.ends = append(s.ends, s.disk.Size())
	return err
}

func (s *sorter) close() { s.disk.Reset() }

func (s *sorter) writeTo(ctx context.Context, w *bufio.Writer) error {
	if len(s.ends) == 0 {
		return s.drain(w)
	}
	if err := s.spill(); err != nil {
		return err
	}
	if s.keepOrder {
		_, err := s.disk.WriteTo(w)
		return err
	}
	var open runs
	for i, start := 0, int64(0); i < len(s.ends); i, start = i+1, s.ends[i] {
		run := bufio.NewScanner(io.NewSectionReader(s.disk.Reader(), start, s.ends[i]-start))
		if run.Buffer(make([]byte, 32<<10), 4*text.MaxLine); run.Scan() {
			heap.Push(&open, run)
		} else if run.Err() != nil {
			return run.Err()
		}
	}
	for last := []byte(nil); len(open) > 0 && ctx.Err() == nil; {
		run := open[0]
		if !bytes.Equal(run.Bytes(), last) {
			last = append(last[:0], run.Bytes()...)
			if err := writeLine(w, last); err != nil {
				return err
			}
		}
		if run.Scan() {
			heap.Fix(&open, 0)
		} else if heap.Pop(&open); run.Err() != nil {
			return run.Err()
		}
	}
	return ctx.Err()
}

// runs is a heap, by the line at which each stands.
type runs []*bufio.Scanner

func (r runs) Len() int           { return len(r) }
func (r runs) Less(i, j int) bool { return bytes.Compare(r[i].Bytes(), r[j].Bytes()) < 0 }
func (r runs) Swap(i, j int)      { r[i], r[j] = r[j], r[i] }
func (r *runs) Push(run any)      { *r = append(*r, run.(*bufio.Scanner)) }

func (r *runs) Pop() any {
	last := (*r)[len(*r)-1]
	*r = (*r)[:len(*r)-1]
	return last
}
