package cdx_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/ext/cdx"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

func index(t *testing.T, o cdx.Options, paths ...string) (string, error) {
	var out bytes.Buffer
	err := o.Write(t.Context(), &source.Source{Files: source.Files(paths...), Options: warc.Options{Lenient: true}}, &out)
	return out.String(), err
}

func TestKeys(t *testing.T) {
	for url, want := range map[string]string{
		"HTTPS://WWW3.Example.org:443/A/./b/../c/?Z=1&a=2#x": "org,example)/a/c?a=2&z=1",
		"example.org":                     "org,example)/",
		"http://example.org/%2525%20é":    "org,example)/%25%20%c3%a9",
		"http://example.org/?a-b=1&a=2":   "org,example)/?a=2&a-b=1",
		"http://0300.0.513/":              "1,2,0,192)/",
		"http://example.com%3Fa=b:c:d,0":  "http://example.com%3Fa=b:c:d,0",
		"http://example.net]example.net/": "http://example.net]example.net/",
		"http://a:b/c d":                  "http://a:b/c%20d",
	} {
		Equal(t, url, cdx.Key(url), want)
	}
}

func TestSamples(t *testing.T) {
	for _, row := range Table(t, "surt.tsv") {
		Equal(t, row[0], cdx.Key(row[0]), row[1])
	}
	for _, path := range Must(filepath.Glob(Samples(t, "cdxj/*.cdxj"))) {
		name, post := strings.CutSuffix(strings.TrimSuffix(filepath.Base(path), ".cdxj"), ".post")
		Equal(t, name, Must(index(t, cdx.Options{Post: post}, Must(filepath.Glob(Samples(t, "*/"+name)))...)), ReadFile(t, path))
	}
}

func TestLines(t *testing.T) {
	dir := t.TempDir()
	record := Response("http://a/<é>\"😀 x", "text/html;x", "body")
	path := WriteFile(t, dir, "a b.warc", record+Record("metadata", "a: b", "WARC-Target-URI: http://a/", "Content-Type: application/warc-fields"))
	key, length := `a)/<%c3%a9>"%f0%9f%98%80%20x 20260314092653 `, len(record)-4
	cdxj := fmt.Sprintf(`%s{"url": "http://a/<\u00e9>\"\ud83d\ude00%%20x", "mime": "text/html", "status": "200", "digest": "%s", "length": "%d", "offset": "0", "filename": "a b.warc"}`+"\n", key, Digest("body"), length)
	cdx11 := fmt.Sprintf(" CDX N b a m s k r M S V g\n%shttp://a/<é>\"😀%%20x text/html 200 %s - - %d 0 a%%20b.warc\n", key, Digest("body")[5:], length)
	for _, input := range []string{path, WriteFile(t, dir, "j", cdxj), WriteFile(t, dir, "11", Gzip(cdx11))} {
		Equal(t, "CDXJ", Must(index(t, cdx.Options{}, input, path)), cdxj)
		Equal(t, "CDX11", Must(index(t, cdx.Options{Format: cdx.CDX11}, input, path)), cdx11)
	}
	Equal(t, "domain", Must(index(t, cdx.Options{Format: cdx.Domain, Base: filepath.Dir(dir)}, path)),
		fmt.Sprintf("%s/a b.warc a 0 %d\n", filepath.Base(dir), len(ReadFile(t, path))))

	_, err := index(t, cdx.Options{}, path, WriteFile(t, t.TempDir(), "a b.warc", record))
	Equal(t, "same name", errors.Is(err, cdx.ErrSameName), true)
	_, err = index(t, cdx.Options{}, WriteFile(t, dir, "whole", Gzip(record+record)))
	Equal(t, "one member", errors.Is(err, cdx.ErrSharedMember), true)
}

func TestPostKeys(t *testing.T) {
	for request, want := range map[[2]string]string{
		{"application/x-www-form-urlencoded", "b=1+2&a=%41"}:                                                       "__wb_method=post&a=a&b=1%202",
		{"application/json", `{"a":[1,{"b":2.50},true],"c":null,"d":1e3}`}:                                         "__wb_method=post&a=1&a.2_=true&b=2.5&c=null&d=1000",
		{"multipart/form-data; boundary=x", "--x\r\nContent-Disposition: form-data; name=a\r\n\r\n1\r\n--x--\r\n"}: "__wb_method=post&a=1",
		{"text/plain", "abc"}: "__wb_method=post&__wb_post_data=ywjj",
	} {
		archive := Record("request", fmt.Sprintf("POST / HTTP/1.1\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s", request[0], len(request[1]), request[1]),
			"WARC-Target-URI: http://a/", "WARC-Record-ID: <urn:x:1>") + Response("http://a/", "text/html", "", "WARC-Concurrent-To: <urn:x:1>")
		key, _, _ := strings.Cut(Must(index(t, cdx.Options{Post: true}, WriteFile(t, t.TempDir(), "a", archive))), " ")
		Equal(t, request[0], key, "a)/?"+want)
	}
}

