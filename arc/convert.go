package arc

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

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
	if err != nil {
		return nil, err
	}
	isGzip := reader.scanner.s.Compression() == "gzip"
	reader.conversion = &converter{Conversion: c, opts: o, file: file.String(), gzip: isGzip}
	return reader, nil
}

// A converter makes the records of one file's conversion. Every piece becomes
// one record, whose ARC-* fields say which bytes of the file it stands for.
type converter struct {
	Conversion
	opts        warc.Options
	file        string // the value of ARC-File
	gzip        bool
	warcinfoID  string // once that record is made
	commonCrawl bool   // HTTP headers are to be corrected
}

// records returns those for a piece: its own, after a warcinfo if it is the first, and before any crawler's notes.
func (c *converter) records(p *piece, date string) (records []record, err error) {
	if c.warcinfoID == "" {
		records = append(records, c.warcinfo(p, date))
	}
	rec := p.record(c.header(p, date))
	var edit headEdit
	var notes warc.Header
	if c.commonCrawl && rec.header.Get(warc.HeaderType) == warc.TypeResponse {
		m, err := httpmsg.Options{Codecs: c.opts.Codecs}.New(anyResponse, p.open(nil, 0))
		if err != nil {
			return nil, err
		}
		if isTruncated(m) && !rec.header.Has(warc.HeaderTruncated) {
			rec.header.Add(warc.HeaderTruncated, "length")
		}
		edit, notes = correctHead(m, p.block.Size()), crawlerFields(m)
	}
	open := func() *spool.Peeker { return p.open(edit.head, edit.replaces) }
	if edit.head != nil {
		rec.header.Add(HeaderInserted, edit.inserted)
		rec.block = open()
		rec.size += int64(len(edit.head)) - edit.replaces
	}
	if err := addDigests(&rec.header, open, p.isRecord()); err != nil {
		return nil, err
	}
	rec.header.Set(warc.HeaderRecordID, sealedID(rec.header))
	records = append(records, rec)
	if notes != nil {
		records = append(records, c.metadata(rec, date, notes))
	}
	return records, nil
}

// header returns that of a piece's record, without digests or an ID yet.
func (c *converter) header(p *piece, date string) (h warc.Header) {
	if p.isRecord() {
		h = captureHeader(p, "", date)
	} else {
		h = newHeader(warc.TypeMetadata, "", date, octetStream)
	}
	h = slices.Grow(h, 9)
	h.Add(warc.HeaderWarcinfoID, c.warcinfoID)
	h.Add(HeaderFile, c.file)
	h.Add(HeaderRange, span{p.pos, p.pos + p.size() - 1}.String())
	h.Add(HeaderLength, strconv.FormatInt(p.block.Size(), 10))
	if c.gzip {
		h.Add(HeaderGzipOffset, strconv.FormatInt(p.offset, 10))
	}
	return h
}

func addDigests(h *warc.Header, open func() *spool.Peeker, payloadToo bool) error {
	block := digest.New()
	if _, err := open().WriteTo(block); err != nil {
		return err
	}
	sum := block.Digest()
	h.Add(warc.HeaderBlockDigest, sum.String())
	if !payloadToo {
		return nil
	}
	m, err := httpmsg.New(&warc.Record{Header: *h}, open())
	if err != nil {
		return err
	}
	if m.Head != "" {
		sum, err = m.PayloadDigest()
		if err != nil {
			return err
		}
	}
	h.Add(warc.HeaderPayloadDigest, sum.String())
	return nil
}

// metadata returns the record for the crawler's notes on a response.
func (c *converter) metadata(response record, date string, notes warc.Header) record {
	id := response.header.Get(warc.HeaderRecordID)
	rec := fieldsRecord(warc.TypeMetadata, recordid.From(id, "metadata"), response.from, date, notes)
	rec.header.Add(warc.HeaderTargetURI, response.header.Get(warc.HeaderTargetURI))
	rec.header.Add(warc.HeaderConcurrentTo, id)
	rec.header.Add(warc.HeaderWarcinfoID, c.warcinfoID)
	return rec
}

// warcinfo returns the first record of the conversion, with what the file's first piece tells.
func (c *converter) warcinfo(p *piece, date string) record {
	c.warcinfoID = recordid.From(c.file, "warcinfo")
	var fields warc.Header
	fields.Add("software", c.Software)
	fields.Add("format", "WARC File Format 1.1")
	fields.Add("command", c.Command)
	fields.Add("arc-file", c.file)
	if p.line.isFiledesc() {
		// The block is a line "major minor origin", and then a legend of the header lines.
		first, rest, _ := strings.Cut(string(p.start(4<<10)), "\n")
		legend, _, _ := strings.Cut(rest, "\n")
		major, rest, _ := strings.Cut(strings.TrimSpace(first), " ")
		minor, origin, _ := strings.Cut(rest, " ")
		c.commonCrawl = origin == "CommonCrawl" && !c.KeepHeaders

		fields.Add("arc-url", p.line.url)
		fields.Add("arc-ip", p.line.ip)
		fields.Add("arc-date", p.line.date)
		fields.Add("arc-content-type", p.line.mediaType)
		fields.Add("arc-version", major+" "+minor)
		fields.Add("arc-origin", origin)
		fields.Add("arc-fields", legend)
	}
	return fieldsRecord(warc.TypeWarcinfo, c.warcinfoID, p, date, fields)
}

// fieldsRecord makes a record of type application/warc-fields, from those fields that have a value.
func fieldsRecord(typ, id string, p *piece, date string, fields warc.Header) record {
	var block []byte
	for _, f := range fields {
		if value := strings.TrimSpace(f.Value); value != "" {
			escaped := uri.Escape(value, func(i int) bool { return !isPrintableASCII(value[i]) })
			block = fmt.Appendf(block, "%s: %s\r\n", f.Name, escaped)
		}
	}
	h := newHeader(typ, id, date, "application/warc-fields")
	h.Add(warc.HeaderBlockDigest, digest.Of(block).String())
	return record{header: h, from: p, block: spool.NewPeeker(block, nil), size: int64(len(block))}
}
