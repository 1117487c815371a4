package cdx

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/source"
)

// ErrSharedMember is the error for an archive that is not compressed record by record.
var ErrSharedMember = errors.New("it shares a compressed member with another record, so it has no offset to index")

// An indexer makes the entries of records. With POST keys it holds each back
// until it has seen the next record, which may be its request.
type indexer struct {
	post bool
	emit func(Entry) error
	last capture
}

// A capture is what is kept of a record.
type capture struct {
	file    *source.File
	id, uri string
	entry   *Entry
	request *request
}

type request struct{ method, query string }

func isIndexed(rec *warc.Record) bool {
	switch rec.Type() {
	case warc.TypeResponse, warc.TypeRevisit:
		return rec.TargetURI() != ""
	case warc.TypeResource, warc.TypeMetadata:
		return rec.TargetURI() != "" && rec.ContentType() != "application/warc-fields"
	}
	return false
}

func (x *indexer) add(rec *source.Record, filename string) (err error) {
	c := capture{file: rec.File, id: rec.RecordID(), uri: rec.TargetURI()}
	if isIndexed(rec.Record) {
		c.entry, err = newEntry(rec, filename)
	} else if x.post && rec.Type() == warc.TypeRequest {
		c.request, err = newRequest(rec)
	}
	if err != nil {
		return err
	}
	if last := x.last; x.post && last.file == c.file && last.uri == c.uri && slices.Contains(rec.Header.Values(warc.HeaderConcurrentTo), last.id) {
		if entry, request := cmp.Or(c.entry, last.entry), cmp.Or(c.request, last.request); entry != nil && request != nil {
			separator := "?"
			if strings.Contains(entry.URL, "?") {
				separator = "&"
			}
			entry.Key = Key(entry.URL + separator + "__wb_method=" + request.method + strings.TrimSuffix("&"+request.query, "&"))
			entry.Method, entry.RequestBody, c.request = request.method, request.query, nil
		}
	}
	err = x.flush()
	x.last = c
	return err
}

func (x *indexer) flush() error {
	if e := x.last.entry; e != nil {
		return x.emit(*e)
	}
	return nil
}

func entryURL(target string) string { return strings.ReplaceAll(asUnicode(target), " ", "%20") }

// TargetKey returns the Key under which an index has a target URI, which may not be UTF-8.
func TargetKey(target string) string { return Key(entryURL(target)) }

func newEntry(rec *source.Record, filename string) (*Entry, error) {
	e := &Entry{URL: entryURL(rec.TargetURI()), Filename: filename, Digest: rec.Header.Get(warc.HeaderPayloadDigest)}
	e.Key, e.Timestamp = Key(e.URL), timestamp(rec.Record)
	m, err := rec.HTTP()
	if _, damage := errors.AsType[*warc.Error](err); damage {
		return nil, err
	} else if err != nil {
		m = &httpmsg.Message{} // a header too large to parse must not keep the capture out
	}
	switch e.Status = m.Status; {
	case rec.Type() == warc.TypeRevisit:
		e.MediaType = "warc/revisit"
	case rec.Type() != warc.TypeResponse:
		e.MediaType = m.MediaType()
	case m.Header.Has("Content-Type"):
		e.MediaType, e.emptyType = m.MediaType(), true
	}
	if e.Digest == "" && rec.Type() != warc.TypeRevisit {
		sum := digest.New()
		if _, err := io.CopyN(io.Discard, rec, int64(len(m.Head))); err != nil {
			return nil, err
		}
		if _, err := rec.WriteTo(sum); err != nil {
			return nil, err
		}
		e.Digest = sum.Digest().String()
	}

	at, err := finish(rec)
	if e.Offset, e.Length = at.Offset, at.Length; rec.Compression() == "" {
		e.Length = int64(len(rec.RawHeader())) + at.Size
	}
	return e, err
}

// finish returns the place of a sound record that can be reached by its offset.
func finish(rec *source.Record) (warc.Position, error) {
	err := rec.Finish()
	if err == nil && rec.Position().Shared {
		err = &source.Error{File: rec.File, Err: rec.Locate(ErrSharedMember)}
	}
	return rec.Position(), err
}

func timestamp(rec *warc.Record) string {
	if t, err := rec.Date(); err == nil {
		return t.Format("20060102150405")
	}
	digits := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, rec.Header.Get(warc.HeaderDate))
	return (digits + "00000000000000")[:14]
}

func newRequest(rec *source.Record) (*request, error) {
	m, err := rec.HTTP()
	if err != nil || m.Method != http.MethodPost && m.Method != http.MethodPut {
		return nil, err
	}
	length, err := strconv.ParseInt(m.Header.Get("Content-Length"), 10, 64)
	if err != nil {
		length = 8192 // as pywb has it
	}
	payload, err := m.Payload()
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(payload, min(length, maxPostBody)))
	if errors.Is(err, httpmsg.ErrBody) {
		err = nil
	}
	return &request{m.Method, postQuery(m.Header.Get("Content-Type"), body)}, err
}
