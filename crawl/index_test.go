package crawl_test

import (
	"strings"
	"testing"

	"github.com/go-filesystems/warc/crawl"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

func TestMarginaliaOffsets(t *testing.T) {
	a, b := Gzip(Resource("http://www.a.org/", "x")), Gzip(Resource("http://www.b.org/", "x"))
	f := &source.File{Name: WriteFile(t, t.TempDir(), "f", a+b)}
	sizeA, sizeB := int64(len(a)), int64(len(b))
	const refused = -1
	for _, tc := range []struct {
		name, domain                string
		offset, length, first, want int64
	}{
		{"as stated", "b.org", sizeA, sizeB, 0, sizeA},
		{"from the start of the crawl", "www.b.org", 5000 + sizeA, sizeB, 5000, sizeA},
		{"another domain's as stated", "a.org", sizeA, min(sizeA, sizeB), sizeA, 0},
		{"the first line was filtered out", "b.org", 5000 + sizeA, sizeB, 5000 + sizeA, refused},
		{"past the end", "b.org", sizeA, sizeB + 1, 0, refused},
		{"inside a member", "b.org", 3, sizeB, 0, refused},
	} {
		t.Run(tc.name, func(t *testing.T) {
			line := crawl.Line{Domain: tc.domain, Offset: tc.offset, Length: tc.length}
			got, err := line.Locate(t.Context(), f, tc.first, nil)
			if err != nil {
				got.Offset = refused
			}
			if got.Offset != tc.want {
				t.Errorf("Locate gives offset %d, %v; want %d", got.Offset, err, tc.want)
			}
		})
	}
}

func TestALineFindsARangeThatStartsWithDamage(t *testing.T) {
	a, b := Gzip(Resource("http://a.org/", "x")), Gzip(Resource("http://b.org/", "x"))
	for name, run := range map[string]string{"before a capture": "X" + b[1:] + b, "alone": "X" + b[1:]} {
		t.Run(name, func(t *testing.T) {
			f := &source.File{Name: WriteFile(t, t.TempDir(), "f", a+run+a)}
			want := source.Range{Offset: int64(len(a)), Length: int64(len(run))}
			line := crawl.Line{Domain: "b.org", Offset: want.Offset, Length: want.Length}
			Equal(t, "range", Must(line.Locate(t.Context(), f, 0, nil)), want)
		})
	}
}

func FuzzParseLine(f *testing.F) {
	f.Add("my crawl--0000.warc.gz example.org 0 12\r")
	f.Fuzz(func(t *testing.T, text string) {
		line, err := crawl.ParseLine(text)
		if err != nil {
			return
		}
		again := Must(crawl.ParseLine(line.String()))
		Equal(t, "offset", again.Offset, line.Offset)
		Equal(t, "length", again.Length, line.Length)
		Equal(t, "it has a line end", strings.Contains(line.String(), "\n"), false)
	})
}
