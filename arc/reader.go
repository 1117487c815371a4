// Package arc reads ARC files, versions 1 and 2, as WARC records, and restores
// an ARC byte for byte from the records of a conversion.
//
// [NewReader] shows the captures of a file. A [Conversion] gives records that
// also account for every other byte, and a [Restorer] turns those back into the file.
// Package source chooses between ARC and WARC by a file's first bytes.
package arc

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/stream"
)

// The flaws of ARC files that are reported through Options.OnDeviation.
const (
	ShortLength warc.Deviation = "arc-short-length" // the block takes the rest of its gzip member
	Truncated   warc.Deviation = "arc-truncated"    // the length leads past the end of the file or member
	BadDate     warc.Deviation = "arc-date"         // the date of the record before stands in
	Garbage     warc.Deviation = "arc-garbage"      // damage, unless a conversion keeps it
)

// A Reader presents the records of an ARC file with the methods of a warc.Reader.
//
// The filedesc record becomes a warcinfo, an HTTP capture a response, and any
// other a resource. Positions refer to the ARC file.
type Reader struct {
	opts       warc.Options
	conversion *converter // nil unless the records are for a conversion
	scanner    scanner
	records    []record // of the last piece
	returned   int      // how many of those
	err        error

	// The current record.
	at    warc.Position
	line  []byte
	block *spool.Peeker

	date          string // the last good one, as a WARC-Date
	dateAsWritten string
}

// NewReader returns a Reader of a plain or gzip ARC file. Of the options, it uses
// OnDeviation, OnDamage, Workers and Codecs. It is always lenient.
func NewReader(r io.Reader, o warc.Options) (*Reader, error) {
	s, err := stream.Open(r, o.Workers, o.Codecs)
	if err != nil {
		return nil, err
	}
	return &Reader{
		opts:    o,
		scanner: scanner{s: s},
		at:      warc.Position{Ordinal: -1},
		block:   spool.NewPeeker(nil, nil),
		date:    "1970-01-01T00:00:00Z",
	}, nil
}

// NextHeader returns the next record without its block, or io.EOF at the end.
func (r *Reader) NextHeader() (*warc.Record, error) {
	for r.returned == len(r.records) && r.err == nil {
		r.records, r.returned = r.records[:0], 0
		r.err = r.nextPiece()
	}
	if r.err != nil {
		return nil, r.err
	}
	rec := r.records[r.returned]
	r.returned++
	r.block = rec.block
	r.line = append(r.line[:0], rec.from.line.text...)
	r.line = append(r.line, '\n')
	r.at = rec.from.position(r.at.Ordinal + 1)
	r.at.Size = rec.size
	rec.header.Add(warc.HeaderContentLength, strconv.FormatInt(rec.size, 10))
	return &warc.Record{Version: warc.Version11, Header: rec.header}, nil
}

// Read reads the current block.
func (r *Reader) Read(p []byte) (int, error) { return r.block.Read(p) }

// WriteTo writes the rest of the block to w.
func (r *Reader) WriteTo(w io.Writer) (int64, error) { return r.block.WriteTo(w) }

// Peek returns the next n bytes of the block or more, or all that is left of it, without consuming them.
func (r *Reader) Peek(n int) ([]byte, error) { return r.block.Peek(n) }

// Position tells where the current record is.
func (r *Reader) Position() warc.Position { return r.at }

// RawHeader returns the current record's header line, as stored. It is good until the next record.
func (r *Reader) RawHeader() []byte { return r.line }

// Finish never fails: a record is verified before NextHeader returns it.
func (r *Reader) Finish() error { return nil }

// Close deletes the temporary files that large records need.
func (r *Reader) Close() error {
	r.scanner.block.Reset()
	r.scanner.gap.Reset()
	return nil
}

// nextPiece puts in r.records those for the next piece, which may be none.
func (r *Reader) nextPiece() error {
	p, err := r.scanner.next()
	switch {
	case err == io.EOF:
		return err
	case stream.IsDamage(err) && r.conversion == nil && r.opts.OnDamage != nil:
		if err := r.scanner.resync(); err != nil && err != io.EOF {
			return r.locate(p, err)
		}
		return r.damage(p, err)
	case err != nil:
		return r.locate(p, err)
	case p.garbage:
		err := flaw(fmt.Sprintf("%d bytes are not an ARC record", p.size()))
		if r.conversion == nil {
			return r.damage(p, err)
		}
		r.deviate(p, Garbage, err)
	case p.isRecord():
		r.inspect(p)
	}
	if r.conversion != nil {
		r.records, err = r.conversion.records(p, r.date)
	} else if p.isRecord() {
		r.records = append(r.records, view(p, r.date))
	}
	return err
}

// inspect takes the date of a record, and reports its flaws.
func (r *Reader) inspect(p *piece) {
	if p.line.date != r.dateAsWritten { // a crawler gets many captures in a second
		if date, ok := p.line.time(); ok {
			r.date, r.dateAsWritten = date.Format(time.RFC3339), p.line.date
		} else {
			r.deviate(p, BadDate, flaw("date "+p.line.date+" does not exist"))
		}
	}
	if size := p.block.Size(); size != p.line.length && !p.line.isFiledesc() {
		kind := ShortLength
		if size < p.line.length {
			kind = Truncated
		}
		r.deviate(p, kind, flaw(fmt.Sprintf("length is %d, but the capture has %d bytes", p.line.length, size)))
	}
}

func (r *Reader) locate(p *piece, err error) *warc.Error {
	return &warc.Error{Ordinal: r.at.Ordinal + 1, Offset: p.offset, Err: err}
}

func (r *Reader) deviate(p *piece, kind warc.Deviation, err error) {
	if r.opts.OnDeviation != nil {
		e := r.locate(p, err)
		e.Deviation = kind
		r.opts.OnDeviation(e)
	}
}

// damage reports the bytes from p to where the scanner is now.
func (r *Reader) damage(p *piece, err error) error {
	e := r.locate(p, err)
	if r.opts.OnDamage == nil {
		return e
	}
	e.Recovered, e.Resume = true, r.scanner.nextOffset()
	r.at.Ordinal++
	r.opts.OnDamage(e)
	return nil
}

// A flaw is an error that matches warc.ErrSyntax.
type flaw string

func (f flaw) Error() string        { return string(f) }
func (f flaw) Is(target error) bool { return target == warc.ErrSyntax }
