package extract_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/extract"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// run extracts an archive, and returns the manifest and what was reported.
func run(t *testing.T, o extract.Options, dir, archive string) (entries []extract.Entry, failures []error) {
	src := &source.Source{Files: source.Files(WriteFile(t, t.TempDir(), "in", archive)),
		OnFailure: func(e *source.Error) { failures = append(failures, e) },
		OnDamage:  func(_ *source.File, e *warc.Error) { failures = append(failures, e) }}
	Must(o.To(t.Context(), src, dir))
	for line := range strings.Lines(ReadFile(t, filepath.Join(dir, extract.Manifest))) {
		entries = append(entries, extract.Entry{})
		Must(0, json.Unmarshal([]byte(line), &entries[len(entries)-1]))
	}
	return entries, failures
}

func TestNames(t *testing.T) {
	long := strings.Repeat("é", 300)
	cases := [][3]string{ // URL, type, path
		{"http://H/", "text/html", "h/index.html"},
		{"https://h/", "text/html", "h/index~2.html"},
		{"http://h/index~2.html", "text/html", "h/index~2~2.html"},
		{"http://h/a", "text/html", "h/a.html"},
		{"http://h/a/b.png", "image/png", "h/a/b.png"},
		{"http://h/a", "text/plain", "h/a~2"},
		{"http://h/c", "text/plain", "h/c"},
		{"http://h/c/d", "text/plain", "h/c~2/d"},
		{"http://h/c/e", "text/plain", "h/c~2/e"},
		{"http://h/A/B.png", "image/png", "h/A~3/B.png"},
		{"http://h/a/B.png", "image/png", "h/a/B~2.png"},
		{"http://h:8/p.css?v=1/2#x", "text/css", "h_8/p@v=1%2F2.css"},
		{"http://h/a%20b%2F%C3%A9%00", "text/plain", "h/a b%2Fé%00"},
		{"http://h/../%2e%2e/..\\x", "text/plain", "h/.%2E/.%2E/..%5Cx"},
		{"http://h/con/Aux.txt", "text/plain", "h/%63on/%41ux.txt"},
		{"http://h/.git/config", "text/plain", "h/%2Egit/config"},
		{"http://manifest.jsonl/x", "text/plain", "manifest~2.jsonl/x"},
		{"dns:example.org", "text/dns", "_dns/example.org"},
		{"http://h/" + long + "1.txt", "text/plain", ""},
		{"http://h/" + long + "2.txt", "text/plain", ""},
		{"http://h/" + strings.Repeat(long+"/", 99), "text/plain", ""},
	}
	var archive string
	for _, c := range cases {
		archive += Response(c[0], c[1], c[0])
	}
	dir := t.TempDir()
	entries, _ := run(t, extract.Options{}, dir, archive)
	for i, c := range cases {
		path := filepath.Join(dir, entries[i].Path)
		if c[2] != "" && entries[i].Path != c[2] || entries[i].URI != c[0] || ReadFile(t, path) != c[0] {
			t.Errorf("%.80s is in %s, want %s", c[0], entries[i].Path, c[2])
		}
		Equal(t, "time", Must(os.Stat(path)).ModTime().UTC().Format(time.RFC3339), Date)
	}
}

func TestRevisitsAndFailures(t *testing.T) {
	revisit := func(path string, fields ...string) string {
		return Record("revisit", "HTTP/1.1 200 OK\r\n\r\n", append(fields, "WARC-Target-URI: http://h/"+path)...)
	}
	http := func(path, rest string, fields ...string) string {
		return Record("response", "HTTP/1.1 "+rest, append(fields, "WARC-Target-URI: http://h/"+path)...)
	}
	records := []string{
		revisit("by-id", "WARC-Refers-To: <urn:x:1>"),
		http("original", "200 OK\r\nContent-Encoding: gzip\r\n\r\n"+Gzip("body"), "WARC-Record-ID: <urn:x:1>",
			"WARC-Payload-Digest: "+Digest(Gzip("body"))),
		revisit("by-date", "WARC-Refers-To-Target-URI: http://h/original", "WARC-Refers-To-Date: "+Date),
		revisit("by-digest", "WARC-Payload-Digest: "+Digest(Gzip("body"))),
		revisit("orphan", "WARC-Refers-To: <urn:x:1>", "WARC-Payload-Digest: "+Digest("other")),
		http("cut-coding", "200 OK\r\nContent-Encoding: UTF-8\r\n\r\nbody"),
		http("cut-short", "200 OK\r\nContent-Length: 1000\r\n\r\nbody"),
		http("cut-range", "206 Part\r\nContent-Range: bytes 0-3/9\r\n\r\nbody"),
		http("whole-range", "206 Part\r\nContent-Range: bytes 0-3/4\r\n\r\nbody"),
		http("cut", "200 OK\r\nTransfer-Encoding: chunked\r\n\r\n9\r\nbody"),
		http("gone", "404 No\r\n\r\nbody", "WARC-Payload-Digest: "+Digest("body")),
		http("empty", "302 Found\r\n\r\n", "WARC-Payload-Digest: "+Digest("")),
		revisit("unchanged", "WARC-Profile: x/server-not-modified", "WARC-Refers-To: <urn:x:9>",
			"WARC-Payload-Digest: "+Digest("")),
		revisit("back", "WARC-Refers-To-Target-URI: http://h/gone", "WARC-Payload-Digest: "+Digest("body")),
		Record("x-response-reference", "HTTP/1.1 200 OK\r\n\r\nbody", "WARC-Target-URI: http://h/marginalia"),
		Record("request", "GET / HTTP/1.1\r\n\r\n", "WARC-Target-URI: http://h/request"),
		Resource("http://h/damaged", "body", "Content-Length: 2"),
	}
	for _, archive := range []string{Gzip(records...), Gzip(strings.Join(records, ""))} {
		dir := t.TempDir()
		entries, failures := run(t, extract.Options{}, dir, archive)
		Equal(t, "files", Files(filepath.Join(dir, "h")),
			[]string{"back", "by-date", "by-digest", "by-id", "cut", "cut-coding", "cut-range~http206", "cut-short",
				"empty~http302", "gone~http404", "marginalia", "original", "whole-range"})
		for _, e := range slices.DeleteFunc(entries, func(e extract.Entry) bool { return e.Status == "302" }) {
			Equal(t, "contents of "+e.Path, ReadFile(t, filepath.Join(dir, e.Path)), "body")
			Equal(t, e.Path+" is incomplete", e.Incomplete != "", strings.HasPrefix(e.Path, "h/cut"))
		}
		if len(failures) != 4 || !errors.Is(failures[0], capture.ErrNoOriginal) {
			t.Errorf("failures are %q, want four, of which the first is a missing original", failures)
		}
	}
}

