package selection_test

import (
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/selection"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

func TestACaptureGoesWithAllThatBelongsToIt(t *testing.T) {
	const page = "http://a.org/page"
	dir := t.TempDir()
	files := list(
		WriteFile(t, dir, "1.warc", Response(page, "text/html", "page", id(0), "WARC-Segment-Number: 1")+
			Response("http://b.org/", "text/css", "", id(1))+
			Record("request", "GET /page HTTP/1.1\r\n\r\n", id(2), "WARC-Target-URI: "+page,
				"WARC-Concurrent-To: <urn:x:0>")),
		WriteFile(t, dir, "2.warc", Resource("urn:text:"+page, "text", id(3))+
			Resource("urn:text:http://b.org/", "", id(4))+
			Response("file:///shot.png", "image/png", "", id(5), "WARC-Refers-To-Target-URI: "+page)),
		WriteFile(t, dir, "3.warc", Record("metadata", "", id(6), "WARC-Refers-To: <urn:x:0>")+
			Record("continuation", "", id(7), "WARC-Segment-Origin-ID: <urn:x:0>", "WARC-Target-URI: "+page)+
			Response("http://c.org/", "text/css", "", id(8))),
	)
	index := writeIndex(t, cdx.Options{}, dir, files...)
	for _, tc := range []struct {
		name       string
		s          selection.Selection
		want, rest string
	}{
		{"by URL", selection.Selection{URLs: list(page)}, "023567", "148"},
		{"by time", selection.Selection{URLs: list(page), At: "2026"}, "023567", "148"},
		{"by domain", selection.Selection{Domains: list("a.org")}, "023567", "148"},
		{"by prefix", selection.Selection{Prefixes: list("a.org/pa")}, "023567", "148"},
		{"by media type", selection.Selection{MediaTypes: list("text/html")}, "023567", "148"},
		{"an attachment alone", selection.Selection{MediaTypes: list("image/png")}, "5", "01234678"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			for _, indexes := range [][]string{nil, {index}} {
				s := tc.s
				s.Captures, s.Indexes = true, indexes
				Equal(t, fmt.Sprint("selected, with the indexes ", indexes), pick(t, s, files...), tc.want)
				s.Invert = true
				Equal(t, fmt.Sprint("inverted, with the indexes ", indexes), pick(t, s, files...), tc.rest)
			}
		})
	}
}

func TestDigests(t *testing.T) {
	stated := "WARC-Payload-Digest: " + Digest("x")
	dir := t.TempDir()
	path := WriteFile(t, dir, "a.warc", Response("http://a/0", "text/plain", "x", id(0), stated)+
		Response("http://a/1", "text/plain", "x", id(1))+Response("http://a/2", "text/plain", "y", id(2))+
		Record("revisit", "", id(3), "WARC-Target-URI: http://a/3", stated)+
		Record("revisit", "", id(4), "WARC-Target-URI: http://a/1", "WARC-Profile: x/server-not-modified"))
	index := writeIndex(t, cdx.Options{Format: cdx.CDX11}, dir, path)
	for _, spelling := range list(
		Digest("x"), strings.ToLower(Digest("x")[len("sha1:"):]),
		fmt.Sprintf("SHA-1:%X", sha1.Sum([]byte("x"))), fmt.Sprintf("%x", sha256.Sum256([]byte("x"))),
	) {
		Equal(t, spelling, pick(t, selection.Selection{Digests: list(spelling)}, path), "0134")
		Equal(t, spelling+" by index", pick(t, selection.Selection{Digests: list(spelling), Indexes: list(index)}),
			"0134")
	}
	Equal(t, "a revisit without a header", pick(t, selection.Selection{MediaTypes: list("text/plain")}, path), "01234")
}

func TestDigestsOfAPayloadInChunks(t *testing.T) {
	const head, chunks = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", "1\r\nx\r\n0\r\n\r\n"
	const target, isHTTP = "WARC-Target-URI: http://a/", "Content-Type: application/http"
	withFraming := "WARC-Payload-Digest: " + Digest(chunks)
	path := WriteFile(t, t.TempDir(), "a.warc", Record("response", head+chunks, id(0), target, isHTTP)+
		Record("response", head+chunks, id(1), target, isHTTP, withFraming)+
		Record("revisit", head, id(2), target, isHTTP, withFraming)+
		Response("http://a/", "text/plain", "y", id(3)))
	Equal(t, "by the payload's", pick(t, selection.Selection{Digests: list(Digest("x"))}, path), "012")
	Equal(t, "by that of an index", pick(t, selection.Selection{Digests: list(Digest(chunks))}, path), "012")
}

func TestWhatAChangeMisses(t *testing.T) {
	dir := t.TempDir()
	path := WriteFile(t, dir, "a.warc", Resource("http://a.org/", "", id(0))+Resource("http://b.org/", "", id(1)))
	for _, tc := range []struct {
		name string
		s    selection.Selection
		want string
	}{
		{"a misspelt URL", selection.Selection{URLs: list("a.org", "b.orh")}, "1?"},
		{"a pattern", selection.Selection{Matches: list("z")}, "01?"},
		{"a line of a list", selection.Selection{URLsFrom: list(WriteFile(t, dir, "some", "a.org\nb.orh"))}, "1"},
		{"all of a list", selection.Selection{URLsFrom: list(WriteFile(t, dir, "none", "b.orh"))}, "01?"},
	} {
		tc.s.Captures, tc.s.Invert = true, true
		Equal(t, tc.name, pick(t, tc.s, path), tc.want)
	}
}

