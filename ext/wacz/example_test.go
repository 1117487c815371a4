package wacz_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/go-filesystems/warc/ext/wacz"
	"github.com/go-filesystems/warc/source"
)

func Example() {
	ctx := context.Background()
	files, err := wacz.Expand(ctx, "testdata/site.wacz")
	if err != nil {
		log.Fatal(err)
	}
	src := &source.Source{Files: files}
	defer src.Close()
	err = src.Each(ctx, func(rec *source.Record) error {
		fmt.Println(rec.File, rec.TargetURI())
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// testdata/site.wacz/archive/data.warc.gz http://example.org/
	// testdata/site.wacz/archive/data.warc.gz http://example.org/about
}

func ExampleOptions_Write() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	files, err := wacz.Expand(ctx, "testdata/site.wacz")
	if err != nil {
		log.Fatal(err)
	}
	src := &source.Source{Files: files}
	defer src.Close()

	result, err := wacz.Options{Title: "Our crawl"}.Write(ctx, src, filepath.Join(dir, "crawl.wacz"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Records, "records")
	// Output: 2 records
}

func ExamplePackage_Pages() {
	ctx := context.Background()
	p, err := wacz.Open(ctx, &source.File{Name: "testdata/site.wacz"})
	if err != nil {
		log.Fatal(err)
	}
	err = p.Pages(ctx, func(page wacz.Page) error {
		fmt.Println(page.URL, page.Title)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// http://example.org/ Home
	// http://example.org/about About us
}
