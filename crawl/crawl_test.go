package crawl_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/crawl"
	. "github.com/go-filesystems/warc/internal/warctest"
)

// site serves a page in gzip and in chunks, at any path.
func site() *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		w.(http.Flusher).Flush()
		_, _ = io.WriteString(w, Gzip("<p>hello"))
	}))
}

// This records a page of a site on loopback. The client sees it decoded, and the archive has it as it was sent.
func Example() {
	server := site()
	defer server.Close()
	dir := Must(os.MkdirTemp("", "crawl"))
	defer func() { _ = os.RemoveAll(dir) }()
	prefix, url := filepath.Join(dir, "site"), server.URL

	w, err := crawl.Create(prefix)
	if err != nil {
		log.Panic(err)
	}
	client := &http.Client{Transport: &crawl.Transport{Writer: w, Dedupe: true}}
	resp, err := client.Get(url)
	if err != nil {
		log.Panic(err)
	}
	page, err := io.ReadAll(resp.Body)
	if err != nil {
		log.Panic(err)
	}
	_ = resp.Body.Close()
	if err := w.Close(); err != nil {
		log.Panic(err)
	}

	fmt.Printf("%s\n", page)
	for _, rec := range parse(string(Must(os.ReadFile(prefix + "--0000.warc.gz")))) {
		fmt.Println(rec.Type(), strings.Contains(string(rec.Block), "Content-Encoding: gzip"))
	}
	// Output:
	// <p>hello
	// warcinfo false
	// request false
	// response true
}

// This makes its own records of two pages. They are alike, so the second becomes a revisit.
func ExampleFromResponse() {
	server := site()
	defer server.Close()
	dir := Must(os.MkdirTemp("", "crawl"))
	defer func() { _ = os.RemoveAll(dir) }()

	w, err := crawl.Create(filepath.Join(dir, "site"))
	if err != nil {
		log.Panic(err)
	}
	seen := map[string]warc.Header{}
	for _, path := range []string{"/", "/copy"} {
		r, err := http.Get(server.URL + path) //nolint:bodyclose // FromResponse closes it
		if err != nil {
			log.Panic(err)
		}
		req, resp, err := crawl.FromResponse(r, 10<<20)
		if err != nil {
			log.Panic(err)
		}
		if original, ok := seen[resp.PayloadDigest()]; ok {
			resp, err = crawl.Revisit(resp, original)
			if err != nil {
				log.Panic(err)
			}
		} else if !resp.Header.Has(warc.HeaderTruncated) {
			seen[resp.PayloadDigest()] = resp.Header
		}
		if err := w.Add(req, resp, crawl.Metadata(resp, warc.Field{Name: "via", Value: "seed"})); err != nil {
			log.Panic(err)
		}
		fmt.Println(resp.Type())
	}
	if err := w.Close(); err != nil {
		log.Panic(err)
	}

	fmt.Println(Files(dir))
	// Output:
	// response
	// revisit
	// [site--0000.warc.gz site.idx]
}
