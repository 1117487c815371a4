package extsort

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
)

const readSize = 32 << 10

// A run is a reader of sorted items, which stands at one of them.
type run struct {
	item   []byte
	unread []byte

	disk   io.Reader // has the rest, if set
	buffer []byte
}

// next moves to the next item, or returns io.EOF.
func (r *run) next() error {
	for {
		size, start := binary.Uvarint(r.unread)
		end := start + int(size)
		if start > 0 && end <= len(r.unread) {
			r.item, r.unread = r.unread[start:end:end], r.unread[end:]
			return nil
		}
		if err := r.readMore(end); err != nil {
			return err
		}
	}
}

// readMore tries to have at least so many bytes unread, and more than now.
func (r *run) readMore(least int) error {
	if r.disk == nil {
		return io.EOF
	}
	kept := len(r.unread)
	r.buffer = append(r.buffer[:0], r.unread...)
	r.buffer = slices.Grow(r.buffer, max(least, readSize)-kept)
	n, err := io.ReadAtLeast(r.disk, r.buffer[kept:cap(r.buffer)], 1)
	r.unread = r.buffer[:kept+n]
	if err == io.EOF && kept > 0 {
		return io.ErrUnexpectedEOF
	}
	return err
}

// merge calls do with the items of all the runs, in order.
func merge(runs []*run, do func(item []byte) error) error {
	for _, r := range runs {
		if err := r.next(); err != nil { // no run is empty
			return err
		}
	}
	heap := runs
	slices.SortFunc(heap, func(a, b *run) int { return bytes.Compare(a.item, b.item) })
	for len(heap) > 0 {
		if err := do(heap[0].item); err != nil {
			return err
		}
		if err := heap[0].next(); err == io.EOF {
			heap[0] = heap[len(heap)-1]
			heap = heap[:len(heap)-1]
		} else if err != nil {
			return err
		}
		siftDown(heap)
	}
	return nil
}

// siftDown moves the first run of a heap to its place. It does without the indirect calls of container/heap.
func siftDown(heap []*run) {
	for parent, child := 0, 1; child < len(heap); parent, child = child, 2*child+1 {
		if sibling := child + 1; sibling < len(heap) && bytes.Compare(heap[sibling].item, heap[child].item) < 0 {
			child = sibling
		}
		if bytes.Compare(heap[parent].item, heap[child].item) <= 0 {
			return
		}
		heap[parent], heap[child] = heap[child], heap[parent]
	}
}
