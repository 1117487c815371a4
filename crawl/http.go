package crawl

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/spool"
)

// FromResponse records what an http.Client fetched. It reads at most maxBody
// bytes of the body, or all of it if that is 0, and closes it. A body that is
// longer, or that breaks off, is marked with WARC-Truncated.
//
// net/http has removed the chunking and perhaps gzip, so the stored headers
// describe the stored body; those they replace get the prefix X-Crawler-.
// The request is stored without its credentials and cookies.
func FromResponse(r *http.Response, maxBody int64) (req, resp *Record, err error) {
	defer func() { _ = r.Body.Close() }()
	if r.Request == nil || r.Request.URL == nil {
		return nil, nil, errors.New("crawl: the response has no Request")
	}
	var body spool.Buffer
	defer body.Reset()
	truncated, err := readBody(&body, r.Body, cmp.Or(maxBody, math.MaxInt64-1))
	if err != nil {
		return nil, nil, err
	}
	request, err := formatRequest(r.Request)
	if err != nil {
		return nil, nil, err
	}
	target := *r.Request.URL
	target.User, target.Fragment = nil, ""
	if req, resp, err = Pair(target.String(), request, io.MultiReader(formatHead(r, body.Size()), body.Reader())); err != nil {
		return nil, nil, err
	}
	if truncated != "" {
		resp.Header.Add(warc.HeaderTruncated, truncated)
	}
	if r.ProtoMajor > 1 {
		resp.Header.Add("WARC-Protocol", fmt.Sprint("h", r.ProtoMajor))
	}
	return req, resp, nil
}

// readBody returns the reason why the body is not whole. Its error is that of the spool.
func readBody(dst *spool.Buffer, body io.Reader, limit int64) (truncated string, _ error) {
	buf := make([]byte, 32<<10)
	for {
		n, err := body.Read(buf)
		if _, err := dst.Write(buf[:n]); err != nil {
			return "", err
		}
		timeout, _ := errors.AsType[net.Error](err)
		switch {
		case dst.Size() > limit:
			dst.Truncate(limit)
			return "length", nil
		case err == io.EOF:
			return "", nil
		case timeout != nil && timeout.Timeout():
			return "time", nil
		case err != nil:
			return "disconnect", nil //nolint:nilerr // what arrived is worth recording
		}
	}
}

func formatHead(r *http.Response, size int64) io.Reader {
	h := http.Header{}
	maps.Copy(h, r.Header)
	if r.Uncompressed {
		h.Set("X-Crawler-Content-Encoding", "gzip")
	}
	if len(r.TransferEncoding) > 0 {
		h.Set("X-Crawler-Transfer-Encoding", strings.Join(r.TransferEncoding, ", "))
	}
	bodiless := r.Request.Method == http.MethodHead || r.StatusCode == http.StatusNotModified || r.StatusCode == http.StatusNoContent
	if length := strconv.FormatInt(size, 10); !bodiless {
		if declared := h.Get("Content-Length"); declared != "" && declared != length {
			h.Set("X-Crawler-Content-Length", declared)
		}
		h.Set("Content-Length", length)
	}
	proto := "HTTP/1.1" // replay tools know no later one
	if r.ProtoMajor == 1 && r.ProtoMinor == 0 {
		proto = "HTTP/1.0"
	}
	_, reason, _ := strings.Cut(r.Status, " ")
	var head bytes.Buffer
	fmt.Fprintf(&head, "%s %03d %s\r\n", proto, r.StatusCode, cmp.Or(reason, http.StatusText(r.StatusCode)))
	_ = h.Write(&head)
	head.WriteString("\r\n")
	return &head
}

func formatRequest(r *http.Request) (io.Reader, error) {
	sent := r.Clone(r.Context())
	for _, name := range []string{"Authorization", "Proxy-Authorization", "Cookie"} {
		sent.Header.Del(name)
	}
	if sent.Body, sent.ContentLength = nil, 0; r.GetBody != nil {
		body, err := r.GetBody()
		if err != nil {
			return nil, err
		}
		sent.Body, sent.ContentLength = body, r.ContentLength
	}
	var text bytes.Buffer
	return &text, sent.Write(&text)
}
