package convert

import (
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/output"
	"github.com/go-filesystems/warc/source"
)

// An entry is a record on its way from a worker to an archive.
type entry struct {
	record *source.Record // that it was made from; nil for the warcinfo of a Transform
	header *warc.Record   // of what is written
	write  content        // in the archive's compression

	fingerprint fingerprint
	change      change  // "" for none
	original    string  // the ID of the record that the change refers to
	replaced    content // what would be written without deduplication
	orphan      bool
	warning     *source.Error
}

// content writes one record.
type content func(io.Writer) error

// isLong reports whether the document of rec is too long to be held in memory.
func isLong(rec *source.Record) bool {
	_, inMemory := rec.Bytes()
	return !inMemory || rec.Header.Has(warc.HeaderSegmentNumber)
}

// copyEntry returns the entry of a record that stays as it is.
func (j *job) copyEntry(rec *source.Record, packer Packer) (_ *entry, err error) {
	e := &entry{record: rec, header: rec.Record}
	plain := content(rec.WriteWARC)
	if rec.ARC && j.conversion == nil {
		plain = func(w io.Writer) error { return writeARC(w, rec) }
	}
	_, inMemory := rec.Bytes()
	mayCopyMember := j.mayCopyMember(rec, packer)
	switch {
	case packer == nil && !rec.Header.Has(warc.HeaderContentLength):
		err := fmt.Errorf("%w: without Content-Length, the record cannot be read outside its member", warc.ErrSyntax)
		return nil, &source.Error{File: rec.File, Kind: source.Damage, Err: rec.Locate(err)}
	case packer == nil:
		e.write = plain
	case mayCopyMember && rec.Position().OwnsMember():
		e.write, err = readMember(rec)
	case inMemory:
		e.write, err = packNow(rec, packer, plain)
	case mayCopyMember && !rec.ARC:
		e.write = func(w io.Writer) error { return j.copyLongMember(w, rec, packer) }
	default:
		e.write = j.packInTurn(packer, plain)
	}
	return e, err
}

func writeARC(w io.Writer, rec *source.Record) error {
	if _, err := w.Write(rec.RawHeader()); err != nil {
		return err
	}
	if _, err := rec.WriteTo(w); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

// mayCopyMember reports whether rec starts a member that would do for the output, if it holds nothing else.
func (j *job) mayCopyMember(rec *source.Record, packer Packer) bool {
	isGzipToGzip := packer != nil && packer.Name() == "gzip" && rec.Compression() == "gzip"
	isConverted := rec.ARC && j.conversion != nil
	return isGzipToGzip && !isConverted && !j.Recompress && rec.Position().Skip == 0 && rec.Stored() != nil
}

// readMember returns the member of a record that has it to itself.
func readMember(rec *source.Record) (content, error) {
	at := rec.Position()
	const maxHeld = 8 << 20
	if at.Length > maxHeld {
		return func(w io.Writer) error { return copyMember(w, rec) }, nil
	}
	member := rec.Grow(nil, int(at.Length))[:at.Length]
	if n, err := rec.Stored().ReadAt(member, at.Offset); n < len(member) {
		return nil, rereadError(rec.File, err)
	}
	return bytesContent(member), nil
}

func copyMember(w io.Writer, rec *source.Record) error {
	at := rec.Position()
	_, err := io.CopyN(w, io.NewSectionReader(rec.Stored(), at.Offset, at.Length), at.Length)
	if err == io.EOF {
		return rereadError(rec.File, err)
	}
	return err
}

// rereadError describes the failure to read again what has been read once.
func rereadError(f *source.File, err error) error {
	if err == io.EOF {
		err = source.ErrChanged
	}
	return &source.Error{File: f, Err: err}
}

// copyLongMember bets that a streamed record has its member to itself, which is known only at its end.
// If it has not, the record is inflated a second time.
func (j *job) copyLongMember(w io.Writer, rec *source.Record, packer Packer) error {
	if err := rec.Finish(); err != nil {
		return err
	}
	at := rec.Position()
	if at.OwnsMember() {
		return copyMember(w, rec)
	}
	options := warc.Options{Lenient: true, Workers: j.src.Options.Workers}
	again, err := options.NewReader(io.NewSectionReader(rec.Stored(), at.Offset, math.MaxInt64))
	if err == nil {
		_, err = again.NextHeader()
	}
	if err != nil {
		return rereadError(rec.File, err)
	}
	plain := func(w io.Writer) error { return warc.NewWriter(w).Copy(again) }
	return j.packInTurn(packer, plain)(w)
}

func bytesContent(b []byte) content {
	return func(w io.Writer) error {
		_, err := w.Write(b)
		return err
	}
}

var compressors = sync.Pool{New: func() any { return new(output.Compressor) }}

// packNow compresses a record in the worker, into memory that lasts as long as rec.
func packNow(rec *source.Record, packer Packer, plain content) (content, error) {
	stored := &recordBuffer{record: rec}
	if packer == nil {
		err := plain(stored)
		return bytesContent(stored.data), err
	}
	c := compressors.Get().(*output.Compressor)
	defer compressors.Put(c)
	c.Packer = packer
	c.Reset(stored)
	if err := plain(c); err != nil {
		return nil, err
	}
	err := c.Close()
	return bytesContent(stored.data), err
}

// packInTurn leaves a long record to be compressed when its turn comes, on all cores.
func (j *job) packInTurn(packer Packer, plain content) content {
	return func(w io.Writer) error {
		pipeline := output.NewPipeline(packer, w, j.src.Options.Workers)
		if err := plain(pipeline); err != nil {
			return err
		}
		if err := pipeline.EndRecord(); err != nil {
			return err
		}
		return pipeline.Flush()
	}
}

// A recordBuffer collects bytes in the memory of a record, which the engine counts and recycles.
type recordBuffer struct {
	record *source.Record
	data   []byte
}

func (b *recordBuffer) Write(p []byte) (int, error) {
	b.data = append(b.record.Grow(b.data, len(p)), p...)
	return len(p), nil
}
