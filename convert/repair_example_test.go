package convert_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/source"
)

func ExampleOptions_Repair() {
	const cut = "WARC/1.1\r\nWARC-Type: resource\r\nWARC-Record-ID: <urn:x:1>\r\n" +
		"WARC-Date: 2024-03-01T10:00:00Z\r\nContent-Length: 100\r\n\r\nthe start"
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(cut)), nil }
	src := &source.Source{Files: []*source.File{{Name: "cut.warc", Open: open}}}
	defer src.Close()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	report := func(c convert.Change) { fmt.Println(c.File, c.Offset, c.Message) }
	result, err := convert.Options{}.Repair(context.Background(), src, filepath.Join(dir, "saved.warc"), report)
	fmt.Println(result.Records, err)
	// Output:
	// cut.warc 0 the record is cut short; the first 9 bytes of its block are saved, and marked WARC-Truncated
	// 1 <nil>
}
