package warc

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc/internal/syntax"
)

// smallBlock is the size of block up to which a record is put together in
// memory, so that a failure to read it leaves the output whole.
const smallBlock = 1 << 20

// A Writer writes records. Each is complete in the output when its call
// returns, so a Writer needs no Close.
//
// A Writer refuses a faulty record rather than repair it, writes nothing for
// it, and stays usable. Once a record has been left half written, every call fails.
type Writer struct {
	out        io.Writer
	compressor Compressor
	head       []byte
	small      bytes.Buffer
	scratch    []byte // for copying
	err        error
}

// A Compressor makes a member of what is written to it between Reset and Close, as a gzip.Writer does.
type Compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

// NewWriter returns a Writer of a plain archive.
func NewWriter(w io.Writer) *Writer { return NewCompressedWriter(w, nil) }

// NewGzipWriter returns a Writer of a .warc.gz, with a member for each record.
func NewGzipWriter(w io.Writer) *Writer { return NewCompressedWriter(w, gzip.NewWriter(nil)) }

// NewCompressedWriter returns a Writer that passes each record through c, unless c is nil.
func NewCompressedWriter(w io.Writer, c Compressor) *Writer {
	return &Writer{out: wholeWriter{w}, compressor: c, scratch: make([]byte, 32<<10)}
}

// WriteRecord validates and writes rec. It adds Content-Length if that is absent.
func (w *Writer) WriteRecord(rec *Record) error {
	size := int64(len(rec.Block))
	if err := w.format(rec, size); err != nil {
		return err
	}
	return w.write(parts{head: w.head, block: bytes.NewReader(rec.Block), size: size})
}

// WriteFrom is like WriteRecord, but streams the block from r, which must hold exactly size bytes.
func (w *Writer) WriteFrom(rec *Record, r io.Reader, size int64) error {
	if size < 0 || len(rec.Block) > 0 {
		return errors.New("warc: WriteFrom needs a size that is not negative and a record without a Block")
	}
	if err := w.format(rec, size); err != nil {
		return err
	}
	return w.write(parts{head: w.head, block: &exactReader{r: r, size: size, left: size}, size: size})
}

// Copy writes r's current record as it is stored, folds and flaws included.
// Its block must not have been read yet, unless by Next.
func (w *Writer) Copy(r *Reader) error {
	var block io.Reader = r
	switch {
	case r.damage != nil:
		return r.damage
	case r.block != nil:
		block = bytes.NewReader(r.block)
	case len(r.head) == 0 || r.left != r.at.Size:
		return errors.New("warc: Copy needs a current record whose block has not been read")
	}
	return w.write(parts{head: r.head, block: block, size: r.at.Size, tail: &r.tail})
}

// format validates rec and puts its header in w.head.
func (w *Writer) format(rec *Record, size int64) error {
	version := cmp.Or(rec.Version, Version11)
	if err := validate(version, rec.Header, size); err != nil {
		return fmt.Errorf("warc: record refused: %w", err)
	}
	b := append(w.head[:0], version...)
	b = append(b, syntax.CRLF...)
	for _, f := range rec.Header {
		b = appendField(b, f.Name, f.Value)
	}
	if !rec.Header.Has(HeaderContentLength) {
		b = appendField(b, HeaderContentLength, strconv.FormatInt(size, 10))
	}
	w.head = append(b, syntax.CRLF...)
	if len(w.head) > maxHeader {
		return fmt.Errorf("warc: record refused: %w", errLargeHeader)
	}
	return nil
}

func appendField(b []byte, name, value string) []byte {
	b = append(b, name...)
	b = append(b, ": "...)
	b = append(b, value...)
	return append(b, syntax.CRLF...)
}

// breaksLine reports whether a value holds CR, LF or NUL. Three searches are faster than ContainsAny.
func breaksLine(value string) bool {
	return strings.Contains(value, "\r") || strings.Contains(value, "\n") || strings.Contains(value, "\x00")
}

func validate(version string, h Header, size int64) error {
	if err := checkVersion(version, refuse); err != nil {
		return err
	}
	for _, f := range h {
		switch {
		case !syntax.IsToken(f.Name):
			return syntaxf("field name %s is not a token", syntax.Quote(f.Name))
		case breaksLine(f.Value):
			return syntaxf("%s holds CR, LF or NUL: %s", f.Name, syntax.Quote(f.Value))
		case syntax.TrimSpace(f.Value) != f.Value:
			return syntaxf("%s starts or ends with white space: %s", f.Name, syntax.Quote(f.Value))
		}
	}
	declared, err := checkFields(h, refuse)
	if err != nil {
		return err
	}
	if declared >= 0 && declared != size {
		return syntaxf("Content-Length is %d, but the block has %d bytes", declared, size)
	}
	return nil
}

// parts holds what one record is written from.
type parts struct {
	head  []byte
	block io.Reader
	size  int64   // of block
	tail  *[]byte // nil for CRLF CRLF; a stored trailer is known only after its block, hence the pointer
}

// write writes one record, and keeps the error that leaves it half written.
func (w *Writer) write(p parts) error {
	if w.err != nil {
		return w.err
	}
	if p.size > smallBlock {
		out := bufio.NewWriterSize(w.out, 32<<10)
		if err := w.encode(out, p); err != nil {
			return w.fail(err)
		}
		return w.fail(out.Flush())
	}
	w.small.Reset()
	if err := w.encode(&w.small, p); err != nil {
		return err
	}
	_, err := w.small.WriteTo(w.out)
	return w.fail(err)
}

// fail makes err, unless it is nil, the result of every later call.
func (w *Writer) fail(err error) error {
	if err == nil {
		return nil
	}
	// Nobody should take a broken output for a recovered input.
	if e, ok := errors.AsType[*Error](err); ok && e.Recovered {
		err = errors.New(e.Error())
	}
	w.err = fmt.Errorf("warc: record left unfinished: %w", err)
	return w.err
}

// encode writes a record to out, as a member of its own if there is a compressor.
func (w *Writer) encode(out io.Writer, p parts) error {
	if w.compressor == nil {
		return w.writeParts(out, p)
	}
	w.compressor.Reset(out)
	if err := w.writeParts(w.compressor, p); err != nil {
		return err
	}
	return w.compressor.Close()
}

func (w *Writer) writeParts(out io.Writer, p parts) error {
	if _, err := out.Write(p.head); err != nil {
		return err
	}
	if _, err := io.CopyBuffer(out, p.block, w.scratch); err != nil {
		return err
	}
	if p.tail != nil {
		_, err := out.Write(*p.tail)
		return err
	}
	_, err := io.WriteString(out, syntax.Trailer)
	return err
}

// A wholeWriter turns a silent short write, which bufio would retry for ever, into an error.
type wholeWriter struct{ w io.Writer }

func (w wholeWriter) Write(p []byte) (int, error) {
	n, err := w.w.Write(p)
	if err == nil && n < len(p) {
		err = io.ErrShortWrite
	}
	return n, err
}

// An exactReader fails unless r has exactly size bytes.
type exactReader struct {
	r          io.Reader
	size, left int64
}

func (e *exactReader) Read(p []byte) (int, error) {
	n, err := e.r.Read(p)
	e.left -= int64(n)
	if e.left < 0 {
		return 0, fmt.Errorf("warc: block has more than the %d bytes declared", e.size)
	}
	if err == io.EOF && e.left > 0 {
		err = fmt.Errorf("warc: block has %d of the %d bytes declared: %w",
			e.size-e.left, e.size, io.ErrUnexpectedEOF)
	}
	return n, err
}
