package fetch_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/ext/codecs"
	"github.com/go-filesystems/warc/ext/fetch"
)

// This records a page of a site on loopback, with its style sheet and the image that the style sheet names.
func Example() {
	server := httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"index.html": {Data: []byte(`<link rel="stylesheet" href="style.css">`)},
		"style.css":  {Data: []byte(`body { background: url(paper.png) }`)},
		"paper.png":  {},
	}))
	defer server.Close()
	dir, err := os.MkdirTemp("", "fetch")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ctx, path, url := context.Background(), filepath.Join(dir, "page.warc.gz"), server.URL

	w, err := crawl.Options{Packer: codecs.Gzip()}.CreateFile(path)
	if err != nil {
		log.Panic(err)
	}
	options := fetch.Options{Assets: true, OnFailure: func(e *fetch.Error) { log.Print(e) }}
	result, err := options.Record(ctx, w, url)
	if err != nil {
		log.Print(err) // what was fetched is still worth keeping
	}
	if err := w.Close(); err != nil {
		log.Panic(err)
	}

	fmt.Println(result.Responses, "responses")
	// Output: 3 responses
}
