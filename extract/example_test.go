package extract_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/go-filesystems/warc/extract"
	"github.com/go-filesystems/warc/source"
)

func ExampleOptions_To() {
	dir, err := os.MkdirTemp("", "site")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	src := &source.Source{Files: source.Files("../capture/testdata/site.warc")}
	files, err := extract.Options{}.To(context.Background(), src, dir)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(files, "files")
	// Output: 2 files
}
