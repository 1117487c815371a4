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
	"github.com/go-filesystems/warc/internal/dedupe"
	"github.com/go-filesystems/warc/internal/recordid"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/uri"
)

const (
	requestType  = "application/http; msgtype=request"
	responseType = "application/http; msgtype=response"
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

// readBlock makes a copy of block r's own, with its length and digest.
func (r *Record) readBlock(block io.Reader) error {
	r.spilled = new(spool.Buffer)
	if _, err := io.Copy(r.spilled, block); err != nil {
		return err
	}
	return r.takeBlock(r.spilled)
}

// hold makes block r's, without a copy.
func (r *Record) hold(block *spool.Buffer) {
	r.Block, r.spilled = nil, block
	if held, ok := block.Bytes(); ok {
		r.Block, r.spilled = held, nil
	}
}

// takeBlock holds block, and adds its length and digest.
func (r *Record) takeBlock(block *spool.Buffer) error {
	r.hold(block)
	sum := digest.New()
	if _, err := block.WriteTo(sum); err != nil {
		return err
	}
	r.describeBlock(block.Size(), sum.Digest())
	return nil
}

func (r *Record) addPayloadDigest() error {
	m, err := r.message()
	switch {
	case errors.Is(err, warc.ErrTooLarge):
		return nil // the head is so long that no reader will find a payload
	case err != nil:
		return err
	case m.Head == "":
		r.Header.Add(warc.HeaderPayloadDigest, r.Header.Get(warc.HeaderBlockDigest))
		return nil
	}
	sum, err := m.PayloadDigest()
	if err != nil {
		return err
	}
	r.Header.Add(warc.HeaderPayloadDigest, sum.String())
	return nil
}

// message reads r's block as HTTP.
func (r *Record) message() (*httpmsg.Message, error) { return httpmsg.New(&r.Record, r.spilledBlock()) }

// spilledBlock returns a reader of the block, or nil if that is in Block.
func (r *Record) spilledBlock() io.Reader {
	if r.spilled == nil {
		return nil
	}
	return r.spilled.Reader()
}

func newCapture(typ, target, mediaType string, block io.Reader) (*Record, error) {
	r := newRecord(typ, target, mediaType)
	err := r.readBlock(block)
	if err == nil {
		err = r.addPayloadDigest()
	}
	if err != nil {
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
	format := warc.Field{Name: "format", Value: "WARC File Format 1.1"}
	r := fieldsRecord(warc.TypeWarcinfo, "", append([]warc.Field{format}, fields...))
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
	req, err = newCapture(warc.TypeRequest, target, requestType, request)
	if err != nil {
		return nil, nil, err
	}
	resp, err = newCapture(warc.TypeResponse, target, responseType, response)
	if err != nil {
		req.Close()
		return nil, nil, err
	}
	resp.accompany(req)
	return req, resp, nil
}

// Revisit stands in for a response whose payload is that of an earlier record,
// of which it needs only the header. It takes over the response's ID and links,
// and closes it.
//
// Equal digests prove nothing about payloads that are empty or truncated, so
// for those it returns the response as it is. [Transport.Dedupe] does all this
// by itself, and compares the bytes too.
func Revisit(response *Record, original warc.Header) (*Record, error) {
	got, _ := digest.Parse(response.PayloadDigest())
	want, _ := digest.Parse(original.Get(warc.HeaderPayloadDigest))
	if !got.Equal(want) {
		return nil, errors.New("crawl: a revisit needs an original with the same payload digest")
	}
	if got.Equal(digest.Of(nil)) || response.Header.Has(warc.HeaderTruncated) || original.Has(warc.HeaderTruncated) {
		return response, nil
	}
	m, err := response.message()
	if err != nil {
		return nil, err
	}
	revisit := dedupe.Revisit(&response.Record, m.Head, dedupe.OriginalOf(original))
	response.Close()
	return &Record{Record: *revisit}, nil
}
