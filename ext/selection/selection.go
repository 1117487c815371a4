// Package selection decides which records a job takes. It narrows a
// source.Source, so that the jobs know nothing of it.
package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// ErrNotFound is matched by the error for a record, URL or domain that was asked for and is not there.
var ErrNotFound = errors.New("not found")

// A Selection takes the records that match one value of every field that is set.
type Selection struct {
	Records []int // ordinals, in each file
	IDs     []string
	Types   []string
	Ranges  []source.Range // reached by seeking

	URLs       []string // by SURT key
	At         string   // of each URL, only the capture closest to this date
	Domains    []string // with their subdomains
	Matches    []string // regular expressions for the target URI
	Statuses   []string // such as "200" or "2xx"
	MediaTypes []string // such as "image/*"
	From, To   string   // dates such as "2019-06", each included whole

	// Invert takes the other records.
	Invert bool
	// One takes one capture of each URL: the latest unless At is set, and of the exact URI if there is one.
	One bool
	// Captures keeps warcinfo records, and takes or drops the records of a capture together,
	// unless Types or Records is set.
	Captures bool

	// Indexes are CDXJ, CDX or .idx files that say where to seek. Their archives
	// are the source's files if it has any, else under Base, else beside them.
	Indexes []string
	Base    string
	// Sorted is as in cdx.Index.
	Sorted bool
}

// Validate reports a value that is malformed.
func (s *Selection) Validate() error {
	_, err := s.criteria()
	return err
}

// An Outcome follows a Selection through a job.
type Outcome struct {
	s Selection
	criteria
	given   []*source.File
	indexes source.Source                   // only to spool those that are pipes
	places  map[*source.File][]source.Range // if set, a record must be stored in one
	chosen  bool                            // an index has settled At and One
	found   map[string]bool

	collection *capture.Collection
}

// Apply narrows src. Where a record's fate depends on later ones, it reads src once beforehand.
func (s Selection) Apply(ctx context.Context, src *source.Source) (_ *Outcome, err error) {
	c, err := s.criteria()
	if err != nil {
		return nil, err
	}
	s.IDs = slices.Clone(s.IDs)
	for i, id := range s.IDs {
		s.IDs[i] = canonicalID(id)
	}
	s.Captures = s.Captures && len(s.Types)+len(s.Records) == 0
	o := &Outcome{s: s, criteria: c, given: src.Files, found: map[string]bool{}}
	o.collection = &capture.Collection{Source: src}
	o.indexes.Files = source.Files(s.Indexes...)
	defer func() {
		if err != nil {
			o.Close()
		}
	}()
	narrow := len(s.Records)+len(s.IDs)+len(s.Types)+len(s.Ranges)+len(s.Indexes)+len(s.URLs)+len(s.Domains)+
		len(s.Matches)+len(s.Statuses)+len(s.MediaTypes)+len(s.From)+len(s.To) > 0
	if !narrow && !s.Invert {
		return o, nil
	}
	if len(s.Ranges)+len(s.Indexes) > 0 {
		if err := o.locate(ctx, src); err != nil {
			return nil, err
		}
	}
	if s.Captures || o.chooses() {
		return o, o.plan(ctx, src)
	}
	last := slices.Max(append([]int{-1}, s.Records...))
	if s.Invert {
		last = -1
	}
	var mu sync.Mutex
	src.Narrow(source.Filter{Records: last + 1, Keep: func(rec *source.Record) (bool, error) {
		mu.Lock()
		defer mu.Unlock()
		ok, err := o.matches(rec)
		return ok != s.Invert, err
	}})
	return o, nil
}

// Collection returns the source with its indexes, for finding originals.
func (o *Outcome) Collection() *capture.Collection { return o.collection }

// Close deletes the temporary copy of an index that came through a pipe.
func (o *Outcome) Close() { o.indexes.Close() }

func canonicalID(id string) string {
	if id = strings.Trim(id, "<> "); id != "" && !strings.Contains(id, ":") {
		return "urn:uuid:" + id
	}
	return id
}

// wantsOne reports whether only the best capture of each URL is taken.
func (o *Outcome) wantsOne() bool { return len(o.keys) > 0 && (o.at != nil || o.s.One) }

// chooses reports whether that capture is still to be found.
func (o *Outcome) chooses() bool { return o.wantsOne() && !o.chosen }

