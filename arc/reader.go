// Package arc reads ARC files, versions 1 and 2, as WARC records, and restores
// an ARC byte for byte from the records of a conversion.
package arc

import (
	"fmt"
	"io"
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
	block      *spool.Peeker
	opts       warc.Options
	conversion *converter
	scanner    scanner
	queue      []record
	at         warc.Position
	line       string
	date       time.Time // the last good one
	err        error
}

// A record waits to be returned.
type record struct {
	header warc.Header
	from   *piece
	block  *spool.Peeker
	size   int64
}

// NewReader returns a Reader of a plain or gzip ARC file. Of the options, it uses
// OnDeviation, OnDamage, Workers and Codecs. It is always lenient.
func NewReader(r io.Reader, o warc.Options) (*Reader, error) {
	s, err := stream.Open(r, o.Workers, o.Codecs)
	if err != nil {
		return nil, err
	}
	return &Reader{block: spool.NewPeeker(nil, nil), opts: o, scanner: scanner{s: s}, at: warc.Position{Ordinal: -1}, date: time.Unix(0, 0)}, nil
}

// NextHeader returns the next record without its block, or io.EOF at the end.
func (r *Reader) NextHeader() (*warc.Record, error) {
	for len(r.queue) == 0 && r.err == nil {
		r.err = r.present()
	}
	if r.err != nil {
		return nil, r.err
	}
	rec := r.queue[0]
	r.queue, r.block, r.line = r.queue[1:], rec.block, rec.from.line.text
	r.at = rec.from.position(r.at.Ordinal + 1)
	r.at.Size = rec.size
	rec.header.Add(warc.HeaderContentLength, fmt.Sprint(rec.size))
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

// RawHeader returns the current record's header line, as stored.
func (r *Reader) RawHeader() []byte { return []byte(r.line + "\n") }

// Finish never fails: a record is verified before NextHeader returns it.
func (r *Reader) Finish() error { return nil }

// Close deletes the temporary files that large records need.
func (r *Reader) Close() error {
	r.scanner.block.Reset()
	r.scanner.gap.Reset()
	return nil
}

// present queues the records for the next piece.
func (r *Reader) present() error {
	p, err := r.scanner.next()
	switch {
	case err == io.EOF:
		return err
	case stream.IsDamage(err) && r.conversion == nil && r.opts.OnDamage != nil:
		r.scanner.between, r.scanner.header = nil, nil
		if err := r.scanner.s.Resync(Starts); err != nil && err != io.EOF {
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
		r.queue, err = r.conversion.records(p, r.date)
	} else if p.isRecord() {
		r.queue = []record{view(p, r.date)}
	}
	return err
}

func (r *Reader) inspect(p *piece) {
	if date, ok := p.line.time(); ok {
		r.date = date
	} else {
		r.deviate(p, BadDate, flaw("date "+p.line.date+" does not exist"))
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
	s := r.scanner.s
	e.Recovered, e.Resume = true, s.Member().End
	if r.scanner.header != nil {
		e.Resume = r.scanner.header.offset
	} else if len(s.Buffered()) > 0 {
		e.Resume, _ = s.Place()
	}
	r.at.Ordinal++
	r.opts.OnDamage(e)
	return nil
}

type flaw string

func (f flaw) Error() string        { return string(f) }
func (f flaw) Is(target error) bool { return target == warc.ErrSyntax }
