package replay_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/replay"
	"github.com/go-filesystems/warc/source"
)

func ExampleTransport() {
	ctx := context.Background()
	src := &source.Source{Files: source.Files("testdata/example.warc")}
	defer src.Close()
	archive, err := replay.Open(ctx, &capture.Collection{Source: src})
	if err != nil {
		log.Fatal(err)
	}
	defer archive.Close()

	then := time.Date(2019, time.June, 1, 0, 0, 0, 0, time.UTC)
	client := &http.Client{Transport: &replay.Transport{Archive: archive, At: then}}
	response, err := client.Get("https://example.org/")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	fmt.Println(response.Status, "on", response.Header.Get("Memento-Datetime"))
	if _, err := io.Copy(os.Stdout, response.Body); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 200 OK on Sat, 01 Jun 2019 12:00:00 GMT
	// Hello
}

func ExampleHandler() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	src := &source.Source{Files: source.Files("testdata/example.warc")}
	defer src.Close()
	archive, err := replay.Open(ctx, &capture.Collection{Source: src})
	if err != nil {
		log.Fatal(err)
	}
	defer archive.Close()

	listener, err := net.Listen("tcp", "127.0.0.1:8080")
	if err != nil {
		log.Fatal(err)
	}
	handler := &replay.Handler{Archive: archive, Name: "Example"}
	if err := handler.Serve(ctx, listener); err != nil {
		log.Fatal(err)
	}
}
