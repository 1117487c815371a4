package cdx

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-filesystems/warc/source"
)

// archives turns the names in indexes into Files, of which there is one for each archive.
type archives struct {
	base     string
	resolver *source.Resolver
	limited  bool                      // to the files that were given
	byBase   map[string][]*source.File // those files
	rank     map[*source.File]int      // their order

	mu       sync.RWMutex
	byName   map[nameIn]*source.File
	byPath   map[string]*source.File
	copyOf   map[nameIn]string         // for the name of a given file, the name in the index that it stands for
	packages map[string][]*source.File // the members of each
}

// nameIn is a name as one index uses it.
type nameIn struct {
	index *indexFile
	name  string
}

func newArchives(base string, given []*source.File, resolver *source.Resolver) *archives {
	a := &archives{
		base: base, resolver: resolver, limited: len(given) > 0,
		byBase: map[string][]*source.File{}, rank: map[*source.File]int{},
		byName: map[nameIn]*source.File{}, byPath: map[string]*source.File{},
		copyOf: map[nameIn]string{}, packages: map[string][]*source.File{},
	}
	for i, file := range given {
		a.rank[file] = i
		isSame := func(other *source.File) bool { return absolute(other) == absolute(file) }
		if namesakes := a.byBase[file.Base()]; !slices.ContainsFunc(namesakes, isSame) {
			a.byBase[file.Base()] = append(namesakes, file)
		}
	}
	return a
}

// compare puts files in the order in which they would be read without an index.
func (a *archives) compare(x, y *source.File) int {
	if x == y {
		return 0
	}
	return cmp.Or(cmp.Compare(a.rank[x], a.rank[y]), strings.Compare(x.Name, y.Name))
}

// find returns the file that an index names, or nil if it is not among those given.
func (a *archives) find(ctx context.Context, x *indexFile, name string) (*source.File, error) {
	a.mu.RLock()
	file, ok := a.byName[nameIn{x, name}]
	a.mu.RUnlock()
	if ok {
		return file, nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	name = strings.Clone(name) // or its whole line would be kept
	file, err := a.resolve(ctx, x, name)
	if err != nil {
		return nil, err
	}
	a.byName[nameIn{x, name}] = file
	return file, nil
}

func (a *archives) resolve(ctx context.Context, x *indexFile, name string) (*source.File, error) {
	if x.Resolve != nil {
		file, err := x.Resolve(name)
		if _, given := a.rank[file]; a.limited && !given {
			return nil, err
		}
		return file, err
	}
	base := cmp.Or(a.base, source.Dir(x.File.Name))
	full, err := within(base, name)
	if err != nil {
		return nil, err
	}
	// CDX writes a space as %20, and so cannot tell the two apart.
	if escaped, _ := within(base, strings.ReplaceAll(name, " ", "%20")); !exists(full) && exists(escaped) {
		full = escaped
	}
	wanted := x.File.Named(full)
	if a.resolver != nil {
		wanted = a.resolver.File(full)
	}
	ending := path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))
	if a.limited {
		return a.amongGiven(x, wanted, ending)
	}
	if known := a.byPath[absolute(wanted)]; known != nil {
		return known, nil
	}
	file, err := a.member(ctx, base, ending, wanted)
	if err != nil {
		return nil, err
	}
	a.byPath[absolute(wanted)] = file
	return file, nil
}

// member returns the one that a name such as /crawl.wacz/archive/data.warc.gz means, and otherwise wanted.
func (a *archives) member(ctx context.Context, base, ending string, wanted *source.File) (*source.File, error) {
	const extension = ".wacz"
	end := strings.Index(ending, extension+"/") + len(extension)
	if a.resolver == nil || end < len(extension) || exists(wanted.Name) {
		return wanted, nil
	}
	name := source.Join(base, ending[1:end])
	members, ok := a.packages[name]
	if !ok {
		var err error
		if members, err = a.resolver.Expand(ctx, name); err != nil {
			return nil, err
		}
		a.packages[name] = members
	}
	for _, member := range members {
		if member.Name == name+ending[end:] {
			return member, nil
		}
	}
	return nil, &fs.PathError{Op: "open", Path: wanted.String(), Err: fs.ErrNotExist}
}

// amongGiven returns the given file that is the wanted one, or else a copy of it that was moved.
func (a *archives) amongGiven(x *indexFile, wanted *source.File, ending string) (*source.File, error) {
	namesakes := a.byBase[wanted.Base()]
	var moved []*source.File
	for _, given := range namesakes {
		if absolute(given) == absolute(wanted) {
			return given, nil
		}
		if strings.HasSuffix(absolute(given), ending) {
			moved = append(moved, given)
		}
	}
	if len(moved) == 0 && len(namesakes) == 1 && !exists(wanted.Name) {
		moved = namesakes
	}
	if len(moved) == 0 {
		return nil, nil
	}
	if len(moved) > 1 {
		return nil, fmt.Errorf("%q may be %s or %s", ending[1:], moved[0], moved[1])
	}
	key := nameIn{x, moved[0].Name}
	if other, ok := a.copyOf[key]; ok && !strings.HasSuffix(other, ending) && !strings.HasSuffix(ending, other) {
		const format = "%s may be a copy of %q or of %q, and only a base folder can tell"
		return nil, fmt.Errorf(format, moved[0], other[1:], ending[1:])
	}
	a.copyOf[key] = ending
	return moved[0], nil
}

func absolute(f *source.File) string {
	if source.IsURL(f.Name) {
		return f.String()
	}
	name, err := filepath.Abs(f.Name)
	if err != nil {
		return f.Name
	}
	return filepath.ToSlash(name)
}

func exists(name string) bool {
	if source.IsURL(name) {
		return false
	}
	_, err := os.Stat(name)
	return err == nil
}
