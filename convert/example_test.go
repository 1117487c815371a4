package convert_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/source"
)

// This merges two crawls, and stores a payload that both have only once.
// With package ext/codecs, Packer: codecs.Gzip() would compress the output.
func ExampleOptions_ToWARC() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	src := &source.Source{Files: source.Files("testdata/2023.warc", "testdata/2024.warc")}
	options := convert.Options{Revisits: convert.Dedupe}
	result, err := options.ToWARC(context.Background(), src, filepath.Join(dir, "all.warc"))
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Records, "records, of which", result.Deduplicated, "became a revisit")
	// Output: 3 records, of which 1 became a revisit
}

// This takes a page down. Package ext/selection makes such a Filter of URLs, domains and dates.
func ExampleOptions_Each() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	src := &source.Source{Files: source.Files("testdata/2023.warc", "testdata/2024.warc")}
	src.Narrow(source.Filter{Keep: func(rec *source.Record) (bool, error) {
		return rec.TargetURI() != "http://example.org/private", nil
	}})
	result, err := convert.Options{}.Each(context.Background(), src, convert.Folder{Path: dir})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Dropped, "record dropped;", result.Unchanged, "of", len(result.Files), "files unchanged")
	// Output: 1 record dropped; 1 of 2 files unchanged
}
