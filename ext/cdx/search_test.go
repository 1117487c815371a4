package cdx_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/cdx"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// asCDX rewrites largeIndex under a legend, by a format that is given the key, timestamp, URL and offset.
func asCDX(legend, format string) string {
	var lines []string
	for _, line := range largeIndex() {
		words := strings.Fields(strings.NewReplacer(`"`, "", ",\x20", " ").Replace(line))
		lines = append(lines, fmt.Sprintf(format, words[0], words[1], words[3], words[5]))
	}
	slices.Sort(lines)
	return legend + join(lines)
}

func asUTF16(text string) string {
	b := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		b = append(b, byte(unit), byte(unit>>8))
	}
	return string(b)
}

func TestEveryShapeOfIndexGivesOneAnswer(t *testing.T) {
	lines := largeIndex()
	sorted, mixed := join(lines), shuffled(lines)
	inOrder := func(lines []string) string { return join(slices.Sorted(slices.Values(lines))) }
	moved := slices.Clone(lines)
	moved[0], moved[12345] = moved[12345], moved[0]
	summary, shard := zipNumOf(lines, 3, commonCrawlLine)
	waczSummary, _ := zipNumOf(lines, 3, waczLine)
	tests := []struct {
		name, contents string
		scans          int // of the whole file, at most, in any number of searches
	}{
		{"sorted", sorted, 1},
		{"from Windows", "\ufeff" + strings.ReplaceAll(sorted, "\n", "\r\n\r\n"), 1},
		{"with comments, and no last LF", "# made by hand\n" + strings.TrimSuffix(sorted, "\n"), 1},
		{"CDX", asCDX(" CDX N b a m s k r M S V g\n", "%s %s %s - - - - - - %s f\n"), 1},
		{"CDX without a legend", asCDX("", "%s %s %s - - - - %s f\n"), 1},
		{"shuffled", join(mixed), 9},
		{"one line moved", join(moved), 9},
		{"joined", inOrder(mixed[:15_900]) + inOrder(mixed[15_900:]), 9},
		{"gzip", GzipLevel(0, sorted), 4},
		{"UTF-16", asUTF16(sorted), 4},
		{"wget's", asCDX(" CDX a b a m s k r M V g u\n", "%[3]s %[2]s %[3]s - - - - - %[4]s my crawl <urn:x:1>\n"), 9},
		{"ZipNum", summary, 0},
		{"ZipNum with a gzip summary", Gzip(summary), 0},
		{"a WACZ's", waczMeta + waczSummary, 0},
	}
	dir := t.TempDir()
	WriteFile(t, dir, "cdx-00000.gz", shard)
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			scans := 0
			c := collectionOf(t, WriteFile(t, dir, "index", tt.contents))
			c.Indexes[0].OnScan = func() { scans++ }
			Equal(t, "the first URL", offsets(t, c, urls("https://www.a.example/0")), []int64{0, 4})
			Equal(t, "the last URL", offsets(t, c, urls("b.example/999")), []int64{999*8 + 3, 999*8 + 7})
			Equal(t, "two URLs", offsets(t, c, urls("b.example/7", "sub.a.example/1")), []int64{9, 13, 59, 63})
			Equal(t, "no such URL", offsets(t, c, urls("a.example/none", "0.0", "zz.zz")), []int64(nil))
			Equal(t, "a domain", len(offsets(t, c, cdx.Query{Domains: []string{"a.example"}})), manyLines/2)
			Equal(t, "a prefix", len(offsets(t, c, cdx.Query{Prefixes: []string{"b.example/199"}})), 2*11)
			Equal(t, "a folder", len(offsets(t, c, cdx.Query{Prefixes: []string{"b.example/199/"}})), 2)
			between := cdx.Query{From: "example,b)/5 2007", To: "example,b)/50 20070101000000"}
			Equal(t, "a stretch", offsets(t, c, between), []int64{47, 403})
			for range 4 {
				Equal(t, "a later search", offsets(t, c, urls("a-b.example/1000")), []int64{8002, 8006})
			}
			if scans > tt.scans {
				t.Errorf("the index was read whole %d times, want at most %d", scans, tt.scans)
			}
		})
	}
}