func TestSortingOnDisk(t *testing.T) {
	path := WriteFile(t, t.TempDir(), "a", strings.Join(Crawl(rand.New(rand.NewPCG(1, 1)), 500, 9), ""))
	want := Must(index(t, cdx.Options{}, path))
	lines := slices.Collect(strings.Lines(want))
	Equal(t, "in memory", []any{len(lines), slices.IsSorted(lines)}, []any{500, true})
	Equal(t, "on disk", Must(index(t, cdx.Options{Memory: 5000}, path, path)), want)
}

func bigIndex() (lines []string) {
	for i := range 30_000 {
		url := fmt.Sprintf("http://%s.example/%d", []string{"a", "sub.a", "a-b", "b"}[i%4], i/8)
		e := cdx.Entry{Key: cdx.Key(url), Timestamp: fmt.Sprint(2000+i%8, "0101000000"), URL: url, Filename: "f", Offset: int64(i)}
		lines = append(lines, string(e.Append(nil, cdx.CDXJ))+"\n")
	}
	slices.Sort(lines)
	return lines
}

func TestLookUps(t *testing.T) {
	lines := bigIndex()
	sorted, shuffled := strings.Join(lines, ""), slices.Clone(lines)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(lines), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	wget := " CDX a b a m s k r M V g u\n"
	_ = cdx.Index{File: &source.File{Name: WriteFile(t, t.TempDir(), "i", sorted)}}.All(t.Context(), func(e cdx.Entry) error {
		if e.Offset < 3000 || e.Offset%4 < 2 {
			lines[e.Offset] = fmt.Sprintf("%s %s %[1]s - - - - - %[3]d /my crawl/f <urn:x:1>\n", e.URL, e.Timestamp, e.Offset)
		} else {
			lines[e.Offset] = ""
		}
		return nil
	})
	moved := slices.Collect(strings.Lines(sorted))
	moved[0], moved[12345] = moved[12345], moved[0]
	for name, contents := range map[string]string{
		"sorted": sorted, "shuffled": strings.Join(shuffled, ""), "gzip": Gzip(sorted), "wget": wget + strings.Join(lines, ""),
		"from Windows": "\ufeff" + strings.ReplaceAll(sorted, "\n", "\r\n\r\n"), "one line moved": strings.Join(moved, ""),
		"joined": strings.Join(slices.Sorted(slices.Values(shuffled[:29_000])), "") + strings.Join(slices.Sorted(slices.Values(shuffled[29_000:])), ""),
	} {
		x := cdx.Index{File: &source.File{Name: WriteFile(t, t.TempDir(), "i", contents)}}
		n := 0
		count := func(cdx.Entry) error { n++; return nil }
		Equal(t, name+": domain", []any{x.Domain(t.Context(), "a.example", count), n}, []any{nil, 15_000})
		for url, offset := range map[string]int64{"https://www.a.example/0": 4, "b.example/99": 99*8 + 7, "sub.a.example/3749": 3749*8 + 5} {
			Equal(t, name+": "+url, Must(x.Closest(t.Context(), url, time.Date(2006, 1, 1, 0, 0, 0, 0, time.UTC))).Offset, offset)
		}
		_, err := x.Closest(t.Context(), "a.example/none", time.Now())
		Equal(t, name+": not there", errors.Is(err, fs.ErrNotExist), true)
	}
}

func TestLookUpReadsLittle(t *testing.T) {
	contents := strings.Join(bigIndex(), "")
	contents += strings.Repeat(`zz)/ 2000 {"url": "`+strings.Repeat("z", 200)+"\"}\n", 200_000)
	var sent atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "i.txt", time.Time{}, Counted(strings.NewReader(contents), &sent))
	}))
	defer server.Close()
	Must(cdx.Index{File: &source.File{Name: server.URL}, Sorted: true}.Closest(t.Context(), "b.example/99", time.Now()))
	Equal(t, fmt.Sprint(sent.Load(), " bytes are few"), sent.Load() < int64(len(contents)/10), true)
}

func FuzzKey(f *testing.F) {
	f.Add("http://u@www.bücher.example.:80/a/../(s(0123456789abcdef01234567))/%252e.aspx?sid=1&b#c")
	f.Fuzz(func(t *testing.T, url string) {
		if key := cdx.Key(url); key == "" || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r >= 0x7f }) {
			t.Errorf("Key(%q) = %q", url, key)
		}
	})
}

func FuzzIndex(f *testing.F) {
	f.Add(" CDX N b a m s k r M S V g\na)/ 2000 http://a/ - - - - - 1 2 f\n")
	f.Add(`a)/ 2000 {"url": "http://a/", "offset": 5}`)
	f.Fuzz(func(t *testing.T, contents string) {
		all := func(contents string) (entries []cdx.Entry, _ error) {
			file := &source.File{Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(contents)), nil }}
			err := cdx.Index{File: file}.All(t.Context(), func(e cdx.Entry) error { entries = append(entries, e); return nil })
			return entries, err
		}
		entries, _ := all(contents)
		for _, e := range entries {
			e.Key = cdx.Key("http://a/")
			again := Must(all(string(e.Append(nil, cdx.CDXJ))))
			Equal(t, "written again", []any{len(again), again[0].Offset, again[0].Length}, []any{1, e.Offset, e.Length})
		}
	})
}
