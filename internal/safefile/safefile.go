// Package safefile writes files that appear whole or not at all.
package safefile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A File has a temporary name until Commit.
type File struct {
	*os.File
	Path    string // its name after Commit
	replace bool
}

// Create starts the file at path. Unless replace is set, it fails with
// fs.ErrExist if there is one, and so does Commit.
func Create(path string, replace bool) (*File, error) {
	if info, err := os.Lstat(path); err == nil && !replace {
		return nil, exists(path)
	} else if err == nil && !info.Mode().IsRegular() && info.Mode().Type() != fs.ModeSymlink {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return CreateAs(filepath.Join(filepath.Dir(path), ".warc-"+rand.Text()[:12]+".tmp"), path, replace)
}

// CreateAs is Create with a temporary name of the caller's choice.
func CreateAs(temporary, path string, replace bool) (*File, error) {
	f, err := os.OpenFile(temporary, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, &fs.PathError{Op: "create", Path: path, Err: errors.Unwrap(err)}
	}
	return &File{f, path, replace}, nil
}

func exists(path string) error { return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist} }

// Finish syncs and closes the file. It can then be read under its temporary name.
func (f *File) Finish() error {
	if err := f.Sync(); !errors.Is(err, os.ErrClosed) {
		return errors.Join(err, f.Close())
	}
	return nil
}

// Commit finishes the file and gives it its name.
func (f *File) Commit() error {
	if err := f.Finish(); err != nil {
		return err
	}
	// Link refuses an existing name atomically, but not every file system has it.
	if !f.replace && os.Link(f.Name(), f.Path) == nil {
		return errors.Join(os.Remove(f.Name()), SyncDir(f.Path))
	}
	if _, err := os.Lstat(f.Path); err == nil && !f.replace {
		return exists(f.Path)
	}
	if err := os.Rename(f.Name(), f.Path); err != nil {
		return err
	}
	return SyncDir(f.Path)
}

// Discard removes the file, unless it was committed.
func (f *File) Discard() {
	_ = f.Close()
	_ = os.Remove(f.Name())
}

// SyncDir makes the name of the file at path durable.
func SyncDir(path string) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	_ = dir.Sync() // Windows and some network file systems have no such thing
	return dir.Close()
}
