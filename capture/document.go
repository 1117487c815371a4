package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/source"
)

// ErrIncomplete is matched by the error that ends the payload of an incomplete
// document, in place of io.EOF. The bytes before it are good. It matches httpmsg.ErrBody too.
var ErrIncomplete = errors.New("the document is incomplete")

type incompleteError struct{ reason string }

func (e incompleteError) Error() string { return ErrIncomplete.Error() + ": " + e.reason }

func (e incompleteError) Is(target error) bool {
	return target == ErrIncomplete || target == httpmsg.ErrBody
}

// A Document is what a capture stands for. It is for one goroutine at a time.
//
// Its payload can be read any number of times. Each call of Body, Payload,
// Bytes or Message ends the reading of the Message before.
type Document struct {
	// Record is the capture's own, which has its URI, date and ID.
	Record *source.Record
	// Original is the record that holds the payload of a revisit, and is otherwise nil.
	// Only its header and place are good.
	Original *source.Record
	// Via holds the places of the other revisits that lead to Original, if any do.
	Via []source.Place

	// Status and Header are those of the HTTP response, if there is one. A revisit has its own, unless that
	// is a 304 or lacks them. Content-Encoding is always that of the payload.
	Status string
	Header warc.Header
	// ContentType is that of the payload, from the record's header if it has no HTTP.
	// MediaType is the same without parameters.
	ContentType, MediaType string

	// Incomplete says why the payload is not whole, such as "length" for a record truncated at a size limit.
	// A cut that no header shows is noted when reading comes to it.
	Incomplete string

	stored     *message
	own        *httpmsg.Message // of a revisit
	unread     *httpmsg.Message // the reading of stored that is under way, if nobody has taken its body
	readings   int              // how many have started
	ownsRecord bool
}

// Document returns the document of a record, whose block must not have been read. The caller must close it.
// For a record that is no capture, such as a request, it is the payload of that record alone.
func (c *Collection) Document(ctx context.Context, rec *source.Record) (*Document, error) {
	d := &Document{Record: rec}
	if isRevisit(rec) {
		if err := d.resolve(ctx, c); err != nil {
			return nil, err
		}
	}
	if err := d.describe(ctx, c); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Document) resolve(ctx context.Context, c *Collection) (err error) {
	if d.own, err = d.Record.HTTP(); err != nil {
		return err
	}
	if err := d.Record.Finish(); err != nil {
		return err
	}
	d.Original, d.Via, err = c.findOriginal(ctx, d.Record)
	return err
}

func (d *Document) describe(ctx context.Context, c *Collection) (err error) {
	if d.stored, err = c.newMessage(ctx, cmp.Or(d.Original, d.Record)); err != nil {
		return err
	}
	m, err := d.peek()
	if err != nil {
		return err
	}
	d.Status, d.Header, d.MediaType = m.Status, m.Header, m.MediaType()
	d.ContentType = m.Header.Get("Content-Type")
	if m.StartLine == "" && d.MediaType != "" {
		d.ContentType = d.stored.first.ContentType()
	}
	if d.isEmptyRevisit() {
		return nil
	}
	d.Incomplete = d.stored.shortfall(m)
	if d.HasOwnHeader() { // the same payload may have come with another status or type
		d.Status, d.Header = d.own.Status, withCodingOf(d.own.Header, m.Header)
		d.ContentType = cmp.Or(d.Header.Get("Content-Type"), d.ContentType)
		d.MediaType = cmp.Or(d.own.MediaType(), d.MediaType)
	}
	return nil
}

func (d *Document) isEmptyRevisit() bool { return d.own != nil && d.Original == nil }

// HasOwnHeader reports whether d is of a revisit that gives it its Status and Header.
func (d *Document) HasOwnHeader() bool {
	if d.own == nil || d.own.Status == "" || d.own.Status == "304" {
		return false
	}
	return !strings.Contains(d.Record.Header.Get(warc.HeaderProfile), "server-not-modified")
}

const contentEncoding = "Content-Encoding"

// withCodingOf returns h with the Content-Encoding of another header.
func withCodingOf(h, other warc.Header) warc.Header {
	codings := other.Values(contentEncoding)
	if slices.Equal(h.Values(contentEncoding), codings) {
		return h
	}
	h = slices.Clone(h)
	h.Del(contentEncoding)
	for _, coding := range codings {
		h.Add(contentEncoding, coding)
	}
	return h
}

