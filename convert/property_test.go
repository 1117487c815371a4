package convert_test

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/convert"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// A document is what a user sees of a capture.
type document struct{ uri, date, status, mediaType, body string }

// documentsOf returns those of some files, by record ID.
func documentsOf(t *testing.T, paths ...string) map[string]document {
	t.Helper()
	documents := map[string]document{}
	describe := func(d *capture.Document) (*capture.Document, error) { return d, nil }
	collection := &capture.Collection{Source: sourceOf(paths...)}
	err := capture.Map(t.Context(), collection, describe, func(d *capture.Document) error {
		body, err := io.ReadAll(Must(d.Body()))
		uri, date := d.Record.TargetURI(), d.Record.Header.Get(warc.HeaderDate)
		documents[d.Record.RecordID()] = document{uri, date, d.Status, d.MediaType, string(body)}
		return err
	})
	if err != nil {
		t.Fatalf("reading the documents of %q: %v", paths, err)
	}
	return documents
}

func sourceOf(paths ...string) *source.Source {
	return &source.Source{Files: source.Files(paths...), Options: warc.Options{Lenient: true}}
}

// An inventor makes up captures of all kinds, and knows the document of each.
type inventor struct {
	*rand.Rand
	bodies    []string
	records   []string
	documents map[string]document
	originals []original
	last      map[string]document // by URI: what a 304 means
}

type original struct {
	document
	id, digest, coding string
}

func newInventor(rng *rand.Rand) *inventor {
	c := &inventor{Rand: rng, documents: map[string]document{}, last: map[string]document{}}
	c.bodies = []string{"", "short", Text(rng, 900), Text(rng, 1500), Noise(rng, 3000)}
	return c
}

func (c *inventor) oneOf(choices ...string) string { return choices[c.IntN(len(choices))] }

func chunked(text string, size int) string {
	var framed strings.Builder
	for chunk := range slices.Chunk([]byte(text), size) {
		fmt.Fprintf(&framed, "%x\r\n%s\r\n", len(chunk), chunk)
	}
	return framed.String() + "0\r\n\r\n"
}

func (c *inventor) addCapture() {
	n := len(c.documents)
	id := fmt.Sprintf("<urn:x:%d>", n)
	d := document{status: "200", mediaType: "text/html"}
	d.uri = fmt.Sprintf("http://host%d.example/%d", c.IntN(3), c.IntN(2))
	d.date = fmt.Sprintf("2020-01-01T00:%02d:00Z", n)
	fields := []string{"WARC-Record-ID: " + id, "WARC-Target-URI: " + d.uri, "WARC-Date: " + d.date}
	last, isKnown := c.last[d.uri]
	switch kind := c.IntN(10); {
	case kind < 3 && len(c.originals) > 0:
		c.documents[id], c.last[d.uri] = c.addRevisit(d, fields)
		return
	case kind < 5 && isKnown:
		d.status, d.mediaType, d.body = last.status, last.mediaType, last.body
		fields = append(fields, "WARC-Profile: "+notModified)
		c.records = append(c.records, Record("revisit", "HTTP/1.1 304 Not Modified\r\n\r\n", fields...))
	case kind == 5:
		d.status, d.mediaType, d.body = "", "text/plain", c.oneOf(c.bodies...)
		c.records = append(c.records, Record("resource", d.body, append(fields, "Content-Type: text/plain")...))
	default:
		d = c.addResponse(d, id, fields)
	}
	c.documents[id], c.last[d.uri] = d, d
}

func (c *inventor) addResponse(d document, id string, fields []string) document {
	d.body = c.oneOf(c.bodies...)
	o := original{document: d, id: id}
	payload := d.body
	if c.IntN(4) == 0 {
		payload, o.coding = Gzip(d.body), "Content-Encoding: gzip\r\n"
	}
	block := fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(payload), payload)
	if c.IntN(3) == 0 {
		block = "Transfer-Encoding: chunked\r\n\r\n" + chunked(payload, 100+c.IntN(900))
	}
	block = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n" + o.coding + block

	o.digest = Digest(payload)
	switch c.IntN(6) {
	case 0:
	case 1:
		fields = append(fields, "WARC-Payload-Digest: "+Digest("the same wrong digest for all"))
		o.digest = ""
	case 2:
		half := len(block) / 2
		fields = append(fields, "WARC-Segment-Number: 1", "WARC-Payload-Digest: "+o.digest)
		c.records = append(c.records,
			Record("response", block[:half], fields...)+
				Record("continuation", block[half:], "WARC-Target-URI: "+d.uri, "WARC-Segment-Number: 2",
					"WARC-Segment-Origin-ID: "+id, fmt.Sprint("WARC-Segment-Total-Length: ", len(block))))
		c.originals = append(c.originals, o)
		return d
	default:
		fields = append(fields, "WARC-Payload-Digest: "+o.digest)
	}
	c.records = append(c.records, Record("response", block, append(fields, "WARC-Block-Digest: "+Digest(block))...))
	if o.digest != "" {
		c.originals = append(c.originals, o)
	}
	return d
}

