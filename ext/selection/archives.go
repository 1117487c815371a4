package selection

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/source"
)

// A finder resolves the names in indexes to archives, and collects ranges of them.
type finder struct {
	*Outcome
	files  []*source.File
	ranges map[*source.File][]source.Range
	byName map[[2]string]*source.File // by index and name
	byPath map[string]*source.File    // the files
	byBase map[string][]*source.File  // those given
	copyOf map[[2]string]string       // by index and given file: the name that it stands for
}

func (o *Outcome) newFinder() *finder {
	f := &finder{Outcome: o, ranges: map[*source.File][]source.Range{},
		byName: map[[2]string]*source.File{}, byPath: map[string]*source.File{}, byBase: map[string][]*source.File{}, copyOf: map[[2]string]string{}}
	for _, file := range o.given {
		f.byBase[file.Base()] = append(f.byBase[file.Base()], file)
	}
	return f
}

// inputs returns the files that were given, or else all the local ones that the indexes name.
func (o *Outcome) inputs(ctx context.Context) []*source.File {
	if len(o.given) > 0 {
		return o.given
	}
	f := o.newFinder()
	for _, index := range o.indexes.Files {
		if !source.IsURL(cmp.Or(o.s.Base, index.Name)) {
			f.noteAll(ctx, index)
		}
	}
	return f.files
}

// noteAll adds every archive of an index to f.files, as far as its lines are usable.
func (f *finder) noteAll(ctx context.Context, index *source.File) {
	note := func(name string) { _, _ = f.archive(index.Name, name) }
	if cdx.Detect(ctx, index) == cdx.Domain {
		_ = eachDomainLine(ctx, index, func(line crawl.Line) error { note(line.File); return nil })
	} else {
		_ = cdx.Index{File: index}.All(ctx, func(e cdx.Entry) error { note(e.Filename); return nil })
	}
}

// sortFiles puts the files in the order in which they would be read without an index.
func (f *finder) sortFiles() {
	order := map[*source.File]int{}
	for i, file := range f.given {
		order[file] = i
	}
	slices.SortFunc(f.files, func(a, b *source.File) int { return cmp.Or(order[a]-order[b], strings.Compare(a.Name, b.Name)) })
}

// A spot is where an entry's record is. The file is nil if it is not among those given.
type spot struct {
	file *source.File
	source.Range
}

func (f *finder) place(index string, e cdx.Entry) (spot, error) {
	if e.Filename == "" || e.Offset < 0 {
		return spot{}, fmt.Errorf("the line for %.200q has no file name or offset", e.URL)
	}
	file, err := f.archive(index, e.Filename)
	return spot{file, source.Range{Offset: e.Offset, Length: max(e.Length, 0)}}, err
}

// archive returns the file that an index names, or nil if it is not among those given.
func (f *finder) archive(index, name string) (*source.File, error) {
	file, ok := f.byName[[2]string{index, name}]
	if ok {
		return file, nil
	}
	base := cmp.Or(f.s.Base, source.Dir(index))
	full, err := source.Within(base, name)
	if err != nil {
		return nil, err
	}
	// CDX writes a space as %20, and so cannot tell the two apart.
	if escaped, _ := source.Within(base, strings.ReplaceAll(name, " ", "%20")); !exists(full) && exists(escaped) {
		full = escaped
	}
	file = &source.File{Name: full}
	if len(f.given) > 0 {
		if file, err = f.amongGiven(index, file, path.Clean("/"+strings.ReplaceAll(name, `\`, "/"))); err != nil {
			return nil, err
		}
	}
	if file != nil {
		if f.byPath[file.Name] == nil {
			f.byPath[file.Name], f.files = file, append(f.files, file)
		}
		file = f.byPath[file.Name]
	}
	f.byName[[2]string{index, name}] = file
	return file, nil
}

// amongGiven returns the input that is the wanted file, or else a copy of it that was moved.
func (f *finder) amongGiven(index string, wanted *source.File, ending string) (*source.File, error) {
	namesakes := f.byBase[wanted.Base()]
	if i := slices.IndexFunc(namesakes, func(g *source.File) bool { return absolute(g) == absolute(wanted) }); i >= 0 {
		return namesakes[i], nil
	}
	moved := slices.DeleteFunc(slices.Clone(namesakes), func(g *source.File) bool { return !strings.HasSuffix(absolute(g), ending) })
	if len(moved) == 0 && len(namesakes) == 1 && !exists(wanted.Name) {
		moved = namesakes
	}
	switch len(moved) {
	case 0:
		return nil, nil
	case 1:
		key := [2]string{index, moved[0].Name}
		if other, ok := f.copyOf[key]; ok && !strings.HasSuffix(other, ending) && !strings.HasSuffix(ending, other) {
			return nil, fmt.Errorf("%s may be a copy of %q or of %q, and only a base folder can tell", moved[0], other[1:], ending[1:])
		}
		f.copyOf[key] = ending
		return moved[0], nil
	}
	return nil, fmt.Errorf("%q may be %s or %s", ending[1:], moved[0], moved[1])
}

func absolute(f *source.File) string {
	if name, err := filepath.Abs(f.Name); err == nil && !source.IsURL(f.Name) {
		return filepath.ToSlash(name)
	}
	return f.String()
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}
