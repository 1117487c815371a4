package selection_test

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/selection"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// This file makes random collections together with a model of what they hold.
// The model never reads a record: it remembers what each was made to stand for.

var collections = flag.Int("collections", 8, "how many random collections to ask")

// An address is a URL with its key and domain, written out so that no code of ours computes them.
type address struct{ url, key, domain string }

var addresses = []address{
	{"http://a.org/p", "org,a)/p", "a.org"},
	{"https://www.a.org/p", "org,a)/p", "a.org"},
	{"http://a.org/p/q?y=2&x=1", "org,a)/p/q?x=1&y=2", "a.org"},
	{"http://a.org/pq", "org,a)/pq", "a.org"},
	{"http://sub.a.org/", "org,a,sub)/", "a.org"},
	{"http://ab.org/caf%C3%A9 x", "org,ab)/caf%c3%a9%20x", "ab.org"},
}

var firstDay = time.Date(2024, 3, 1, 10, 0, 0, 0, time.UTC)

const (
	identicalProfile   = "WARC-Profile: http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
	notModifiedProfile = "WARC-Profile: http://netpreserve.org/warc/1.1/revisit/server-not-modified"
	noOriginal         = "(no original)"
	incompleteMark     = " (incomplete)"
)

// A fetch is one capture of the model.
type fetch struct {
	address
	id   string
	date time.Time
	file int

	body        string // as a browser shows it
	payload     string // with its content coding
	head        string // of the HTTP response
	digestField string

	isSide      bool // it stands for its URL only if no other does
	isSuccess   bool // a whole 2xx capture, for which a later "not modified" can stand
	isSegmented bool
	isOriginal  bool // a revisit may refer to it
	notModified bool // its body is known once all are in their places
}

func (f *fetch) answer() string { return f.id + " " + f.body }

// A model is a collection. Its fetches end up in the order in which a scan comes to them.
type model struct {
	rng     *rand.Rand
	fetches []*fetch
	files   [][]string // of records
}

func anyOf[T any](rng *rand.Rand, values ...T) T { return values[rng.IntN(len(values))] }

func newModel(seed int) *model {
	m := &model{rng: rand.New(rand.NewPCG(uint64(seed), 14))}
	m.files = make([][]string, 1+m.rng.IntN(3))
	for n := range 10 + m.rng.IntN(30) {
		f := &fetch{address: anyOf(m.rng, addresses...), id: fmt.Sprintf("<urn:f:%d>", n)}
		f.file = m.rng.IntN(len(m.files))
		fraction := anyOf(m.rng, 0, 0, 250*time.Millisecond, 750*time.Millisecond)
		f.date = firstDay.AddDate(0, 0, 2*m.rng.IntN(4)).Add(fraction)
		add := anyOf(m.rng, m.addPage, m.addPage, m.addPage, m.addSegments, m.addTruncated, m.addSide,
			m.addRevisit, m.addRevisit, m.addNotModified, m.addError, m.addResource)
		if n < len(m.files) {
			f.file, add = n, m.addPage // so that every index names every file
		}
		add(f)
		m.fetches = append(m.fetches, f)
	}
	slices.SortStableFunc(m.fetches, func(a, b *fetch) int { return a.file - b.file })
	for i, f := range m.fetches {
		if f.notModified {
			f.body = m.lastSuccessBefore(i)
		}
	}
	return m
}

func (m *model) write(f *fetch, typ, block string, fields ...string) {
	fields = append(fields, "WARC-Record-ID: "+f.id, "WARC-Target-URI: "+f.url)
	fields = append(fields, "WARC-Date: "+f.date.Format(time.RFC3339Nano))
	if typ != warc.TypeResource {
		fields = append(fields, "Content-Type: application/http; msgtype=response")
	}
	fields = slices.DeleteFunc(fields, func(field string) bool { return field == "" })
	m.files[f.file] = append(m.files[f.file], Record(typ, block, fields...))
}

func httpHead(status string, fields ...string) string {
	lines := append([]string{"HTTP/1.1 " + status, "Content-Type: text/html"}, fields...)
	return strings.Join(lines, "\r\n") + "\r\n\r\n"
}

func sha1Field(payload string) string { return "WARC-Payload-Digest: " + Digest(payload) }

