package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/internal/stream"
)

// Join returns name, taken as relative to base, which is a folder or a URL.
// An absolute path or URL stays as it is.
func Join(base, name string) string {
	if base == "" || IsURL(name) || filepath.IsAbs(name) {
		return name
	}
	if u, err := url.Parse(base); err == nil && IsURL(base) {
		u.Path, u.RawPath = path.Join("/", u.Path, name), ""
		return u.String()
	}
	return filepath.Join(base, name)
}

// Within is Join for a name that comes from an index, and so cannot be
// trusted to stay under base. An absolute one is looked up by its last element.
func Within(base, name string) (string, error) {
	local := strings.ReplaceAll(name, `\`, "/")
	if first, _, _ := strings.Cut(local, "/"); first == "" || strings.HasSuffix(first, ":") {
		local = path.Base(local)
	}
	if !filepath.IsLocal(local) || path.Clean(local) == "." {
		return "", fmt.Errorf("file name %q leads outside the base folder", name)
	}
	if joined := Join(base, local); joined != "-" {
		return joined, nil
	}
	return "./-", nil
}

// Dir returns the folder or URL that holds name.
func Dir(name string) string {
	if u, err := url.Parse(name); err == nil && IsURL(name) {
		u.Path, u.RawPath = path.Dir(u.Path), ""
		return u.String()
	}
	return filepath.Dir(name)
}

// Expand replaces each folder among names by the archives in and below it.
func Expand(ctx context.Context, names []string) (expanded []string, _ error) {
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
			if p = filepath.Join(name, p); err == nil && !hidden && isArchive(ctx, p) {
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
func isArchive(ctx context.Context, name string) bool {
	bare := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".zst")
	info, err := os.Stat(name)
	if err == nil && !info.Mode().IsRegular() {
		return false
	}
	if slices.Contains([]string{".warc", ".arc", ".wat", ".wet"}, filepath.Ext(bare)) {
		return true
	}
	head, _ := (&File{Name: name}).Head(ctx)
	return strings.HasPrefix(string(head), "WARC/") || arc.Starts(head)
}

// Head returns the first decoded bytes of a plain or gzip file that is not a pipe.
func (f *File) Head(ctx context.Context) ([]byte, error) {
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
	s, err := stream.Open(h.Section(0, 16<<10), 1, nil)
	if err != nil {
		return nil, err
	}
	head, _ := s.PeekAcross(stream.StartSize)
	return head, nil
}

// ErrIsInput is matched by the error of NotAmong.
var ErrIsInput = errors.New("is an input, and is never overwritten")

// NotAmong fails if path, which is about to be written, is one of the files.
func NotAmong(path string, files []*File) error {
	out, err := os.Stat(path)
	if err != nil {
		return nil //nolint:nilerr // what does not exist is no input
	}
	for _, f := range files {
		in, err := os.Stat(f.Name)
		if f.Name == "-" {
			in, err = os.Stdin.Stat()
		}
		if err == nil && os.SameFile(in, out) {
			return fmt.Errorf("%s %w", path, ErrIsInput)
		}
	}
	return nil
}
