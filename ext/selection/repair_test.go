package selection_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/ext/selection"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

func TestARepairedRecordIsPutToTheSelection(t *testing.T) {
	withWrongLength := func(url string) string { return Resource(url, "block", "Content-Length: 2") }
	archive := Gzip(withWrongLength("http://kept.org/"), withWrongLength("http://gone.org/"),
		Resource("http://kept.org/2", "", "WARC-Date: never"), Resource("http://gone.org/2", ""))
	dir := t.TempDir()
	src := &source.Source{Files: source.Files(WriteFile(t, dir, "in.warc.gz", archive))}
	src.Options = warc.Options{Lenient: true}
	s := selection.Selection{Domains: []string{"gone.org"}, Invert: true, Captures: true}
	defer Must(s.Apply(t.Context(), src)).Close()

	out := filepath.Join(dir, "out.warc")
	Must(convert.Options{}.Repair(t.Context(), src, out, nil))
	Equal(t, "records of kept.org", strings.Count(ReadFile(t, out), "kept.org"), 2)
	Equal(t, "records of gone.org", strings.Count(ReadFile(t, out), "gone.org"), 0)
}
