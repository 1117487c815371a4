package source

import (
	"io"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/internal/stream"
)

// open recognises the format of a range, or of the whole file if part is nil.
func (r *Record) open(part *Range) (err error) {
	w := r.walk
	offset, length := int64(0), int64(-1)
	if part != nil {
		if offset = part.Offset; part.Length > 0 {
			length = part.Length + 4 // in a plain file, an index leaves out the trailer
		}
	}
	if r.stream, err = w.openStream(offset, length); err != nil {
		return err
	}
	opts := w.Options
	opts.OnDeviation, opts.OnDamage = nil, nil
	if w.OnDeviation != nil {
		opts.OnDeviation = func(e *warc.Error) { w.OnDeviation(r.File, e) }
	}
	if b, _ := r.stream.Peek(1); len(b) == 0 {
		_, _ = r.stream.Fill() // past empty members; an error comes again
	}
	b, _ := r.stream.Peek(5)
	isWARC := strings.HasPrefix("WARC/", string(b[:min(len(b), 5)]))
	if !isWARC {
		b, _ = r.stream.Peek(8 * stream.StartSize)
		r.ARC = arc.Starts(b) || part == nil && arc.Resembles(b)
	}
	// From a wrong offset, or for one record, a search would answer with some other record.
	if w.OnDamage != nil && (part == nil || part.Length > 0 && (isWARC || r.ARC || r.Compression() != "")) {
		opts.OnDamage = func(e *warc.Error) {
			r.damaged = true
			if part == nil || e.Offset < part.Offset+part.Length {
				w.OnDamage(r.File, e)
			}
		}
	}
	switch {
	case !r.ARC:
		r.reader, err = opts.NewReader(r.stream)
	case w.ARC == nil || part != nil:
		r.reader, err = arc.NewReader(r.stream, opts)
	default:
		r.reader, err = r.openConversion(opts)
	}
	r.current = r.reader
	return err
}

func (r *Record) openConversion(opts warc.Options) (*arc.Reader, error) {
	name := strings.TrimSuffix(strings.TrimSuffix(r.File.Base(), ".gz"), ".zst")
	if r.File.Name == "-" {
		name = "stdin.arc"
	}
	file, err := arc.Identify(name, r.stream, opts)
	if err != nil {
		return nil, err
	}
	if r.stream, err = r.walk.openStream(0, -1); err != nil {
		return nil, err
	}
	return r.walk.ARC.NewReader(r.stream, file, opts)
}

func (r *Record) close() {
	if c, ok := r.reader.(io.Closer); ok {
		_ = c.Close()
	}
}
