package cdx_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-filesystems/warc/ext/cdx"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

func TestWriteAsCDXJIndexer(t *testing.T) {
	for _, path := range Must(filepath.Glob(Samples(t, "cdxj/*.cdxj"))) {
		name, post := strings.CutSuffix(strings.TrimSuffix(filepath.Base(path), ".cdxj"), ".post")
		archives := Must(filepath.Glob(Samples(t, "*/"+name)))
		Equal(t, name, indexOf(t, cdx.Options{Post: post}, archives...), ReadFile(t, path))
	}
}

func TestWriteAndMerge(t *testing.T) {
	dir := t.TempDir()
	record := Response("http://a/<é>\"😀 x", "text/html;x", "body")
	note := Record("metadata", "a: b", "WARC-Target-URI: http://a/", "Content-Type: application/warc-fields")
	archive := WriteFile(t, dir, "a b.warc", record+note)
	const head = `a)/<%c3%a9>"%f0%9f%98%80%20x 20260314092653 `
	length := len(record) - len("\r\n\r\n")
	cdxj := head + `{"url": "http://a/<\u00e9>\"\ud83d\ude00%20x", "mime": "text/html", "status": "200", ` +
		fmt.Sprintf(`"digest": "%s", "length": "%d", `, Digest("body"), length) +
		`"offset": "0", "filename": "a b.warc"}` + "\n"
	cdx11 := " CDX N b a m s k r M S V g\n" + head +
		fmt.Sprintf("http://a/<é>\"😀%%20x text/html 200 %s - - %d 0 a%%20b.warc\n", Digest("body")[5:], length)

	inputs := map[string]string{
		"the archive": archive, "a CDXJ": WriteFile(t, dir, "j", cdxj),
		"a gzip CDX": WriteFile(t, dir, "11", Gzip(cdx11)),
	}
	for name, input := range inputs {
		t.Run(name, func(t *testing.T) {
			Equal(t, "CDXJ", indexOf(t, cdx.Options{}, input, archive), cdxj)
			Equal(t, "CDX11", indexOf(t, cdx.Options{Format: cdx.CDX11}, input, archive), cdx11)
		})
	}
	Equal(t, "Domain", indexOf(t, cdx.Options{Format: cdx.Domain, Base: filepath.Dir(dir)}, archive),
		fmt.Sprintf("%s/a b.warc a 0 %d\n", filepath.Base(dir), len(record+note)))
}

func TestMergeKeepsOtherToolsKeys(t *testing.T) {
	input := `a)/x/ 2000 {"url":"http://a/x/","languages":"eng","n":[1],"offset":5,"filename":"f"}` + "\n"
	want := `a)/x 2000 {"url": "http://a/x/", "offset": "5", "filename": "f", "languages": "eng", "n": [1]}` + "\n"
	Equal(t, "under pywb's key", indexOf(t, cdx.Options{}, WriteFile(t, t.TempDir(), "i", input)), want)
}

func TestWriteFromPipes(t *testing.T) {
	record := Response("http://a/", "text/html", "body")
	lines := indexOf(t, cdx.Options{}, WriteFile(t, t.TempDir(), "pipe", record))
	inputs := map[string]string{"an archive": record, "an index": lines, "a gzip index": Gzip(lines)}
	for name, contents := range inputs {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			err := cdx.Options{}.Write(t.Context(), &source.Source{Files: []*source.File{pipeOf(contents)}}, &out)
			Equal(t, "error", err, nil)
			Equal(t, "index", out.String(), lines)
		})
	}
}

func TestWriteRefuses(t *testing.T) {
	record := Response("http://a/", "text/html", "body")
	archive := WriteFile(t, t.TempDir(), "a.warc", record)
	tests := []struct {
		name, other string
		want        error
	}{
		{"two files of one name", WriteFile(t, t.TempDir(), "a.warc", record), cdx.ErrSameName},
		{"a shared member", WriteFile(t, t.TempDir(), "whole", Gzip(record+record)), cdx.ErrSharedMember},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			err := cdx.Options{}.Write(t.Context(), sourceOf(archive, tt.other), io.Discard)
			if !errors.Is(err, tt.want) {
				t.Errorf("Write = %v, want %v", err, tt.want)
			}
		})
	}
}

func TestRedirectColumn(t *testing.T) {
	block := "HTTP/1.1 301 Moved\r\nLocation: http://b/x y\r\n\r\n"
	record := Record("response", block, "WARC-Target-URI: http://a/", "Content-Type: application/http")
	archive := WriteFile(t, t.TempDir(), "a", record)
	_, entry, _ := strings.Cut(indexOf(t, cdx.Options{Format: cdx.CDX11}, archive), "\n")
	Equal(t, "column r", strings.Fields(entry)[6], "http://b/x%20y")
	Equal(t, "in a CDXJ", strings.Contains(indexOf(t, cdx.Options{}, archive), "redirect"), false)
}

