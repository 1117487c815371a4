// Package crawl makes records, and writes them as a crawl: numbered .warc.gz
// files, with an index of where each domain's records are.
package crawl

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/recordid"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/uri"
)

// A Record has its ID, date, length and digests filled in. Its Header can
// still be changed. A block of more than 2 MiB waits in a temporary file
// instead of Block, until Close.
type Record struct {
	warc.Record
	spilled *spool.Buffer
}

// Write writes r to w, wherever its block is.
func (r *Record) Write(w *warc.Writer) error {
	if r.spilled == nil {
		return w.WriteRecord(&r.Record)
	}
	return w.WriteFrom(&r.Record, r.spilled.Reader(), r.spilled.Size())
}

// Close deletes the temporary file of a large block.
func (r *Record) Close() {
	if r.spilled != nil {
		r.spilled.Reset()
	}
}

// PayloadDigest returns WARC-Payload-Digest, by which duplicates are found.
func (r *Record) PayloadDigest() string { return r.Header.Get(warc.HeaderPayloadDigest) }

func (r *Record) open() io.Reader {
	if r.spilled == nil {
		return bytes.NewReader(r.Block)
	}
	return r.spilled.Reader()
}

func newRecord(typ, target, mediaType string) *Record {
	r := new(Record)
	h := &r.Header
	h.Add(warc.HeaderType, typ)
	h.Add(warc.HeaderRecordID, recordid.Random())
	h.Add(warc.HeaderDate, time.Now().UTC().Format(time.RFC3339))
	if target != "" {
		h.Add(warc.HeaderTargetURI, uri.Mend(target))
	}
	h.Add(warc.HeaderContentType, mediaType)
	return r
}

func (r *Record) describeBlock(size int64, sum digest.Digest) {
	r.Header.Set(warc.HeaderContentLength, strconv.FormatInt(size, 10))
	r.Header.Set(warc.HeaderBlockDigest, sum.String())
}

func (r *Record) setBlock(block []byte) {
	r.Block = block
	r.describeBlock(int64(len(block)), digest.Of(block))
}

// readBlock also adds the payload digest.
func (r *Record) readBlock(block io.Reader) error {
	sum := digest.New()
	r.spilled = new(spool.Buffer)
	size, err := io.Copy(io.MultiWriter(r.spilled, sum), block)
	if err != nil {
		return err
	}
	if b, ok := r.spilled.Bytes(); ok {
		r.Block, r.spilled = b, nil
	}
	payload := sum.Digest()
	r.describeBlock(size, payload)
	m, err := httpmsg.New(&r.Record, r.open())
	if err == nil && m.Head != "" {
		payload, err = m.PayloadDigest()
	}
	r.Header.Add(warc.HeaderPayloadDigest, payload.String())
	return err
}

func newCapture(typ, target, mediaType string, block io.Reader) (*Record, error) {
	r := newRecord(typ, target, mediaType)
	if err := r.readBlock(block); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func fieldsRecord(typ, target string, fields []warc.Field) *Record {
	oneLine := strings.NewReplacer("\r", " ", "\n", " ")
	var block bytes.Buffer
	for _, f := range fields {
		fmt.Fprintf(&block, "%s: %s\r\n", oneLine.Replace(f.Name), oneLine.Replace(f.Value))
	}
	r := newRecord(typ, target, "application/warc-fields")
	r.setBlock(block.Bytes())
	return r
}

// Warcinfo describes the file that it opens, with fields such as "software" and "operator".
func Warcinfo(filename string, fields ...warc.Field) *Record {
	r := fieldsRecord(warc.TypeWarcinfo, "", append([]warc.Field{{Name: "format", Value: "WARC File Format 1.1"}}, fields...))
	if filename != "" {
		r.Header.Add(warc.HeaderFilename, filename)
	}
	return r
}

// Metadata says more about a capture, with fields such as "outlink" and "fetchTimeMs".
func Metadata(about *Record, fields ...warc.Field) *Record {
	r := fieldsRecord(warc.TypeMetadata, about.TargetURI(), fields)
	r.accompany(about)
	return r
}

func (r *Record) accompany(other *Record) {
	r.Header.Set(warc.HeaderDate, other.Header.Get(warc.HeaderDate))
	r.Header.Add(warc.HeaderConcurrentTo, other.RecordID())
}

// Resource holds a document without its protocol's headers. It reads body to its end.
func Resource(target, mediaType string, body io.Reader) (*Record, error) {
	return newCapture(warc.TypeResource, target, mediaType, body)
}

// Pair holds an HTTP request and its response, each as it went over the wire.
func Pair(target string, request, response io.Reader) (req, resp *Record, err error) {
	if req, err = newCapture(warc.TypeRequest, target, "application/http; msgtype=request", request); err != nil {
		return nil, nil, err
	}
	if resp, err = newCapture(warc.TypeResponse, target, "application/http; msgtype=response", response); err != nil {
		req.Close()
		return nil, nil, err
	}
	resp.accompany(req)
	return req, resp, nil
}

// Revisit stands in for a response whose payload is that of an earlier record,
// of which it needs only the header. It takes over the response's ID and links,
// and closes it.
func Revisit(response *Record, original warc.Header) (*Record, error) {
	got, _ := digest.Parse(response.PayloadDigest())
	if want, _ := digest.Parse(original.Get(warc.HeaderPayloadDigest)); !got.Equal(want) {
		return nil, errors.New("crawl: a revisit needs an original with the same payload digest")
	}
	m, err := httpmsg.New(&response.Record, response.open())
	if err != nil {
		return nil, err
	}
	r := &Record{Record: warc.Record{Header: response.Header.Clone()}}
	r.setBlock([]byte(m.Head))
	h := &r.Header
	h.Set(warc.HeaderType, warc.TypeRevisit)
	h.Set(warc.HeaderTruncated, "length") // §6.7.2
	h.Set(warc.HeaderProfile, "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest")
	h.Set(warc.HeaderRefersTo, original.Get(warc.HeaderRecordID))
	h.Set(warc.HeaderRefersToTargetURI, (&warc.Record{Header: original}).TargetURI())
	h.Set(warc.HeaderRefersToDate, original.Get(warc.HeaderDate))
	response.Close()
	return r, nil
}