// page gives f one of a few bodies, so that many captures share a payload, and returns its block.
func (m *model) page(f *fetch) string {
	f.body = fmt.Sprintf("version %d of a page", m.rng.IntN(6))
	f.payload, f.isSuccess, f.isOriginal = f.body, true, true
	var fields []string
	if m.rng.IntN(4) == 0 {
		f.payload, fields = Gzip(f.body), []string{"Content-Encoding: gzip"}
	}
	sha256Field := fmt.Sprintf("WARC-Payload-Digest: sha256:%x", sha256.Sum256([]byte(f.payload)))
	f.digestField = anyOf(m.rng, sha1Field(f.payload), sha1Field(f.payload), sha256Field, "")
	if m.rng.IntN(4) == 0 {
		f.head = httpHead("200 OK", append(fields, "Transfer-Encoding: chunked")...)
		return fmt.Sprintf("%s%x\r\n%s\r\n0\r\n\r\n", f.head, len(f.payload), f.payload)
	}
	f.head = httpHead("200 OK", append(fields, fmt.Sprint("Content-Length: ", len(f.payload)))...)
	return f.head + f.payload
}

func (m *model) addPage(f *fetch) {
	block := m.page(f)
	m.write(f, warc.TypeResponse, block, f.digestField)
}

func (m *model) addResource(f *fetch) {
	f.body, f.isSuccess = "a resource "+f.id, true
	m.write(f, warc.TypeResource, f.body, "Content-Type: text/plain")
}

func (m *model) addError(f *fetch) {
	f.body = "busy"
	m.write(f, warc.TypeResponse, httpHead("503 Busy")+f.body, sha1Field(f.body))
}

// addSegments puts the two continuations in any files.
func (m *model) addSegments(f *fetch) {
	block := m.page(f)
	n := len(block)
	f.isSegmented = true
	m.write(f, warc.TypeResponse, block[:n-12], "WARC-Segment-Number: 1", f.digestField)
	for i, part := range []string{block[n-12 : n-7], block[n-7:]} {
		fields := []string{"WARC-Target-URI: " + f.url, "WARC-Segment-Origin-ID: " + f.id}
		fields = append(fields, fmt.Sprint("WARC-Segment-Number: ", i+2))
		if i == 1 {
			fields = append(fields, fmt.Sprint("WARC-Segment-Total-Length: ", n))
		}
		file := m.rng.IntN(len(m.files))
		m.files[file] = append(m.files[file], Record(warc.TypeContinuation, part, fields...))
	}
}

func (m *model) addTruncated(f *fetch) {
	start := "the start of " + f.id
	f.body, f.isSuccess = start+incompleteMark, true
	m.write(f, warc.TypeResponse, httpHead("200 OK", "Content-Length: 999")+start, "WARC-Truncated: length")
}

func (m *model) addSide(f *fetch) {
	f.isSide = true
	switch m.rng.IntN(6) {
	case 0:
		m.write(f, warc.TypeResponse, httpHead("304 Not Modified"))
	case 1:
		m.write(f, warc.TypeResponse, httpHead("301 Moved", "Location: "+f.url))
	case 2:
		f.body = "part" + incompleteMark
		m.write(f, warc.TypeResponse, httpHead("206 Partial Content", "Content-Range: bytes 0-3/99")+"part")
	case 3:
		m.write(f, warc.TypeRevisit, httpHead("304 Not Modified"), identicalProfile, sha1Field(""))
	default:
		method := anyOf(m.rng, "HEAD", "OPTIONS")
		request := Record(warc.TypeRequest, method+" / HTTP/1.1\r\n\r\n",
			"WARC-Target-URI: "+f.url, "WARC-Concurrent-To: "+f.id, "Content-Type: application/http; msgtype=request")
		if method == "OPTIONS" {
			f.body = strings.Repeat("a page for any method ", m.rng.IntN(30))
		}
		m.write(f, warc.TypeResponse, httpHead("200 OK")+f.body)
		records := m.files[f.file]
		m.files[f.file] = slices.Insert(records, len(records)-m.rng.IntN(2), request)
	}
}

// addRevisit refers to an original in one of the ways that writers have, or to none that is there.
func (m *model) addRevisit(f *fetch) {
	original := anyOf(m.rng, m.fetches...)
	f.isSuccess = true
	if !original.isOriginal {
		f.body = noOriginal
		m.write(f, warc.TypeRevisit, httpHead("200 OK"), identicalProfile, sha1Field("never captured"))
		return
	}
	f.body = original.body
	digest := cmp.Or(original.digestField, sha1Field(original.payload))
	byID := []string{"WARC-Refers-To: " + original.id}
	byDate := []string{
		"WARC-Refers-To-Target-URI: " + original.url,
		"WARC-Refers-To-Date: " + original.date.Format(anyOf(m.rng, time.RFC3339, time.RFC3339Nano)),
	}
	references := [][]string{byID, byDate, slices.Concat(byID, byDate)}
	if original.digestField != "" || !original.isSegmented {
		references = append(references, nil)
	}
	block := anyOf(m.rng, original.head, "")
	m.write(f, warc.TypeRevisit, block, append(anyOf(m.rng, references...), identicalProfile, digest)...)
}

