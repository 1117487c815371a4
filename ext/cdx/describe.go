package cdx

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// This file makes entries of records. Each is described on its own, on any core.
// Only the pairing of a response with its request, for POST keys, needs their order.

// A Description is what an index needs of one record. It does not refer to the record's memory.
type Description struct {
	entry *Entry // nil if the record gets no line
	line  []byte // of entry, if a Builder has made it

	// These are set only for POST keys.
	request    *request
	file       *source.File
	id, target string
	concurrent []string
}

// isIndexed reports whether cdxj-indexer gives a record a line.
func isIndexed(rec *source.Record) bool {
	switch rec.Type() {
	case warc.TypeResponse, warc.TypeRevisit:
		return rec.TargetURI() != ""
	case warc.TypeResource, warc.TypeMetadata:
		return rec.TargetURI() != "" && rec.ContentType() != "application/warc-fields"
	}
	return false
}

// describe makes an entry of rec if hasEntry is set, and then reads a streamed record to its end.
func describe(rec *source.Record, hasEntry, post bool) (d Description, err error) {
	if post {
		d.file, d.id, d.target = rec.File, rec.RecordID(), rec.TargetURI()
		d.concurrent = rec.Header.Values(warc.HeaderConcurrentTo)
	}
	if hasEntry {
		d.entry, err = newEntry(rec)
	} else if post && rec.Type() == warc.TypeRequest {
		d.request, err = readRequest(rec)
	}
	return d, err
}

// httpOf takes a header that is too large to parse for none, since that must not keep a capture out.
func httpOf(rec *source.Record) (*httpmsg.Message, error) {
	m, err := rec.HTTP()
	if _, isDamage := errors.AsType[*warc.Error](err); err != nil && !isDamage {
		return &httpmsg.Message{}, nil
	}
	return m, err
}

func newEntry(rec *source.Record) (*Entry, error) {
	m, err := httpOf(rec)
	if err != nil {
		return nil, err
	}
	e := &Entry{
		Key: TargetKey(writtenURL(rec)), Timestamp: timestamp(rec.Record), URL: entryURL(rec.TargetURI()),
		Status: m.Status, Digest: rec.Header.Get(warc.HeaderPayloadDigest),
	}
	switch {
	case rec.Type() == warc.TypeRevisit:
		e.MediaType = RevisitType
	case rec.Type() != warc.TypeResponse:
		e.MediaType = m.MediaType()
	case m.Header.Has("Content-Type"):
		e.MediaType, e.emptyType = m.MediaType(), true
	}
	if strings.HasPrefix(m.Status, "3") {
		e.Redirect = m.Header.Get("Location")
	}
	if e.Digest == "" && rec.Type() != warc.TypeRevisit {
		if e.Digest, err = bodyDigest(rec, len(m.Head)); err != nil {
			return nil, err
		}
	}
	if err := rec.Finish(); err != nil {
		return nil, err
	}
	at := rec.Position()
	e.File, e.Offset, e.Skip, e.Length = rec.File, at.Offset, at.Skip, at.Length
	switch {
	case at.Shared:
		e.Length = -1
	case rec.Compression() == "":
		e.Length = int64(len(rec.RawHeader())) + at.Size // without the trailer
	}
	return e, nil
}

// writtenURL returns the target of a record. For an ARC record, that has the tabs and CRs which its URI escapes.
func writtenURL(rec *source.Record) string {
	target := rec.TargetURI()
	if !rec.ARC || !hasEscapedBreak(target) {
		return target
	}
	// Spaces are escaped too, so the URL has as many words as can be counted there, or fewer.
	words := strings.SplitN(string(rec.RawHeader()), " ", strings.Count(target, "%20")+2)
	for n := min(len(words), 64); n > 0; n-- {
		if url := strings.Join(words[:n], " "); uri.Mend(url) == target {
			return url
		}
	}
	return target
}

// bodyDigest returns the digest of a block from an offset on.
func bodyDigest(rec *source.Record, offset int) (string, error) {
	if block, ok := rec.Bytes(); ok {
		return digest.Of(block[offset:]).String(), nil
	}
	if _, err := io.CopyN(io.Discard, rec, int64(offset)); err != nil {
		return "", err
	}
	sum := digest.New()
	if _, err := rec.WriteTo(sum); err != nil {
		return "", err
	}
	return sum.Digest().String(), nil
}

