package httpmsg_test

import (
	"fmt"
	"io"
	"log"
	"os"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
)

func ExampleNew() {
	rec := &warc.Record{Block: []byte("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n")}
	rec.Header.Add(warc.HeaderType, warc.TypeResponse)
	rec.Header.Add(warc.HeaderContentType, "application/http")

	m, err := httpmsg.New(rec, nil) // after NextHeader, pass the Reader instead of nil
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Status)
	body, err := m.Decoded()
	if err != nil {
		log.Fatal(err)
	}
	if _, err := io.Copy(os.Stdout, body); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 200
	// hello
}
