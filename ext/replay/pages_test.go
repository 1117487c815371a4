package replay

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	. "github.com/go-filesystems/warc/internal/warctest"
)

func TestPages(t *testing.T) {
	const first = "<title>Caf\xe9</title>"
	h := handlerFor(t,
		Response("http://a.example/", "text/html", first, in(2010), "WARC-Payload-Digest: "+Digest(first)),
		revisit("http://a.example/", "text/html", first, in(2011)),
		answer("http://a.example/", "301 Moved|Location: https://a.example/", "moved", in(2012)),
		Response("http://a.example/", "text/html", "<title>Home</title>", in(2013)),
		revisit("http://a.example/again", "text/html", first, in(2014)),
		Response("http://a.example/docs/guide.pdf", "application/pdf", "%PDF", in(2014)),
		Response("http://cdn.example/i.png", "image/png", "png", in(2015)),
	)
	runExchanges(t, h, []exchangeTest{
		{name: "start", call: at("/"), lacks: list("guide.pdf"),
			has: list("1 Jan 2010", "1 Jan 2015", "7 captures", "2 hosts", "cdn.example", ">Home<", ">Café<")},
		{name: "hosts", call: at("/hosts"), has: list("6 captures", "1 capture<")},
		{name: "prefix", call: at("/search?q=+a.example/d"), has: list("guide.pdf"), lacks: list("again")},
		{name: "prefix with a star", call: at("/web/*/a.example/d*"), has: list("guide.pdf"), lacks: list("again")},
		{name: "domain", call: at("/search?q=*.cdn.example"), has: list("i.png"), lacks: list("again")},
		{name: "one URL", call: at("/search?q=https://a.example/again%23top"), status: 302,
			has: list("Location: /web/*/http://a.example/again\n")},
		{name: "timeline", call: at("/web/*/http://a.example/"), lacks: list(`2011, 00:00:00</time> <span`),
			has: list("4 captures", "2 versions", `2013, 00:00:00</time> <span class="badge">changed`)},
		{name: "banner", call: at("/web/2011/http://a.example/", asBrowser...), has: list(
			`rel="prev" href="/web/20100101000000/`, `rel="next" href="/web/20130101000000/`,
			"WARC-Type:</span> revisit", `src="http://2011.http-a-example.localhost:8080/"`)},
		{name: "download", call: at("/web/2011/http://a.example/docs/guide.pdf", asBrowser...),
			has: list(`href="/web/2011id_/http://a.example/docs/guide.pdf" download`), lacks: list("<iframe")},
		{name: "nearest", call: at("/web/2011/http://a.example/docs/guide.html", asBrowser...), status: 404,
			has: list("Not in this archive", "guide.pdf", ">Home<"), lacks: list("cdn.example")},
		{name: "nothing near", call: at("/web/*/http://c.example/"), status: 404, lacks: list("cdn.example")},
		{name: "no such page", call: at("/static/parts.html"), status: 404},
	})
}

func TestListsArePaged(t *testing.T) {
	var records []string
	const n = 130
	for i := range n {
		records = append(records,
			Response(fmt.Sprintf("http://h%03d.example/?a=%%26", i), "text/html", "", in(1800)),
			Resource("urn:one?a=b", "", in(1900+i)))
	}
	h := handlerFor(t, records...)
	next := regexp.MustCompile(`href="([^"]+)" rel="next"`)
	for path, row := range map[string]string{
		"/": "<bdi>", "/search?q=*.example": "<bdi>", "/hosts": `href="/search?q=`, "/web/*/urn:one?a=b": "</time></a>",
	} {
		t.Run(path, func(t *testing.T) {
			rows, pages := 0, 0
			for link := list("", path); link != nil && pages < n; pages++ {
				page := at(html.UnescapeString(link[1])).to(h).Body.String()
				page = strings.Replace(page, ` <span class="badge">first</span>`, "", 1)
				rows += strings.Count(page, row)
				link = next.FindStringSubmatch(page)
			}
			if rows != n || pages < 2 {
				t.Errorf("%d rows on %d pages, want %d on several", rows, pages, n)
			}
		})
	}
}
