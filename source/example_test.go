package source_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log"

	"github.com/go-filesystems/warc/source"
)

func ExampleMap() {
	ctx := context.Background()
	src := &source.Source{Files: source.Files("../testdata/warcio.warc")}
	work := func(rec *source.Record) (string, error) { // on all cores
		sum := sha256.New()
		_, err := rec.WriteTo(sum)
		return fmt.Sprintf("%.4x %s", sum.Sum(nil), rec.Type()), err
	}
	err := source.Map(ctx, src, work, func(line string) error { // in order
		_, err := fmt.Println(line)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 6c9fffeb warcinfo
	// 300024c8 response
	// f602a7bd request
	// 40aff2e9 resource
}
