package warc

import (
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"strings"

	filesystem "github.com/go-filesystems/interface"

	"github.com/go-filesystems/warc/internal/stream"
)

// An FS shows an archive as one read-only directory. Each record is a file
// named <ordinal>-<type>[-<tail of its URI>] that holds the record's block.
// An FS is safe for concurrent use.
type FS struct {
	data     *stream.Random
	records  catalog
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
			for i := e.Ordinal - e.Suspect; i < min(e.Ordinal, f.records.count); i++ {
				f.records.entry(i).header = 0
			}
			f.records.add(entry{}, nil)
			report(e)
		}
	}
	reader, err := o.NewReader(io.NewSectionReader(r, 0, size))
	if err != nil {
		return nil, err
	}
	f.data = stream.NewRandom(reader.s, r, size)
	for {
		rec, err := reader.NextHeader()
		if err == io.EOF {
			f.data.Seal()
			return f, nil
		} else if err != nil {
			return nil, err
		}
		at, header := reader.at, len(reader.head)
		e := entry{pos: reader.s.Pos() - int64(header), member: at.Offset, skip: at.Skip, size: at.Size, header: uint32(header)}
		if date, err := rec.Date(); err == nil {
			e.date = date.Unix()
		}
		if reader.Finish() == nil {
			f.records.add(e, rec)
		}
	}
}

// Names returns the names of the records, in file order.
func (f *FS) Names() []string {
	names := make([]string, 0, f.records.count)
	for i := range f.records.ordinals {
		names = append(names, f.records.name(i))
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
	if rec.Block, err = file.readAll(); err != nil {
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
	if n, err := f.lookUp("list", path); err != nil {
		return nil, err
	} else if n.ordinal != root {
		return nil, wrongKind("list", path, "not a directory")
	}
	return list(f, func(n *node) filesystem.DirEntry { return n }), nil
}

func list[T any](f *FS, as func(*node) T) []T {
	nodes, entries := make([]node, f.records.count), make([]T, 0, f.records.count)
	for i := range f.records.ordinals {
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

func (f *FS) lookUp(op, name string) (node, error) {
	clean := path.Clean("/" + name)[1:]
	if clean == "" {
		return node{f, root}, nil
	}
	first, _, nested := strings.Cut(clean, "/")
	ordinal, ok := f.records.find(first)
	switch {
	case !ok:
		return node{}, &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
	case nested:
		return node{}, &fs.PathError{Op: op, Path: name, Err: fmt.Errorf("%w (not a directory: %w)", fs.ErrNotExist, fs.ErrInvalid)}
	}
	return node{f, ordinal}, nil
}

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