func TestARevisitGetsItsOwnDocument(t *testing.T) {
	const (
		page     = "200 OK\r\nContent-Type: text/plain\r\nContent-Encoding: gzip\r\n\r\n"
		download = "200 OK\r\nContent-Type: application/gzip\r\n\r\n"
	)
	record := func(typ, rest string, fields ...string) string {
		return Record(typ, "HTTP/1.1 "+rest, append(fields, "WARC-Target-URI: http://h/a")...)
	}
	coded, later := Gzip("hi"), strings.Replace(Date, "Z", ".5Z", 1)
	same := "WARC-Payload-Digest: " + Digest(coded)
	early, late := record("response", page+"early"), record("response", page+"late", "WARC-Date: "+later)
	unchangedSince := func(date string) string {
		return record("revisit", "304 Same\r\n\r\n", "WARC-Refers-To-Date: "+date)
	}
	for _, tc := range []struct{ name, archive, want string }{
		{"a page after a download", record("response", download+coded, same) + record("revisit", page, same), "hi"},
		{"a download after a page", record("response", page+coded, same) + record("revisit", download, same), coded},
		{"another coding", record("response", page+coded, same) +
			record("revisit", "200 OK\r\nContent-Encoding: br\r\n\r\n", same), "hi"},
		{"a date without a fraction", late + early + unchangedSince(Date), "early"},
		{"a date with one", early + late + unchangedSince(later), "late"},
		{"no content", record("response", "204 None\r\nContent-Length: 9\r\n\r\n"), ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			dir := t.TempDir()
			entries, failures := run(t, extract.Options{}, dir, tc.archive)
			last := entries[len(entries)-1]
			Equal(t, "contents", ReadFile(t, filepath.Join(dir, last.Path)), tc.want)
			Equal(t, "incomplete", last.Incomplete, "")
			Equal(t, "failures", failures, []error(nil))
		})
	}
}

func TestNothingIsWrittenOutside(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	victim := WriteFile(t, outside, "victim", "untouched")
	Must(0, os.Mkdir(filepath.Join(dir, "b"), 0o777))
	if err := errors.Join(os.Symlink(outside, filepath.Join(dir, "a")),
		os.Symlink(victim, filepath.Join(dir, "b", "soft")),
		os.Link(victim, filepath.Join(dir, "b", "hard"))); err != nil {
		t.Skip(err)
	}
	archive := Resource("http://a/victim", "x") + Resource("http://b/soft", "x") + Resource("http://b/hard", "x")
	for _, o := range []extract.Options{{}, {Force: true}} {
		entries, _ := run(t, o, dir, archive)
		Equal(t, "files written", len(entries), 3)
		Equal(t, "files outside", Files(outside), []string{"victim"})
		Equal(t, "the file outside", ReadFile(t, victim), "untouched")
	}
	_, err := extract.Options{}.To(t.Context(), new(source.Source), dir)
	Equal(t, "a second extraction", errors.Is(err, fs.ErrExist), true)
}

func TestAnAnswerToHEADTakesNoName(t *testing.T) {
	const uri = "WARC-Target-URI: http://h/a.txt"
	archive := Record("response", "HTTP/1.1 200 OK\r\n\r\n", uri, "WARC-Record-ID: <urn:x:1>") +
		Record("request", "HEAD /a.txt HTTP/1.1\r\n\r\n", uri, "WARC-Concurrent-To: <urn:x:1>") +
		Response("http://h/a.txt", "text/plain", "page")
	entries, _ := run(t, extract.Options{}, t.TempDir(), archive)
	Equal(t, "paths", []string{entries[0].Path, entries[1].Path}, []string{"h/a~head.txt", "h/a.txt"})
}

func TestForceSparesTheInput(t *testing.T) {
	dir, archive := t.TempDir(), Resource("http://h/crawl.warc", "payload")
	Must(0, os.Mkdir(filepath.Join(dir, "h"), 0o777))
	input := WriteFile(t, dir, "h/crawl.warc", archive)
	Must(extract.Options{Force: true}.To(t.Context(), &source.Source{Files: source.Files(input)}, dir))
	Equal(t, "the input", ReadFile(t, input), archive)
	Equal(t, "the document", ReadFile(t, filepath.Join(dir, "h", "crawl~2.warc")), "payload")
}
