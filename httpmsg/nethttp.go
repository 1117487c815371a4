package httpmsg

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc/internal/uri"
)

// Response converts m. As with an http.Client, the body is decoded, and the
// headers that described its coding are gone.
func (m *Message) Response() (*http.Response, error) {
	code, err := strconv.Atoi(m.Status)
	if err != nil {
		return nil, errors.New("httpmsg: the block holds no HTTP response")
	}
	resp := &http.Response{Status: strings.TrimSpace(m.Status + " " + m.Reason), StatusCode: code, Proto: m.Proto, ContentLength: -1}
	resp.ProtoMajor, resp.ProtoMinor = m.version()
	if resp.Header, resp.Body, err = m.convert(); err != nil {
		return nil, err
	}
	return resp, nil
}

// Request converts m, as Response does. Its URL is the record's target.
func (m *Message) Request() (*http.Request, error) {
	if m.Method == "" {
		return nil, errors.New("httpmsg: the block holds no HTTP request")
	}
	target, err := url.Parse(uri.Mend(m.record.TargetURI()))
	if err != nil {
		return nil, err
	}
	req := &http.Request{Method: m.Method, URL: target, Proto: m.Proto, Host: m.Header.Get("Host")}
	req.ProtoMajor, req.ProtoMinor = m.version()
	if req.Header, req.Body, err = m.convert(); err != nil {
		return nil, err
	}
	req.Header.Del("Host")
	if req.Body != http.NoBody {
		req.ContentLength = -1
	}
	return req, nil
}

func (m *Message) version() (major, minor int) {
	if major, minor, ok := http.ParseHTTPVersion(m.Proto); ok {
		return major, minor
	}
	if major, minor, ok := http.ParseHTTPVersion(m.Proto + ".0"); ok {
		return major, minor
	}
	return 1, 0
}

func (m *Message) convert() (http.Header, io.ReadCloser, error) {
	h := http.Header{}
	for _, f := range m.Header {
		if f.Name != "" {
			h.Add(f.Name, f.Value)
		}
	}
	for _, name := range []string{"Content-Encoding", "Transfer-Encoding", "Content-Length"} {
		h.Del(name)
	}
	if b, err := m.peekBody(1); len(b) == 0 {
		return h, http.NoBody, err
	}
	body, err := m.Decoded()
	return h, io.NopCloser(body), err
}
