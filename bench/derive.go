package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/httpmsg"
)

// derive makes, from the responses in crawl.warc, the shapes that collections have:
//
//	encoded.warc.gz  as a browser stores a crawl: 2,000 hosts, text gzip-encoded and chunked, three records a capture
//	recrawl.warc.gz  the same a month later, when a fifth of the pages have changed and the rest are revisits
//	many/            encoded.warc.gz as files of 8 captures each
func derive(string) error {
	var first, second [][]byte
	rng, start := rand.New(rand.NewPCG(1, 1)), time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC)
	for rec, err := range must(warc.NewReader(must(os.Open("crawl.warc")))).All() {
		check(err)
		if rec.Type() != warc.TypeResponse {
			continue
		}
		m := must(httpmsg.New(rec, nil))
		body := must(io.ReadAll(must(m.Decoded())))
		path := strings.SplitN(rec.TargetURI(), "/", 4)[3]
		v := visit{rng: rng, host: fmt.Sprintf("www.site%d.example", rng.IntN(2000)), path: path}
		v.date = start.Add(time.Duration(len(first)) * time.Second)
		head, stored, sum := serve(m.MediaType(), body)
		original, records := v.capture("response", slices.Concat(head, stored), sum)
		references := "WARC-Profile: http://netpreserve.org/warc/1.1/revisit/identical-payload-digest\r\n" +
			"WARC-Refers-To: " + original + "\r\nWARC-Refers-To-Target-URI: " + v.url() +
			"\r\nWARC-Refers-To-Date: " + v.date.Format(time.RFC3339) + "\r\n"
		first = append(first, records)

		v.date = v.date.AddDate(0, 1, 0)
		if len(second)%5 == 0 {
			head, stored, sum = serve(m.MediaType(), append(body, '\n'))
			_, records = v.capture("response", slices.Concat(head, stored), sum)
		} else {
			_, records = v.capture("revisit", head, sum+references)
		}
		second = append(second, records)
	}
	check(os.WriteFile("encoded.warc.gz", slices.Concat(first...), 0o666))
	check(os.WriteFile("recrawl.warc.gz", slices.Concat(second...), 0o666))
	check(os.MkdirAll("many.part", 0o777))
	for i, captures := range slices.Collect(slices.Chunk(first, 8)) {
		check(os.WriteFile(fmt.Sprintf("many.part/%05d.warc.gz", i), slices.Concat(captures...), 0o666))
	}
	return os.Rename("many.part", "many")
}

// serve returns a response as it goes over the wire, and the field with its payload's digest.
func serve(mediaType string, body []byte) (head, stored []byte, digestField string) {
	head = []byte("HTTP/1.1 200 OK\r\nContent-Type: " + mediaType + "\r\n")
	if strings.HasPrefix(mediaType, "text/") {
		head = append(head, "Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n"...)
		body = compress(body)
		for chunk := range slices.Chunk(body, 8<<10) {
			stored = fmt.Appendf(stored, "%x\r\n%s\r\n", len(chunk), chunk)
		}
		stored = append(stored, "0\r\n\r\n"...)
	} else {
		head, stored = fmt.Appendf(head, "Content-Length: %d\r\n\r\n", len(body)), body
	}
	return head, stored, "WARC-Payload-Digest: " + digest.Of(body).String() + "\r\n"
}

var compressor = gzip.NewWriter(nil)

func compress(data []byte) []byte {
	var member bytes.Buffer
	compressor.Reset(&member)
	must(compressor.Write(data))
	check(compressor.Close())
	return member.Bytes()
}

type visit struct {
	rng        *rand.Rand
	host, path string
	date       time.Time
}

func (v visit) url() string { return "https://" + v.host + "/" + v.path }

// capture returns the ID of a response or revisit, and its members with those of its request and metadata.
func (v visit) capture(typ string, block []byte, fields string) (id string, members []byte) {
	id, members = v.record(typ, "application/http;msgtype=response", block, fields)
	link := "WARC-Concurrent-To: " + id + "\r\n"
	get := fmt.Appendf(nil, "GET /%s HTTP/1.1\r\nHost: %s\r\nAccept-Encoding: gzip\r\n\r\n", v.path, v.host)
	_, request := v.record("request", "application/http;msgtype=request", get, link)
	_, metadata := v.record("metadata", "application/warc-fields", []byte("fetchTimeMs: 120\r\n"), link)
	return id, slices.Concat(members, request, metadata)
}

func (v visit) record(typ, mediaType string, block []byte, fields string) (id string, member []byte) {
	id = fmt.Sprintf("<urn:uuid:%08x-0000-4000-8000-%012x>", v.rng.Uint32(), v.rng.Uint64()>>16)
	const layout = "WARC/1.1\r\nWARC-Type: %s\r\nWARC-Record-ID: %s\r\nWARC-Date: %s\r\nWARC-Target-URI: %s\r\n" +
		"Content-Type: %s\r\nWARC-Block-Digest: %s\r\n%sContent-Length: %d\r\n\r\n%s\r\n\r\n"
	date := v.date.Format(time.RFC3339)
	text := fmt.Appendf(nil, layout, typ, id, date, v.url(), mediaType, digest.Of(block), fields, len(block), block)
	return id, compress(text)
}
