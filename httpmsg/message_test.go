package httpmsg_test

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	. "github.com/go-filesystems/warc/internal/warctest"
)

func record(typ, block string) *warc.Record {
	return &warc.Record{Block: []byte(block), Header: warc.Header{{Name: "WARC-Type", Value: typ}, {Name: "WARC-Target-URI", Value: "http://a/b c"}}}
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
	for head, status := range map[string]string{
		"HTTP 200 Document follows\r\n\r\n": "200", "HTTP/2 200\r\n\r\n": "200", "HTTP/1.1 200\n\n": "200", "HTTP/1.1 0 OK\r\n\r\n": "0",
		"ICY 200 OK\r\n\r\n": "200", "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: x\r\n\r\nHTTP/1.1 404 No\r\n\r\n": "404",
		"HTTP/1.1 100 Continue\r\n\r\n": "100", "\r\nHTTP/1.0 301 Moved\r\r\n\r\r\n": "301", "": "",
	} {
		for _, body := range []string{"HTTP is fun\n\n<html>", "<html>" + strings.Repeat("x", 3<<20)} {
			m := Must(httpmsg.New(record("response", ""), bufio.NewReader(iotest.HalfReader(strings.NewReader(head+body)))))
			if got := Must(read(m.Decoded())); m.Status != status || m.Head != head || got != body {
				t.Errorf("%q: status %q, head %q, body %.40q", head, m.Status, m.Head, got)
			}
		}
	}
	for typ, want := range map[string]string{"x-response-reference": "200", "revisit": "200", "resource": ""} {
		if m := Must(httpmsg.New(record(typ, "HTTP/1.1 200 OK\r\n\r\n"), nil)); m.Status != want {
			t.Errorf("%s has status %q", typ, m.Status)
		}
	}
}

func TestEveryLineIsKept(t *testing.T) {
	m := response("HTTP/1.1 200 OK\r\nP3P : x\r\n: y\nno colon\r\nN: a\x00b\r\nF: a\r\n\tb\r\nContent-Type:text/html;x")
	if got := fmt.Sprintf("%q %s", m.Header, m.MediaType()); got != `[{"P3P" "x"} {"" "y"} {"" "no colon"} {"N" "a\x00b"} {"F" "a b"} {"Content-Type" "text/html;x"}] text/html` {
		t.Error(got)
	}
	if _, err := httpmsg.New(record("response", "HTTP/1.1 200 OK\r\nX: "+strings.Repeat("x", 1<<20)), nil); !errors.Is(err, warc.ErrTooLarge) {
		t.Errorf("a long header gives %v", err)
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
		{fields: chunked, body: "2\r\nlines of text\r\n", want: "2\r\nlines of text\r\n", misdescribed: "Transfer-Encoding"},
		{fields: chunked, body: "face\nvalue\n", want: "face\nvalue\n", misdescribed: "Transfer-Encoding"},
		{fields: chunked, body: "0\r\n1\r\n2\r\n", want: "0\r\n1\r\n2\r\n", misdescribed: "Transfer-Encoding"},
		{fields: "Content-Encoding: gzip", body: gz + "junk after it", want: text},
		{fields: "Content-Encoding: X-Gzip\r\n" + chunked, body: fmt.Sprintf("1\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n", gz[:1], len(gz)-1, gz[1:]), want: text},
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
		m := response("HTTP/1.1 200 OK\r\n" + tc.fields + "\r\n\r\n" + tc.body)
		misdescribed := strings.Join(m.Misdescribed(), " ")
		if got, err := read(m.Decoded()); got != tc.want || !errors.Is(err, tc.err) || misdescribed != tc.misdescribed {
			t.Errorf("%s, %.40q: %.40q, %v, misdescribed %q", tc.fields, tc.body, got, err, misdescribed)
		}
		if tc.err == httpmsg.ErrCoding && Must(read(m.Payload())) != tc.body {
			t.Error("the raw bytes are gone")
		}
	}
}

func TestDecodingLimit(t *testing.T) {
	m := Must(httpmsg.Options{MaxDecoded: 1000}.New(record("response", "HTTP/1.1 200 OK\nContent-Encoding: gzip\n\n"+Gzip(strings.Repeat("x", 1001))), nil))
	if got, err := read(m.Decoded()); len(got) != 1000 || !errors.Is(err, warc.ErrTooLarge) || !errors.Is(err, httpmsg.ErrDecodedLimit) {
		t.Errorf("%d bytes, %v", len(got), err)
	}
}

func TestDamageIsNotBlamedOnTheServer(t *testing.T) {
	for _, rest := range []string{"Content-Encoding: gzip\n\n" + Gzip("x"), "Transfer-Encoding: chunked\n\n1\r\nx\r\n0\r\n\r\n"} {
		archive := Record("response", "HTTP/1.1 200 OK\n"+rest, "WARC-Target-URI: http://a/")
		r := Must(warc.NewReader(strings.NewReader(archive[:len(archive)-2])))
		_, err := read(Must(httpmsg.New(Must(r.NextHeader()), r)).Decoded())
		if _, ok := errors.AsType[*warc.Error](err); !ok || errors.Is(err, httpmsg.ErrBody) {
			t.Errorf("%q: %v", rest, err)
		}
	}
}

func TestConversions(t *testing.T) {
	resp := Must(response("HTTP/2 404 Gone\r\nContent-Encoding: gzip\r\nx-a: 1\r\n\r\n" + Gzip("page")).Response())
	req := Must(Must(httpmsg.New(record("request", "POST /b c HTTP/1.1\r\nHost: a\r\n\r\nq=1"), nil)).Request())
	got := []any{resp.StatusCode, resp.ProtoMajor, fmt.Sprint(resp.Header), Must(read(resp.Body, nil)), req.Method, req.URL.String(), req.Host, Must(read(req.Body, nil))}
	if want := []any{404, 2, "map[X-A:[1]]", "page", "POST", "http://a/b%20c", "a", "q=1"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, err := response("<html>").Response(); err == nil {
		t.Error("bare HTML became a response")
	}
}

func FuzzMessage(f *testing.F) {
	f.Add("HTTP/1.1 100\n\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Encoding: deflate\r\n\r\n1\r\na\r\n0\r\n\r\n")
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
			if _, err := read(m.Decoded()); err != nil && !errors.Is(err, httpmsg.ErrBody) && !errors.Is(err, httpmsg.ErrCoding) {
				t.Fatal(err)
			}
		}
	})
}
