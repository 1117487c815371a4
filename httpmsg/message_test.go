package httpmsg_test

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	. "github.com/go-filesystems/warc/internal/warctest"
)

func record(typ, block string) *warc.Record {
	header := warc.Header{{Name: "WARC-Type", Value: typ}, {Name: "WARC-Target-URI", Value: "http://a/b c"}}
	return &warc.Record{Header: header, Block: []byte(block)}
}

func response(block string) *httpmsg.Message {
	return Must(httpmsg.New(record("response", block), nil))
}

func read(r io.Reader, err error) (string, error) {
	if err != nil {
		return "", err
	}
	b, err := io.ReadAll(r)
	return string(b), err
}

func TestStatusLines(t *testing.T) {
	const interim = "HTTP/1.1 100 Continue\r\n\r\n"
	for _, tc := range []struct{ name, head, status string }{
		{"no version", "HTTP 200 Document follows\r\n\r\n", "200"},
		{"HTTP 2", "HTTP/2 200\r\n\r\n", "200"},
		{"LF", "HTTP/1.1 200\n\n", "200"},
		{"status 0", "HTTP/1.1 0 OK\r\n\r\n", "0"},
		{"ICY", "ICY 200 OK\r\n\r\n", "200"},
		{"after interims", interim + "HTTP/1.1 103 Hints\r\nLink: x\r\n\r\nHTTP/1.1 404 No\r\n\r\n", "404"},
		{"only an interim", interim, "100"},
		{"odd line ends", "\r\nHTTP/1.0 301 Moved\r\r\n\r\r\n", "301"},
		{"no head", "", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			for _, body := range []string{"HTTP is fun\n\n<html>", "<html>" + strings.Repeat("x", 3<<20)} {
				block := bufio.NewReader(iotest.HalfReader(strings.NewReader(tc.head + body)))
				m := Must(httpmsg.New(record("response", ""), block))
				Equal(t, "status", m.Status, tc.status)
				Equal(t, "head", m.Head, tc.head)
				Equal(t, "body", Must(read(m.Decoded())), body)
			}
		})
	}
	for typ, want := range map[string]string{"x-response-reference": "200", "revisit": "200", "resource": ""} {
		if m := Must(httpmsg.New(record(typ, "HTTP/1.1 200 OK\r\n\r\n"), nil)); m.Status != want {
			t.Errorf("%s has status %q, want %q", typ, m.Status, want)
		}
	}
}

func TestEveryLineIsKept(t *testing.T) {
	m := response("HTTP/1.1 200 OK\r\nP3P : x\r\n: y\nno colon\r\nN: a\x00b\r\nF: a\r\n\tb\r\nContent-Type:text/html;x")
	Equal(t, "header", fmt.Sprintf("%q", m.Header),
		`[{"P3P" "x"} {"" "y"} {"" "no colon"} {"N" "a\x00b"} {"F" "a b"} {"Content-Type" "text/html;x"}]`)
	Equal(t, "media type", m.MediaType(), "text/html")
}

