//go:build !linux

package main

import (
	"context"
	"errors"
	"runtime"

	"github.com/go-filesystems/warc"
)

var errNoFUSE = errors.New("mount is not supported on " + runtime.GOOS + `; "warc extract" writes the files instead`)

func serveFUSE(context.Context, *warc.FS, string, string, func()) error { return errNoFUSE }
