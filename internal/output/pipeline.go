package output

import (
	"io"

	"github.com/go-filesystems/warc/internal/ordered"
)

// batchSize is how many bytes of small records make a task worth handing to another core.
const batchSize = 256 << 10

// A Pipeline compresses the records that one goroutine writes to it on all
// cores, and passes them on in order. A long record is shared between cores too.
//
// The output is written, and the functions given to Then are called, inside the
// Pipeline's own methods. It needs no Close. After an error, every call returns that error.
type Pipeline struct {
	packer Packer
	w      io.Writer
	queue  *ordered.Queue[*batch]
	batch  *batch // being filled
	free   []*batch
	part   Part // the last one ended
	start  int  // of the part being written, in batch.data
	err    error
}

// A batch is one task.
type batch struct {
	steps        []step
	data, packed []byte
}

// A step is a part to compress and write, or a function to call.
type step struct {
	part Part
	end  int // of the part in batch.packed
	call func() error
}

// NewPipeline returns a Pipeline that writes to w. If workers is 0, it uses GOMAXPROCS.
func NewPipeline(packer Packer, w io.Writer, workers int) *Pipeline {
	return &Pipeline{packer: packer, w: w, queue: ordered.New[*batch](workers)}
}

// filling returns the batch that takes the next bytes.
func (p *Pipeline) filling() *batch {
	if p.batch != nil {
		return p.batch
	}
	if n := len(p.free); n > 0 {
		p.batch, p.free = p.free[n-1], p.free[:n-1]
	} else {
		// Parts point into data, so it has all its room from the start.
		p.batch = &batch{data: make([]byte, 0, batchSize+partSize)}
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

// Then has call called when all the records so far are in the output, and none of the later ones.
// It must not be used inside a record.
func (p *Pipeline) Then(call func() error) error {
	switch {
	case p.err != nil:
	case p.batch == nil && p.queue.Len() == 0:
		p.err = call()
	default:
		b := p.filling()
		b.steps = append(b.steps, step{call: call})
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
	b.steps = append(b.steps, step{part: p.part})
	p.start = len(b.data)
	if len(b.data) >= batchSize {
		p.submit()
	}
}

func (p *Pipeline) submit() {
	b := p.batch
	p.batch, p.start = nil, 0
	p.queue.Push(func() *batch {
		b.pack(p.packer)
		return b
	})
	if p.queue.Full() {
		p.collect()
	}
}

func (b *batch) pack(packer Packer) {
	for i := range b.steps {
		if s := &b.steps[i]; s.call == nil {
			b.packed = packer.Pack(b.packed, s.part)
			s.end = len(b.packed)
		}
	}
}

// collect waits for the oldest batch, and passes it on.
func (p *Pipeline) collect() {
	b := p.queue.Pop()
	if p.err == nil {
		p.err = b.writeTo(p.w)
	}
	b.steps, b.data, b.packed = b.steps[:0], b.data[:0], b.packed[:0]
	p.free = append(p.free, b)
}

func (b *batch) writeTo(w io.Writer) (err error) {
	start := 0
	for _, s := range b.steps {
		if s.call != nil {
			err = s.call()
		} else {
			_, err = w.Write(b.packed[start:s.end])
			start = s.end
		}
		if err != nil {
			return err
		}
	}
	return nil
}
