package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/internal/text"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// A finder collects the ranges that indexes give, by file.
type finder struct {
	*Outcome
	files  []*source.File
	byName map[string]*source.File
	ranges map[*source.File][]source.Range
}

func (o *Outcome) newFinder() *finder {
	return &finder{Outcome: o, byName: map[string]*source.File{}, ranges: map[*source.File][]source.Range{}}
}

// file returns the archive that an index names, or nil if it is not among those given.
func (f *finder) file(index, name string) (*source.File, error) {
	full, err := source.Within(cmp.Or(f.s.Base, source.Dir(index)), name)
	if err != nil {
		return nil, err
	}
	file, ok := f.byName[full]
	if ok {
		return file, nil
	}
	if len(f.given) == 0 {
		file = &source.File{Name: full}
	} else if i := slices.IndexFunc(f.given, func(g *source.File) bool { return g.Name == full }); i >= 0 {
		file = f.given[i]
	} else if i := slices.IndexFunc(f.given, func(g *source.File) bool { return g.Base() == path.Base(strings.ReplaceAll(name, `\`, "/")) }); i >= 0 {
		file = f.given[i]
	}
	if f.byName[full] = file; file != nil && (len(f.given) == 0 || !slices.Contains(f.files, file)) {
		f.files = append(f.files, file)
	}
	return file, nil
}

func (f *finder) add(index string, e cdx.Entry) error {
	if e.Filename == "" || e.Offset < 0 {
		return fmt.Errorf("%s: the line for %.200q has no file name or offset", &source.File{Name: index}, e.URL)
	}
	file, err := f.file(index, e.Filename)
	if err != nil {
		return fmt.Errorf("%s: %w", &source.File{Name: index}, err)
	}
	if file != nil {
		f.ranges[file] = append(f.ranges[file], source.Range{Offset: e.Offset, Length: max(e.Length, 0)})
	}
	return nil
}

// tidy sorts ranges, and joins those that overlap, so that no record comes twice.
func tidy(ranges []source.Range) (apart []source.Range) {
	slices.SortFunc(ranges, func(a, b source.Range) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(b.Length, a.Length))
	})
	for _, r := range ranges {
		if n := len(apart) - 1; n >= 0 && r.Offset-apart[n].Offset < max(apart[n].Length, 1) {
			apart[n].Length = max(apart[n].Length, r.Offset-apart[n].Offset+r.Length)
		} else {
			apart = append(apart, r)
		}
	}
	return apart
}

// locate makes src seek to the ranges that were asked for or, where whole files must be read, test for them.
func (o *Outcome) locate(ctx context.Context, src *source.Source) error {
	f, asked := o.newFinder(), tidy(slices.Clone(o.s.Ranges))
	if len(o.s.Indexes) == 0 {
		f.files = src.Files
		for _, file := range f.files {
			f.ranges[file] = asked
		}
	} else if err := f.readIndexes(ctx, src.Options.Codecs); err != nil {
		return err
	}
	// The rest of a capture is in no CDX, and not worth downloading a whole file for.
	whole := o.s.Invert || len(o.s.Records) > 0 ||
		o.s.Captures && !slices.ContainsFunc(f.files, func(file *source.File) bool { return source.IsURL(file.Name) })
	src.Files = nil
	for _, file := range f.files {
		ranges := tidy(f.ranges[file])
		if len(o.s.Indexes) > 0 && len(asked) > 0 {
			ranges = slices.DeleteFunc(ranges, func(r source.Range) bool { return !holds(asked, warc.Position{Offset: r.Offset}) })
		}
		if f.ranges[file] = ranges; len(ranges) > 0 && !whole {
			src.Files = append(src.Files, file.Part(ranges...))
		} else if len(ranges) > 0 || o.s.Invert {
			src.Files = append(src.Files, file)
		}
	}
	if whole {
		o.places = f.ranges
	}
	return nil
}

type indexed struct {
	index string
	entry cdx.Entry
}

func (f *finder) readIndexes(ctx context.Context, codecs warc.Codecs) error {
	files := source.Files(f.s.Indexes...)
	pipes := &source.Source{Files: files}
	defer pipes.Close()
	if err := pipes.Spool(ctx); err != nil {
		return err
	}
	// An entry tells enough to choose by, so that only the chosen record is fetched.
	choose := f.chooses() && len(f.s.Types)+len(f.s.IDs)+len(f.s.Records)+len(f.s.Ranges)+len(f.mimes) == 0
	best := choice[indexed]{&f.criteria, f.s.URLs, f.s.One, map[int]ranked[indexed]{}}
	f.chosen = choose
	for _, file := range files {
		if cdx.Detect(ctx, file) == cdx.Domain {
			f.chosen = false
			if err := f.readDomains(ctx, file, codecs); err != nil {
				return err
			}
			continue
		}
		err := f.readEntries(ctx, cdx.Index{File: file, Sorted: f.s.Sorted}, func(e cdx.Entry) error {
			x := candidate{uri: e.URL, date: e.Time, key: func() string { return e.Key },
				http: func() (string, string, bool) {
					return e.Status, e.MediaType, e.MediaType != "warc/revisit" && e.MediaType != ""
				}}
			switch {
			case !f.accept(x):
				if f.s.Invert {
					_, err := f.file(file.Name, e.Filename)
					return err
				}
			case !choose:
				return f.add(file.Name, e)
			case matchesAny(f.statuses, e.Status):
				if in, err := f.file(file.Name, e.Filename); in == nil {
					return err
				}
				best.consider(x, indexed{file.Name, e})
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, r := range best.best {
		if err := f.add(r.value.index, r.value.entry); err != nil {
			return err
		}
	}
	return nil
}

func (f *finder) readEntries(ctx context.Context, index cdx.Index, do func(cdx.Entry) error) (err error) {
	switch {
	case f.s.Invert || len(f.keys)+len(f.domains) == 0:
		return index.All(ctx, do)
	case len(f.keys) > 0:
		for _, url := range f.s.URLs {
			err = errors.Join(err, index.URL(ctx, withScheme(url), do))
		}
	default:
		for _, domain := range f.domains {
			err = errors.Join(err, index.Domain(ctx, domain, do))
		}
	}
	return err
}

// mayHold reports whether the records of an .idx line can be among those wanted.
func (f *finder) mayHold(domain string) bool {
	domain = strings.TrimPrefix(cdx.ASCIIHost(uri.Unescape(domain)), "www.")
	related := func(host string) bool {
		return uri.InDomain(domain, strings.TrimPrefix(host, "www.")) || uri.InDomain(host, domain)
	}
	return (len(f.domains) == 0 || slices.ContainsFunc(f.domains, related)) &&
		(len(f.keys) == 0 || slices.ContainsFunc(f.s.URLs, func(url string) bool { return related(hostOf(withScheme(url))) }))
}

func (f *finder) readDomains(ctx context.Context, index *source.File, codecs warc.Codecs) error {
	firsts := map[string]int64{}
	return text.Each(ctx, index, func(_ int, text []byte) error {
		if text[0] == '#' {
			return nil
		}
		line, err := crawl.ParseLine(string(text))
		if err != nil {
			return err
		}
		if _, ok := firsts[line.File]; !ok {
			firsts[line.File] = line.Offset
		}
		wanted := f.mayHold(line.Domain) && line.Length > 0
		if !wanted && !f.s.Invert {
			return nil
		}
		file, err := f.file(index.Name, line.File)
		if file == nil || !wanted {
			return err
		}
		r, err := line.Locate(ctx, file, firsts[line.File], codecs)
		f.ranges[file] = append(f.ranges[file], r)
		return err
	})
}
