package warc

import (
	"io"
	"io/fs"
	"time"
)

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

type ioFile struct {
	*io.SectionReader
	info info
}

func (f ioFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f ioFile) Close() error               { return nil }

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
