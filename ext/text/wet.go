package text

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/internal/recordid"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// WET returns the Transform with which a conversion of c.Source writes a WET file, as Common Crawl's are:
// a warcinfo that names the software, and then a conversion record for each HTML page, with its title
// on the first line and its text after that. The record of an incomplete page has WARC-Truncated,
// and a Warning.
func WET(ctx context.Context, c *capture.Collection, software string) *convert.Transform {
	c.Source.Spool()
	return &convert.Transform{
		Warcinfo: func(name string) *warc.Record { return wetWarcinfo(name, software) },
		Record: func(rec *source.Record) (*convert.Derived, error) {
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
func wetConversion(d *capture.Document) (*convert.Derived, error) {
	contentType, err := typeOf(d)
	if err != nil || !formatOf(contentType).isPage() {
		return nil, err
	}
	r, err := openPage(d, contentType)
	if err != nil {
		return nil, err
	}
	derived := &convert.Derived{Record: &warc.Record{Version: warc.Version10}}
	if err := r.failure(); errors.Is(err, capture.ErrIncomplete) {
		derived.Warning = d.Record.Problem(err)
	} else if err != nil {
		r.spooled.Reset()
		return nil, err
	}
	sum, err := setBlock(derived, r)
	if err != nil {
		r.spooled.Reset()
		return nil, err
	}
	derived.Header = wetHeader(d, sum)
	return derived, nil
}

// setBlock gives a record the title of a page, if it has one, and its text, and returns the digest of that.
// The text of a large page stays in its temporary file.
func setBlock(derived *convert.Derived, r *Reader) (digest.Digest, error) {
	title := r.Title
	if title != "" {
		title += "\n"
	}
	if !r.isStreamed {
		block := r.document.Record.Grow(nil, len(title)+len(r.held))
		derived.Block = append(append(block, title...), r.held...)
		return digest.Of(derived.Block), nil
	}
	block := func() io.Reader { return io.MultiReader(strings.NewReader(title), r.spooled.Reader()) }
	sum := digest.New()
	size, err := io.Copy(sum, block())
	derived.Stream, derived.Size = spooledBlock{block(), &r.spooled}, size
	return sum.Digest(), err
}

// A spooledBlock deletes its temporary file when it is closed.
type spooledBlock struct {
	io.Reader
	file *spool.Buffer
}

func (b spooledBlock) Close() error {
	b.file.Reset()
	return nil
}

func wetHeader(d *capture.Document, block digest.Digest) (h warc.Header) {
	date, err := d.Record.Date()
	if err != nil {
		date = time.Now() // A record must have a date, and that of a conversion may be its own.
	}
	h.Add(warc.HeaderType, warc.TypeConversion)
	h.Add(warc.HeaderTargetURI, fieldValue(d.Record.TargetURI()))
	h.Add(warc.HeaderDate, date.UTC().Format(time.RFC3339))
	h.Add(warc.HeaderRecordID, recordid.Random())
	if id := strings.Trim(d.Record.RecordID(), "<>"); id != "" {
		h.Add(warc.HeaderRefersTo, "<"+fieldValue(id)+">")
	}
	h.Add(warc.HeaderBlockDigest, block.String())
	if d.Incomplete != "" {
		h.Add(warc.HeaderTruncated, truncation(d))
	}
	h.Add(warc.HeaderContentType, "text/plain")
	return h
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
