package output

import (
	"io"
	"sync"

	"github.com/go-filesystems/warc/internal/ordered"
)

// batchSize is how many bytes of small records make a task worth handing to another core.
const batchSize = 256 << 10

// A Pipeline compresses the records that one goroutine writes to it on all
// cores, and passes them on in order. A long record is shared between cores too.
//
// The output is written inside the Pipeline's own methods. It needs no Close.
// After an error, every call returns that error.
type Pipeline struct {
	packer Packer
	w      io.Writer
	queue  *ordered.Queue[*batch]
	batch  *batch // being filled
	part   Part   // the last one ended
	start  int    // of the part being written, in batch.data
	err    error
}

// A batch is one task.
type batch struct {
	parts        []Part
	data, packed []byte
}

var batches = sync.Pool{New: func() any {
	return &batch{data: make([]byte, 0, batchSize+partSize)} // parts point into data, so it must never grow
}}

// NewPipeline returns a Pipeline that writes to w. If workers is 0, it uses GOMAXPROCS.
func NewPipeline(packer Packer, w io.Writer, workers int) *Pipeline {
	return &Pipeline{packer: packer, w: w, queue: ordered.New[*batch](workers)}
}

// filling returns the batch that takes the next bytes.
func (p *Pipeline) filling() *batch {
	if p.batch == nil {
		p.batch = batches.Get().(*batch)
	}
	return p.batch
}

// Write adds to the current record.
func (p *Pipeline) Write(data []byte) (written int, _ error) {
	if p.packer == nil && p.err == nil {
		written, p.err = p.w.Write(data)
	}
	for written < len(data) && p.err == nil {
		b := p.filling()
		room := partSize - (len(b.data) - p.start)
		if room == 0 {
			p.endPart(false)
			continue
		}
		n := min(room, len(data)-written)
		b.data = append(b.data, data[written:written+n]...)
		written += n
	}
	return written, p.err
}

// EndRecord ends the current record.
func (p *Pipeline) EndRecord() error {
	if p.packer != nil && p.err == nil {
		p.endPart(true)
	}
	return p.err
}

// Flush waits until all the records so far are in the output. It must not be used inside a record.
func (p *Pipeline) Flush() error {
	if p.batch != nil {
		p.submit()
	}
	for p.queue.Len() > 0 {
		p.collect()
	}
	return p.err
}

func (p *Pipeline) endPart(last bool) {
	b := p.filling()
	p.part = p.part.next(b.data[p.start:], last)
	b.parts = append(b.parts, p.part)
	p.start = len(b.data)
	if len(b.data) >= batchSize {
		p.submit()
	}
}

func (p *Pipeline) submit() {
	b := p.batch
	p.batch, p.start = nil, 0
	p.queue.Push(func() *batch {
		for _, part := range b.parts {
			b.packed = p.packer.Pack(b.packed, part)
		}
		return b
	})
	if p.queue.Full() {
		p.collect()
	}
}

// collect waits for the oldest batch, and passes it on.
func (p *Pipeline) collect() {
	b := p.queue.Pop()
	if p.err == nil {
		_, p.err = p.w.Write(b.packed)
	}
	b.parts, b.data, b.packed = b.parts[:0], b.data[:0], b.packed[:0]
	batches.Put(b)
}
