package output

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// A Set is the files of one job, which all appear at its end or not at all.
//
// No file system renames several files at once, so Commit orders its steps to
// leave nothing that looks whole if the process is killed between two of them.
// It first hides every older file that the set replaces, so that old and new
// are never seen together. It then shows the new ones from last to first: a
// numbered output lacks its first piece until it has all the others.
type Set struct {
	// Replace lets the files take the place of older ones.
	Replace bool
	// Guard, if set, can refuse a path that is about to be written or removed, such as an input's.
	Guard func(path string) error

	files    []*File
	obsolete []string
	folders  []string // that MkdirAll made, outermost first
}

// Check returns the error that Create would, if something is in the way of a file at path.
func (s *Set) Check(path string) error {
	if s.Guard != nil {
		if err := s.Guard(path); err != nil {
			return err
		}
	}
	return mayWrite(path, s.Replace)
}

// Create adds a file to the set. The caller may Finish it, and leaves the rest to the Set.
func (s *Set) Create(path string) (*File, error) {
	if err := s.Check(path); err != nil {
		return nil, err
	}
	f, err := CreateAs(hiddenName(filepath.Dir(path)), path, s.Replace)
	if err != nil {
		return nil, err
	}
	s.files = append(s.files, f)
	return f, nil
}

// Obsolete says that a file at path, if there is one, would pass for a part of
// the set. Commit removes it. Without Replace, it is an error that matches fs.ErrExist.
func (s *Set) Obsolete(path string) (found bool, _ error) {
	if !isThere(path) {
		return false, nil
	}
	if err := s.Check(path); err != nil {
		return true, err
	}
	s.obsolete = append(s.obsolete, path)
	return true, nil
}

// MkdirAll makes a folder and its parents. Discard removes those that it made.
func (s *Set) MkdirAll(dir string) error {
	dir = filepath.Clean(dir)
	if isThere(dir) {
		return nil
	}
	if parent := filepath.Dir(dir); parent != dir {
		if err := s.MkdirAll(parent); err != nil {
			return err
		}
	}
	err := os.Mkdir(dir, 0o777)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err == nil {
		s.folders = append(s.folders, dir)
	}
	return err
}

// Files returns the files in the order of their creation.
func (s *Set) Files() []*File { return s.files }

// Commit gives every file its name, and returns the names. If it cannot give
// them all, it puts the older files back.
func (s *Set) Commit() ([]string, error) {
	var paths []string
	for _, f := range s.files {
		if err := f.Finish(); err != nil {
			return nil, err
		}
		paths = append(paths, f.Path)
	}
	older := s.obsolete
	// A file that is alone replaces the older one in a single step.
	if s.Replace && len(paths)+len(older) > 1 {
		older = slices.Concat(paths, older)
	}
	hidden, err := hide(older)
	if err == nil {
		err = s.show()
	}
	if err != nil {
		s.rollBack(hidden)
		return nil, err
	}
	changed := slices.Concat(paths, s.obsolete, s.folders)
	s.folders = nil
	for _, h := range hidden {
		err = errors.Join(err, os.Remove(h.temporary))
	}
	return paths, errors.Join(err, syncDirs(changed))
}

// A hiddenFile is an older file that is out of the way, and can still be put back.
type hiddenFile struct{ path, temporary string }

func hide(paths []string) (hidden []hiddenFile, _ error) {
	for _, path := range paths {
		if !isThere(path) {
			continue
		}
		if err := mayWrite(path, true); err != nil {
			return hidden, err
		}
		h := hiddenFile{path, hiddenName(filepath.Dir(path))}
		if err := os.Rename(h.path, h.temporary); err != nil {
			return hidden, err
		}
		hidden = append(hidden, h)
	}
	return hidden, nil
}

func (s *Set) show() error {
	for _, f := range slices.Backward(s.files) {
		f.replace = f.replace && len(s.files) == 1 // or two names that the file system takes for one would lose a file
		if err := f.place(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) rollBack(hidden []hiddenFile) {
	for _, f := range s.files {
		if f.placed {
			_ = os.Remove(f.Path)
		}
	}
	for _, h := range slices.Backward(hidden) {
		_ = os.Rename(h.temporary, h.path)
	}
}

// syncDirs makes the names durable, with one call for each folder.
func syncDirs(paths []string) error {
	synced := map[string]bool{}
	for _, path := range paths {
		if dir := filepath.Dir(path); !synced[dir] {
			synced[dir] = true
			if err := SyncDir(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// Discard removes all that was made and not committed.
func (s *Set) Discard() {
	for _, f := range s.files {
		f.Discard()
	}
	for _, dir := range slices.Backward(s.folders) {
		_ = os.Remove(dir) // it stays if somebody else has put a file there
	}
}
