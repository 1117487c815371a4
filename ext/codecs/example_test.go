package codecs_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/ext/codecs"
)

// This writes a .warc.zst, and reads it back.
func Example() {
	var archive bytes.Buffer
	w, err := codecs.NewZstdWriter(&archive, nil)
	if err != nil {
		log.Fatal(err)
	}
	err = w.WriteRecord(&warc.Record{Block: []byte("Hello"), Header: warc.Header{
		{Name: warc.HeaderType, Value: warc.TypeResource},
		{Name: warc.HeaderRecordID, Value: "<urn:example:1>"},
		{Name: warc.HeaderDate, Value: "2024-05-01T12:00:00Z"},
		{Name: warc.HeaderTargetURI, Value: "http://example.org/"},
	}})
	if err != nil {
		log.Fatal(err)
	}

	r, err := warc.Options{Codecs: codecs.All()}.NewReader(&archive)
	if err != nil {
		log.Fatal(err)
	}
	for rec, err := range r.All() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(rec.TargetURI(), string(rec.Block))
	}
	// Output: http://example.org/ Hello
}