func TestLongHeader(t *testing.T) {
	_, err := httpmsg.New(record("response", "HTTP/1.1 200 OK\r\nX: "+strings.Repeat("x", 1<<20)), nil)
	if !errors.Is(err, warc.ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
}

func TestBodies(t *testing.T) {
	const chunked, text = "Transfer-Encoding: chunked", "hello, hello, hello"
	var zlibbed, raw bytes.Buffer
	for _, w := range []io.WriteCloser{zlib.NewWriter(&zlibbed), Must(flate.NewWriter(&raw, 6))} {
		Must(io.WriteString(w, text))
		Must(0, w.Close())
	}
	gz, long := Gzip(text), strings.Repeat("x", 0x20000)
	gzInChunks := fmt.Sprintf("1\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n", gz[:1], len(gz)-1, gz[1:])
	for _, tc := range []struct {
		fields, body, want string
		err                error
		misdescribed       string
	}{
		{fields: chunked, body: "5 \r\nhello\r\n1;a=b\r\n!\r\n00000000\r\nTrailer: x\r\n\r\n", want: "hello!"},
		{fields: chunked, body: "5\nhello\n0\n\n", want: "hello"},
		{fields: chunked, body: "0\r\n\r\n"},
		{fields: chunked + ", chunked", body: "b\r\n1\r\na\r\n0\r\n\r\n\r\n0\r\n\r\n", want: "1\r\na\r\n0\r\n\r\n"},
		{fields: chunked, body: "5\r\nhello\r\n9\r\nwor", want: "hellowor", err: io.ErrUnexpectedEOF},
		{fields: chunked, body: "5\r\nhello\r\n", want: "hello", err: io.ErrUnexpectedEOF},
		{fields: chunked, body: "20000\r\n" + long + "oops\r\nmore", want: long + "oops\r\nmore", err: httpmsg.ErrBody},
		{fields: chunked, body: "<html>", want: "<html>", misdescribed: "Transfer-Encoding"},
		{fields: chunked, body: "2\r\nlines\r\n", want: "2\r\nlines\r\n", misdescribed: "Transfer-Encoding"},
		{fields: chunked, body: "face\nvalue\n", want: "face\nvalue\n", misdescribed: "Transfer-Encoding"},
		{fields: chunked, body: "0\r\n1\r\n2\r\n", want: "0\r\n1\r\n2\r\n", misdescribed: "Transfer-Encoding"},
		{fields: "Content-Encoding: gzip", body: gz + "junk after it", want: text},
		{fields: "Content-Encoding: X-Gzip\r\n" + chunked, body: gzInChunks, want: text},
		{fields: "Content-Encoding: gzip", body: gz + "\r\n", want: text},
		{fields: "Content-Encoding: gzip", body: Gzip(text, "", "more") + "\x1f", want: text + "more"},
		{fields: "Content-Encoding: gzip, gzip", body: Gzip(gz), want: text},
		{fields: "Content-Encoding: gzip", body: gz[:len(gz)-4], want: text, err: httpmsg.ErrBody},
		{fields: "Content-Encoding: deflate", body: zlibbed.String(), want: text},
		{fields: "Content-Encoding: deflate", body: raw.String(), want: text},
		{fields: "Content-Encoding: gzip", body: text, want: text, misdescribed: "Content-Encoding"},
		{fields: "Content-Encoding: deflate", body: "{}", want: "{}", misdescribed: "Content-Encoding"},
		{fields: "Content-Encoding: identity, none\r\nContent-Length: 2", body: text, want: text},
		{fields: "Content-Encoding: br", body: text, err: httpmsg.ErrCoding},
	} {
		t.Run(fmt.Sprintf("%s %.20q", tc.fields, tc.body), func(t *testing.T) {
			m := response("HTTP/1.1 200 OK\r\n" + tc.fields + "\r\n\r\n" + tc.body)
			Equal(t, "misdescribed", strings.Join(m.Misdescribed(), " "), tc.misdescribed)
			got, err := read(m.Decoded())
			Equal(t, "decoded", got, tc.want)
			if !errors.Is(err, tc.err) {
				t.Errorf("got %v, want %v", err, tc.err)
			}
			if tc.err == httpmsg.ErrCoding {
				Equal(t, "raw bytes", Must(read(m.Payload())), tc.body)
			}
		})
	}
}

func TestDecodingLimit(t *testing.T) {
	rec := record("response", "HTTP/1.1 200 OK\nContent-Encoding: gzip\n\n"+Gzip(strings.Repeat("x", 1001)))
	got, err := read(Must(httpmsg.Options{MaxDecoded: 1000}.New(rec, nil)).Decoded())
	Equal(t, "bytes", len(got), 1000)
	if !errors.Is(err, warc.ErrTooLarge) || !errors.Is(err, httpmsg.ErrDecodedLimit) {
		t.Errorf("got %v, want ErrTooLarge and ErrDecodedLimit", err)
	}
}

func TestDamageIsNotBlamedOnTheServer(t *testing.T) {
	for _, rest := range []string{
		"Content-Encoding: gzip\n\n" + Gzip("x"),
		"Transfer-Encoding: chunked\n\n1\r\nx\r\n0\r\n\r\n",
	} {
		archive := Record("response", "HTTP/1.1 200 OK\n"+rest, "WARC-Target-URI: http://a/")
		r := Must(warc.NewReader(strings.NewReader(archive[:len(archive)-2])))
		_, err := read(Must(httpmsg.New(Must(r.NextHeader()), r)).Decoded())
		if _, ok := errors.AsType[*warc.Error](err); !ok || errors.Is(err, httpmsg.ErrBody) {
			t.Errorf("%q: got %v, want the error of the archive", rest, err)
		}
	}
}

func TestConversions(t *testing.T) {
	resp := Must(response("HTTP/2 404 Gone\r\nContent-Encoding: gzip\r\nx-a: 1\r\n\r\n" + Gzip("page")).Response())
	Equal(t, "status", resp.StatusCode, 404)
	Equal(t, "version", resp.ProtoMajor, 2)
	Equal(t, "header", fmt.Sprint(resp.Header), "map[X-A:[1]]")
	Equal(t, "response body", Must(read(resp.Body, nil)), "page")

	req := Must(Must(httpmsg.New(record("request", "POST /b c HTTP/1.1\r\nHost: a\r\n\r\nq=1"), nil)).Request())
	Equal(t, "method", req.Method, "POST")
	Equal(t, "URL", req.URL.String(), "http://a/b%20c")
	Equal(t, "host", req.Host, "a")
	Equal(t, "request body", Must(read(req.Body, nil)), "q=1")

	if _, err := response("<html>").Response(); err == nil {
		t.Error("bare HTML became a response")
	}
}

func FuzzMessage(f *testing.F) {
	f.Add("HTTP/1.1 100\n\nHTTP/1.1 200 OK\r\n" +
		"Transfer-Encoding: chunked\r\nContent-Encoding: deflate\r\n\r\n1\r\na\r\n0\r\n\r\n")
	f.Add("GET / HTTP/1.1\r\nA: b\r\n c\r\n\r\n")
	f.Fuzz(func(t *testing.T, block string) {
		for _, typ := range []string{"response", "request"} {
			m, err := httpmsg.New(record(typ, block), nil)
			if err != nil {
				return
			}
			if m.Head+Must(read(m.Body())) != block {
				t.Fatal("head and body do not add up to the block")
			}
			m = Must(httpmsg.Options{MaxDecoded: 1 << 20}.New(record(typ, block), nil))
			m.Misdescribed()
			_, err = read(m.Decoded())
			if err != nil && !errors.Is(err, httpmsg.ErrBody) && !errors.Is(err, httpmsg.ErrCoding) {
				t.Fatal(err)
			}
		}
	})
}
