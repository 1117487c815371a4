package source_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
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
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// transcript returns all that a job on the files sees, and fails if work sees a place twice.
func transcript(t *testing.T, workers int, names []string) (lines []string) {
	src := &source.Source{Files: source.Files(names...), Options: warc.Options{Workers: workers, Lenient: true}}
	src.OnDamage = func(f *source.File, e *warc.Error) { lines = append(lines, fmt.Sprint("damage ", f, e)) }
	src.OnDeviation = func(f *source.File, e *warc.Error) { lines = append(lines, fmt.Sprint("deviation ", f, e)) }
	src.OnFailure = func(e *source.Error) { lines = append(lines, "failure "+e.Error()) }
	var seen sync.Map
	work := func(rec *source.Record) ([]byte, error) {
		if _, twice := seen.LoadOrStore(rec.Place(), true); twice {
			t.Errorf("work saw %v twice", rec.Place())
		}
		sum := crc32.NewIEEE()
		if _, err := rec.WriteTo(sum); err != nil {
			return nil, err
		}
		return fmt.Appendf(rec.Grow(nil, int(rec.Position().Size)), "%s %+v %x", rec.File, rec.Position(),
			sum.Sum32()), nil
	}
	Must(0, source.Map(t.Context(), src, work, func(line []byte) error {
		lines = append(lines, string(line))
		return nil
	}))
	return lines
}

func TestMapDoesNotDependOnTheNumberOfWorkers(t *testing.T) {
	rng, dir := rand.New(rand.NewPCG(2, 2)), t.TempDir()
	inner := GzipLevel(1, Crawl(rng, 40, 300)...)
	var names []string
	for i := range 40 {
		records := Crawl(rng, 1+rng.IntN(9), 4000)
		switch i % 10 {
		case 3: // large enough to be shared among the workers
			records = append(Crawl(rng, 300, 9000), Resource("http://a/noise", Noise(rng, 600<<10)))
		case 5: // small, until it is inflated
			records = append(records, Resource("http://a/zeros", strings.Repeat("0", 5<<20)))
		case 7: // with what looks like members
			records = append(records, Resource("http://a/nested.warc.gz", inner))
		}
		stored := []byte(GzipLevel(1, records...))
		switch i % 4 {
		case 1:
			stored[rng.IntN(len(stored))] ^= 0x10
		case 2:
			stored = stored[:len(stored)-rng.IntN(20)]
		}
		names = append(names, WriteFile(t, dir, fmt.Sprint(i), string(stored)))
	}
	names = slices.Insert(names, 20, "nowhere")
	want := transcript(t, 1, names)
	for _, kind := range []string{"damage", "failure", dir} {
		if !slices.ContainsFunc(want, func(line string) bool { return strings.HasPrefix(line, kind) }) {
			t.Fatalf("the inputs give no line that starts with %q", kind)
		}
	}
	for _, workers := range []int{2, 3, 16} {
		Equal(t, fmt.Sprint("with ", workers, " workers"), transcript(t, workers, names), want)
	}
}

func TestMapWorksOnSeveralRecordsAtOnce(t *testing.T) {
	records := Crawl(rand.New(rand.NewPCG(1, 1)), 200, 100)
	dir := t.TempDir()
	inputs := map[string][]string{"one file": {WriteFile(t, dir, "all", strings.Join(records, ""))}}
	for i, record := range records {
		inputs["many files"] = append(inputs["many files"], WriteFile(t, dir, fmt.Sprint(i), record))
	}
	for name, files := range inputs {
		t.Run(name, func(t *testing.T) {
			meeting, errMet := make(chan bool), errors.New("two calls of work have met")
			work := func(*source.Record) (bool, error) {
				select {
				case meeting <- true:
				case <-meeting:
				case <-time.After(20 * time.Millisecond):
					return false, nil
				}
				return false, errMet
			}
			src := &source.Source{Files: source.Files(files...), Options: warc.Options{Workers: 2}}
			Equal(t, "error", source.Map(t.Context(), src, work, func(bool) error { return nil }), errMet)
		})
	}
}

func TestAJobsOwnErrorEndsIt(t *testing.T) {
	name := WriteFile(t, t.TempDir(), "a", Resource("dns:a", "")+Resource("dns:b", ""))
	for _, own := range []error{warc.ErrTooLarge, io.ErrUnexpectedEOF, &warc.Error{Err: warc.ErrSyntax}} {
		src := &source.Source{Files: source.Files(name), OnDamage: func(*source.File, *warc.Error) {}}
		src.OnFailure = func(*source.Error) {}
		Equal(t, "error", src.Each(t.Context(), func(*source.Record) error { return own }), own)
	}
}

func TestRanges(t *testing.T) {
	records := []string{Resource("dns:a", "a"), Resource("dns:b", "b"), Resource("dns:c", "c")}
	contents, second := Gzip(records...), int64(len(Gzip(records[0])))
	files := map[string]*source.File{
		"path":  {Name: WriteFile(t, t.TempDir(), "a", contents)},
		"store": {Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(contents)), nil }},
	}
	for _, tc := range []struct {
		name   string
		length int64
		want   []string
	}{
		{"one record", 0, []string{"dns:b"}},
		{"the rest", -1, []string{"dns:b", "dns:c"}},
		{"the largest length", math.MaxInt64, []string{"dns:b", "dns:c"}},
	} {
		for kind, f := range files {
			t.Run(tc.name+" of a "+kind, func(t *testing.T) {
				Equal(t, "URIs", Must(uris(t, part(f, source.Range{Offset: second, Length: tc.length}))), tc.want)
			})
		}
	}
}

