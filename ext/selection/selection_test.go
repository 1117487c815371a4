package selection_test

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/selection"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

func id(n int) string { return fmt.Sprintf("WARC-Record-ID: <urn:x:%d>", n) }

var records = []string{
	Record("warcinfo", "", id(0)),
	Record("request", "GET / HTTP/1.1\r\n\r\n", id(1), "WARC-Target-URI: http://a.org/",
		"WARC-Date: 2018-12-31T23:59:59Z"),
	Response("http://a.org/", "text/html", "old", id(2), "WARC-Concurrent-To: <urn:x:1>",
		"WARC-Date: 2018-12-31T23:59:59Z"),
	Response("https://www.a.org/", "Text/HTML; charset=x", "new", id(3), "WARC-Date: 2019-12-31T23:59:59.5Z"),
	Record("metadata", "", id(4), "WARC-Concurrent-To: <urn:x:3>"),
	strings.Replace(Response("http://img.a.org/x.png", "image/png", "", id(5), "WARC-Date: 2020"),
		"200 OK", "404 No", 1),
	Response("http://xn--bcher-kva.example/", "image/svg+xml", "", id(6)),
	Response("http://nota.org/", "text/plain", "", id(7)),
}

// pick returns the numbers of the selected records, and a question mark if one was missing.
func pick(t *testing.T, s selection.Selection, names ...string) (got string) {
	src := &source.Source{Files: source.Files(names...)}
	outcome := Must(s.Apply(t.Context(), src))
	Must(0, src.Each(t.Context(), func(rec *source.Record) error {
		got += rec.RecordID()[7:8]
		return nil
	}))
	if errors.Is(outcome.Missing(), selection.ErrNotFound) {
		got += "?"
	}
	return got
}

func list(values ...string) []string { return values }

func TestSelections(t *testing.T) {
	dir := t.TempDir()
	path := WriteFile(t, dir, "a.warc.gz", Gzip(records...))
	indexes := map[cdx.Format]string{}
	for _, format := range []cdx.Format{cdx.CDXJ, cdx.CDX11, cdx.Domain} {
		f := Must(os.Create(filepath.Join(dir, string(format))))
		Must(0, cdx.Options{Format: format}.Write(t.Context(), &source.Source{Files: source.Files(path)}, f))
		Must(0, f.Close())
		indexes[format] = f.Name()
	}
	third := int64(len(Gzip(records[:3]...)))
	type S = selection.Selection
	for _, tc := range []struct {
		s               S
		want, fromIndex string
	}{
		{S{}, "01234567", "23567"},
		{S{Records: []int{3, 1, 9}}, "13?", ""},
		{S{IDs: list("urn:x:2", "<urn:x:4>")}, "24", ""},
		{S{Types: list("Request", "warcinfo")}, "01", ""},
		{S{Ranges: []source.Range{{Offset: third}}}, "3", "3"},
		{S{Ranges: []source.Range{{Offset: third, Length: int64(len(Gzip(records[3:6]...)))}, {Offset: third}}},
			"345", "35"},
		{S{Ranges: []source.Range{{Offset: third}}, Invert: true}, "0124567", ""},
		{S{URLs: list("a.org")}, "123", "23"},
		{S{URLs: list("a.org/none")}, "?", "?"},
		{S{URLs: list("a.org"), At: "2017"}, "2", "2"},
		{S{URLs: list("a.org", "nota.org"), At: "20191001"}, "37", "37"},
		{S{URLs: list("https://a.org"), One: true}, "3", "3"},
		{S{URLs: list("http://a.org/"), One: true}, "2", "2"},
		{S{Domains: list("A.org")}, "1235", "235"},
		{S{Domains: list("www.a.org", "bücher.example")}, "36", "36"},
		{S{Matches: list(`\.png$`, "^https")}, "35", "35"},
		{S{Statuses: list("4xx")}, "5", "5"},
		{S{Statuses: list("200"), MediaTypes: list("image/*", "text/html")}, "236", "236"},
		{S{From: "2019-06", To: "2019"}, "3", "3"},
		{S{To: "2018-12-31"}, "12", "2"},
		{S{Domains: list("a.org"), Invert: true}, "0467", ""},
		{S{MediaTypes: list("text/html"), Captures: true}, "01234", "01234"},
		{S{MediaTypes: list("text/html"), Captures: true, Invert: true}, "0567", "0567"},
		{S{MediaTypes: list("text/html"), Captures: true, Types: list("response")}, "23", "23"},
	} {
		Equal(t, fmt.Sprintf("%+v", tc.s), pick(t, tc.s, path), tc.want)
		for format, index := range indexes {
			tc.s.Indexes = list(index)
			if want := tc.fromIndex; want != "" && (format != cdx.Domain || want == tc.want) {
				Equal(t, fmt.Sprintf("%+v", tc.s), pick(t, tc.s), want)
			}
		}
	}
	Equal(t, "an .idx has the requests too", pick(t, S{Domains: list("a.org"), Indexes: list(indexes[cdx.Domain])}),
		"1235")

	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	defer server.Close()
	remote := S{URLs: list("https://a.org"), One: true, Indexes: list(indexes[cdx.CDXJ]), Base: server.URL}
	Equal(t, "over HTTP", pick(t, remote), "3")
	Equal(t, "requests for that", requests.Load(), int32(1))
	Equal(t, "the index over HTTP too", pick(t, S{URLs: list("nota.org"), Indexes: list(server.URL + "/cdxj")}), "7")
}