// adoptCoding gives the original's message the content coding of the revisit:
// the same bytes can be a gzipped page at one URL, and a .gz download at another.
func (d *Document) adoptCoding(m *httpmsg.Message) {
	coded := d.own.Header.Has(contentEncoding)
	isDownload := strings.HasSuffix(d.own.MediaType(), "gzip") && d.own.MediaType() != m.MediaType()
	if coded && !m.Header.Has(contentEncoding) || !coded && isDownload {
		m.Header = withCodingOf(m.Header, d.own.Header)
	}
}

// peek returns a reading of the stored message whose body is still there.
func (d *Document) peek() (m *httpmsg.Message, err error) {
	if d.unread != nil {
		return d.unread, nil
	}
	d.readings++
	if d.isEmptyRevisit() {
		m, err = httpmsg.Options{}.Parse(d.Record.Record, []byte(d.own.Head))
	} else {
		m, err = d.stored.open()
	}
	if err != nil {
		return nil, d.explain(err)
	}
	if d.HasOwnHeader() {
		d.adoptCoding(m)
	}
	d.unread = m
	return m, nil
}

// Message returns the HTTP message that holds the payload, as stored: for
// a revisit that of its original, and with any segments joined.
func (d *Document) Message() (*httpmsg.Message, error) {
	m, err := d.peek()
	d.unread = nil
	return m, err
}

// maxBytes is the largest payload that Bytes decodes.
const maxBytes = 4 << 20

// Bytes returns what reading all of Body would, if the payload is stored in one piece and has
// up to 4 MiB. Otherwise it returns httpmsg.ErrMustStream, and Body is the way.
// The bytes must not be changed, and are good as long as d.Record is.
func (d *Document) Bytes() ([]byte, error) {
	m, err := d.peek()
	if err != nil {
		return nil, err
	}
	copied := false
	b, err := m.DecodedBytes(maxBytes, func(b []byte, n int) []byte {
		copied = true
		return d.Record.Grow(b, n)
	})
	if err == httpmsg.ErrMustStream {
		return nil, err
	}
	if !copied && (d.Original != nil || d.stored.reopened != nil) { // they lie in memory that Close frees
		b = append(d.Record.Grow(nil, len(b)), b...)
	}
	if err == nil && d.Incomplete == "" {
		return b, nil
	}
	return b, d.explain(cmp.Or(err, io.EOF))
}

// explain returns the error that a reader of the payload gets for one from the stored message.
func (d *Document) explain(err error) error {
	isCut := errors.Is(err, httpmsg.ErrBody) && errors.Is(err, io.ErrUnexpectedEOF)
	if isCut && d.Incomplete == "" {
		d.Incomplete = "the HTTP body is cut short"
	}
	if isCut || err == io.EOF && d.Incomplete != "" {
		return incompleteError{d.Incomplete}
	}
	isOfBody := err == io.EOF || errors.Is(err, httpmsg.ErrBody) || errors.Is(err, httpmsg.ErrCoding)
	isOfRecord := d.Original == nil && d.stored.reopened == nil && d.stored.continuations == nil
	if _, hasFile := err.(*source.Error); isOfBody || isOfRecord && !hasFile {
		return err
	}
	if _, hasFile := err.(*source.Error); !hasFile {
		err = &source.Error{File: cmp.Or(d.stored.reopened, d.stored.first).File, Kind: source.Damage, Err: err}
	}
	return d.Record.Problem(fmt.Errorf("its payload cannot be read: %w", err))
}

// Close frees the records that d has opened. For a Document from Find or Open, that includes d.Record.
// The fields stay good, and reading the payload after Close opens what it needs again.
func (d *Document) Close() {
	if d.Original != nil {
		d.Original.Close()
	}
	if d.ownsRecord {
		d.Record.Close()
	}
	if d.stored == nil {
		return
	}
	d.stored.closed = d.Original != nil || d.ownsRecord
	if d.stored.closed || d.stored.reopened != nil {
		d.stored.release()
		d.unread = nil
		d.readings++
	}
}
