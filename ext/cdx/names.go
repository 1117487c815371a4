package cdx

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-filesystems/warc/source"
)

// ErrSameName is the error for two archives that an index could not tell apart.
var ErrSameName = errors.New("two inputs have the same name")

// Names returns the name of each file in the index. That of a member of a package starts with the package's.
func (o Options) Names(files []*source.File) (map[*source.File]string, error) {
	names, owners := map[*source.File]string{}, map[string]*source.File{}
	for _, f := range files {
		name, err := o.nameOf(f)
		if err != nil {
			return nil, err
		}
		if other := owners[name]; other != nil && other.Name != f.Name {
			return nil, fmt.Errorf("%w: %s and %s", ErrSameName, other, f)
		}
		names[f], owners[name] = name, f
	}
	return names, nil
}

func (o Options) nameOf(f *source.File) (string, error) {
	if f.Parent != nil && strings.HasPrefix(f.Name, f.Parent.Name) {
		name, err := o.nameOf(f.Parent)
		return name + f.Name[len(f.Parent.Name):], err
	}
	if o.Base == "" || f.Name == "-" {
		return f.Base(), nil
	}
	name, ok := relative(o.Base, f.Name)
	if !ok {
		return "", fmt.Errorf("%s is not under the base, %s", f, &source.File{Name: o.Base})
	}
	return name, nil
}

func relative(base, name string) (_ string, ok bool) {
	if source.IsURL(base) {
		b, baseErr := url.Parse(base)
		n, nameErr := url.Parse(name)
		if baseErr != nil || nameErr != nil || b.Host != n.Host {
			return "", false
		}
		return strings.CutPrefix(n.Path, strings.TrimSuffix(b.Path, "/")+"/")
	}
	base, _ = filepath.Abs(base) // without a working directory, Rel fails
	name, _ = filepath.Abs(name)
	rel, err := filepath.Rel(base, name)
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}

// within is source.Join for a name that comes from an index, and so cannot be
// trusted to stay under base. An absolute one is looked up by its last element.
func within(base, name string) (string, error) {
	local := strings.ReplaceAll(name, `\`, "/")
	if first, _, _ := strings.Cut(local, "/"); first == "" || strings.HasSuffix(first, ":") {
		local = path.Base(local)
	}
	local = path.Clean(local)
	if !filepath.IsLocal(local) || local == "." {
		return "", fmt.Errorf("file name %q leads outside the base folder", name)
	}
	if joined := source.Join(base, local); joined != "-" {
		return joined, nil
	}
	return "./-", nil
}
