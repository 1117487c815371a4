package links

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
)

// marked returns doc with each head or spot in brackets, after a letter for its kind.
func marked(find Finder, doc string) string {
	var out strings.Builder
	done := 0
	find([]byte(doc), func(link Link) {
		fmt.Fprintf(&out, "%s%c[%s]", doc[done:link.Start], "RABTGSE"[link.Kind], doc[link.Start:link.End])
		done = link.End
	})
	return out.String() + doc[done:]
}

// In want, the marks of marked are the only difference from the input.
var positionTests = []struct {
	name string
	find Finder
	want string
}{
	{"top", HTML, `<!doctype html><!-- <a href=x> --><HTML><Head>T[]<title><a href=x></title>`},
	{"no tags", HTML, `a < b T[]`},
	{"empty comment", HTML, `<!-->T[]<img src=A[]a>`},
	{"quotes", HTML, `T[]<A HREF=R[http://a]/x><img src = ' A[//b:1]?y'><a href="R[]z"><a href=#top><a href>`},
	{"entities", HTML, `T[]<a href="R[https&#58;&#x2F;&sol;a]/?b&amp;c">`},
	{"parents", HTML, `T[]<a href="R[../../]x/../y">`},
	{"base", HTML, `T[]<base href="B[http://a]/">`},
	{"link", HTML, `T[]<link href=A[]a rel="Shortcut Icon"><link rel=canonical href=R[]b>`},
	{"srcset", HTML, `T[]<img srcset="A[//a]/b,c 1x,A[]d, A[http://e]/f 2x">`},
	{"style attribute", HTML, `T[]<p style="background: url(&quot;A[http://a]/b&quot;)">`},
	{"style element", HTML, `T[]<style>@import "A[]a";</style><style></style><img src=A[]b>`},
	{"refresh", HTML, `T[]<meta content="0; URL='R[http://a]/'" http-equiv=Refresh><meta content="http://b/">`},
	{"guards", HTML, `T[]<meta http-equiv="G[Content-Security-Policy]"><script G[integrity]=x src=A[]a></script>`},
	{"svg", HTML, `T[]<svg><title/><text>5"</text><use xlink:href="A[//a]/b#c"/></svg><svg/><img src=A[]d>`},
	{"svg document", XML, `<?xml version="1.0"?><svg><image href="A[http://a]/b"/></svg>`},
	{"srcdoc", HTML, `T[]<iframe srcdoc="&lt;img src=&quot;A[http://a]/b&quot;>"></iframe>`},
	{"noscript", HTML, `T[]<noscript><img src=A[]a></noscript><textarea><img src=b></textarea>`},
	{"module", HTML, `T[]<script type=module>import "A[//a]/b"</script><script type=text/plain>import "/c"</script>`},
	{"import map", HTML, `T[]<script type=importmap>{"imports": {"a": "A[https:\/\/a]\/b", "R[//c]/": "R[]/d/"},
		"G[integrity]": {}}</script>`},
	{"css", CSS, `@namespace url(http://n); @import url( "A[]a" ); /* url(b) */
		p { content: "c"; x: URL(A[\68ttp://d]/) }`},
	{"image-set", CSS, `p { x: image-set("A[]a" type("image/png"), url(A[]b) 2x); content: "c" }`},
	{"imports", Script, `import a from "A[http://a]/"; import "react"; export * from 'A[]./b'; x = "import '/c'"`},
	{"import calls", Script, `import("A[//a]/b"); import(S[]c + f(1, 2)E[], {}); import(S[]await import(S[]dE[])E[])`},
	{"methods", Script, `class A { import(a) {} }; b.import("/c"); import.meta.url`},
	{"regexps", Script, `a = /"/; b = c / 2; if (d) /'/.test(e); f = g.default / 3; import "A[]/h"`},
}

func unmarked(s string) string {
	for _, kind := range "RABTGSE" {
		s = strings.ReplaceAll(s, string(kind)+"[", "")
	}
	return strings.ReplaceAll(s, "]", "")
}

func TestPositions(t *testing.T) {
	for _, test := range positionTests {
		t.Run(test.name, func(t *testing.T) {
			if got := marked(test.find, unmarked(test.want)); got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestAssets(t *testing.T) {
	const page = `<img src="a b.png#x"><base href="//b.example/d/"><base href="/ignored/"><a href="page">
		<img src="100%.png?a&copy=1&amp;b"><img src="data:,x"><img src="\e.png"><img src="/e.png">`
	base, _ := url.Parse("https://a.example/")
	var got []string
	for _, asset := range Assets([]byte(page), "text/html", base) {
		got = append(got, asset.String())
	}
	want := []string{
		"https://a.example/a%20b.png", "https://b.example/d/100%25.png?a&copy=1&b", "https://b.example/e.png",
	}
	if !slices.Equal(got, want) {
		t.Errorf("Assets = %q, want %q", got, want)
	}
}

func FuzzFinders(f *testing.F) {
	for _, test := range positionTests {
		f.Add([]byte(unmarked(test.want)))
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		before := bytes.Clone(doc)
		for _, find := range []Finder{HTML, XML, CSS, Script, Refresh} {
			done := 0
			find(doc, func(link Link) {
				if link.Start < done || link.End < link.Start || link.End > len(doc) {
					t.Fatalf("link at %d to %d, after %d, in %d bytes", link.Start, link.End, done, len(doc))
				}
				done = link.End
			})
		}
		if !bytes.Equal(doc, before) {
			t.Errorf("the document changed to %q", doc)
		}
	})
}
