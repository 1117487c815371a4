package extract

import (
	"crypto/sha256"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-filesystems/warc/source"
)

// A key stands for a path, in less memory.
type key [16]byte

func keyOf(path string) key {
	sum := sha256.Sum256([]byte(path))
	return key(sum[:16])
}

// A tree hands out paths under a root, and creates nothing. No two differ
// only in case, so the result can be copied to any file system.
type tree struct {
	root    *os.Root
	inputs  *source.Source
	force   bool
	tried   map[key]int32 // by path in lower case: how many names have been tried for it
	folders map[key]folder
}

// A folder is what became of a path that was wanted for one.
type folder struct {
	number  int32
	existed bool // before the job, so that it may hold names that the tree has not handed out
}

func newTree(root *os.Root, inputs *source.Source, force bool) *tree {
	return &tree{root: root, inputs: inputs, force: force, tried: map[key]int32{keyOf(Manifest): 1}, folders: map[key]folder{}}
}

// nextNumber returns the number of a form of name that has not been handed out.
func (t *tree) nextNumber(parent, name string) int32 {
	first := keyOf(strings.ToLower(parent + name))
	for {
		t.tried[first]++
		n := t.tried[first]
		if n == 1 {
			return n
		}
		other := keyOf(strings.ToLower(parent + numbered(name, n)))
		if t.tried[other] == 0 {
			t.tried[other] = 1
			return n
		}
	}
}

// onDisk returns what is at a path, or nil.
func (t *tree) onDisk(parent folder, path string) fs.FileInfo {
	if !parent.existed {
		return nil
	}
	info, err := t.root.Lstat(path)
	if err != nil {
		return nil // any other trouble comes again when the file is created
	}
	return info
}

// enter returns the path for the folders, with a closing slash.
// It takes a folder that is there already, but not a link to one.
func (t *tree) enter(names []string) (path string, current folder) {
	current.existed = true
	for _, name := range names {
		wanted := keyOf(path + name)
		next, known := t.folders[wanted]
		for !known {
			next.number = t.nextNumber(path, name)
			info := t.onDisk(current, path+numbered(name, next.number))
			next.existed = info != nil
			known = info == nil || info.IsDir()
			t.folders[wanted] = next
		}
		path += numbered(name, next.number) + "/"
		current = next
	}
	return path, current
}

// claim gives f a path that is free, or that has a file which may be replaced.
func (t *tree) claim(f *file) {
	parent, in := t.enter(f.folders)
	for {
		f.Path = parent + numbered(f.name, t.nextNumber(parent, f.name))
		info := t.onDisk(in, f.Path)
		f.replaces = info != nil
		if info == nil || t.force && !info.IsDir() && !t.isInput(f.Path) {
			return
		}
	}
}

func (t *tree) isInput(path string) bool {
	return t.inputs.NotInput(filepath.Join(t.root.Name(), path)) != nil
}
