// Package selection decides which records a job takes.
//
// A [Selection] is a predicate over records. [Selection.Apply] narrows a
// source.Source with it, so that the jobs know nothing of it. If there is an
// index, a planner turns the predicate into places to seek to. Where a record's
// fate depends on other records, the source is read once beforehand; what that
// learns is keyed by place, and is checked against the record found there later.
package selection

import (
	"context"
	"errors"
	"slices"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/source"
)

// A Selection takes the records that match one value of every field that is set.
type Selection struct {
	Records []int // ordinals, in each file
	IDs     []string
	Types   []string
	Ranges  []source.Range // reached by seeking

	URLs       []string // by SURT key
	URLsFrom   []string // files with more URLs; see [URLs]
	At         string   // of each URL, only the capture closest to this date
	Prefixes   []string // URLs whose keys start the key; with a closing slash, that page and all under it
	Domains    []string // with their subdomains
	Matches    []string // regular expressions for the target URI, with or without its escapes
	Statuses   []string // such as "200" or "2xx"
	MediaTypes []string // such as "image/*"
	Digests    []string // of the payload, in any spelling
	From, To   string   // dates such as "2019-06", each included whole

	// Invert takes the other records.
	Invert bool
	// One takes one capture of each URL, by the rule of capture.Collection.Choose: the latest unless At is set.
	One bool
	// Captures is for a job that writes an archive. It keeps warcinfo records, and takes or drops the records
	// of a capture together, unless Types or Records is set. To match nothing is then an error, inverted or not.
	Captures bool

	// Indexes are CDXJ, CDX, ZipNum or .idx files, or WACZ packages, that say where to seek. Their archives
	// are the source's files if it has any, else under Base, else beside them or in them.
	// Without any, One uses the indexes of the source's files, if those are all in packages.
	Indexes []string
	Base    string
	// Sorted is as in cdx.Index, and OnScan as in cdx.Collection.
	Sorted bool
	OnScan func(index *source.File, size int64)
	// OnLine, if set, is shown each line whose record may be selected, and whether the line alone proves that.
	// If it does and OnLine returns true, the line has served for its record, which the job is not given.
	OnLine func(e cdx.Entry, isSelected bool) (done bool)

	// Originals selects nothing. It names more archives, folders or indexes in which to find the originals of revisits.
	Originals []string
	// Resolver, if set, opens the names above.
	Resolver *source.Resolver
}

// Validate reports a value that is malformed.
func (s *Selection) Validate() error {
	_, err := newPredicate(s)
	return err
}

// An Outcome follows a Selection through a job.
type Outcome struct {
	s   Selection
	src *source.Source
	*predicate

	index      *cdx.Collection // or nil
	originals  *cdx.Collection // or nil
	collection *capture.Collection
	pipes      source.Source // the indexes and originals, so that they can be spooled
}

// Apply narrows src. The caller closes the Outcome after the job.
func (s Selection) Apply(ctx context.Context, src *source.Source) (*Outcome, error) {
	o, err := s.Prepare(ctx, src)
	if err != nil {
		return nil, err
	}
	if err := o.Narrow(ctx); err != nil {
		o.Close()
		return nil, err
	}
	return o, nil
}

// Prepare is the first half of Apply. It reads no index and no archive,
// and leaves the records of src as they are, for a program that looks up what it needs.
func (s Selection) Prepare(ctx context.Context, src *source.Source) (*Outcome, error) {
	if s.Resolver == nil {
		s.Resolver = &source.Resolver{Codecs: src.Options.Codecs}
	}
	p, err := newPredicate(&s)
	if err != nil {
		return nil, err
	}
	for _, name := range s.URLsFrom {
		urls, err := URLs(ctx, s.Resolver.File(name))
		if err != nil {
			return nil, err
		}
		p.addURLs(urls, true)
	}
	o := &Outcome{s: s, src: src, predicate: p, collection: &capture.Collection{Source: src}}
	p.documents = o.collection
	if len(s.Indexes) > 0 {
		o.index = o.newIndex(o.sideInputs(s.Indexes), s.Base)
		o.index.Files = src.Files
		o.collection.Index = o.index
		if err := o.openPackages(ctx, o.index); err != nil {
			o.Close()
			return nil, err
		}
	}
	if err := o.openOriginals(ctx); err != nil {
		o.Close()
		return nil, err
	}
	src.Protect(func() ([]*source.File, error) { return o.otherInputs(ctx) })
	return o, nil
}

