// Package extsort sorts more byte strings than fit in memory, on all cores.
//
// A [Sorter] collects items in small batches, and each core turns one into a run: its items in order, each
// after its length. Whenever the runs reach the limit, they are merged into a longer one in a temporary
// file. At the end all runs are merged. Items that fit in the limit never touch the disk.
package extsort

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"slices"

	"github.com/go-filesystems/warc/internal/ordered"
	"github.com/go-filesystems/warc/internal/spool"
)

const (
	maxBatch = 1 << 20 // so that sorting one stays in a core's cache
	spanSize = 8
)

// A Sorter sorts items by their bytes. It must be closed.
type Sorter struct {
	// Limit is about the most memory that items take.
	Limit int

	filling *batch
	sorting *ordered.Queue[*batch]
	runs    [][]byte
	size    int // of the runs, and of the batches on their way to being one

	spareBatches []*batch
	spareRuns    [][]byte

	disk spool.Buffer // the longer runs
	ends []int64      // of those
}

// A batch is items in the order in which they were added.
type batch struct {
	data  []byte // each item after its length
	spans []span
	run   []byte // the same, sorted
}

// A span is where an item is in the data of its batch.
type span struct{ start, end uint32 }

func appendItem(b, item []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(item))), item...)
}

func (b *batch) sort() *batch {
	slices.SortFunc(b.spans, func(x, y span) int { return bytes.Compare(b.data[x.start:x.end], b.data[y.start:y.end]) })
	if cap(b.run) < len(b.data) {
		b.run = make([]byte, 0, len(b.data)+len(b.data)/32) // with room for the next batch that takes it over
	}
	for _, s := range b.spans {
		b.run = appendItem(b.run, b.data[s.start:s.end])
	}
	return b
}

// Add adds a copy of item.
func (s *Sorter) Add(item []byte) error {
	if s.filling == nil {
		s.filling = new(batch)
	}
	b := s.filling
	b.data = appendItem(b.data, item)
	b.spans = append(b.spans, span{uint32(len(b.data) - len(item)), uint32(len(b.data))})
	if len(b.data)+spanSize*len(b.spans) < min(s.Limit/32, maxBatch) {
		return nil
	}
	s.startSorting()
	for s.sorting.Full() || s.sorting.Ready() {
		s.takeRun()
	}
	if s.size < s.Limit {
		return nil
	}
	return s.spill()
}

func (s *Sorter) startSorting() {
	if s.sorting == nil {
		s.sorting = ordered.New[*batch](0)
	}
	b := s.filling
	s.size += len(b.data)
	b.run, s.filling = pop(&s.spareRuns), pop(&s.spareBatches)
	s.sorting.Push(b.sort)
}

// pop takes the last value off a list, or returns the zero value.
func pop[T any](list *[]T) (last T) {
	if n := len(*list); n > 0 {
		last = (*list)[n-1]
		*list = slices.Delete(*list, n-1, n)
	}
	return last
}

func (s *Sorter) takeRun() {
	b := s.sorting.Pop()
	s.runs = append(s.runs, b.run)
	s.spareBatches = append(s.spareBatches, &batch{data: b.data[:0], spans: b.spans[:0]})
}

// runsInMemory waits until all the items that are not on disk are in runs.
func (s *Sorter) runsInMemory() (runs []*run) {
	if s.filling != nil && len(s.filling.spans) > 0 {
		s.startSorting()
	}
	for s.sorting != nil && s.sorting.Len() > 0 {
		s.takeRun()
	}
	for _, data := range s.runs {
		runs = append(runs, &run{unread: data})
	}
	return runs
}

// spill merges the runs in memory into one on disk.
func (s *Sorter) spill() error {
	w := bufio.NewWriterSize(&s.disk, 256<<10)
	err := merge(s.runsInMemory(), func(item []byte) error {
		_, _ = w.Write(binary.AppendUvarint(w.AvailableBuffer(), uint64(len(item)))) // the next call returns the error
		_, err := w.Write(item)
		return err
	})
	if err != nil {
		return err
	}
	if err := w.Flush(); err != nil {
		return err
	}
	s.ends = append(s.ends, s.disk.Size())
	for len(s.runs) > 0 {
		s.spareRuns = append(s.spareRuns, pop(&s.runs)[:0])
	}
	s.size = 0
	return nil
}

// Each calls do with every item in order, repeats included. An item is good only during the call.
func (s *Sorter) Each(ctx context.Context, do func(item []byte) error) error {
	runs := s.runsInMemory()
	s.filling, s.spareBatches, s.spareRuns = nil, nil, nil
	var start int64
	for _, end := range s.ends {
		runs = append(runs, &run{disk: io.NewSectionReader(s.disk.Reader(), start, end-start)})
		start = end
	}
	return merge(runs, func(item []byte) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return do(item)
	})
}

// Close deletes the temporary file.
func (s *Sorter) Close() { s.disk.Reset() }
