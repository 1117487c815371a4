package source_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-filesystems/warc"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

func uris(t *testing.T, files ...*source.File) (found []string, _ error) {
	err := (&source.Source{Files: files}).Each(t.Context(), func(rec *source.Record) error {
		found = append(found, rec.TargetURI())
		return nil
	})
	return found, err
}

func TestEveryFormatFromEveryPlace(t *testing.T) {
	big := Noise(rand.New(rand.NewPCG(1, 1)), 2<<20)
	warc := []string{Resource("dns:a", big), Resource("dns:b", "b"), Resource("dns:c", "c"), Resource("dns:d", "d")}
	arc := []string{ARCRecord("dns:a", big), ARCRecord("dns:b", "b"), ARCRecord("dns:c", "c"), ARCRecord("dns:d", "d")}
	for _, records := range [][]string{warc, arc} {
		for _, store := range []func(...string) string{Gzip, func(s ...string) string { return strings.Join(s, "") }} {
			contents := store(records...)
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				if r.URL.Path == "/no-ranges" {
					r.Header.Del("Range")
				}
				http.ServeContent(w, r, "", time.Time{}, strings.NewReader(contents))
			}))
			t.Cleanup(server.Close)
			all, second := []string{"dns:a", "dns:b", "dns:c", "dns:d"}, int64(len(store(records[0])))
			for _, f := range []*source.File{{Name: WriteFile(t, t.TempDir(), "misnamed.zip", contents)},
				{Name: server.URL},
				{Name: "pipe", Open: func() (io.ReadCloser, error) {
					return io.NopCloser(strings.NewReader(contents)), nil
				}}} {
				Equal(t, "whole", Must(uris(t, f)), all)
				requests.Store(0)
				Equal(t, "one record", Must(uris(t, part(f, source.Range{Offset: second}))), all[1:2])
				Equal(t, "a range", Must(uris(t,
					part(f, source.Range{Offset: second, Length: int64(len(store(records[1:3]...)))}))), all[1:3])
				Equal(t, "a request for each", requests.Load() == 2, f.Name == server.URL)
				_, err := uris(t, part(f, source.Range{Offset: 1 << 40}))
				Equal(t, "past the end", err != nil, true)
			}
			Equal(t, "server without ranges", Must(uris(t, &source.File{Name: server.URL + "/no-ranges"})), all)
		}
	}
}

func TestARangeGoesOnAfterDamage(t *testing.T) {
	records := Crawl(rand.New(rand.NewPCG(1, 1)), 5, 100)
	for _, store := range []func(...string) string{Gzip, func(s ...string) string { return strings.Join(s, "") }} {
		for bad := 1; bad <= 3; bad++ {
			damaged := slices.Clone(records)
			damaged[bad] = damaged[bad][:len(damaged[bad])-9] + "\r\n\r\n"
			f := &source.File{Name: WriteFile(t, t.TempDir(), "a", store(damaged...))}
			f.Ranges = []source.Range{{Offset: int64(len(store(damaged[0]))),
				Length: int64(len(store(damaged[1:4]...)))}}
			sound, reports := 0, 0
			src := source.Source{Files: []*source.File{f}, OnDamage: func(*source.File, *warc.Error) { reports++ }}
			err := src.Each(t.Context(), func(rec *source.Record) error {
				if rec.Finish() == nil {
					sound++
				}
				return nil
			})
			if sound != 2 || reports != 1 || err != nil {
				t.Errorf("with record %d damaged: %d sound records, %d reports and error %v; want 2, 1 and none",
					bad, sound, reports, err)
			}
		}
	}
}

func TestStoppingInsideAMemberVerifiesIt(t *testing.T) {
	whole := GzipLevel(0, Resource("dns:a", "good")+Resource("dns:b", "")+Resource("dns:c", ""))
	for _, archive := range []string{whole, strings.Replace(whole, "good", "evil", 1)} {
		f := &source.File{Name: WriteFile(t, t.TempDir(), "a", archive)}
		_, err := uris(t, part(f, source.Range{}))
		Equal(t, "by offset", errors.Is(err, warc.ErrCorrupt), archive != whole)
		src := source.Source{Files: []*source.File{f}}
		src.Narrow(source.Filter{Records: 1})
		Equal(t, "by Select", errors.Is(src.Each(t.Context(), func(*source.Record) error { return nil }),
			warc.ErrCorrupt), archive != whole)
	}
}

func TestFailuresNameTheFile(t *testing.T) {
	good := &source.File{Name: WriteFile(t, t.TempDir(), "a", Resource("dns:a", ""))}
	_, err := uris(t, &source.File{Name: "nowhere"}, good)
	if !errors.Is(err, fs.ErrNotExist) || !strings.HasPrefix(err.Error(), "nowhere: ") {
		t.Errorf("a missing file gives %v, want its name and fs.ErrNotExist", err)
	}

	failures, stop := 0, errors.New("the job's own")
	src := source.Source{Files: []*source.File{{Name: "nowhere"}, good, good},
		OnFailure: func(*source.Error) { failures++ }}
	Equal(t, "error with OnFailure", src.Each(t.Context(), func(*source.Record) error { return stop }), stop)
	Equal(t, "failures", failures, 1)
}

func TestInterruptingAStalledPipe(t *testing.T) {
	r, w := io.Pipe()
	defer func() { _ = w.Close() }()
	go func() { _, _ = io.WriteString(w, Resource("dns:a", "")) }()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	src := source.Source{Files: []*source.File{{Open: func() (io.ReadCloser, error) { return r, nil }}}}
	Equal(t, "error", src.Each(ctx, func(*source.Record) error {
		time.AfterFunc(time.Millisecond, cancel)
		return nil
	}), context.Canceled)
}

func TestExpand(t *testing.T) {
	dir := t.TempDir()
	for name, contents := range map[string]string{"a.bin": Gzip(Resource("a:b", "")), "b.warc.gz": "broken",
		"c.txt": "notes", ".d.warc": ""} {
		WriteFile(t, dir, name, contents)
	}
	var names []string
	for _, f := range Must(new(source.Resolver).Expand(t.Context(), "-", dir)) {
		names = append(names, f.Name)
	}
	Equal(t, "names", names, []string{"-", filepath.Join(dir, "a.bin"), filepath.Join(dir, "b.warc.gz")})
}

// part returns a File of some ranges of f.
func part(f *source.File, ranges ...source.Range) *source.File {
	return &source.File{Name: f.Name, Open: f.Open, Ranges: ranges}
}

func TestExpandFollowsLinks(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.warc", "b.warc.gz.1"} {
		WriteFile(t, dir, name, "")
	}
	for link, target := range map[string]string{"latest.warc": "a.warc", "self": ".", "unmounted": "nowhere"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Skip(err)
		}
	}
	var names []string
	for _, f := range Must(new(source.Resolver).Expand(t.Context(), dir)) {
		names = append(names, f.Base())
	}
	Equal(t, "names", names, []string{"a.warc", "b.warc.gz.1", "unmounted"})
}
