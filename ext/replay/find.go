package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/source"
)

// A question is a request to the web of the past.
type question struct {
	url    string
	key    string // of the URL, and of the method and body unless it is a GET
	moment moment
}

// get returns the question of a GET.
func get(url string, m moment) question {
	return question{url: url, key: cdx.Key(withScheme(url)), moment: m}
}

// maxRequestBody is as much of a request's body as counts in its key.
const maxRequestBody = 1 << 20

// ask returns the question of r, as if that had been sent to url. It reads r's body.
func ask(r *http.Request, url string, m moment) (question, error) {
	if r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == "" {
		return get(url, m), nil
	}
	key, err := requestKey(r.Method, withScheme(url), r.Header.Get("Content-Type"), r.Body)
	return question{url: url, key: key, moment: m}, err
}

func requestKey(method, url, contentType string, body io.Reader) (string, error) {
	if body == nil {
		body = http.NoBody
	}
	start, err := io.ReadAll(io.LimitReader(body, maxRequestBody))
	return cdx.RequestKey(method, url, contentType, start), err
}

func (q question) notFound() error { return fmt.Errorf("%w: URL %s", capture.ErrNotFound, q.url) }

// isMissing reports whether an error means that the archive lacks something, as opposed to being damaged.
func isMissing(err error) bool {
	return errors.Is(err, capture.ErrNotFound) || errors.Is(err, capture.ErrNoOriginal)
}

// find returns the document that answers a question. The caller must close it.
func (a *Archive) find(ctx context.Context, q question) (*document, error) {
	entries, err := a.candidates(ctx, q.key, q.moment)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return a.findSimilar(ctx, q)
	}
	if !a.hasPostKeys() && !cdx.HasMethod(q.key) && len(entries) > 1 {
		return a.chooseByRequest(ctx, q, entries)
	}
	return a.choose(ctx, q, entries)
}

// findSimilar is find for a question whose key is not in the index.
func (a *Archive) findSimilar(ctx context.Context, q question) (*document, error) {
	similar, err := a.similar(ctx, q.key)
	if err != nil {
		return nil, err
	}
	var entries []capture.Entry
	for _, e := range similar {
		entries = append(entries, e.Capture())
	}
	if len(entries) > 0 || a.hasPostKeys() || !cdx.HasMethod(q.key) {
		return a.choose(ctx, q, entries)
	}
	entries, err = a.candidates(ctx, cdx.Key(withScheme(q.url)), q.moment)
	if err != nil {
		return nil, err
	}
	return a.chooseByRequest(ctx, q, entries)
}

// maxCandidates is how many captures on each side of a moment are weighed, of a URL that has more.
const maxCandidates = 4096

// candidates returns the captures of a key.
func (a *Archive) candidates(ctx context.Context, key string, m moment) (entries []capture.Entry, _ error) {
	end := m.last()
	later := 0
	err := a.eachCapture(ctx, withKey(key), func(e cdx.Entry) error {
		entry := e.Capture()
		if entry.Date.After(end) {
			later++
		}
		if later > maxCandidates {
			return errEnough
		}
		if later == 0 && len(entries) == 2*maxCandidates {
			entries = slices.Delete(entries, 0, maxCandidates)
		}
		entries = append(entries, entry)
		return nil
	})
	return entries, err
}

func (a *Archive) best(ctx context.Context, q question, entries []capture.Entry) (capture.Entry, error) {
	if len(entries) == 0 {
		return capture.Entry{}, q.notFound()
	}
	query := capture.Query{URL: q.url, From: q.moment.first(), To: q.moment.last(), Key: cdx.TargetKey}
	if len(entries) > 1 {
		query.URL = spellingAt(query, entries)
	}
	return a.captures.Choose(ctx, query, entries)
}

// spellingAt returns the URL as it was at the time of a query. Sites move to https, or gain or lose
// their www, and keep their old links. Those must not take the reader years back.
func spellingAt(q capture.Query, entries []capture.Entry) string {
	const oneCrawl = 24 * 60 * 60 // seconds, in which the very URL still wins
	withoutOrigin := func(url string) string {
		_, rest, _ := strings.Cut(withScheme(url), "://")
		return strings.TrimPrefix(rest, "www.")
	}
	wanted, spelling, least := withoutOrigin(q.URL), q.URL, int64(math.MaxInt64)
	for _, e := range entries {
		distance := max(q.From.Unix()-e.Date.Unix(), e.Date.Unix()-q.To.Unix(), 0)
		if e.URI != q.URL {
			distance += oneCrawl
		}
		if distance < least && withoutOrigin(e.URI) == wanted {
			spelling, least = e.URI, distance
		}
	}
	return spelling
}