// Narrow is the second half of Apply.
func (o *Outcome) Narrow(ctx context.Context) error {
	if !o.IsSelective() && o.index == nil {
		return nil
	}
	if len(o.digests)+len(o.statuses)+len(o.mediaTypes) > 0 {
		o.src.Spool() // a payload may have to be hashed, or the original of a revisit be asked for its header
	}
	o.useOwnIndexes(ctx)
	r := &rule{Outcome: o}
	if err := r.locate(ctx); err != nil {
		return err
	}
	if o.wantsOne {
		if err := r.choose(ctx); err != nil {
			return err
		}
	}
	if o.wholeCaptures && (!r.seeks || r.seeksRuns) {
		return r.narrowToCaptures(ctx)
	}
	r.narrow(ctx)
	return nil
}

// IsSelective reports whether anything but an index leaves records out.
func (o *Outcome) IsSelective() bool { return o.hasTests() || len(o.s.Ranges) > 0 || o.s.Invert }

// Collection returns the source with its indexes and originals, for making documents.
func (o *Outcome) Collection() *capture.Collection { return o.collection }

// Index returns the indexes as one, or nil if there are none.
func (o *Outcome) Index() *cdx.Collection { return o.index }

// Close deletes the temporary files of the indexes.
func (o *Outcome) Close() {
	for _, index := range []*cdx.Collection{o.index, o.originals} {
		if index != nil {
			index.Close()
		}
	}
	o.pipes.Close()
}

func (o *Outcome) sideInputs(names []string) []*source.File {
	files := make([]*source.File, len(names))
	for i, name := range names {
		files[i] = o.s.Resolver.File(name)
	}
	o.pipes.Files = append(o.pipes.Files, files...)
	o.pipes.Spool()
	return files
}

func (o *Outcome) newIndex(files []*source.File, base string) *cdx.Collection {
	c := &cdx.Collection{Base: base, Resolver: o.s.Resolver, Source: o.src, OnScan: o.s.OnScan}
	for _, f := range files {
		c.Indexes = append(c.Indexes, cdx.Index{File: f, Sorted: o.s.Sorted})
	}
	return c
}

// openOriginals tells the indexes among Originals from the archives.
func (o *Outcome) openOriginals(ctx context.Context) error {
	files, err := o.s.Resolver.Expand(ctx, o.s.Originals...)
	if err != nil {
		return err
	}
	o.pipes.Files = append(o.pipes.Files, files...)
	o.pipes.Spool()
	var indexes []*source.File
	for _, f := range files {
		if !source.NamedLikeArchive(f.Name) && cdx.Detect(ctx, f) != "" {
			indexes = append(indexes, f)
		} else {
			o.collection.Originals = append(o.collection.Originals, f)
		}
	}
	if indexes != nil {
		o.originals = o.newIndex(indexes, o.s.Base)
		o.collection.OriginalsIndex = o.originals
	}
	return nil
}

// otherInputs returns the local files that the selection reads, or has ruled out.
func (o *Outcome) otherInputs(ctx context.Context) ([]*source.File, error) {
	files := slices.Concat(o.pipes.Files, source.Files(o.s.URLsFrom...))
	for _, index := range []*cdx.Collection{o.index, o.originals} {
		if index == nil || source.IsURL(index.Base) {
			continue
		}
		isLocal := func(x cdx.Index) bool { return !x.File.IsRemote() }
		if index.Base == "" && !slices.ContainsFunc(index.Indexes, isLocal) {
			continue
		}
		archives, err := index.Archives(ctx)
		if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return nil, err
		}
		files = append(files, archives...)
	}
	return files, nil
}
