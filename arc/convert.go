package arc

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/recordid"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/uri"
)

// A Conversion holds the settings for turning ARC files into WARC.
type Conversion struct {
	Software, Command string // for the warcinfo
	// KeepHeaders leaves Common Crawl's HTTP headers as they are, even where they misdescribe the body.
	KeepHeaders bool
}

// NewReader returns a Reader whose records account for every byte of the file,
// flaws included, so that a [Restorer] can rebuild it. The file comes from [Identify].
func (c Conversion) NewReader(r io.Reader, file File, o warc.Options) (*Reader, error) {
	reader, err := NewReader(r, o)
	if err == nil {
		reader.conversion = &converter{Conversion: c, file: file.String(), gzip: reader.scanner.s.Compression() == "gzip", opts: o}
	}
	return reader, err
}

type converter struct {
	Conversion
	opts        warc.Options
	file        string
	gzip        bool
	warcinfoID  string
	commonCrawl bool
}

func (c *converter) records(p *piece, date time.Time) (records []record, err error) {
	if c.warcinfoID == "" {
		records = append(records, c.warcinfo(p, date))
	}
	rec, m := record{newHeader(warc.TypeMetadata, "", date, octetStream), p, p.open(nil, 0), p.block.Size()}, (*httpmsg.Message)(nil)
	if p.isRecord() {
		rec, m = capture(p, "", date)
	}
	h := &rec.header
	h.Add(warc.HeaderWarcinfoID, c.warcinfoID)
	h.Add(HeaderFile, c.file)
	h.Add(HeaderRange, fmt.Sprint(p.pos, "-", p.pos+p.size()-1))
	h.Add(HeaderLength, fmt.Sprint(p.block.Size()))
	if c.gzip {
		h.Add(HeaderGzipOffset, fmt.Sprint(p.offset))
	}

	reopen := func() *spool.Peeker { return p.open(nil, 0) }
	if c.commonCrawl && m != nil {
		if m, err = (httpmsg.Options{Codecs: c.opts.Codecs}).New(&warc.Record{Header: *h}, reopen()); err != nil {
			return nil, err
		}
		if isTruncated(m) && !h.Has(warc.HeaderTruncated) {
			h.Add(warc.HeaderTruncated, "length")
		}
		if head, inserted := rewriteHead(m, p.block.Size()); inserted != "" {
			h.Add(HeaderInserted, inserted)
			reopen = func() *spool.Peeker { return p.open(head, int64(len(m.Head))) }
			rec.block, rec.size = reopen(), rec.size+int64(len(head)-len(m.Head))
		}
	}
	if err := addDigests(h, reopen, p.isRecord()); err != nil {
		return nil, err
	}
	h.Set(warc.HeaderRecordID, sealedID(*h))
	records = append(records, rec)

	if c.commonCrawl && m != nil {
		if fields := crawlerFields(m); fields != nil {
			id := h.Get(warc.HeaderRecordID)
			meta := fieldsRecord(warc.TypeMetadata, recordid.From(id, "metadata"), p, date, fields)
			meta.header.Add(warc.HeaderTargetURI, h.Get(warc.HeaderTargetURI))
			meta.header.Add(warc.HeaderConcurrentTo, id)
			meta.header.Add(warc.HeaderWarcinfoID, c.warcinfoID)
			records = append(records, meta)
		}
	}
	return records, nil
}

func addDigests(h *warc.Header, open func() *spool.Peeker, payloadToo bool) error {
	block := digest.New()
	if _, err := open().WriteTo(block); err != nil {
		return err
	}
	if h.Add(warc.HeaderBlockDigest, block.Digest().String()); !payloadToo {
		return nil
	}
	m, err := httpmsg.New(&warc.Record{Header: *h}, open())
	if err != nil {
		return err
	}
	sum := block.Digest()
	if m.Head != "" {
		sum, err = m.PayloadDigest()
	}
	h.Add(warc.HeaderPayloadDigest, sum.String())
	return err
}

func (c *converter) warcinfo(p *piece, date time.Time) record {
	c.warcinfoID = recordid.From(c.file, "warcinfo")
	fields := warc.Header{{Name: "software", Value: c.Software}, {Name: "format", Value: "WARC File Format 1.1"},
		{Name: "command", Value: c.Command}, {Name: "arc-file", Value: c.file}}
	if p.line.isFiledesc() {
		b, _ := p.open(nil, 0).Peek(4 << 10)
		first, rest, _ := strings.Cut(string(b[:min(len(b), 4<<10)]), "\n")
		legend, _, _ := strings.Cut(rest, "\n")
		version := append(strings.SplitN(strings.TrimSpace(first), " ", 3), "", "")
		c.commonCrawl = version[2] == "CommonCrawl" && !c.KeepHeaders
		for _, f := range [][2]string{{"url", p.line.url}, {"ip", p.line.ip}, {"date", p.line.date}, {"content-type", p.line.mediaType},
			{"version", version[0] + " " + version[1]}, {"origin", version[2]}, {"fields", legend}} {
			fields.Add("arc-"+f[0], f[1])
		}
	}
	return fieldsRecord(warc.TypeWarcinfo, c.warcinfoID, p, date, fields)
}

// fieldsRecord makes a record of type application/warc-fields, from those fields that have a value.
func fieldsRecord(typ, id string, p *piece, date time.Time, fields warc.Header) record {
	var block []byte
	for _, f := range fields {
		if value := strings.TrimSpace(f.Value); value != "" {
			block = fmt.Appendf(block, "%s: %s\r\n", f.Name, uri.Escape(value, func(i int) bool { return value[i] < ' ' || value[i] >= 0x7f }))
		}
	}
	h := newHeader(typ, id, date, "application/warc-fields")
	h.Add(warc.HeaderBlockDigest, digest.Of(block).String())
	return record{h, p, spool.NewPeeker(block, nil), int64(len(block))}
}
