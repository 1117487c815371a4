package convert_test

import (
	"bytes"
	"compress/flate"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/crawl"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// storer is a gzip Packer that does not compress, which shows what was packed anew.
type storer struct{}

func (storer) Name() string     { return "gzip" }
func (storer) Preamble() []byte { return nil }

func (storer) Pack(dst []byte, p convert.Part) []byte {
	out := bytes.NewBuffer(dst)
	if p.First {
		out.WriteString(Gzip("")[:10])
	}
	w := Must(flate.NewWriter(out, 0))
	Must(w.Write(p.Data))
	if Must(0, w.Flush()); p.Last {
		Must(0, errors.Join(w.Close(), binary.Write(out, binary.LittleEndian, []uint32{p.CRC, uint32(p.Size)})))
	}
	return out.Bytes()
}

func piped(contents ...string) *source.Source {
	src := &source.Source{Options: warc.Options{Lenient: true}}
	for i, text := range contents {
		src.Files = append(src.Files, &source.File{Name: fmt.Sprint("in", i, ".arc"), Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }})
	}
	return src
}

func TestRecordsAreCopiedExactly(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	records := append(Crawl(rng, 80, 20_000), Resource("http://a/", Text(rng, 3<<20), "X: folded\r\n  line"), strings.Replace(Resource("http://b/", "")+"\r\n", "1.1", "0.18", 1))
	plain := strings.Join(records, "")
	for _, archive := range []string{plain, Gzip(records...), Gzip(plain), Gzip(records[0], records[1]+records[2], records[3][:9], records[3][9:]) + Gzip(records[4:]...)} {
		for _, packer := range []convert.Packer{nil, storer{}} {
			out := filepath.Join(t.TempDir(), "out")
			result := Must(convert.Options{Packer: packer, Verify: true}.ToWARC(t.Context(), piped(archive, archive), out))
			got := ReadFile(t, out)
			Equal(t, "records", []any{Gunzip(got), result.Records}, []any{plain + plain, 2 * len(records)})
			if packer != nil && archive == Gzip(records...) {
				Equal(t, "members", got, archive+archive)
			}
			r := Must(warc.Options{Lenient: true}.NewReader(strings.NewReader(got)))
			for _, err := range r.All() {
				Equal(t, "a member for each record", []any{err, r.Position().Shared}, []any{nil, false})
			}
		}
	}
}

func pairs(n int) (captures []string) {
	for i := range n {
		id, uri := fmt.Sprintf("<urn:x:%d>", i), fmt.Sprintf("http://host%d.example/%d", i%3, i)
		captures = append(captures, Record("request", "GET / HTTP/1.1\r\n\r\n", "WARC-Target-URI: "+uri, "WARC-Record-ID: "+id)+
			Response(uri, "text/html", strings.Repeat("x", 100*i), "WARC-Concurrent-To: "+id))
	}
	return captures
}

func TestMaxSize(t *testing.T) {
	captures := pairs(40)
	result := Must(convert.Options{MaxSize: 4000}.ToWARC(t.Context(), piped(strings.Join(captures, "")), filepath.Join(t.TempDir(), "a.b.warc")))
	for i, path := range result.Files {
		got, want := ReadFile(t, path), captures[0]
		for captures = captures[1:]; len(captures) > 0 && len(want+captures[0]) <= 4000; captures = captures[1:] {
			want += captures[0]
		}
		Equal(t, "file", []string{filepath.Base(path), got}, []string{fmt.Sprintf("a.b--%04d.warc", i), want})
	}
	Equal(t, "captures left", len(captures), 0)
}

func TestEarlierPartsDoNotPassForNewOnes(t *testing.T) {
	dir, archive := t.TempDir(), strings.Join(pairs(9), "")
	out := filepath.Join(dir, "p.warc")
	first := Must(convert.Options{MaxSize: 1}.ToWARC(t.Context(), piped(archive), out))
	_, err := convert.Options{MaxSize: 1e6, Force: true}.ToWARC(t.Context(), &source.Source{Files: source.Files(first.Files[4])}, out)
	Equal(t, "an input among them", []any{errors.Is(err, source.ErrIsInput), len(Files(dir))}, []any{true, 9})
	Must(convert.Options{MaxSize: 1e6, Force: true}.ToWARC(t.Context(), piped(archive), out))
	Equal(t, "files", Files(dir), []string{"p--0000.warc"})
}

func TestAShortTrailerDoesNotEndAPlainFile(t *testing.T) {
	whole := Resource("http://a/", "a")
	short := strings.TrimSuffix(whole, "\r\n")
	for _, tc := range []struct {
		records []string
		maxSize int64
		want    string
	}{
		{[]string{short, whole, short}, 0, short + whole + whole},
		{[]string{short, short}, 0, short + short},
		{[]string{short, short}, 1e6, whole + whole},
	} {
		result := Must(convert.Options{MaxSize: tc.maxSize, Verify: true}.ToWARC(t.Context(), piped(Gzip(tc.records...)), filepath.Join(t.TempDir(), "a.warc")))
		Equal(t, "output", ReadFile(t, result.Files[0]), tc.want)
	}
}

