package crawl

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/spool"
)

// FromResponse records what an http.Client has fetched without a [Transport].
// It reads at most maxBody bytes of the body, or all of it if that is 0, and
// closes it. A body that is longer, or that breaks off, is marked with
// WARC-Truncated. Both records have the date of the call.
//
// net/http has removed the chunking and perhaps gzip, so the stored headers
// describe the stored body; those they replace get the prefix X-Crawler-.
// The request is stored without its credentials and cookies.
//
// Some things are gone by then, and only a Transport has them: the hops of a
// redirect, the server's address, a request body that was streamed, and a
// response body that was wrongly labelled gzip. A record that lacks its body
// is marked with WARC-Truncated.
func FromResponse(r *http.Response, maxBody int64) (req, resp *Record, err error) {
	date := time.Now().UTC().Format(time.RFC3339)
	defer func() { _ = r.Body.Close() }()
	if r.Request == nil || r.Request.URL == nil {
		return nil, nil, errors.New("crawl: the response has no Request")
	}
	var request, body spool.Buffer
	defer request.Reset()
	defer body.Reset()
	truncated, err := readBody(&body, r, maxBody)
	if err != nil {
		return nil, nil, err
	}
	if err := formatRequest(&request, r); err != nil {
		return nil, nil, err
	}
	response := io.MultiReader(formatHead(r, body.Size()), body.Reader())
	req, resp, err = Pair(targetURI(r.Request.URL), request.Reader(), response)
	if err != nil {
		return nil, nil, err
	}

	req.Header.Set(warc.HeaderDate, date)
	resp.Header.Set(warc.HeaderDate, date)
	if bodyIsGone(r.Request) {
		req.Header.Add(warc.HeaderTruncated, cutByCaller)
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
func readBody(dst *spool.Buffer, r *http.Response, limit int64) (truncated string, _ error) {
	buf := make([]byte, 32<<10)
	for {
		n, err := r.Body.Read(buf)
		if _, err := dst.Write(buf[:n]); err != nil {
			return "", err
		}
		switch {
		case limit > 0 && dst.Size() > limit:
			dst.Truncate(limit)
			return cutByLength, nil
		case err == io.EOF:
			return "", nil
		case isBadGzip(err):
			return cutByCaller, nil
		case err != nil:
			return truncation(r.Request.Context(), err), nil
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
	bodiless := r.Request.Method == http.MethodHead ||
		r.StatusCode == http.StatusNotModified || r.StatusCode == http.StatusNoContent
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

// bodyIsGone reports whether r had a body that cannot be read again.
func bodyIsGone(r *http.Request) bool {
	return r.Body != nil && r.Body != http.NoBody && r.GetBody == nil
}

// formatRequest writes the request of r as net/http sent it, as far as that is known.
func formatRequest(w io.Writer, r *http.Response) error {
	// The request's own context would tell its trace hooks of a second sending.
	sent := r.Request.Clone(context.Background())
	maps.DeleteFunc(sent.Header, func(name string, _ []string) bool { return isCredential(name) })
	if r.Uncompressed && takesGzip(sent) {
		sent.Header.Set("Accept-Encoding", "gzip")
	}
	if sent.GetBody == nil {
		sent.Body, sent.ContentLength = nil, 0
		return sent.Write(w)
	}
	body, err := sent.GetBody()
	if err != nil {
		return err
	}
	sent.Body = body
	return sent.Write(w)
}
