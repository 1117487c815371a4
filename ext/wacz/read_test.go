package wacz_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/selection"
	"github.com/go-filesystems/warc/ext/wacz"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

var (
	first  = page("http://a.test/", "A")
	second = page("http://b.test/", "B")
	both   = []string{"http://a.test/", "http://b.test/"}
)

func nest(depth int, member func(name, data string) part, data string) string {
	for range depth {
		data = zipOf(listed("", member("inner.wacz", data))...)
	}
	return data
}

func TestRead(t *testing.T) {
	noise := padding("logs/1")
	one := zipOf(stored("archive/a.warc.gz", Gzip(first)), noise)
	two := zipOf(noise, stored("archive/b.warc", second), padding("logs/2"))
	packages := map[string]string{
		"small":     zipOf(stored("archive/a.warc", first+second)),
		"stored":    zipOf(stored("archive/a.warc.gz", Gzip(first)), stored("archive/b.warc", second), noise),
		"deflated":  zipOf(deflated("archive/a.warc.gz", Gzip(first)), deflated("archive/b.warc", second), noise),
		"nested":    zipOf(listed("", stored("one.wacz", one), deflated("two.wacz", two))...),
		"four deep": nest(3, stored, zipOf(stored("archive/a.warc", first+second), noise)),
		"a folder zipped on a Mac": zipOf(stored("x/", ""), deflated("x/archive/a.warc", first+second),
			stored("x/archive/.DS_Store", "?"), stored("__MACOSX/x/archive/._a.warc", "?"),
			stored("x/datapackage.json", "{}")),
		"backslashes": zipOf(stored(`archive\a.warc`, first+second)),
	}
	ways := map[string]func(t *testing.T, data string) string{
		"a path under another name": func(t *testing.T, data string) string {
			return WriteFile(t, t.TempDir(), "x.warc.gz", data)
		},
		"a folder":                func(t *testing.T, data string) string { return filepath.Dir(saved(t, data)) },
		"a URL":                   func(t *testing.T, data string) string { return serve(t, data, true).url },
		"a server without ranges": func(t *testing.T, data string) string { return serve(t, data, false).url },
		"standard input":          pipeToStdin,
	}
	for name, data := range packages {
		for way, nameOf := range ways {
			t.Run(name+" from "+way, func(t *testing.T) {
				src := open(t, nameOf(t, data))
				for range 2 {
					got, err := uris(t, src)
					Equal(t, "error", err, nil)
					Equal(t, "URIs", got, both)
				}
				if shown := src.Files[0].String(); strings.Contains(shown, "secret") {
					t.Errorf("the name %s shows the query", shown)
				}
			})
		}
	}
}

// padding returns a member that keeps its neighbours out of what is fetched with the directory.
func padding(name string) part { return stored(name, Noise(rand.New(rand.NewPCG(1, 1)), 50_000)) }

func pipeToStdin(t *testing.T, data string) string {
	r, w, err := os.Pipe()
	if err != nil {
		t.Skip(err)
	}
	stdin := os.Stdin
	os.Stdin = r
	t.Cleanup(func() {
		os.Stdin = stdin
		_ = r.Close()
	})
	go func() {
		_, _ = io.WriteString(w, data)
		_ = w.Close()
	}()
	return "-"
}

func TestOtherFilesStayAsTheyAre(t *testing.T) {
	t.Run("a WARC in a pipe loses no byte", func(t *testing.T) {
		Equal(t, "URIs", Must(uris(t, open(t, pipeToStdin(t, first+second)))), both)
	})
	t.Run("a remote WARC costs no request more", func(t *testing.T) {
		s := serve(t, first+second, true)
		Equal(t, "URIs", Must(uris(t, open(t, strings.Replace(s.url, "download", "a.warc", 1)))), both)
		Equal(t, "requests", s.requests.Load(), int64(1))
	})
	t.Run("other ZIP files in a folder are passed over", func(t *testing.T) {
		dir := t.TempDir()
		WriteFile(t, dir, "a.warc", first+second)
		WriteFile(t, dir, "photos.zip", zipOf(stored("archive/1.jpg", "x"), stored("datapackage.json", "{}")))
		WriteFile(t, dir, "cut.docx", zipOf(stored("word/document.xml", "x"))[:60])
		Equal(t, "URIs", Must(uris(t, open(t, dir))), both)
	})
	t.Run("an error page with the name of a package is not", func(t *testing.T) {
		_, err := uris(t, open(t, filepath.Dir(saved(t, "<html>Not found</html>"))))
		Equal(t, fmt.Sprintf("whether %v is ErrNotWARC", err), errors.Is(err, warc.ErrNotWARC), true)
	})
}

// patch changes four bytes in the last header of the ZIP directory.
func patch(data string, at int, value uint32) string {
	b := []byte(data)
	binary.LittleEndian.PutUint32(b[strings.LastIndex(data, "PK\x01\x02")+at:], value)
	return string(b)
}

