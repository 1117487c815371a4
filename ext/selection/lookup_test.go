package selection_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/selection"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// indexOf writes an archive, and returns the name of its index.
func indexOf(t *testing.T, format cdx.Format, records ...string) string {
	dir := t.TempDir()
	archive := WriteFile(t, dir, "a.warc.gz", Gzip(records...))
	var lines strings.Builder
	Must(0, cdx.Options{Format: format}.Write(t.Context(), &source.Source{Files: source.Files(archive)}, &lines))
	return WriteFile(t, dir, "index", lines.String())
}

func revisitOfX(block string, fields ...string) string {
	fields = append(fields, "WARC-Target-URI: http://a.org/", "WARC-Payload-Digest: "+Digest("x"))
	return Record("revisit", block, fields...)
}

func TestAURLWithoutAHostIsFoundThroughADomainIndex(t *testing.T) {
	const note = "urn:text:http://a.org/"
	index := indexOf(t, cdx.Domain, Response("http://a.org/", "text/html", "x", id(1)), Resource(note, "x", id(2)))
	Equal(t, "selected", pick(t, selection.Selection{URLs: list(note), Indexes: list(index)}), "2")

	loaded := &cdx.Collection{Indexes: []cdx.Index{{File: &source.File{Name: index}}}}
	defer loaded.Close()
	Must(0, loaded.Load(t.Context()))
	var found []string
	Must(0, loaded.Search(t.Context(), cdx.Query{URLs: list(note, "http://a.org/")}, func(e cdx.Entry) error {
		found = append(found, e.URL)
		return nil
	}))
	Equal(t, "found", found, list("http://a.org/", note))
}

func TestTheOneMatchBehindManyRevisits(t *testing.T) {
	day := func(n int) string { return "WARC-Date: " + time.Unix(int64(n)*86400, 0).UTC().Format(time.RFC3339) }
	records := []string{
		revisitOfX("HTTP/1.1 404 No\r\n\r\n", id(1), day(1)),
		revisitOfX("HTTP/1.1 404 No\r\n\r\n", id(2), day(2)),
	}
	for n := 3; n < 50; n++ {
		records = append(records, revisitOfX("HTTP/1.1 200 OK\r\n\r\n", id(9), day(n)))
	}
	index := indexOf(t, cdx.CDXJ, records...)
	for status, want := range map[string]string{"404": "2", "500": "?"} {
		s := selection.Selection{URLs: list("a.org"), One: true, Statuses: list(status), Indexes: list(index)}
		Equal(t, fmt.Sprint("with status ", status), pick(t, s), want)
	}
}

func TestARevisitInAPipeHasTheTypeOfItsOriginal(t *testing.T) {
	r, w, err := os.Pipe()
	Must(0, err)
	Must(io.WriteString(w, Response("http://a.org/", "text/html", "x")+revisitOfX("")))
	Must(0, w.Close())
	src := &source.Source{Files: []*source.File{{Open: func() (io.ReadCloser, error) { return r, nil }}}}
	defer src.Close()
	defer Must(selection.Selection{MediaTypes: list("text/html")}.Apply(t.Context(), src)).Close()
	var types []string
	Must(0, src.Each(t.Context(), func(rec *source.Record) error {
		types = append(types, rec.Type())
		return nil
	}))
	Equal(t, "types", types, list("response", "revisit"))
}
