package warc_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/go-filesystems/warc"
	. "github.com/go-filesystems/warc/internal/warctest"
)

func TestMembersFallAnywhere(t *testing.T) {
	want := strict(handbuilt).records
	for i := range len(handbuilt) {
		archive := Gzip("", handbuilt[:i], "", handbuilt[i:], "")
		Equal(t, "strict", strict(archive).records, want)
		got := lenient(archive)
		Equal(t, "lenient", []any{got.records, got.deviations, got.err}, []any{want, []warc.Deviation(nil), nil})
	}
	Equal(t, "a member for each byte", strict(Gzip(strings.Split(handbuilt, "")...)).records, want)
}

func TestPositionsInGzip(t *testing.T) {
	a, empty := Record("resource", "a"), int64(len(Gzip("")))
	one, two, halves := int64(len(Gzip(a))), int64(len(Gzip(a+a))), int64(len(Gzip(a[:9], a[9:])))
	Equal(t, "positions", strict(Gzip("", a, "", a+a, a[:9], a[9:], "")).at, []warc.Position{
		{Ordinal: 0, Size: 1, Members: 1, Offset: empty, Length: one},
		{Ordinal: 1, Size: 1, Members: 1, Offset: 2*empty + one, Shared: true},
		{Ordinal: 2, Size: 1, Members: 1, Offset: 2*empty + one, Shared: true, Skip: int64(len(a))},
		{Ordinal: 3, Size: 1, Members: 2, Offset: 2*empty + one + two, Length: halves},
	})
}

func TestOptionalGzipHeaders(t *testing.T) {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	w.Extra, w.Name, w.Comment = []byte("sl\xff\xffmalformed"), "name", "comment"
	Must(io.WriteString(w, warcio))
	Equal(t, "Close", w.Close(), nil)
	end := bytes.Index(buf.Bytes(), []byte("comment\x00")) + 8
	head := bytes.Clone(buf.Bytes()[:end])
	head[3] |= 2 // FHCRC
	for sum, ok := range map[uint16]bool{uint16(crc32.ChecksumIEEE(head)): true, 0: false} {
		archive := string(binary.LittleEndian.AppendUint16(head, sum)) + buf.String()[end:]
		got := read(warc.Options{}, iotest.OneByteReader(pipe(archive)))
		Equal(t, "read", []bool{len(got.records) == 4, errors.Is(got.err, warc.ErrCorrupt)}, []bool{ok, !ok})
	}
}

func flip(s string, i int) string { return s[:i] + string([]byte{s[i] ^ 0x10}) + s[i+1:] }

func TestChecksumsComeFirst(t *testing.T) {
	a := Record("resource", "a")
	for _, fromEnd := range []int{8, 4} { // CRC, size
		archive := flip(Gzip(a), len(Gzip(a))-fromEnd)
		got := strict(archive)
		Equal(t, "Next", []any{len(got.records), errors.Is(got.err, warc.ErrCorrupt), errors.Is(got.err, warc.ErrSyntax)}, []any{0, true, true})
		r := Must(warc.NewReader(pipe(archive)))
		Must(r.NextHeader())
		_, err := io.ReadAll(r)
		Equal(t, "Read", errors.Is(err, warc.ErrCorrupt), true)
	}
	archive := Gzip(a, a+a+a)
	if err := strict(flip(archive, len(archive)-8)).err; !strings.Contains(err.Error(), "records 1 to 3") {
		t.Errorf("the records of a shared member are not named: %v", err)
	}
}

// awkward is an archive that tempts workers to guess wrong.
func awkward(rng *rand.Rand) string {
	nested := Gzip(Crawl(rng, 60, 9000)...)
	return Gzip(Crawl(rng, 150, 30_000)...) + GzipLevel(0, Resource("http://a/nested.warc.gz", nested)) +
		Gzip(Resource("http://a/big", Text(rng, 3<<20)), "", Resource("http://a/zeros", strings.Repeat("\x00", 5<<20))) +
		GzipLevel(0, Resource("http://a/magic", strings.Repeat("\x1f\x8b\x08\x00", 50_000))) +
		Gzip(strings.Join(Crawl(rng, 20, 2000), "")) + Gzip(Crawl(rng, 300, 500)...)
}

