package convert

import (
	"hash/crc32"
	"io"

	"github.com/go-filesystems/warc/internal/ordered"
)

const (
	partSize  = 512 << 10
	batchSize = 256 << 10
)

// A sink takes the compressed records, in order.
type sink interface {
	io.Writer
	// startGroup says that the records from here on, up to the next call, belong together.
	startGroup(domain string) error
}

// A pipeline compresses what is written to it on all cores.
type pipeline struct {
	packer Packer // nil for none
	out    sink
	queue  *ordered.Queue[*batch]
	batch  *batch
	free   []*batch
	item   item // being written
	err    error
}

type batch struct {
	items        []item
	data, packed []byte
}

// newBatch takes its room at once, because growing would leave several times as much garbage.
func newBatch() *batch {
	const room = batchSize + partSize + 8<<10
	return &batch{data: make([]byte, 0, room), packed: make([]byte, 0, room)}
}

type item struct {
	Part
	from, to int // in data, and afterwards in packed
	stored   bool
	grouped  bool // it starts a group
	domain   string
}

func newPipeline(packer Packer, out sink, workers int) *pipeline {
	return &pipeline{packer: packer, out: out, queue: ordered.New[*batch](workers), batch: newBatch(), item: item{Part: Part{First: true}}}
}

func (p *pipeline) startGroup(domain string) { p.item.grouped, p.item.domain = true, domain }

// copyStored passes on a member that is compressed already.
func (p *pipeline) copyStored(member io.Reader, buf []byte) error {
	p.item.stored = true
	_, err := io.CopyBuffer(p, member, buf)
	return err
}

func (p *pipeline) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0 && p.err == nil; {
		room := partSize - (len(p.batch.data) - p.item.from)
		if room == 0 {
			p.endPart(false)
			continue
		}
		n := min(room, len(rest))
		p.batch.data, rest = append(p.batch.data, rest[:n]...), rest[n:]
	}
	return len(data), p.err
}

func (p *pipeline) endRecord() error {
	p.endPart(true)
	return p.err
}

func (p *pipeline) endPart(last bool) {
	it := p.item
	it.to, it.Last = len(p.batch.data), last
	it.Size += int64(it.to - it.from)
	if p.packer != nil && !it.stored {
		it.CRC = crc32.Update(it.CRC, crc32.IEEETable, p.batch.data[it.from:])
	}
	p.batch.items = append(p.batch.items, it)
	if len(p.batch.data) >= batchSize {
		p.submit()
	}
	p.item = item{Part: Part{First: true}, from: len(p.batch.data)}
	if !last {
		p.item.Part, p.item.stored = Part{CRC: it.CRC, Size: it.Size}, it.stored
	}
}

func (p *pipeline) submit() {
	b := p.batch
	p.queue.Push(func() *batch { return b.pack(p.packer) })
	if p.queue.Full() {
		p.collect()
	}
	if n := len(p.free); n > 0 {
		p.batch, p.free = p.free[n-1], p.free[:n-1]
	} else {
		p.batch = newBatch()
	}
}

func (b *batch) pack(packer Packer) *batch {
	if packer == nil {
		b.data, b.packed = b.packed, b.data
		return b
	}
	for i := range b.items {
		it := &b.items[i]
		it.Data, it.from = b.data[it.from:it.to], len(b.packed)
		if it.stored {
			b.packed = append(b.packed, it.Data...)
		} else {
			b.packed = packer.Pack(b.packed, it.Part)
		}
		it.to = len(b.packed)
	}
	return b
}

func (p *pipeline) collect() {
	b := p.queue.Pop()
	for _, it := range b.items {
		if it.grouped && p.err == nil {
			p.err = p.out.startGroup(it.domain)
		}
		if p.err == nil {
			_, p.err = p.out.Write(b.packed[it.from:it.to])
		}
	}
	b.items, b.data, b.packed = b.items[:0], b.data[:0], b.packed[:0]
	p.free = append(p.free, b)
}

func (p *pipeline) flush() error {
	for p.submit(); p.queue.Len() > 0; {
		p.collect()
	}
	return p.err
}
