package replay

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/codecs"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// in returns the WARC-Date of the start of a year.
func in(year int) string { return fmt.Sprintf("WARC-Date: %d-01-01T00:00:00Z", year) }

// answer returns a response record. The lines of its HTTP head, from the status on, are separated by "|".
func answer(url, head, body string, fields ...string) string {
	block := "HTTP/1.1 " + strings.ReplaceAll(head, "|", "\r\n") + "\r\n\r\n" + body
	return Record("response", block, append(fields, "WARC-Target-URI: "+url, "Content-Type: application/http")...)
}

func revisit(url, mediaType, body string, fields ...string) string {
	return Record("revisit", "HTTP/1.1 200 OK\r\nContent-Type: "+mediaType+"\r\n\r\n", append(fields,
		"WARC-Target-URI: "+url, "Content-Type: application/http", "WARC-Payload-Digest: "+Digest(body),
		"WARC-Profile: http://netpreserve.org/warc/1.1/revisit/identical-payload-digest")...)
}

// posted returns the response and the request of a POST.
func posted(url, contentType, request, mediaType, response string) []string {
	id := "<urn:post:" + Digest(url+request) + ">"
	return []string{
		Response(url, mediaType, response, "WARC-Record-ID: "+id),
		Record("request", "POST / HTTP/1.1\r\nContent-Type: "+contentType+"\r\n\r\n"+request,
			"WARC-Target-URI: "+url, "Content-Type: application/http", "WARC-Concurrent-To: "+id),
	}
}

func sourceOf(t testing.TB, files ...*source.File) *source.Source {
	src := &source.Source{Files: files, Options: warc.Options{Lenient: true, Codecs: codecs.All()}}
	t.Cleanup(src.Close)
	return src
}

// stored returns a source of one file with these contents.
func stored(t testing.TB, contents string) *source.Source {
	return sourceOf(t, source.Files(WriteFile(t, t.TempDir(), "a.warc.gz", contents))...)
}

// indexed returns the collection of a source through a CDXJ file, which has no POST keys.
func indexed(t testing.TB, src *source.Source) *capture.Collection {
	var lines strings.Builder
	if err := (cdx.Options{}).Write(t.Context(), src, &lines); err != nil {
		t.Fatal(err)
	}
	return through(t, src, WriteFile(t, t.TempDir(), "a.cdxj", lines.String()))
}

func through(t testing.TB, src *source.Source, path string) *capture.Collection {
	index := &cdx.Collection{Indexes: []cdx.Index{{File: &source.File{Name: path}}}, Files: src.Files, Source: src}
	t.Cleanup(index.Close)
	return &capture.Collection{Source: src, Index: index}
}

func handlerOf(t testing.TB, c *capture.Collection) *Handler {
	archive, err := Open(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(archive.Close)
	return &Handler{Archive: archive}
}

func handlerFor(t testing.TB, records ...string) *Handler {
	return handlerOf(t, &capture.Collection{Source: stored(t, Gzip(records...))})
}

// eachWay runs a test on a source without an index, and with one.
func eachWay(t *testing.T, src *source.Source, test func(*testing.T, *Handler)) {
	t.Run("scanned", func(t *testing.T) { test(t, handlerOf(t, &capture.Collection{Source: src})) })
	t.Run("indexed", func(t *testing.T) { test(t, handlerOf(t, indexed(t, src))) })
}

// A call is a request to localhost:8080, unless its header has a Host.
type call struct {
	method, path, body string
	header             []string // as "Name: value"
}

var asBrowser = []string{"Sec-Fetch-Dest: document"}

func (c call) to(h *Handler) *httptest.ResponseRecorder {
	r := httptest.NewRequest(c.method, c.path, strings.NewReader(c.body))
	r.Host = "localhost:8080"
	for _, field := range c.header {
		name, value, _ := strings.Cut(field, ": ")
		r.Header.Set(name, value)
		if name == "Host" {
			r.Host = value
		}
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

// An exchangeTest is a call, and what its answer must be like.
type exchangeTest struct {
	name string
	call
	status int      // 0 means 200
	is     string   // the body, if set
	has    []string // in the header or body
	lacks  []string
}

func runExchanges(t *testing.T, h *Handler, tests []exchangeTest) {
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			w := test.to(h)
			var whole strings.Builder
			_ = w.Header().Write(&whole)
			got := "\n" + strings.ReplaceAll(whole.String(), "\r", "") + "\n" + w.Body.String()
			if want := max(test.status, http.StatusOK); w.Code != want {
				t.Errorf("%s: status %d, want %d:%.3000s", test.path, w.Code, want, got)
			}
			if test.is != "" && w.Body.String() != test.is {
				t.Errorf("%s: body %.500q, want %.500q", test.path, w.Body, test.is)
			}
			for _, want := range test.has {
				if !strings.Contains(got, want) {
					t.Errorf("%s: want %q in:%.5000s", test.path, want, got)
				}
			}
			for _, unwanted := range test.lacks {
				if strings.Contains(got, unwanted) {
					t.Errorf("%s: want no %q in:%.5000s", test.path, unwanted, got)
				}
			}
		})
	}
}

