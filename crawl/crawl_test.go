package crawl_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/check"
	"github.com/go-filesystems/warc/crawl"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

func site() *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/long", "/broken":
			w.Header().Set("Content-Length", "20")
			_, _ = io.WriteString(w, strings.Repeat("x", map[string]int{"/long": 20, "/broken": 5}[r.URL.Path]))
		default:
			w.Header().Set("Content-Encoding", "gzip")
			w.(http.Flusher).Flush() // and so chunked
			z := gzip.NewWriter(w)
			_, _ = io.WriteString(z, "<p>hello")
			_ = z.Close()
		}
	}))
}

// This crawls two pages of a site on loopback. They are alike, so the second becomes a revisit.
func Example() {
	server := site()
	defer server.Close()
	dir := Must(os.MkdirTemp("", "crawl"))
	defer func() { _ = os.RemoveAll(dir) }()

	w, err := crawl.Create(filepath.Join(dir, "site"))
	if err != nil {
		log.Panic(err)
	}
	seen := map[string]warc.Header{}
	for _, path := range []string{"/", "/copy"} {
		r, err := http.Get(server.URL + path) //nolint:bodyclose // FromResponse closes it
		if err != nil {
			log.Panic(err)
		}
		req, resp, err := crawl.FromResponse(r, 10<<20)
		if err != nil {
			log.Panic(err)
		}
		if original, ok := seen[resp.PayloadDigest()]; !ok {
			seen[resp.PayloadDigest()] = resp.Header
		} else if resp, err = crawl.Revisit(resp, original); err != nil {
			log.Panic(err)
		}
		if err := w.Add(req, resp, crawl.Metadata(resp, warc.Field{Name: "via", Value: "seed"})); err != nil {
			log.Panic(err)
		}
		fmt.Println(resp.Type())
	}
	if err := w.Close(); err != nil {
		log.Panic(err)
	}

	f := &source.File{Name: filepath.Join(dir, "site--0000.warc.gz")}
	summary, _ := check.File(context.Background(), new(source.Source), f, func(f check.Finding) { fmt.Println(f.Message) })
	fmt.Println(Files(dir), summary.Records, summary.Digests)
	// Output:
	// response
	// revisit
	// [site--0000.warc.gz site.idx] 7 10
}

func TestFromResponse(t *testing.T) {
	server := site()
	defer server.Close()
	for path, want := range map[string][3]string{
		"/":       {"<p>hello", "", "X-Crawler-Content-Encoding: gzip\r\nX-Crawler-Transfer-Encoding: chunked\r\n"},
		"/long":   {"xxxxxxxx", "length", "X-Crawler-Content-Length: 20\r\n"},
		"/broken": {"xxxxx", "disconnect", "X-Crawler-Content-Length: 20\r\n"},
	} {
		sent := Must(http.NewRequest(http.MethodPost, strings.Replace(server.URL, "//", "//me:secret@", 1)+path+"#secret", strings.NewReader("q=1")))
		sent.Header.Set("Cookie", "secret")
		sent.Header.Set("Authorization", "secret")
		req, resp, err := crawl.FromResponse(Must(http.DefaultClient.Do(sent)), 8) //nolint:bodyclose // FromResponse closes it
		Equal(t, "error", err, nil)
		head, body, _ := strings.Cut(string(resp.Block), "\r\n\r\n")
		Equal(t, path, []any{body, resp.Header.Get(warc.HeaderTruncated), strings.Contains(head+"\r\n", want[2]), strings.Contains(head, fmt.Sprint("\nContent-Length: ", len(body))),
			strings.Contains(head, "\nContent-Encoding"), resp.PayloadDigest(), resp.TargetURI(), resp.Header.Get(warc.HeaderConcurrentTo)},
			[]any{want[0], want[1], true, true, false, Digest(want[0]), server.URL + path, req.RecordID()})
		Equal(t, "request", []bool{strings.HasSuffix(string(req.Block), "\r\n\r\nq=1"), strings.Contains(string(req.Block), "secret"), strings.Contains(string(req.Block), "Authorization")}, []bool{true, false, false})
	}
}

func resource(uri, body string) *crawl.Record {
	return Must(crawl.Resource(uri, "text/plain", strings.NewReader(body)))
}

func blocks(archive string) (all []string) {
	for rec, err := range Must(warc.NewReader(strings.NewReader(archive))).All() {
		all = append(all, string(Must(rec, err).Block))
	}
	return all
}