func TestAnyNumberOfWorkers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	archive := awkward(rng)
	Equal(t, "records", strict(archive).records, strict(string(Must(io.ReadAll(Must(gzip.NewReader(pipe(archive))))))).records)
	for _, archive := range []string{archive, archive[:len(archive)/2], flip(archive, 200_000), flip(archive, len(archive)-5000)} {
		for _, o := range []warc.Options{{}, recovering} {
			o.Workers = 1
			want := read(o, strings.NewReader(archive))
			for _, o.Workers = range []int{2, 7} {
				Equal(t, "file", read(o, strings.NewReader(archive)), want)
				Equal(t, "pipe", read(o, pipe(archive)), want)
			}
		}
	}
}

func TestDroppedReaderLeavesNoGoroutine(t *testing.T) {
	before := runtime.NumGoroutine()
	r := Must(warc.Options{Workers: 8}.NewReader(strings.NewReader(Gzip(Crawl(rand.New(rand.NewPCG(1, 3)), 400, 20_000)...))))
	for range 100 {
		Must(r.Next())
	}
	for deadline := time.Now().Add(20 * time.Second); runtime.NumGoroutine() > before; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines, from %d", runtime.NumGoroutine(), before)
		}
	}
}

// A meter counts the bytes read through it.
type meter struct {
	*strings.Reader
	n atomic.Int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.n.Add(int64(n))
	return n, err
}

func (m *meter) ReadAt(p []byte, offset int64) (int, error) {
	m.n.Add(int64(len(p)))
	return m.Reader.ReadAt(p, offset)
}

func TestOneRecordReadsLittle(t *testing.T) {
	records := Crawl(rand.New(rand.NewPCG(1, 4)), 300, 20_000)
	m := &meter{Reader: strings.NewReader(Gzip(records...))}
	offset := Must(m.Seek(int64(len(Gzip(records[:9]...))), io.SeekStart))
	r := Must(warc.Options{Workers: 8}.NewReader(m))
	Equal(t, "record", Must(r.Next()), strict(records[9]).records[0])
	Equal(t, "offset", r.Position().Offset, offset)
	if m.n.Load() > 16<<10 {
		t.Errorf("read %d bytes", m.n.Load())
	}
}

// A slowPipe gives a part for each Read, and counts them.
type slowPipe struct {
	parts []string
	reads int
}

func (p *slowPipe) Read(b []byte) (int, error) {
	p.reads++
	return copy(b, p.parts[p.reads-1]), nil
}

func TestSlowPipeIsNotWaitedFor(t *testing.T) {
	records := Crawl(rand.New(rand.NewPCG(1, 5)), 30, 900)
	members := slices.Clone(records)
	for i := range members {
		members[i] = Gzip(records[i])
	}
	for _, parts := range [][]string{records, members} {
		src := &slowPipe{parts: parts}
		r := Must(warc.Options{Lenient: true, Workers: 4}.NewReader(src))
		for i := range parts {
			Must(r.Next())
			Equal(t, "reads", src.reads, i+1)
		}
	}
}

func TestBombStreamsInBoundedMemory(t *testing.T) {
	member := Gzip(Record("resource", strings.Repeat("\x00", 8<<20)))
	r := Must(warc.Options{Workers: 2}.NewReader(strings.NewReader(strings.Repeat(member, 30))))
	records := 0
	n := allocated(func() {
		for _, err := r.NextHeader(); err == nil; _, err = r.NextHeader() {
			records++
		}
	})
	if records != 30 || n > 40<<20 {
		t.Errorf("%d records took %d bytes", records, n)
	}
}
