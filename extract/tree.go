package extract

import (
	"hash/maphash"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-filesystems/warc/source"
)

// A key stands for a path, in less memory.
type key [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func keyOf(path string) key {
	return key{maphash.String(seeds[0], path), maphash.String(seeds[1], path)}
}

// A tree hands out paths under a folder, and creates nothing. None leads through a link,
// and no two differ only in case, so the result can be copied to any file system.
type tree struct {
	dir     string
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

func newTree(dir string, inputs *source.Source, force bool) *tree {
	return &tree{
		dir: dir, inputs: inputs, force: force,
		tried: map[key]int32{keyOf(Manifest): 1}, folders: map[key]folder{},
	}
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
	info, err := os.Lstat(filepath.Join(t.dir, path))
	if err != nil {
		return nil // any other trouble comes again when the file is created
	}
	return info
}

// enter returns the path for the folders of f, with a closing slash.
func (t *tree) enter(f *file) (path string, current folder) {
	current.existed = true
	for _, name := range f.folders {
		wanted := keyOf(path + name)
		next, known := t.folders[wanted]
		if !known {
			next = t.claimFolder(current, path, name)
			t.folders[wanted] = next
		}
		path += numbered(name, next.number) + "/"
		if !known && !next.existed {
			f.newFolders = append(f.newFolders, path)
		}
		current = next
	}
	return path, current
}

// claimFolder takes a folder that is there already, but not a link to one.
func (t *tree) claimFolder(parent folder, path, name string) folder {
	for {
		number := t.nextNumber(path, name)
		info := t.onDisk(parent, path+numbered(name, number))
		if info == nil || info.Mode().Type() == fs.ModeDir {
			return folder{number: number, existed: info != nil}
		}
	}
}

// claim gives f a path that is free, or that has a file which may be replaced.
func (t *tree) claim(f *file) {
	parent, in := t.enter(f)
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
	return t.inputs.NotInput(filepath.Join(t.dir, path)) != nil
}
