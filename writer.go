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
	if err := w.format(rec, int64(len(rec.Block))); err != nil {
		return err
	}
	return w.write(w.head, bytes.NewReader(rec.Block), int64(len(rec.Block)), nil)
}

// WriteFrom is like WriteRecord, but streams the block from r, which must hold exactly size bytes.
func (w *Writer) WriteFrom(rec *Record, r io.Reader, size int64) error {
	if size < 0 || len(rec.Block) > 0 {
		return errors.New("warc: WriteFrom needs a size that is not negative and a record without a Block")
	}
	if err := w.format(rec, size); err != nil {
		return err
	}
	return w.write(w.head, &exactReader{r, size, size}, size, nil)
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
	return w.write(r.head, block, r.at.Size, &r.tail)
}

// format validates rec and puts its header in w.head.
func (w *Writer) format(rec *Record, size int64) error {
	version := cmp.Or(rec.Version, Version11)
	if err := validate(version, rec.Header, size); err != nil {
		return fmt.Errorf("warc: record refused: %w", err)
	}
	b := append(append(w.head[:0], version...), crlf...)
	for _, f := range rec.Header {
		b = append(append(append(append(b, f.Name...), ": "...), f.Value...), crlf...)
	}
	if !rec.Header.Has(HeaderContentLength) {
		b = append(strconv.AppendInt(append(b, HeaderContentLength+": "...), size, 10), crlf...)
	}
	if w.head = append(b, crlf...); len(w.head) > maxHeader {
		return fmt.Errorf("warc: record refused: %w", errLargeHeader)
	}
	return nil
}

func validate(version string, h Header, size int64) error {
	if err := checkVersion(version, refuse); err != nil {
		return err
	}
	for _, f := range h {
		switch {
		case f.Name == "" || tokenLength(f.Name) != len(f.Name):
			return syntaxf("field name %s is not a token", quote(f.Name))
		case strings.Contains(f.Value, "\r") || strings.Contains(f.Value, "\n") || strings.Contains(f.Value, "\x00"): // faster than ContainsAny
			return syntaxf("%s holds CR, LF or NUL: %s", f.Name, quote(f.Value))
		case trimSpace(f.Value) != f.Value:
			return syntaxf("%s starts or ends with white space: %s", f.Name, quote(f.Value))
		}
	}
	declared, err := checkFields(h, refuse)
	if err == nil && declared >= 0 && declared != size {
		return syntaxf("Content-Length is %d, but the block has %d bytes", declared, size)
	}
	return err
}

// write writes one record. A stored trailer is known only after its block, hence the pointer.
func (w *Writer) write(head []byte, block io.Reader, size int64, storedTrailer *[]byte) (err error) {
	switch {
	case w.err != nil:
		return w.err
	case size <= smallBlock:
		w.small.Reset()
		if err := w.encode(&w.small, head, block, storedTrailer); err != nil {
			return err
		}
		_, err = w.small.WriteTo(w.out)
	default:
		out := bufio.NewWriterSize(w.out, 32<<10)
		if err = w.encode(out, head, block, storedTrailer); err == nil {
			err = out.Flush()
		}
	}
	if err != nil {
		// Nobody should take a broken output for a recovered input.
		if e, ok := errors.AsType[*Error](err); ok && e.Recovered {
			err = errors.New(e.Error())
		}
		w.err = fmt.Errorf("warc: record left unfinished: %w", err)
	}
	return w.err
}

func (w *Writer) encode(out io.Writer, head []byte, block io.Reader, storedTrailer *[]byte) error {
	if w.compressor != nil {
		w.compressor.Reset(out)
		out = w.compressor
	}
	_, err := out.Write(head)
	if err == nil {
		_, err = io.CopyBuffer(out, block, w.scratch)
	}
	if err == nil && storedTrailer != nil {
		_, err = out.Write(*storedTrailer)
	} else if err == nil {
		_, err = io.WriteString(out, trailer)
	}
	if err == nil && w.compressor != nil {
		err = w.compressor.Close()
	}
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
	if e.left -= int64(n); e.left < 0 {
		return 0, fmt.Errorf("warc: block has more than the %d bytes declared", e.size)
	}
	if err == io.EOF && e.left > 0 {
		err = fmt.Errorf("warc: block has %d of the %d bytes declared: %w", e.size-e.left, e.size, io.ErrUnexpectedEOF)
	}
	return n, err
}
