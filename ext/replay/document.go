package replay

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// A document is a capture that is ready to be sent. One from the cache is shared, so none is ever changed.
type document struct {
	url    string
	date   time.Time // zero if the record has none
	place  source.Place
	record warc.Header

	status      int
	header      warc.Header
	contentType string
	mediaType   string
	location    string // the URL on the web to which it redirects, if it does
	incomplete  string // why the payload is not whole

	// The payload is in memory, or else it is streamed. Of an incomplete document it is the bytes that there are.
	bytes  []byte
	stream *stream
	coded  bool // it still has its content coding, for which there is no codec

	from *capture.Document // which holds the memory or the stream; nil in the cache
}

// newDocument takes over a capture, unless it fails. Its errors name the record.
func newDocument(from *capture.Document) (*document, error) {
	d := &document{
		url: from.Record.TargetURI(), place: from.Record.Place(), record: from.Record.Header,
		header: from.Header, contentType: from.ContentType, mediaType: from.MediaType, from: from,
	}
	if err := d.openPayload(); err != nil {
		return nil, locate(from, err)
	}
	date, _ := from.Record.Date()
	d.date, d.status, d.location = date.UTC(), statusOf(from), locationOf(from)
	d.incomplete = from.Incomplete // Only now is a cut known that no header shows.
	return d, nil
}

func (d *document) openPayload() (err error) {
	d.bytes, err = d.from.Bytes()
	if err == nil || errors.Is(err, capture.ErrIncomplete) {
		return nil
	}
	if !errors.Is(err, httpmsg.ErrMustStream) && !errors.Is(err, httpmsg.ErrCoding) {
		return err
	}
	body, err := d.from.Body()
	d.coded = errors.Is(err, httpmsg.ErrCoding)
	if d.coded {
		body, err = d.from.Payload()
	}
	if err != nil {
		return err
	}
	d.bytes, d.stream = nil, &stream{body: body}
	d.stream.size, err = body.Size()
	return err
}

func (d *document) close() {
	if d.from != nil {
		d.from.Close()
	}
}

// locate makes sure that an error names the record of a document.
func locate(doc *capture.Document, err error) error {
	if _, isLocated := errors.AsType[*source.Error](err); isLocated {
		return err
	}
	return doc.Record.Problem(err)
}

func (d *document) size() int64 {
	if d.stream != nil {
		return d.stream.size
	}
	return int64(len(d.bytes))
}

func (d *document) reader() io.ReadSeeker {
	if d.stream != nil {
		return d.stream
	}
	return bytes.NewReader(d.bytes)
}

// A stream reads a payload that is too large to be verified beforehand. It holds the last bytes back until
// the record has proved sound: a client that has had its Content-Length takes the answer as whole.
type stream struct {
	body         *capture.Body
	size, offset int64
	err          error // of the record, if it has failed
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.body.Read(p)
	s.offset += int64(n)
	if err == nil && s.offset >= s.size {
		_, err = io.Copy(io.Discard, s.body)
	}
	if errors.Is(err, capture.ErrIncomplete) {
		err = io.EOF
	}
	if err != nil && err != io.EOF {
		s.err = err
		return 0, err
	}
	return n, err
}

func (s *stream) Seek(offset int64, whence int) (_ int64, err error) {
	s.offset, err = s.body.Seek(offset, whence)
	return s.offset, err
}

// statusOf returns the status with which to replay a document. One that has none that can end an exchange gets 200.
func statusOf(doc *capture.Document) int {
	status, err := strconv.Atoi(doc.Status)
	isWholeRange := status == http.StatusPartialContent && doc.Incomplete == ""
	if err != nil || status < 200 || status > 999 || isWholeRange {
		return http.StatusOK
	}
	return status
}

// locationOf returns the URL to which a document redirects, or "" unless that is on the web.
func locationOf(doc *capture.Document) string {
	if !strings.HasPrefix(doc.Status, "3") {
		return ""
	}
	location := doc.Header.Get("Location")
	if location == "" || len(location) > maxHeader {
		return ""
	}
	target := resolve(uri.Split(doc.Record.TargetURI()), []byte(location))
	if p := uri.Split(target); !p.IsHTTP() || p.Authority == "" {
		return ""
	}
	return target
}