func download(url string) (status int, body string, _ error) {
	response, err := http.Get(url)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = response.Body.Close() }()
	b, err := io.ReadAll(response.Body)
	return response.StatusCode, string(b), err
}

func at(path string, header ...string) call { return call{path: path, header: header} }

func list(texts ...string) []string { return texts }

func TestFindsTheCapture(t *testing.T) {
	const form = "application/x-www-form-urlencoded"
	records := []string{
		Response("http://a.example/", "text/plain", "2010", in(2010), "WARC-Payload-Digest: "+Digest("2010")),
		Response("http://a.example/", "text/plain", "2015", in(2015)),
		Response("http://a.example/", "text/plain", "2020", in(2020)),
		Record("metadata", "via: x", in(2020), "WARC-Target-URI: http://a.example/", "Content-Type: text/anvl"),
		revisit("http://b.example/copy", "text/plain", "2010"),
		revisit("http://b.example/orphan", "text/plain", "lost"),
		answer("http://a.example/secure", "301 Moved|Location: https://a.example/secure", "", in(2020)),
		Response("https://a.example/secure", "text/plain", "secure", in(2010)),
		answer("http://a.example/loop", "301 Moved|Location: /loop", ""),
		answer("http://a.example/old/x", "301 Moved|Location: ../new?a b", ""),
		Response("http://a.example/folder/", "text/html", "<a href=x>"),
		Response("http://a.example//two//slashes?b=2&a=%2F", "text/plain", "slashes"),
		Response("http://a.example/api?q=1&_=1600000000000", "text/plain", "one"),
		Response("http://a.example/api?q=2&_=1600000000000", "text/plain", "two"),
		Response("http://a.example/app.js?v=1", "text/javascript", "app"),
		Response("http://a.example/p?callback=jQuery12_34", "text/javascript", "jQuery12_34(1)"),
		Resource("file:///note.txt", "note"),
		Response("http://a.example/form", "text/plain", "the form", in(2000)),
	}
	records = append(records, posted("http://a.example/form", form, "q=cats", "text/plain", "cats")...)
	records = append(records, posted("http://a.example/form", "application/json", `{"q": 2}`, "text/plain", "json")...)
	post := func(contentType, body string) call {
		return call{"POST", "/web/2030/http://a.example/form", body, list("Content-Type: " + contentType)}
	}
	eachWay(t, stored(t, Gzip(records...)), func(t *testing.T, h *Handler) {
		runExchanges(t, h, []exchangeTest{
			{name: "closest before", call: at("/web/20120101000000/http://a.example/"), is: "2010"},
			{name: "closest after", call: at("/web/2014id_/http://a.example/"), is: "2015"},
			{name: "not a note", call: at("/web/2030mp_/http://a.example/"), is: "2020"},
			{name: "no scheme", call: at("/web/2015/www.a.example"), is: "2015"},
			{name: "merged slashes", call: at("/web/2015/http:/a.example/"), is: "2015"},
			{name: "escaped whole", call: at("/web/2015/http%3A%2F%2Fa.example%2F"), is: "2015"},
			{name: "odd path", call: at("/web/2015/http://a.example//two//slashes?a=%2F&b=2"), is: "slashes"},
			{name: "not HTTP", call: at("/web/2015/file:///note.txt"), is: "note", has: list("Type: text/plain")},
			{name: "revisit", call: at("/web/2015/http://b.example/copy"), is: "2010"},
			{name: "no original", call: at("/web/2015/http://b.example/orphan"), status: 404, has: list("at offset")},
			{name: "redirect to its own key", call: at("/web/2020/http://a.example/secure"), is: "secure"},
			{name: "endless redirect", call: at("/web/2020/http://a.example/loop"), status: 404},
			{name: "redirect", call: at("/web/2001/http://a.example/old/x"), status: 301,
				has: list("\nLocation: /web/2001/http://a.example/new?a%20b\n", "Orig-Location: ../new?a b")},
			{name: "folder without its slash", call: at("/web/2001/http://a.example/folder"), status: 302,
				has: list("\nLocation: /web/2001/http://a.example/folder/\n")},
			{name: "cache buster", call: at("/web/2020/http://a.example/api?_=1700000000000&q=2&utm_x=y"), is: "two"},
			{name: "another question", call: at("/web/2020/http://a.example/api?q=3"), status: 404},
			{name: "static file", call: at("/web/2020/http://a.example/app.js?v=2"), is: "app"},
			{name: "JSONP", call: at("/web/2020/http://a.example/p?callback=jQuery56_78"), is: "jQuery56_78(1)"},
			{name: "form", call: post(form, "q=cats"), is: "cats"},
			{name: "JSON", call: post("application/json", `{"q":2}`), is: "json"},
			{name: "another body", call: post(form, "q=dogs"), status: 404},
			{name: "GET beside POST", call: at("/web/2030/http://a.example/form"), is: "the form"},
			{name: "no URL", call: at("/web/2030/"), status: 400},
		})
	})
}