func TestSearchMergesIndexes(t *testing.T) {
	dir, lines := t.TempDir(), largeIndex()
	var parts [3][]string
	for i, line := range lines {
		parts[i%3] = append(parts[i%3], line)
	}
	summary, shard := zipNumOf(parts[0], 500, commonCrawlLine)
	WriteFile(t, dir, "cdx-00000.gz", shard)
	c := collectionOf(t, WriteFile(t, dir, "zipnum", summary), WriteFile(t, dir, "sorted", join(parts[1])),
		WriteFile(t, dir, "unsorted", join(shuffled(parts[2]))), WriteFile(t, dir, "repeats", join(lines[:100])))

	var searches sync.WaitGroup
	searches.Go(func() {
		if err := c.Load(t.Context()); err != nil {
			t.Errorf("Load: %v", err)
		}
	})
	for range 3 {
		searches.Go(func() {
			entries, err := search(t, c, cdx.Query{})
			var got []string
			for _, e := range entries {
				got = append(got, string(e.Append(nil, cdx.CDXJ))+"\n")
			}
			if err != nil || !slices.Equal(got, lines) {
				t.Errorf("Search gave %d entries and %v, want the %d lines in order", len(got), err, len(lines))
			}
		})
	}
	searches.Wait()

	stop := errors.New("enough")
	if err := c.Search(t.Context(), cdx.Query{}, func(cdx.Entry) error { return stop }); err != stop {
		t.Errorf("Search = %v, want the caller's own error", err)
	}
}

func TestRequests(t *testing.T) {
	lines := largeIndex()
	small, shard := zipNumOf(lines, 100, commonCrawlLine)
	var filler strings.Builder
	for i := range 200_000 {
		fmt.Fprintf(&filler, "zz,%07d)/%s 2000\tcdx-00001.gz\t%d\t1\t1\n", i, strings.Repeat("z", 60), i)
	}
	files := map[string]string{
		"/small.idx": small, "/large.idx": small + filler.String(), "/cdx-00000.gz": shard, "/all.cdxj": join(lines),
	}
	tests := []struct {
		name           string
		requests, sent int64 // at most
	}{
		{"small.idx", 2, 64 << 10},
		{"large.idx", 11, 384 << 10},
		{"all.cdxj", 7, 384 << 10},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := serve(t, files)
			c := collectionOf(t, s.url+"/"+tt.name)
			c.Indexes[0].Sorted = true
			Equal(t, "offsets", offsets(t, c, urls("b.example/99")), []int64{795, 799})
			if requests, sent := s.requests.Load(), s.sent.Load(); requests > tt.requests || sent > tt.sent {
				t.Errorf("%d requests brought %d bytes, want at most %d and %d", requests, sent, tt.requests, tt.sent)
			}
		})
	}
	t.Run("a large summary is not read whole", func(t *testing.T) {
		c := collectionOf(t, serve(t, files).url+"/large.idx")
		err := c.Entries(t.Context(), func(capture.Entry) error { return nil })
		if !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("Entries = %v, want errors.ErrUnsupported", err)
		}
	})
	t.Run("a server without ranges", func(t *testing.T) {
		s := serve(t, files)
		s.ignoresRanges = true
		c := collectionOf(t, s.url+"/all.cdxj")
		c.Indexes[0].Sorted = true
		Equal(t, "offsets", offsets(t, c, urls("b.example/99")), []int64{795, 799})
	})
}

