package crawl_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/internal/output"
	. "github.com/go-filesystems/warc/internal/warctest"
)

func resource(uri, body string) *crawl.Record {
	return Must(crawl.Resource(uri, "text/plain", strings.NewReader(body)))
}

func add(t *testing.T, w *crawl.Writer, uri, body string) {
	t.Helper()
	Equal(t, "error of adding "+uri, w.Add(resource(uri, body)), nil)
}

func blocks(archive string) (all []string) {
	for _, rec := range parse(archive) {
		all = append(all, string(rec.Block))
	}
	return all
}

// added returns the blocks that follow the warcinfo of a file.
func added(t *testing.T, path string) []string { return blocks(ReadFile(t, path))[1:] }

func TestConcurrentDomains(t *testing.T) {
	const maxSize = 20_000
	dir := t.TempDir()
	w := Must(crawl.Options{MaxSize: maxSize}.Create(filepath.Join(dir, "c")))
	rng := rand.New(rand.NewPCG(1, 1))
	want := map[string][]string{"large": {Noise(rng, 5<<20), "after it"}}
	for i := range 30 {
		want[fmt.Sprint("d", i)] = []string{Noise(rng, 999), Noise(rng, 999), Noise(rng, 999)}
	}
	var wg sync.WaitGroup
	for domain, bodies := range want {
		wg.Go(func() {
			var records []*crawl.Record
			for _, body := range bodies {
				records = append(records, resource("http://"+strings.ToUpper(domain)+"/", body))
			}
			if err := w.Add(records...); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	Equal(t, "error of Close", w.Close(), nil)
	Equal(t, "error of a later Add", w.Add(resource("a:b", "")), fs.ErrClosed)

	got := map[string][]string{}
	for text := range strings.Lines(ReadFile(t, filepath.Join(dir, "c.idx"))) {
		line := Must(crawl.ParseLine(text))
		file := ReadFile(t, filepath.Join(dir, line.File))
		got[line.Domain] = blocks(file[line.Offset:][:line.Length])
		Equal(t, "name in the warcinfo", parse(file)[0].Header.Get(warc.HeaderFilename), line.File)
		if len(file) > maxSize && line.Domain != "large" {
			t.Errorf("%s has %d bytes, want at most %d", line.File, len(file), maxSize)
		}
	}
	Equal(t, "blocks by the index", got, want)
}

func TestStartingAgainAfterACrash(t *testing.T) {
	dir := t.TempDir()
	prefix := filepath.Join(dir, "c")
	crashed := Must(crawl.Options{MaxSize: 1}.Create(prefix))
	defer func() { _ = crashed.Close() }()
	add(t, crashed, "http://a/", "1")
	add(t, crashed, "http://b/", "2")
	bad := resource("http://a/", "refused")
	bad.Header.Del(warc.HeaderDate)
	if err := crashed.Add(resource("http://b/", "3"), bad); !errors.Is(err, warc.ErrSyntax) {
		t.Errorf("adding a record without a date gives %v, want ErrSyntax", err)
	}
	Equal(t, "error of Sync", crashed.Sync(), nil)
	Equal(t, "files", Files(dir), []string{"c--0000.warc.gz", "c--0001.warc.gz.open", "c.idx"})
	Equal(t, "the index names the open file", strings.Contains(ReadFile(t, prefix+".idx"), "0001"), false)

	w := Must(crawl.Create(prefix))
	add(t, w, "http://c/", "4")
	Equal(t, "error of Close", w.Close(), nil)
	files := map[string]string{"--0000.warc.gz": "1", "--0001.warc.gz.open": "2", "--0002.warc.gz": "4"}
	for name, want := range files {
		Equal(t, "blocks of "+name, added(t, prefix+name), []string{want})
	}
	Equal(t, "lines of the index", strings.Count(ReadFile(t, prefix+".idx"), "\n"), 2)
}

// A memberPacker stores each part as a gzip member.
type memberPacker struct{}

func (memberPacker) Preamble() []byte { return []byte(Gzip("")) }

func (memberPacker) Pack(dst []byte, p output.Part) []byte {
	return append(dst, GzipLevel(0, string(p.Data))...)
}

func TestCreateFile(t *testing.T) {
	huge := strings.Repeat("0123456", 17<<20/7)
	for _, tc := range []struct {
		name, start, body string
		packer            crawl.Packer
	}{
		{name: "plain.warc", start: "WARC/1.1", body: "small"},
		{name: "UPPER.WARC.GZ", start: "\x1f\x8b", body: "small"},
		{name: "packed", start: Gzip(""), body: "small", packer: memberPacker{}},
		{name: "packed on all cores", start: Gzip(""), body: huge, packer: memberPacker{}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, tc.name)
			w := Must(crawl.Options{Packer: tc.packer}.CreateFile(path))
			Equal(t, "error of Add", w.Add(resource("a:b", tc.body), resource("a:c", "last")), nil)
			Equal(t, "files before Close", Files(dir), []string{tc.name + ".open"})
			Equal(t, "error of Close", w.Close(), nil)
			Equal(t, "files", Files(dir), []string{tc.name})
			Equal(t, "start", ReadFile(t, path)[:len(tc.start)], tc.start)
			Equal(t, "blocks", added(t, path), []string{tc.body, "last"})
		})
	}
}

func TestCreateFileLosesNoOlderFile(t *testing.T) {
	dir := t.TempDir()
	path := WriteFile(t, dir, "a.warc", "older")
	crashed := WriteFile(t, dir, "a.warc.open", "crashed")
	if _, err := crawl.CreateFile(path); !errors.Is(err, fs.ErrExist) {
		t.Errorf("CreateFile gives %v, want fs.ErrExist", err)
	}

	force := crawl.Options{Force: true}
	Equal(t, "error of closing with no record", Must(force.CreateFile(path)).Close(), nil)
	Equal(t, "the file after that", ReadFile(t, path), "older")

	w := Must(force.CreateFile(path))
	add(t, w, "a:b", "newer")
	Equal(t, "error of Close", w.Close(), nil)
	Equal(t, "blocks", added(t, path), []string{"newer"})
	Equal(t, "files", Files(dir), []string{"a.warc", "a.warc.open"})
	Equal(t, "the crashed file", ReadFile(t, crashed), "crashed")
}
