//go:build !unix

package source

import "io/fs"

// inode returns a number that is the same for every name of a file.
func inode(fs.FileInfo) uint64 { return 0 }
