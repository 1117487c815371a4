package cdx

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/go-filesystems/warc/ext/codecs"
	"github.com/go-filesystems/warc/internal/ordered"
	"github.com/go-filesystems/warc/internal/output"
	"github.com/go-filesystems/warc/source"
)

// A Block is a gzip member of a ZipNum shard.
type Block struct {
	First          string // the "KEY TIMESTAMP" of its first line
	Offset, Length int64  // among all that the BlockWriter has made
	Data           []byte // as stored
}

// A BlockWriter compresses sorted lines in blocks, on all cores.
type BlockWriter struct {
	// W, if set, takes the blocks.
	W io.Writer
	// Lines is how many a block has, unless they are very long; 0 means 1000.
	Lines int
	// OnBlock, if set, is called with each block in order, once that is written.
	OnBlock func(Block) error

	packer output.Packer
	queue  *ordered.Queue[Block]
	offset int64

	// The block being filled:
	text  []byte
	first string
	lines int
}

// WriteLine adds a line, which has no LF.
func (w *BlockWriter) WriteLine(line []byte) error {
	if w.lines == 0 {
		w.first = string(headOf(line))
	}
	w.text = append(w.text, line...)
	w.text = append(w.text, '\n')
	w.lines++
	if w.lines < cmp.Or(w.Lines, 1000) && len(w.text) < 2*maxRead {
		return nil
	}
	w.endBlock()
	for w.queue.Full() {
		if err := w.write(w.queue.Pop()); err != nil {
			return err
		}
	}
	return nil
}

func (w *BlockWriter) endBlock() {
	if w.queue == nil {
		w.packer, w.queue = codecs.Gzip(), ordered.New[Block](0)
	}
	packer, text, first := w.packer, w.text, w.first
	w.queue.Push(func() Block { return Block{First: first, Data: output.Pack(nil, packer, text)} })
	w.text, w.lines = make([]byte, 0, len(text)+len(text)/8), 0
}

func (w *BlockWriter) write(b Block) error {
	b.Offset, b.Length = w.offset, int64(len(b.Data))
	w.offset += b.Length
	if w.W != nil {
		if _, err := w.W.Write(b.Data); err != nil {
			return err
		}
	}
	if w.OnBlock == nil {
		return nil
	}
	return w.OnBlock(b)
}

// Flush ends the last block, and writes all that are left.
func (w *BlockWriter) Flush() error {
	if w.lines > 0 {
		w.endBlock()
	}
	for w.queue != nil && w.queue.Len() > 0 {
		if err := w.write(w.queue.Pop()); err != nil {
			return err
		}
	}
	return nil
}

func (o Options) writeZipNum(ctx context.Context, src *source.Source, folder string) error {
	o.Format = CDXJ
	z := &zipNumWriter{folder: folder, shardSize: cmp.Or(o.ShardSize, 1<<30)}
	z.set = output.Set{Replace: o.Force, Guard: func(path string) error { return notArchive(ctx, src, path) }}
	defer z.set.Discard()
	if err := z.start(); err != nil {
		return err
	}
	b := o.NewBuilder()
	defer b.Close()
	if err := o.Lines(ctx, src, b.addLine); err != nil {
		return err
	}
	blocks := &BlockWriter{Lines: o.BlockLines, OnBlock: z.add}
	if err := b.Sorted(ctx, blocks.WriteLine); err != nil {
		return err
	}
	if err := blocks.Flush(); err != nil {
		return err
	}
	return z.commit()
}

// A zipNumWriter spreads blocks over shards, and lists them.
type zipNumWriter struct {
	folder    string
	shardSize int64

	set                output.Set
	summary, locations *output.File
	blocks, shards     int

	shard  *output.File
	offset int64 // in shard
}

func (z *zipNumWriter) start() (err error) {
	if err := z.set.MkdirAll(z.folder); err != nil {
		return err
	}
	// The first file of a Set appears last.
	if z.summary, err = z.set.Create(filepath.Join(z.folder, "cluster.idx")); err != nil {
		return err
	}
	z.locations, err = z.set.Create(filepath.Join(z.folder, "cluster.loc"))
	return err
}

func shardName(number int) string { return fmt.Sprintf("cdx-%05d.gz", number) }

func (z *zipNumWriter) add(b Block) error {
	if z.shard == nil || z.offset+b.Length > z.shardSize {
		if err := z.nextShard(); err != nil {
			return err
		}
	}
	if _, err := z.shard.Write(b.Data); err != nil {
		return err
	}
	z.blocks++
	name := shardName(z.shards - 1)
	_, err := fmt.Fprintf(z.summary, "%s\t%s\t%d\t%d\t%d\n", b.First, name, z.offset, b.Length, z.blocks)
	z.offset += b.Length
	return err
}

func (z *zipNumWriter) nextShard() (err error) {
	if z.shard != nil {
		if err := z.shard.Finish(); err != nil {
			return err
		}
	}
	name := shardName(z.shards)
	if z.shard, err = z.set.Create(filepath.Join(z.folder, name)); err != nil {
		return err
	}
	z.shards, z.offset = z.shards+1, 0
	_, err = fmt.Fprintf(z.locations, "%s\t%s\n", name, name)
	return err
}

// commit also removes the further shards of an older index.
func (z *zipNumWriter) commit() error {
	for number, found := z.shards, true; found; number++ {
		var err error
		if found, err = z.set.Obsolete(filepath.Join(z.folder, shardName(number))); err != nil {
			return err
		}
	}
	_, err := z.set.Commit()
	return err
}
