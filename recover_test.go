package warc_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	. "github.com/go-filesystems/warc/internal/warctest"
)

var recovering = warc.Options{Lenient: true, OnDamage: func(*warc.Error) {}}

func TestRecovery(t *testing.T) {
	a, b, c := Record("resource", "a"), Record("resource", "b"), Record("resource", "c")
	length := func(n int, block string) string { return Record("resource", block, fmt.Sprint("Content-Length: ", n)) }
	decoy := "xxxx" + length(3, "no trailer here")
	for name, parts := range map[string][3]string{
		"short length":          {a, length(2, "a long block"), b + c},
		"long length":           {a, length(150, "block"), b + c},
		"length past the end":   {a, length(1<<30-1, "block"), b + c},
		"header that misframes": {a, length(2, decoy), b + c},
		"garbage":               {a, "garbage WARC/ garbage", b + c},
		"cut header":            {a, c[:20], b + c},
		"cut block":             {a, Record("resource", "a block that is cut")[:130], b + c},
		"zeroed block":          {a, length(9, "")[:len(length(9, ""))-4] + strings.Repeat("\x00", 99), b + c},
		"byte order mark":       {"", "\xef\xbb\xbf", a + b + c},
		"gzip short length":     {Gzip(a), Gzip(length(2, "xxxx"+a)), Gzip(b, c)},
		"gzip long length":      {Gzip(a), Gzip(length(400, a)), Gzip(b, c)},
		"gzip last record":      {Gzip(a, b, c), Gzip(length(2, "xxxx"+a)), ""},
		"gzip short at a CRLF":  {Gzip(a), Gzip(length(1, "x\r\n\r\nmore")), Gzip(b, c)},
		"cut member":            {Gzip(a), Gzip(c)[:40], Gzip(b, c)},
		"cut last member":       {Gzip(a, b, c), Gzip(c)[:40], ""},
		"bytes after gzip":      {Gzip(a, b, c), "<html>", ""},
		"bad CRC over a nest":   {Gzip(a), flip(GzipLevel(0, Record("resource", Gzip(c))), 30), Gzip(b, c)},
		"bad first magic":       {"", flip(Gzip(c), 0), Gzip(a, b, c)},
	} {
		archive := strings.Join(parts[:], "")
		for _, src := range []io.Reader{strings.NewReader(archive), pipe(archive)} {
			got := read(recovering, src)
			Equal(t, name, []any{got.blocks(), len(got.damage), got.err}, []any{[]string{"a", "b", "c"}, 1, nil})
			Equal(t, name+": lost range", archive[got.damage[0].Offset:got.damage[0].Resume], parts[1])
		}
		Equal(t, name+" stops a plain Reader", lenient(archive).err != nil, true)
		fsys := Must(recovering.Open(strings.NewReader(archive), int64(len(archive))))
		Equal(t, name+": FS", string(Must(fsys.ReadFile(fsys.Names()[2]))), "c")
	}
	for _, bad := range []string{length(2, "a long block"), length(150, "block")} {
		for _, archive := range []string{a + bad + b + c, bad + a + b + c} {
			Equal(t, "one member", read(recovering, pipe(Gzip(archive))).blocks(), []string{"a", "b", "c"})
		}
	}
	stored := flip(GzipLevel(0, c), 0) + Gzip(a, b)
	fsys := Must(recovering.Open(strings.NewReader(stored), -1))
	Equal(t, "bad magic before a stored block", []any{len(fsys.Names()), string(Must(fsys.ReadFile(fsys.Names()[0])))}, []any{2, "a"})
	strictly := warc.Options{OnDamage: recovering.OnDamage}
	Equal(t, "strict", read(strictly, pipe(a+"\x00"+b+strings.Replace(a, "1.1", "0.17", 1)+c)).blocks(), []string{"a", "b", "c"})
}

func TestLongStretchOfGarbage(t *testing.T) {
	a := Record("resource", "a")
	for _, garbage := range []string{"X: y\r\n", "WARC/1.0\r\n", "\x1f\x8b\x08\x08"} {
		archive := a + "WARC/1.1\r\n" + strings.Repeat(garbage, 500_000) + "\r\n\r\n" + a
		Equal(t, garbage, read(recovering, strings.NewReader(archive)).blocks(), []string{"a", "a"})
	}
}

func TestManyWrongLengthsStayLinear(t *testing.T) {
	var parts []string
	for range 2000 {
		parts = append(parts, Record("resource", strings.Repeat("good", 999)), Record("resource", "bad", "Content-Length: 4000001"))
	}
	for _, archive := range []string{strings.Join(parts, ""), Gzip(parts...)} {
		m := &meter{Reader: strings.NewReader(archive)}
		got := read(recovering, m)
		if len(got.records) != 2000 || m.n.Load() > 20*int64(len(archive)) {
			t.Errorf("%d records, from reading %d bytes of %d", len(got.records), m.n.Load(), len(archive))
		}
	}
}

// Whatever happens to a member, the others are read and nothing altered is.
func TestRandomDamageToGzip(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	records := append(Crawl(rng, 11, 3000), Resource("http://a/noise", Noise(rng, 700)))
	rng.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	archive := Gzip(records...)
	clean := strict(archive)
	for range 6000 {
		from := rng.IntN(len(archive))
		to, insert := min(from+1+rng.IntN(1<<rng.IntN(11)), len(archive)), ""
		switch rng.IntN(4) {
		case 0: // flip
			to, insert = from+1, string([]byte{archive[from] ^ 1<<rng.IntN(8)})
		case 1: // insert
			to, insert = from, Noise(rng, to-from)
		case 2: // cut
			to = len(archive)
		}
		got := read(recovering, strings.NewReader(archive[:from]+insert+archive[to:]))
		what := fmt.Sprintf("bytes %d to %d replaced by %x", from, to, insert)
		Equal(t, what, got.err, nil)
		for i, want := range clean.records {
			j := slices.IndexFunc(got.records, func(rec *warc.Record) bool { return rec.RecordID() == want.RecordID() })
			if at := clean.at[i]; j < 0 && (int64(to) <= at.Offset || int64(from) >= at.Offset+at.Length) {
				t.Fatalf("%s: untouched record %d is lost: %v", what, i, got.damage)
			} else if j >= 0 {
				Equal(t, what, got.records[j], want)
				got.records = slices.Delete(got.records, j, j+1)
			}
		}
		Equal(t, what+": invented records", len(got.records), 0)
	}
}

func TestDamageWhileStreaming(t *testing.T) {
	good := Gzip(Record("resource", "good"))
	r := Must(recovering.NewReader(pipe(flip(good, len(good)-8) + good)))
	Must(r.NextHeader())
	_, err := io.ReadAll(r)
	e, _ := errors.AsType[*warc.Error](err)
	Equal(t, "error", []any{e.Recovered, e.Resume}, []any{true, int64(len(good))})
	Equal(t, "next", []any{string(Must(r.Next()).Block), r.Position().Ordinal}, []any{"good", 1})
}
