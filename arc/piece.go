package arc

import (
	"io"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/spool"
)

// A place is where something starts.
type place struct {
	pos          int64 // in the uncompressed file
	offset, skip int64 // as in warc.Position
	members      int64 // the stream's count of them there
}

// A piece is a record, or the bytes between two. The pieces of a file leave nothing out.
type piece struct {
	place
	line    line // zero for bytes between records
	block   *spool.Buffer
	closed  bool  // an LF follows the block
	garbage bool  // of bytes between records: they are not all line ends
	stored  int64 // length in the file, if it shares no member
	spans   int   // how many members it is in
}

func (p *piece) isRecord() bool { return p.line.text != "" }

// size returns the piece's length in the uncompressed file.
func (p *piece) size() int64 {
	n := p.block.Size()
	if p.isRecord() {
		n += int64(len(p.line.text)) + 1
	}
	if p.closed {
		n++
	}
	return n
}

func (p *piece) position(ordinal int) warc.Position {
	return warc.Position{
		Ordinal: ordinal, Offset: p.offset, Skip: p.skip,
		Length: p.stored, Members: p.spans, Shared: p.spans > 0 && p.stored == 0,
	}
}

// start returns the first n bytes of the block, or all of a shorter one.
func (p *piece) start(n int) []byte {
	b, inMemory := p.block.Bytes()
	if !inMemory {
		b, _ = p.open(nil, 0).Peek(n) // an error comes again when the block is read
	}
	return b[:min(len(b), n)]
}

// open returns a reader of head, then the block from an offset on.
func (p *piece) open(head []byte, offset int64) *spool.Peeker {
	if b, inMemory := p.block.Bytes(); inMemory && head == nil {
		return spool.NewPeeker(b[offset:], nil)
	}
	return spool.NewPeeker(head, io.NewSectionReader(p.block.Reader(), offset, p.block.Size()-offset))
}

// A record is a WARC record that has been made of a piece.
type record struct {
	header warc.Header
	from   *piece
	block  *spool.Peeker
	size   int64
}

// record returns a record whose block is that of p.
func (p *piece) record(h warc.Header) record {
	return record{header: h, from: p, block: p.open(nil, 0), size: p.block.Size()}
}