func TestShardsByLocFile(t *testing.T) {
	summary, shard := zipNumOf(largeIndex()[:10], 3, "%s\tpart-a\t%d\t%d\n")
	dir := t.TempDir()
	local := WriteFile(t, dir, "elsewhere.gz", shard)
	s := serve(t, map[string]string{
		"/a.summary": summary, "/a.loc": "part-a\tgone.gz\tdata/a.gz\n", "/data/a.gz": shard,
		"/b.summary": summary, "/b.loc": "part-a\t" + local + "\n",
	})
	WriteFile(t, dir, "c.loc", "part-a\tgone.gz\t"+s.url+"/data/a.gz\n")
	for _, name := range []string{s.url + "/a.summary", WriteFile(t, dir, "c.idx", summary)} {
		Equal(t, name, len(offsets(t, collectionOf(t, name), cdx.Query{})), 10)
	}
	if _, err := search(t, collectionOf(t, s.url+"/b.summary"), cdx.Query{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a server's .loc that names a local file gave %v, want fs.ErrNotExist", err)
	}
}

func TestBlocks(t *testing.T) {
	lines := []string{
		line("a)/", "2000", "http://a/", 0), line("b)/", "2000", "http://b/", 1), line("c)/", "2000", "http://c/", 2),
	}
	summary, _ := zipNumOf(lines, 1, commonCrawlLine)
	c := collectionOf(t, WriteFile(t, t.TempDir(), "i", summary))
	Equal(t, "Blocks", Must(c.Blocks(t.Context(), cdx.Query{From: "b)/", To: "b)0"})), []string{"a)/ 2000", "b)/ 2000"})
}

func TestOtherToolsLines(t *testing.T) {
	const sum = "3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ"
	tests := []struct {
		name, contents, url string
		want                [3]string // key, timestamp and digest
	}{
		{"numbers and a bare digest", `a)/ 2000 {"url":"http://a/","digest":"` + sum + `","offset":0,"filename":"f"}`,
			"a", [3]string{"a)/", "2000", "sha1:" + sum}},
		{"Unix time", " CDX a b k V g\nhttp://a/ 1709287200 - 0 f", "a", [3]string{"a)/", "20240301100000", ""}},
		{"a plain URL as the key", "e.example/Go_(game) 2000 http://e.example/Go_(game) - - - - 0 f",
			"e.example/Go_(game)", [3]string{"example,e)/go_(game)", "2000", ""}},
		{"a closing slash", line("a)/x/", "2000", "http://a/x/", 0), "a/x", [3]string{"a)/x", "2000", ""}},
		{"www in a CDXJ's key", line("b,a,www)/", "2000", "http://www.a.b/", 0), "a.b", [3]string{"b,a)/", "2000", ""}},
		{"www in a CDX's key", "b,a,www)/ 2000 http://www.a.b/ - - - - 0 f", "a.b", [3]string{"b,a)/", "2000", ""}},
		{"a raw key", line("urn:text:http://a/B", "2000", "urn:text:http://a/B", 0),
			"urn:text:http://a/B", [3]string{"urn:text:http://a/b", "2000", ""}},
		{"a POST key", line("a)/x?0=1&__wb_method=post&z=1", "2000", "http://a/x?z=1", 0),
			"a/x?z=1", [3]string{"a)/x?0=1&__wb_method=post&z=1", "2000", ""}},
	}
	for _, tt := range tests {
		check := func(t *testing.T, c *cdx.Collection) {
			entries, err := search(t, c, urls(tt.url))
			if err != nil || len(entries) != 1 {
				t.Fatalf("Search gave %d entries and %v, want one", len(entries), err)
			}
			Equal(t, "entry", [3]string{entries[0].Key, entries[0].Timestamp, entries[0].Digest}, tt.want)
		}
		t.Run(tt.name, func(t *testing.T) { check(t, collectionOf(t, WriteFile(t, t.TempDir(), "i", tt.contents))) })
		if !strings.HasSuffix(tt.contents, "}\n") {
			continue
		}
		t.Run(tt.name+" in ZipNum", func(t *testing.T) {
			dir := t.TempDir()
			summary, shard := zipNumOf([]string{line("0)/", "2000", "http://0/", 1), tt.contents}, 1, commonCrawlLine)
			WriteFile(t, dir, "cdx-00000.gz", shard)
			check(t, collectionOf(t, WriteFile(t, dir, "i", summary)))
		})
	}
}

func TestFields(t *testing.T) {
	contents := `a)/ 2000 {"url":"http://a/","languages":"zho,\u0065ng","n":{"x": "}"},"offset":5,"filename":"f"}`
	e := Must(search(t, collectionOf(t, WriteFile(t, t.TempDir(), "i", contents)), cdx.Query{}))[0]
	want := map[string]string{
		"url": "http://a/", "languages": "zho,eng", "n": `{"x": "}"}`, "offset": "5", "filename": "f",
	}
	Equal(t, "Fields", maps.Collect(e.Fields()), want)
	_, ok := e.Field("charset")
	Equal(t, "has a charset", ok, false)
}

func TestBadIndexes(t *testing.T) {
	lines := largeIndex()
	with := func(bad string) string { return join(lines[:9000]) + bad + join(lines[9000:]) }
	key := strings.Fields(lines[9000])[0]
	url := strings.Trim(strings.Fields(lines[9000])[3], `",`)
	summary, shard := zipNumOf([]string{lines[9000], key + " 2099 {\n"}, 2, commonCrawlLine)
	tests := []struct {
		name, contents string
		sorted         bool
		want           string
	}{
		{"garbage", with("garbage\n"), false, "line 9001: "},
		{"a cut line of another URL", with(lines[0][:40] + "\n"), false, "line 9001: "},
		{"a cut line that the next has joined", with(lines[0][:40]), false, "line 9001: "},
		{"NULs in place of a line", with(strings.Repeat("\x00", 99)), false, "line 9001: "},
		{"NULs from inside a line on", with(lines[0][:16] + strings.Repeat("\x00", 99)), false, "line 9001: "},
		{"a bad offset", with(key + ` 2000 {"offset": "x"}` + "\n"), false, `line 9001: `},
		{"a bad line in a search by halves", with(key + " 2000 {\n"), true, "line 9001: "},
		{"no file name", "\n" + key + ` 2000 {"offset": "0"}`, false, "line 2: the line for"},
		{"a name that leads outside", key + ` 2000 {"offset": "0", "filename": "../f"}`, false, "line 1: file name"},
		{"CR alone", strings.ReplaceAll(join(lines[:3]), "\n", "\r"), false, "not in CR alone"},
		{"an endless line", strings.Repeat("x", 9<<20), false, "line 1: longer than the limit"},
		{"cut gzip", Gzip(join(lines[:100]))[:300], false, "unexpected EOF"},
		{"nothing", "", false, "the index is empty"},
		{"a bad line in a block", summary, false, `offset 0 of "cdx-00000.gz": line 2: `},
		{"a bad line in a summary", summary + "zz\n", false, "line 2: "},
		{"a block past the end", key + " 2000\tcdx-00000.gz\t0\t9999\n", false, "cdx-00000.gz"},
		{"a shard outside", key + " 2000\t../cdx-00000.gz\t0\t9\n", false, "leads outside"},
		{"vouched for in vain", join(shuffled(lines)), true, cdx.ErrUnsorted.Error()},
	}
	dir := t.TempDir()
	WriteFile(t, dir, "cdx-00000.gz", shard)
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			c := collectionOf(t, WriteFile(t, dir, "bad.index", tt.contents))
			c.Indexes[0].Sorted = tt.sorted
			_, err := search(t, c, urls(url))
			wantError(t, err, "bad.index: ", tt.want)
		})
	}
}

