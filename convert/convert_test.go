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
	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/convert"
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

// piped returns a Source of inputs that can be read only from start to end.
func piped(contents ...string) *source.Source {
	src := &source.Source{Options: warc.Options{Lenient: true}}
	for i, text := range contents {
		open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
		src.Files = append(src.Files, &source.File{Name: fmt.Sprint("in", i, ".arc"), Open: open})
	}
	return src
}

func TestRecordsAreCopiedExactly(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	long := Resource("http://a/", strings.Repeat(Text(rng, 1<<10), 4<<10+1), "X: folded\r\n  line")
	odd := strings.Replace(Resource("http://b/", "")+"\r\n", "1.1", "0.18", 1)
	records := append(Crawl(rng, 40, 20_000), long, odd)
	plain, n := strings.Join(records, ""), len(records)
	for _, tc := range []struct {
		name, archive string
		copied        bool // are its members
	}{
		{"plain", plain, false},
		{"a member for each record", Gzip(records...), true},
		{"one member", Gzip(plain), false},
		{"odd members", Gzip(records[0], records[1]+records[2], records[3][:9], records[3][9:]) +
			Gzip(records[4:n-2]...) + Gzip(long+odd), false},
	} {
		for compression, packer := range map[string]convert.Packer{"plain": nil, "gzip": storer{}} {
			t.Run(tc.name+" to "+compression, func(t *testing.T) {
				result, path := toWARC(t, convert.Options{Packer: packer, Verify: true}, piped(tc.archive, odd))
				got := ReadFile(t, path)
				Equal(t, "the records are the same", Gunzip(got) == plain+odd, true)
				Equal(t, "Records", result.Records, n+1)
				if packer != nil {
					Equal(t, "the members are copied", strings.HasPrefix(got, tc.archive), tc.copied)
				}
				r := Must(warc.Options{Lenient: true}.NewReader(strings.NewReader(got)))
				for rec, err := range r.All() {
					Equal(t, Must(rec, err).RecordID()+" shares its member", r.Position().Shared, false)
				}
			})
		}
	}
}

func TestRecompress(t *testing.T) {
	record := Resource("http://a/", page)
	_, path := toWARC(t, convert.Options{Packer: storer{}, Recompress: true}, piped(Gzip(record)))
	Equal(t, "the record is packed anew", strings.Contains(ReadFile(t, path), record), true)
}

func TestAShortTrailerDoesNotEndAPlainFile(t *testing.T) {
	whole := Resource("http://a/", "a")
	short := strings.TrimSuffix(whole, "\r\n")
	for _, tc := range []struct {
		name    string
		records []string
		maxSize int64
		want    string
	}{
		{"at the end", []string{short, whole, short}, 0, short + whole + whole},
		{"as a habit", []string{short, short}, 0, short + short},
		{"in a split", []string{short, short}, 1e6, whole + whole},
	} {
		t.Run(tc.name, func(t *testing.T) {
			result, _ := toWARC(t, convert.Options{MaxSize: tc.maxSize, Verify: true}, piped(Gzip(tc.records...)))
			Equal(t, "the output", ReadFile(t, result.Files[0]), tc.want)
		})
	}
}

func TestTransformAndPackage(t *testing.T) {
	derived := func(typ, block string) *warc.Record {
		return Must(Must(warc.NewReader(strings.NewReader(Record(typ, block, "WARC-Target-URI: a:b")))).Next())
	}
	o := convert.Options{Packer: storer{}, MaxSize: 1}
	o.Transform = &convert.Transform{
		Warcinfo: func(name string) *warc.Record { return derived("resource", name) },
		Record: func(rec *source.Record) (*convert.Derived, error) {
			if rec.Type() != warc.TypeResponse {
				return nil, nil
			}
			return &convert.Derived{Record: derived("conversion", nameOf(rec.Record))}, nil
		},
	}
	o.Package = func(ctx context.Context, w io.Writer, c convert.Contents) error {
		archives := c.Archives
		return (&source.Source{Files: archives}).Each(ctx, func(rec *source.Record) error {
			_, err := fmt.Fprintf(w, "%s:%s ", rec.File.Base(), Must(io.ReadAll(rec)))
			return err
		})
	}
	dir := t.TempDir()
	src := piped(Record("warcinfo", "") + response("a", 1, "") + response("b", 1, ""))
	Must(o.ToWARC(t.Context(), src, filepath.Join(dir, "x.zip")))
	Equal(t, "the folder", treeOf(t, dir), tree{"x.zip": "x--0000.warc.gz:x.zip x--0001.warc.gz:a x--0002.warc.gz:b "})
}

// failingAt returns a Source whose one input fails after some bytes.
func failingAt(start string, cause error) *source.Source {
	open := func() (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(strings.NewReader(start), iotest.ErrReader(cause))), nil
	}
	return &source.Source{Files: []*source.File{{Name: "in.warc", Open: open}}}
}

func TestAReadErrorLeavesNoOutput(t *testing.T) {
	dir, cause := t.TempDir(), errors.New("disk on fire")
	out, report := filepath.Join(dir, "out.warc"), filepath.Join(dir, "report")
	toWARC := func(o convert.Options) func(*source.Source) (convert.Result, error) {
		return func(src *source.Source) (convert.Result, error) { return o.ToWARC(t.Context(), src, out) }
	}
	jobs := map[string]func(*source.Source) (convert.Result, error){
		"one file":  toWARC(convert.Options{}),
		"split":     toWARC(convert.Options{MaxSize: 400}),
		"by domain": toWARC(convert.Options{ByDomain: true}),
		"dedupe":    toWARC(convert.Options{Revisits: convert.Dedupe, Report: report}),
		"undedupe":  toWARC(convert.Options{Revisits: convert.Undedupe}),
		"each": func(src *source.Source) (convert.Result, error) {
			return convert.Options{Report: report}.Each(t.Context(), src, convert.Folder{Path: out})
		},
		"repair": func(src *source.Source) (convert.Result, error) {
			return convert.Options{}.Repair(t.Context(), src, out, nil)
		},
	}
	records := []string{response("a", 1, "x"), revisit("b", 2, "", "x")}
	for name, job := range jobs {
		t.Run(name, func(t *testing.T) {
			for _, archive := range []string{strings.Join(records, ""), Gzip(records...)} {
				step := 7 // all but the first job share its reading
				if name == "one file" {
					step = 1
				}
				for n := len(archive); n >= 0; n -= step {
					src := failingAt(archive[:n], cause)
					_, err := job(src)
					src.Close()
					if !errors.Is(err, capture.ErrUnread) { // which has the cause as text
						wantError(t, fmt.Sprint("after byte ", n), err, cause)
					}
					Equal(t, "the files", Files(dir), []string(nil))
				}
			}
		})
	}
}

func TestFailureLeavesNoOutput(t *testing.T) {
	archive, refusal := Gzip(pairs(4)...), errors.New("not approved")
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, tc := range []struct {
		name    string
		ctx     context.Context
		archive string
		approve error
		want    error
	}{
		{"damage", t.Context(), archive[:len(archive)-1], nil, io.ErrUnexpectedEOF},
		{"a record that needs its member", t.Context(),
			Gzip(strings.Replace(Resource("a:b", "x"), "Content-Length: 1\r\n", "", 1)), nil, warc.ErrSyntax},
		{"an interrupt", canceled, archive, nil, context.Canceled},
		{"no approval", t.Context(), archive, refusal, refusal},
		{"no record", t.Context(), "", nil, convert.ErrEmpty},
	} {
		t.Run(tc.name, func(t *testing.T) {
			dir, src := t.TempDir(), piped(tc.archive)
			src.OnDamage, src.OnFailure = func(*source.File, *warc.Error) {}, func(*source.Error) {}
			o := convert.Options{MaxSize: 900, Approve: func() error { return tc.approve }}
			_, err := o.ToWARC(tc.ctx, src, filepath.Join(dir, "out.warc"))
			wantError(t, "ToWARC", err, tc.want)
			Equal(t, "the files", Files(dir), []string(nil))
		})
	}
}

func TestOverwriting(t *testing.T) {
	archive := Resource("a:b", "x")
	in := WriteFile(t, t.TempDir(), "in.warc", archive)
	_, err := convert.Options{}.ToWARC(t.Context(), piped(Resource("a:c", "y")), in)
	wantError(t, "without Force", err, fs.ErrExist)
	_, err = convert.Options{Force: true}.ToWARC(t.Context(), sourceOf(in), in)
	wantError(t, "an input", err, source.ErrIsInput)
	Equal(t, "the file", ReadFile(t, in), archive)
}

func TestARCThereAndBack(t *testing.T) {
	dir := t.TempDir()
	one, two := Filedesc+strings.Repeat(ARCRecord("dns:a", "aaaa"), 20), "damaged"+Filedesc[9:]+"junk"
	result, _ := toWARC(t, convert.Options{MaxSize: 3000, Verify: true}, piped(one, Gzip(two)))
	Equal(t, "Proved", result.Proved, 2)
	Equal(t, "there are over two pieces", len(result.Files) > 2, true)

	_, err := convert.Options{}.ToARC(t.Context(), sourceOf(result.Files...), filepath.Join(dir, "x.arc"))
	wantError(t, "two files to one path", err, convert.ErrSeveral)
	_, err = convert.Options{}.ToARC(t.Context(), sourceOf(result.Files[1:]...), dir+"/out/")
	wantError(t, "without the first piece", err, arc.ErrMissing)
	Equal(t, "the files after errors", Files(dir), []string(nil))
	Must(convert.Options{}.ToARC(t.Context(), sourceOf(result.Files...), dir+"/out/"))
	Equal(t, "the folder", treeOf(t, dir), tree{"out/in0.arc": one, "out/in1.arc": two})
}

func TestARCFilesOfOneName(t *testing.T) {
	dir, one, two := t.TempDir(), Filedesc+ARCRecord("dns:a", "a"), Filedesc+ARCRecord("dns:b", "b")
	src := piped(one, two)
	src.Files[1].Name = "other/in0.arc"
	_, both := toWARC(t, convert.Options{Verify: true}, src)
	Must(convert.Options{}.ToARC(t.Context(), sourceOf(both), dir))
	second := fmt.Sprintf("in0~%.4x.arc", sha256.Sum256([]byte(two)))
	Equal(t, "the folder", treeOf(t, dir), tree{"in0.arc": one, second: two})
}

func TestARCComesBackAfterDeduplication(t *testing.T) {
	block := "HTTP/1.1 200 OK\r\n\r\n" + page
	dir, old := t.TempDir(), Filedesc+ARCRecord("http://a/", block)+ARCRecord("http://b/", block)
	result, small := toWARC(t, convert.Options{Revisits: convert.Dedupe}, piped(old))
	Equal(t, "Deduplicated", result.Deduplicated, 1)
	_, whole := toWARC(t, convert.Options{Revisits: convert.Undedupe}, sourceOf(small))
	Must(convert.Options{}.ToARC(t.Context(), sourceOf(whole), dir))
	Equal(t, "the folder", treeOf(t, dir), tree{"in0.arc": old})
}
