package warc

import (
	"errors"
	"io"
	"io/fs"

	"github.com/go-filesystems/warc/internal/stream"
)

// A node is the root or a record, as a filesystem.DirEntry and filesystem.Stat.
type node struct {
	fs      *FS
	ordinal int
}

func (n node) entry() *entry {
	if n.ordinal == root {
		return &entry{}
	}
	return n.fs.records.entry(n.ordinal)
}

func (n node) Name() string {
	if n.ordinal == root {
		return "."
	}
	return n.fs.records.name(n.ordinal)
}

func (n node) Mode() uint16 {
	if n.ordinal == root {
		return 0o040555
	}
	return 0o100444
}

func (n node) Inode() uint64   { return uint64(n.ordinal + 2) }
func (n node) FileType() uint8 { return 8 } // DT_REG; the root is in no listing
func (n node) Size() uint64    { return uint64(n.entry().size) }
func (n node) ModTime() int64  { return n.entry().date }

// A file is the block of a record. It keeps no position: that lives in the FS,
// because NFS servers reopen a file for every read.
type file node

func (f file) Size() int64  { return node(f).entry().size }
func (f file) Close() error { return nil }

func (f file) ReadAt(p []byte, offset int64) (int, error) {
	e := node(f).entry()
	switch {
	case offset < 0:
		return 0, &fs.PathError{Op: "read", Path: node(f).Name(), Err: fs.ErrInvalid}
	case offset >= e.size:
		return 0, io.EOF
	}
	n, err := f.read(p[:min(int64(len(p)), e.size-offset)], int64(e.header)+offset)
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// read fills p from an offset in the record.
func (f file) read(p []byte, offset int64) (int, error) {
	e := node(f).entry()
	n, err := f.fs.data.ReadFull(p, e.pos+offset, stream.Point{Offset: e.member, Pos: e.pos - e.skip})
	if errors.Is(err, io.EOF) {
		err = errors.New(err.Error()) // a failure must not pass for the end of the block
	}
	return n, f.locate(err)
}

func (f file) locate(err error) error {
	if err == nil {
		return nil
	}
	return &Error{Ordinal: f.ordinal, Offset: node(f).entry().member, Err: err}
}

func (f file) readAll() ([]byte, error) {
	if f.Size() > f.fs.maxBlock {
		return nil, f.locate(largeBlock(f.Size(), f.fs.maxBlock, "OpenFile"))
	}
	block := make([]byte, f.Size()) // Open has seen that these bytes exist
	if _, err := f.read(block, int64(node(f).entry().header)); err != nil {
		return nil, err
	}
	return block, nil
}

// record reads the header again, which costs less than keeping every one.
func (f file) record() (*Record, error) {
	head := make([]byte, node(f).entry().header)
	if _, err := f.read(head, 0); err != nil {
		return nil, err
	}
	rec, size, err := cutHeader(head, tolerate)
	if err != nil || size != len(head) {
		return nil, f.locate(syntaxf("the archive has changed since it was opened"))
	}
	return rec, nil
}
