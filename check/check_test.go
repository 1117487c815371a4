package check_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-filesystems/warc/check"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

func run(t *testing.T, archive string, workers int) (findings []check.Finding, _ check.Summary) {
	f := &source.File{Name: "test", Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(archive)), nil }}
	src := new(source.Source)
	src.Options.Workers = workers
	summary := Must(check.File(t.Context(), src, f, func(f check.Finding) { findings = append(findings, f) }))
	return findings, summary
}

func TestEveryRule(t *testing.T) {
	const uri, http = "WARC-Target-URI: http://a/", "Content-Type: application/http"
	const chunks = "1\r\na\r\n0\r\n\r\n"
	good := Resource("http://a/", "a")
	response := func(fields, body string, more ...string) string {
		return Record("response", "HTTP/1.1 200 OK\r\n"+fields+"\r\n\r\n"+body, append(more, uri, http)...)
	}
	segment := func(number int, more ...string) string {
		return Record("continuation", "bb", append(more, uri, "WARC-Segment-Origin-ID: <urn:x:1>", fmt.Sprint("WARC-Segment-Number: ", number))...)
	}
	first := Resource("http://a/", "a", "WARC-Record-ID: <urn:x:1>", "WARC-Segment-Number: 1", "WARC-Payload-Digest: "+Digest("abb"))
	wget := Resource("metadata://gnu.org/software/wget/warc/MANIFEST.txt", "")
	arc := func(old, new string) string {
		return Gzip(Filedesc, strings.Replace(ARCRecord("dns:a", "abcd"), old, new, 1))
	}
	cases := map[string][]string{
		"": {
			good, Gzip(good), first + segment(2, "WARC-Segment-Total-Length: 3"),
			response("Transfer-Encoding: chunked", chunks, "WARC-Payload-Digest: "+Digest("a")),
			response("Content-Encoding: gzip", Gzip("a"), "WARC-Payload-Digest: "+Digest(Gzip("a"))),
			response("Content-Length: 9", "a", "WARC-Truncated: length"),
			Record("revisit", "", uri, "WARC-Profile: http://netpreserve.org/warc/1.1/revisit/identical-payload-digest", "WARC-Payload-Digest: "+Digest("elsewhere")),
			strings.Replace(Resource("<http://a/>", "", "WARC-Refers-To-Date: only an extension in 1.0"), "1.1", "1.0", 1),
			Resource("http://a/", "", "WARC-Concurrent-To: <urn:x:1>", "WARC-Concurrent-To: <urn:x:1>") + Resource("http://a/", "", "WARC-Record-ID: <urn:x:1>"),
		},
		"empty":                   {"", Gzip("")},
		"unreadable":              {"\x28\xb5\x2f\xfd and no codec"},
		"framing":                 {good + "junk", "<html>"},
		"truncated":               {good[:len(good)-1], Gzip(good)[:len(Gzip(good))-1]},
		"compression":             {Gzip(good)[:len(Gzip(good))-8] + "12345678"},
		"record-per-member":       {Gzip(good + Resource("http://b/", "")), Gzip(good[:9], good[9:])},
		"old-version":             {strings.Replace(good, "1.1", "0.18", 1)},
		"version-case":            {"warc" + good[4:]},
		"trailer":                 {good + "\r\n"},
		"padding":                 {good + "\x00"},
		"line-ending":             {strings.Replace(good, "\r\n", "\n", 1)},
		"broken-line":             {Resource("http://a/", "", "X: a\r\nb")},
		"record-id":               {Resource("http://a/", "", "WARC-Record-ID: urn:x:1")},
		"missing-length":          {Gzip(strings.Replace(good, "Content-Length: 1\r\n", "", 1))},
		"date":                    {Resource("http://a/", "", "WARC-Date: today")},
		"arc-short-length":        {arc(" 4", " 2")},
		"arc-truncated":           {arc(" 4", " 9")},
		"arc-date":                {arc("200804", "200813")},
		"unknown-type":            {Record("x-own", "")},
		"field-missing":           {Record("resource", ""), Record("revisit", "", uri)},
		"field-forbidden":         {Record("warcinfo", "", uri), Resource("http://a/", "", "WARC-Filename: a"), Resource("http://a/", "", "WARC-Refers-To-Date: 2014")},
		"field-repeated":          {Resource("http://a/", "", "warc-target-uri: http://b/")},
		"field-syntax":            {Resource("http://a/", "", "WARC-IP-Address: 1.2.3"), Resource("http://a/", "", "WARC-Record-ID: <a b>"), Resource("http://a/", "", "WARC-Block-Digest: x")},
		"field-unusual":           {Record("resource", "a", uri), Record("metadata", "", "WARC-Payload-Digest: "+Digest(""))},
		"target-uri":              {Resource("http://a/b c", ""), Resource("http://a/\x01\xff", ""), Resource("http://a/%zz", ""), Resource("/relative", ""), Resource("<http://a/>", "")},
		"block-digest":            {Resource("http://a/", "a", "WARC-Block-Digest: "+Digest("b")), Resource("http://a/", "a", "WARC-Block-Digest: sha1:111")},
		"payload-digest":          {response("X: y", "a", "WARC-Payload-Digest: "+Digest("b"))},
		"payload-digest-chunked":  {response("Transfer-Encoding: chunked", chunks, "WARC-Payload-Digest: "+Digest(chunks))},
		"payload-digest-of-block": {response("X: y", "a", "WARC-Payload-Digest: "+Digest("HTTP/1.1 200 OK\r\nX: y\r\n\r\na"))},
		"digest-not-checked":      {Resource("http://a/", "", "WARC-Block-Digest: blake3:AAAA")},
		"duplicate-id":            {good + good},
		"duplicate-id-wget":       {wget + wget},
		"dangling-reference":      {Resource("http://a/", "", "WARC-Warcinfo-ID: <urn:uuid:00000000-0000-4000-8000-00000000000a>")},
		"segment":                 {first + segment(2, "WARC-Segment-Total-Length: 4"), Resource("http://a/", "", "WARC-Segment-Number: 2")},
		"http-length":             {response("Content-Length: 9", "a")},
		"http-coding":             {response("Content-Encoding: gzip", "a"), response("Transfer-Encoding: chunked", "<html>")},
		"http-message":            {response("Transfer-Encoding: chunked", "9\r\na"), response("X: "+strings.Repeat("x", 1<<20), "")},
	}
	for rule, archives := range cases {
		for _, archive := range archives {
			findings, _ := run(t, archive, 0)
			if rule == "" && findings != nil || rule != "" && (len(findings) != 1 || findings[0].Rule != rule) {
				t.Errorf("want %q for %.300q, got %+v", rule, archive, findings)
			}
		}
	}
	for _, rule := range check.Rules() {
		if cases[rule.Name] == nil {
			t.Errorf("rule %s has no test", rule.Name)
		}
	}
}

func TestFindingsAreCompleteAndInOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var archive string
	var want []check.Finding
	for i := range 300 {
		body, claimed := Text(rng, rng.IntN(9000)+(i/290)*rng.IntN(2<<20)), "something else"
		id := fmt.Sprintf("<urn:x:%d>", i)
		if i%3 > 0 {
			claimed = body
		} else {
			want = append(want, check.Finding{File: "test", Offset: int64(len(archive)), RecordID: id, Rule: "payload-digest", Severity: check.Error,
				Section: "5.9", Expected: Digest(claimed), Actual: Digest(body),
				Message: "WARC-Payload-Digest is " + Digest(claimed) + ", but the data has " + Digest(body)})
		}
		archive += GzipLevel(1, Response("http://a/", "text/html", body, "WARC-Record-ID: "+id, "WARC-Payload-Digest: "+Digest(claimed)))
	}
	for _, workers := range []int{1, 4} {
		findings, summary := run(t, archive, workers)
		Equal(t, "findings", findings, want)
		Equal(t, "summary", summary, check.Summary{File: "test", Records: 300, Digests: 200, Errors: 100})
	}
}

func TestSamples(t *testing.T) {
	names := map[string]string{"block-digest": "block mismatch", "payload-digest": "payload mismatch", "payload-digest-chunked": "payload hashed with chunk framing"}
	for _, row := range Table(t, "expected.tsv") {
		findings, summary := run(t, ReadFile(t, Samples(t, row[0])), 0)
		got, n := "none", 0
		for _, f := range findings {
			if names[f.Rule] != "" {
				n++
				got = fmt.Sprint(n, " ", names[f.Rule])
			}
		}
		if slices.ContainsFunc(findings, func(f check.Finding) bool { return f.Rule == "framing" }) {
			got = "damaged: wrong Content-Length"
		}
		Equal(t, row[0], []any{got, summary.Errors > 0}, []any{row[5], strings.Contains(got, "mismatch") || strings.Contains(got, "damaged")})
	}
}

func TestFindingsStayInProportion(t *testing.T) {
	fields := append(slices.Repeat([]string{"WARC-Truncated: length"}, 5000), "WARC-Record-ID: <urn:x:"+strings.Repeat("x", 5000)+">")
	f := &source.File{Name: WriteFile(t, t.TempDir(), "a", Resource("http://a/", "a", fields...))}
	var got []string
	Must(check.File(t.Context(), new(source.Source), f, func(f check.Finding) { got = append(got, fmt.Sprint(f.Rule, " ", len(f.RecordID))) }))
	Equal(t, "findings", got, []string{"field-repeated 200"})
}
