package wacz_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/selection"
	"github.com/go-filesystems/warc/ext/wacz"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// A part is a member of a ZIP file that a test makes with archive/zip.
type part struct {
	name, data string
	method     uint16
}

func stored(name, data string) part   { return part{name, data, zip.Store} }
func deflated(name, data string) part { return part{name, data, zip.Deflate} }

func zipOf(parts ...part) string {
	var b strings.Builder
	z := zip.NewWriter(&b)
	for _, p := range parts {
		w := Must(z.CreateHeader(&zip.FileHeader{Name: p.name, Method: p.method, Modified: time.Unix(1e9, 0)}))
		Must(io.WriteString(w, p.data))
	}
	Must(0, z.Close())
	return b.String()
}

func unzip(data string) (parts []part) {
	for _, f := range Must(zip.NewReader(strings.NewReader(data), int64(len(data)))).File {
		parts = append(parts, part{f.Name, string(Must(io.ReadAll(Must(f.Open())))), f.Method})
	}
	return parts
}

func dataOf(parts []part, name string) string {
	for _, p := range parts {
		if p.name == name {
			return p.data
		}
	}
	return ""
}

// with returns the parts with one replaced or added.
func with(parts []part, p part) []part { return append(without(parts, p.name), p) }

func without(parts []part, name string) []part {
	return slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return p.name == name })
}

// listed adds a manifest of the parts, with more keys that each end in a comma.
func listed(keys string, parts ...part) []part {
	var resources []string
	for _, p := range parts {
		const format = `{"path": %q, "hash": "sha256:%x", "bytes": %d}`
		resources = append(resources, fmt.Sprintf(format, p.name, sha256.Sum256([]byte(p.data)), len(p.data)))
	}
	manifest := `{` + keys + `"profile": "data-package", "resources": [` + strings.Join(resources, ",") + `]}`
	return with(parts, deflated("datapackage.json", manifest))
}

const pagesHeader = `{"format": "json-pages-1.0", "id": "pages", "title": "Seeds", "hasText": true}` + "\n"

func page(url, title string, fields ...string) string {
	return Response(url, "text/html", "<title>"+title+"</title>text of "+title, fields...)
}

// partsOf returns the members of a package of records as another tool would make it, but for the manifest.
func partsOf(t *testing.T, records ...string) []part {
	archive := Gzip(records...)
	src := &source.Source{Files: source.Files(WriteFile(t, t.TempDir(), "a.warc.gz", archive))}
	var index strings.Builder
	Must(0, cdx.Options{}.Write(t.Context(), src, &index))
	return []part{
		stored("archive/a.warc.gz", archive),
		deflated("indexes/index.cdx", index.String()),
		deflated("pages/pages.jsonl", pagesHeader),
	}
}

func open(t *testing.T, names ...string) *source.Source {
	t.Helper()
	files, err := wacz.Expand(t.Context(), names...)
	if err != nil {
		t.Fatal(err)
	}
	src := &source.Source{Files: files}
	t.Cleanup(src.Close)
	return src
}

func selected(t *testing.T, s selection.Selection, names ...string) (*source.Source, *selection.Outcome) {
	t.Helper()
	src := open(t, names...)
	outcome, err := s.Apply(t.Context(), src)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(outcome.Close)
	return src, outcome
}

// uris returns the target of each record that can be read, and the first error.
func uris(t *testing.T, src *source.Source) (all []string, err error) {
	src.OnFailure = func(e *source.Error) {
		if err == nil {
			err = e
		}
	}
	Must(0, src.Each(t.Context(), func(rec *source.Record) error {
		all = append(all, rec.TargetURI())
		return nil
	}))
	return all, err
}

// write returns the package that o makes of src.
func write(t *testing.T, o wacz.Options, src *source.Source) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out.wacz")
	if _, err := o.Write(t.Context(), src, path); err != nil {
		t.Fatal(err)
	}
	return ReadFile(t, path)
}

func packageOf(t *testing.T, o wacz.Options, records ...string) string {
	return write(t, o, open(t, WriteFile(t, t.TempDir(), "in.warc", strings.Join(records, ""))))
}

func saved(t *testing.T, data string) string { return WriteFile(t, t.TempDir(), "x.wacz", data) }

// A server has one file, and counts what it is asked for.
type server struct {
	url             string
	requests, bytes atomic.Int64
}

func serve(t *testing.T, data string, hasRanges bool) *server {
	s := new(server)
	file := []byte(data)
	running := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		if !hasRanges {
			r.Header.Del("Range")
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(w, r, "", time.Time{}, Counted(bytes.NewReader(file), &s.bytes))
	}))
	t.Cleanup(running.Close)
	s.url = running.URL + "/download?key=secret"
	return s
}