func TestWithheldRecordsAreNeverShown(t *testing.T) {
	const page = "<title>Copied</title>"
	src := stored(t, Gzip(
		Response("http://private.a.example/", "text/html", page, "WARC-Payload-Digest: "+Digest(page)),
		revisit("http://a.example/copy", "text/html", page, "WARC-Refers-To-Target-URI: http://private.a.example/"),
		Response("http://a.example/", "text/html", "<title>Public</title>"),
	))
	collections := map[string]*capture.Collection{
		"scanned": {Source: src}, "indexed": indexed(t, src),
		"among the originals": {Source: src, Originals: src.Files},
	}
	src.Narrow(source.Filter{Keep: func(rec *source.Record) (bool, error) {
		return !strings.Contains(rec.TargetURI(), "private"), nil
	}})
	hidden := list("private")
	for name, c := range collections {
		t.Run(name, func(t *testing.T) {
			runExchanges(t, handlerOf(t, c), []exchangeTest{
				{name: "payload", call: at("/web/2030id_/http://private.a.example/"), status: 404,
					lacks: list(page)},
				{name: "revisit", call: at("/web/2030id_/http://a.example/copy"), is: page, lacks: hidden},
				{name: "its banner", call: at("/web/2030/http://a.example/copy", asBrowser...), lacks: hidden},
				{name: "start", call: at("/"), has: list("Public"), lacks: hidden},
				{name: "hosts", call: at("/hosts"), has: list("a.example"), lacks: hidden},
				{name: "search", call: at("/search"), has: list("Public"), lacks: hidden},
				{name: "nearest", call: at("/web/2030/http://b.a.example/"), status: 404, has: list("Public"),
					lacks: hidden},
				{name: "CDX", call: at("/web/cdx?url=*.a.example"), has: list("/copy"), lacks: hidden},
				{name: "TimeMap", call: at("/web/timemap/link/http://private.a.example/"), status: 404},
			})
		})
	}
}

