package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// ErrIsInput is matched by the error for an output that would replace an input.
var ErrIsInput = errors.New("is an input, and is never overwritten")

// Protect makes more files count as inputs, such as those that an index has
// ruled out. The function is called only when a job is about to replace a file.
func (s *Source) Protect(files func() ([]*File, error)) { s.protected = append(s.protected, files) }

// NotInput fails if path, which is about to be written or removed, is an input.
func (s *Source) NotInput(path string) error {
	existing, err := os.Stat(path)
	if err != nil {
		return nil //nolint:nilerr // what does not exist is no input
	}
	inputs, err := s.localInputs()
	if err != nil {
		return fmt.Errorf("cannot tell whether %s is an input: %w", path, err)
	}
	if inputs.has(existing) {
		return fmt.Errorf("%s %w", path, ErrIsInput)
	}
	return nil
}

// An inputSet tells whether a file is one of many, under whatever name.
type inputSet struct {
	// What it was made from.
	files     []*File
	protected int

	byInode map[uint64][]fs.FileInfo
}

func (s *inputSet) has(file fs.FileInfo) bool {
	return slices.ContainsFunc(s.byInode[inode(file)], func(input fs.FileInfo) bool { return os.SameFile(input, file) })
}

func (s *inputSet) add(f *File) {
	for f.Parent != nil {
		f = f.Parent
	}
	info, err := os.Stat(f.Name)
	if f.Name == "-" {
		info, err = os.Stdin.Stat()
	}
	if err == nil && !s.has(info) {
		s.byInode[inode(info)] = append(s.byInode[inode(info)], info)
	}
}

// localInputs looks at the inputs once, since a job may replace thousands of files.
func (s *Source) localInputs() (*inputSet, error) {
	s.cache.listing.Lock()
	defer s.cache.listing.Unlock()
	known := s.cache.inputs
	if known != nil && known.protected == len(s.protected) && isSameSlice(known.files, s.Files) {
		return known, nil
	}
	inputs := &inputSet{files: s.Files, protected: len(s.protected), byInode: map[uint64][]fs.FileInfo{}}
	for _, f := range s.Files {
		inputs.add(f)
	}
	for _, list := range s.protected {
		files, err := list()
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			inputs.add(f)
		}
	}
	s.cache.inputs = inputs
	return inputs, nil
}

// isSameSlice takes constant time, however many files there are.
func isSameSlice(a, b []*File) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }
