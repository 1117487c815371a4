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
// headers that described its coding are gone. ContentLength is the length of
// a body that has no coding to remove, and otherwise -1.
func (m *Message) Response() (*http.Response, error) {
	code, err := strconv.Atoi(m.Status)
	if err != nil {
		return nil, errors.New("httpmsg: the block holds no HTTP response")
	}
	resp := &http.Response{Status: strings.TrimSpace(m.Status + " " + m.Reason), StatusCode: code, Proto: m.Proto}
	resp.ProtoMajor, resp.ProtoMinor = m.version()
	resp.Body, resp.ContentLength, err = m.netBody()
	if err != nil {
		return nil, err
	}
	resp.Header = m.netHeader(resp.ContentLength)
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
	req.Body, req.ContentLength, err = m.netBody()
	if err != nil {
		return nil, err
	}
	req.Header = m.netHeader(req.ContentLength)
	req.Header.Del("Host")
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

// netHeader returns the fields that are true of a decoded body of that length.
func (m *Message) netHeader(length int64) http.Header {
	h := http.Header{}
	for _, f := range m.Header {
		if f.Name != "" {
			h.Add(f.Name, f.Value)
		}
	}
	h.Del("Content-Encoding")
	h.Del("Transfer-Encoding")
	h.Del("Content-Length")
	if text := strconv.FormatInt(length, 10); length >= 0 && m.Header.Get("Content-Length") == text {
		h.Set("Content-Length", text)
	}
	return h
}

// netBody returns the decoded body and its length, or -1 if only reading it can tell.
func (m *Message) netBody() (io.ReadCloser, int64, error) {
	if m.taken {
		return nil, 0, errTaken
	}
	if b, err := m.peekBody(1); len(b) == 0 {
		return http.NoBody, 0, err
	}
	body, err := m.Decoded()
	if err != nil {
		return nil, 0, err
	}
	length := int64(len(m.body))
	if m.block != nil {
		length = max(declaredSize(m.record)-int64(len(m.Head)), -1)
	}
	if b, ok := body.(*buffer); ok && !b.isStored() {
		length = -1
	}
	return io.NopCloser(body), length, nil
}
