package selection_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/selection"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

func id(n int) string { return fmt.Sprintf("WARC-Record-ID: <urn:x:%d>", n) }

var records = []string{
	Record("warcinfo", "", id(0)),
	Record("request", "GET / HTTP/1.1\r\n\r\n", id(1), "WARC-Target-URI: http://a.org/", "WARC-Date: 2018-12-31T23:59:59Z"),
	Response("http://a.org/", "text/html", "old", id(2), "WARC-Concurrent-To: <urn:x:1>", "WARC-Date: 2018-12-31T23:59:59Z"),
	Response("https://www.a.org/", "Text/HTML; charset=x", "new", id(3), "WARC-Date: 2019-12-31T23:59:59.5Z"),
	Record("metadata", "", id(4), "WARC-Concurrent-To: <urn:x:3>"),
	strings.Replace(Response("http://img.a.org/x.png", "image/png", "", id(5), "WARC-Date: 2020"), "200 OK", "404 No", 1),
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
		Must(0, errors.Join(cdx.Options{Format: format}.Write(t.Context(), &source.Source{Files: source.Files(path)}, f), f.Close()))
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
		{S{Ranges: []source.Range{{Offset: third, Length: int64(len(Gzip(records[3:6]...)))}, {Offset: third}}}, "345", "35"},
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
	Equal(t, "an .idx has the requests too", pick(t, S{Domains: list("a.org"), Indexes: list(indexes[cdx.Domain])}), "1235")

	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	defer server.Close()
	Equal(t, "over HTTP", []any{pick(t, S{URLs: list("https://a.org"), One: true, Indexes: list(indexes[cdx.CDXJ]), Base: server.URL}), requests.Load()}, []any{"3", int32(1)})
	Equal(t, "the index over HTTP too", pick(t, S{URLs: list("nota.org"), Indexes: list(server.URL + "/cdxj")}), "7")
}

func TestMalformedValues(t *testing.T) {
	for _, s := range []selection.Selection{{From: "01/02/2019"}, {To: "2019-13"}, {At: "2019"}, {Statuses: list("ok")}, {MediaTypes: list("html")}, {Matches: list("(")}, {Domains: list("")}} {
		Equal(t, fmt.Sprintf("%+v is refused", s), s.Validate() != nil, true)
	}
}

func TestUnreadableIndexIsNotAMiss(t *testing.T) {
	for contents, cause := range map[string]string{" CDX N b\ra)/ 2000\r": "CR alone", "": "empty", "some notes\n": "not a line"} {
		_, err := selection.Selection{URLs: list("a"), Indexes: list(WriteFile(t, t.TempDir(), "index", contents))}.Apply(t.Context(), new(source.Source))
		Equal(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), cause), true)
	}
}

func TestListsAsEditorsSaveThem(t *testing.T) {
	utf16 := "\xff\xfea\x00\r\x00\n\x00b\x00 \x00c\x00"
	for _, contents := range []string{"a\nb c\n", "\ufeffa \r\n\r\n# note\r\n\"b c\"", Gzip("a\nb c"), utf16} {
		got := Must(selection.List(t.Context(), &source.File{Name: WriteFile(t, t.TempDir(), "list", contents)}, "http://h/base"))
		Equal(t, contents, got, list("http://h/base/a", "http://h/base/b%20c"))
	}
}