func TestASecondFilterNarrowsFurther(t *testing.T) {
	name := WriteFile(t, t.TempDir(), "a", Resource("dns:a", "")+Resource("dns:b", "")+Resource("dns:c", ""))
	src := &source.Source{Files: source.Files(name)}
	for _, dropped := range []string{"dns:a", "dns:c"} {
		src.Narrow(source.Filter{Keep: func(rec *source.Record) (bool, error) {
			return rec.TargetURI() != dropped, nil
		}})
	}
	var got []string
	Must(0, src.Each(t.Context(), func(rec *source.Record) error {
		got = append(got, rec.TargetURI())
		return nil
	}))
	Equal(t, "URIs", got, []string{"dns:b"})
}

func TestOpenGivesTheRecordAtEveryPlace(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	records := append(Crawl(rng, 30, 40_000), Resource("http://a/large", Text(rng, 5<<20)),
		Resource("http://a/last", "x"))
	all := strings.Join(records, "")
	for name, stored := range map[string]string{
		"plain": all, "members": GzipLevel(1, records...), "one member": GzipLevel(1, all),
		"members anywhere": GzipLevel(1, all[:400_000], all[400_000:500_001], all[500_001:]),
	} {
		noRanges := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, stored)
		}))
		defer noRanges.Close()
		for kind, f := range map[string]*source.File{
			"file": {Name: WriteFile(t, t.TempDir(), "a", stored)},
			"pipe": {Open: func() (io.ReadCloser, error) {
				return io.NopCloser(strings.NewReader(stored)), nil
			}},
			"server without ranges": {Name: noRanges.URL},
		} {
			t.Run(name+" in a "+kind, func(t *testing.T) {
				src := &source.Source{Files: []*source.File{f}}
				src.Spool()
				defer src.Close()
				var places []source.Place
				Must(0, src.Each(t.Context(), func(rec *source.Record) error {
					places = append(places, rec.Place())
					return nil
				}))
				Equal(t, "records", len(places), len(records))
				for i, place := range slices.Backward(places) {
					rec := Must(src.Open(t.Context(), place, 0))
					var text strings.Builder
					Must(0, rec.WriteWARC(&text))
					Equal(t, fmt.Sprint("place of record ", i), rec.Place(), place)
					Equal(t, fmt.Sprint("record ", i, " is as it was stored"), text.String() == records[i], true)
					rec.Close()
				}
			})
		}
	}
}

type closerFunc func()

func (f closerFunc) Close() error {
	f()
	return nil
}

func TestAPanicInWorkComesToTheCallerAndLeavesNoFileOpen(t *testing.T) {
	stored := strings.Join(Crawl(rand.New(rand.NewPCG(1, 1)), 400, 100), "")
	for name, size := range map[string]int64{"small files": int64(len(stored)), "files of unknown size": 0} {
		t.Run(name, func(t *testing.T) {
			var open atomic.Int64
			opener := func(context.Context, string) (*source.Handle, error) {
				open.Add(1)
				closer := closerFunc(func() { open.Add(-1) })
				return source.NewHandle(strings.NewReader(stored), int64(len(stored)), closer), nil
			}
			src := &source.Source{Options: warc.Options{Workers: 4}}
			for range 8 {
				src.Files = append(src.Files, &source.File{Opener: opener, Size: size})
			}
			emitted := 0
			defer func() {
				Equal(t, "the panic has the value", strings.HasPrefix(fmt.Sprint(recover()), "oops"), true)
				Equal(t, "results", emitted, 100)
				Equal(t, "open files", open.Load(), int64(0))
			}()
			work := func(rec *source.Record) (bool, error) {
				if rec.Position().Ordinal >= 100 {
					panic("oops")
				}
				return true, nil
			}
			Must(0, source.Map(t.Context(), src, work, func(bool) error {
				emitted++
				return nil
			}))
		})
	}
}

// A slowReader pauses before each read, for long enough that a pipe counts as idle.
type slowReader struct{ io.Reader }

func (r slowReader) Read(p []byte) (int, error) {
	time.Sleep(10 * time.Millisecond)
	return r.Reader.Read(p)
}

func TestFlushingOnIdleAltersNoByte(t *testing.T) {
	block := Text(rand.New(rand.NewPCG(1, 1)), 600<<10)
	pipe := io.NopCloser(slowReader{strings.NewReader(Resource("dns:a", block))})
	var got strings.Builder
	out := bufio.NewWriterSize(struct{ io.Writer }{&got}, 1<<20)
	src := &source.Source{
		Files:  []*source.File{{Open: func() (io.ReadCloser, error) { return pipe, nil }}},
		OnIdle: func() { Must(0, out.Flush()) },
	}
	Must(0, src.Each(t.Context(), func(rec *source.Record) error {
		_, err := out.ReadFrom(rec)
		return err
	}))
	Must(0, out.Flush())
	Equal(t, "the output is the block", got.String() == block, true)
}
