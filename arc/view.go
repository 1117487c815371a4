package arc

import (
	"encoding/hex"
	"io"
	"mime"
	"net/netip"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/recordid"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/uri"
)

const octetStream = "application/octet-stream"

// open returns a reader of head, then the block from an offset on.
func (p *piece) open(head []byte, offset int64) *spool.Peeker {
	if b, ok := p.block.Bytes(); ok && head == nil {
		return spool.NewPeeker(b[offset:], nil)
	}
	return spool.NewPeeker(head, io.NewSectionReader(p.block.Reader(), offset, p.block.Size()-offset))
}

func newHeader(typ, id string, date time.Time, mediaType string) warc.Header {
	return append(make(warc.Header, 0, 16),
		warc.Field{Name: warc.HeaderType, Value: typ},
		warc.Field{Name: warc.HeaderRecordID, Value: id},
		warc.Field{Name: warc.HeaderDate, Value: date.UTC().Format(time.RFC3339)},
		warc.Field{Name: warc.HeaderContentType, Value: mediaType})
}

// view presents a record for reading, as opposed to converting.
func view(p *piece, date time.Time) record {
	// Not from its position, so that the ID is the same when the record is reached by seeking.
	b, _ := p.open(nil, 0).Peek(512)
	id := recordid.From(p.line.text, hex.EncodeToString(b[:min(len(b), 512)]))
	if p.line.isFiledesc() {
		return record{newHeader(warc.TypeWarcinfo, id, date, "text/plain"), p, p.open(nil, 0), p.block.Size()}
	}
	rec, _ := capture(p, id, date)
	return rec
}

// capture makes a response, and returns its HTTP message, or else a resource.
func capture(p *piece, id string, date time.Time) (record, *httpmsg.Message) {
	target := uri.Mend(p.line.url)
	h := newHeader(warc.TypeResponse, id, date, "application/http; msgtype=response")
	h.Add(warc.HeaderTargetURI, target)
	m, err := httpmsg.New(&warc.Record{Header: h}, p.open(nil, 0))
	if err != nil || m.StartLine == "" || !uri.Split(target).IsHTTP() {
		m = nil
		h.Set(warc.HeaderType, warc.TypeResource)
		h.Set(warc.HeaderContentType, mediaType(p.line.mediaType))
	}
	if ip, err := netip.ParseAddr(p.line.ip); err == nil && !ip.IsUnspecified() && ip.Zone() == "" {
		h.Add(warc.HeaderIPAddress, p.line.ip)
	}
	if p.block.Size() < p.line.length && !p.line.isFiledesc() {
		h.Add(warc.HeaderTruncated, "unspecified")
	}
	h = append(h, escapeLine(p.line.text)...)
	return record{h, p, p.open(nil, 0), p.block.Size()}, m
}

func mediaType(text string) string {
	name, parameters, _ := mime.ParseMediaType(text)
	if formatted := mime.FormatMediaType(name, parameters); strings.Contains(name, "/") && formatted != "" {
		return formatted
	}
	return octetStream
}
