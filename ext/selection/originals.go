package selection

import (
	"context"
	"slices"

	"github.com/go-filesystems/warc"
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
		searches = append(searches, &search{finder: o.newFinder(), file: file, format: cdx.Detect(ctx, file),
			lookedUp: map[string]bool{}, taken: map[spot]bool{}, heads: map[uint64]int32{}})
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

// A search looks for originals in one index, and gives each place once.
type search struct {
	*finder
	file   *source.File
	format cdx.Format

	scans    int             // how often all of the index has been read
	lookedUp map[string]bool // by key
	taken    map[spot]bool

	// The entries read so far, as a list for each clue. Links count from 1.
	heads map[uint64]int32
	links []link
	spots []spot
}

type link struct{ spot, next int32 }

// patience is how often the whole index is read for one revisit alone. After that all of it is kept, to stay linear.
const patience = 2

func (s *search) find(ctx context.Context, ref source.Reference) ([]*source.File, error) {
	if s.format == cdx.Domain {
		return s.allFiles(ctx), nil
	}
	url := ref.URI
	ref.ID, ref.URI = "", cdx.TargetKey(url)
	clues := ref.Clues()
	if clues == nil {
		clues = []source.Reference{{URI: ref.URI}} // one of its captures may have the ID
	}
	index := cdx.Index{File: s.file, Sorted: true, OnScan: func() { s.scans++ }}
	if s.scans < patience && !s.lookedUp[ref.URI] {
		s.lookedUp[ref.URI] = true
		if err := index.URL(ctx, url, s.add); err != nil {
			return nil, err
		}
	}
	if files := s.take(clues); files != nil || s.scans > patience {
		return files, nil
	}
	err := index.All(ctx, func(e cdx.Entry) error {
		if slices.ContainsFunc(cluesOf(e), func(clue source.Reference) bool { return slices.Contains(clues, clue) }) {
			return s.add(e)
		} else if s.scans > patience {
			_ = s.add(e) // a line that nobody asked for may be unusable
		}
		return nil
	})
	return s.take(clues), err
}

// allFiles is for an .idx, which knows no URLs, so that each of its files may have any original.
func (s *search) allFiles(ctx context.Context) []*source.File {
	if s.scans++; s.scans > 1 {
		return nil
	}
	s.noteAll(ctx, s.file)
	return s.files
}

func (s *search) add(e cdx.Entry) error {
	p, err := s.place(s.file.Name, e)
	if p.file == nil || e.MediaType == revisitType {
		return err
	}
	s.spots = append(s.spots, p)
	for _, clue := range cluesOf(e) {
		key := clue.Key()
		s.links = append(s.links, link{int32(len(s.spots) - 1), s.heads[key]})
		s.heads[key] = int32(len(s.links))
	}
	return nil
}

// take removes places from the list of the best clue that has any. Of those with one payload, the first will do.
func (s *search) take(clues []source.Reference) (files []*source.File) {
	for _, clue := range clues {
		for key := clue.Key(); s.heads[key] > 0 && (files == nil || clue.Digest == ""); {
			l := s.links[s.heads[key]-1]
			s.heads[key] = l.next
			if p := s.spots[l.spot]; !s.taken[p] {
				s.taken[p], files = true, append(files, p.file.Part(p.Range))
			}
		}
	}
	return files
}

func cluesOf(e cdx.Entry) []source.Reference {
	ref := source.Reference{URI: e.Key}
	if t, err := e.Time(); err == nil {
		ref.Date = t.Unix()
	}
	if d, err := digest.Parse(e.Digest); err == nil {
		ref.Digest = d.String()
	}
	return append(ref.Clues(), source.Reference{URI: e.Key})
}
