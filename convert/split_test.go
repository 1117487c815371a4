package convert_test

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/crawl"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// pairs returns captures of growing size on three hosts, each a request and a response.
func pairs(n int) (captures []string) {
	for i := range n {
		id, uri := fmt.Sprintf("<urn:x:%d>", i), fmt.Sprintf("http://host%d.example/%d", i%3, i)
		request := Record("request", "GET / HTTP/1.1\r\n\r\n", "WARC-Target-URI: "+uri, "WARC-Record-ID: "+id)
		answer := Response(uri, "text/html", strings.Repeat("x", 100*i), "WARC-Concurrent-To: "+id)
		captures = append(captures, request+answer)
	}
	return captures
}

func TestMaxSize(t *testing.T) {
	const maxSize = 4000
	dir, warcinfo, captures := t.TempDir(), Record("warcinfo", "software: test\r\n"), pairs(40)
	src := piped(warcinfo + strings.Join(captures, ""))
	Must(convert.Options{MaxSize: maxSize, Verify: true}.ToWARC(t.Context(), src, filepath.Join(dir, "a.b.warc")))
	want, name := tree{}, ""
	for _, capture := range captures {
		if name == "" || len(want[name]+capture) > maxSize {
			name = fmt.Sprintf("a.b--%04d.warc", len(want))
			want[name] = warcinfo
		}
		want[name] += capture
	}
	Equal(t, "the folder", treeOf(t, dir), want)
}

func TestEachPieceHasTheWarcinfoOfItsRecords(t *testing.T) {
	warcinfo := func(name string) string { return Record("warcinfo", "", "WARC-Record-ID: <urn:"+name+">") }
	capture := func(name, host string, fields ...string) string {
		return Resource("http://"+host+"/", page, append(fields, "WARC-Record-ID: <urn:"+name+">")...)
	}
	inputs := []string{
		warcinfo("I") + capture("a", "one") + warcinfo("J") + capture("b", "two") +
			capture("c", "one", "WARC-Warcinfo-ID: <urn:I>"),
		capture("d", "two"),
		warcinfo("J") + capture("e", "three") + warcinfo("K"),
	}
	for _, tc := range []struct {
		name    string
		options convert.Options
		want    []string
	}{
		{"a capture in each", convert.Options{MaxSize: 2500}, []string{"I a", "J b", "I c", "d", "J e K"}},
		{"two in each", convert.Options{MaxSize: 5000}, []string{"I a J b", "I c d", "J e K"}},
		{"by domain", convert.Options{MaxSize: 5000, ByDomain: true}, []string{"I J K a c", "J b d", "J e"}},
		{"by domain, a capture in each", convert.Options{MaxSize: 2900, ByDomain: true},
			[]string{"I J K a", "I c", "J b", "d", "J e"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			tc.options.Verify = true
			result, _ := toWARC(t, tc.options, piped(inputs...))
			var got []string
			for _, path := range result.Files {
				if filepath.Ext(path) != ".idx" {
					got = append(got, outline(t, path))
				}
			}
			Equal(t, "the pieces", got, tc.want)
		})
	}
}

func TestByDomain(t *testing.T) {
	dir, captures := t.TempDir(), pairs(30)
	want, got := map[string]string{}, map[string]string{}
	for i, capture := range captures {
		want[fmt.Sprintf("host%d.example", i%3)] += capture
	}
	src := piped(Record("warcinfo", "") + strings.Join(captures, ""))
	o := convert.Options{Packer: storer{}, ByDomain: true, MaxSize: 50_000}
	result := Must(o.ToWARC(t.Context(), src, filepath.Join(dir, "x.warc.gz")))
	for text := range strings.Lines(ReadFile(t, filepath.Join(dir, "x.idx"))) {
		l := Must(crawl.ParseLine(text))
		got[l.Domain] = Gunzip(ReadFile(t, filepath.Join(dir, l.File))[l.Offset:][:l.Length])
	}
	Equal(t, "the ranges", got, want)
	Equal(t, "the files", Files(dir), []string{"x--0000.warc.gz", "x--0001.warc.gz", "x.idx"})
	Equal(t, "the first of Files", filepath.Base(result.Files[0]), "x--0000.warc.gz")
}

func TestAnEarlierOutputDoesNotPassForAPartOfTheNewOne(t *testing.T) {
	archive := strings.Join(pairs(3), "")
	for _, tc := range []struct {
		name    string
		older   tree
		isStale bool
	}{
		{"a higher number", tree{"p--0001.warc": "old"}, true},
		{"a higher number after a gap", tree{"p--0007.warc": "old"}, true},
		{"an index", tree{"p.idx": "p--0000.warc host0.example 0 9\n"}, true},
		{"the index of another output", tree{"p.idx": "p--0000.warc.gz host0.example 0 9\n"}, false},
		{"other names", tree{"p--0001.warc.gz": "old", "p--1.warc": "old", "pp--0001.warc": "old"}, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			dir := tc.older.write(t)
			out, want := filepath.Join(dir, "p.warc"), tc.older
			if tc.isStale {
				_, err := convert.Options{MaxSize: 1e6}.ToWARC(t.Context(), piped(archive), out)
				wantError(t, "without Force", err, fs.ErrExist)
				want = tree{}
			}
			Must(convert.Options{MaxSize: 1e6, Force: true}.ToWARC(t.Context(), piped(archive), out))
			want["p--0000.warc"] = archive
			Equal(t, "the folder", treeOf(t, dir), want)
		})
	}
}

func TestAnInputIsNeverRemovedAsAnEarlierPiece(t *testing.T) {
	older := tree{"p--0004.warc": pairs(1)[0]}
	dir := older.write(t)
	src := sourceOf(filepath.Join(dir, "p--0004.warc"))
	_, err := convert.Options{MaxSize: 1e6, Force: true}.ToWARC(t.Context(), src, filepath.Join(dir, "p.warc"))
	wantError(t, "ToWARC", err, source.ErrIsInput)
	Equal(t, "the folder", treeOf(t, dir), older)
}
