package replay

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/go-filesystems/warc/capture"
	. "github.com/go-filesystems/warc/internal/warctest"
)

var history = []string{
	Response("http://a.example/", "text/html", "one", in(2010)),
	Response("http://a.example/", "text/html", "one", in(2012)),
	answer("http://a.example/", "404 Not Found|Content-Type: text/plain", "two", in(2015)),
	Response("http://a.example/x/1;v", "image/png", "1", in(2011)),
	Response("http://a.example/xy?_=1", "text/css", "2", in(2013)),
	Response("http://sub.a.example/", "text/html", "3", in(2014)),
	Response("http://ab.example/", "text/html", "4", in(2016)),
}

func TestMemento(t *testing.T) {
	const links = `<http://a.example/>; rel="original", ` +
		`<http://localhost:8080/web/http://a.example/>; rel="timegate", ` +
		`<http://localhost:8080/web/timemap/link/http://a.example/>; rel="timemap"; type="application/link-format"`
	memento := list("Memento-Datetime: Sun, 01 Jan 2012 00:00:00 GMT", "\nLink: "+links)
	runExchanges(t, handlerFor(t, history...), []exchangeTest{
		{name: "memento", call: at("/web/2012/http://a.example/"), has: memento},
		{name: "raw memento", call: at("/web/2012id_/http://a.example/"), has: memento},
		{name: "memento in a browser", call: at("/web/2012/http://a.example/", asBrowser...), has: memento},
		{name: "gate", call: at("/web/http://a.example/", "Accept-Datetime: Sat, 01 Jun 2013 00:00:00 GMT"),
			status: 302,
			has:    list("Location: /web/20120101000000/http://a.example/\n", "Vary: accept-datetime", links),
			lacks:  list("Memento-Datetime")},
		{name: "gate without a date", call: at("/web/a.example"), status: 302, has: list("/web/20150101000000/http")},
		{name: "raw gate", call: at("/web/id_/a.example"), status: 302, has: list("/web/20150101000000id_/http")},
		{name: "gate with a bad date", call: at("/web/http://a.example/", "Accept-Datetime: 2013"), status: 400},
		{name: "gate of nothing", call: at("/web/http://c.example/"), status: 404},
		{name: "map of nothing", call: at("/web/timemap/link/http://c.example/"), status: 404},
		{name: "map", call: at("/web/timemap/link/http://ab.example/"), has: list("Type: application/link-format"),
			is: `<http://localhost:8080/web/timemap/link/http://ab.example/>; rel="self"; ` +
				`type="application/link-format",
<http://localhost:8080/web/http://ab.example/>; rel="timegate",
<http://ab.example/>; rel="original",
<http://localhost:8080/web/20160101000000/http://ab.example/>; rel="memento"; datetime="Fri, 01 Jan 2016 00:00:00 GMT"
`},
	})
}

// Each capture of history is from another year, so the years say which lines came.
var cdxTests = []struct{ query, years string }{
	{"url=a.example", "2010 2012 2015"},
	{"url=https://www.a.example/&matchType=exact", "2010 2012 2015"},
	{"url=a.example/x*", "2011 2013"},
	{"url=a.example/x/&matchType=prefix", "2011"},
	{"url=a.example/x/1;v", "2011"},
	{"url=a.example/x&matchType=host", "2010 2012 2015 2011 2013"},
	{"url=*.a.example", "2010 2012 2015 2011 2013 2014"},
	{"url=a.example&matchType=domain&from=2012&to=2014", "2012 2013 2014"},
	{"url=a.example&limit=2", "2010 2012"},
	{"url=a.example&limit=0", ""},
	{"url=a.example&sort=reverse&limit=1", "2015"},
	{"url=a.example&closest=20140601&sort=reverse", "2015 2012 2010"},
	{"url=*.a.example&closest=20130201&limit=2", "2013 2014"},
	{"url=*.a.example&filter=mime:text&filter=!=status:200", "2015"},
	{"url=*.a.example&filter==mime:text", ""},
	{"url=*.a.example&filter=~mime:.*css|png", "2013"},
	{"url=*.a.example&filter=!~mime:text", "2011"},
	{"url=*.a.example&filter=png", "2011"},
	{"url=a.example/xy?_=2", "2013"},
	{"url=a.example/xy?_=2&allowFuzzy=false", ""},
	{"url=a.example&page=0", "2010 2012 2015"},
	{"url=c.example", ""},
}

func TestCDXQueries(t *testing.T) {
	eachWay(t, stored(t, Gzip(history...)), func(t *testing.T, h *Handler) {
		for _, test := range cdxTests {
			t.Run(test.query, func(t *testing.T) {
				w := at("/web/cdx?output=text&fl=timestamp&" + test.query).to(h)
				years := strings.Fields(strings.ReplaceAll(w.Body.String(), "0101000000", ""))
				Equal(t, "status", w.Code, http.StatusOK)
				Equal(t, "years", strings.Join(years, " "), test.years)
			})
		}
	})
}

