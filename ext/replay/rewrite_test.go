package replay

import (
	"bufio"
	"strings"
	"testing"

	"github.com/go-filesystems/warc/ext/internal/links"
	. "github.com/go-filesystems/warc/internal/warctest"
)

func rewritten(s space, find links.Finder, doc, url string) string {
	var result strings.Builder
	out := bufio.NewWriter(&result)
	s.rewrite(out, []byte(doc), find, url)
	Must(0, out.Flush())
	return result.String()
}

var (
	byPath = webSpace(moment{"2020"}, "")
	byHost = hostSpace(moment{"2020"}, ":8")
)

const shimTag = `<script src="/.warc/shim.js"></script>`

// The documents are at https://a.example/d/page.
var rewriteTests = []struct {
	name      string
	space     space
	find      links.Finder
	doc, want string
}{
	{"absolute", byPath, links.HTML, `<a href="HTTP://u@B.example:80?q">`, `<a href="/web/2020/http://b.example/?q">`},
	{"no scheme", byPath, links.HTML, `<img src=//b.example/i>`, `<img src=/web/2020/https://b.example/i>`},
	{"rooted", byPath, links.HTML, `<a href="/x">`, `<a href="/web/2020/https://a.example/x">`},
	{"relative", byPath, links.HTML, `<a href="../x"><a href="mailto:a">`, `<a href="../x"><a href="mailto:a">`},
	{"above the root", byPath, links.HTML, `<a href="../../x">`, `<a href="/web/2020/https://a.example/x">`},
	{"base", byPath, links.HTML, `<base href="//b.example/"><a href=/x>`,
		`<base href="/web/2020/https://b.example/"><a href=/web/2020/https://b.example/x>`},
	{"quote in a host", byPath, links.CSS, `@import "//a'b/"`, `@import "/web/2020/https://a%27b/"`},
	{"shim", byHost, links.HTML, `<!doctype html><head><a href="/x">`,
		`<!doctype html><head>` + shimTag + `<a href="/x">`},
	{"site", byHost, links.CSS, `p{x:url(http://bü-c.example:81/i)}`,
		`p{x:url(http://2020.http-xn--2d--2db--2dc--2dhoa-example--3a81.localhost:8/i)}`},
	{"integrity", byHost, links.HTML, `<link integrity=x>`, shimTag + `<link data-lifted=x>`},
	{"module", byHost, links.Script, `import "https://b.example/m"; import(name)`,
		`import "http://2020.https-b-example.localhost:8/m"; import((globalThis.__warcModule||String)(name))`},
}

func TestRewrite(t *testing.T) {
	for _, test := range rewriteTests {
		t.Run(test.name, func(t *testing.T) {
			Equal(t, test.doc, rewritten(test.space, test.find, test.doc, "https://a.example/d/page"), test.want)
		})
	}
}

func TestSiteNames(t *testing.T) {
	long := "https://" + strings.Repeat("a-b.", 30) + "example"
	for _, origin := range list("http://a.example", "https://a-b.example:8443", "http://[::1]:81", "http://a_b", long) {
		name := strings.TrimSuffix(strings.TrimPrefix(byHost.address(origin), "http://"), ":8/")
		m, got, ok := parseSite(name)
		if !ok || got != origin || m != byHost.moment {
			t.Errorf("parseSite(%q) = %v, %q, %v; want %q", name, m, got, ok, origin)
		}
	}
	for _, name := range list("localhost", "2020.localhost", "2020.ftp-a.localhost", "2020.http-a.b.localhost",
		"2020.http-a--2fb.localhost", "x.http-a.localhost", "2020.http-a.localhost.example") {
		if _, origin, ok := parseSite(name); ok {
			t.Errorf("parseSite(%q) = %q, want none", name, origin)
		}
	}
}

// FuzzRewrite wants every link of a rewritten document that names a host to name one of the server's.
func FuzzRewrite(f *testing.F) {
	for _, test := range rewriteTests {
		f.Add(test.doc, "https://a.example/d/page")
	}
	f.Fuzz(func(t *testing.T, doc, url string) {
		for _, find := range []links.Finder{links.HTML, links.XML, links.CSS, links.Script, links.Refresh} {
			rewritten(byPath, find, doc, url)
			result := rewritten(byHost, find, doc, url)
			before, after := countHosts(find, doc, ""), countHosts(find, result, siteSuffix+":8")
			if after > 0 && after >= before {
				t.Errorf("%d of %d links to other hosts are left in %q", after, before, result)
			}
		}
		if address := byPath.address(url); strings.ContainsAny(address, "\x00\r\n <>\"") {
			t.Errorf("the address of %q is %q", url, address)
		}
	})
}

// countHosts counts the links that name a host, other than those with a suffix if that is set.
func countHosts(find links.Finder, doc, suffix string) (n int) {
	find([]byte(doc), func(link links.Link) {
		head := string(links.Head(link.URL))
		hasHost := head != "" && head[0] != '.' && !strings.ContainsAny(head[len(head)-1:], `/\`)
		if hasHost && (suffix == "" || !strings.HasSuffix(head, suffix)) {
			n++
		}
	})
	return n
}
