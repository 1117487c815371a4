package cdx_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/cdx"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// A page is a capture that a test has laid out.
type page struct {
	url, body string
	date      time.Time
	file      int
}

var pageURLs = []string{
	"http://a.example/", "http://a.example/x", "http://a.example/x/y?b=1&a=2", "http://a.example/x-y",
	"http://sub.a.example:81/", "http://b.example/é", "http://a-b.example/", "http://a.example:99999/",
}

// randomCollection writes two archives with revisits, segments and captures in the same second.
func randomCollection(t *testing.T, rng *rand.Rand, dir string) (paths []string, pages []page) {
	const (
		head      = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n"
		isHTTP    = "Content-Type: application/http;msgtype=response"
		identical = "WARC-Profile: http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
	)
	var records [2][]string
	for i := range 30 {
		p := page{url: pageURLs[rng.IntN(len(pageURLs))], body: fmt.Sprint("version ", i), file: rng.IntN(2)}
		p.date = time.Date(2024, 3, 1+2*rng.IntN(3), 0, 0, 0, 0, time.UTC)
		id := fmt.Sprintf("<urn:x:%d>", i)
		fields := []string{"WARC-Target-URI: " + p.url, "WARC-Date: " + p.date.Format(time.RFC3339)}
		add := func(file int, typ, block string, more ...string) {
			records[file] = append(records[file], Record(typ, block, slices.Concat(fields, more)...))
		}
		switch kind := rng.IntN(4); {
		case kind == 0 && i > 0:
			p.body = pages[rng.IntN(i)].body
			add(p.file, "revisit", head, isHTTP, identical, "WARC-Payload-Digest: "+Digest(p.body))
		case kind == 1:
			add(p.file, "response", head+p.body[:3], isHTTP, "WARC-Segment-Number: 1",
				"WARC-Payload-Digest: "+Digest(p.body), "WARC-Record-ID: "+id)
			add(1, "continuation", p.body[3:], "WARC-Segment-Number: 2", "WARC-Segment-Origin-ID: "+id,
				fmt.Sprint("WARC-Segment-Total-Length: ", len(head+p.body)))
		default:
			add(p.file, "response", head+p.body, isHTTP, "WARC-Payload-Digest: "+Digest(p.body), "WARC-Record-ID: "+id)
		}
		pages = append(pages, p)
	}
	slices.SortStableFunc(pages, func(a, b page) int { return a.file - b.file })
	compressed := WriteFile(t, dir, "0.warc.gz", Gzip(records[0]...))
	plain := WriteFile(t, dir, "1.warc", join(records[1]))
	return []string{compressed, plain}, pages
}

// closest returns the body that stands for a URL at a time: of the nearest, the later one, and then the last.
func closest(pages []page, url string, at time.Time) (body string) {
	var best time.Time
	for _, p := range pages {
		nearer := p.date.Sub(at).Abs() - best.Sub(at).Abs()
		if p.url == url && (body == "" || nearer < 0 || nearer == 0 && !p.date.Before(best)) {
			best, body = p.date, p.body
		}
	}
	return body
}

func TestScanAndEveryFormatAgree(t *testing.T) {
	for seed := range uint64(6) {
		dir := t.TempDir()
		paths, pages := randomCollection(t, rand.New(rand.NewPCG(seed, 14)), dir)
		zipNum := cdx.Options{Format: cdx.ZipNum, BlockLines: 2}
		Equal(t, "writing ZipNum", zipNum.WriteFile(t.Context(), sourceOf(paths...), dir), nil)
		lines := slices.Collect(strings.Lines(indexOf(t, cdx.Options{}, paths...)))
		indexes := map[string][]string{
			"scan":     nil,
			"shuffled": {WriteFile(t, dir, "shuffled", join(shuffled(lines)))},
			"two":      {WriteFile(t, dir, "late", join(lines[10:])), WriteFile(t, dir, "early", Gzip(lines[:15]...))},
			"CDX":      {WriteFile(t, dir, "cdx", indexOf(t, cdx.Options{Format: cdx.CDX11}, paths...))},
			"Domain":   {WriteFile(t, dir, "idx", indexOf(t, cdx.Options{Format: cdx.Domain}, paths...))},
			"ZipNum":   {filepath.Join(dir, "cluster.idx")},
		}
		for name, files := range indexes {
			t.Run(fmt.Sprint(name, " with seed ", seed), func(t *testing.T) {
				c := collectionOf(t, files...)
				c.Source = sourceOf(paths...)
				c.Files = c.Source.Files
				defer c.Source.Close()
				checkCounts(t, c, pages)
				checkDocuments(t, &capture.Collection{Source: c.Source, Index: c}, pages)
			})
		}
	}
}

