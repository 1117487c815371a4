package replay

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/source"
)

// A payload is the body of a document, ready to be sent. It is in memory, or else it is streamed.
type payload struct {
	bytes  []byte
	stream *stream
	coded  bool // it still has its content coding, for which there is no codec
}

// payloadOf returns the bytes that there are, even of an incomplete document. Its errors name the record.
func payloadOf(doc *capture.Document) (payload, error) {
	b, err := doc.Bytes()
	if err == nil || errors.Is(err, capture.ErrIncomplete) {
		return payload{bytes: b}, nil
	}
	if !errors.Is(err, httpmsg.ErrMustStream) && !errors.Is(err, httpmsg.ErrCoding) {
		return payload{}, locate(doc, err)
	}
	body, err := doc.Body()
	coded := errors.Is(err, httpmsg.ErrCoding)
	if coded {
		body, err = doc.Payload()
	}
	if err != nil {
		return payload{}, locate(doc, err)
	}
	size, err := body.Size()
	if err != nil {
		return payload{}, locate(doc, err)
	}
	return payload{stream: &stream{body: body, size: size}, coded: coded}, nil
}

// locate makes sure that an error names the record of a document.
func locate(doc *capture.Document, err error) error {
	if _, isLocated := errors.AsType[*source.Error](err); isLocated {
		return err
	}
	return doc.Record.Problem(err)
}

func (p payload) size() int64 {
	if p.stream != nil {
		return p.stream.size
	}
	return int64(len(p.bytes))
}

func (p payload) reader() io.ReadSeeker {
	if p.stream != nil {
		return p.stream
	}
	return bytes.NewReader(p.bytes)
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

// dateOf returns the time of a capture, or zero if its record has none.
func dateOf(doc *capture.Document) time.Time {
	date, _ := doc.Record.Date()
	return date.UTC()
}