func TestChangedIndex(t *testing.T) {
	dir := t.TempDir()
	c := collectionOf(t, WriteFile(t, dir, "i", join(largeIndex())))
	Equal(t, "Load", c.Load(t.Context()), nil)
	WriteFile(t, dir, "i", join(largeIndex())+largeIndex()[0])
	_, err := search(t, c, urls("a.example/0"))
	wantError(t, err, "has changed")
}

func TestOnScanIsForLookUps(t *testing.T) {
	contents := join(largeIndex())
	var sizes []int64
	c := collectionOf(t, WriteFile(t, t.TempDir(), "i", contents))
	c.OnScan = func(_ *source.File, size int64) { sizes = append(sizes, size) }
	offsets(t, c, urls("a.example/0"))
	offsets(t, c, urls("a.example/1"))
	Equal(t, "Locate", c.Locate(t.Context(), cdx.Query{}, func(cdx.Entry) error { return nil }), nil)
	Equal(t, "sizes", sizes, []int64{int64(len(contents))})
}

func TestClosest(t *testing.T) {
	contents := line("a)/", "20000105000000", "http://a/", 3) + line("a)/", "20000105000000", "http://a/", 2) +
		line("a)/", "20000101000000", "http://a/", 1)
	x := cdx.Index{File: pipeOf(contents)}
	for day, want := range map[int]int64{2: 1, 3: 3, 9: 3} {
		at := time.Date(2000, 1, day, 0, 0, 0, 0, time.UTC)
		Equal(t, fmt.Sprint("closest to day ", day), Must(x.Closest(t.Context(), "a", at)).Offset, want)
	}
	if _, err := x.Closest(t.Context(), "b", time.Now()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Closest of a URL that is not there = %v, want fs.ErrNotExist", err)
	}
}

