package cdx_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/ext/cdx"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

func sourceOf(paths ...string) *source.Source {
	return &source.Source{Files: source.Files(paths...), Options: warc.Options{Lenient: true}}
}

// indexOf returns the index of some files.
func indexOf(t *testing.T, o cdx.Options, paths ...string) string {
	t.Helper()
	var out bytes.Buffer
	if err := o.Write(t.Context(), sourceOf(paths...), &out); err != nil {
		t.Fatalf("Write: %v", err)
	}
	return out.String()
}

// pipeOf returns a file that cannot seek.
func pipeOf(contents string) *source.File {
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(contents)), nil }
	return &source.File{Name: "pipe", Open: open}
}

// collectionOf returns a Collection that is closed with the test.
func collectionOf(t *testing.T, names ...string) *cdx.Collection {
	c := new(cdx.Collection)
	for _, f := range source.Files(names...) {
		c.Indexes = append(c.Indexes, cdx.Index{File: f})
	}
	t.Cleanup(c.Close)
	return c
}

func search(t *testing.T, c *cdx.Collection, q cdx.Query) (entries []cdx.Entry, _ error) {
	err := c.Search(t.Context(), q, func(e cdx.Entry) error {
		entries = append(entries, e)
		return nil
	})
	return entries, err
}

// offsets returns those of the entries that a search finds.
func offsets(t *testing.T, c *cdx.Collection, q cdx.Query) (found []int64) {
	t.Helper()
	entries, err := search(t, c, q)
	if err != nil {
		t.Fatalf("Search(%+v): %v", q, err)
	}
	for _, e := range entries {
		found = append(found, e.Offset)
	}
	return found
}

func urls(list ...string) cdx.Query { return cdx.Query{URLs: list} }

// wantError fails the test unless err has all the parts in its text.
func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func line(key, timestamp, url string, offset int) string {
	return fmt.Sprintf(`%s %s {"url": "%s", "offset": "%d", "filename": "f"}`+"\n", key, timestamp, url, offset)
}

const manyLines = 16_000

// largeIndex returns sorted lines that are too many to be read like a small index. The capture with offset i is
// that of page i/8 on the host i%4 of a, sub.a, a-b and b, in the year 2000 + i%8.
var largeIndex = sync.OnceValue(func() (lines []string) {
	hosts := [][2]string{{"a", "a"}, {"sub.a", "a,sub"}, {"a-b", "a-b"}, {"b", "b"}}
	for i := range manyLines {
		key := fmt.Sprintf("example,%s)/%d", hosts[i%4][1], i/8)
		url := fmt.Sprintf("http://%s.example/%d", hosts[i%4][0], i/8)
		lines = append(lines, line(key, fmt.Sprint(2000+i%8, "0101000000"), url, i))
	}
	slices.Sort(lines)
	return lines
})

func join(lines []string) string { return strings.Join(lines, "") }

func shuffled(lines []string) []string {
	lines = slices.Clone(lines)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	return lines
}

// zipNumOf lays out a shard with so many lines in a block.
// The format of its summary is given the head, the offset and the length of each.
func zipNumOf(lines []string, perBlock int, format string) (summary, shard string) {
	var summaryText, shardText strings.Builder
	for block := range slices.Chunk(lines, perBlock) {
		stored := GzipLevel(0, join(block))
		head := strings.Join(strings.Fields(block[0])[:2], " ")
		fmt.Fprintf(&summaryText, format, head, shardText.Len(), len(stored))
		shardText.WriteString(stored)
	}
	return summaryText.String(), shardText.String()
}

const (
	commonCrawlLine = "%s\tcdx-00000.gz\t%d\t%d\t1\n"
	waczLine        = "%s {\"offset\": %d, \"length\": %d}\n"
	waczMeta        = `!meta 0 {"format": "cdxj-gzip-1.0", "filename": "cdx-00000.gz"}` + "\n"
)

// A server serves files by their paths, and counts what that takes.
type server struct {
	url            string
	requests, sent atomic.Int64
	ignoresRanges  bool
}

func serve(t *testing.T, files map[string]string) *server {
	s := new(server)
	running := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		contents, ok := files[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		if s.ignoresRanges {
			r.Header.Del("Range")
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(w, r, "", time.Time{}, Counted(strings.NewReader(contents), &s.sent))
	}))
	t.Cleanup(running.Close)
	s.url = running.URL
	return s
}
