package warc_test

import (
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
)

func ExampleReader_All() {
	r, err := warc.NewReader(strings.NewReader(warcio)) // or an *os.File, plain or gzip
	if err != nil {
		log.Fatal(err)
	}
	for rec, err := range r.All() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(len(rec.Block), rec.Type())
	}
	// Output:
	// 54 warcinfo
	// 137 response
	// 45 request
	// 256 resource
}

func ExampleReader_NextHeader() {
	r, err := warc.NewReader(strings.NewReader(handbuilt))
	if err != nil {
		log.Fatal(err)
	}
	rec, err := r.NextHeader()
	if err != nil {
		log.Fatal(err)
	}
	n, err := io.Copy(io.Discard, r) // a block of any size
	fmt.Println(rec.Type(), n, err)
	// Output: warcinfo 18 <nil>
}

func ExampleOptions() {
	opts := warc.Options{
		Lenient:  true,
		OnDamage: func(e *warc.Error) { fmt.Println("lost bytes", e.Offset, "to", e.Resume) },
	}
	r, err := opts.NewReader(strings.NewReader("junk" + handbuilt))
	if err != nil {
		log.Fatal(err)
	}
	rec, err := r.Next()
	fmt.Println(rec.Type(), err)
	// Output:
	// lost bytes 0 to 4
	// warcinfo <nil>
}

func Example_payload() {
	f, err := warc.Open(strings.NewReader(warcio), -1)
	if err != nil {
		log.Fatal(err)
	}
	rec, err := f.Record("00001-response-one.html")
	if err != nil {
		log.Fatal(err)
	}
	m, err := httpmsg.New(rec, nil) // after NextHeader, pass the Reader instead of nil
	if err != nil {
		log.Fatal(err)
	}
	body, err := m.Decoded()
	if err != nil {
		log.Fatal(err)
	}
	n, err := io.Copy(io.Discard, body)
	fmt.Println(m.Status, m.MediaType(), n, err)
	// Output: 200 text/html 58 <nil>
}

func ExampleWriter() {
	rec := &warc.Record{Block: []byte("hello")}
	rec.Header.Add(warc.HeaderType, warc.TypeResource)
	rec.Header.Add(warc.HeaderDate, "2026-03-14T09:26:53Z")
	fmt.Println(warc.NewGzipWriter(os.Stdout).WriteRecord(rec))
	// Output: warc: record refused: WARC-Record-ID is missing
}

func ExampleOpen() {
	f, err := warc.Open(strings.NewReader(warcio), int64(len(warcio)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Join(f.Names(), "\n"))
	// Output:
	// 00000-warcinfo
	// 00001-response-one.html
	// 00002-request-one.html
	// 00003-resource-blob.bin
}
