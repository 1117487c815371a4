package selection

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/wacz"
	"github.com/go-filesystems/warc/source"
)

// This file brings in the index that a WACZ package has of its own.

var errNoIndex = errors.New("the package has no index, or none for some of its archives")

// openPackages replaces each package among the indexes of c by the indexes in it.
func (o *Outcome) openPackages(ctx context.Context, c *cdx.Collection) error {
	var indexes []cdx.Index
	for _, x := range c.Indexes {
		p, err := o.packageOf(ctx, x.File)
		if errors.Is(err, wacz.ErrNotPackage) {
			indexes = append(indexes, x)
			continue
		}
		if err != nil {
			return &source.Error{File: x.File, Err: err}
		}
		own, complete := o.indexesOf(p)
		if !complete {
			return &source.Error{File: x.File, Err: errNoIndex}
		}
		indexes = append(indexes, own...)
	}
	c.Indexes = indexes
	return nil
}

// packageOf opens f as a package, unless it is open already as an input.
func (o *Outcome) packageOf(ctx context.Context, f *source.File) (*wacz.Package, error) {
	indexEndings := []string{".cdx", ".cdxj", ".idx", ".summary", ".gz"}
	if f.IsRemote() && slices.Contains(indexEndings, strings.ToLower(path.Ext(f.Base()))) {
		return nil, wacz.ErrNotPackage // A look would cost a request.
	}
	for _, p := range wacz.Packages(o.src.Files) {
		if isSameFile(p.File, f) {
			return p, nil
		}
	}
	return wacz.Open(ctx, f)
}

func isSameFile(a, b *source.File) bool {
	infoA, errA := os.Stat(a.Name)
	infoB, errB := os.Stat(b.Name)
	return a.Name == b.Name || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (o *Outcome) indexesOf(p *wacz.Package) (indexes []cdx.Index, complete bool) {
	indexes, complete = p.Indexes()
	for i := range indexes {
		indexes[i].Sorted = o.s.Sorted
	}
	return indexes, complete
}

// useOwnIndexes lets a look-up of documents go through the indexes of the inputs, if those are all packages.
// Nobody has asked for these indexes, so local packages are read instead if they fail or lack a URL.
func (o *Outcome) useOwnIndexes(ctx context.Context) {
	isLookUp := o.wantsOne && o.s.One && !o.s.Invert && !o.s.Captures
	needsAll := len(o.s.Types)+len(o.s.Records)+len(o.s.IDs)+len(o.s.Ranges) > 0
	isLoose := func(f *source.File) bool { return wacz.Of(f) == nil }
	if o.index != nil || !isLookUp || needsAll || len(o.src.Files) == 0 || slices.ContainsFunc(o.src.Files, isLoose) {
		return
	}
	c := &cdx.Collection{Files: o.src.Files, Source: o.src}
	for _, p := range wacz.Packages(o.src.Files) {
		own, complete := o.indexesOf(p)
		if !complete {
			return
		}
		c.Indexes = append(c.Indexes, own...)
	}
	if !slices.ContainsFunc(o.src.Files, (*source.File).IsRemote) && !hasAll(ctx, c, o.query().URLs) {
		c.Close()
		return
	}
	o.index, o.collection.Index = c, c
}

// hasAll reports whether c has a line for each of the URLs.
func hasAll(ctx context.Context, c *cdx.Collection, urls []string) bool {
	missing := map[string]bool{}
	for _, url := range urls {
		missing[cdx.TargetKey(url)] = true
	}
	err := c.Locate(ctx, cdx.Query{URLs: urls}, func(e cdx.Entry) error {
		delete(missing, e.Key)
		delete(missing, cdx.TargetKey(e.URL))
		return nil
	})
	return err == nil && len(missing) == 0
}
