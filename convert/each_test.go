package convert_test

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/convert"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// A tree is the contents of the files in and below a folder, by relative name.
type tree map[string]string

func (files tree) write(t *testing.T) (dir string) {
	dir = t.TempDir()
	for name, contents := range files {
		Must(0, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o777))
		WriteFile(t, dir, name, contents)
	}
	return dir
}

func treeOf(t *testing.T, dir string) tree {
	files := tree{}
	Must(0, fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			files[name] = ReadFile(t, filepath.Join(dir, name))
		}
		return err
	}))
	return files
}

func folderSource(t *testing.T, dir string) *source.Source {
	files := Must(new(source.Resolver).Expand(t.Context(), dir))
	return &source.Source{Files: files, Options: warc.Options{Lenient: true}}
}

func wantError(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got the error %v, want %v", what, err, want)
	}
}

func TestEach(t *testing.T) {
	a, b, c := response("a", 1, "a"), response("b", 2, "b"), response("c", 3, "c")
	kept, secret := ARCRecord("dns:kept", "1"), ARCRecord("dns:secret", "2")
	in := tree{
		"odd/one member.warc.gz": Gzip(a+b) + Gzip("") + "\x00\x00",
		"odd/padded.warc":        a + "\r\n" + b,
		"odd/old.arc.gz":         Gzip(Filedesc + kept),
		"some.warc.gz":           Gzip(a, c, b),
		"misnamed.warc.gz":       c + a,
		"some.arc":               Filedesc + secret + kept,
		"gone/all.warc":          Record("warcinfo", "") + c,
	}
	dir, out := in.write(t), tree{"gone/all.warc": "older", "other": "stays"}.write(t)
	src := without(folderSource(t, dir), "c")
	src.Narrow(source.Filter{Keep: func(rec *source.Record) (bool, error) {
		return rec.TargetURI() != "dns:secret", nil
	}})
	o, folder := convert.Options{Packer: storer{}, Verify: true}, convert.Folder{Path: out, Roots: []string{dir}}

	_, err := o.Each(t.Context(), src, folder)
	wantError(t, "without Force", err, fs.ErrExist)
	o.Force = true
	result := Must(o.Each(t.Context(), src, folder))
	want := tree{"some.warc.gz": Gzip(a, b), "misnamed.warc.gz": a, "some.arc": Filedesc + kept, "other": "stays"}
	for name, contents := range in {
		if strings.HasPrefix(name, "odd/") {
			want[name] = contents
		}
	}
	Equal(t, "the folder", treeOf(t, out), want)
	Equal(t, "Unchanged", result.Unchanged, 3)
	Equal(t, "Dropped", result.Dropped, 5)
	Equal(t, "Empty", fmt.Sprint(result.Empty), fmt.Sprint([]string{filepath.Join(dir, "gone", "all.warc")}))

	_, err = o.Each(t.Context(), src, convert.Folder{Path: dir, Roots: []string{dir}})
	wantError(t, "into the folder of the inputs", err, source.ErrIsInput)
	Equal(t, "the inputs", treeOf(t, dir), in)
}

func TestEachInAnotherFormat(t *testing.T) {
	a, b := response("a", 1, "a"), response("b", 2, "b")
	dir := tree{
		"a.WARC": a, "b.warc.gz": Gzip(a, b), "c.warc.gz": Gzip(a + b), "d.warc.wet": a, "e.arc": Filedesc,
	}.write(t)
	out := filepath.Join(t.TempDir(), "new", "folder")
	folder := convert.Folder{Path: out, Format: "warc.gz"}
	result := Must(convert.Options{Packer: storer{}}.Each(t.Context(), folderSource(t, dir), folder))
	Equal(t, "the names", Files(out), []string{"a.warc.gz", "b.warc.gz", "c.warc.gz", "d.warc.wet.gz", "e.warc.gz"})
	Equal(t, "Unchanged", result.Unchanged, 1)
	got := treeOf(t, out)
	Equal(t, "the file that was in the format", got["b.warc.gz"], Gzip(a, b))
	Equal(t, "the file of one member", Gunzip(got["c.warc.gz"]), a+b)
	Equal(t, "the ARC file's first record", recordsIn(t, filepath.Join(out, "e.warc.gz"))[0].Type(), warc.TypeWarcinfo)
}

func TestEachConvertsNoARCFileOfWhichOnlyTheHeaderIsLeft(t *testing.T) {
	dir, out := tree{"a.arc": Filedesc + ARCRecord("dns:secret", "1")}.write(t), t.TempDir()
	src := folderSource(t, dir)
	src.Narrow(source.Filter{Keep: func(rec *source.Record) (bool, error) {
		return rec.TargetURI() != "dns:secret", nil
	}})
	result := Must(convert.Options{}.Each(t.Context(), src, convert.Folder{Path: out, Format: "warc"}))
	Equal(t, "the files", Files(out), []string(nil))
	Equal(t, "the number of empty inputs", len(result.Empty), 1)
}

