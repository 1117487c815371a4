package arc

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/internal/uri"
)

// ErrForeign is the error for a record that never came from an ARC file.
var ErrForeign = errors.New("it was not converted from an ARC file (it has no " + HeaderFile + " field), so there is no ARC to restore")

// ErrMissing is matched by the error for a range of an ARC file that no record holds.
var ErrMissing = errors.New("are missing: no record has that " + HeaderRange)

// A Target receives an ARC file, and is read back to prove it. An *os.File will do.
type Target interface {
	io.WriterAt
	io.ReaderAt
}

// A Restorer rebuilds ARC files from the records of a conversion, in any order.
type Restorer struct {
	// Create is called at the first record of each ARC file.
	Create func(File) (Target, error)
	// Done, if set, is called once the file is whole and has the right hash.
	Done func(File) error

	files []*restoration
	byKey map[string]*restoration
	out   *bufio.Writer
}

type restoration struct {
	File
	target  Target // nil once done
	spans   []span
	written int64
	retry   int64 // what written must reach for the next test of completeness
	suspect *span // the first whose ID does not fit its fields
}

// A span is a range of bytes, with both ends included.
type span struct{ first, last int64 }

func (s span) size() int64    { return s.last - s.first + 1 }
func (s span) String() string { return fmt.Sprint(s.first, "-", s.last) }

func parseSpan(text string) (s span, ok bool) {
	_, err := fmt.Sscanf(text, "%d-%d", &s.first, &s.last)
	return s, err == nil && 0 <= s.first && s.first <= s.last
}

// Add writes the part of an ARC file that rec accounts for. It passes over
// warcinfo and metadata records that account for none.
func (r *Restorer) Add(rec *warc.Record, block io.Reader) error {
	h := rec.Header
	if !h.Has(HeaderFile) {
		if typ := rec.Type(); typ == warc.TypeWarcinfo || typ == warc.TypeMetadata {
			return nil
		}
		return ErrForeign
	}
	f, err := r.file(h.Get(HeaderFile))
	if err != nil || f.target == nil {
		return err
	}
	s, ok := parseSpan(h.Get(HeaderRange))
	if !ok || s.last >= f.Size {
		return fmt.Errorf("%q: %s %q is malformed", f.Name, HeaderRange, h.Get(HeaderRange))
	}
	if r.out == nil {
		r.out = bufio.NewWriterSize(nil, 64<<10)
	}
	r.out.Reset(io.NewOffsetWriter(f.target, s.first))
	if err := cmp.Or(rebuild(r.out, h, block, s.size()), r.out.Flush()); err != nil {
		return fmt.Errorf("%q: bytes %v: %w", f.Name, s, err)
	}
	if f.suspect == nil && rec.RecordID() != sealedID(h) {
		f.suspect = &s
	}
	f.spans, f.written = append(f.spans, s), f.written+s.size()
	if f.written < f.retry {
		return nil
	}
	if f.retry += f.Size; f.missing() != nil { // some records came twice
		return nil
	}
	return r.prove(f)
}

func (r *Restorer) file(key string) (*restoration, error) {
	if f := r.byKey[key]; f != nil {
		return f, nil
	}
	file, err := parseFile(key)
	if err != nil {
		return nil, err
	}
	f := &restoration{File: file, retry: file.Size}
	if f.target, err = r.Create(file); err != nil {
		return nil, err
	}
	if r.byKey == nil {
		r.byKey = map[string]*restoration{}
	}
	r.files, r.byKey[key] = append(r.files, f), f
	return f, nil
}

var errAltered = errors.New("the record that holds them has been altered")

// rebuild writes the header line, the block less what was inserted, and the closing LF.
func rebuild(out *bufio.Writer, h warc.Header, block io.Reader, size int64) error {
	line := h.Get(HeaderLine)
	if h.Has(HeaderLineEncoding) {
		line = uri.Unescape(line)
	}
	if h.Has(HeaderLine) {
		line += "\n"
	}
	want, err := digest.Parse(h.Get(warc.HeaderBlockDigest))
	if err != nil {
		return fmt.Errorf("%w: %w", errAltered, err)
	}
	sum := want.Hasher()
	src, read := io.TeeReader(block, sum), int64(0)
	_, _ = out.WriteString(line) // a bufio.Writer keeps its error
	size -= int64(len(line))
	for text := range strings.FieldsFuncSeq(h.Get(HeaderInserted), func(r rune) bool { return r == ',' }) {
		inserted, ok := parseSpan(text)
		if !ok || inserted.first < read {
			return errAltered
		}
		n, err := io.CopyN(out, src, inserted.first-read)
		if err == nil {
			_, err = io.CopyN(io.Discard, src, inserted.size())
		}
		if err == io.EOF {
			return errAltered
		} else if err != nil {
			return err
		}
		size, read = size-n, inserted.last+1
	}
	n, err := io.Copy(out, src)
	if size -= n; size == 1 {
		_ = out.WriteByte('\n')
	}
	if err == nil && (size < 0 || size > 1 || !sum.Digest().Equal(want)) {
		return errAltered
	}
	return err
}

// missing returns the first range that no record has covered.
func (f *restoration) missing() *span {
	slices.SortFunc(f.spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	next := int64(0)
	for _, s := range f.spans {
		if s.first > next {
			return &span{next, s.first - 1}
		}
		next = max(next, s.last+1)
	}
	if next < f.Size {
		return &span{next, f.Size - 1}
	}
	return nil
}

func (r *Restorer) prove(f *restoration) error {
	sum := sha256.New()
	if _, err := io.CopyBuffer(sum, io.NewSectionReader(f.target, 0, f.Size+1), make([]byte, min(f.Size+1, 256<<10))); err != nil {
		return err
	}
	switch {
	case [sha256.Size]byte(sum.Sum(nil)) == f.SHA256:
	case f.suspect != nil:
		return fmt.Errorf("%q: bytes %v: %w", f.Name, *f.suspect, errAltered)
	default:
		return fmt.Errorf("%q: the restored file does not have the SHA-256 of the original", f.Name)
	}
	if f.target, f.spans = nil, nil; r.Done == nil {
		return nil
	}
	return r.Done(f.File)
}

// Finish fails unless there was an ARC file, and each is whole.
func (r *Restorer) Finish() error {
	if len(r.files) == 0 {
		return ErrForeign
	}
	for _, f := range r.files {
		if f.target == nil {
			continue
		}
		if s := f.missing(); s != nil {
			return fmt.Errorf("%q: bytes %v %w", f.Name, *s, ErrMissing)
		}
		if err := r.prove(f); err != nil {
			return err
		}
	}
	return nil
}
