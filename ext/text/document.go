package text

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/spool"
)

// MaxPage is the size of the largest HTML page whose text can be had, and the most that [Of] and [Body] return.
const MaxPage = 64 << 20

// ErrTooLarge is matched by the error for more than [MaxPage] bytes. A job goes on after it.
var ErrTooLarge = errors.New("the document is larger than the limit of 64 MiB for text")

// ErrNotText is the error of [Open] for a document that is not HTML, XML, JSON or of a type text/*.
var ErrNotText = errors.New("text: the document has no text")

// Of returns the text of a document: for HTML that of [FromHTML], and for XML, JSON and any other type text/* the
// body as UTF-8. Any other document gives an empty Page. One that declares no type is taken as a browser takes it.
//
// If the body is incomplete or stops decoding, Of returns the text of what there is, with the body's error.
func Of(d *capture.Document) (Page, error) {
	r, err := Open(d)
	if err == ErrNotText {
		return Page{}, nil
	}
	if err != nil {
		return Page{}, err
	}
	text, err := r.readAll()
	return Page{Title: r.Title, Text: text}, err
}

// Body returns the body of a document as [UTF8] converts it, markup included. A binary one is left as it is.
// Errors are as for [Of].
func Body(d *capture.Document) ([]byte, error) {
	r, err := OpenBody(d)
	if err != nil {
		return nil, err
	}
	return r.readAll()
}

// A Reader reads the text or the body of a document, and is good for as long as the document is.
// It ends as the document's Body does: with [capture.ErrIncomplete] in place of io.EOF, for example.
//
// All the work that fits in memory is done when it is opened, and the rest as it is read. So a job opens it in the
// work of [capture.Map], and reads it in emit.
type Reader struct {
	// Title is that of an HTML page, if the Reader comes from Open.
	Title string

	document    *capture.Document
	contentType string
	isBinary    bool // for a stream, it is known once that has started

	// What is left to read is in held, followed by end, unless it is streamed.
	held       []byte
	end        error
	isStreamed bool
	stream     io.Reader
	spooled    spool.Buffer // what stream reads, for a large page
}

// Open returns a Reader of the text that [Of] gives, or [ErrNotText]. Only HTML is limited in size.
func Open(d *capture.Document) (*Reader, error) {
	contentType, err := typeOf(d)
	if err != nil {
		return nil, err
	}
	switch f := formatOf(contentType); {
	case f == formatOther:
		return nil, ErrNotText
	case f.isPage():
		return openPage(d, contentType)
	}
	return openText(d, contentType)
}

// OpenBody returns a Reader of what [Body] gives, for a body of any size.
func OpenBody(d *capture.Document) (*Reader, error) {
	contentType, err := typeOf(d)
	if err != nil {
		return nil, err
	}
	return openText(d, contentType)
}

// typeOf returns the Content-Type of d, or failing that the type that its first bytes show.
func typeOf(d *capture.Document) (string, error) {
	lacksHTTP := strings.EqualFold(d.MediaType, "application/http") // The record promised it.
	if d.MediaType != "" && !lacksHTTP {
		return d.ContentType, nil
	}
	body, err := d.Body()
	if err != nil {
		return "", err
	}
	head, err := io.ReadAll(io.LimitReader(body, sniffLength))
	if err != nil && len(head) == 0 && !errors.Is(err, capture.ErrIncomplete) {
		return "", err
	}
	return sniff(head), nil
}

// openStored returns a Reader that holds the body of d in its own charset, or is to stream it.
func openStored(d *capture.Document, contentType string) (*Reader, error) {
	r := &Reader{document: d, contentType: contentType, end: io.EOF}
	body, err := d.Bytes()
	switch {
	case err == nil:
	case err == httpmsg.ErrMustStream:
		r.isStreamed = true
	case errors.Is(err, httpmsg.ErrBody):
		r.end = err
	default:
		return nil, err
	}
	r.held = body
	return r, nil
}

func openText(d *capture.Document, contentType string) (*Reader, error) {
	r, err := openStored(d, contentType)
	if err != nil || r.isStreamed {
		return r, err
	}
	r.convert()
	return r, nil
}

// convert makes the body that r holds UTF-8.
func (r *Reader) convert() {
	r.isBinary = isBinary(r.held, r.contentType)
	if r.hasCharset() {
		r.held = toUTF8(r.held, r.contentType, r.document.Record.Grow)
	}
}

// hasCharset reports whether the body is converted. One whose type promises text always is.
func (r *Reader) hasCharset() bool { return !r.isBinary || formatOf(r.contentType) != formatOther }

func openPage(d *capture.Document, contentType string) (*Reader, error) {
	r, err := openStored(d, contentType)
	if err != nil {
		return nil, err
	}
	if r.isStreamed {
		return r, r.spoolLargePage()
	}
	page := readPage(r.held, contentType, d.Record.Grow)
	r.Title, r.held = page.Title, page.Text
	return r, nil
}

// startStream opens the body of a streamed Reader, unless that has been done.
func (r *Reader) startStream() error {
	if r.stream != nil {
		return nil
	}
	body, err := r.document.Body()
	if err != nil {
		return err
	}
	src := bufio.NewReaderSize(&stickyReader{r: body}, charsetWindow)
	head, _ := src.Peek(charsetWindow) // An error comes again after head.
	r.stream, r.isBinary = src, isBinary(head, r.contentType)
	if r.hasCharset() {
		r.stream = charsetOf(head, r.contentType).newReader(src)
	}
	return nil
}

func (r *Reader) Read(p []byte) (int, error) {
	if r.isStreamed {
		if err := r.startStream(); err != nil {
			return 0, err
		}
		n, err := r.stream.Read(p)
		if err != nil {
			r.spooled.Reset()
		}
		return n, err
	}
	if len(r.held) == 0 {
		return 0, r.end
	}
	n := copy(p, r.held)
	r.held = r.held[n:]
	return n, nil
}

// WriteTo writes the rest to w.
func (r *Reader) WriteTo(w io.Writer) (int64, error) {
	if r.isStreamed {
		return io.Copy(w, struct{ io.Reader }{r})
	}
	n, err := w.Write(r.held)
	r.held = r.held[n:]
	if err != nil {
		return int64(n), err
	}
	return int64(n), r.failure()
}

// failure returns the error that follows what r holds, or nil at the end of a whole body.
func (r *Reader) failure() error {
	if r.end == io.EOF {
		return nil
	}
	return r.end
}

// readAll returns the rest, in memory of its own.
func (r *Reader) readAll() ([]byte, error) {
	if !r.isStreamed {
		return bytes.Clone(r.held), r.failure()
	}
	defer r.spooled.Reset()
	all, err := io.ReadAll(io.LimitReader(r, MaxPage+1))
	if len(all) > MaxPage {
		return nil, r.document.Record.Problem(ErrTooLarge)
	}
	return all, err
}