func (m *model) addNotModified(f *fetch) {
	f.notModified = true
	m.write(f, warc.TypeRevisit, httpHead("304 Not Modified"), notModifiedProfile, anyOf(m.rng, "", sha1Field("")))
}

// lastSuccessBefore returns the body that the server had when it said that fetch i was not modified.
func (m *model) lastSuccessBefore(i int) string {
	revisit := m.fetches[i]
	var last *fetch
	for j, f := range m.fetches {
		isBefore := f.date.Before(revisit.date) || f.date.Equal(revisit.date) && j < i
		if f.url == revisit.url && f.isSuccess && isBefore && (last == nil || !f.date.Before(last.date)) {
			last = f
		}
	}
	if last == nil {
		return noOriginal
	}
	return last.body
}

// where returns the answers of the fetches that pass a test.
func (m *model) where(test func(*fetch) bool) (answers []string) {
	for _, f := range m.fetches {
		if test(f) {
			answers = append(answers, f.answer())
		}
	}
	return answers
}

// standsFor returns the answer for a URL at a time, or the latest if that is zero.
func (m *model) standsFor(a address, at time.Time) []string {
	penalties := func(f *fetch) []time.Duration { // in order of weight
		count := map[bool]time.Duration{true: 1}
		distance := time.Duration(0)
		if !at.IsZero() {
			distance = f.date.Truncate(time.Second).Sub(at).Abs()
		}
		return []time.Duration{count[f.isSide], count[f.url != a.url], distance, firstDay.Sub(f.date)}
	}
	var best *fetch
	for _, f := range m.fetches {
		if f.key == a.key && (best == nil || slices.Compare(penalties(f), penalties(best)) <= 0) {
			best = f
		}
	}
	return m.where(func(f *fetch) bool { return f == best })
}

// A question is a selection, and the documents that the model says it gives.
type question struct {
	selection.Selection
	want []string
}

func (m *model) questions() []question {
	third := firstDay.AddDate(0, 0, 2)
	questions := []question{
		{selection.Selection{}, m.where(func(*fetch) bool { return true })},
		{selection.Selection{Domains: []string{"a.org"}}, m.where(func(f *fetch) bool { return f.domain == "a.org" })},
		{
			selection.Selection{Domains: []string{"a.org"}, Invert: true},
			m.where(func(f *fetch) bool { return f.domain != "a.org" }),
		},
		{
			selection.Selection{Prefixes: []string{"a.org/p/"}},
			m.where(func(f *fetch) bool { return f.key == "org,a)/p" || strings.HasPrefix(f.key, "org,a)/p/") }),
		},
		{selection.Selection{From: "2024-03-03"}, m.where(func(f *fetch) bool { return !f.date.Before(third) })},
	}
	for _, a := range addresses {
		urls := []string{a.url}
		at := firstDay.AddDate(0, 0, m.rng.IntN(8)) // an odd day is as near to the captures before as to those after
		questions = append(questions,
			question{selection.Selection{URLs: urls}, m.where(func(f *fetch) bool { return f.key == a.key })},
			question{selection.Selection{URLs: urls, One: true}, m.standsFor(a, time.Time{})},
			question{selection.Selection{URLs: urls, One: true, At: at.Format(stamp)}, m.standsFor(a, at)})
	}
	return questions
}

const stamp = "20060102150405"

// store writes the archives, each plain or with a member for each record.
func (m *model) store(t *testing.T, dir string) (paths []string) {
	for i, records := range m.files {
		name, contents := fmt.Sprintf("%d.warc", i), strings.Join(records, "")
		if m.rng.IntN(2) == 0 {
			name, contents = name+".gz", Gzip(records...)
		}
		paths = append(paths, WriteFile(t, dir, name, contents))
	}
	return paths
}

// A route is a way to the records of a collection.
type route struct {
	name             string
	files, indexes   []string
	indexesAreSorted bool
}

