package source

import (
	"errors"
	"time"

	"github.com/go-filesystems/warc/internal/buffer"
)

const (
	maxHeld       = 4 << 20   // the largest block that is brought into memory
	maxHeldHeader = 256 << 10 // likewise, for Pass.Headers
	itemWeight    = 1 << 10   // about what a parsed header takes
)

// An item is a record with the outcome of the work on it, or else a problem.
type item struct {
	record   *Record
	selected bool
	result   any
	err      error

	problem *Error
}

func (it *item) weight() int {
	if it.record == nil {
		return itemWeight
	}
	return itemWeight + 2*len(it.record.head) + len(it.record.block)
}

// A batch is a worker's task: neighbouring items of one part.
type batch struct {
	part    *part
	items   []item
	weight  int          // about the memory that the items take
	blocks  buffer.Arena // of the records
	results buffer.Arena

	worked  int // how many of the items
	spent   time.Duration
	counted int // how much of results the engine knows of

	ends     *reading // is set in the last batch of a part
	tooLarge bool     // a worker has given up on the part, and done no work on it
}

func (b *batch) add(it item) {
	b.items = append(b.items, it)
	b.weight += it.weight()
}

var errTooLarge = errors.New("too large for one batch")

// fill reads all of a small part into b, unless it decodes to much more than its size led to expect.
func (b *batch) fill(r *reading) {
	budget := min(max(12*int(b.part.stored), 512<<10), maxHeld)
	r.onProblem = func(e *Error) {
		if b.weight <= budget {
			b.add(item{problem: e})
		}
	}
	err := r.read(b.part, func(c *cursor) error {
		if c.current.at.Size > int64(budget-b.weight) {
			return errTooLarge
		}
		if c.hold(&b.blocks) == nil { // an error has been reported, or comes again from next
			b.add(item{record: c.current})
		}
		return nil
	})
	if err != nil || b.weight > budget {
		r.close()
		b.blocks.Release()
		b.items, b.tooLarge = nil, true
		return
	}
	b.ends = r
}
