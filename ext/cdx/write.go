package cdx

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// ErrSameName is the error for two archives that an index could not tell apart.
var ErrSameName = errors.New("two inputs have the same name")

// Options holds the settings for writing an index. The zero value writes CDXJ.
type Options struct {
	Format Format
	// Post adds the method and body of a POST or PUT to the key of its response.
	Post bool
	// Base, if set, is the folder or URL to which file names are relative. Otherwise they are base names.
	Base string
	// Memory is how many bytes of lines are sorted at once, before the disk is used; 0 means 80 MiB.
	Memory int
}

// Write writes the sorted index of src to w, once all of src has been read.
// Files that are indexes already are merged in. A Domain index is in file order.
func (o Options) Write(ctx context.Context, src *source.Source, w io.Writer) error {
	return o.Sort(ctx, w, func(emit func([]byte) error) error { return o.Lines(ctx, src, emit) })
}

// Sort writes the lines that produce emits, sorted as in an index and without repeats.
func (o Options) Sort(ctx context.Context, w io.Writer, produce func(emit func(line []byte) error) error) error {
	lines := &sorter{limit: cmp.Or(o.Memory, 80<<20), keepOrder: o.Format == Domain}
	defer lines.close()
	if err := produce(lines.add); err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	if o.Format == CDX11 {
		_, _ = out.WriteString(legend11 + "\n") // Flush returns the error
	}
	return cmp.Or(lines.writeTo(ctx, out), out.Flush())
}

// Lines passes the lines that Write sorts to emit, without their LFs. They are good only during the call.
func (o Options) Lines(ctx context.Context, src *source.Source, emit func(line []byte) error) error {
	archives := source.Pass{Source: src, Files: []*source.File{}}
	for _, f := range src.Files {
		if format := Detect(ctx, f); format == "" {
			archives.Files = append(archives.Files, f)
		} else if src.Narrowed() {
			return fmt.Errorf("%s is an index, which is merged whole, so records cannot be selected", f)
		} else if err := o.merge(ctx, f, format, emit); err != nil {
			return err
		}
	}
	names, err := o.Names(archives.Files)
	if err != nil {
		return err
	}
	if o.Format == Domain {
		return domainLines(ctx, archives, names, emit)
	}
	var line []byte
	x := indexer{post: o.Post, emit: func(e Entry) error {
		line = e.Append(line[:0], o.Format)
		return emit(line)
	}}
	if err := archives.Each(ctx, func(rec *source.Record) error { return x.add(rec, names[rec.File]) }); err != nil {
		return err
	}
	return x.flush()
}

// Names returns the name of each file in the index.
func (o Options) Names(files []*source.File) (map[*source.File]string, error) {
	names, owners := map[*source.File]string{}, map[string]*source.File{}
	for _, f := range files {
		name := f.Base()
		if o.Base != "" && f.Name != "-" {
			var ok bool
			if name, ok = relative(o.Base, f.Name); !ok {
				return nil, fmt.Errorf("%s is not under the base, %s", f, &source.File{Name: o.Base})
			}
		}
		if other := owners[name]; other != nil && other.Name != f.Name {
			return nil, fmt.Errorf("%w: %s and %s", ErrSameName, other, f)
		}
		names[f], owners[name] = name, f
	}
	return names, nil
}

func relative(base, name string) (string, bool) {
	if strings.Contains(base, "://") {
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

func domainLines(ctx context.Context, src source.Pass, names map[*source.File]string, emit func([]byte) error) error {
	var lines []crawl.Line
	flush := func(keep int) error {
		for ; len(lines) > keep; lines = lines[1:] {
			if err := emit([]byte(lines[0].String())); err != nil {
				return err
			}
		}
		return nil
	}
	err := src.Each(ctx, func(rec *source.Record) error {
		at, err := finish(rec)
		if err != nil {
			return err
		}
		lines = crawl.Extend(lines, crawl.Line{File: names[rec.File], Domain: uri.Host(rec.TargetURI()), Offset: at.Offset, Length: at.Length})
		return flush(1)
	})
	if err != nil {
		return err
	}
	return flush(0)
}
