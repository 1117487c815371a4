package selection_test

import (
	"context"
	"fmt"
	"log"

	"github.com/go-filesystems/warc/ext/selection"
	"github.com/go-filesystems/warc/source"
)

func ExampleSelection_Apply() {
	ctx := context.Background()
	src := &source.Source{Files: source.Files("testdata/site.warc")}
	outcome, err := selection.Selection{Domains: []string{"example.org"}, From: "2024"}.Apply(ctx, src)
	if err != nil {
		log.Panic(err)
	}
	defer outcome.Close()
	err = src.Each(ctx, func(rec *source.Record) error {
		_, err := fmt.Println(rec.Type(), rec.TargetURI())
		return err
	})
	if err != nil {
		log.Panic(err)
	}
	// Output: revisit https://example.org/
}
