package source

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/buffer"
)

const trailer = "\r\n\r\n"

// A Record is a header, and a reader of its block with the methods of a warc.Reader.
type Record struct {
	*warc.Record

	File   *File
	Sought bool // it was reached by seeking, so its ordinal is not known
	ARC    bool // it comes from an ARC file
	// Rebuilt says that it comes from [Source.NewRecord], so that a Pass may find another record in its place, or none.
	Rebuilt bool

	from        *reading
	compression string
	at          warc.Position
	head        []byte
	tail        string

	// The block is in memory, unless it is streamed from a cursor.
	streamed *cursor
	block    []byte
	read     int // how much of block

	results *buffer.Arena // for Grow
	release func()        // for Close

	message    *httpmsg.Message
	messageErr error
}

// NewRecord returns a Record of a header and block that a job has put together from the bytes at
// a position in f, for [Source.Selects]. If the ordinal is negative, the record counts as sought.
func (s *Source) NewRecord(f *File, at warc.Position, rec *warc.Record, block []byte) *Record {
	from := s.newReading(context.Background(), f)
	from.handle = new(Handle)
	return &Record{
		Record: rec, File: f, Sought: at.Ordinal < 0, Rebuilt: true,
		from: from, at: at, tail: trailer, block: block,
	}
}

// Place returns where the record is.
func (r *Record) Place() Place { return Place{File: r.File, Offset: r.at.Offset, Skip: r.at.Skip} }

// Position tells more about that. The stored length is known once the record is finished.
func (r *Record) Position() warc.Position {
	if r.streamed != nil {
		return r.streamed.position()
	}
	return r.at
}

// Bytes returns the whole block, if it is in memory. The bytes must not be changed.
// Such a record has been verified, and can be read any number of times.
func (r *Record) Bytes() (block []byte, ok bool) { return r.block, r.streamed == nil }

// Read reads the block. It returns io.EOF only once the record has passed the checks of Finish.
func (r *Record) Read(p []byte) (int, error) {
	if r.streamed != nil {
		return r.streamed.reader.Read(p)
	}
	if r.read == len(r.block) {
		return 0, io.EOF
	}
	n := copy(p, r.block[r.read:])
	r.read += n
	return n, nil
}

// WriteTo writes the rest of the block to w.
func (r *Record) WriteTo(w io.Writer) (int64, error) {
	if r.streamed != nil {
		return r.streamed.reader.WriteTo(w)
	}
	n, err := w.Write(r.block[r.read:])
	r.read += n
	if err == nil && r.read < len(r.block) {
		err = io.ErrShortWrite
	}
	return int64(n), err
}

// Peek returns the next n bytes of the block or more, or all that is left of it, without consuming them.
func (r *Record) Peek(n int) ([]byte, error) {
	if r.streamed != nil {
		return r.streamed.reader.Peek(n)
	}
	return r.block[r.read:], nil
}

// Finish passes over the rest of a streamed block, and reports whether the record is sound.
func (r *Record) Finish() error {
	if r.streamed != nil {
		return r.streamed.reader.Finish()
	}
	return nil
}

// RawHeader returns the header as stored: for an ARC record, its line.
func (r *Record) RawHeader() []byte { return r.head }

// RawTrailer returns the line ends after a finished record's block: for an ARC record, the standard's.
func (r *Record) RawTrailer() string {
	if r.streamed != nil {
		return r.streamed.trailer()
	}
	return r.tail
}

// Compression returns that of the file: "gzip", "zstd" or "".
func (r *Record) Compression() string { return r.compression }

// DecodedLength returns what a finished record takes in its file, once that is decompressed.
func (r *Record) DecodedLength() int64 {
	at := r.Position()
	switch {
	case r.compression == "":
		return at.Length
	case r.ARC:
		return int64(len(r.head)) + at.Size + int64(len("\n"))
	}
	return int64(len(r.head)) + at.Size + int64(len(trailer))
}

// HasPayload reports whether r is a capture of a document, as opposed to a request or a note.
func (r *Record) HasPayload() bool {
	switch r.Type() {
	case warc.TypeResponse, warc.TypeResource, warc.TypeRevisit, warc.TypeConversion, "x-response-reference":
		return true
	}
	return false
}

