package wacz_test

import (
	"archive/zip"
	"fmt"
	"strings"
	"testing"

	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/ext/selection"
	"github.com/go-filesystems/warc/ext/wacz"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

func opened(t *testing.T, data string) *wacz.Package {
	return Must(wacz.Open(t.Context(), &source.File{Name: saved(t, data)}))
}

// pagesOf returns "URL title" for each page of a package.
func pagesOf(t *testing.T, data string) (pages []string) {
	Must(0, opened(t, data).Pages(t.Context(), func(p wacz.Page) error {
		pages = append(pages, strings.TrimSpace(p.URL+" "+p.Title))
		return nil
	}))
	return pages
}

func answer(url, head, body string, fields ...string) string {
	fields = append(fields, "WARC-Target-URI: "+url, "Content-Type: application/http; msgtype=response")
	return Record("response", "HTTP/1.1 "+head+"\r\n\r\n"+body, fields...)
}

// post returns the response to a form whose field q is one digit, and the request.
func post(q, body string) string {
	const head = "POST /api HTTP/1.1\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: 3\r\n\r\n"
	return Response("http://a.test/api", "text/plain", body, "WARC-Record-ID: <urn:x:"+q+">") +
		Record("request", head+"q="+q, "WARC-Target-URI: http://a.test/api", "WARC-Concurrent-To: <urn:x:"+q+">",
			"Content-Type: application/http; msgtype=request")
}

func expectSound(t *testing.T, data string) {
	t.Helper()
	rules, _ := findings(t, saved(t, data))
	Equal(t, "findings", rules, []string(nil))
}

func TestWrite(t *testing.T) {
	const html, shared = "200 OK\r\nContent-Type: text/html", "<title>Shared</title>"
	digest := "WARC-Payload-Digest: " + Digest(shared)
	records := []string{
		Record("revisit", "", "WARC-Target-URI: http://a.test/copy", digest,
			"WARC-Profile: http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"),
		answer("http://a.test/", html, shared, digest),
		answer("http://a.test/gzip", html+"\r\nContent-Encoding: gzip", Gzip("<title>Q &amp; \"A\"\n</title>")),
		answer("http://a.test/latin", html+"; charset=iso-8859-1", "<title>Caf\xe9</title>"),
		answer("http://a.test/long", html, "<title>Long</title>"+strings.Repeat("x", 5<<20)),
		answer("http://a.test/untitled", html, "<p>"),
		answer("http://a.test/head", html, ""),
		answer("http://a.test/gone", "404 Not Found\r\nContent-Type: text/html", "<title>Gone</title>"),
		Response("http://a.test/style.css", "text/css", "p {}"),
		post("1", "one"),
	}
	data := packageOf(t, wacz.Options{Title: `Our "crawl"`}, records...)
	parts := unzip(data)

	Equal(t, "the first member", parts[0].name, "archive/data.warc.gz")
	Equal(t, "its method", parts[0].method, zip.Store)
	Equal(t, "whether it holds the records", Gunzip(parts[0].data) == strings.Join(records, ""), true)
	Equal(t, "pages", pagesOf(t, data), []string{
		"http://a.test/copy Shared", "http://a.test/ Shared", `http://a.test/gzip Q & "A"`, "http://a.test/latin Café",
		"http://a.test/long Long", "http://a.test/untitled",
	})
	if index := dataOf(parts, "indexes/index.cdx"); !strings.Contains(index, "test,a)/api?__wb_method=post&q=1 ") {
		t.Errorf("the index has no POST key:\n%s", index)
	}
	manifest := Must(opened(t, data).Manifest(t.Context()))
	Equal(t, "title", manifest.Title, `Our "crawl"`)
	Equal(t, "version", manifest.Version, "1.1.1")
	Equal(t, "profile", manifest.Profile, "data-package")
	expectSound(t, data)

	t.Run("only the pages asked for", func(t *testing.T) {
		o := wacz.Options{Pages: []string{"http://a.test/style.css", "http://A.test"}}
		pages := pagesOf(t, packageOf(t, o, records...))
		Equal(t, "pages", pages, []string{"http://a.test/ Shared", "http://a.test/style.css"})
	})
	t.Run("in several WARCs", func(t *testing.T) {
		data := packageOf(t, wacz.Options{Convert: convert.Options{MaxSize: 1}}, first, second)
		Equal(t, "archives", len(opened(t, data).Archives()), 2)
		expectSound(t, data)
	})
	t.Run("without a capture", func(t *testing.T) {
		expectSound(t, packageOf(t, wacz.Options{}, Record("warcinfo", "software: test\r\n")))
	})
}

// largeSite has an index of three blocks. The first would end between /docs and /docs/.
func largeSite() []string {
	records := []string{page("http://a.test/docs/", "Documents")}
	for i := range 1015 {
		records = append(records, Response(fmt.Sprintf("http://a.test/a%04d", i), "text/plain", "x"))
	}
	for i := range 15 {
		records = append(records, Response(fmt.Sprintf("http://a.test/docs-%d", i), "text/plain", "x"))
	}
	for i := range 1100 {
		records = append(records, Response(fmt.Sprintf("http://a.test/z%04d", i), "text/plain", "x"))
	}
	return records
}

func TestLargeIndexIsInBlocks(t *testing.T) {
	data := packageOf(t, wacz.Options{}, largeSite()...)
	parts := unzip(data)
	var heads []string
	for line := range strings.Lines(dataOf(parts, "indexes/index.idx")) {
		heads = append(heads, strings.Fields(line)[0])
	}
	Equal(t, "first keys", heads, []string{"!meta", "test,a)/a0000", "test,a)/z0000", "test,a)/z1024"})
	Equal(t, "lines", strings.Count(Gunzip(dataOf(parts, "indexes/index.cdx.gz")), "\n"), 2131)
	expectSound(t, data)
}

func TestTakedown(t *testing.T) {
	const earlier = "WARC-Date: 2020-01-01T00:00:00Z"
	line := func(url, ts, text string) string {
		return fmt.Sprintf(`{"url": %q, "ts": %q, "text": %q, "seed": true}`+"\n", url, ts, text)
	}
	lines := map[string]string{
		"old":      line("http://a.test/", "2019-12-31T23:59:57.5Z", "text of old"),
		"new":      line("http://a.test/#top", Date, "text of new"),
		"redirect": line("http://short.test/", Date, "text of B"),
		"B":        line("https://b.test/", Date, "text of B"),
	}
	parts := partsOf(t,
		page("http://a.test/", "old", earlier), page("http://a.test/", "new"),
		answer("http://short.test/", "301 Moved\r\nLocation: //b.test/", ""),
		answer("http://b.test/", "301 Moved\r\nLocation: https://b.test/", ""), page("https://b.test/", "B"),
	)
	parts = with(parts, deflated("pages/pages.jsonl", pagesHeader+lines["old"]+lines["new"]+lines["redirect"]))
	parts = with(parts, deflated("pages/extraPages.jsonl", pagesHeader+lines["B"]))
	parts = with(parts, deflated("logs/crawl.log", "text of B"))
	const about = `"title": "Kept", "description": "text of B", "mainPageUrl": "https://b.test/",`
	flat := zipOf(listed(about, parts...)...)
	inputs := map[string]string{"flat": flat, "nested": zipOf(listed(about, stored("inner.wacz", flat))...)}

	rows := []struct {
		name       string
		selection  selection.Selection
		main, more string
		gone       string
	}{
		{"nothing", selection.Selection{}, "old new redirect", "B", "?!"},
		{"a URL", selection.Selection{URLs: []string{"a.test"}, Invert: true}, "redirect", "B", "text of new"},
		{"one of its captures", selection.Selection{From: "2021"}, "new redirect", "B", "text of old"},
		{"the target of a redirect", selection.Selection{Domains: []string{"b.test"}, Invert: true},
			"old new", "", "text of B"},
		{"only redirects", selection.Selection{Statuses: []string{"200"}}, "old new", "B", "short.test"},
	}
	list := func(names string) string {
		text := pagesHeader
		for name := range strings.FieldsSeq(names) {
			text += lines[name]
		}
		return text
	}
	for kind, input := range inputs {
		for _, row := range rows {
			t.Run(row.name+" from a "+kind+" package", func(t *testing.T) {
				row.selection.Captures = true
				src, _ := selected(t, row.selection, saved(t, input))
				var leftOut []string
				o := wacz.Options{OnLeftOut: func(f *source.File) { leftOut = append(leftOut, f.Base()) }}
				data := write(t, o, src)
				parts := unzip(data)
				Equal(t, "pages.jsonl", dataOf(parts, "pages/pages.jsonl"), list(row.main))
				Equal(t, "extraPages.jsonl", dataOf(parts, "pages/extraPages.jsonl"), list(row.more))
				Equal(t, "title", Must(opened(t, data).Manifest(t.Context())).Title, "Kept")
				Equal(t, "members left out", leftOut, []string{"crawl.log"})
				for _, p := range parts {
					if strings.Contains(Gunzip(p.data), row.gone) {
						t.Errorf("%s still has %q", p.name, row.gone)
					}
				}
				expectSound(t, data)
			})
		}
	}
}

func TestPackageAndLooseArchive(t *testing.T) {
	old := packageOf(t, wacz.Options{Title: "Old"}, first)
	data := write(t, wacz.Options{}, open(t, saved(t, old), WriteFile(t, t.TempDir(), "b.warc", second)))
	Equal(t, "pages", pagesOf(t, data), []string{"http://a.test/ A", "http://b.test/ B"})
}
