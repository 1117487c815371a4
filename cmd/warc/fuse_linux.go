package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/go-filesystems/warc"
)

var errNoFUSE error

// serveFUSE mounts fsys on dir until ctx is done or someone unmounts it.
func serveFUSE(ctx context.Context, fsys *warc.FS, name, dir string, mounted func()) error {
	if _, err := os.ReadDir(dir); err != nil {
		return err
	}
	forever := 24 * time.Hour
	server, err := fs.Mount(dir, &folder{fsys: fsys}, &fs.Options{
		EntryTimeout: &forever, AttrTimeout: &forever, UID: uint32(os.Getuid()), GID: uint32(os.Getgid()),
		MountOptions: fuse.MountOptions{
			FsName: strings.ReplaceAll(name, ",", "_"), Name: "warc", Options: []string{"ro"}, MaxWrite: 1 << 20,
			DirectMount: true, DirectMountFlags: syscall.MS_RDONLY | syscall.MS_NOSUID | syscall.MS_NODEV,
		},
	})
	if err != nil {
		return fmt.Errorf("mounting %s through FUSE: %w", dir, err)
	}
	mounted()
	gone := make(chan struct{})
	go func() { server.Wait(); close(gone) }()
	select {
	case <-gone:
		return nil
	case <-ctx.Done():
	}
	// A folder that is in use is detached, so that no dead mount is left behind.
	if server.Unmount() != nil && syscall.Unmount(dir, syscall.MNT_DETACH) != nil {
		return exec.Command("fusermount3", "-uz", "--", dir).Run()
	}
	return nil
}

func describe(fsys *warc.FS, path string, attr *fuse.Attr) syscall.Errno {
	stat, err := fsys.Stat(path)
	if err != nil {
		return syscall.ENOENT
	}
	date := time.Unix(stat.(interface{ ModTime() int64 }).ModTime(), 0)
	attr.Ino, attr.Mode, attr.Size, attr.Nlink = stat.Inode(), uint32(stat.Mode()), stat.Size(), 1
	attr.SetTimes(&date, &date, &date)
	return 0
}

type folder struct {
	fs.Inode
	fsys *warc.FS
}

var _ interface {
	fs.NodeGetattrer
	fs.NodeLookuper
	fs.NodeReaddirer
} = (*folder)(nil)

func (d *folder) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	return describe(d.fsys, "/", &out.Attr)
}

func (d *folder) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	if errno := describe(d.fsys, name, &out.Attr); errno != 0 {
		return nil, errno
	}
	return d.NewInode(ctx, &file{fsys: d.fsys, name: name}, fs.StableAttr{Mode: fuse.S_IFREG, Ino: out.Ino}), 0
}

func (d *folder) Readdir(context.Context) (fs.DirStream, syscall.Errno) {
	entries, err := d.fsys.ListDir("/")
	list := make([]fuse.DirEntry, len(entries))
	for i, e := range entries {
		list[i] = fuse.DirEntry{Name: e.Name(), Ino: e.Inode(), Mode: fuse.S_IFREG}
	}
	return fs.NewListDirStream(list), fs.ToErrno(err)
}

type file struct {
	fs.Inode
	fsys *warc.FS
	name string
}

var _ interface {
	fs.NodeGetattrer
	fs.NodeOpener
	fs.NodeReader
	fs.NodeGetxattrer
	fs.NodeListxattrer
} = (*file)(nil)

func (f *file) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	return describe(f.fsys, f.name, &out.Attr)
}

func (f *file) Open(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return nil, fuse.FOPEN_KEEP_CACHE, 0
}

func (f *file) Read(_ context.Context, _ fs.FileHandle, p []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	block, err := f.fsys.OpenFile(f.name)
	n := 0
	if err == nil {
		n, err = block.ReadAt(p, offset)
	}
	if err != nil && err != io.EOF {
		return nil, syscall.EIO
	}
	return fuse.ReadResultData(p[:n]), 0
}

// Getxattr joins the values of a repeated field with LF.
func (f *file) Getxattr(_ context.Context, attribute string, dest []byte) (uint32, syscall.Errno) {
	name, ok := strings.CutPrefix(attribute, "user.")
	if !ok {
		return 0, syscall.ENODATA
	}
	h, err := f.fsys.Header(f.name)
	if err != nil {
		return 0, syscall.EIO
	} else if !h.Has(name) {
		return 0, syscall.ENODATA
	}
	return answer(dest, strings.Join(h.Values(name), "\n"))
}

func (f *file) Listxattr(_ context.Context, dest []byte) (uint32, syscall.Errno) {
	h, err := f.fsys.Header(f.name)
	if err != nil {
		return 0, syscall.EIO
	}
	var names strings.Builder
	seen := map[string]bool{}
	for _, field := range h {
		if lower := strings.ToLower(field.Name); !seen[lower] && len(lower) <= 250 {
			seen[lower] = true
			names.WriteString("user." + field.Name + "\x00")
		}
	}
	return answer(dest, names.String())
}

func answer(dest []byte, value string) (uint32, syscall.Errno) {
	if copy(dest, value) < len(value) {
		return uint32(len(value)), syscall.ERANGE
	}
	return uint32(len(value)), 0
}
