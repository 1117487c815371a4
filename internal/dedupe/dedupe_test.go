package dedupe_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/dedupe"
	. "github.com/go-filesystems/warc/internal/warctest"
)

const (
	plainHead   = "HTTP/1.1 200 OK\r\n\r\n"
	chunkedHead = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
)

var body = strings.Repeat("payload ", 100)

func chunks(text string, size int) (framed string) {
	for ; text != ""; text = text[min(size, len(text)):] {
		framed += fmt.Sprintf("%x\r\n%s\r\n", min(size, len(text)), text[:min(size, len(text))])
	}
	return framed + "0\r\n\r\n"
}

func parse(record string) *warc.Record {
	return Must(Must(warc.NewReader(strings.NewReader(record))).Next())
}

func response(block string, fields ...string) *warc.Record {
	return parse(Record("response", block, append(fields, "WARC-Target-URI: http://a/")...))
}

func TestWhatQualifies(t *testing.T) {
	withTrailer := strings.TrimSuffix(chunks(body, 99), "\r\n") + "Expires: 0\r\n\r\n"
	for _, tc := range []struct {
		name string
		rec  *warc.Record
		want bool
	}{
		{"a response", response(plainHead + body), true},
		{"chunks", response(chunkedHead + chunks(body, 99)), true},
		{"a resource", parse(Resource("http://a/", body)), true},
		{"a request", parse(Record("request", body, "WARC-Target-URI: http://a/")), false},
		{"a small payload", response(plainHead + body[:dedupe.MinSize-1]), false},
		{"truncated", response(plainHead+body, "WARC-Truncated: time"), false},
		{"a segment", response(plainHead+body, "WARC-Segment-Number: 1"), false},
		{"an attachment", response(plainHead+body, "WARC-Refers-To-Target-URI: http://b/"), false},
		{"a part of a file", response("HTTP/1.1 206 Partial\r\n\r\n" + body), false},
		{"a cut body", response("HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n" + body), false},
		{"cut chunks", response(chunkedHead + chunks(body, 99)[:700]), false},
		{"trailer fields", response(chunkedHead + withTrailer), false},
		{"chunks from an ARC file", response(chunkedHead+chunks(body, 99), "ARC-File: a"), false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			Equal(t, "qualifies", Must(dedupe.Examine(tc.rec, nil)) != nil, tc.want)
		})
	}
}

func TestWhatIsTheSame(t *testing.T) {
	field := "WARC-Payload-Digest: " + Digest(body)
	for _, tc := range []struct {
		name string
		a, b *warc.Record
		want bool
	}{
		{"another header", response(plainHead + body), response("HTTP/1.1 404 No\r\nA: b\r\n\r\n" + body), true},
		{"other chunks", response(chunkedHead + chunks(body, 99)), response(chunkedHead + chunks(body, 7)), true},
		{"only the digest field", response(plainHead+body, field), response(plainHead+body+"!", field), false},
		{"chunks and none", response(chunkedHead + chunks(body, 99)), response(plainHead + body), false},
		{"chunks that were removed", response(chunkedHead + chunks(body, 99)), response(chunkedHead + body), false},
		{"another coding", response(plainHead + body),
			response("HTTP/1.1 200 OK\r\nContent-Encoding: br\r\n\r\n" + body), false},
		{"a resource and a response", response(plainHead + body), parse(Resource("http://a/", body)), false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			streamed := Must(dedupe.Examine(&warc.Record{Header: tc.b.Header}, strings.NewReader(string(tc.b.Block))))
			Equal(t, "the keys are equal", Must(dedupe.Examine(tc.a, nil)).Key == streamed.Key, tc.want)
		})
	}
}

func TestTheDigestOfAnOriginal(t *testing.T) {
	framed, inHex := chunks(body, 99), fmt.Sprintf("SHA-256:%x", sha256.Sum256([]byte(body)))
	for _, tc := range []struct{ name, field, want string }{
		{"of the payload", Digest(body), Digest(body)},
		{"with the chunking", Digest(framed), Digest(framed)},
		{"as spelt", inHex, inHex},
		{"missing", "", Digest(framed)},
		{"wrong", Digest("other"), ""},
		{"unknown", "crc:1", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			rec := response(chunkedHead+framed, "WARC-Payload-Digest: "+tc.field)
			original, ok := Must(dedupe.Examine(rec, nil)).Original(rec)
			Equal(t, "digest", original.Digest, tc.want)
			Equal(t, "can be an original", ok, tc.want != "")
		})
	}
}

func TestReplace(t *testing.T) {
	rec := response(plainHead+body, "WARC-Record-ID: <urn:b>", "WARC-Block-Digest: "+Digest(plainHead+body))
	rec.Version = warc.Version10
	payload := Must(dedupe.Examine(rec, nil))
	original := dedupe.Original{ID: "<urn:a>", URI: "http://first/", Date: "2020-01-02T03:04:05Z", Digest: Digest(body)}

	var got strings.Builder
	Must(0, warc.NewWriter(&got).WriteRecord(payload.Replace(rec, original)))
	Equal(t, "revisit", got.String(), strings.Join([]string{
		"WARC/1.0",
		"WARC-Type: revisit",
		"WARC-Record-ID: <urn:b>",
		"WARC-Block-Digest: " + Digest(plainHead),
		"WARC-Target-URI: http://a/",
		"WARC-Date: " + Date,
		"Content-Length: 19",
		"WARC-Payload-Digest: " + Digest(body),
		"WARC-Truncated: length",
		"WARC-Profile: http://netpreserve.org/warc/1.0/revisit/identical-payload-digest",
		"WARC-Refers-To: <urn:a>",
		"WARC-Refers-To-Target-URI: http://first/",
		"WARC-Refers-To-Date: 2020-01-02T03:04:05Z",
		"", plainHead, "", "",
	}, "\r\n"))

	itself, longURI := original, original
	itself.ID, longURI.URI = rec.RecordID(), original.URI+body
	Equal(t, "a copy of the original stays", payload.Replace(rec, itself) == nil, true)
	Equal(t, "a record that would grow stays", payload.Replace(rec, longURI) == nil, true)
}
