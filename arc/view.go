package arc

import (
	"bytes"
	"encoding/hex"
	"mime"
	"net/netip"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/recordid"
	"github.com/go-filesystems/warc/internal/uri"
)

// This file shows an ARC record as a WARC record.

const (
	octetStream  = "application/octet-stream"
	httpResponse = "application/http; msgtype=response"
)

func newHeader(typ, id, date, mediaType string) warc.Header {
	const usualFields = 8
	return append(make(warc.Header, 0, usualFields),
		warc.Field{Name: warc.HeaderType, Value: typ},
		warc.Field{Name: warc.HeaderRecordID, Value: id},
		warc.Field{Name: warc.HeaderDate, Value: date},
		warc.Field{Name: warc.HeaderContentType, Value: mediaType})
}

// view presents a record for reading, as opposed to converting.
func view(p *piece, date string) record {
	if p.line.isFiledesc() {
		return p.record(newHeader(warc.TypeWarcinfo, viewID(p), date, "text/plain"))
	}
	return p.record(captureHeader(p, viewID(p), date))
}

// viewID derives an ID from the start of a record and not from its position,
// so that it is the same when the record is reached by seeking.
func viewID(p *piece) string {
	const hashed = 512
	var buf [256 + 2*hashed]byte
	b := append(buf[:0], p.line.text...)
	b = append(b, '\n')
	return recordid.FromBytes(hex.AppendEncode(b, p.start(hashed)))
}

// captureHeader returns the header of a response, or of a resource if the block holds no HTTP.
func captureHeader(p *piece, id, date string) warc.Header {
	target := uri.Mend(p.line.url)
	var h warc.Header
	if uri.Split(target).IsHTTP() && holdsResponse(p) {
		h = newHeader(warc.TypeResponse, id, date, httpResponse)
	} else {
		h = newHeader(warc.TypeResource, id, date, mediaType(p.line.mediaType))
	}
	h.Add(warc.HeaderTargetURI, target)
	if ip, err := netip.ParseAddr(p.line.ip); err == nil && !ip.IsUnspecified() && ip.Zone() == "" {
		h.Add(warc.HeaderIPAddress, p.line.ip)
	}
	if p.block.Size() < p.line.length && !p.line.isFiledesc() {
		h.Add(warc.HeaderTruncated, "unspecified")
	}
	addLine(&h, p.line.text)
	return h
}

// anyResponse makes package httpmsg look for a response in a block.
var anyResponse = &warc.Record{Header: warc.Header{
	{Name: warc.HeaderType, Value: warc.TypeResponse},
	{Name: warc.HeaderContentType, Value: httpResponse},
}}

// holdsResponse reports whether the block starts with an HTTP head that can be read.
func holdsResponse(p *piece) bool {
	const usual, maxHead = "HTTP/", 1 << 20
	if p.block.Size() <= maxHead && bytes.Equal(p.start(len(usual)), []byte(usual)) {
		return true
	}
	m, err := httpmsg.New(anyResponse, p.open(nil, 0))
	return err == nil && m.StartLine != ""
}

// mediaType returns the type on a header line as a valid value of Content-Type.
func mediaType(text string) string {
	if isPlainMediaType(text) {
		return text
	}
	name, parameters, _ := mime.ParseMediaType(text)
	formatted := mime.FormatMediaType(name, parameters)
	if formatted == "" || !strings.Contains(name, "/") {
		return octetStream
	}
	return formatted
}

// isPlainMediaType reports whether text is two words in lower case, such as text/dns.
func isPlainMediaType(text string) bool {
	isWord := func(s string) bool {
		return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r < 'a' || r > 'z' })
	}
	typ, subtype, _ := strings.Cut(text, "/")
	return isWord(typ) && isWord(subtype)
}
