package text

import (
	"errors"
	"io"

	"github.com/go-filesystems/warc/capture"
)

// Matches are the lines of one document that a Pattern matches. They are good for as long as the document is.
//
// The search goes as far as memory allows at once, and the rest of the way in [Matches.Each].
// So a job gets the Matches in the work of [capture.Map], and goes through them in emit.
type Matches struct {
	Document *capture.Document

	pattern *Pattern
	reader  *Reader // has what is still to be searched
	found   []Match
}

// InText searches what [Open] gives. A document that has no text has no matches.
func (p *Pattern) InText(d *capture.Document) (*Matches, error) {
	r, err := Open(d)
	if err == ErrNotText {
		r, err = &Reader{document: d, end: io.EOF}, nil
	}
	if err != nil {
		return nil, err
	}
	return p.startSearch(r), nil
}

// InBody searches what [OpenBody] gives.
func (p *Pattern) InBody(d *capture.Document) (*Matches, error) {
	contentType, err := typeOf(d)
	if err != nil {
		return nil, err
	}
	r, err := openStored(d, contentType)
	if err != nil {
		return nil, err
	}
	switch {
	case r.isStreamed:
	case p.cannotMatch(r.held, contentType):
		r.held = nil
	default:
		r.convert()
	}
	return p.startSearch(r), nil
}

// cannotMatch spares most bodies their conversion to UTF-8, which could not give them a literal that is all ASCII.
func (p *Pattern) cannotMatch(body []byte, contentType string) bool {
	if p.literals == nil || !p.literals.isASCII {
		return false
	}
	_, found := p.literals.find(body)
	return !found && keepsASCII(body, contentType)
}

// errEnough stops a search.
var errEnough = errors.New("enough matches")

func (p *Pattern) startSearch(r *Reader) *Matches {
	m := &Matches{Document: r.document, pattern: p, reader: r}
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
// If the body is incomplete or stops decoding, Each returns that error after the lines before it.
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
