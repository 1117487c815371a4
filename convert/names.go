package convert

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// ErrSameName is matched by the error of Each for two inputs whose outputs would have one name.
var ErrSameName = errors.New("would have the same output")

// nameOutputs gives each input the path of its output, and makes sure that it can be written.
func (e *eachJob) nameOutputs() error {
	// Shells list files by the thousand, and a file is no root.
	roots := slices.DeleteFunc(slices.Clone(e.to.Roots), func(root string) bool {
		return !source.IsURL(root) && !IsFolder(root)
	})
	taken := map[string]*source.File{}
	for _, in := range e.inputs {
		name := relativeName(in.file, roots)
		if in.file.Name == "-" || name == "." || !filepath.IsLocal(name) {
			return fmt.Errorf("%s has no name to give its output", in.file)
		}
		in.path = filepath.Join(e.to.Path, withFormat(name, e.to.Format))
		if other := taken[in.path]; other != nil {
			return fmt.Errorf("%s and %s %w, %s", other, in.file, ErrSameName, in.path)
		}
		taken[in.path] = in.file
		if err := e.set.Check(in.path); err != nil {
			return err
		}
	}
	return nil
}

func relativeName(f *source.File, roots []string) string {
	for _, root := range roots {
		if name, ok := nameUnder(root, f); ok && name != "." && filepath.IsLocal(name) {
			return name
		}
	}
	return f.Base()
}

func nameUnder(root string, f *source.File) (name string, ok bool) {
	if source.IsURL(root) != source.IsURL(f.Name) {
		return "", false
	}
	if source.IsURL(root) {
		from, to := uri.Split(root), uri.Split(f.Name)
		name, ok = strings.CutPrefix(to.Path, strings.TrimSuffix(from.Path, "/")+"/")
		if to.IsHTTP() {
			name = uri.Unescape(name)
		}
		return filepath.FromSlash(name), ok && from.Authority == to.Authority
	}
	root, rootErr := filepath.Abs(root)
	path, pathErr := filepath.Abs(f.Name)
	name, err := filepath.Rel(root, path)
	return name, errors.Join(rootErr, pathErr, err) == nil
}

// withFormat changes the ending of a name. A WET or WAT file stays one, and changes only its compression.
func withFormat(name, format string) string {
	if format == "" {
		return name
	}
	name = trimEnding(name, ".gz", ".zst")
	compression, isWARC := strings.CutPrefix(format, "warc")
	isDerived := trimEnding(name, ".wet", ".wat") != name
	if isDerived && isWARC && !strings.HasPrefix(compression, ".w") {
		return name + compression
	}
	return trimEnding(name, ".warc", ".arc", ".wacz") + "." + format
}

func trimEnding(name string, endings ...string) string {
	ending := filepath.Ext(name)
	if slices.Contains(endings, strings.ToLower(ending)) {
		return strings.TrimSuffix(name, ending)
	}
	return name
}