func TestPayloads(t *testing.T) {
	const link = `<a href="/x">`
	const rewritten = `<a href="/web/2030/http://a.example/x">`
	large := strings.Repeat("0123456789", 500_000)
	utf16 := "\xff\xfe" + strings.Join(strings.Split(link, ""), "\x00") + "\x00"
	const brotli = "\x0b\x06\x80" + link + "\x03" // one uncompressed meta-block
	h := handlerFor(t,
		answer("http://a.example/gzip", "200 OK|Content-Type: text/html|Content-Encoding: gzip", Gzip(link)),
		answer("http://a.example/br", "200 OK|Content-Type: text/html|Content-Encoding: br", brotli),
		answer("http://a.example/chunks", "200 OK|Content-Type: text/html|Transfer-Encoding: chunked",
			"d\r\n"+link+"\r\n0\r\n\r\n"),
		answer("http://a.example/unknown", "200 OK|Content-Type: text/html|Content-Encoding: dcb", "coded"),
		answer("http://a.example/untyped", "200 OK", link),
		Response("http://a.example/latin", "text/html; charset=iso-8859-1", "\xe9"+link),
		Response("http://a.example/utf16", "text/html", utf16),
		Response("http://a.example/cut", "text/plain", "half", "WARC-Truncated: length"),
		answer("http://a.example/all", "206 Partial|Content-Range: bytes 0-3/4", "abcd"),
		answer("http://a.example/part", "206 Partial|Content-Range: bytes 2-3/9", "cd"),
		answer("http://a.example/gone", "410 Gone", "gone"),
		Response("http://a.example/film", "video/mp4", large),
		answer("http://a.example/coded-film", "200 OK|Content-Encoding: gzip", Gzip(large)),
		Response("http://a.example/long", "text/html", large+link),
	)
	runExchanges(t, h, []exchangeTest{
		{name: "gzip", call: at("/web/2030/http://a.example/gzip"), is: rewritten, lacks: list("\nContent-Encoding")},
		{name: "gzip raw", call: at("/web/2030id_/http://a.example/gzip"), is: link, lacks: list("\nContent-Encoding")},
		{name: "brotli", call: at("/web/2030/http://a.example/br"), is: rewritten},
		{name: "chunks", call: at("/web/2030id_/http://a.example/chunks"), is: link, has: list("\nContent-Length: 13")},
		{name: "no codec", call: at("/web/2030/http://a.example/unknown"), is: "coded",
			has: list("\nContent-Encoding: dcb")},
		{name: "no type", call: at("/web/2030/http://a.example/untyped"), is: rewritten},
		{name: "Latin-1", call: at("/web/2030/http://a.example/latin"), is: "\xe9" + rewritten,
			has: list("iso-8859-1")},
		{name: "UTF-16", call: at("/web/2030/http://a.example/utf16"), is: rewritten, has: list("charset=utf-8")},
		{name: "truncated", call: at("/web/2030id_/http://a.example/cut"), is: "half", has: list("Incomplete: length")},
		{name: "truncated, in the banner", call: at("/web/2030/http://a.example/cut", asBrowser...),
			has: list(">Incomplete<")},
		{name: "a range that is all", call: at("/web/2030id_/http://a.example/all"), is: "abcd"},
		{name: "a lone range", call: at("/web/2030id_/http://a.example/part"), status: 206,
			has: list("\nContent-Range: bytes 2-3/9")},
		{name: "range", call: at("/web/2030id_/http://a.example/gzip", "Range: bytes=3-6"), status: 206, is: "href"},
		{name: "range past the end", call: at("/web/2030id_/http://a.example/gzip", "Range: bytes=99-"), status: 416},
		{name: "range of an error", call: at("/web/2030id_/http://a.example/gone", "Range: bytes=1-"), status: 410,
			is: "gone"},
		{name: "large", call: at("/web/2030id_/http://a.example/film"), is: large},
		{name: "range of a large one", call: at("/web/2030/http://a.example/film", "Range: bytes=4500003-4500005"),
			status: 206, is: "345", has: list("bytes 4500003-4500005/5000000")},
		{name: "end of a coded one", call: at("/web/2030id_/http://a.example/coded-film", "Range: bytes=-2"),
			status: 206, is: "89"},
		{name: "large page", call: at("/web/2030/http://a.example/long"), is: large + rewritten},
	})
}

func TestDamage(t *testing.T) {
	large := strings.Repeat("0123456789", 500_000)
	sound := GzipLevel(0,
		Response("http://a.example/", "text/plain", "fine"),
		Response("http://a.example/small", "text/plain", "earlier", in(2000)),
		Response("http://a.example/small", "text/plain", "marker"),
		Response("http://a.example/large", "video/mp4", "marker"+large),
	)
	src := stored(t, sound)
	src.OnDamage = func(*source.File, *warc.Error) {}
	collections := map[string]*capture.Collection{"indexed": indexed(t, src), "scanned": {Source: src}}
	Must(0, os.WriteFile(src.Files[0].Name, []byte(strings.ReplaceAll(sound, "marker", "MARKER")), 0o666))
	for name, c := range collections {
		t.Run(name, func(t *testing.T) {
			h := handlerOf(t, c)
			reported := make(chan error, 10)
			h.OnError = func(err error) { reported <- err }
			named := list("a.warc.gz: record at offset ")
			runExchanges(t, h, []exchangeTest{
				{name: "raw", call: at("/web/2030id_/http://a.example/small"), status: 502, has: named,
					lacks: list("MARKER")},
				{name: "banner", call: at("/web/2030/http://a.example/small", asBrowser...), status: 502, has: named},
				{name: "another", call: at("/web/2030id_/http://a.example/"), is: "fine"},
			})

			server := httptest.NewServer(h)
			status, _, err := download(server.URL + "/web/2030id_/http://a.example/large")
			server.Close()
			if err == nil && status != http.StatusBadGateway {
				t.Errorf("a large damaged payload came whole, with status %d", status)
			}
			Equal(t, "errors reported", len(reported), 3)
		})
	}
}

func TestAnOldLinkToASiteThatMovedStaysInItsTime(t *testing.T) {
	h := handlerFor(t,
		Response("http://a.example/", "text/plain", "old", in(2010)),
		Response("https://www.a.example/", "text/plain", "secure twin", "WARC-Date: 2010-01-01T00:01:00Z"),
		Response("https://www.a.example/", "text/plain", "new", in(2020)))
	for timestamp, want := range map[string]string{"20100101000100": "old", "2020": "new"} {
		got := call{path: "/web/" + timestamp + "id_/http://a.example/"}.to(h)
		Equal(t, "the page at "+timestamp, got.Body.String(), want)
	}
}
