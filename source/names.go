package source

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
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

// ErrIsInput is matched by the error of NotInput.
var ErrIsInput = errors.New("is an input, and is never overwritten")

// NotInput fails if path, which is about to be written, is among Files or Protected.
func (s *Source) NotInput(path string) error {
	out, err := os.Stat(path)
	if err != nil {
		return nil //nolint:nilerr // what does not exist is no input
	}
	files := s.Files
	if s.Protected != nil {
		files = slices.Concat(files, s.Protected())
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
