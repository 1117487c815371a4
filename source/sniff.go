package source

import (
	"bufio"
	"context"
	"io"
	"os"
)

// This file has what a Lister needs to know a package by its bytes, and to read it at any offset.

// Sniff returns the first n stored bytes of f, or as many as it has, up to 4 KiB. It loses none of a pipe,
// whose reader still gets them. It must be called before any job uses f.
func (f *File) Sniff(ctx context.Context, n int) ([]byte, error) {
	h, err := f.open(ctx, false)
	if err != nil {
		return nil, err
	}
	if h.pipe == nil || h.recording != nil || f.Open != nil || f.Opener != nil {
		defer func() { _ = h.Close() }()
		return io.ReadAll(io.LimitReader(h.Section(0, int64(n)), int64(n)))
	}
	if f.sniffed == nil {
		f.sniffed, f.sniffedCloser = bufio.NewReader(h.pipe.r), h.closer
	}
	var head []byte
	if err := await(ctx, nil, func() { head, _ = f.sniffed.Peek(n) }); err != nil {
		return nil, err
	}
	return head, nil // The reader meets any error of the pipe again.
}

// IsNamedPipe reports whether f is a path that is neither a regular file nor a folder.
// Opening it may wait for a writer.
func (f *File) IsNamedPipe() bool {
	if !f.isPath() {
		return false
	}
	info, err := os.Stat(f.Name)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// Spool makes a pipe keep what comes through it, in a temporary file, as [Source.Spool] does.
func (f *File) Spool() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.spooled = true
}

// Download makes a URL like a spooled pipe, for a server that ignores Range requests.
// It must be called before any job uses f.
func (f *File) Download() {
	f.downloads = true
	f.Spool()
}