// timestamp returns 14 digits, even for an impossible date.
func timestamp(rec *warc.Record) string {
	if t, err := rec.Date(); err == nil {
		return t.Format(timestampLayout)
	}
	digits := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, rec.Header.Get(warc.HeaderDate))
	return (digits + "00000000000000")[:len(timestampLayout)]
}

func readRequest(rec *source.Record) (*request, error) {
	m, err := httpOf(rec)
	if err != nil {
		return nil, err
	}
	var body []byte
	if hasQueryBody(strings.ToUpper(m.Method)) {
		if body, err = readBody(m); err != nil {
			return nil, err
		}
	}
	r := newRequest(m.Method, m.Header.Get("Content-Type"), body)
	return &r, nil
}

// readBody returns as much of a request's body as can go into a key.
func readBody(m *httpmsg.Message) ([]byte, error) {
	length, err := strconv.ParseInt(m.Header.Get("Content-Length"), 10, 64)
	if err != nil {
		length = maxPostBody // the browser that replays it will give one
	}
	payload, err := m.Payload()
	if err != nil {
		return nil, nil //nolint:nilerr // a body in an unknown coding is left out
	}
	body, err := io.ReadAll(io.LimitReader(payload, min(length, maxPostBody)))
	if errors.Is(err, httpmsg.ErrBody) {
		return body, nil
	}
	return body, err
}

// A pairer holds each Description back until it has seen the next, which may be the other half of its capture.
type pairer struct {
	emit func(*Description) error // for those with an entry
	last Description
}

func (p *pairer) add(d Description) error {
	if d.file == nil { // POST keys are not wanted
		p.last = d
		return p.flush()
	}
	if last := &p.last; last.file == d.file && last.target == d.target && areConcurrent(last, &d) {
		if last.entry != nil && d.request != nil {
			last.answer(d.request)
			d.request = nil
		} else if last.request != nil && d.entry != nil {
			d.answer(last.request)
		}
	}
	err := p.flush()
	p.last = d
	return err
}

func (p *pairer) flush() error {
	if p.last.entry == nil {
		return nil
	}
	err := p.emit(&p.last)
	p.last = Description{}
	return err
}

func areConcurrent(a, b *Description) bool {
	return slices.Contains(b.concurrent, a.id) || slices.Contains(a.concurrent, b.id)
}

// answer makes d the answer to a request.
func (d *Description) answer(r *request) {
	if r.method == "" || r.method == "GET" {
		return
	}
	d.entry.Method, d.entry.RequestBody, d.line = r.method, r.query, nil
	if r.method != "HEAD" {
		d.entry.Key = r.key(d.entry.URL)
	}
}

// scan calls do with an entry for each selected record that has a line in an index, or a payload.
func scan(ctx context.Context, pass source.Pass, post bool, do func(*Entry) error) error {
	pairs := pairer{emit: func(d *Description) error { return do(d.entry) }}
	work := func(rec *source.Record) (Description, error) {
		d, err := describe(rec, isIndexed(rec) || rec.HasPayload() && rec.TargetURI() != "", post)
		if d.entry != nil {
			d.entry.Filename = rec.File.Base()
		}
		return d, err
	}
	report := pass.OnProblem
	if report == nil {
		report = pass.Source.Report
	}
	pass.Headers = true
	pass.OnProblem = func(problem *source.Error) error {
		if err := report(problem); err != nil {
			return err
		}
		if e := damagedEntry(problem); e != nil && !pass.Source.Narrowed() {
			return do(e)
		}
		return nil
	}
	if err := source.Run(ctx, pass, work, pairs.add); err != nil {
		return err
	}
	return pairs.flush()
}

// damagedEntry returns what is known of a damaged capture, or nil. With that in the index, a look-up
// fails as it would through an index made before the damage, and does not answer with another capture.
func damagedEntry(problem *source.Error) *Entry {
	rec := &source.Record{Record: &warc.Record{Header: problem.Header}}
	at, ok := problem.Place()
	if !ok || problem.Kind != source.Damage || !rec.HasPayload() || rec.TargetURI() == "" {
		return nil
	}
	return &Entry{
		Key: TargetKey(rec.TargetURI()), Timestamp: timestamp(rec.Record), URL: entryURL(rec.TargetURI()),
		File: at.File, Filename: at.File.Base(), Offset: at.Offset, Skip: at.Skip, Length: -1,
	}
}
