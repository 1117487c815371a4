// Package extsort sorts more byte strings than fit in memory.
//
// A [Sorter] collects items up to its limit, sorts them, and appends that run to a temporary file.
// At the end it merges the runs. Items that fit in the limit never touch the disk.
package extsort

import (
	"bufio"
	"bytes"
	"container/heap"
	"context"
	"encoding/binary"
	"io"
	"slices"

	"github.com/go-filesystems/warc/internal/spool"
)

const (
	maxSlab      = 1 << 20
	itemOverhead = 32 // what an item takes in Sorter.items, spare room included
)

// A Sorter sorts items by their bytes. It must be closed.
type Sorter struct {
	// Limit is about the most memory that items take.
	Limit int

	items [][]byte
	slab  []byte // the memory of the latest items
	size  int

	disk spool.Buffer // the runs, in which each item follows its length
	ends []int64      // of the runs
}

// Add adds a copy of item.
func (s *Sorter) Add(item []byte) error {
	if len(item) > cap(s.slab)-len(s.slab) {
		s.slab = make([]byte, 0, max(len(item), min(s.size, maxSlab)))
	}
	start := len(s.slab)
	s.slab = append(s.slab, item...)
	s.items = append(s.items, s.slab[start:])
	s.size += len(item) + itemOverhead
	if s.size < s.Limit {
		return nil
	}
	return s.writeRun()
}

// writeRun moves the items in memory to the disk.
func (s *Sorter) writeRun() error {
	slices.SortFunc(s.items, bytes.Compare)
	w := bufio.NewWriterSize(&s.disk, 256<<10)
	for _, item := range s.items {
		_, _ = w.Write(binary.AppendUvarint(w.AvailableBuffer(), uint64(len(item)))) // Flush returns the error.
		_, _ = w.Write(item)
	}
	if err := w.Flush(); err != nil {
		return err
	}
	s.ends = append(s.ends, s.disk.Size())
	clear(s.items)
	s.items, s.size = s.items[:0], 0
	return nil
}

// Each calls do with every item in order, repeats included. An item is good only during the call.
func (s *Sorter) Each(ctx context.Context, do func(item []byte) error) error {
	if len(s.ends) > 0 {
		return s.merge(ctx, do)
	}
	slices.SortFunc(s.items, bytes.Compare)
	for _, item := range s.items {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := do(item); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sorter) merge(ctx context.Context, do func(item []byte) error) error {
	if len(s.items) > 0 {
		if err := s.writeRun(); err != nil {
			return err
		}
	}
	s.items, s.slab = nil, nil
	open, err := s.openRuns()
	if err != nil {
		return err
	}
	for len(open) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := do(open[0].item); err != nil {
			return err
		}
		switch err := open[0].next(); err {
		case nil:
			heap.Fix(&open, 0)
		case io.EOF:
			heap.Pop(&open)
		default:
			return err
		}
	}
	return nil
}

func (s *Sorter) openRuns() (runHeap, error) {
	var open runHeap
	var start int64
	for _, end := range s.ends {
		r := &run{rest: bufio.NewReaderSize(io.NewSectionReader(s.disk.Reader(), start, end-start), 16<<10)}
		if err := r.next(); err != nil {
			return nil, err
		}
		heap.Push(&open, r)
		start = end
	}
	return open, nil
}

// Close deletes the temporary file.
func (s *Sorter) Close() { s.disk.Reset() }

// A run is a reader of sorted items, which stands at one of them.
type run struct {
	item []byte
	rest *bufio.Reader
}

// next moves to the next item, or returns io.EOF.
func (r *run) next() error {
	size, err := binary.ReadUvarint(r.rest)
	if err != nil {
		return err
	}
	r.item = slices.Grow(r.item[:0], int(size))[:size]
	_, err = io.ReadFull(r.rest, r.item)
	return err
}

// A runHeap has the run with the least item first.
type runHeap []*run

func (h runHeap) Len() int           { return len(h) }
func (h runHeap) Less(i, j int) bool { return bytes.Compare(h[i].item, h[j].item) < 0 }
func (h runHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)        { *h = append(*h, r.(*run)) }

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