func TestCDXOutputs(t *testing.T) {
	const line = `example,a)/ 20100101000000 {"url": "http://a.example/", "mime": "text/html", "length": "9", ` +
		`"offset": "0", "filename": "a.warc.gz", "languages": "eng"}` + "\n"
	h := handlerOf(t, through(t, stored(t, Gzip(history...)), WriteFile(t, t.TempDir(), "a.cdxj", line)))
	query := func(more string) call { return at("/web/cdx?url=a.example&" + more) }
	tests := []exchangeTest{
		{name: "CDXJ", call: query(""), is: line, has: list("Type: text/x-cdxj")},
		{name: "CDXJ with fields", call: query("fl=urlkey,mime"),
			is: `example,a)/ 20100101000000 {"mime": "text/html"}` + "\n"},
		{name: "JSON", call: query("output=json"), has: list("Type: text/x-ndjson",
			`{"urlkey": "example,a)/", "timestamp": "20100101000000", "url": "http://a.example/", `, `"eng"}`)},
		{name: "JSON with fields", call: query("output=json&fields=languages,none"), is: `{"languages": "eng"}` + "\n"},
		{name: "text", call: query("output=text&fl=url,status&filter=languages:eng"), is: "http://a.example/ -\n"},
		{name: "link", call: query("output=link"), has: list(`/web/20100101000000/http://a.example/>; rel="memento"`)},
		{name: "no URL", call: at("/web/cdx"), status: 400},
	}
	for bad := range strings.FieldsSeq("matchType=x output=x limit=-1 from=May filter=~url:( page=1 pageSize=0") {
		tests = append(tests, exchangeTest{name: bad, call: query(bad), status: 400})
	}
	runExchanges(t, h, tests)
}

func TestCDXPagesOfZipNum(t *testing.T) {
	var all, shard, summary string
	for block := range 5 {
		lines := ""
		for i := range 3 {
			lines += fmt.Sprintf(`example,a)/%d%d 20100101000000 {"url": "http://a.example/%[1]d%[2]d", `+
				`"length": "9", "offset": "0", "filename": "a.warc.gz"}`+"\n", block, i)
		}
		first, _, _ := strings.Cut(lines, " {")
		summary += fmt.Sprintf("%s\tcdx-00000.gz\t%d\t%d\t%d\n", first, len(shard), len(Gzip(lines)), block+1)
		all, shard = all+lines, shard+Gzip(lines)
	}
	dir := t.TempDir()
	WriteFile(t, dir, "cdx-00000.gz", shard)
	h := handlerOf(t, through(t, stored(t, Gzip(history...)), WriteFile(t, dir, "cluster.idx", summary)))

	const query = "/web/cdx?url=a.example/*&pageSize=2&"
	counts := at(query + "showNumPages=true").to(h).Body.String()
	Equal(t, "counts", counts, `{"pages": 3, "pageSize": 2, "blocks": 5}`+"\n")
	var pages []string
	for page := range 3 {
		pages = append(pages, at(fmt.Sprint(query, "page=", page)).to(h).Body.String())
	}
	Equal(t, "lines of the first page", strings.Count(pages[0], "\n"), 6)
	Equal(t, "all pages", strings.Join(pages, ""), all)
	Equal(t, "status past the end", at(query+"page=3").to(h).Code, http.StatusBadRequest)
}

func TestCDXSortsWithinItsLimit(t *testing.T) {
	var lines strings.Builder
	for i := range maxSorted + 1 {
		fmt.Fprintf(&lines, `example,a)/%06d 20100101000000 {"url": "http://a.example/%06[1]d", `+
			`"offset": "0", "filename": "a.warc.gz"}`+"\n", i)
	}
	index := WriteFile(t, t.TempDir(), "a.cdxj", lines.String())
	const query = "/web/cdx?url=a.example/*&sort=reverse&output=text&fl=urlkey"
	runExchanges(t, handlerOf(t, through(t, stored(t, Gzip(history...)), index)), []exchangeTest{
		{name: "all", call: at(query), status: 400, has: list("need a limit")},
		{name: "the last", call: at(query + "&limit=2"), is: "example,a)/050000\nexample,a)/049999\n"},
	})
}

func FuzzCDXQuery(f *testing.F) {
	for _, test := range cdxTests {
		f.Add(test.query + "&output=json")
	}
	h := handlerOf(f, &capture.Collection{Source: stored(f, Gzip(history...))})
	f.Fuzz(func(t *testing.T, query string) {
		w := httptest.NewRecorder()
		h.ServeHTTP(w, &http.Request{Host: "localhost", URL: &url.URL{Path: "/web/cdx", RawQuery: query}})
		if w.Code != http.StatusOK && w.Code != http.StatusBadRequest {
			t.Fatalf("status %d: %s", w.Code, w.Body)
		}
		for line := range strings.Lines(w.Body.String()) {
			if w.Header().Get("Content-Type") == cdxTypes["json"] && !json.Valid([]byte(line)) {
				t.Errorf("%q is not JSON", line)
			}
		}
	})
}