func TestARCFilesOfOneName(t *testing.T) {
	dir, one, two := t.TempDir(), Filedesc+ARCRecord("dns:a", "a"), Filedesc+ARCRecord("dns:b", "b")
	src := piped(one, two)
	src.Files[1].Name = "other/in0.arc"
	both := Must(convert.Options{Verify: true}.ToWARC(t.Context(), src, filepath.Join(dir, "w.warc")))
	result := Must(convert.Options{}.ToARC(t.Context(), &source.Source{Files: source.Files(both.Files...)}, dir))
	Equal(t, "restored", []string{ReadFile(t, result.Files[0]), ReadFile(t, result.Files[1])}, []string{one, two})
	Equal(t, "name", filepath.Base(result.Files[1]), fmt.Sprintf("in0~%.4x.arc", sha256.Sum256([]byte(two))))
}

func TestByDomain(t *testing.T) {
	dir, captures := t.TempDir(), pairs(30)
	want, got := map[string]string{}, map[string]string{}
	for i, capture := range captures {
		want[fmt.Sprintf("host%d.example", i%3)] += capture
	}
	Must(convert.Options{Packer: storer{}, ByDomain: true, MaxSize: 50_000}.ToWARC(t.Context(), piped(Record("warcinfo", "")+strings.Join(captures, "")), filepath.Join(dir, "x.warc.gz")))
	for text := range strings.Lines(ReadFile(t, filepath.Join(dir, "x.idx"))) {
		l := Must(crawl.ParseLine(text))
		got[l.Domain] = Gunzip(ReadFile(t, filepath.Join(dir, l.File))[l.Offset:][:l.Length])
	}
	Equal(t, "ranges", got, want)
	Equal(t, "files", Files(dir), []string{"x--0000.warc.gz", "x--0001.warc.gz", "x.idx"})
}

func TestFailureLeavesNoOutput(t *testing.T) {
	dir, archive, cause := t.TempDir(), Gzip(pairs(4)...), errors.New("disk on fire")
	out, opts := filepath.Join(dir, "out.warc"), convert.Options{MaxSize: 900}
	for n := range len(archive) {
		for _, contents := range []string{archive, Gunzip(archive)} {
			src := &source.Source{Files: []*source.File{{Name: "in", Open: func() (io.ReadCloser, error) {
				return io.NopCloser(io.MultiReader(strings.NewReader(contents[:n]), iotest.ErrReader(cause))), nil
			}}}}
			_, err := opts.ToWARC(t.Context(), src, out)
			_, repairErr := opts.Repair(t.Context(), src, out, func(convert.Change) {})
			Equal(t, "read error", []any{errors.Is(err, cause), errors.Is(repairErr, cause), len(Files(dir))}, []any{true, true, 0})
		}
	}
	_, err := opts.ToWARC(t.Context(), piped(archive[:len(archive)-1]), out)
	Equal(t, "damage", []any{errors.Is(err, io.ErrUnexpectedEOF), len(Files(dir))}, []any{true, 0})
	_, err = opts.ToWARC(t.Context(), piped(Gzip(strings.Replace(Resource("a:b", "x"), "Content-Length: 1\r\n", "", 1))), out)
	Equal(t, "a record that needs its member", []any{errors.Is(err, warc.ErrSyntax), len(Files(dir))}, []any{true, 0})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = opts.ToWARC(ctx, piped(archive), out)
	Equal(t, "interrupt", []any{errors.Is(err, context.Canceled), len(Files(dir))}, []any{true, 0})

	in := WriteFile(t, dir, "in.warc", archive)
	_, err = convert.Options{}.ToWARC(t.Context(), piped(archive), in)
	_, forcedErr := convert.Options{Force: true}.ToWARC(t.Context(), &source.Source{Files: source.Files(in)}, in)
	Equal(t, "overwriting", []any{errors.Is(err, fs.ErrExist), forcedErr != nil, ReadFile(t, in)}, []any{true, true, archive})
}

func TestARCThereAndBack(t *testing.T) {
	dir := t.TempDir()
	one, two := Filedesc+strings.Repeat(ARCRecord("dns:a", "aaaa"), 20), "damaged"+Filedesc[9:]+"junk"
	result := Must(convert.Options{MaxSize: 3000, Verify: true}.ToWARC(t.Context(), piped(one, Gzip(two)), filepath.Join(dir, "w.warc")))
	Equal(t, "proved", []any{result.Proved, len(result.Files) > 2}, []any{2, true})

	out := filepath.Join(dir, "out") + "/"
	all := &source.Source{Files: source.Files(result.Files...)}
	_, err := convert.Options{}.ToARC(t.Context(), all, filepath.Join(dir, "x.arc"))
	Equal(t, "several", errors.Is(err, convert.ErrSeveral), true)
	_, err = convert.Options{}.ToARC(t.Context(), &source.Source{Files: all.Files[1:]}, out)
	Equal(t, "missing part", []any{strings.Contains(fmt.Sprint(err), "are missing"), convert.IsFolder(filepath.Clean(out))}, []any{true, false})
	Must(convert.Options{}.ToARC(t.Context(), all, out))
	Equal(t, "restored", []string{ReadFile(t, out+"in0.arc"), ReadFile(t, out+"in1.arc")}, []string{one, two})
}
