package fetch_test

import (
	"bytes"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/ext/fetch"
	"github.com/go-filesystems/warc/ext/replay"
	"github.com/go-filesystems/warc/internal/browsertest"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

func picture(width int) *fstest.MapFile {
	var file bytes.Buffer
	Must(0, png.Encode(&file, image.NewGray(image.Rect(0, 0, width, 1))))
	return &fstest.MapFile{Data: file.Bytes()}
}

// newSite serves a page whose assets are on its own host and on a second one.
func newSite() (page, cdn *httptest.Server) {
	cdn = httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"far.png":  picture(4),
		"main.css": {Data: []byte(`@import "more.css";`)},
		"more.css": {Data: []byte(`h1 { color: rgb(1, 2, 3); width: fit-content }
			h1::after { content: url(far.png?css) }`)},
	}))
	index := `<!doctype html><link rel="stylesheet" href="CDN/main.css"><h1></h1>
		<img src="img/near.png"><img srcset="img/wide.png 1x, img/wide.png?dense 2x"><img src="CDN/far.png">
		<iframe src="frame.html"></iframe><script type="module" src="main.js"></script>`
	page = httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"index.html":     {Data: []byte(strings.ReplaceAll(index, "CDN", cdn.URL))},
		"frame.html":     {Data: []byte(`<img src="img/framed.png">`)},
		"main.js":        {Data: []byte(`import { word } from "./word.js"; document.title = word`)},
		"word.js":        {Data: []byte(`export const word = "imported"`)},
		"img/near.png":   picture(2),
		"img/wide.png":   picture(3),
		"img/framed.png": picture(5),
	}))
	return page, cdn
}

// look is a script that sums up what each asset has done to the page.
const look = `[
	document.title,
	getComputedStyle(document.querySelector("h1")).color,
	document.querySelector("h1").offsetWidth,
	...[...document.images, ...frames[0].document.images].map(image => image.naturalWidth),
].join(" ")`

func TestPageLooksTheSameWithTheSiteOff(t *testing.T) {
	const want = "imported rgb(1, 2, 3) 4 2 3 4 5"
	browser := browsertest.New(t, "*.localhost")
	page, cdn := newSite()
	defer page.Close()
	defer cdn.Close()
	browser.Open(page.URL)
	browser.Top().Await(t, look, want)

	path := filepath.Join(t.TempDir(), "page.warc.gz")
	w := Must(crawl.CreateFile(path))
	Must(fetch.Options{Assets: true}.Record(t.Context(), w, page.URL))
	Equal(t, "error of Close", w.Close(), nil)
	browser.Open("about:blank")
	page.Close()
	cdn.Close()

	src := &source.Source{Files: source.Files(path)}
	defer src.Close()
	archive := Must(replay.Open(t.Context(), &capture.Collection{Source: src}))
	defer archive.Close()
	server := httptest.NewServer(&replay.Handler{Archive: archive})
	defer server.Close()
	browser.Open(server.URL + "/web/" + page.URL + "/")
	browser.Inner().Await(t, look, want)
}
