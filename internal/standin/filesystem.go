// Package filesystem stands in for github.com/go-filesystems/interface v0.3.0
// where that module cannot be downloaded. It declares only what warc uses.
// go.work selects it, so programs that import warc get the real module.
package filesystem

import (
	"io"
	"os"
)

// Filesystem is a tree of files.
type Filesystem interface {
	Close() error
	ReadFile(path string) ([]byte, error)
	ListDir(path string) ([]DirEntry, error)
	Stat(path string) (Stat, error)
	ReadLink(path string) (string, error)
	WriteFile(path string, data []byte, perm os.FileMode) error
	MkDir(path string, perm os.FileMode) error
	DeleteFile(path string) error
	DeleteDir(path string) error
	Rename(oldPath, newPath string) error
}

// DirEntry is one name in a directory.
type DirEntry interface {
	Inode() uint64
	Name() string
	FileType() uint8
}

// Stat describes a file or directory.
type Stat interface {
	Mode() uint16
	Size() uint64
	Inode() uint64
}

// Opener is a Filesystem that can read part of a file.
type Opener interface {
	OpenFile(path string) (File, error)
}

// File is an open file.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
}