func checkCounts(t *testing.T, c *cdx.Collection, pages []page) {
	tests := []struct {
		query cdx.Query
		want  []int // of pageURLs
	}{
		{cdx.Query{Domains: []string{"a.example"}}, []int{0, 1, 2, 3, 4, 7}},
		{cdx.Query{Prefixes: []string{"a.example/x/"}}, []int{1, 2}},
		{cdx.Query{URLs: []string{"https://www.a.example/X/y?a=2&b=1"}, Domains: []string{"b.example"}}, []int{2, 5}},
	}
	for _, tt := range tests {
		want := 0
		for _, p := range pages {
			if slices.Contains(tt.want, slices.Index(pageURLs, p.url)) {
				want++
			}
		}
		Equal(t, fmt.Sprintf("entries for %+v", tt.query), len(offsets(t, c, tt.query)), want)
	}
}

func checkDocuments(t *testing.T, c *capture.Collection, pages []page) {
	for _, url := range pageURLs {
		for day := 1; day <= 4; day++ {
			at := time.Date(2024, 3, day, 0, 0, 0, 0, time.UTC)
			want := closest(pages, url, at)
			d, err := c.Find(t.Context(), url, at)
			if err != nil {
				if want != "" {
					t.Errorf("Find(%s, day %d): %v, want %q", url, day, err, want)
				}
				continue
			}
			Equal(t, fmt.Sprintf("%s on day %d", url, day), string(Must(io.ReadAll(Must(d.Body())))), want)
			d.Close()
		}
	}
}

func TestScanHonoursTheSource(t *testing.T) {
	var records []string
	for _, host := range []string{"c", "b", "a"} {
		records = append(records, Response("http://"+host+"/", "text/html", host))
	}
	src := sourceOf(WriteFile(t, t.TempDir(), "whole.warc.gz", Gzip(join(records))))
	defer src.Close()
	isNotB := func(rec *source.Record) (bool, error) { return rec.TargetURI() != "http://b/", nil }
	src.Narrow(source.Filter{Keep: isNotB})
	c := &cdx.Collection{Source: src}
	defer c.Close()
	var got []string
	for _, e := range Must(search(t, c, cdx.Query{})) {
		rec := Must(src.Open(t.Context(), e.Place(), e.Length))
		got = append(got, fmt.Sprint(e.Key, " ", e.Status, " ", e.MediaType, " ", e.Digest, " ", rec.TargetURI()))
		rec.Close()
	}
	Equal(t, "entries", got, []string{
		"a)/ 200 text/html " + Digest("a") + " http://a/", "c)/ 200 text/html " + Digest("c") + " http://c/",
	})
}

func TestRangesWithMarginaliasOffsets(t *testing.T) {
	dir := t.TempDir()
	a := Gzip(Response("http://a.example/", "text/html", "a"))
	b := Gzip(Response("http://bücher.example/", "text/html", "b"))
	WriteFile(t, dir, "c--0000.warc.gz", a)
	WriteFile(t, dir, "c--0001.warc.gz", b)
	lines := fmt.Sprintln("c--0000.warc.gz a.example 0", len(a)) +
		fmt.Sprintf("c--0001.warc.gz b%%C3%%BCcher.example %d %d\n", len(a), len(b))
	c := collectionOf(t, WriteFile(t, dir, "c.idx", lines))
	var got []string
	err := c.Locate(t.Context(), urls("xn--bcher-kva.example"), func(e cdx.Entry) error {
		got = append(got, fmt.Sprint(e.IsRange(), " ", e.File.Base(), " ", e.Offset, " ", e.Length))
		return nil
	})
	Equal(t, "Locate", err, nil)
	Equal(t, "ranges", got, []string{fmt.Sprint("true c--0001.warc.gz 0 ", len(b))})

	bad := WriteFile(t, dir, "bad.idx", lines+"c--0000.warc.gz z.example 0 9\n")
	_, err = search(t, collectionOf(t, bad), cdx.Query{})
	wantError(t, err, "bad.idx: line 3: ")
}

func TestDamageInARange(t *testing.T) {
	dir := t.TempDir()
	first, second := Response("http://a/1", "text/html", "one"), Response("http://a/2", "text/html", "two")
	archive := GzipLevel(0, first, second, first)
	WriteFile(t, dir, "a.warc.gz", strings.Replace(archive, "two", "tw0", 1))
	c := collectionOf(t, WriteFile(t, dir, "a.idx", fmt.Sprintln("a.warc.gz a 0", len(archive))))
	Equal(t, "captures around the damage", len(offsets(t, c, urls("a/1"))), 2)
	Equal(t, "the damaged capture", offsets(t, c, urls("a/2")), []int64{int64(len(GzipLevel(0, first)))})
}