func writeIndex(t *testing.T, o cdx.Options, dir string, archives ...string) string {
	var index strings.Builder
	Must(0, o.Write(t.Context(), &source.Source{Files: source.Files(archives...)}, &index))
	return WriteFile(t, dir, "index", index.String())
}

func TestAnIndexGivesWhatReadingDoes(t *testing.T) {
	dir := t.TempDir()
	path := WriteFile(t, dir, "a%20b.warc", Response("http://h/a", "image/png", "", id(0))+
		Record("metadata", "", id(1), "WARC-Target-URI: http://h/a", "Content-Type: text/anvl")+
		Record("metadata", "", id(2), "WARC-Target-URI: http://h/note", "Content-Type: text/anvl")+
		Resource("http://h/caf\xe9", "", id(3))+Resource("http://h/a b", "", id(4))+Resource("dns:h", "", id(5))+
		Resource("dns:Sub.h.", "", id(6))+Resource("dns:hh", "", id(7)))
	for _, format := range []cdx.Format{cdx.CDXJ, cdx.CDX11} {
		index := writeIndex(t, cdx.Options{Format: format}, dir, path)
		for want, s := range map[string]selection.Selection{
			"0": {URLs: list("h/a"), One: true}, "?": {URLs: list("h/note"), One: true},
			"3": {URLs: list("h/café")}, "4": {Matches: list("a b")}, "0123456": {Domains: list("h")},
		} {
			Equal(t, "by reading", pick(t, s, path), want)
			s.Indexes = list(index)
			Equal(t, "by the index", pick(t, s), want)
		}
	}
}

func TestAnIndexChoosesAsReadingDoes(t *testing.T) {
	dir := t.TempDir()
	capture := func(n int, path, second string) string {
		return Response("http://h/"+path, "text/plain", "", id(n), "WARC-Date: 2020-01-01T00:00:"+second+"Z",
			"WARC-Payload-Digest: "+Digest(""))
	}
	path := WriteFile(t, dir, "a.warc", capture(0, "a", "01.1")+capture(1, "a", "01.9")+capture(2, "a", "01.5")+
		capture(3, "a b", "01")+capture(4, "a%20b", "02")+capture(5, "c d", "02")+capture(6, "c%20d", "01")+
		capture(7, "é", "01")+capture(8, "\xe9", "02"))
	index := writeIndex(t, cdx.Options{}, dir, path)
	for url, want := range map[string]string{"a": "1", "a b": "3", "a%20b": "4", "c d": "5", "c%20d": "6", "é": "7",
		"\xe9": "8"} {
		s := selection.Selection{URLs: list("h/" + url), One: true}
		byReading := pick(t, s, path)
		s.Indexes = list(index)
		Equal(t, url, list(byReading, pick(t, s)), list(want, want))
	}
	a, b := WriteFile(t, dir, "a", capture(0, "z", "01")), WriteFile(t, dir, "b", capture(1, "z", "01"))
	s := selection.Selection{URLs: list("h/z"), One: true, Indexes: list(writeIndex(t, cdx.Options{}, dir, a, b))}
	Equal(t, "of twins, the last", list(pick(t, s), pick(t, s, a, b), pick(t, s, b, a)), list("1", "1", "0"))
}

func TestArchivesOfOneName(t *testing.T) {
	dir, moved := t.TempDir(), t.TempDir()
	var here, there []string
	for i, name := range list("a", "b") {
		Must(0, errors.Join(os.Mkdir(filepath.Join(dir, name), 0o777), os.Mkdir(filepath.Join(moved, name), 0o777)))
		here = append(here, WriteFile(t, dir, name+"/x.warc", Resource("http://"+name, name, id(i))))
		there = append(there, WriteFile(t, moved, name+"/x.warc", Resource("http://"+name, name, id(i))))
	}
	s := selection.Selection{URLs: list("b"), Indexes: list(writeIndex(t, cdx.Options{Base: dir}, dir, here...))}
	t.Chdir(dir)
	Equal(t, "found", []string{pick(t, s, "a/x.warc", "b/x.warc"), pick(t, s, there...), pick(t, s, here[0])},
		list("1", "1", "?"))

	s.URLs, s.Indexes = nil, list(WriteFile(t, t.TempDir(), "index", ReadFile(t, s.Indexes[0])))
	_, err := s.Apply(t.Context(), &source.Source{Files: source.Files(there[0])})
	Equal(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), `a copy of "a/x.warc" or of "b/x.warc"`), true)
}

