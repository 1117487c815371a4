package source

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/internal/stream"
)

// Expand replaces each folder among names by the archives in and below it.
func Expand(ctx context.Context, names []string, codecs warc.Codecs) (expanded []string, _ error) {
	for _, name := range names {
		if info, err := os.Stat(name); err != nil || !info.IsDir() || name == "-" {
			expanded = append(expanded, name)
			continue
		}
		before := len(expanded)
		err := fs.WalkDir(os.DirFS(name), ".", func(p string, d fs.DirEntry, err error) error {
			hidden := err == nil && p != "." && strings.HasPrefix(d.Name(), ".")
			if hidden && d.IsDir() {
				return fs.SkipDir
			}
			if p = filepath.Join(name, p); err == nil && !hidden && isArchive(ctx, p, codecs) {
				expanded = append(expanded, p)
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if len(expanded) == before {
			return nil, fmt.Errorf("%s: the folder holds no WARC or ARC file", name)
		}
	}
	return expanded, nil
}

// isArchive also goes by the name, so that a damaged archive is not passed over in silence.
func isArchive(ctx context.Context, name string, codecs warc.Codecs) bool {
	bare := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".zst")
	info, err := os.Stat(name)
	if err == nil && !info.Mode().IsRegular() {
		return false
	}
	if slices.Contains([]string{".warc", ".arc", ".wat", ".wet"}, filepath.Ext(bare)) {
		return true
	}
	head, _ := (&File{Name: name}).Head(ctx, codecs)
	return strings.HasPrefix(string(head), "WARC/") || arc.Starts(head)
}

// Head returns the first decoded bytes of a file that is not a pipe.
func (f *File) Head(ctx context.Context, codecs warc.Codecs) ([]byte, error) {
	if info, err := os.Stat(f.Name); err == nil && !info.Mode().IsRegular() && f.copy == nil {
		return nil, nil // closing a named pipe would end its writer
	}
	h, err := f.Handle(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = h.Close() }()
	if h.pipe != nil {
		return nil, nil
	}
	length := int64(-1)
	if h.remote != nil {
		length = 16 << 10 // or the server starts sending it all
	}
	s, err := stream.Open(h.Section(0, length), 1, codecs)
	if err != nil {
		return nil, err
	}
	head, _ := s.PeekAcross(stream.StartSize)
	return head, nil
}
