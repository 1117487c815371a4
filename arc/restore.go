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
var ErrForeign = errors.New("it was not converted from an ARC file (it has no " + HeaderFile +
	" field), so there is no ARC to restore")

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

// A restoration is an ARC file that is being put together.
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
	if err := r.write(f.target, s, h, block); err != nil {
		return fmt.Errorf("%q: bytes %v: %w", f.Name, s, err)
	}
	if f.suspect == nil && rec.RecordID() != sealedID(h) {
		f.suspect = &s
	}
	f.spans = append(f.spans, s)
	f.written += s.size()
	if f.written < f.retry {
		return nil
	}
	f.retry += f.Size
	if f.missing() != nil {
		return nil // some records came twice
	}
	return r.prove(f)
}

// file returns the restoration that a value of ARC-File names, and starts it if need be.
func (r *Restorer) file(key string) (*restoration, error) {
	if f := r.byKey[key]; f != nil {
		return f, nil
	}
	file, err := parseFile(key)
	if err != nil {
		return nil, err
	}
	f := &restoration{File: file, retry: file.Size}
	f.target, err = r.Create(file)
	if err != nil {
		return nil, err
	}
	if r.byKey == nil {
		r.byKey = map[string]*restoration{}
	}
	r.files = append(r.files, f)
	r.byKey[key] = f
	return f, nil
}

var errAltered = errors.New("the record that holds them has been altered")

// write puts the bytes that a record accounts for in their span of the target.
func (r *Restorer) write(target Target, s span, h warc.Header, block io.Reader) error {
	if r.out == nil {
		r.out = bufio.NewWriterSize(nil, 64<<10)
	}
	r.out.Reset(io.NewOffsetWriter(target, s.first))
	if err := rebuild(r.out, h, block, s.size()); err != nil {
		return err
	}
	return r.out.Flush()
}

// rebuild writes size bytes: the header line, the block less what was inserted, and any closing LF.
func rebuild(out *bufio.Writer, h warc.Header, block io.Reader, size int64) error {
	want, err := digest.Parse(h.Get(warc.HeaderBlockDigest))
	if err != nil {
		return fmt.Errorf("%w: %w", errAltered, err)
	}
	line := storedLine(h)
	if _, err := out.WriteString(line); err != nil {
		return err
	}
	sum := want.Hasher()
	n, err := copyWithout(out, io.TeeReader(block, sum), h.Get(HeaderInserted))
	if err != nil {
		return err
	}
	left := size - int64(len(line)) - n
	switch {
	case left < 0 || left > 1 || !sum.Digest().Equal(want):
		return errAltered
	case left == 1:
		return out.WriteByte('\n')
	}
	return nil
}

// storedLine returns the header line of a record with its LF, or "" for the bytes between records.
func storedLine(h warc.Header) string {
	switch {
	case !h.Has(HeaderLine):
		return ""
	case h.Has(HeaderLineEncoding):
		return uri.Unescape(h.Get(HeaderLine)) + "\n"
	}
	return h.Get(HeaderLine) + "\n"
}

// copyWithout copies src, less the spans in a value of ARC-Inserted.
func copyWithout(dst io.Writer, src io.Reader, inserted string) (written int64, _ error) {
	read := int64(0)
	for text := range strings.FieldsFuncSeq(inserted, func(r rune) bool { return r == ',' }) {
		s, ok := parseSpan(text)
		if !ok || s.first < read {
			return 0, errAltered
		}
		if err := copyExactly(dst, src, s.first-read); err != nil {
			return 0, err
		}
		if err := copyExactly(io.Discard, src, s.size()); err != nil {
			return 0, err
		}
		written += s.first - read
		read = s.last + 1
	}
	n, err := io.Copy(dst, src)
	return written + n, err
}

func copyExactly(dst io.Writer, src io.Reader, n int64) error {
	_, err := io.CopyN(dst, src, n)
	if err == io.EOF {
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

// prove reads a complete file back, and compares its hash.
func (r *Restorer) prove(f *restoration) error {
	sum := sha256.New()
	file := io.NewSectionReader(f.target, 0, f.Size+1) // a byte too many spoils the hash
	if _, err := io.CopyBuffer(sum, file, make([]byte, min(file.Size(), 256<<10))); err != nil {
		return err
	}
	switch {
	case [sha256.Size]byte(sum.Sum(nil)) == f.SHA256:
	case f.suspect != nil:
		return fmt.Errorf("%q: bytes %v: %w", f.Name, *f.suspect, errAltered)
	default:
		return fmt.Errorf("%q: the restored file does not have the SHA-256 of the original", f.Name)
	}
	f.target, f.spans = nil, nil
	if r.Done == nil {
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
