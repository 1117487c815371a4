package arc_test

import (
	"fmt"
	"io"
	"log"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
)

func ExampleNewReader() {
	file := "http://example.org/ 192.0.2.1 20080430204826 text/html 24\nHTTP/1.1 200 OK\r\n\r\nhello\n"
	r, err := arc.NewReader(strings.NewReader(file), warc.Options{}) // or an *os.File, plain or gzip
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = r.Close() }()
	for {
		rec, err := r.NextHeader()
		if err == io.EOF {
			break
		}
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(rec.Type(), rec.TargetURI(), rec.Header.Get(warc.HeaderDate))
	}
	// Output: response http://example.org/ 2008-04-30T20:48:26Z
}
