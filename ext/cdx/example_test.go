package cdx_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// exampleArchive writes crawl.warc.gz to a new folder.
func exampleArchive() (dir string) {
	dir = warctest.Must(os.MkdirTemp("", "example"))
	archive := warctest.Gzip(
		warctest.Response("https://example.org/about", "text/plain", "About us\n"),
		warctest.Response("https://blog.example.org/", "text/html", "<h1>News</h1>"),
	)
	warctest.Must(0, os.WriteFile(filepath.Join(dir, "crawl.warc.gz"), []byte(archive), 0o666))
	return dir
}

func Example() {
	ctx, dir := context.Background(), exampleArchive()
	defer func() { _ = os.RemoveAll(dir) }()
	archive, path := filepath.Join(dir, "crawl.warc.gz"), filepath.Join(dir, "crawl.cdxj")

	src := &source.Source{Files: source.Files(archive)}
	if err := (cdx.Options{}).WriteFile(ctx, src, path); err != nil {
		log.Fatal(err)
	}

	index := &cdx.Collection{Indexes: []cdx.Index{{File: &source.File{Name: path}}}}
	defer index.Close()
	err := index.Search(ctx, cdx.Query{Domains: []string{"example.org"}}, func(e cdx.Entry) error {
		fmt.Println(e.URL, e.Status, e.File.Base())
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// https://example.org/about 200 crawl.warc.gz
	// https://blog.example.org/ 200 crawl.warc.gz
}

// Without an index, a Collection scans its Source. Either way, it leads package capture to documents.
func ExampleCollection() {
	ctx, dir := context.Background(), exampleArchive()
	defer func() { _ = os.RemoveAll(dir) }()

	src := &source.Source{Files: source.Files(filepath.Join(dir, "crawl.warc.gz"))}
	defer src.Close()
	index := &cdx.Collection{Source: src}
	defer index.Close()

	documents := &capture.Collection{Source: src, Index: index}
	d, err := documents.Find(ctx, "http://www.example.org/About/", time.Now())
	if err != nil {
		log.Fatal(err)
	}
	defer d.Close()
	body, err := d.Body()
	if err != nil {
		log.Fatal(err)
	}
	if _, err := io.Copy(os.Stdout, body); err != nil {
		log.Fatal(err)
	}
	// Output: About us
}

func ExampleKey() {
	fmt.Println(cdx.Key("https://www.Example.org/a/?z=1&b=2"))
	// Output: org,example)/a?b=2&z=1
}