func TestEachRefusesTwoInputsOfOneName(t *testing.T) {
	dir, out := tree{"1/a.warc": response("a", 1, "a"), "2/a.warc": response("b", 1, "b")}.write(t), t.TempDir()
	folder := convert.Folder{Path: filepath.Join(out, "new")}
	_, err := convert.Options{Force: true}.Each(t.Context(), folderSource(t, dir), folder)
	wantError(t, "without Roots", err, convert.ErrSameName)
	Equal(t, "the files", Files(out), []string(nil))
}

func TestEachFollowsPayloadsAcrossInputs(t *testing.T) {
	dir := tree{"1.warc": response("a", 1, page) + response("x", 1, "x"), "2.warc": response("b", 2, page)}.write(t)
	small, public := t.TempDir(), t.TempDir()
	dedupe := convert.Options{Revisits: convert.Dedupe}
	result := Must(dedupe.Each(t.Context(), folderSource(t, dir), convert.Folder{Path: small}))
	Equal(t, "Unchanged", result.Unchanged, 1)
	Equal(t, "the deduplicated file", outline(t, filepath.Join(small, "2.warc")), "b>a")
	Must(convert.Options{}.Each(t.Context(), without(folderSource(t, small), "a"), convert.Folder{Path: public}))
	want := tree{"1.warc": response("x", 1, "x"), "2.warc": response("b", 2, page)}
	Equal(t, "after a takedown", treeOf(t, public), want)
}

func TestAReportOfWhatIsSoughtInAnARCFile(t *testing.T) {
	wanted := ARCRecord("dns:b", "b")
	src := sourceOf(WriteFile(t, t.TempDir(), "in.arc", Filedesc+wanted))
	src.Narrow(source.Filter{Ranges: map[*source.File][]source.Range{src.Files[0]: {{Offset: 0}}}})
	result, _ := toWARC(t, convert.Options{Report: filepath.Join(t.TempDir(), "report")}, src)
	Equal(t, "Dropped", result.Dropped, 1)
}

func TestReport(t *testing.T) {
	a, b := response("a", 1, page), revisit("b", 2, "", page)
	in := tree{"1.warc": a + b, "2.warc": response("c", 3, "c")}
	dir, out := in.write(t), t.TempDir()
	o := convert.Options{Report: filepath.Join(t.TempDir(), "report.jsonl")}
	result := Must(o.Each(t.Context(), without(folderSource(t, dir), "a"), convert.Folder{Path: out}))
	Equal(t, "the number of Files", len(result.Files), 2)

	type line struct {
		Kind, File, ID, URI, Digest, Original, SHA256 string
		Offset, Size                                  int
	}
	fileLine := func(kind, dir, name string) line {
		path := filepath.Join(dir, name)
		contents := ReadFile(t, path)
		sum := fmt.Sprintf("%x", sha256.Sum256([]byte(contents)))
		return line{Kind: kind, File: path, Size: len(contents), SHA256: sum}
	}
	var got []line
	for text := range strings.Lines(ReadFile(t, o.Report)) {
		var l line
		Must(0, json.Unmarshal([]byte(text), &l))
		got = append(got, l)
	}
	first := filepath.Join(dir, "1.warc")
	Equal(t, "the report", got, []line{
		{Kind: "dropped", File: first, ID: "<urn:a>", URI: "http://a/a", Digest: Digest(page)},
		fileLine("input", dir, "1.warc"), fileLine("input", dir, "2.warc"),
		{Kind: "made-whole", File: first, Offset: len(a),
			ID: "<urn:b>", URI: "http://a/b", Digest: Digest(page), Original: "<urn:a>"},
		fileLine("output", out, "1.warc"), fileLine("output", out, "2.warc"),
	})
}

// TestAnInputThatChanges has a file grow, or fail, from its second reading on.
func TestAnInputThatChanges(t *testing.T) {
	before, cause := response("a", 1, "a")+response("b", 2, "b"), errors.New("disk on fire")
	for _, tc := range []struct {
		name, drop, after string
		want              error
	}{
		{"copied and grown", "none", before + response("none", 3, "c"), source.ErrChanged},
		{"rewritten and grown", "b", before + response("c", 3, "c"), source.ErrChanged},
		{"copied and failing", "none", "", cause},
		{"rewritten and failing", "b", "", cause},
	} {
		t.Run(tc.name, func(t *testing.T) {
			dir, out := t.TempDir(), t.TempDir()
			path, failure := WriteFile(t, dir, "a.warc", before), error(nil)
			open := func() (io.ReadCloser, error) {
				if failure != nil {
					return nil, failure
				}
				return os.Open(path)
			}
			change := func() error {
				if tc.after == "" {
					failure = cause
				}
				return os.WriteFile(path, []byte(tc.after), 0o666)
			}
			src := without(&source.Source{Files: []*source.File{{Name: "a.warc", Open: open}}}, tc.drop)
			o := convert.Options{Approve: change, Report: filepath.Join(out, "report")}
			_, err := o.Each(t.Context(), src, convert.Folder{Path: filepath.Join(out, "new")})
			wantError(t, "Each", err, tc.want)
			Equal(t, "the files", Files(out), []string(nil))
		})
	}
}