func TestHostile(t *testing.T) {
	const flagsAt, crcAt, storedSizeAt, sizeAt, offsetAt = 8, 16, 20, 24, 42
	archive := stored("archive/a.warc", first)
	sound, packed := zipOf(archive), zipOf(deflated("archive/a.warc", first+second))
	manyMembers := []part{archive}
	for i := range 100 {
		manyMembers = append(manyMembers, stored(fmt.Sprint(i, strings.Repeat("x", 50_000)), ""))
	}
	bomb := zipOf(archive, stored("zeros", strings.Repeat("\x00", 4<<20)))
	rows := []struct {
		name, data string
		want       error
		text       string
	}{
		{"a name that goes up", zipOf(stored("archive/../../a.warc", first)), wacz.ErrFormat, "unsafe name"},
		{"with backslashes", zipOf(stored(`archive\..\..\a.warc`, first)), wacz.ErrFormat, "unsafe name"},
		{"an absolute name", zipOf(archive, stored("/etc/a", "")), wacz.ErrFormat, "unsafe name"},
		{"a name with an escape", zipOf(stored("archive/\x1b[2J.warc", first)), wacz.ErrFormat, `\x1b[2J`},
		{"a name twice", zipOf(archive, archive), wacz.ErrFormat, "two members"},
		{"members that share bytes", patch(zipOf(archive, stored("archive/b.warc", first)), offsetAt, 0),
			wacz.ErrFormat, "runs into"},
		{"a member past the end", patch(sound, storedSizeAt, 1<<30), wacz.ErrFormat, "runs into"},
		{"two sizes", patch(sound, sizeAt, 1<<30), wacz.ErrFormat, "two different sizes"},
		{"encrypted", patch(sound, flagsAt, 1), wacz.ErrFormat, "encrypted"},
		{"bzip2", patch(sound, flagsAt, 12<<16), wacz.ErrFormat, "method 12"},
		{"a wrong CRC", patch(packed, crcAt, 0), wacz.ErrFormat, "CRC-32"},
		{"more than its size", patch(packed, sizeAt, 10), wacz.ErrFormat, "CRC-32"},
		{"cut DEFLATE", patch(packed, storedSizeAt, 50), wacz.ErrFormat, "does not inflate"},
		{"no local header", "PK\x03\x04" + strings.Repeat("\xff", 26) + sound[30:],
			wacz.ErrFormat, "header is damaged"},
		{"no archive", zipOf(listed("")...), wacz.ErrFormat, "no WARC"},
		{"five deep", nest(4, stored, sound), warc.ErrTooLarge, "nested more than 4"},
		{"a bomb of packages", nest(1, deflated, bomb), warc.ErrTooLarge, "100 times"},
		{"a vast directory", zipOf(manyMembers...), warc.ErrTooLarge, "4 MiB"},
	}
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			_, err := uris(t, open(t, saved(t, row.data)))
			if !errors.Is(err, row.want) || !strings.Contains(err.Error(), row.text) {
				t.Errorf("got error %v, want one that is %q and says %q", err, row.want, row.text)
			}
		})
	}
}

func TestEveryCutIsAnError(t *testing.T) {
	// Cut at the end of the first inner package, it ends in a sound directory.
	inner := zipOf(stored("archive/a.warc", first))
	data := zipOf(stored("one.wacz", inner), stored("two.wacz", inner), stored("datapackage.json", "{}"))
	for size := len("PK\x03\x04"); size < len(data); size++ {
		f := &source.File{Name: "x.wacz", Open: func() (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader(data[:size])), nil
		}}
		if _, err := wacz.Open(t.Context(), f); !errors.Is(err, wacz.ErrFormat) {
			t.Fatalf("cut at %d of %d: got error %v, want ErrFormat", size, len(data), err)
		}
	}
}

func TestDamageSparesTheOtherInputs(t *testing.T) {
	one, two := zipOf(stored("archive/a.warc", first)), zipOf(stored("archive/b.warc", second))
	outer := zipOf(stored("cut.wacz", one[:100]), stored("one.wacz", one))
	got, err := uris(t, open(t, saved(t, outer), WriteFile(t, t.TempDir(), "download", two[:100]), saved(t, two)))
	Equal(t, "URIs", got, both)
	Equal(t, fmt.Sprintf("whether %v names cut.wacz", err), strings.Contains(err.Error(), "x.wacz/cut.wacz: "), true)
}

// lookUp returns the payload that stands for a URL, as "warc cat --payload --url" finds it.
func lookUp(t *testing.T, url string, names ...string) (payload string) {
	t.Helper()
	_, outcome := selected(t, selection.Selection{URLs: []string{url}, One: true}, names...)
	work := func(d *capture.Document) ([]byte, error) { return d.Bytes() }
	emit := func(b []byte) error {
		payload += string(b)
		return nil
	}
	if err := capture.Map(t.Context(), outcome.Collection(), work, emit); err != nil {
		t.Fatal(err)
	}
	return payload
}

