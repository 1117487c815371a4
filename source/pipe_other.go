//go:build !linux

package source

import "os"

func widen(*os.File) {}