func TestArchiveNames(t *testing.T) {
	dir, other := t.TempDir(), t.TempDir()
	entry := func(name string) string {
		return fmt.Sprintf(`a)/ 2000 {"url": "http://a/", "offset": "0", "filename": %q}`+"\n", name)
	}
	member := &source.File{Name: filepath.Join(dir, "x.wacz") + "/archive/a.warc"}
	lister := func(_ context.Context, f *source.File) ([]*source.File, error) {
		if f.Base() != "x.wacz" {
			return nil, fmt.Errorf("the Lister was asked about %s", f)
		}
		return []*source.File{member}, nil
	}
	in := filepath.Join
	tests := []struct {
		name, contents string
		base           string
		given, want    []string
	}{
		{"beside the index, once each", entry("b") + entry("a") + entry("./a"), "", nil,
			[]string{in(dir, "a"), in(dir, "b")}},
		{"under a base", entry("x/a"), "https://host/root", nil, []string{"https://host/root/x/a"}},
		{"an absolute name", entry("/data/a"), other, nil, []string{in(other, "a")}},
		{"only those given", entry("a") + entry("b"), "", []string{in(dir, "b")}, []string{in(dir, "b")}},
		{"moved copies, in their order", entry("x/a") + entry("y/a"), "",
			[]string{in(other, "y/a"), in(other, "x/a")}, []string{in(other, "y/a"), in(other, "x/a")}},
		{"a member of a package", entry("x.wacz/archive/a.warc"), "", nil, []string{member.Name}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			c := collectionOf(t, WriteFile(t, dir, "i", tt.contents))
			c.Base, c.Files = tt.base, source.Files(tt.given...)
			c.Resolver = &source.Resolver{Listers: []source.Lister{lister}}
			var files []*source.File
			var names []string
			for _, e := range Must(search(t, c, cdx.Query{})) {
				files, names = append(files, e.File), append(names, e.File.Name)
			}
			Equal(t, "names", names, tt.want)
			Equal(t, "Archives has the same Files", slices.Equal(Must(c.Archives(t.Context())), files), true)
			if names[0] == member.Name && files[0] != member {
				t.Error("the File is not the one that the Lister gave")
			}
		})
	}
	t.Run("a copy of either", func(t *testing.T) {
		c := collectionOf(t, WriteFile(t, dir, "i", entry("x/a")+entry("y/a")))
		c.Files = source.Files(in(other, "a"))
		_, err := search(t, c, cdx.Query{})
		wantError(t, err, "line 2: ", "may be a copy of")
	})
}
