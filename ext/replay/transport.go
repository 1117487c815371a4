package replay

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-filesystems/warc/capture"
)

// A Transport is an http.RoundTripper that answers from an archive, and never uses the network.
//
// It finds a capture as the [Handler] does, by method and body too, and gives its status and header as they were
// archived. The body has no content coding, unless there is no codec for it. That of an incomplete document ends with
// [capture.ErrIncomplete]. What is not in the archive is an error that matches [capture.ErrNotFound], so that it cannot
// be taken for an archived 404.
type Transport struct {
	Archive *Archive
	// At is the time to which captures are closest. Zero means the latest.
	At time.Time
}

// RoundTrip implements http.RoundTripper. The answer's Memento-Datetime is the date of the capture.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer func() { _ = r.Body.Close() }()
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	at := latest
	if !t.At.IsZero() {
		at = momentOf(t.At)
	}
	url, _, _ := strings.Cut(r.URL.String(), "#")
	q, err := ask(r, url, at)
	if err != nil {
		return nil, err
	}
	doc, err := t.Archive.find(r.Context(), q)
	if err != nil {
		return nil, err
	}

	status := doc.status
	response := &http.Response{
		Status: strconv.Itoa(status) + " " + http.StatusText(status), StatusCode: status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: responseHeader(doc), ContentLength: doc.size(), Body: http.NoBody, Request: r,
	}
	if r.Method == http.MethodHead {
		doc.close()
	} else {
		response.Body = &responseBody{doc: doc, r: doc.reader()}
	}
	return response, nil
}

// responseHeader returns the archived header, made true of the payload.
func responseHeader(doc *document) http.Header {
	header := http.Header{}
	for _, field := range doc.header {
		if name := strings.TrimSpace(field.Name); name != "" {
			header.Add(name, field.Value)
		}
	}
	header.Del("Transfer-Encoding")
	if !doc.coded {
		header.Del("Content-Encoding")
	}
	header.Set("Content-Length", strconv.FormatInt(doc.size(), 10))
	if doc.contentType != "" {
		header.Set("Content-Type", doc.contentType)
	}
	header.Set("Memento-Datetime", doc.date.Format(http.TimeFormat))
	return header
}

// A responseBody may be closed during a Read, as any body of net/http may. Its memory is then used again.
type responseBody struct {
	mu  sync.Mutex
	doc *document // nil once it is closed
	r   io.Reader
}

func (b *responseBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.doc == nil {
		return 0, http.ErrBodyReadAfterClose
	}
	n, err := b.r.Read(p)
	if errors.Is(err, io.EOF) && b.doc.incomplete != "" {
		err = locate(b.doc.from, capture.ErrIncomplete)
	}
	return n, err
}

func (b *responseBody) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.doc != nil {
		b.doc.close()
		b.doc = nil
	}
	return nil
}
