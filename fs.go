package warc

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"strings"
	"time"

	filesystem "github.com/go-filesystems/interface"

	"github.com/go-filesystems/warc/internal/catalog"
	"github.com/go-filesystems/warc/internal/stream"
)

// An FS shows an archive as one read-only directory. Each record is a file
// named <ordinal>-<type>[-<tail of its URI>] that holds the record's block.
// An FS is safe for concurrent use.
type FS struct {
	data     *stream.Random
	records  catalog.Catalog
	maxBlock int64
}

var (
	_ filesystem.Filesystem = (*FS)(nil)
	_ filesystem.Opener     = (*FS)(nil)
)

// root stands for the directory where an ordinal is expected.
const root = -1

// OpenReader is [Open] in the form that go-filesystems programs expect of a driver.
func OpenReader(r io.ReaderAt, size int64) (filesystem.Filesystem, error) {
	f, err := Open(r, size)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Open lists the records of a plain or gzip archive. Of a plain one it reads
// only headers and trailers; a compressed one is inflated and verified once.
// A negative size means unknown. The caller closes r, after the FS.
func Open(r io.ReaderAt, size int64) (*FS, error) { return Options{}.Open(r, size) }

// Open is like the function [Open], with these settings.
// With OnDamage, damaged and suspect records are left out.
func (o Options) Open(r io.ReaderAt, size int64) (*FS, error) {
	if size < 0 {
		size = math.MaxInt64
	}
	f := &FS{maxBlock: o.maxBlock()}
	if report := o.OnDamage; report != nil {
		o.OnDamage = func(e *Error) {
			f.leaveOut(e)
			report(e)
		}
	}
	reader, err := o.NewReader(io.NewSectionReader(r, 0, size))
	if err != nil {
		return nil, err
	}
	f.data = stream.NewRandom(reader.s, r, size)
	if err := f.addAll(reader); err != nil {
		return nil, err
	}
	f.data.Seal()
	return f, nil
}

// addAll puts the records of r in the catalog.
func (f *FS) addAll(r *Reader) error {
	for {
		rec, err := r.NextHeader()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		e := catalog.Entry{
			Pos:        r.s.Pos() - int64(len(r.head)),
			Member:     r.at.Offset,
			Skip:       r.at.Skip,
			Size:       r.at.Size,
			HeaderSize: uint32(len(r.head)),
		}
		if date, err := rec.Date(); err == nil {
			e.Date = date.Unix()
		}
		if r.Finish() != nil {
			continue // NextHeader returns the error, unless reading goes on
		}
		f.records.Add(e, rec.Header.Get(HeaderType), rec.TargetURI())
	}
}

// leaveOut drops the records that damage casts doubt on, and passes over the damaged one.
func (f *FS) leaveOut(e *Error) {
	for i := e.Ordinal - e.Suspect; i < min(e.Ordinal, f.records.Len()); i++ {
		f.records.Lose(i)
	}
	f.records.AddLost()
}

// Names returns the names of the records, in file order.
func (f *FS) Names() []string {
	names := make([]string, 0, f.records.Len())
	for i := range f.records.Ordinals() {
		names = append(names, f.records.Name(i))
	}
	return names
}

// Header returns the header of the named record.
func (f *FS) Header(name string) (Header, error) {
	file, err := f.open("header", name)
	if err != nil {
		return nil, err
	}
	rec, err := file.record()
	if err != nil {
		return nil, err
	}
	return rec.Header, nil
}

// Record returns the named record with its block.
func (f *FS) Record(name string) (*Record, error) {
	file, err := f.open("record", name)
	if err != nil {
		return nil, err
	}
	rec, err := file.record()
	if err != nil {
		return nil, err
	}
	rec.Block, err = file.readAll()
	if err != nil {
		return nil, err
	}
	return rec, nil
}

// ReadFile returns the block of a record.
func (f *FS) ReadFile(path string) ([]byte, error) {
	file, err := f.open("read", path)
	if err != nil {
		return nil, err
	}
	return file.readAll()
}

// OpenFile opens the block of a record, to read any range of it.
func (f *FS) OpenFile(path string) (filesystem.File, error) {
	file, err := f.open("open", path)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// ListDir lists the root, in file order.
func (f *FS) ListDir(path string) ([]filesystem.DirEntry, error) {
	n, err := f.lookUp("list", path)
	if err != nil {
		return nil, err
	}
	if n.ordinal != root {
		return nil, wrongKind("list", path, "not a directory")
	}
	return list(f, func(n *node) filesystem.DirEntry { return n }), nil
}

// list returns the nodes of all records, which take one allocation, as entries of some kind.
func list[T any](f *FS, as func(*node) T) []T {
	nodes, entries := make([]node, f.records.Len()), make([]T, 0, f.records.Len())
	for i := range f.records.Ordinals() {
		nodes[i] = node{f, i}
		entries = append(entries, as(&nodes[i]))
	}
	return entries
}

// Stat describes the root or a record. The result also has a method
// ModTime() int64, which gives the record's date in Unix seconds.
func (f *FS) Stat(path string) (filesystem.Stat, error) {
	n, err := f.lookUp("stat", path)
	if err != nil {
		return nil, err
	}
	return n, nil
}

// ReadLink fails, because an archive has no links.
func (f *FS) ReadLink(path string) (string, error) {
	if _, err := f.lookUp("readlink", path); err != nil {
		return "", err
	}
	return "", wrongKind("readlink", path, "not a symbolic link")
}

// Close does nothing: the source is the caller's to close.
func (f *FS) Close() error { return nil }

// WriteFile returns ErrReadOnly.
func (f *FS) WriteFile(string, []byte, os.FileMode) error { return ErrReadOnly }

// MkDir returns ErrReadOnly.
func (f *FS) MkDir(string, os.FileMode) error { return ErrReadOnly }

// DeleteFile returns ErrReadOnly.
func (f *FS) DeleteFile(string) error { return ErrReadOnly }

// DeleteDir returns ErrReadOnly.
func (f *FS) DeleteDir(string) error { return ErrReadOnly }

// Rename returns ErrReadOnly.
func (f *FS) Rename(_, _ string) error { return ErrReadOnly }

// lookUp finds the root or a record, for an operation that an error names.
func (f *FS) lookUp(op, name string) (node, error) {
	clean := path.Clean("/" + name)[1:]
	if clean == "" {
		return node{f, root}, nil
	}
	first, _, nested := strings.Cut(clean, "/")
	ordinal, ok := f.records.Find(first)
	switch {
	case !ok:
		return node{}, &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
	case nested:
		err := fmt.Errorf("%w (not a directory: %w)", fs.ErrNotExist, fs.ErrInvalid)
		return node{}, &fs.PathError{Op: op, Path: name, Err: err}
	}
	return node{f, ordinal}, nil
}

// open is lookUp for an operation that needs a record.
func (f *FS) open(op, path string) (file, error) {
	n, err := f.lookUp(op, path)
	if err == nil && n.ordinal == root {
		err = wrongKind(op, path, "is a directory")
	}
	return file(n), err
}

func wrongKind(op, path, text string) error {
	return &fs.PathError{Op: op, Path: path, Err: &fault{text: text, kind: fs.ErrInvalid}}
}

// A node is the root or a record, as a filesystem.DirEntry and filesystem.Stat.
type node struct {
	fs      *FS
	ordinal int
}

func (n node) entry() *catalog.Entry {
	if n.ordinal == root {
		return &catalog.Entry{}
	}
	return n.fs.records.Entry(n.ordinal)
}

func (n node) Name() string {
	if n.ordinal == root {
		return "."
	}
	return n.fs.records.Name(n.ordinal)
}

func (n node) Mode() uint16 {
	if n.ordinal == root {
		return 0o040555
	}
	return 0o100444
}

func (n node) Inode() uint64   { return uint64(n.ordinal + 2) }
func (n node) FileType() uint8 { return 8 } // DT_REG; the root is in no listing
func (n node) Size() uint64    { return uint64(n.entry().Size) }
func (n node) ModTime() int64  { return n.entry().Date }

// A file is the block of a record. It keeps no position: that lives in the FS,
// because NFS servers reopen a file for every read.
type file node

func (f file) entry() *catalog.Entry { return node(f).entry() }

func (f file) Size() int64  { return f.entry().Size }
func (f file) Close() error { return nil }

func (f file) ReadAt(p []byte, offset int64) (int, error) {
	e := f.entry()
	switch {
	case offset < 0:
		return 0, &fs.PathError{Op: "read", Path: node(f).Name(), Err: fs.ErrInvalid}
	case offset >= e.Size:
		return 0, io.EOF
	}
	n, err := f.read(p[:min(int64(len(p)), e.Size-offset)], int64(e.HeaderSize)+offset)
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// read fills p from an offset in the record.
func (f file) read(p []byte, offset int64) (int, error) {
	e := f.entry()
	n, err := f.fs.data.ReadFull(p, e.Pos+offset, stream.Point{Offset: e.Member, Pos: e.Pos - e.Skip})
	if errors.Is(err, io.EOF) {
		err = errors.New(err.Error()) // a failure must not pass for the end of the block
	}
	return n, f.locate(err)
}

func (f file) locate(err error) error {
	if err == nil {
		return nil
	}
	return &Error{Ordinal: f.ordinal, Offset: f.entry().Member, Err: err}
}

func (f file) readAll() ([]byte, error) {
	if f.Size() > f.fs.maxBlock {
		return nil, f.locate(largeBlock(f.Size(), f.fs.maxBlock, "OpenFile"))
	}
	block := make([]byte, f.Size()) // Open has seen that these bytes exist
	if _, err := f.read(block, int64(f.entry().HeaderSize)); err != nil {
		return nil, err
	}
	return block, nil
}

// record reads the header again, which costs less than keeping every one.
func (f file) record() (*Record, error) {
	head := make([]byte, f.entry().HeaderSize)
	if _, err := f.read(head, 0); err != nil {
		return nil, err
	}
	rec, size, err := cutHeader(head, tolerate)
	if err != nil || size != len(head) {
		return nil, f.locate(syntaxf("the archive has changed since it was opened"))
	}
	return rec, nil
}

// IOFS returns the same view as an [fs.FS], for fs.WalkDir, http.FileServerFS and the like.
func (f *FS) IOFS() fs.FS { return ioFS{f} }

type ioFS struct{ fs *FS }

func (f ioFS) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	n, err := f.fs.lookUp("open", name)
	switch {
	case err != nil:
		return nil, err
	case n.ordinal == root:
		return &ioDir{info: info(n)}, nil
	}
	return ioFile{io.NewSectionReader(file(n), 0, file(n).Size()), info(n)}, nil
}

// info is a node as an fs.FileInfo and fs.DirEntry.
type info node

func (i info) Name() string               { return node(i).Name() }
func (i info) Size() int64                { return file(i).Size() }
func (i info) ModTime() time.Time         { return time.Unix(node(i).ModTime(), 0).UTC() }
func (i info) IsDir() bool                { return i.ordinal == root }
func (i info) Sys() any                   { return nil }
func (i info) Type() fs.FileMode          { return i.Mode().Type() }
func (i info) Info() (fs.FileInfo, error) { return i, nil }

func (i info) Mode() fs.FileMode {
	if i.IsDir() {
		return fs.ModeDir | 0o555
	}
	return 0o444
}

// An ioFile is a record as an fs.File.
type ioFile struct {
	*io.SectionReader
	info info
}

func (f ioFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f ioFile) Close() error               { return nil }

// An ioDir is the root as an fs.ReadDirFile.
type ioDir struct {
	info   info
	unread []fs.DirEntry // nil until the first ReadDir
}

func (d *ioDir) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *ioDir) Close() error               { return nil }
func (d *ioDir) Read([]byte) (int, error)   { return 0, wrongKind("read", ".", "is a directory") }

func (d *ioDir) ReadDir(n int) ([]fs.DirEntry, error) {
	if d.unread == nil {
		d.unread = list(d.info.fs, func(n *node) fs.DirEntry { return (*info)(n) })
	}
	if n > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.unread) {
		n = len(d.unread)
	}
	entries := d.unread[:n:n]
	d.unread = d.unread[n:]
	return entries, nil
}