// HTTP returns the message in the block. For a streamed block, it must first be called before that is read.
func (r *Record) HTTP() (*httpmsg.Message, error) {
	if r.message != nil || r.messageErr != nil {
		return r.message, r.messageErr
	}
	options := r.from.pass.Source.HTTPOptions()
	if r.streamed != nil {
		r.message, r.messageErr = options.New(r.Record, r.streamed.reader)
	} else {
		r.message, r.messageErr = options.Parse(r.Record, r.block)
	}
	return r.message, r.messageErr
}

// HTTPOptions returns the settings with which the payloads of s are decoded.
func (s *Source) HTTPOptions() httpmsg.Options {
	return httpmsg.Options{Codecs: s.Options.Codecs, MaxDecoded: s.MaxDecoded}
}

// WriteWARC writes the record to w as plain WARC: as stored, folds and flaws included, unless it
// comes from an ARC file. A streamed block must not have been read yet.
func (r *Record) WriteWARC(w io.Writer) error {
	r.read = 0
	if r.ARC {
		return r.writeConverted(w)
	}
	if _, err := w.Write(r.head); err != nil {
		return err
	}
	n, err := r.WriteTo(w)
	if err != nil {
		return err
	}
	if n != r.at.Size {
		return fmt.Errorf("source: WriteWARC needs a block that has not been read, but %d bytes have", r.at.Size-n)
	}
	_, err = io.WriteString(w, r.RawTrailer())
	return err
}

// A converter is a warc.Writer that can be pointed at another output.
type converter struct {
	io.Writer
	records *warc.Writer
}

var converters = sync.Pool{New: func() any {
	c := new(converter)
	c.records = warc.NewWriter(c)
	return c
}}

func (r *Record) writeConverted(w io.Writer) error {
	c := converters.Get().(*converter)
	c.Writer = w
	if err := c.records.WriteFrom(r.Record, r, r.at.Size); err != nil {
		return err // c keeps the error, and so is not used again
	}
	c.Writer = nil
	converters.Put(c)
	return nil
}

// Stored gives access to the stored bytes of a local file, and is otherwise nil.
func (r *Record) Stored() io.ReaderAt {
	if r.from.handle.IsRemote() {
		return nil
	}
	return r.from.handle.ReaderAt
}

// Section gives access to any part of the block, if it is in memory or is stored
// uncompressed in a file that can seek. Otherwise it is nil.
func (r *Record) Section() *io.SectionReader {
	if r.streamed == nil {
		return io.NewSectionReader(bytes.NewReader(r.block), 0, r.at.Size)
	}
	file := r.from.handle.ReaderAt
	if file == nil || r.compression != "" || r.from.pass.ARC != nil && r.ARC {
		return nil
	}
	return io.NewSectionReader(file, r.at.Offset+int64(len(r.head)), r.at.Size)
}

// Grow is like [slices.Grow], with memory that is recycled when the Record is no longer good.
// [Map] counts that memory, and holds work back when results take too much of it.
func (r *Record) Grow(b []byte, n int) []byte {
	if r.results == nil {
		return slices.Grow(b, n)
	}
	return r.results.Grow(b, n)
}

// Close ends the use of a Record that [Source.Open] returned. It does nothing to any other.
func (r *Record) Close() {
	if r.release != nil {
		r.release()
		r.release = nil
	}
}

// Problem returns an Error of the kind Content for r. A job that returns it goes on with the next record.
func (r *Record) Problem(err error) *Error {
	return &Error{File: r.File, Kind: Content, Err: r.Locate(err)}
}

// Locate adds the record's place to an error about it.
func (r *Record) Locate(err error) error {
	if uri := r.TargetURI(); uri != "" {
		err = fmt.Errorf("%.200q: %w", uri, err)
	}
	at := &warc.Error{Ordinal: r.at.Ordinal, Offset: r.at.Offset, Skip: r.at.Skip, Err: err}
	if r.Sought {
		at.Ordinal = -1
	}
	return at
}