func (m *model) routes(t *testing.T) []route {
	dir := t.TempDir()
	archives := m.store(t, dir)
	index := func(name string, o cdx.Options, files ...string) string {
		path := filepath.Join(dir, name)
		Must(0, o.WriteFile(t.Context(), &source.Source{Files: source.Files(files...)}, path))
		return path
	}
	cdxj := index("all.cdxj", cdx.Options{}, archives...)
	zipNum := filepath.Join(index("zipnum", cdx.Options{Format: cdx.ZipNum, BlockLines: 3}, archives...), "cluster.idx")
	lines := slices.Collect(strings.Lines(ReadFile(t, cdxj)))
	m.rng.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	half := len(lines) / 2
	overlapping := []string{
		WriteFile(t, dir, "first.cdxj", strings.Join(lines[:half+1], "")),
		WriteFile(t, dir, "second.cdxj.gz", Gzip(strings.Join(lines[half:], ""))),
	}
	return []route{
		{name: "a scan", files: archives},
		{name: "CDXJ", indexes: []string{cdxj}},
		{name: "CDXJ vouched for, and the files", files: archives, indexes: []string{cdxj}, indexesAreSorted: true},
		{name: "CDXJ with POST keys", indexes: []string{index("post.cdxj", cdx.Options{Post: true}, archives...)}},
		{name: "CDX-11", indexes: []string{index("all.cdx", cdx.Options{Format: cdx.CDX11}, archives...)}},
		{name: ".idx", indexes: []string{index("all.idx", cdx.Options{Format: cdx.Domain}, archives...)}},
		{name: "ZipNum", indexes: []string{zipNum}},
		{name: "shuffled lines", indexes: []string{WriteFile(t, dir, "shuffled.cdxj", strings.Join(lines, ""))}},
		{name: "shuffled lines in two indexes", indexes: overlapping},
	}
}

// describe returns what the model calls the answer for a document, or for the failure to make one.
func describe(d *capture.Document, err error) string {
	if errors.Is(err, capture.ErrNoOriginal) {
		return noOriginal
	}
	if err != nil {
		return err.Error()
	}
	defer d.Close()
	body, err := io.ReadAll(Must(d.Body()))
	if errors.Is(err, capture.ErrIncomplete) {
		return string(body) + incompleteMark
	}
	return string(Must(body, err))
}

// ask returns the answers that a selection gives by a route.
func (r route) ask(t *testing.T, s selection.Selection) (answers []string) {
	s.Indexes, s.Sorted = r.indexes, r.indexesAreSorted
	if len(r.indexes) > 0 && len(r.files) == 0 {
		s.Base = strings.TrimSuffix(filepath.Dir(r.indexes[0]), "zipnum")
	}
	src := &source.Source{Files: source.Files(r.files...)}
	defer src.Close()
	outcome := Must(s.Apply(t.Context(), src))
	defer outcome.Close()
	work := func(rec *source.Record) (string, error) {
		if !rec.HasPayload() {
			return "", nil
		}
		return rec.RecordID() + " " + describe(outcome.Collection().Document(t.Context(), rec)), nil
	}
	Must(0, source.Map(t.Context(), src, work, func(answer string) error {
		if answer != "" {
			answers = append(answers, answer)
		}
		return nil
	}))
	if s.One && len(answers) == 0 && !errors.Is(outcome.Missing(), selection.ErrNotFound) {
		t.Errorf("%s: %v gives nothing, but Missing is %v", r.name, s.URLs, outcome.Missing())
	}
	return answers
}

func TestAnIndexNeverChangesTheAnswer(t *testing.T) {
	for seed := range *collections {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newModel(seed)
			questions := m.questions()
			for _, r := range m.routes(t) {
				for _, q := range questions {
					got := r.ask(t, q.Selection)
					if slices.Equal(got, q.want) {
						continue
					}
					extra, missing := without(got, q.want), without(q.want, got)
					t.Errorf("%s, asked for %s:\n got %q\nwant %q", r.name, q, extra, missing)
					break
				}
			}
		})
	}
}

func (q question) String() string {
	const format = "URLs %q, prefixes %q, domains %q, from %q, at %q, one %t, inverted %t"
	return fmt.Sprintf(format, q.URLs, q.Prefixes, q.Domains, q.From, q.At, q.One, q.Invert)
}

// without returns those of the answers that are not among others.
func without(answers, others []string) []string {
	return slices.DeleteFunc(slices.Clone(answers), func(answer string) bool { return slices.Contains(others, answer) })
}
