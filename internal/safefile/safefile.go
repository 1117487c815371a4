// Package safefile is the old name of package output's File.
package safefile

import "github.com/go-filesystems/warc/internal/output"

// File is output.File.
type File = output.File

// These are the functions of package output.
var (
	Create   = output.Create
	CreateAs = output.CreateAs
	SyncDir  = output.SyncDir
)