func TestBreaksInARCKeys(t *testing.T) {
	dir := t.TempDir()
	archive := WriteFile(t, dir, "a.arc", Filedesc+ARCRecord("http://a/x\ry z\t1", "HTTP/1.0 200 OK\r\n\r\n"))
	lines := indexOf(t, cdx.Options{}, archive)
	Equal(t, "key", strings.Fields(lines)[0], "a)/xy%20z1")
	c := collectionOf(t, WriteFile(t, dir, "i", lines))
	for _, url := range []string{"http://a/x\ry z\t1", "http://a/x%0Dy%20z%091"} {
		Equal(t, url, offsets(t, c, urls(url)), []int64{int64(len(Filedesc))})
	}
}

func TestPostPairsNeighbours(t *testing.T) {
	request := func(fields ...string) string {
		const block = "POST / HTTP/1.1\r\nContent-Type: application/x-www-form-urlencoded\r\n\r\nk=1"
		return Record("request", block, append(fields, "WARC-Target-URI: http://a/", "WARC-Record-ID: <urn:x:1>")...)
	}
	response := func(fields ...string) string {
		return Response("http://a/", "text/html", "", append(fields, "WARC-Record-ID: <urn:x:2>")...)
	}
	const post = "a)/?__wb_method=post&k=1"
	tests := []struct{ name, archive, want string }{
		{"the request first", request() + response("WARC-Concurrent-To: <urn:x:1>"), post},
		{"the response first", response() + request("WARC-Concurrent-To: <urn:x:2>"), post},
		{"a link forwards", request("WARC-Concurrent-To: <urn:x:2>") + response(), post},
		{"no link", request() + response(), "a)/"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			lines := indexOf(t, cdx.Options{Post: true}, WriteFile(t, t.TempDir(), "a", tt.archive))
			Equal(t, "key", strings.Fields(lines)[0], tt.want)
		})
	}
}

func crawlFile(t *testing.T) string {
	return WriteFile(t, t.TempDir(), "a.warc", join(Crawl(rand.New(rand.NewPCG(1, 1)), 500, 9)))
}

func TestSortingOnDisk(t *testing.T) {
	archive := crawlFile(t)
	want := indexOf(t, cdx.Options{}, archive)
	lines := slices.Collect(strings.Lines(want))
	Equal(t, "lines", len(lines), 500)
	Equal(t, "sorted", slices.IsSorted(lines), true)
	Equal(t, "on disk, without repeats", indexOf(t, cdx.Options{Memory: 5000}, archive, archive), want)
}

func TestWriteZipNum(t *testing.T) {
	archive, dir := crawlFile(t), filepath.Join(t.TempDir(), "new")
	want := indexOf(t, cdx.Options{}, archive)
	o := cdx.Options{Format: cdx.ZipNum, BlockLines: 30, ShardSize: 4000}
	Equal(t, "WriteFile", o.WriteFile(t.Context(), sourceOf(archive), dir), nil)

	summary := filepath.Join(dir, "cluster.idx")
	locations := ReadFile(t, filepath.Join(dir, "cluster.loc"))
	var all strings.Builder
	for i, line := range slices.Collect(strings.Lines(ReadFile(t, summary))) {
		var shard string
		var offset, length, number int
		head, rest, _ := strings.Cut(line, "\t")
		Must(fmt.Sscanf(rest, "%s\t%d\t%d\t%d\n", &shard, &offset, &length, &number))
		block := Gunzip(ReadFile(t, filepath.Join(dir, shard))[offset:][:length])
		Equal(t, "number", number, i+1)
		Equal(t, "the block starts with "+head, strings.HasPrefix(block, head+" {"), true)
		Equal(t, shard+" in the .loc", strings.Contains(locations, shard+"\t"+shard+"\n"), true)
		all.WriteString(block)
	}
	Equal(t, "the blocks", all.String(), want)
	Equal(t, "several shards", len(Files(dir)) > 4, true)

	if err := o.WriteFile(t.Context(), sourceOf(archive), dir); !errors.Is(err, fs.ErrExist) {
		t.Errorf("WriteFile without Force = %v, want fs.ErrExist", err)
	}
	o = cdx.Options{Format: cdx.ZipNum, Force: true}
	Equal(t, "merged into itself", o.WriteFile(t.Context(), sourceOf(summary, archive), dir), nil)
	Equal(t, "files", Files(dir), []string{"cdx-00000.gz", "cluster.idx", "cluster.loc"})
	Equal(t, "as CDXJ", indexOf(t, cdx.Options{}, summary), want)
}

func TestWriteFileIsWholeOrNothing(t *testing.T) {
	for _, format := range []cdx.Format{cdx.CDXJ, cdx.ZipNum} {
		t.Run(string(format), func(t *testing.T) {
			dir := t.TempDir()
			src := sourceOf(crawlFile(t), "missing.warc")
			src.OnFailure = func(*source.Error) {}
			err := cdx.Options{Format: format}.WriteFile(t.Context(), src, filepath.Join(dir, "out"))
			if !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("WriteFile = %v, want fs.ErrNotExist", err)
			}
			Equal(t, "files left", len(Files(dir)), 0)
		})
	}
}

func TestWriteFileSparesArchives(t *testing.T) {
	archive := crawlFile(t)
	err := cdx.Options{Force: true}.WriteFile(t.Context(), sourceOf(archive), archive)
	if !errors.Is(err, source.ErrIsInput) {
		t.Errorf("WriteFile = %v, want source.ErrIsInput", err)
	}
}
