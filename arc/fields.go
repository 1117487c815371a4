package arc

import (
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/recordid"
	"github.com/go-filesystems/warc/internal/stream"
	"github.com/go-filesystems/warc/internal/uri"
)

// The fields that make a conversion reversible. They are a stored format: see docs/arc.md.
const (
	HeaderFile         = "ARC-File"
	HeaderRange        = "ARC-Range"
	HeaderLine         = "ARC-Header-Line"
	HeaderLineEncoding = "ARC-Header-Line-Encoding"
	HeaderLength       = "ARC-Length"
	HeaderInserted     = "ARC-Inserted"
	HeaderGzipOffset   = "ARC-Gzip-Offset"
)

// A File identifies an uncompressed ARC file.
type File struct {
	Name   string
	Size   int64
	SHA256 [sha256.Size]byte
}

// Identify reads a whole ARC file, plain or compressed, to hash it.
func Identify(name string, r io.Reader, o warc.Options) (File, error) {
	s, err := stream.Open(r, o.Workers, o.Codecs)
	if err != nil {
		return File{}, err
	}
	f, h := File{Name: name}, sha256.New()
	for {
		b, err := s.Fill()
		if err == io.EOF {
			h.Sum(f.SHA256[:0])
			return f, nil
		}
		if err != nil {
			return File{}, fmt.Errorf("at offset %d: %w", s.Member().Offset, err)
		}
		h.Write(b)
		s.Advance(len(b))
		f.Size += int64(len(b))
	}
}

// String returns the value of ARC-File.
func (f File) String() string {
	return fmt.Sprintf("%s %d sha256:%x", uri.Word(strings.ReplaceAll(f.Name, "%", "%25")), f.Size, f.SHA256)
}

func parseFile(value string) (f File, err error) {
	var sum []byte
	_, err = fmt.Sscanf(value, "%s %d sha256:%x", &f.Name, &f.Size, &sum)
	if err != nil || len(sum) != sha256.Size {
		return File{}, fmt.Errorf("%s %q is malformed", HeaderFile, value)
	}
	f.Name, f.SHA256 = uri.Unescape(f.Name), [sha256.Size]byte(sum)
	return f, nil
}

// addLine adds the fields for a header line, which is verbatim unless a value cannot hold it.
func addLine(h *warc.Header, text string) {
	if isVerbatim(text) {
		h.Add(HeaderLine, text)
		return
	}
	h.Add(HeaderLine, uri.Escape(text, func(i int) bool {
		c := text[i]
		atEnd := i == 0 || i == len(text)-1
		return !isPrintableASCII(c) || c == '%' || c == ' ' && atEnd
	}))
	h.Add(HeaderLineEncoding, "percent")
}

// isVerbatim reports whether text can be the value of a field as it is.
func isVerbatim(text string) bool {
	if strings.TrimSpace(text) != text {
		return false
	}
	for i := range len(text) {
		if !isPrintableASCII(text[i]) {
			return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
		}
	}
	return true
}

func isPrintableASCII(c byte) bool { return ' ' <= c && c <= '~' }

// sealedID derives a record's ID from all that restoring it depends on, so
// that an altered record can be told from the rest.
func sealedID(h warc.Header) string {
	return recordid.From(h.Get(HeaderFile), h.Get(HeaderRange), h.Get(HeaderLine), h.Get(HeaderLineEncoding),
		h.Get(HeaderInserted), h.Get(warc.HeaderBlockDigest))
}