// addRevisit returns the documents of the revisit and of its original.
func (c *inventor) addRevisit(d document, fields []string) (own, ofOriginal document) {
	o := c.originals[c.IntN(len(c.originals))]
	d.body = o.body
	fields = append(fields, "WARC-Profile: "+identical, "WARC-Payload-Digest: "+o.digest)
	if c.IntN(2) == 0 {
		fields = append(fields, "WARC-Refers-To: "+o.id)
	} else {
		fields = append(fields, "WARC-Refers-To-Target-URI: "+o.uri, "WARC-Refers-To-Date: "+o.date)
	}
	var block string
	if c.IntN(4) > 0 {
		d.status, d.mediaType = "203", "text/x-own"
		coding := c.oneOf("", o.coding)
		framing := c.oneOf("", "Transfer-Encoding: chunked\r\n", fmt.Sprintf("Content-Length: %d\r\n", len(o.body)))
		block = "HTTP/1.1 203 Own\r\nContent-Type: text/x-own\r\n" + coding + framing + "\r\n"
	}
	c.records = append(c.records, Record("revisit", block, fields...))
	return d, o.document
}

// writeFiles spreads the captures over some files, in no order.
func (c *inventor) writeFiles(t *testing.T) (paths []string) {
	dir := t.TempDir()
	for records := range slices.Chunk(c.records, 5+c.IntN(20)) {
		name := fmt.Sprint(len(paths), ".warc")
		records = append([]string{Record("warcinfo", name)}, records...)
		contents := strings.Join(records, "")
		if c.IntN(2) == 0 {
			name, contents = name+".gz", GzipLevel(0, records...)
		}
		paths = append(paths, WriteFile(t, dir, name, contents))
	}
	c.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	return paths
}

// dropSome narrows src, and takes the same captures from documents. It sometimes does so as an index would.
func dropSome(rng *rand.Rand, src *source.Source, documents map[string]document) {
	isDropped := map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(documents))[1:] {
		if rng.IntN(4) == 0 {
			isDropped[id] = true
			delete(documents, id)
		}
	}
	filter := source.Filter{Keep: func(rec *source.Record) (bool, error) {
		return !isDropped[rec.RecordID()] && !isDropped[rec.Header.Get(warc.HeaderSegmentOriginID)], nil
	}}
	if rng.IntN(3) == 0 {
		filter.Ranges = map[*source.File][]source.Range{}
		for _, f := range src.Files {
			filter.Ranges[f] = []source.Range{{Offset: 0, Length: -1}}
		}
	}
	src.Narrow(filter)
}

// convertAtRandom runs a job with random settings, and says which.
func convertAtRandom(t *testing.T, rng *rand.Rand, src *source.Source) (convert.Result, string) {
	o := convert.Options{Revisits: convert.Revisits(rng.IntN(3)), Packer: storer{}, Verify: true}
	path := filepath.Join(t.TempDir(), "out.warc.gz")
	layout := []string{"one file", "split", "by domain", "each"}[rng.IntN(4)]
	job := fmt.Sprintf("%s, revisits %d, narrowed %t", layout, o.Revisits, src.Narrowed())
	switch layout {
	case "each":
		return Must(o.Each(t.Context(), src, convert.Folder{Path: filepath.Dir(path)})), job
	case "split", "by domain":
		o.MaxSize, o.ByDomain = 15_000, layout == "by domain"
	}
	if rng.IntN(2) == 0 {
		o.Packer, path = nil, strings.TrimSuffix(path, ".gz")
	}
	result := Must(o.ToWARC(t.Context(), src, path))
	result.Files = slices.DeleteFunc(result.Files, func(path string) bool { return filepath.Ext(path) == ".idx" })
	return result, job
}

func TestEveryKeptCaptureKeepsItsDocument(t *testing.T) {
	var madeWhole, deduplicated int
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 16))
			c := newInventor(rng)
			for range 40 {
				c.addCapture()
			}
			paths, want := c.writeFiles(t), c.documents
			sameDocuments(t, "the input", documentsOf(t, paths...), want)
			for range 3 {
				src := sourceOf(paths...)
				if rng.IntN(2) == 0 {
					dropSome(rng, src, want)
				}
				result, job := convertAtRandom(t, rng, src)
				paths = result.Files
				sameDocuments(t, job, documentsOf(t, paths...), want)
				madeWhole += result.MadeWhole
				deduplicated += result.Deduplicated
			}
		})
	}
	if madeWhole == 0 || deduplicated == 0 {
		t.Errorf("%d revisits were made whole and %d records deduplicated, want some of both", madeWhole, deduplicated)
	}
}

func sameDocuments(t *testing.T, after string, got, want map[string]document) {
	t.Helper()
	Equal(t, after+": the number of captures", len(got), len(want))
	for id, d := range want {
		if got[id] != d {
			t.Fatalf("%s: the document of %s is %.40q, want %.40q", after, id, got[id], d)
		}
	}
}