func TestRevisitsCostLinearTime(t *testing.T) {
	const n = 200
	var originals, revisits []string
	for i := range n {
		digest := "WARC-Payload-Digest: " + Digest(fmt.Sprint(i))
		originals = append(originals, Response(fmt.Sprint("http://a/", i), "text/plain", fmt.Sprint(i), digest))
		revisits = append(revisits, Record("revisit", "", fmt.Sprint("WARC-Target-URI: http://b/", i), digest))
	}
	for _, format := range []cdx.Format{cdx.CDXJ, cdx.Domain} {
		dir, served := t.TempDir(), new(atomic.Int64)
		archive := strings.Join(originals, "") + strings.Join(revisits, "")
		writeIndex(t, cdx.Options{Format: format}, dir, WriteFile(t, dir, "a.warc", archive))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "", time.Time{},
				Counted(strings.NewReader(ReadFile(t, filepath.Join(dir, r.URL.Path))), served))
		}))
		defer server.Close()
		src, found := new(source.Source), 0
		outcome := Must(selection.Selection{Domains: list("b"),
			Indexes: list(server.URL + "/index")}.Apply(t.Context(), src))
		uriOfOriginal := func(d *capture.Document) (string, error) { return d.Original.TargetURI(), nil }
		Must(0, capture.Map(t.Context(), outcome.Collection(), uriOfOriginal, func(uri string) error {
			Equal(t, "original", uri, fmt.Sprint("http://a/", found))
			found++
			return nil
		}))
		Equal(t, "originals found", found, n)
		if most := 20 * int64(len(archive)); served.Load() > most {
			t.Errorf("%s: %d bytes were served, want at most %d", format, served.Load(), most)
		}
	}
}

func TestMalformedValues(t *testing.T) {
	for _, s := range []selection.Selection{{From: "01/02/2019"}, {To: "2019-13"}, {At: "2019"},
		{Statuses: list("ok")}, {MediaTypes: list("html")}, {Matches: list("(")}, {Domains: list("")}} {
		Equal(t, fmt.Sprintf("%+v is refused", s), s.Validate() != nil, true)
	}
}

func TestUnreadableIndexIsNotAMiss(t *testing.T) {
	for contents, cause := range map[string]string{" CDX N b\ra)/ 2000\r": "CR alone", "": "empty",
		"some notes\n": "not a line"} {
		_, err := selection.Selection{URLs: list("a"),
			Indexes: list(WriteFile(t, t.TempDir(), "index", contents))}.Apply(t.Context(), new(source.Source))
		Equal(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), cause), true)
	}
}

func TestListsAsEditorsSaveThem(t *testing.T) {
	utf16 := "\xff\xfea\x00\r\x00\n\x00b\x00 \x00c\x00"
	for _, contents := range []string{"a\nb c\n", "\ufeffa \r\n\r\n# note\r\n\"b c\"", Gzip("a\nb c"), utf16} {
		got := Must(selection.List(t.Context(), &source.File{Name: WriteFile(t, t.TempDir(), "list", contents)},
			"http://h/base"))
		Equal(t, contents, got, list("http://h/base/a", "http://h/base/b%20c"))
	}
}

func TestAnyCopyOfAnOriginalWillDo(t *testing.T) {
	dir, digest := t.TempDir(), "WARC-Payload-Digest: "+Digest("x")
	original := func(n int) string { return Response("http://a/", "text/plain", "x", digest, id(n)) }
	revisit := WriteFile(t, dir, "revisit", Record("revisit", "", "WARC-Target-URI: http://b/", digest))
	sound, gone := WriteFile(t, dir, "1", original(1)), WriteFile(t, dir, "2", original(2))
	corrupt := WriteFile(t, dir, "3", strings.Replace(GzipLevel(0, original(3)+original(4)), "200 OK", "200 KO", 1))
	index := writeIndex(t, cdx.Options{}, dir, revisit, sound, gone)
	holder := func(s selection.Selection, names ...string) (id string) {
		src := &source.Source{Files: source.Files(names...), OnDamage: func(*source.File, *warc.Error) {}}
		s.Types = list("revisit")
		idOfOriginal := func(d *capture.Document) (string, error) { return d.Original.RecordID(), nil }
		err := capture.Map(t.Context(), Must(s.Apply(t.Context(), src)).Collection(), idOfOriginal,
			func(found string) error {
				id = found
				return nil
			})
		return cmp.Or(id, fmt.Sprint(err))
	}
	Equal(t, "beside a corrupt one", list(holder(selection.Selection{}, sound, corrupt, revisit),
		holder(selection.Selection{}, corrupt, sound, revisit)), list("<urn:x:1>", "<urn:x:1>"))
	spanning := original(5) + original(6)
	spans := WriteFile(t, dir, "4", Gzip(spanning[:20])+
		strings.Replace(GzipLevel(0, spanning[20:]), "200 OK", "200 KO", 1))
	Equal(t, "beside one that ends in a corrupt member", holder(selection.Selection{}, spans, sound, revisit),
		"<urn:x:1>")
	byIndex := selection.Selection{URLs: list("b"), Indexes: list(index)}
	Must(0, os.Remove(gone))
	Equal(t, "beside a deleted one", holder(byIndex), "<urn:x:1>")
	Must(0, os.Remove(sound))
	Equal(t, "the cause is named", strings.Contains(holder(byIndex), "it may be in what cannot be read: "+dir), true)
}
