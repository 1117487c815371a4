package remote_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/remote"
)

// One request brings one record, from the offset and length that an index gives.
func ExampleFile_Section() {
	server := httptest.NewServer(http.FileServer(http.Dir("../testdata")))
	defer server.Close()

	options := remote.Options{OnWait: func(w remote.Wait) { log.Print(w) }}
	section := options.Open(context.Background(), server.URL+"/warcio.warc").Section(0, 1000)
	defer func() { _ = section.Close() }()
	r, err := warc.NewReader(section)
	if err != nil {
		log.Fatal(err)
	}
	rec, err := r.Next()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rec.Type())
	// Output: warcinfo
}