func TestConcurrentDomains(t *testing.T) {
	dir := t.TempDir()
	w := Must(crawl.Options{MaxSize: 20_000}.Create(filepath.Join(dir, "c")))
	want := make([][]string, 30)
	var wg sync.WaitGroup
	for i := range want {
		wg.Go(func() {
			var batch []*crawl.Record
			for range 3 {
				want[i] = append(want[i], Noise(rand.New(rand.NewPCG(uint64(i), uint64(len(batch)))), 999+(i/29)*(5<<20)))
				batch = append(batch, resource(fmt.Sprintf("http://D%d/", i), want[i][len(batch)]))
			}
			if err := w.Add(batch...); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	Equal(t, "Close", []bool{w.Close() == nil, w.Add(resource("a:b", "")) != nil}, []bool{true, true})
	got := make([][]string, len(want))
	for text := range strings.Lines(ReadFile(t, filepath.Join(dir, "c.idx"))) {
		l, i := Must(crawl.ParseLine(text)), 0
		Must(fmt.Sscanf(l.Domain, "d%d", &i))
		file := ReadFile(t, filepath.Join(dir, l.File))
		got[i] = blocks(Gunzip(file[l.Offset:][:l.Length]))
		Equal(t, "file", []any{strings.Contains(Gunzip(file)[:400], "WARC-Filename: "+l.File), len(file) <= 20_000 || l.Length > 20_000}, []any{true, true})
	}
	Equal(t, "ranges", got, want)
}

func TestStartingAgainAfterACrash(t *testing.T) {
	dir := t.TempDir()
	prefix := filepath.Join(dir, "c")
	crashed := Must(crawl.Options{MaxSize: 1}.Create(prefix))
	bad := resource("http://a/", "refused")
	bad.Header.Del(warc.HeaderDate)
	Equal(t, "calls", []bool{crashed.Add(resource("http://a/", "1")) == nil, crashed.Add(resource("http://b/", "2")) == nil,
		crashed.Add(resource("http://b/", "3"), bad) != nil, crashed.Sync() == nil}, []bool{true, true, true, true})
	Equal(t, "files", Files(dir), []string{"c--0000.warc.gz", "c--0001.warc.gz.open", "c.idx"})
	Equal(t, "index", strings.Contains(ReadFile(t, prefix+".idx"), "0001"), false)

	w := Must(crawl.Create(prefix))
	Equal(t, "second run", []error{w.Add(resource("http://c/", "4")), w.Close()}, []error{nil, nil})
	for name, want := range map[string]string{"--0000.warc.gz": "1", "--0001.warc.gz.open": "2", "--0002.warc.gz": "4"} {
		Equal(t, name, blocks(ReadFile(t, prefix+name))[1:], []string{want})
	}
	Equal(t, "lines", strings.Count(ReadFile(t, prefix+".idx"), "\n"), 2)
	_ = crashed.Close()
}

func TestMarginaliaOffsets(t *testing.T) {
	a, b := Gzip(Resource("http://www.a.org/", "x")), Gzip(Resource("http://www.b.org/", "x"))
	f, na, nb := &source.File{Name: WriteFile(t, t.TempDir(), "f", a+b)}, int64(len(a)), int64(len(b))
	for _, tc := range []struct {
		domain                      string
		offset, length, first, want int64
	}{
		{"b.org", na, nb, 0, na}, {"www.b.org", 5000 + na, nb, 5000, na},
		{"a.org", na, min(na, nb), na, 0}, // as stated, it is another domain's
		{"b.org", 5000 + na, nb, 5000 + na, -1}, {"b.org", na, nb + 1, 0, -1}, {"b.org", 3, nb, 0, -1},
	} {
		r, err := crawl.Line{Domain: tc.domain, Offset: tc.offset, Length: tc.length}.Locate(t.Context(), f, tc.first, nil)
		if (err != nil) != (tc.want < 0) || err == nil && r.Offset != tc.want {
			t.Errorf("%+v: %v, %v", tc, r, err)
		}
	}
}

func TestALineFindsARangeThatStartsWithDamage(t *testing.T) {
	a, b := Gzip(Resource("http://a.org/", "x")), Gzip(Resource("http://b.org/", "x"))
	for name, run := range map[string]string{"before a capture": "X" + b[1:] + b, "alone": "X" + b[1:]} {
		t.Run(name, func(t *testing.T) {
			f := &source.File{Name: WriteFile(t, t.TempDir(), "f", a+run+a)}
			want := source.Range{Offset: int64(len(a)), Length: int64(len(run))}
			line := crawl.Line{Domain: "b.org", Offset: want.Offset, Length: want.Length}
			Equal(t, "range", Must(line.Locate(t.Context(), f, 0, nil)), want)
		})
	}
}

func FuzzParseLine(f *testing.F) {
	f.Add("my crawl--0000.warc.gz example.org 0 12\r")
	f.Fuzz(func(t *testing.T, text string) {
		if l, err := crawl.ParseLine(text); err == nil {
			again := Must(crawl.ParseLine(l.String()))
			Equal(t, text, []any{again.Offset, again.Length, strings.Contains(l.String(), "\n")}, []any{l.Offset, l.Length, false})
		}
	})
}
