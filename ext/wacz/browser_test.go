package wacz_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/ext/wacz"
	"github.com/go-filesystems/warc/internal/browsertest"
	. "github.com/go-filesystems/warc/internal/warctest"
)

// viewerPage embeds ReplayWeb.page. Its textOf gives all the text that is shown, through frames and shadow trees.
const viewerPage = `<!doctype html>
<script src="/ui.js"></script>
<replay-web-page source="/test.wacz" url="%s" style="display: block; height: 700px"></replay-web-page>
<script>
function textOf(node) {
	if (!node || ["SCRIPT", "STYLE"].includes(node.nodeName)) return "";
	if (node.nodeType == Node.TEXT_NODE) return node.data;
	return [...node.childNodes, node.shadowRoot, node.contentDocument].map(textOf).join("").replace(/\s+/g, " ");
}
// On a busy machine, the viewer's frame can reach the server before its service worker has started.
setInterval(() => textOf(document.body).includes("404 page not found") && location.reload(), 1000);
</script>`

// serveViewer serves a package beside the files of npm's replaywebpage, which are in $WARC_REPLAYWEBPAGE.
func serveViewer(t *testing.T, viewer, path string) *httptest.Server {
	mux := http.NewServeMux()
	for route, file := range map[string]string{
		"/ui.js": filepath.Join(viewer, "ui.js"), "/replay/sw.js": filepath.Join(viewer, "sw.js"), "/test.wacz": path,
	} {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, file) })
	}
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, viewerPage, html.EscapeString(r.FormValue("url")))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server
}

func TestReplayWebPage(t *testing.T) {
	viewer := os.Getenv("WARC_REPLAYWEBPAGE")
	if viewer == "" {
		t.Skip("WARC_REPLAYWEBPAGE is not set")
	}
	const script = `for (const q of ["1", "2"]) {
		fetch("/api", {method: "POST", body: new URLSearchParams({q})})
			.then(r => r.text()).then(text => document.body.append("POST " + q + " gave " + text + "."))
	}`
	const (
		home       = `<title>The home page</title><body>Welcome<script src="/main.js"></script>`
		scriptHead = "200 OK\r\nContent-Type: text/javascript\r\nContent-Encoding: gzip"
	)
	repeated := "<title>Twice</title>said twice" + fmt.Sprintf("<!-- %02000d -->", 0)
	site := []string{
		Response("http://a.test/", "text/html", home),
		answer("http://a.test/main.js", scriptHead, Gzip(script)),
		post("1", "one"), post("2", "two"),
		Response("http://a.test/original", "text/html", repeated),
		Response("http://a.test/revisit", "text/html", repeated),
	}
	rows := []struct {
		name    string
		records []string
	}{
		{"a plain index", slices.Concat(site, largeSite()[:1])},
		{"an index in blocks", slices.Concat(site, largeSite())},
	}
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			o := wacz.Options{Title: "Our own title", Convert: convert.Options{Revisits: convert.Dedupe}}
			server := serveViewer(t, viewer, saved(t, packageOf(t, o, row.records...)))
			browser := browsertest.New(t)
			expect := func(page string, texts ...string) {
				browser.Open(server.URL + "/?url=" + url.QueryEscape(page))
				for _, text := range texts {
					browser.Top().Await(t, "textOf(document.body)", text)
				}
			}
			expect("", "The home page", "Documents")
			expect("http://a.test/", "Welcome", "Our own title", "POST 1 gave one.", "POST 2 gave two.")
			expect("http://a.test/revisit", "said twice")
			expect("http://a.test/docs/", "text of Documents")
		})
	}
}
