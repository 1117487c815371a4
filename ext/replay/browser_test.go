package replay

import (
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/wacz"
	"github.com/go-filesystems/warc/internal/browsertest"
	. "github.com/go-filesystems/warc/internal/warctest"
)

// A liveWeb stands for everything outside the archive. It is a port on loopback that notes whatever reaches it.
type liveWeb struct {
	address string

	mu   sync.Mutex
	seen []string
}

func newLiveWeb(t *testing.T) *liveWeb {
	live := new(liveWeb)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		live.note(r.Method + " " + r.RequestURI)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			live.note("a connection")
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	live.address = server.Listener.Addr().String()
	return live
}

func (l *liveWeb) note(what string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seen = append(l.seen, what)
}

// take returns what has come since the last call.
func (l *liveWeb) take() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	seen := strings.Join(l.seen, ", ")
	l.seen = nil
	return seen
}

// silence is a WAV file of one minute: 8,000 bytes a second.
var silence = "RIFF\x24\x53\x07\x00WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00\x40\x1f\x00\x00\x40\x1f\x00\x00" +
	"\x01\x00\x08\x00data\x00\x53\x07\x00" + strings.Repeat("\x80", 480_000)

// siteRecords returns a capture of each file under testdata/sites, whose first folder is its host.
func siteRecords(live *liveWeb) (records []string) {
	types := map[string]string{"html": "text/html", "js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
	sites := os.DirFS("testdata/sites")
	for _, name := range Must(fs.Glob(sites, "*/*")) {
		body := strings.ReplaceAll(string(Must(fs.ReadFile(sites, name))), "LIVE", live.address)
		records = append(records, Response("https://"+name, types[path.Ext(name)[1:]], body, in(2010)))
	}
	const form, json = "application/x-www-form-urlencoded", "application/json"
	records = append(records, posted("https://api.example/order", json, `{"n":1}`, json, `"ordered"`)...)
	records = append(records, posted("https://shop.example/find", form, "q=tea", "text/html", "found tea")...)
	return append(records,
		Response("https://shop.example/next.html", "text/html", "<title>Next</title>next in 2020", in(2020)),
		Response("https://api.example/items?_=1262304000000", json, `"items"`, in(2010)),
		answer("https://cdn.example/moved", "302 Found|Location: https://api.example/items", "", in(2010)),
		answer("https://shop.example/away", "302 Found|Location: http://"+live.address+"/redirect", "", in(2010)),
		Response("https://shop.example/silence.wav", "audio/wav", silence),
		Response("https://shop.example/terms.pdf", "application/pdf", "%PDF-1.4", in(2010)),
		Response("https://shop.example/russian", "text/html; charset=windows-1251", "<title>\xcc\xe8\xf0</title>"))
}

func serveOnLoopback(t *testing.T, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

// A visit is a browser on a server of the test sites.
type visit struct {
	*browsertest.Browser
	server string
	live   *liveWeb
}

// newVisit gives each browser a live web of its own, so that a late connection of one is not blamed on the next.
func newVisit(t *testing.T, names ...string) visit {
	live := newLiveWeb(t)
	server := serveOnLoopback(t, handlerFor(t, siteRecords(live)...))
	return visit{browsertest.New(t, names...), server, live}
}

// open shows a URL as it was in 2011, and waits until its page has loaded.
func (v visit) open(t *testing.T, url string) {
	t.Helper()
	v.Open(v.server + "/web/2011/" + url)
	v.Inner().Await(t, `document.readyState + " " + location.pathname.split("/").pop()`, "complete "+path.Base(url))
}

// click answers before it clicks, since the page may then be gone.
func (v visit) click(t *testing.T, id string) {
	t.Helper()
	v.Inner().Run(t, fmt.Sprintf("setTimeout(() => document.getElementById(%q).click(), 20)", id))
}

const bannerText = `document.getElementById("banner").textContent`

func TestInChromium(t *testing.T) {
	t.Run("with an origin for each site", func(t *testing.T) {
		v := newVisit(t, "localhost", "*.localhost")
		t.Run("page", v.testPage)
		t.Run("link", v.testLink)
		t.Run("navigation", v.testNavigation)
		t.Run("storage", v.testStorage)
		t.Run("leaks", v.testLeaks)
		t.Run("raw", v.testRaw)
		t.Run("samples", v.testSamples)
		t.Run("the live web can be reached", func(t *testing.T) {
			v.Open("http://" + v.live.address + "/control")
			if seen := v.live.take(); !strings.Contains(seen, "GET /control") {
				t.Errorf("it saw %q, so it would have missed a leak too", seen)
			}
		})
	})
	t.Run("in a browser that has no names under localhost", func(t *testing.T) {
		v := newVisit(t)
		t.Run("page", v.testPage)
		t.Run("link", v.testLink)
		t.Run("leaks", v.testLeaks)
	})
}

func (v visit) testPage(t *testing.T) {
	v.open(t, "https://shop.example/index.html")
	for _, feature := range list("image", "srcset", "made", "markup", "written", "style", "module", "mapped", "dynamic",
		"fetch", "request", "xhr", "post", "redirect", "storage") {
		v.Inner().Await(t, "results."+feature, "ok")
	}
	v.Top().Await(t, "document.title", "Shop")
	v.Top().Await(t, bannerText, "1 Jan 2010")
	v.Top().Await(t, `document.querySelector("#missing:not([hidden]) ul").textContent`, "https://cdn.example/lost.png")

	v.open(t, "https://shop.example/russian")
	v.Top().Await(t, "document.title", "Мир")
}

func (v visit) testNavigation(t *testing.T) {
	const shown = `location.pathname + " " + document.querySelector("#notice:not([hidden]) h1")?.textContent`
	const none = "undefined"
	for _, test := range []struct{ name, click, url, notice, text string }{
		{"new window", "other", "https://cdn.example/other.html", none, "other"},
		{"form", "find", "https://shop.example/find", none, "found tea"},
		{"history", "push", "https://shop.example/pushed", none, "Shop"},
		{"missing", "lost", "https://shop.example/nest.html", "Not in this archive", ""},
		{"download", "terms", "https://shop.example/terms.pdf", "A file to download", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			v.open(t, "https://shop.example/index.html")
			v.click(t, test.click)
			v.Top().Await(t, shown, "/web/2011/"+test.url+" "+test.notice)
			if test.text != "" {
				v.Inner().Await(t, "document.body.innerText", test.text)
			}
		})
	}
}

// testLink follows a link at the same moment, and then steps to the next capture.
func (v visit) testLink(t *testing.T) {
	v.open(t, "https://shop.example/index.html")
	v.click(t, "next")
	v.Inner().Await(t, "document.body.innerText", "next in 2010")
	v.Top().Await(t, "location.pathname", "/web/2011/https://shop.example/next.html")
	v.Top().Run(t, `document.querySelector("a[rel=next]").click()`)
	v.Inner().Await(t, "document.body.innerText", "next in 2020")
}

func (v visit) testStorage(t *testing.T) {
	const stored = `"[" + localStorage.secret + document.cookie + "]"`
	v.open(t, "https://shop.example/next.html")
	v.Inner().Run(t, `localStorage.secret = "kept"; document.cookie = "a=b"
		for (const domain of ["localhost", location.hostname.replace(/^\d+\./, "")]) {
			cookieStore.set({name: "wide", value: "c", domain, sameSite: "none", partitioned: true}).catch(() => {})
		}`)
	v.Inner().Await(t, stored, "[kepta=b")
	v.open(t, "https://cdn.example/other.html")
	Equal(t, "what another site finds", v.Inner().Run(t, stored), "[undefined]")
	Equal(t, "what the server's page finds", v.Top().Run(t, stored), "[undefined]")
}

func (v visit) testLeaks(t *testing.T) {
	const page = "https://shop.example/leaks.html"
	v.open(t, page)
	Equal(t, "what it could do to the server", v.Inner().Run(t, "tryToLoad('"+v.server+"')"), "")
	Equal(t, "requests for resources", v.live.take(), "")

	for name := range strings.FieldsSeq(v.Inner().Run(t, `Object.keys(exits).join(" ")`)) {
		v.open(t, page)
		v.Inner().Run(t, "setTimeout(exits."+name+", 20)") // It may throw, or end the page.
		v.Top().Run(t, "new Promise((done) => setTimeout(done, 150))")
		Equal(t, "requests by "+name, v.live.take(), "")
		Equal(t, "the tab's origin after "+name, v.Top().Run(t, "origin"), v.server)
	}
}

func (v visit) testRaw(t *testing.T) {
	for _, modifier := range list("id_", "mp_") {
		v.Open(v.server + "/web/2011" + modifier + "/https://shop.example/leaks.html")
		v.Top().Await(t, "location.pathname + document.readyState", modifier+"/https://shop.example/leaks.htmlcomplete")
		Equal(t, "origin", v.Top().Run(t, "origin"), "null")
		Equal(t, "a function of its script", v.Top().Run(t, "typeof tryToLoad"), "undefined")
		v.Top().Run(t, `document.getElementById("plain").click()`)
		time.Sleep(200 * time.Millisecond) // The page has no timers.
		Equal(t, "requests from "+modifier, v.live.take(), "")
	}

	v.Open(v.server + "/web/2011id_/https://shop.example/silence.wav")
	v.Top().Await(t, `(player = document.querySelector("video")).seekable.end(0)`, "60")
	v.Top().Run(t, "player.currentTime = 50")
	v.Top().Await(t, "!player.seeking && player.currentTime >= 50", "true")
}

func (v visit) testSamples(t *testing.T) {
	const blackbook = "ukwa/IAH-20080430204825-00000-blackbook-truncated"
	const hasStar = `[...document.images].some((i) => i.src.endsWith("star.png") && i.naturalWidth > 0)`
	for _, test := range []struct{ file, address, script, want string }{
		{"wacz/example.com.wacz", "http://example.com/", "document.body.innerText", "Example Domain"},
		{"wacz/example.com.wacz", "file:///provenance-summary.html", "document.body.innerText", "Provenance"},
		{"wacz/before.wacz", "http://perma.test:8999/test.html", "document.title", "Test title"},
		{"wacz/after.wacz", "http://perma.test:8999/test.html", "document.title", "Test title"},
		{"wacz/valid_example_1.wacz", "http://www.example.com/", "document.title", "Example Domain"},
		{"wacz/valid_example_2.wacz", "http://www.example.com/", "document.title", "Example Domain"},
		{"wacz/valid_signed_example_1.wacz", "https://example.com/", "document.title", "Example Domain"},
		{blackbook + ".arc.gz", "http://www.archive.org/index.php", hasStar, "true"},
		{blackbook + ".warc.gz", "http://www.archive.org/", hasStar, "true"},
		{"ukwa/IAH-urls-wget.warc.gz", "http://www.archive.org/", "document.title", "Internet Archive"},
	} {
		t.Run(test.file, func(t *testing.T) {
			files := Must(wacz.Expand(t.Context(), Samples(t, test.file)))
			server := serveOnLoopback(t, handlerOf(t, &capture.Collection{Source: sourceOf(t, files...)}))
			v.Open(server + "/web/" + test.address)
			v.Inner().Await(t, "location.port", server[strings.LastIndexByte(server, ':')+1:])
			v.Inner().Await(t, test.script, test.want)
		})
	}
}
