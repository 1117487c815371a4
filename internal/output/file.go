// Package output writes the files of a job.
//
// A [File] appears whole or not at all, and the files of a [Set] appear
// together. A [Series] spreads groups of records over files of a limited size.
// A [Packer] compresses records: [Pack] and a [Compressor] run it on the
// caller's goroutine, and a [Pipeline] on all cores.
package output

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
	Path string // its name after Commit

	replace   bool
	finished  bool
	finishErr error
	placed    bool // it has left its temporary name
}

// Create starts the file at path. Unless replace is set, it fails with
// fs.ErrExist if there is one, and so does Commit.
func Create(path string, replace bool) (*File, error) {
	return CreateAs(hiddenName(filepath.Dir(path)), path, replace)
}

// CreateAs is Create with a temporary name of the caller's choice.
func CreateAs(temporary, path string, replace bool) (*File, error) {
	if err := mayWrite(path, replace); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(temporary, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, &fs.PathError{Op: "create", Path: path, Err: errors.Unwrap(err)}
	}
	return &File{File: f, Path: path, replace: replace}, nil
}

// hiddenName returns a new name in dir that nobody takes for an archive.
func hiddenName(dir string) string {
	return filepath.Join(dir, ".warc-"+rand.Text()[:12]+".tmp")
}

func isThere(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// mayWrite returns an error if something at path stands in the way of a new file.
func mayWrite(path string, replace bool) error {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return nil //nolint:nilerr // nothing is there, or creating the file will tell what is wrong
	case !replace:
		return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	case !info.Mode().IsRegular() && info.Mode().Type() != fs.ModeSymlink:
		return fmt.Errorf("%s is not a regular file", path)
	}
	return nil
}

// Finish syncs and closes the file. It can then be read under its temporary
// name. A second call returns what the first did.
func (f *File) Finish() error {
	if !f.finished {
		f.finished = true
		f.finishErr = errors.Join(f.Sync(), f.Close())
	}
	return f.finishErr
}

// Commit finishes the file and gives it its name.
func (f *File) Commit() error {
	if err := f.Finish(); err != nil {
		return err
	}
	if err := f.place(); err != nil {
		return err
	}
	return SyncDir(f.Path)
}

// place moves the finished file to its name.
func (f *File) place() error {
	// Link refuses an existing name atomically, but not every file system has it.
	if !f.replace && os.Link(f.Name(), f.Path) == nil {
		f.placed = true
		return os.Remove(f.Name())
	}
	if err := mayWrite(f.Path, f.replace); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), f.Path); err != nil {
		return err
	}
	f.placed = true
	return nil
}

// Discard removes the file, unless it was committed.
func (f *File) Discard() {
	_ = f.Close()
	if !f.placed {
		_ = os.Remove(f.Name())
	}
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
