package check_test

import (
	"context"
	"fmt"
	"log"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/check"
	"github.com/go-filesystems/warc/source"
)

func ExampleOptions_Collection() {
	src := &source.Source{Files: source.Files("../testdata/warcio.warc")}
	defer src.Close()
	options := check.Options{
		OnFinding: func(f check.Finding) { fmt.Println(f.Severity, f.Rule, "at offset", f.Offset) },
		OnSummary: func(_ *source.File, s check.Summary) { fmt.Println(s.Records, "records,", s.Errors, "errors") },
	}
	if err := options.Collection(context.Background(), &capture.Collection{Source: src}); err != nil {
		log.Fatal(err)
	}
	// Output: 4 records, 0 errors
}
