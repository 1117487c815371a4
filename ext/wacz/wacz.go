// Package wacz reads, checks and writes WACZ packages: ZIP files that hold WARC files with their index,
// a list of pages and a manifest.
//
// [Expand] turns names into the files of a source.Source, with each package replaced by its WARCs, and [List]
// does the same for any source.Resolver. The WARCs are read where they lie, locally or through range requests.
// [Of] leads from one of them back to its [Package], which has the manifest, the pages and the index.
// [Options.Write] makes a package of any records.
//
// The name of a member is never used as a path.
package wacz

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/codecs"
	"github.com/go-filesystems/warc/source"
)

// ErrFormat is matched by the error for a package that is cut, damaged or unsafe.
var ErrFormat = errors.New("not a sound WACZ package")

// The folders of a package.
const (
	archiveFolder = "archive/"
	indexFolder   = "indexes/"
	pagesFolder   = "pages/"
)

// A Package is a WACZ file whose directory has been read. It holds nothing open, and many goroutines can use it.
type Package struct {
	File *source.File

	zip      *zipFile
	members  []*member // in the order in which they are stored
	byName   map[string]*member
	own      []*member      // the WARCs
	nested   []*Package     // that could be opened
	archives []*source.File // its own and those of nested packages
}

// Expand returns the files that names stand for: paths, folders, http and https URLs, or "-".
// Each package is replaced by its WARC files.
func Expand(ctx context.Context, names ...string) ([]*source.File, error) {
	r := &source.Resolver{Listers: []source.Lister{List}, Codecs: codecs.All()}
	return r.Expand(ctx, names...)
}

// List is the source.Lister of packages, which it knows by their bytes. It returns their WARC files, those of
// nested packages included. A package that cannot be read gives one File whose opening fails, so that a job
// reports it in its turn, and can go on with the other inputs.
//
// A package that comes through a pipe, or from a server without ranges, is copied to a temporary file,
// which the Close of the Source deletes.
func List(ctx context.Context, f *source.File) ([]*source.File, error) {
	isNamed := isPackageName(f.Base())
	switch {
	case f.IsRemote() && source.NamedLikeArchive(f.Base()):
		return nil, nil // A look would cost every remote WARC a request.
	case f.IsNamedPipe() && !isNamed && !strings.HasPrefix(f.Name, "/dev/"):
		return nil, nil // Its writer may be waiting for an earlier input to be read.
	}
	p, err := Open(ctx, f)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err == nil:
		return p.archives, nil
	case errors.Is(err, ErrNotPackage) && isNamed:
		return []*source.File{f}, nil // Even in a folder, its reader says what it is instead.
	case errors.Is(err, ErrNotPackage):
		return nil, nil
	}
	return []*source.File{unreadable(f, err)}, nil
}

func isPackageName(name string) bool { return strings.EqualFold(path.Ext(name), ".wacz") }

// unreadable returns a File in the place of f, whose opening fails with err.
func unreadable(f *source.File, err error) *source.File {
	fail := func(context.Context, string) (*source.Handle, error) { return nil, err }
	standIn := &source.File{Name: f.Name, Parent: f.Parent, Opener: fail}
	if errors.Is(err, ErrFormat) || errors.Is(err, ErrNotPackage) {
		standIn.Contents = &damage{file: f, err: err}
	}
	return standIn
}

// A damage says why a package cannot be opened, when neither the disk nor the network is to blame.
type damage struct {
	file *source.File
	err  error
}

// Of returns the outermost package that holds f, or nil if f is in none.
func Of(f *source.File) (outermost *Package) {
	for f = f.Parent; f != nil; f = f.Parent {
		if p, ok := f.Contents.(*Package); ok {
			outermost = p
		}
	}
	return outermost
}

// Packages returns the outermost packages that hold any of the files, in order and each once.
func Packages(files []*source.File) (packages []*Package) {
	seen := map[*Package]bool{}
	for _, f := range files {
		if p := Of(f); p != nil && !seen[p] {
			seen[p] = true
			packages = append(packages, p)
		}
	}
	return packages
}

// Archives returns the WARC files of p and of the packages in it, in the order in which they are stored.
func (p *Package) Archives() []*source.File { return slices.Clone(p.archives) }

// withNested returns p and all the packages in it.
func (p *Package) withNested() []*Package {
	all := []*Package{p}
	for _, inner := range p.nested {
		all = append(all, inner.withNested()...)
	}
	return all
}

// Indexes returns the indexes of p and of the packages in it, for a cdx.Collection. Their entries lead to the
// files that Archives returns. If a package with WARCs has no index, complete is false.
func (p *Package) Indexes() (indexes []cdx.Index, complete bool) {
	indexed := 0
	for _, each := range p.withNested() {
		own := each.ownIndexes()
		if len(own) > 0 {
			indexed += len(each.own)
		}
		indexes = append(indexes, own...)
	}
	return indexes, indexed == len(p.archives)
}

func (p *Package) indexMembers() (members []*member) {
	files := p.under(indexFolder)
	hasSummary := slices.ContainsFunc(files, (*member).isSummary)
	for _, m := range files {
		ending := strings.ToLower(path.Ext(m.name))
		// Beside a summary, a compressed file holds its blocks.
		if m.isSummary() || ending == ".cdx" || ending == ".cdxj" || ending == ".gz" && !hasSummary {
			members = append(members, m)
		}
	}
	return members
}

// ownIndexes leaves out an empty one, which is that of a package without captures.
func (p *Package) ownIndexes() (indexes []cdx.Index) {
	for _, m := range p.indexMembers() {
		if m.size > 0 {
			indexes = append(indexes, cdx.Index{File: m.file, Resolve: p.resolve})
		}
	}
	return indexes
}

// resolve returns the member that an index names: a WARC, or the file of a summary's blocks.
func (p *Package) resolve(name string) (*source.File, error) {
	candidates := []string{archiveFolder + name, indexFolder + name, name, archiveFolder + path.Base(name)}
	for _, candidate := range candidates {
		if m := p.byName[candidate]; m != nil {
			return m.file, nil
		}
	}
	return nil, formatError("its index names %.200q, which is not in the package", name)
}

// under returns the members in a folder, without the hidden files that an operating system adds.
func (p *Package) under(folder string) (members []*member) {
	for _, m := range p.members {
		if strings.HasPrefix(m.name, folder) && !m.isHidden() {
			members = append(members, m)
		}
	}
	return members
}