func (a *Archive) choose(ctx context.Context, q question, entries []capture.Entry) (*document, error) {
	best, err := a.best(ctx, q, entries)
	if err != nil {
		return nil, err
	}
	return a.open(ctx, q, best)
}

// maxRequests bounds the request records that one look-up reads.
const maxRequests = 200

// chooseByRequest is choose for an index that may lack POST keys. That has the answers to all requests for a URL
// under one key, and only their request records tell them apart.
func (a *Archive) chooseByRequest(ctx context.Context, q question, entries []capture.Entry) (*document, error) {
	for range maxRequests {
		best, err := a.best(ctx, q, entries)
		if err != nil {
			return nil, err
		}
		key, err := a.keyOfRequest(ctx, best)
		if err != nil {
			return nil, err
		}
		if likenessOf(q.key, key) == sameQuestion || !cdx.HasMethod(q.key) && !cdx.HasMethod(key) {
			return a.open(ctx, q, best)
		}
		entries = slices.DeleteFunc(entries, func(e capture.Entry) bool { return e.Place == best.Place })
	}
	return nil, q.notFound()
}

// keyOfRequest returns the key of the request that a capture answers, or "" if that was not kept.
func (a *Archive) keyOfRequest(ctx context.Context, e capture.Entry) (key string, _ error) {
	response, err := a.captures.Source.Open(ctx, e.Place, e.Length)
	if err != nil {
		return "", err
	}
	defer response.Close()
	err = a.captures.Source.Neighbours(ctx, e.Place, func(other *source.Record) bool {
		var captures source.Captures
		captures.Starts(response)
		if other.Type() != warc.TypeRequest || captures.Starts(other) {
			return false
		}
		m, err := other.HTTP()
		if err != nil {
			return false
		}
		body, _ := m.Payload() // A body that cannot be read gives a key that nothing asks for.
		key, _ = requestKey(m.Method, response.TargetURI(), m.Header.Get("Content-Type"), body)
		return true
	})
	return key, err
}

// open returns the document of an entry.
func (a *Archive) open(ctx context.Context, q question, e capture.Entry) (*document, error) {
	if doc := a.cache.get(e.Place); doc != nil {
		return doc, nil
	}
	from, err := a.captures.Open(ctx, e)
	if errors.Is(err, capture.ErrNoOriginal) && a.captures.Source.Narrowed() {
		return nil, capture.ErrNoOriginal // The details would name what may be withheld.
	}
	if err != nil {
		return nil, err
	}
	if !from.Record.HasPayload() {
		from.Close()
		return nil, q.notFound()
	}
	doc, err := newDocument(from)
	if err != nil {
		from.Close()
		return nil, err
	}
	if a.captures.Source.Narrowed() {
		doc.record = withoutReferences(doc.record)
	}
	a.cache.offer(doc)
	return doc, nil
}

// withoutReferences returns the header of a revisit without the fields that name its original.
func withoutReferences(header warc.Header) warc.Header {
	return slices.DeleteFunc(slices.Clone(header), func(field warc.Field) bool {
		return strings.HasPrefix(strings.ToLower(field.Name), "warc-refers-to")
	})
}

// maxSimilar bounds the entries that are compared after a miss.
const maxSimilar = 20_000

// similar returns the entries that best stand in for a key that is not in the index. See fuzzy.go.
func (a *Archive) similar(ctx context.Context, key string) (entries []cdx.Entry, _ error) {
	path, _, _ := strings.Cut(key, "?")
	best, seen := sameFile, 0
	compare := func(e cdx.Entry) error {
		likeness := likenessOf(key, e.Key)
		if likeness > best {
			best, entries = likeness, nil
		}
		if likeness == best {
			entries = append(entries, e)
		}
		seen++
		if seen >= maxSimilar {
			return errEnough
		}
		return nil
	}
	if err := a.eachCapture(ctx, withKey(path), compare); err != nil {
		return nil, err
	}
	withQueries := cdx.Query{From: path + "?", To: path + "@"}
	err := a.eachCapture(ctx, withQueries, compare)
	return entries, err
}
