package selection

import (
	"cmp"
	"context"
	"slices"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/source"
)

// More returns the value for source.Originals.More: a search of the indexes, or nil if there are none.
func (o *Outcome) More(ctx context.Context) func(*warc.Record) ([]*source.File, error) {
	if len(o.indexes.Files) == 0 {
		return nil
	}
	var searches []*search
	for _, file := range o.indexes.Files {
		searches = append(searches, &search{finder: o.newFinder(), file: file, format: cdx.Detect(ctx, file)})
	}
	return func(revisit *warc.Record) (files []*source.File, _ error) {
		for _, s := range searches {
			found, err := s.find(ctx, source.ReferenceOf(revisit))
			if err != nil {
				return nil, err
			}
			files = append(files, found...)
		}
		return files, nil
	}
}

// A search looks for originals in one index.
type search struct {
	*finder
	file   *source.File
	format cdx.Format
	scans  int    // how often all of the index has been read
	table  []spot // by clue
}

type spot struct {
	clue uint64
	file *source.File
	source.Range
}

func (s *search) find(ctx context.Context, ref source.Reference) (files []*source.File, err error) {
	if s.format == cdx.Domain { // it knows no URLs, so each of its files may have any original
		if s.scans++; s.scans > 1 {
			return nil, nil
		}
		err := eachDomainLine(ctx, s.file, func(line crawl.Line) error {
			_, err := s.archive(s.file.Name, line.File)
			return err
		})
		return s.files, err
	}

	url := ref.URI
	ref.ID, ref.URI = "", cdx.TargetKey(url)
	clues := ref.Clues()
	if clues == nil {
		clues = []source.Reference{{URI: ref.URI}} // one of its captures may have the ID
	}
	if err := s.fillTable(ctx, url, clues); err != nil {
		return nil, err
	}
	var taken []spot
	for _, clue := range clues {
		i, _ := slices.BinarySearchFunc(s.table, clue.Key(), func(p spot, key uint64) int { return cmp.Compare(p.clue, key) })
		for _, p := range s.table[i:] {
			if p.clue != clue.Key() {
				break
			}
			if p.clue = 0; !slices.Contains(taken, p) {
				taken, files = append(taken, p), append(files, p.file.Part(p.Range))
			}
			if clue.Digest != "" {
				break // one with that payload is as good as another
			}
		}
	}
	return files, nil
}

// fillTable puts the entries that fit the clues in the table. Once that has
// twice meant reading the whole index, it keeps every entry, to stay linear.
func (s *search) fillTable(ctx context.Context, url string, clues []source.Reference) (err error) {
	const patience = 2
	if s.scans > patience {
		return nil
	}
	s.table = s.table[:0]
	add := func(e cdx.Entry) error {
		for _, clue := range cluesOf(e) {
			if s.scans > patience || slices.Contains(clues, clue) {
				file, r, err := s.place(s.file.Name, e)
				if file == nil {
					return err
				}
				s.table = append(s.table, spot{clue.Key(), file, r})
			}
		}
		return nil
	}
	index := cdx.Index{File: s.file, Sorted: true, OnScan: func() { s.scans++ }}
	if s.scans < patience {
		err = index.URL(ctx, url, add)
	}
	if err == nil && len(s.table) == 0 {
		err = index.All(ctx, add)
	}
	slices.SortFunc(s.table, func(a, b spot) int { return cmp.Compare(a.clue, b.clue) })
	return err
}

func cluesOf(e cdx.Entry) []source.Reference {
	if e.MediaType == revisitType {
		return nil
	}
	ref := source.Reference{URI: e.Key}
	if t, err := e.Time(); err == nil {
		ref.Date = t.Unix()
	}
	if d, err := digest.Parse(e.Digest); err == nil {
		ref.Digest = d.String()
	}
	return append(ref.Clues(), source.Reference{URI: e.Key})
}