func TestAnInputThatChangesBetweenPasses(t *testing.T) {
	secret, public := Resource("http://secret/", "", id(0)), Resource("http://public/", "", id(1))
	for name, passes := range map[string][]string{
		"it grows": {secret + public, secret + public + secret}, "it is replaced": {secret + public, public + secret},
		"it fails at first": {"", secret + public},
	} {
		t.Run(name, func(t *testing.T) {
			dir, opened := t.TempDir(), 0
			open := func() (io.ReadCloser, error) {
				contents := passes[min(opened, 1)]
				opened++
				if contents == "" {
					return nil, fs.ErrPermission
				}
				return os.Open(WriteFile(t, dir, "a", contents))
			}
			src := &source.Source{Files: []*source.File{{Open: open}}}
			_, err := selection.Selection{Domains: list("secret"), Invert: true, Captures: true}.Apply(t.Context(), src)
			if err == nil {
				err = src.Each(t.Context(), func(rec *source.Record) error {
					Equal(t, "a kept record", rec.TargetURI(), "http://public/")
					return nil
				})
			}
			if err == nil {
				t.Error("the job succeeded")
			}
		})
	}
}

func TestAStaleIndexIsNamed(t *testing.T) {
	dir := t.TempDir()
	a, b := Resource("http://a/", "1", id(0)), Resource("http://b/", "2", id(1))
	index := writeIndex(t, cdx.Options{}, dir, WriteFile(t, dir, "a.warc", a+b))
	WriteFile(t, dir, "a.warc", b+a)
	for _, s := range []selection.Selection{{}, {URLs: list("a"), One: true}, {Domains: list("a"), Captures: true}} {
		s.Indexes = list(index)
		src := new(source.Source)
		_, err := s.Apply(t.Context(), src)
		if err == nil {
			err = src.Each(t.Context(), func(*source.Record) error { return nil })
		}
		if !errors.Is(err, capture.ErrStale) || !strings.Contains(err.Error(), index) {
			t.Errorf("%+v gave %v, want ErrStale and the name of the index", s, err)
		}
	}
}

func TestListsOfURLs(t *testing.T) {
	want := list("http://a.org/x,y", "b.org/z")
	for name, contents := range map[string]string{
		"plain":       "http://a.org/x,y\nb.org/z",
		"commented":   "\ufeff# takedown\r\n\r\n <http://a.org/x,y> \r\nb.org/z\r\n",
		"one column":  "URL\n\"http://a.org/x,y\"\n\"\"\nb.org/z\n",
		"commas":      "Pages to remove,,\nCase,URL,Note\n1,\"http://a.org/x,y\",why\n,,\n2,b.org/z,\n",
		"semicolons":  "url;note\nhttp://a.org/x,y;why\nb.org/z;\n",
		"tabs":        "note\turl\nwhy\thttp://a.org/x,y\n\tb.org/z\n",
		"a last cell": "http://a.org/x,y\t\nb.org/z\t\n",
	} {
		got, err := selection.URLs(t.Context(), &source.File{Name: WriteFile(t, t.TempDir(), "list", contents)})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gave %q, %v; want %q", name, got, err, want)
		}
	}
	for name, contents := range map[string]string{
		"empty": "# none\n", "a table without a heading": "a.org\twhy\n", "an archive": Resource("http://a/", ""),
	} {
		f := &source.File{Name: WriteFile(t, t.TempDir(), "list", contents)}
		if got, err := selection.URLs(t.Context(), f); err == nil {
			t.Errorf("%s gave %q, want an error", name, got)
		}
	}
}

func TestASubsetKeepsTheWarcinfoThatItNames(t *testing.T) {
	path := WriteFile(t, t.TempDir(), "a.warc", Record("warcinfo", "", id(0))+Resource("http://a/", "", id(1))+
		Record("warcinfo", "", id(2))+Resource("http://b/", "", id(3), "WARC-Warcinfo-ID: <urn:x:0>"))
	Equal(t, "records", pick(t, selection.Selection{URLs: list("b"), Captures: true}, path), "023")
}

func TestAnIndexHidesNoPayloadInChunks(t *testing.T) {
	const chunks = "1\r\nx\r\n0\r\n\r\n"
	dir := t.TempDir()
	block := "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks
	path := WriteFile(t, dir, "a.warc", Record("response", block,
		id(0), "WARC-Target-URI: http://a/", "WARC-Payload-Digest: "+Digest(chunks)))
	s := selection.Selection{Digests: list(Digest("x")), Indexes: list(writeIndex(t, cdx.Options{}, dir, path))}
	Equal(t, "records", pick(t, s), "0")
}
