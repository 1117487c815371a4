package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/go-filesystems/warc/internal/warctest"
)

// These tests open what the first release has stored: see testdata/released/README.

func released(name string) string { return filepath.Join("testdata", "released", name) }

// outputOf runs the command, which must succeed.
func outputOf(t *testing.T, args ...string) string {
	t.Helper()
	got := runProcess(t, args...)
	if got.status != 0 {
		t.Fatalf("warc %s: exit %d\n%s%s", strings.Join(args, " "), got.status, got.stdout, got.stderr)
	}
	return got.stdout
}

func TestReleasedArchives(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"crawl.warc.gz", "plain.warc.zst", "dictionary.warc.zst"} {
		t.Run(name, func(t *testing.T) {
			Equal(t, "records", outputOf(t, "cat", released(name)), ReadFile(t, released("source.warc")))
			outputOf(t, "check", "--strict", released(name))
		})
	}
}

func TestReleasedConversionOfARC(t *testing.T) {
	t.Parallel()
	restored := filepath.Join(t.TempDir(), "source.arc")
	outputOf(t, "convert", released("arc.warc.gz"), "-o", restored)
	Equal(t, "restored", ReadFile(t, restored), ReadFile(t, released("source.arc")))
	outputOf(t, "check", "--strict", released("arc.warc.gz"))
}

func TestReleasedIndexes(t *testing.T) {
	t.Parallel()
	payloads := func(t *testing.T, args ...string) []string {
		all := outputOf(t, append([]string{"cat", "--payload", "--domain", "example.org,example.com"}, args...)...)
		return slices.Sorted(strings.Lines(all))
	}
	want := []string{"<p>page 0</p>\n"} // of the revisit
	for page := range 12 {
		want = append(want, fmt.Sprintf("<p>page %d</p>\n", page))
	}
	slices.Sort(want)
	for _, name := range []string{"crawl.cdxj", "crawl.cdx", "dictionary.cdxj", "domains.idx"} {
		t.Run(name, func(t *testing.T) { Equal(t, "payloads", payloads(t, "--index", released(name)), want) })
	}
}

// With --force, extract writes over an earlier extraction.
func TestReleasedManifest(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	Must(0, os.CopyFS(dir, os.DirFS(released("extracted"))))
	WriteFile(t, dir, "example.org/page0.html", "stale")
	outputOf(t, "extract", "--force", released("crawl.warc.gz"), "-o", dir)

	tree := func(dir string) map[string]string {
		files := map[string]string{}
		for _, name := range Must(fs.Glob(os.DirFS(dir), "*/*")) {
			files[name] = ReadFile(t, filepath.Join(dir, name))
		}
		return files
	}
	Equal(t, "files", tree(dir), tree(released("extracted")))
}
