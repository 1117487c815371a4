package text

import (
	"errors"
)

// Matches are the lines of one document that a Pattern matches.
type Matches struct {
	pattern *Pattern
	reader  *Reader // has what is still to be searched
	found   []Match
}

// errEnough stops a search.
var errEnough = errors.New("enough matches")

// Find starts a search of r, and takes it as far as memory allows. The Matches are good for as long as r is.
// A job calls Find in the work of [capture.Map], and [Matches.Each] in emit.
func (p *Pattern) Find(r *Reader) *Matches {
	m := &Matches{pattern: p, reader: r}
	if r.isStreamed {
		return m
	}
	most := 8 + len(r.held)/64 // So many take about as much memory as the text.
	s := scanner{Pattern: p}
	searched, _ := s.searchLines(r.held, func(match Match) error {
		m.found = append(m.found, match)
		if len(m.found) == most {
			return errEnough
		}
		return nil
	})
	r.held = r.held[searched:]
	return m
}

// Each calls found for each matching line, until that returns an error. It can be called once.
// If the Reader ends with an error, Each returns that after the lines before it.
func (m *Matches) Each(found func(Match) error) error {
	r := m.reader
	pass := func(match Match) error {
		match.Binary = r.isBinary
		return found(match)
	}
	if r.isStreamed {
		defer r.spooled.Reset()
		return m.pattern.Search(r, pass)
	}
	for _, match := range m.found {
		if err := pass(match); err != nil {
			return err
		}
	}
	if err := m.pattern.SearchBytes(r.held, pass); err != nil {
		return err
	}
	return r.failure()
}
