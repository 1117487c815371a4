package text

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
)

// eachPage calls do with the HTML pages of the archive that $WARC_PAGES names.
func eachPage(tb testing.TB, do func(uri string, body []byte, contentType string)) {
	name := os.Getenv("WARC_PAGES")
	if name == "" {
		tb.Skip("WARC_PAGES names no archive")
	}
	f, err := os.Open(name)
	if err != nil {
		tb.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	r, err := warc.Options{Lenient: true}.NewReader(f)
	if err != nil {
		tb.Fatal(err)
	}
	for rec, err := range r.All() {
		if err != nil {
			tb.Fatal(err)
		}
		m, err := httpmsg.New(rec, nil)
		if err != nil || rec.Type() != warc.TypeResponse || m.MediaType() != "text/html" {
			continue
		}
		decoded, err := m.Decoded()
		if err != nil {
			continue
		}
		body, _ := io.ReadAll(decoded) // A cut page is a page too.
		do(rec.TargetURI(), body, m.Header.Get("Content-Type"))
	}
}

// writeTree writes the text of a parsed page, with the elements' roles that FromHTML has.
func writeTree(w *strings.Builder, n *html.Node) {
	if n.Type == html.TextNode {
		w.WriteString(n.Data)
	}
	r := roleInline
	if n.Type == html.ElementNode {
		r = roleOf([]byte(n.Data))
	}
	if r == roleScript || r == roleTitle || r == roleHidden || r == roleNote && n.Namespace != "" {
		return
	}
	apart := ""
	if r.gap() != gapNone {
		apart = " "
	}
	w.WriteString(apart)
	for child := range n.ChildNodes() {
		writeTree(w, child)
	}
	w.WriteString(apart)
}

// wordsBothWays returns the words that FromHTML finds in a page, and those in the tree that x/net/html builds.
func wordsBothWays(body []byte, contentType string) (text, tree []string, _ error) {
	page := bytes.NewReader(UTF8(body, contentType))
	root, err := html.ParseWithOptions(page, html.ParseOptionEnableScripting(false))
	if err != nil {
		return nil, nil, err
	}
	var written strings.Builder
	writeTree(&written, root)
	return strings.Fields(string(FromHTML(body, contentType).Text)), strings.Fields(written.String()), nil
}

// TestAgreesWithFullParser compares the words of real pages with those of the tree that x/net/html builds.
// With -v it states the share, and shows where each other page starts to differ.
func TestAgreesWithFullParser(t *testing.T) {
	var pages, same, words int
	eachPage(t, func(uri string, body []byte, contentType string) {
		got, want, err := wordsBothWays(body, contentType)
		if err != nil {
			t.Logf("%s: %v", uri, err)
			return
		}
		pages++
		words += len(want)
		if slices.Equal(got, want) {
			same++
			return
		}
		for len(got) > 0 && len(want) > 0 && got[0] == want[0] {
			got, want = got[1:], want[1:]
		}
		t.Logf("%s: %q, and the tree has %q", uri, got[:min(len(got), 5)], want[:min(len(want), 5)])
	})
	t.Logf("%d of %d pages, of %d words in all, have the same words in the same order", same, pages, words)
	if same < pages*99/100 {
		t.Errorf("%d of %d pages agree, want 99%%", same, pages)
	}
}

func BenchmarkFromHTML(b *testing.B) {
	var pages [][]byte
	var size int64
	eachPage(b, func(_ string, body []byte, _ string) {
		pages = append(pages, body)
		size += int64(len(body))
	})
	b.SetBytes(size)
	for b.Loop() {
		for _, page := range pages {
			FromHTML(page, "text/html")
		}
	}
}

// These are the ways in which the text is known to differ from that of the tree.
func TestMisplacedMarkupStaysInPlace(t *testing.T) {
	tests := []struct{ name, page, text, tree string }{
		{"text in a table", "<table><tr><td>a</td></tr>b</table>", "a b", "b a"},
		{"stray end tag", "a</div>b", "a b", "ab"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			text, tree, err := wordsBothWays([]byte(tt.page), "text/html")
			if err != nil || strings.Join(text, " ") != tt.text || strings.Join(tree, " ") != tt.tree {
				t.Errorf("words = %q, and in the tree %q, %v; want %q and %q", text, tree, err, tt.text, tt.tree)
			}
		})
	}
}
