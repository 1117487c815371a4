package selection

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/internal/text"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// revisitType is the media type that an index gives to a revisit.
const revisitType = "warc/revisit"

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
	src.Protect(func() ([]*source.File, error) { return o.inputs(ctx), nil })
	if len(o.s.Indexes) > 0 {
		all := o.newFinder()
		for _, index := range o.indexes.Files {
			all.noteAll(ctx, index)
		}
		o.collection.Originals = all.files
	}
	f.sortFiles()
	for _, file := range f.files {
		ranges := tidy(f.ranges[file])
		if len(o.s.Indexes) > 0 && len(asked) > 0 {
			ranges = slices.DeleteFunc(ranges, func(r source.Range) bool { return !holds(asked, warc.Position{Offset: r.Offset}) })
		}
		if f.ranges[file] = ranges; len(ranges) > 0 && !whole {
			src.Files = append(src.Files, file)
		} else if len(ranges) > 0 || o.s.Invert {
			src.Files = append(src.Files, file)
		}
	}
	if whole {
		o.places = f.ranges
	} else {
		src.Narrow(source.Filter{Ranges: f.ranges})
	}
	return nil
}

// An indexed is a capture that an index gives.
type indexed struct {
	spot
	sure bool // it has a payload, which only a status shows in an index
}

func (f *finder) readIndexes(ctx context.Context, codecs warc.Codecs) error {
	f.indexes.Spool()
	// An entry tells enough to choose by, so that only the chosen record is fetched.
	choose := f.chooses() && len(f.s.Types)+len(f.s.IDs)+len(f.s.Records)+len(f.s.Ranges)+len(f.mimes) == 0
	best, candidates := newChoice[indexed](f.Outcome), 0
	for _, index := range f.indexes.Files {
		if cdx.Detect(ctx, index) == cdx.Domain {
			if err := f.readDomains(ctx, index, codecs); err != nil {
				return err
			}
			choose = false
			continue
		}
		err := f.readEntries(ctx, cdx.Index{File: index, Sorted: f.s.Sorted}, func(e cdx.Entry) error {
			x := entryCandidate(e)
			accepted := f.accept(x)
			if !accepted && !f.s.Invert {
				return nil
			}
			p, err := f.place(index.Name, e)
			if err != nil {
				return &source.Error{File: index, Err: err}
			}
			if p.file != nil && accepted {
				f.ranges[p.file] = append(f.ranges[p.file], p.Range)
				candidates++
				if choose && matchesAny(f.statuses, e.Status) {
					best.consider(x, indexed{p, e.Status != "" || e.MediaType == revisitType})
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if choose {
		f.keepBest(best, candidates)
	}
	return nil
}

// keepBest drops the captures that the index shows not to be the best. Among
// those of one second, only the records can tell.
func (f *finder) keepBest(c choice[indexed], candidates int) {
	var best []indexed
	for _, r := range c.best {
		best = append(best, r.values...)
	}
	doubtful := slices.ContainsFunc(best, func(x indexed) bool { return !x.sure }) || slices.ContainsFunc(f.s.URLs, hasTwins)
	if doubtful && candidates != len(best) {
		return
	}
	clear(f.ranges)
	for _, x := range best {
		f.ranges[x.file] = append(f.ranges[x.file], x.Range)
	}
	f.chosen = len(best) == len(c.best)
}

// hasTwins reports whether an index spells some other URI as it does this one:
// with a space and with %20, or in Latin-1 and in UTF-8.
func hasTwins(url string) bool {
	return strings.Contains(url, "%20") || strings.ContainsFunc(url, func(r rune) bool { return r == ' ' || r >= utf8.RuneSelf })
}

func entryCandidate(e cdx.Entry) candidate {
	return candidate{
		uri: e.URL, spaced: strings.ReplaceAll(e.URL, "%20", " "), date: e.Time,
		hasKey: func(key string) bool { return key == e.Key },
		http: func() (status, mediaType string, known bool) {
			return e.Status, e.MediaType, e.MediaType != revisitType && e.MediaType != ""
		},
	}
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
	return eachDomainLine(ctx, index, func(line crawl.Line) error {
		if _, ok := firsts[line.File]; !ok {
			firsts[line.File] = line.Offset
		}
		wanted := f.mayHold(line.Domain) && line.Length > 0
		if !wanted && !f.s.Invert {
			return nil
		}
		file, err := f.archive(index.Name, line.File)
		if file == nil || !wanted {
			return err
		}
		r, err := line.Locate(ctx, file, firsts[line.File], codecs)
		f.ranges[file] = append(f.ranges[file], r)
		return err
	})
}

func eachDomainLine(ctx context.Context, index *source.File, do func(crawl.Line) error) error {
	return text.Each(ctx, index, func(_ int, text []byte) error {
		if text[0] == '#' {
			return nil
		}
		line, err := crawl.ParseLine(string(text))
		if err != nil {
			return err
		}
		return do(line)
	})
}
