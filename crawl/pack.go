package crawl

import (
	"runtime"
	"slices"
	"sync"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/output"
	"github.com/go-filesystems/warc/internal/spool"
)

// A Packer is the compression of a file from [Options.CreateFile].
// Package ext/codecs has Packers for gzip and zstd.
type Packer interface {
	output.Packer
	// Preamble returns what the file starts with.
	Preamble() []byte
}

// hugeBlock is the size from which a Packer works on one record on all cores.
const hugeBlock = 16 << 20

// A compression turns the records of each call of Add into members, on the
// caller's goroutine and outside the lock of the file.
type compression struct {
	packer        Packer                 // may be nil
	newCompressor func() warc.Compressor // returns nil for a plain file

	busy    chan struct{} // keeps the buffers few, however many callers there are
	huge    sync.Mutex    // held by the record that has all cores
	batches sync.Pool
}

// A batch is the stored form of records that go into a file together.
type batch struct {
	members spool.Buffer
	ends    []int64 // of each record in members
	writer  *warc.Writer
}

func newCompression(newCompressor func() warc.Compressor) *compression {
	return &compression{newCompressor: newCompressor, busy: make(chan struct{}, runtime.GOMAXPROCS(0)+1)}
}

func newCompressionBy(packer Packer) *compression {
	c := newCompression(func() warc.Compressor { return &output.Compressor{Packer: packer} })
	c.packer = packer
	return c
}

// pack compresses records, and lends the result to use.
func (c *compression) pack(records []*Record, use func(*batch) error) error {
	if c.packer != nil && slices.ContainsFunc(records, isHuge) {
		return c.packOnAllCores(records, use)
	}
	c.busy <- struct{}{}
	defer func() { <-c.busy }()
	return c.packAtOnce(records, use)
}

func isHuge(r *Record) bool { return r.spilled != nil && r.spilled.Size() >= hugeBlock }

// packAtOnce is pack without the wait for its turn.
func (c *compression) packAtOnce(records []*Record, use func(*batch) error) error {
	b, ok := c.batches.Get().(*batch)
	if !ok {
		b = &batch{members: spool.Buffer{Limit: 2 * inMemory}}
		b.writer = warc.NewCompressedWriter(&b.members, c.newCompressor())
	}
	for _, r := range records {
		if err := r.Write(b.writer); err != nil {
			b.members.Reset() // the batch is dropped, since its writer may have failed for good
			return err
		}
		b.ends = append(b.ends, b.members.Size())
	}
	err := use(b)
	b.members.Reset()
	b.ends = b.ends[:0]
	c.batches.Put(b)
	return err
}

func (c *compression) packOnAllCores(records []*Record, use func(*batch) error) error {
	c.huge.Lock()
	defer c.huge.Unlock()
	b := batch{members: spool.Buffer{Limit: inMemory}}
	defer b.members.Reset()
	pipeline := output.NewPipeline(c.packer, &b.members, 0)
	b.writer = warc.NewWriter(pipeline)
	for _, r := range records {
		if err := r.Write(b.writer); err != nil {
			return err
		}
		if err := pipeline.EndRecord(); err != nil {
			return err
		}
		if err := pipeline.Flush(); err != nil {
			return err
		}
		b.ends = append(b.ends, b.members.Size())
	}
	return use(&b)
}