// keyTest knows a URI that is not UTF-8 both by its key in an index and by its bytes.
func keyTest(target string) func(key string) bool {
	var keys []string
	return func(key string) bool {
		if keys == nil {
			if keys = []string{cdx.TargetKey(target)}; !utf8.ValidString(target) {
				keys = append(keys, cdx.Key(target))
			}
		}
		return slices.Contains(keys, key)
	}
}

func recordCandidate(rec *source.Record) candidate {
	return candidate{
		uri: rec.TargetURI(), date: rec.Date, hasKey: keyTest(rec.TargetURI()),
		http: func() (status, mediaType string, known bool) {
			m, err := rec.HTTP()
			if err != nil {
				return "", "", false // matches reports it
			}
			return m.Status, m.MediaType(), true
		},
	}
}

func (o *Outcome) matches(rec *source.Record) (ok bool, err error) {
	s, at := &o.s, rec.Position()
	if len(s.Records) > 0 && !slices.Contains(s.Records, at.Ordinal) ||
		len(s.IDs) > 0 && !slices.Contains(s.IDs, canonicalID(rec.RecordID())) ||
		len(s.Types) > 0 && !slices.ContainsFunc(s.Types, func(typ string) bool { return strings.EqualFold(typ, rec.Type()) }) ||
		len(s.Types) == 0 && o.wantsOne() && !rec.HasPayload() ||
		o.places != nil && !holds(o.places[rec.File], at) {
		return false, nil
	}
	// A key with a POST body in it is known only to the index.
	c := o.criteria
	if len(s.Indexes) > 0 && slices.ContainsFunc(c.keys, func(key string) bool { return strings.Contains(key, "__wb_method=") }) {
		c.keys = nil
	}
	if !c.accept(recordCandidate(rec)) {
		return false, nil
	}
	if len(c.statuses)+len(c.mimes) > 0 {
		if _, err := rec.HTTP(); err != nil {
			return false, err
		}
	}
	o.note(rec, len(c.keys) < len(o.keys))
	return true, nil
}

// note remembers which requests a record answers.
func (o *Outcome) note(rec *source.Record, byPostKey bool) {
	if len(o.s.Records) > 0 {
		o.found[fmt.Sprint("record ", rec.Position().Ordinal)] = true
	}
	if len(o.s.Ranges) > 0 && rec.Position().Skip == 0 {
		o.found[fmt.Sprint("offset ", rec.Position().Offset)] = true
	}
	if len(o.s.IDs) > 0 {
		o.found["ID "+canonicalID(rec.RecordID())] = true
	}
	hasKey := keyTest(rec.TargetURI())
	for i, key := range o.keys {
		if len(o.keys) == 1 || byPostKey || hasKey(key) {
			o.found["URL "+o.s.URLs[i]] = true
		}
	}
	for _, domain := range o.domains {
		if !o.found["domain "+domain] && uri.InDomain(hostOf(rec.TargetURI()), domain) {
			o.found["domain "+domain] = true
		}
	}
}

// Missing, called after the job, fails if a record, URL or domain that was asked for is not there.
func (o *Outcome) Missing() error {
	var missing []string
	want := func(what string, value any) {
		if request := fmt.Sprint(what, " ", value); !o.found[request] && !o.s.Invert {
			missing = append(missing, request)
		}
	}
	for _, n := range o.s.Records {
		want("record", n)
	}
	for _, r := range o.s.Ranges {
		if o.places != nil { // seeking reports it by itself
			want("offset", r.Offset)
		}
	}
	for _, id := range o.s.IDs {
		want("ID", id)
	}
	for _, url := range o.s.URLs {
		want("URL", url)
	}
	for _, domain := range o.domains {
		want("domain", domain)
	}
	if missing != nil {
		return fmt.Errorf("%w: %s", ErrNotFound, strings.Join(missing, ", "))
	}
	return nil
}

// holds reports whether a record starts in one of the ranges, which are sorted and apart.
func holds(ranges []source.Range, at warc.Position) bool {
	i, exact := slices.BinarySearchFunc(ranges, at.Offset, func(r source.Range, offset int64) int { return cmp.Compare(r.Offset, offset) })
	if exact {
		return at.Skip == 0 || ranges[i].Length > 0
	}
	return i > 0 && at.Offset-ranges[i-1].Offset < ranges[i-1].Length
}
