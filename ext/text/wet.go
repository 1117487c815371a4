package text

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/internal/recordid"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// WET returns the Transform with which a conversion of c.Source writes a WET file, as Common Crawl's are:
// a warcinfo that names the software, and then a conversion record for each HTML page, with its title
// on the first line and its text after that. The record of an incomplete page has WARC-Truncated.
func WET(ctx context.Context, c *capture.Collection, software string) *convert.Transform {
	c.Source.Spool()
	return &convert.Transform{
		Warcinfo: func(name string) *warc.Record { return wetWarcinfo(name, software) },
		Record: func(rec *source.Record) (*warc.Record, error) {
			if !rec.HasPayload() {
				return nil, nil
			}
			d, err := c.Document(ctx, rec)
			if err != nil {
				return nil, err
			}
			defer d.Close()
			return wetConversion(d)
		},
	}
}

func wetWarcinfo(name, software string) *warc.Record {
	block := []byte("software: " + software + "\r\nformat: WARC File Format 1.0\r\n")
	rec := &warc.Record{Version: warc.Version10, Block: block}
	rec.Header.Add(warc.HeaderType, warc.TypeWarcinfo)
	rec.Header.Add(warc.HeaderDate, time.Now().UTC().Format(time.RFC3339))
	rec.Header.Add(warc.HeaderFilename, fieldValue(name))
	rec.Header.Add(warc.HeaderRecordID, recordid.Random())
	rec.Header.Add(warc.HeaderBlockDigest, digest.Of(block).String())
	rec.Header.Add(warc.HeaderContentType, "application/warc-fields")
	return rec
}

// wetConversion returns the record with the text of d, or nil if d is not a page.
func wetConversion(d *capture.Document) (*warc.Record, error) {
	contentType, err := typeOf(d)
	if err != nil || !formatOf(contentType).isPage() {
		return nil, err
	}
	r, err := openPage(d, contentType)
	if err != nil {
		return nil, err
	}
	block, err := wetBlock(r)
	if err != nil && !errors.Is(err, capture.ErrIncomplete) {
		return nil, err
	}
	date, err := d.Record.Date()
	if err != nil {
		date = time.Now() // A record must have a date, and that of a conversion may be its own.
	}

	rec := &warc.Record{Version: warc.Version10, Block: block}
	rec.Header.Add(warc.HeaderType, warc.TypeConversion)
	rec.Header.Add(warc.HeaderTargetURI, fieldValue(d.Record.TargetURI()))
	rec.Header.Add(warc.HeaderDate, date.UTC().Format(time.RFC3339))
	rec.Header.Add(warc.HeaderRecordID, recordid.Random())
	if id := strings.Trim(d.Record.RecordID(), "<>"); id != "" {
		rec.Header.Add(warc.HeaderRefersTo, "<"+fieldValue(id)+">")
	}
	rec.Header.Add(warc.HeaderBlockDigest, digest.Of(block).String())
	if d.Incomplete != "" {
		rec.Header.Add(warc.HeaderTruncated, truncation(d))
	}
	rec.Header.Add(warc.HeaderContentType, "text/plain")
	return rec, nil
}

// wetBlock returns the title of a page, if it has one, and its text.
func wetBlock(r *Reader) ([]byte, error) {
	grow := r.document.Record.Grow
	size := len(r.Title) + len("\n") + len(r.held) + int(r.spooled.Size())
	block := grow(nil, size+1) // The last read finds only the end, but needs room.
	if r.Title != "" {
		block = append(block, r.Title...)
		block = append(block, '\n')
	}
	return readInto(block, r, grow)
}

// truncation returns the value of WARC-Truncated for an incomplete document.
func truncation(d *capture.Document) string {
	declared := cmp.Or(d.Original, d.Record).Header.Get(warc.HeaderTruncated)
	return cmp.Or(fieldValue(declared), "unspecified")
}

// fieldValue escapes the control characters that a Reader lets through, and a Writer would refuse.
func fieldValue(s string) string {
	return uri.Escape(s, func(i int) bool { return s[i] < ' ' || s[i] == 0x7f })
}