func TestRemotePageCostsLittle(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	var records []string
	for i := range 3000 {
		records = append(records, Response(fmt.Sprintf("http://a.test/%04d", i), "text/plain", Noise(rng, 600)))
	}
	ours := packageOf(t, wacz.Options{}, records...)
	parts := unzip(ours)
	// Here neither the summary nor any header comes with the directory.
	slices.Reverse(parts)
	for name, data := range map[string]string{
		"ours":             ours,
		"in another order": zipOf(slices.Concat([]part{padding("logs/1")}, parts, []part{padding("logs/2")})...),
	} {
		for _, i := range []int{0, 1023, 1024, 2000, 2999} {
			t.Run(fmt.Sprint(name, " ", i), func(t *testing.T) {
				s := serve(t, data, true)
				payload := lookUp(t, fmt.Sprintf("a.test/%04d", i), s.url)
				if len(payload) != 600 || !strings.Contains(records[i], payload) {
					t.Errorf("got %d bytes that are not the page's", len(payload))
				}
				if requests, bytes := s.requests.Load(), s.bytes.Load(); requests > 6 || bytes > 256<<10 {
					t.Errorf("got %d requests and %d bytes, want at most 6 and 256 KiB", requests, bytes)
				}
			})
		}
	}
}

func TestLookUp(t *testing.T) {
	const want = "<title>B</title>text of B"
	parts := partsOf(t, first, second)
	index := dataOf(parts, "indexes/index.cdx")
	lineA, lineB, _ := strings.Cut(index, "\n")
	archive := dataOf(parts, "archive/a.warc.gz")
	revisit := Record("revisit", "", "WARC-Target-URI: http://b.test/", "WARC-Payload-Digest: "+Digest(want),
		"WARC-Profile: http://netpreserve.org/warc/1.1/revisit/identical-payload-digest")
	original := Response("http://c.test/", "text/html", want, "WARC-Payload-Digest: "+Digest(want))
	for name, data := range map[string]string{
		"the index spares the damaged neighbour": zipOf(with(parts, stored("archive/a.warc.gz", "??"+archive[2:]))...),
		"a deflated archive":                     zipOf(with(parts, deflated("archive/a.warc.gz", archive))...),
		"a gzip index without a summary": zipOf(
			with(without(parts, "indexes/index.cdx"), stored("indexes/index.cdx.gz", Gzip(index)))...),
		"an unsorted index":           zipOf(with(parts, stored("indexes/index.cdx", lineB+lineA))...),
		"an index that lacks the URL": zipOf(with(parts, stored("indexes/index.cdx", lineA))...),
		"a malformed index":           zipOf(with(parts, stored("indexes/index.cdx", "?"))...),
		"no index":                    zipOf(without(parts, "indexes/index.cdx")...),
		"a revisit of another nested package": zipOf(
			stored("new.wacz", zipOf(partsOf(t, first, revisit)...)),
			stored("old.wacz", zipOf(partsOf(t, original)...))),
	} {
		t.Run(name, func(t *testing.T) { Equal(t, "payload", lookUp(t, "b.test", saved(t, data)), want) })
	}
}

func TestListingSeesRequestsUnlessTheIndexIsNamed(t *testing.T) {
	request := Record("request", "GET / HTTP/1.1\r\n\r\n", "WARC-Target-URI: http://a.test/")
	path := saved(t, zipOf(partsOf(t, request, first, second)...))
	rows := []struct {
		name           string
		indexes, files []string
		want           int
	}{
		{"as a file", nil, []string{path}, 2},
		{"as an index", []string{path}, nil, 1},
		{"as both", []string{filepath.Dir(path) + "/./x.wacz"}, []string{path}, 1},
	}
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			src, _ := selected(t, selection.Selection{URLs: []string{"a.test"}, Indexes: row.indexes}, row.files...)
			Equal(t, "records", len(Must(uris(t, src))), row.want)
		})
	}
}

func TestSamples(t *testing.T) {
	rows := []struct {
		name, url, text string
		pages           int
		findings        []string
	}{
		{"example.com.wacz", "example.com", "Example Domain", 5, []string{"wacz-doubled-hash"}},
		{"after.wacz", "file:///dom-snapshot.html", "Test body.", 5, []string{"wacz-doubled-hash"}},
		{"valid_example_1.wacz", "example.com", "Example Domain", 1, nil},
		{"valid_example_2.wacz", "example.com", "Example Domain", 1, nil},
		{"valid_signed_example_1.wacz", "example.com", "Example Domain", 1, []string{"wacz-signature"}},
	}
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			path := Samples(t, "wacz/"+row.name)
			if got := lookUp(t, row.url, serve(t, ReadFile(t, path), true).url); !strings.Contains(got, row.text) {
				t.Errorf("got the payload %.100q, want %q in it", got, row.text)
			}
			Equal(t, "pages", len(pagesOf(t, ReadFile(t, path))), row.pages)
			rules, _ := findings(t, path)
			Equal(t, "findings", rules, row.findings)
		})
	}
}
