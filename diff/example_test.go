package diff_test

import (
	"context"
	"fmt"
	"log"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/diff"
	"github.com/go-filesystems/warc/source"
)

func ExampleURLs() {
	ctx := context.Background()
	march := &capture.Collection{Source: &source.Source{Files: source.Files("testdata/march.warc")}}
	april := &capture.Collection{Source: &source.Source{Files: source.Files("testdata/april.warc")}}
	err := diff.URLs(ctx, march, april, func(c diff.Change) error {
		fmt.Println(c.Kind, c.URI)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// changed http://example.org/news
	// removed http://example.org/old
}
