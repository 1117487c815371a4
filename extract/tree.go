package extract

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A key stands for a path.
type key [16]byte

func keyOf(path string) key {
	sum := sha256.Sum256([]byte(path))
	return key(sum[:16])
}

// A tree hands out names under a root. No two differ only in case, so the
// result can be copied to any file system.
type tree struct {
	root  *os.Root
	force bool
	taken map[key]int32 // by path in lower case: how many names have been tried for it
	dirs  map[key]int32 // by the path wanted: the number that it got

	// The folder used last, because neighbours in a crawl mostly share it.
	wanted []string
	path   string
	dir    *os.Root
}

// claim calls create with numbered forms of name until one is free.
func (t *tree) claim(parent, name string, create func(name string) error) (int, error) {
	first := keyOf(strings.ToLower(parent + name))
	for {
		t.taken[first]++
		n := int(t.taken[first])
		if n > 1 {
			k := keyOf(strings.ToLower(parent + numbered(name, n)))
			if t.taken[k] > 0 {
				continue
			}
			t.taken[k] = 1
		}
		if err := create(numbered(name, n)); !errors.Is(err, fs.ErrExist) {
			return n, err
		}
	}
}

// enter makes the folders, and opens the last.
func (t *tree) enter(wanted []string) (err error) {
	if t.dir != nil && slices.Equal(wanted, t.wanted) {
		return nil
	}
	t.leave()
	t.path = ""
	for _, name := range wanted {
		k := keyOf(t.path + name)
		if t.dirs[k] == 0 {
			n, err := t.claim(t.path, name, func(name string) error { return t.mkdir(t.path + name) })
			if err != nil {
				return err
			}
			t.dirs[k] = int32(n)
		}
		t.path += numbered(name, int(t.dirs[k])) + "/"
	}
	t.wanted = wanted
	t.dir, err = t.root.OpenRoot(t.path[:len(t.path)-1])
	return err
}

// mkdir accepts a folder that is there already, but not a link to one.
func (t *tree) mkdir(path string) error {
	err := t.root.Mkdir(path, 0o777)
	if err != nil {
		if info, statErr := t.root.Lstat(path); statErr == nil && info.IsDir() {
			return nil
		} else if statErr == nil {
			return fs.ErrExist
		}
	}
	return err
}

// create makes a new file in the folder that was entered.
func (t *tree) create(wanted string) (f *os.File, name string, err error) {
	n, err := t.claim(t.path, wanted, func(name string) (err error) {
		f, err = createIn(t.dir, name, t.force)
		return err
	})
	return f, numbered(wanted, n), err
}

// createIn never writes into a file that exists, which may be linked from elsewhere.
func createIn(dir *os.Root, name string, replace bool) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	f, err := dir.OpenFile(name, flags, 0o666)
	if err == nil {
		return f, nil
	}
	info, statErr := dir.Lstat(name)
	switch {
	case statErr != nil:
		return nil, err
	case replace && !info.IsDir() && dir.Remove(name) == nil:
		return dir.OpenFile(name, flags, 0o666)
	}
	return nil, &fs.PathError{Op: "create", Path: filepath.Join(dir.Name(), name), Err: fs.ErrExist}
}

func (t *tree) leave() {
	if t.dir != nil {
		_ = t.dir.Close()
		t.dir = nil
	}
}
