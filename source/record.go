package source

import (
	"fmt"
	"io"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/stream"
)

// reader is what a warc.Reader and an arc.Reader have in common.
type reader interface {
	current
	NextHeader() (*warc.Record, error)
}

// current is the part of that which a job may use.
type current interface {
	io.Reader
	io.WriterTo
	Peek(n int) ([]byte, error)
	Finish() error
	Position() warc.Position
	RawHeader() []byte
}

// A Record is a header, and a reader of its block with the methods of a
// warc.Reader: Read, WriteTo, Peek, Finish, Position and RawHeader.
type Record struct {
	*warc.Record
	current

	File     *File
	Sequence int  // counts the records of all the files, selected or not
	Sought   bool // it was reached by seeking, so its ordinal is not known
	ARC      bool

	reader  reader
	walk    *walk
	stream  *stream.Stream
	reached int64 // how far the stream had come after the record before
	used    bool  // the job has been given a record of this stream
	damaged bool  // reading it has gone on after damage

	message    *httpmsg.Message
	messageErr error
}

// reaches reports whether the finished record ends at or after an offset.
func (r *Record) reaches(end int64) bool {
	at := r.Position()
	if at.Length > 0 || end <= at.Offset {
		return at.Offset+at.Length >= end
	}
	b, _ := r.stream.Peek(1)
	return len(b) == 0 && r.stream.Member().End >= end
}

// finishMember is for stopping inside a member, whose checksum is still to vouch for the records used.
func (r *Record) finishMember() error {
	if !r.used || r.walk.verified {
		return nil
	}
	if err := r.stream.SkipMember(); err != nil {
		return &warc.Error{Ordinal: r.Position().Ordinal, Offset: r.Position().Offset,
			Err: fmt.Errorf("%w; the records taken from this member may be wrong", err)}
	}
	return nil
}

// HasPayload reports whether r is a capture of a document, as opposed to a request or a note.
func (r *Record) HasPayload() bool {
	switch r.Type() {
	case warc.TypeResponse, warc.TypeResource, warc.TypeRevisit, warc.TypeConversion, "x-response-reference":
		return true
	}
	return false
}

// Compression returns that of the file: "gzip", "zstd" or "".
func (r *Record) Compression() string { return r.stream.Compression() }

// Sizes returns what a finished record takes in the file, and decoded. The
// records of a shared member each count for what was decoded while they were read.
func (r *Record) Sizes() (stored, decoded int64) {
	at := r.Position()
	if r.Compression() == "" {
		return at.Length, at.Length
	}
	if decoded = int64(len(r.RawHeader())) + at.Size + 4; r.ARC {
		decoded -= 3 // one LF closes it
	}
	if at.Shared {
		return r.stream.Member().End - max(r.reached, at.Offset), decoded
	}
	return at.Length, decoded
}

// Waiting reports that the next record has yet to arrive through a pipe, so that output should not be held back.
func (r *Record) Waiting() bool { return r.stream.Drained() }

// HTTP returns the message in the block. It must first be called before the block is read.
func (r *Record) HTTP() (*httpmsg.Message, error) {
	if r.message == nil && r.messageErr == nil {
		r.message, r.messageErr = httpmsg.Options{Codecs: r.walk.Options.Codecs, MaxDecoded: r.walk.MaxDecoded}.New(r.Record, r.reader)
	}
	return r.message, r.messageErr
}

// CopyTo writes the record to w: as stored, or if it comes from an ARC file, as WARC.
func (r *Record) CopyTo(w *warc.Writer) error {
	if reader, ok := r.reader.(*warc.Reader); ok {
		return w.Copy(reader)
	}
	return w.WriteFrom(r.Record, r.reader, r.Position().Size)
}

// MissingTrailer returns what a finished record's trailer lacks, if it is a short CRLF CRLF.
// At the end of a plain file, such a record looks cut without that.
func (r *Record) MissingTrailer() string {
	if reader, ok := r.reader.(*warc.Reader); ok {
		if rest, ok := strings.CutPrefix("\r\n\r\n", string(reader.RawTrailer())); ok {
			return rest
		}
	}
	return ""
}

// Stored gives access to the stored bytes of a local file, and is otherwise nil.
func (r *Record) Stored() io.ReaderAt {
	if r.walk.handle.remote != nil {
		return nil
	}
	return r.walk.handle.ReaderAt
}

// Again reads the record afresh from Stored. It must start a member.
func (r *Record) Again(do func(*Record) error) error {
	w := *r.walk
	w.Source, w.do = w.Quiet(), do
	w.verified = true
	err := w.readRange(&Range{Offset: r.Position().Offset})
	if e, ok := err.(jobError); ok {
		return e.error
	}
	return err
}

// Locate adds the record's place to an error about it.
func (r *Record) Locate(err error) error {
	at := r.Position()
	if uri := r.TargetURI(); uri != "" {
		err = fmt.Errorf("%.200q: %w", uri, err)
	}
	return &warc.Error{Ordinal: at.Ordinal, Offset: at.Offset, Err: err}
}
