package selection

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// A predicate is a Selection made ready to judge one record at a time, on all
// cores. Values are kept in maps, so that a long list costs no more than a short one.
type predicate struct {
	ordinals map[int]*request
	ids      map[string]*request
	offsets  map[int64]*request    // only to note that a record is there
	urls     map[string][]*request // by key
	prefixes []prefix
	domains  map[string]*request
	digests  map[string]*request // as digest.Digest writes them

	types, statuses, mediaTypes []string
	patterns                    []*regexp.Regexp
	algorithms                  []string // of the digests
	from, to, at                *period

	wantsOne      bool // only one capture of each URL is taken
	wholeCaptures bool
	hasPostKeys   bool // some URL has a request's body in it, as only an index has

	documents *capture.Collection
	requests  []*request // in the order given
	matched   atomic.Bool
}

type prefix struct {
	cdx.Prefix
	*request
}

func newPredicate(s *Selection) (*predicate, error) {
	p := &predicate{
		ordinals: map[int]*request{}, ids: map[string]*request{}, urls: map[string][]*request{},
		domains: map[string]*request{}, digests: map[string]*request{}, offsets: map[int64]*request{}, types: s.Types,
	}
	hasURLs := len(s.URLs)+len(s.URLsFrom) > 0
	p.wantsOne = hasURLs && (s.One || s.At != "")
	p.wholeCaptures = s.Captures && len(s.Types)+len(s.Records) == 0
	for _, n := range s.Records {
		addRequest(p, p.ordinals, n, "record", strconv.Itoa(n))
	}
	for _, id := range s.IDs {
		addRequest(p, p.ids, canonicalID(id), "ID", canonicalID(id))
	}
	p.addURLs(s.URLs, false)
	for _, url := range s.Prefixes {
		p.prefixes = append(p.prefixes, prefix{cdx.NewPrefix(withScheme(url)), p.newRequest("prefix", url)})
	}
	err := errors.Join(
		addEach(s.Domains, p.addDomain), addEach(s.Digests, p.addDigest), addEach(s.Matches, p.addPattern),
		addEach(s.Statuses, p.addStatus), addEach(s.MediaTypes, p.addMediaType), p.setDates(s),
	)
	switch {
	case err != nil:
		return nil, err
	case p.at != nil && !hasURLs:
		return nil, errors.New("the closest capture to a time needs a URL")
	case slices.Contains(s.URLs, "") || slices.Contains(s.Prefixes, ""):
		return nil, errors.New("a URL or a prefix cannot be empty")
	}
	return p, nil
}

func addEach(values []string, add func(string) error) error {
	for _, value := range values {
		if err := add(value); err != nil {
			return err
		}
	}
	return nil
}

func (p *predicate) addURLs(urls []string, listed bool) {
	for _, url := range urls {
		url = strings.TrimSpace(url)
		key := cdx.TargetKey(withScheme(url))
		if slices.ContainsFunc(p.urls[key], func(r *request) bool { return r.value == url }) {
			continue
		}
		r := p.newRequest("URL", url)
		r.listed = listed
		p.urls[key] = append(p.urls[key], r)
		p.hasPostKeys = p.hasPostKeys || cdx.HasMethod(key)
	}
}

func (p *predicate) addDomain(text string) error {
	url := withScheme(strings.TrimLeft(strings.TrimSpace(text), "*."))
	host := hostOf(url)
	if host == "" {
		return fmt.Errorf("%q is not a domain", text)
	}
	if parts := uri.Split(url); strings.Trim(parts.Path, "/") != "" || parts.HasQuery {
		return fmt.Errorf("%q is not a domain, since it has a path; a prefix selects a part of a site", text)
	}
	addRequest(p, p.domains, host, "domain", host)
	return nil
}

func (p *predicate) addDigest(text string) error {
	text = strings.TrimSpace(text)
	d, err := digest.ParseAny(text)
	if err != nil && !errors.Is(err, digest.ErrUnknown) {
		return fmt.Errorf("%q is not a digest such as sha1:3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ", text)
	}
	if err == nil && !slices.Contains(p.algorithms, d.Algorithm) {
		p.algorithms = append(p.algorithms, d.Algorithm)
	}
	key, _ := canonicalDigest(text)
	addRequest(p, p.digests, key, "digest", text)
	return nil
}

func (p *predicate) addPattern(text string) error {
	pattern, err := regexp.Compile(text)
	p.patterns = append(p.patterns, pattern)
	return err
}

func (p *predicate) addStatus(text string) error {
	status := strings.ToLower(strings.TrimSpace(text))
	if status == "" || len(status) > 3 || strings.Trim(status, "0123456789x") != "" {
		return fmt.Errorf("%q is not a status such as 200 or 2xx", text)
	}
	p.statuses = append(p.statuses, strings.ReplaceAll(status, "x", "?"))
	return nil
}

func (p *predicate) addMediaType(text string) error {
	pattern := strings.ToLower(strings.TrimSpace(text))
	if _, err := path.Match(pattern, ""); err != nil || !strings.Contains(pattern, "/") {
		return fmt.Errorf("%q is not a media type such as text/html or image/*", text)
	}
	p.mediaTypes = append(p.mediaTypes, pattern)
	return nil
}

func (p *predicate) setDates(s *Selection) (err error) {
	if p.from, err = parsePeriod(s.From); err != nil {
		return err
	}
	if p.to, err = parsePeriod(s.To); err != nil {
		return err
	}
	p.at, err = parsePeriod(s.At)
	return err
}

func (p *predicate) hasTests() bool {
	lists := len(p.requests) - len(p.offsets) + len(p.types) + len(p.statuses) + len(p.mediaTypes) + len(p.patterns)
	return lists > 0 || p.from != nil || p.to != nil
}

