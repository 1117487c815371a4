package dedupe

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/spool"
)

// WriteWhole writes the revisit of d as a full record that stands for the same document.
//
// The record keeps its ID, date, URI and links, and loses the fields that point to the
// original. Its HTTP header is the one that the document has. A revisit's own header is
// kept as it is, unless it would misdescribe the body, which never happens to ours.
func WriteWhole(w io.Writer, d *capture.Document) error {
	f := &fullRecord{document: d, header: d.Record.Header.Clone()}
	defer f.body.Reset()
	if err := f.readBlock(); err != nil {
		return err
	}
	f.describeType()
	if err := f.describeBlock(); err != nil {
		return err
	}
	return writeRecord(w, &warc.Record{Version: d.Record.Version, Header: f.header}, f.block())
}

// A fullRecord is being made from a revisit.
type fullRecord struct {
	document *capture.Document
	header   warc.Header
	head     string // of the HTTP message
	body     spool.Buffer

	reframed bool // the body has another transfer coding than the original's
	cut      bool
}

func (f *fullRecord) block() io.Reader {
	return io.MultiReader(strings.NewReader(f.head), f.body.Reader())
}

// readBlock sets the head and the body.
func (f *fullRecord) readBlock() error {
	d := f.document
	own, err := d.Record.HTTP()
	if err != nil {
		return err
	}
	if d.Original == nil {
		f.head = own.Head
		if saysChunked(own) {
			_, err = f.body.Write([]byte("0\r\n\r\n"))
		}
		return err
	}
	stored, err := d.Message()
	if err != nil {
		return err
	}
	f.cut = d.Incomplete != ""
	f.reframed = d.HasOwnHeader() && codings(own, "Transfer-Encoding") != codings(stored, "Transfer-Encoding")
	if err := f.readBody(stored, saysChunked(own)); err != nil {
		return err
	}
	f.head = stored.Head
	if d.HasOwnHeader() {
		f.head = f.fitHead(own)
	}
	return nil
}

func saysChunked(m *httpmsg.Message) bool {
	return strings.Contains(codings(m, "Transfer-Encoding"), "chunked")
}

func (f *fullRecord) readBody(stored *httpmsg.Message, inChunks bool) error {
	open := stored.Body
	if f.reframed {
		open = stored.Payload
	}
	body, err := open()
	if err != nil {
		return err
	}
	if f.reframed && inChunks {
		err = writeChunks(&f.body, body)
	} else {
		_, err = io.Copy(&f.body, body)
	}
	if errors.Is(err, httpmsg.ErrBody) {
		f.cut = true
		return nil
	}
	return err
}

func writeChunks(w io.Writer, payload io.Reader) error {
	chunks := httputil.NewChunkedWriter(w)
	if _, err := io.Copy(chunks, payload); err != nil {
		return err
	}
	_, err := io.WriteString(w, "0\r\n\r\n")
	return err
}

// fitHead returns the revisit's HTTP header, with the content coding and the length of the body that it gets.
func (f *fullRecord) fitHead(own *httpmsg.Message) string {
	header := f.document.Header // it has the coding of the payload
	isRecoded := !slices.Equal(header.Values("Content-Encoding"), own.Header.Values("Content-Encoding"))
	promisesMore := !f.cut && !saysChunked(own) && isCut(own, f.body.Size())
	isEnded := strings.HasSuffix(strings.ReplaceAll(own.Head, "\r", ""), "\n\n")
	if !isRecoded && !promisesMore && isEnded {
		return own.Head
	}
	header = header.Clone()
	if header.Has("Content-Length") && !saysChunked(own) && !f.cut {
		header.Set("Content-Length", strconv.FormatInt(f.body.Size(), 10))
	}
	return string(appendFields([]byte(own.StartLine+"\r\n"), header))
}

// describeType changes the fields that make the record a revisit.
func (f *fullRecord) describeType() {
	d := f.document
	f.header = slices.DeleteFunc(f.header, func(field warc.Field) bool {
		return strings.HasPrefix(strings.ToLower(field.Name), strings.ToLower(warc.HeaderRefersTo))
	})
	f.header.Del(warc.HeaderProfile)
	f.header.Del(warc.HeaderTruncated)
	switch {
	case d.Original != nil && !d.HasOwnHeader():
		f.header.Set(warc.HeaderType, d.Original.Type())
		if mediaType := d.Original.ContentType(); mediaType != "" {
			f.header.Set(warc.HeaderContentType, mediaType)
		} else {
			f.header.Del(warc.HeaderContentType)
		}
	case f.head != "":
		f.header.Set(warc.HeaderType, warc.TypeResponse)
	default:
		f.header.Set(warc.HeaderType, warc.TypeResource)
	}
	if f.cut {
		f.header.Set(warc.HeaderTruncated, cmp.Or(d.Original.Header.Get(warc.HeaderTruncated), "unspecified"))
	}
}

// describeBlock sets the length and the digests.
func (f *fullRecord) describeBlock() error {
	f.header.Set(warc.HeaderContentLength, strconv.FormatInt(int64(len(f.head))+f.body.Size(), 10))
	if old := f.header.Get(warc.HeaderBlockDigest); old != "" {
		sum := hasherFor(old)
		if _, err := io.Copy(sum, f.block()); err != nil {
			return err
		}
		f.header.Set(warc.HeaderBlockDigest, spellLike(old, sum.Digest()))
	}
	original := f.document.Original
	if original == nil {
		return nil
	}
	// The original's field may cover its chunk framing.
	if stated := original.Header.Get(warc.HeaderPayloadDigest); stated != "" && !f.reframed {
		f.header.Set(warc.HeaderPayloadDigest, stated)
		return nil
	}
	m, err := httpmsg.New(&warc.Record{Header: f.header}, f.block())
	if err != nil {
		return err
	}
	sum, err := m.PayloadDigest()
	if err != nil {
		return err
	}
	f.header.Set(warc.HeaderPayloadDigest, sum.String())
	return nil
}

// Write writes a revisit. Unlike a warc.Writer, it lets pass the flaws of the record that it was made from.
func Write(w io.Writer, revisit *warc.Record) error {
	return writeRecord(w, revisit, bytes.NewReader(revisit.Block))
}

func writeRecord(w io.Writer, rec *warc.Record, block io.Reader) error {
	if _, err := w.Write(appendFields([]byte(rec.Version+"\r\n"), rec.Header)); err != nil {
		return err
	}
	if _, err := io.Copy(w, block); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\r\n\r\n")
	return err
}

// appendFields appends the lines of a header, and the blank one that ends it.
func appendFields(b []byte, h warc.Header) []byte {
	for _, field := range h {
		if field.Name != "" { // an HTTP line may have no colon
			b = fmt.Appendf(b, "%s: ", field.Name)
		}
		b = append(append(b, field.Value...), "\r\n"...)
	}
	return append(b, "\r\n"...)
}
