package capture_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"time"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/source"
)

func ExampleCollection_Find() {
	ctx := context.Background()
	c := &capture.Collection{Source: &source.Source{Files: source.Files("testdata/site.warc")}}
	doc, err := c.Find(ctx, "https://example.org/", time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC))
	if err != nil {
		log.Panic(err)
	}
	defer doc.Close()
	body, err := doc.Body() // it can seek
	if err != nil {
		log.Panic(err)
	}
	page, err := io.ReadAll(body)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(doc.Record.Type(), doc.Status, string(page))
	// Output: revisit 200 <h1>Hello</h1>
}