// matches reports whether rec passes every test, and notes the requests that it answers.
// The key is the one that an index has it under, or "".
func (p *predicate) matches(ctx context.Context, rec *source.Record, key string) (bool, error) {
	var room [8]*request
	answered, ok := p.testIdentity(room[:0], rec)
	if !ok || !p.inPeriod(rec.Date) {
		return false, nil
	}
	target := rec.TargetURI()
	if page := pageOf(rec); p.wholeCaptures && !p.wantsOne && page != "" {
		if _, ok := p.testURI(nil, page, ""); ok {
			target = page
		}
	}
	if answered, ok = p.testURI(answered, target, key); !ok {
		return false, nil
	}
	if ok, err := p.testHTTP(ctx, rec); !ok {
		return false, err
	}
	answered, ok, err := p.testDigest(ctx, answered, rec)
	if !ok {
		return false, err
	}
	if at := rec.Place(); at.Skip == 0 && p.offsets[at.Offset] != nil {
		answered = append(answered, p.offsets[at.Offset])
	}
	p.note(answered)
	return true, nil
}

// Each of the following tests appends the requests that it finds answered.

func (p *predicate) testIdentity(answered []*request, rec *source.Record) ([]*request, bool) {
	hasType := func(typ string) bool { return strings.EqualFold(typ, rec.Type()) }
	if len(p.types) > 0 && !slices.ContainsFunc(p.types, hasType) {
		return nil, false
	}
	if len(p.types) == 0 && p.wantsOne && !rec.HasPayload() {
		return nil, false
	}
	if len(p.ordinals) > 0 {
		answered = append(answered, p.ordinals[rec.Position().Ordinal])
	}
	if len(p.ids) > 0 {
		answered = append(answered, p.ids[canonicalID(rec.RecordID())])
	}
	return answered, !slices.Contains(answered, nil)
}

// testURI tests a target URI. If an index has it under a key, that counts beside its own.
func (p *predicate) testURI(answered []*request, target, indexKey string) (_ []*request, ok bool) {
	if answered, ok = p.testDomain(answered, target); !ok {
		return nil, false
	}
	if answered, ok = p.testKey(answered, target, indexKey); !ok {
		return nil, false
	}
	return answered, p.testPatterns(target)
}

func (p *predicate) testDomain(answered []*request, target string) ([]*request, bool) {
	if len(p.domains) == 0 {
		return answered, true
	}
	before, host := len(answered), hostOf(target)
	for rest := host; rest != ""; _, rest, _ = strings.Cut(rest, ".") {
		if r := p.domains[rest]; r != nil && uri.InDomain(host, rest) {
			answered = append(answered, r)
		}
	}
	return answered, len(answered) > before
}

func (p *predicate) testKey(answered []*request, target, indexKey string) ([]*request, bool) {
	if len(p.urls)+len(p.prefixes) == 0 {
		return answered, true
	}
	if target == "" {
		return nil, false
	}
	var room [256]byte
	key := cdx.AppendTargetKey(room[:0], target)
	before := len(answered)
	if len(p.urls) > 0 {
		answered = append(answered, p.urls[string(key)]...)
		if !utf8.ValidString(target) { // it is known by its bytes too, and not only as an index spells it
			answered = append(answered, p.urls[cdx.Key(target)]...)
		}
		if cdx.HasMethod(indexKey) {
			answered = append(answered, p.urls[indexKey]...)
		}
		if len(answered) == before {
			return nil, false
		}
	}
	before = len(answered)
	for _, prefix := range p.prefixes {
		if prefix.MatchesBytes(key) {
			answered = append(answered, prefix.request)
		}
	}
	return answered, len(p.prefixes) == 0 || len(answered) > before
}

func (p *predicate) testPatterns(target string) bool {
	if len(p.patterns) == 0 {
		return true
	}
	unescaped := uri.Unescape(target)
	return slices.ContainsFunc(p.patterns, func(pattern *regexp.Regexp) bool {
		return pattern.MatchString(target) || unescaped != target && pattern.MatchString(unescaped)
	})
}

func (p *predicate) inPeriod(date func() (time.Time, error)) bool {
	if p.from == nil && p.to == nil {
		return true
	}
	t, err := date()
	switch {
	case err != nil:
		return false
	case p.from != nil && t.Before(p.from.start):
		return false
	}
	return p.to == nil || t.Before(p.to.end)
}

// testHTTP tests the status and the media type. A revisit that does not state them has those of its original.
func (p *predicate) testHTTP(ctx context.Context, rec *source.Record) (bool, error) {
	if len(p.statuses)+len(p.mediaTypes) == 0 {
		return true, nil
	}
	if p.wholeCaptures && rec.Type() == warc.TypeContinuation {
		return false, nil // its first segment decides
	}
	m, err := rec.HTTP()
	if err != nil {
		return false, err
	}
	status, mediaType := m.Status, m.MediaType()
	isSilent := status == "" || mediaType == "" && len(p.mediaTypes) > 0
	if rec.Type() == warc.TypeRevisit && isSilent {
		if d, err := p.document(ctx, rec); err == nil {
			d.Close()
			mediaType = d.MediaType
			if status == "" {
				status = d.Status
			}
		}
	}
	return matchesAny(p.statuses, status) && matchesAny(p.mediaTypes, strings.ToLower(mediaType)), nil
}

func matchesAny(patterns []string, text string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, text) // the patterns have been validated
		return ok
	})
}

// document returns the document of a record, of which it consumes nothing.
func (p *predicate) document(ctx context.Context, rec *source.Record) (*capture.Document, error) {
	if _, inMemory := rec.Bytes(); inMemory {
		return p.documents.Document(ctx, rec)
	}
	return p.documents.Open(ctx, capture.Entry{Place: rec.Place()})
}
