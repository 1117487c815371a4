package wacz_test

import (
	"context"
	"strings"
	"testing"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/check"
	"github.com/go-filesystems/warc/ext/wacz"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// inspect takes any bytes through all that reads a package. Whatever is wrong with them must be a finding.
func inspect(t *testing.T, data string) {
	f := &source.File{Name: "x.wacz", Opener: func(context.Context, string) (*source.Handle, error) {
		return source.NewHandle(strings.NewReader(data), int64(len(data)), nil), nil
	}}
	src := &source.Source{Files: Must(wacz.List(t.Context(), f))}
	src.Options.Workers = 1
	defer src.Close()
	for _, archive := range src.Files {
		if !strings.HasPrefix(archive.Name, f.Name) || strings.Contains(archive.Name, "/../") {
			t.Fatalf("the name %q leads outside the package", archive.Name)
		}
	}
	var summaries []check.Summary
	o := check.Options{OnSummary: func(_ *source.File, s check.Summary) { summaries = append(summaries, s) }}
	Equal(t, "the error of Check", wacz.Check(t.Context(), &capture.Collection{Source: src}, o), nil)
	Equal(t, "summaries", len(summaries), 1)
	for _, p := range wacz.Packages(src.Files) {
		_, manifestErr := p.Manifest(t.Context())
		pagesErr := p.Pages(t.Context(), func(wacz.Page) error { return nil })
		if (manifestErr != nil || pagesErr != nil) && summaries[0].Errors == 0 {
			t.Fatalf("Check finds no error, but Manifest gives %v and Pages %v", manifestErr, pagesErr)
		}
	}
}

func FuzzZIP(f *testing.F) {
	inner := zipOf(listed("", stored("archive/a.warc", first), deflated("pages/pages.jsonl", pagesHeader))...)
	f.Add(inner)
	f.Add(zipOf(deflated("archive/a.warc", first), stored("indexes/index.idx", "!meta 0 {}")))
	f.Add(zipOf(listed("", stored("one.wacz", inner), deflated("two.wacz", inner))...))
	f.Fuzz(inspect)
}

// FuzzManifest varies the members that are text, inside a sound ZIP file.
func FuzzManifest(f *testing.F) {
	const summary = `!meta 0 {"format": "cdxj-gzip-1.0", "filename": "index.cdx.gz"}` + "\n" +
		`a 1 {"offset": 0, "length": 90}`
	archive := stored("archive/a.warc", first)
	blocks := stored("indexes/index.cdx.gz", Gzip(`test,a)/ 2026 {"offset": 0, "length": 9, "filename": "a.warc"}`))
	f.Add(dataOf(listed("", archive), "datapackage.json"), `{"hash": "sha256:00"}`, pagesHeader, summary)
	f.Add(`{"metadata": {"title": "T"},
		"resources": [{"path": "archive/a.warc", "stats": {"hash": "00", "bytes": 1}}]}`,
		`{"signedData": {}}`, `{"url": "http://a.test/", "ts": 1e12, "title": null}`, "")
	f.Fuzz(func(t *testing.T, manifest, digest, pages, index string) {
		inspect(t, zipOf(archive, blocks, stored("datapackage.json", manifest),
			stored("datapackage-digest.json", digest), stored("pages/pages.jsonl", pages),
			stored("indexes/index.idx", index)))
	})
}
