//go:build unix

package source

import (
	"io/fs"
	"syscall"
)

// inode returns a number that is the same for every name of a file.
func inode(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}
