package wacz

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/source"
)

// An inheritance is what a new package takes over from the packages among its inputs.
type inheritance struct {
	manifest Manifest
	lists    []*pageList // the main one first

	isComplete bool            // every input has brought its own list
	listed     map[hashed]bool // otherwise, the keys in the lists
}

// A pageList joins the inputs' lists of one name. Their lines are kept as they are.
type pageList struct {
	name   string
	header []byte
	lines  spool.Buffer
}

func inherit(ctx context.Context, c convert.Contents, onLeftOut func(*source.File)) (*inheritance, error) {
	in := &inheritance{lists: []*pageList{{name: pagesName}}, listed: map[hashed]bool{}}
	packages := Packages(c.Inputs)
	hasList := map[*Package]bool{}
	for _, p := range packages {
		hasList[p] = slices.ContainsFunc(p.withNested(), func(each *Package) bool { return each.pageLists() != nil })
	}
	in.isComplete = !slices.ContainsFunc(c.Inputs, func(f *source.File) bool { return !hasList[Of(f)] })
	isInput := map[*source.File]bool{}
	for _, f := range c.Inputs {
		isInput[f] = true
	}
	var manifests []Manifest
	for _, p := range packages {
		manifest, err := in.addPackage(ctx, p, c.Source, isInput)
		if err != nil {
			in.close()
			return nil, err
		}
		manifests = append(manifests, manifest)
		if onLeftOut != nil {
			p.eachExtra(onLeftOut)
		}
	}
	in.manifest = inCommon(manifests)
	return in, nil
}

func (in *inheritance) close() {
	for _, list := range in.lists {
		list.lines.Reset()
	}
}

// addPackage takes the pages of p that are still there, and returns what holds of its manifest.
func (in *inheritance) addPackage(ctx context.Context, p *Package, src *source.Source, isInput map[*source.File]bool,
) (Manifest, error) {
	keeps, err := pagesKept(ctx, p, src, isInput)
	if err != nil {
		return Manifest{}, err
	}
	for _, each := range p.withNested() {
		for _, m := range each.pageLists() {
			if err := in.addList(ctx, m, keeps); err != nil {
				return Manifest{}, err
			}
		}
	}
	m, err := p.Manifest(ctx)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Manifest{}, err
	}
	if m.MainPageURL != "" && !keeps(Page{URL: m.MainPageURL, Time: parsePageTime(m.MainPageDate)}) {
		return Manifest{Title: m.Title}, nil // The description may be that page's own.
	}
	return m, nil
}

func (in *inheritance) addList(ctx context.Context, m *member, keeps func(Page) bool) error {
	i := slices.IndexFunc(in.lists, func(list *pageList) bool { return list.name == m.name })
	if i < 0 {
		i = len(in.lists)
		in.lists = append(in.lists, &pageList{name: m.name})
	}
	list := in.lists[i]
	isFirst := true
	return m.eachPageLine(ctx, func(page Page, line []byte) error {
		if isFirst && page.URL == "" && list.header == nil {
			list.header = bytes.Clone(line)
		}
		isFirst = false
		if page.URL == "" || !keeps(page) {
			return nil
		}
		if !in.isComplete {
			in.listed[hashKey(page.URL)] = true
		}
		_, err := list.lines.Write(append(slices.Clip(line), '\n'))
		return err
	})
}

// inCommon returns the descriptive fields on which all the manifests agree.
func inCommon(manifests []Manifest) Manifest {
	agreed := func(field func(Manifest) string) string {
		differs := func(m Manifest) bool { return field(m) != field(manifests[0]) }
		if len(manifests) == 0 || slices.ContainsFunc(manifests, differs) {
			return ""
		}
		return field(manifests[0])
	}
	return Manifest{
		Title:        agreed(func(m Manifest) string { return m.Title }),
		Description:  agreed(func(m Manifest) string { return m.Description }),
		MainPageURL:  agreed(func(m Manifest) string { return m.MainPageURL }),
		MainPageDate: agreed(func(m Manifest) string { return m.MainPageDate }),
	}
}

// eachExtra calls do with the members that the format does not define. Nothing tells what pages they speak of.
func (p *Package) eachExtra(do func(*source.File)) {
	for _, each := range p.withNested() {
		lists := each.pageLists()
		for _, m := range each.members {
			isDefined := strings.HasPrefix(m.name, archiveFolder) || strings.HasPrefix(m.name, indexFolder) ||
				slices.Contains(lists, m) || m.name == manifestName || m.name == digestName || isPackageName(m.name)
			if !isDefined && !m.isHidden() {
				do(m.file)
			}
		}
	}
}
