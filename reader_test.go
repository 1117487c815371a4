package warc_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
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

var (
	//go:embed testdata/handbuilt.warc
	handbuilt string
	//go:embed testdata/warcio.warc
	warcio string
	//go:embed go.mod
	goMod string
)

// A reading is all that a Reader has to say about an archive.
type reading struct {
	records    []*warc.Record
	at         []warc.Position
	deviations []warc.Deviation
	damage     []*warc.Error
	err        error
}

func read(o warc.Options, src io.Reader) (got reading) {
	o.OnDeviation = func(e *warc.Error) { got.deviations = append(got.deviations, e.Deviation) }
	if o.OnDamage != nil {
		o.OnDamage = func(e *warc.Error) { got.damage = append(got.damage, e) }
	}
	r, err := o.NewReader(src)
	if err != nil {
		return reading{err: err}
	}
	for rec, err := range r.All() {
		got.err = err
		if err == nil {
			got.records = append(got.records, rec)
			got.at = append(got.at, r.Position())
		}
	}
	return got
}

func (r reading) blocks() (blocks []string) {
	for _, rec := range r.records {
		blocks = append(blocks, string(rec.Block))
	}
	return blocks
}

func strict(archive string) reading { return read(warc.Options{}, strings.NewReader(archive)) }
func lenient(archive string) reading {
	return read(warc.Options{Lenient: true}, strings.NewReader(archive))
}

// wantError fails the test unless err matches want, and its text has each of the phrases.
func wantError(t *testing.T, what string, err, want error, phrases ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("%s: got %v, want an error that matches %q", what, err, want)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Fatalf("%s: got %q, want %q in it", what, err, phrase)
		}
	}
}

// wantNoneOf fails the test if err matches one of the others.
func wantNoneOf(t *testing.T, what string, err error, others ...error) {
	t.Helper()
	for _, other := range others {
		if errors.Is(err, other) {
			t.Fatalf("%s: got %v, want an error that does not match %q", what, err, other)
		}
	}
}

// pipe hides every method but Read.
func pipe(archive string) io.Reader { return struct{ io.Reader }{strings.NewReader(archive)} }

// split cuts a clean plain archive into its records.
func split(archive string) (records []string) {
	for _, at := range strict(archive).at {
		records = append(records, archive[at.Offset:at.Offset+at.Length])
	}
	return records
}

func TestOneRequirement(t *testing.T) {
	_, rest, _ := strings.Cut(goMod, "require")
	Equal(t, "requirements", strings.Fields(rest), []string{"github.com/go-filesystems/interface", "v0.3.0"})
}

func TestHandbuilt(t *testing.T) {
	got := strict(handbuilt)
	Equal(t, "error", got.err, nil)
	Equal(t, "blocks", got.blocks(), []string{
		"software: printf\r\n", "line\r\n\r\nWARC/1.1\r\nnot a header\r\n\r\n", "\x00\r\n\x00", "",
	})
	Equal(t, "colons", got.records[1].Header.Get("x-note"), "a:b:c: d")
	Equal(t, "fold", got.records[2].Header.Get("X-Folded"), "one two three")
	Equal(t, "repeats", got.records[3].Header.Values(warc.HeaderConcurrentTo),
		[]string{got.records[1].RecordID(), got.records[2].RecordID()})
	Equal(t, "offsets and lengths", strings.Join(split(handbuilt), ""), handbuilt)
}

func TestReadersOfAnyShape(t *testing.T) {
	shapes := []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader}
	for _, archive := range []string{handbuilt, warcio, Gzip(split(handbuilt)...), Gzip(warcio)} {
		want := strict(archive)
		for _, shape := range shapes {
			Equal(t, "strict", read(warc.Options{}, shape(pipe(archive))), want)
			Equal(t, "lenient", read(warc.Options{Lenient: true}, shape(pipe(archive))), want)
		}
	}
}

func TestLegalOddities(t *testing.T) {
	fields := []string{"WARC-Target-URI: <http://a/ \x01\xff>", "empty:", "WARC-Protocol: h2", "warc-protocol:\ttls \t"}
	lowerCase := strings.Replace(Record("Response", "b"), "Content-Length", "content-length", 1)
	got := strict(Record("x-Own", "", fields...) + lowerCase)
	Equal(t, "error", got.err, nil)
	rec := got.records[0]
	Equal(t, "types", []string{rec.Type(), got.records[1].Type()}, []string{"x-Own", "response"})
	Equal(t, "URI", rec.TargetURI(), "http://a/ \x01\xff")
	Equal(t, "fields", rec.Header[1:5], warc.Header{
		{"WARC-Target-URI", "<http://a/ \x01\xff>"}, {"empty", ""}, {"WARC-Protocol", "h2"}, {"warc-protocol", "tls"}})
}

func TestDates(t *testing.T) {
	for _, tc := range []struct {
		date, want string
		legal      bool
	}{
		{"2019-11-18T12:56:03.352903999Z", "2019-11-18T12:56:03.352903999Z", true},
		{"2014-02-10T00:01Z", "2014-02-10T00:01:00Z", true},
		{"2014-02-10", "2014-02-10T00:00:00Z", true},
		{"2014-02", "2014-02-01T00:00:00Z", true},
		{"2014", "2014-01-01T00:00:00Z", true},
		{"2020-01-02T04:04:05+01:00", "2020-01-02T03:04:05Z", false},
		{"2009-03-05T08:43:19-0800", "2009-03-05T16:43:19Z", false},
		{"200011101120", "2000-11-10T11:20:00Z", false},
		{"2020-01-02T04:04:05,5Z", "2020-01-02T04:04:05.5Z", false},
		{"2009-03-65T08:43:19-0800", "", false},
		{"2020-01-02T04:04:05", "", false},
		{"2020-02-30T04:04:05Z", "", false},
	} {
		archive := Record("resource", "", "WARC-Date: "+tc.date)
		Equal(t, tc.date+" is legal", strict(archive).err == nil, tc.legal)
		got := ""
		if date, err := lenient(archive).records[0].Date(); err == nil {
			got = date.Format(time.RFC3339Nano)
		}
		Equal(t, tc.date, got, tc.want)
	}
}

func TestRefusals(t *testing.T) {
	good := Record("resource", "block", "WARC-Record-ID: <urn:x:1>")
	for _, tc := range []struct {
		old, new, says string
		deviation      warc.Deviation
	}{
		{"WARC/1.1", "WARC/2.0", "version", ""},
		{"WARC/1.1", "WARC/0.17", "version", warc.OldVersion},
		{"WARC/1.1", "WARC/0.18", "version", warc.OldVersion},
		{"WARC/1.1", "warc/1.1", "upper case", warc.VersionCase},
		{"WARC/1.1", "Warc/1.0", "upper case", warc.VersionCase},
		{"WARC/1.1", "warc/2.0", "version", ""},
		{"resource\r\n", "resource\n", "not CRLF", warc.LineEnding},
		{"resource\r\n", "resource\r\r\n", "not CRLF", warc.LineEnding},
		{"5\r\n\r\n", "5\r\n\n", "not CRLF", warc.LineEnding},
		{"resource\r\n", "resource\r\nno colon\r\n", "no colon", warc.BrokenLine},
		{"resource\r\n", "resource\r\nbad name: x\r\n", "not a token", warc.BrokenLine},
		{"WARC/1.1\r\n", "WARC/1.1\r\n folded: x\r\n", "not a token", ""},
		{"Content-Length: 5\r\n", "", "Content-Length is missing", ""},
		{"Length: 5", "Length: 5\r\nContent-Length: 5", "repeated", ""},
		{"Length: 5", "Length: +5", "decimal", ""},
		{"Length: 5", "Length: -5", "decimal", ""},
		{"Length: 5", "Length: 99999999999999999999", "decimal", ""},
		{"Length: 5", "Length: 3", "followed by", ""},
		{"block\r\n", "block\n\r\n", "followed by", ""},
		{"WARC-Type", "X-Type", "WARC-Type", ""},
		{"WARC-Date", "X-Date", "WARC-Date", ""},
		{"WARC-Record-ID", "X-ID", "WARC-Record-ID", warc.OddRecordID},
		{"<urn:x:1>", "urn:x:1", "angle brackets", warc.OddRecordID},
		{"53Z", "53+00:00", "UTC", warc.OddDate},
		{"block\r\n\r\n", "block\r\n", "followed by", warc.OddTrailer},
		{"block\r\n\r\n", "block", "followed by", warc.OddTrailer},
		{"block\r\n\r\n", "block\n\r\n", "followed by", warc.OddTrailer},
		{"block\r\n\r\n", "block\n\n", "followed by", warc.OddTrailer},
		{"resource\r\n", "resoWARC/1.1\r\nWARC-Type: resource\r\n", "another record starts", ""},
	} {
		bad := strings.Replace(good, tc.old, tc.new, 1)
		archives := map[string]int{good + bad + good: len(good), Gzip(good + bad + good): 0}
		if !strings.Contains(tc.says, "Length is missing") {
			archives[Gzip(good, bad, good)] = len(Gzip(good))
		}
		t.Run(fmt.Sprintf("%q for %q", tc.new, tc.old), func(t *testing.T) {
			for archive, offset := range archives {
				got := strict(archive)
				Equal(t, "records before the error", len(got.records), 1)
				wantError(t, "strict", got.err, warc.ErrSyntax, fmt.Sprintf("record 1 at offset %d", offset), tc.says)
				wantNoneOf(t, "strict", got.err, io.ErrUnexpectedEOF)
				e, _ := errors.AsType[*warc.Error](got.err)
				Equal(t, "Ordinal", e.Ordinal, 1)
				Equal(t, "Offset", e.Offset, int64(offset))
				Equal(t, "Deviation", e.Deviation, tc.deviation)
				Equal(t, "the error names Lenient", strings.Contains(e.Error(), "Lenient"), tc.deviation != "")

				got = lenient(archive)
				if tc.deviation == "" {
					wantError(t, "lenient", got.err, warc.ErrSyntax)
					continue
				}
				Equal(t, "lenient blocks", got.blocks(), []string{"block", "block", "block"})
				Equal(t, "deviations", got.deviations, []warc.Deviation{tc.deviation})
				Equal(t, "lenient offset", got.at[1].Offset, int64(offset))
			}
		})
	}
}

func TestLenientFraming(t *testing.T) {
	a, b := Record("resource", "a"), Record("resource", "b")
	noLength := strings.Replace(a, "Content-Length: 1\r\n", "", 1)
	for name, tc := range map[string]struct {
		first, second string
		want          warc.Deviation
	}{
		"extra CRLF":           {a + "\r\n", b, warc.OddTrailer},
		"extra CRLF in gzip":   {Gzip(a + "\r\n"), Gzip(b), warc.OddTrailer},
		"short last trailer":   {Gzip(a), Gzip(b[:len(b)-2]), warc.OddTrailer},
		"NULs":                 {a + "\x00\x00\x00", b, warc.Padding},
		"NULs at the end":      {a, b + "\x00\x00", warc.Padding},
		"NULs between members": {Gzip(a) + "\x00\x00", Gzip(b), warc.Padding},
		"NULs in a member":     {Gzip(a + "\x00"), Gzip(b), warc.Padding},
		"NULs after gzip":      {Gzip(a), Gzip(b) + strings.Repeat("\x00", 600_000), warc.Padding},
		"no length":            {Gzip(noLength), Gzip(b), warc.MissingLength},
	} {
		t.Run(name, func(t *testing.T) {
			got := lenient(tc.first + tc.second)
			Equal(t, "error", got.err, nil)
			Equal(t, "blocks", got.blocks(), []string{"a", "b"})
			Equal(t, "deviations", got.deviations, []warc.Deviation{tc.want})
			Equal(t, "offset", got.at[1].Offset, int64(len(tc.first)))
			Equal(t, "strict fails", strict(tc.first+tc.second).err != nil, true)
		})
	}
	broken := lenient(Record("resource", "", "X: one\r\ntwo\r\nthree"))
	Equal(t, "joined value", broken.records[0].Header.Get("X"), "one two three")
	long := lenient(Record("resource", "a", "Content-Length: 2") + b)
	Equal(t, "a length one too large", long.blocks(), []string{"a\r", "b"})
}

func TestTruncationAtEveryByte(t *testing.T) {
	records := split(handbuilt)
	var members []string
	for _, rec := range records {
		members = append(members, Gzip(rec))
	}
	for _, parts := range [][]string{records, members} {
		for i, part := range parts {
			for n := 1; n < len(part); n++ {
				cut := strings.Join(parts[:i], "") + part[:n]
				what := fmt.Sprintf("record %d cut at %d", i, n)
				for _, got := range []reading{strict(cut), lenient(cut), read(warc.Options{}, pipe(cut))} {
					Equal(t, what+": records", len(got.records), i)
					wantError(t, what, got.err, io.ErrUnexpectedEOF)
					wantNoneOf(t, what, got.err, warc.ErrSyntax)
				}
				_, err := warc.Open(strings.NewReader(cut), int64(len(cut)))
				wantError(t, "Open of "+what, err, io.ErrUnexpectedEOF)
			}
		}
	}
}

func TestFailingSource(t *testing.T) {
	cause := errors.New("disk on fire")
	for _, archive := range []string{warcio, Gzip(split(warcio)...)} {
		for n := range len(archive) + 1 {
			for _, o := range []warc.Options{{}, recovering} {
				got := read(o, io.MultiReader(pipe(archive[:n]), iotest.ErrReader(cause)))
				what := fmt.Sprintf("failure after %d bytes", n)
				wantError(t, what, got.err, cause)
				wantNoneOf(t, what, got.err, warc.ErrSyntax, io.ErrUnexpectedEOF)
				Equal(t, what+": damage", got.damage, []*warc.Error(nil))
			}
		}
	}
}

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestLimits(t *testing.T) {
	for _, length := range []string{"900000000", "2000000000", "9223372036854775807"} {
		archive := Record("resource", "tiny", "Content-Length: "+length)
		for _, src := range []io.Reader{strings.NewReader(archive), strings.NewReader(Gzip(archive)), pipe(archive)} {
			var err error
			cost := allocated(func() { err = read(warc.Options{}, src).err })
			if !errors.Is(err, io.ErrUnexpectedEOF) || cost > 4<<20 {
				t.Errorf("a claim of %s bytes in a %T: %v after allocating %d; want unexpected EOF",
					length, src, err, cost)
			}
		}
		_, err := warc.Open(strings.NewReader(archive), int64(len(archive)))
		wantError(t, "Open", err, io.ErrUnexpectedEOF)
	}
	longHeader := Record("resource", "", "X: "+strings.Repeat("x", 1<<20))
	wantError(t, "long header", strict(longHeader).err, warc.ErrTooLarge)
	manyFields := Record("resource", "", strings.Repeat("X: y\r\n", 99_999)+"X: y")
	Equal(t, "many fields", len(strict(manyFields).records[0].Header.Values("x")), 100_000)

	large := strings.Repeat("large", 1<<20)
	two := []string{Record("resource", large), Record("resource", "ok")}
	for _, archive := range []string{two[0] + two[1], Gzip(two...), Gzip(two[0] + two[1])} {
		want := strict(archive).at[0]
		for _, src := range []io.Reader{strings.NewReader(archive), pipe(archive)} {
			r := Must(warc.Options{MaxBlock: 3 << 20}.NewReader(src))
			_, err := r.Next()
			wantError(t, "large block", err, warc.ErrTooLarge, "NextHeader")
			Equal(t, "streamed instead", string(Must(io.ReadAll(r))) == large, true)
			Equal(t, "its position", r.Position(), want)
			Equal(t, "the next block", string(Must(r.Next()).Block), "ok")
		}
	}
}

func TestNoRecordHasATrailer(t *testing.T) {
	archive := ""
	for _, block := range []string{"a", "", "c"} {
		archive += strings.TrimSuffix(Record("resource", block), "\r\n\r\n")
	}
	for _, stored := range []string{archive, Gzip(archive)} {
		got := lenient(stored)
		Equal(t, "error", got.err, nil)
		Equal(t, "blocks", got.blocks(), []string{"a", "", "c"})
	}
}

func TestALastRecordWithoutATrailerCanBeSought(t *testing.T) {
	record := strings.TrimSuffix(Resource("http://a/", "block"), "\r\n\r\n")
	file := strings.NewReader(record + record)
	Must(file.Seek(int64(len(record)), io.SeekStart))
	rec, err := Must(warc.Options{Lenient: true}.NewReader(file)).Next()
	Equal(t, "error", err, nil)
	Equal(t, "block", string(rec.Block), "block")
}

func TestLowerCaseVersionAfterDamage(t *testing.T) {
	lower := "warc" + Record("resource", "b")[4:]
	a := Record("resource", "a")
	for _, archive := range []string{a + "junk/" + lower, Gzip(a, "junk", lower)} {
		got := read(warc.Options{Lenient: true, OnDamage: func(*warc.Error) {}}, strings.NewReader(archive))
		Equal(t, "blocks", got.blocks(), []string{"a", "b"})
		Equal(t, "version", got.records[1].Version, warc.Version11)
	}
}

func TestParseHeader(t *testing.T) {
	head := strings.TrimSuffix(Record("resource", "", "Content-Length: many"), "\r\n\r\n")
	rec, size, err := warc.Options{}.ParseHeader([]byte(head + "block"))
	if err != nil || size != len(head) || rec.Type() != warc.TypeResource {
		t.Fatalf("got %v, %d bytes, %v; want a resource of %d", rec, size, err, len(head))
	}
	for _, tc := range []struct {
		name, text string
		want       error
	}{
		{"cut", head[:len(head)-1], io.ErrUnexpectedEOF},
		{"no record", "<html>", warc.ErrSyntax},
		{"deviation", "warc" + head[4:], warc.ErrSyntax},
		{"no date", strings.Replace(head, "WARC-Date", "X", 1), warc.ErrSyntax},
		{"too large", head[:20] + strings.Repeat("x", 1<<20), warc.ErrTooLarge},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if _, _, err := (warc.Options{}).ParseHeader([]byte(tc.text)); !errors.Is(err, tc.want) {
				t.Errorf("got %v, want %v", err, tc.want)
			}
		})
	}
}

func TestTypedErrors(t *testing.T) {
	short := Record("resource", "block", "Content-Length: 1")
	good := Record("resource", "block")
	for _, tc := range []struct {
		name, archive, reason string
		want                  error
	}{
		{"HTML", "<html>", "not a WARC file: it looks like an HTML page", warc.ErrNotWARC},
		{"short length", short, `block is followed by "lock", not CRLF CRLF`, warc.ErrTrailer},
		{"deviation", good[:len(good)-2] + good, `block is followed by "\r\n", not CRLF CRLF`, warc.ErrTrailer},
	} {
		t.Run(tc.name, func(t *testing.T) {
			err := strict(tc.archive).err
			e, ok := errors.AsType[*warc.Error](err)
			if !ok || !errors.Is(err, tc.want) || !errors.Is(err, warc.ErrSyntax) {
				t.Fatalf("got %v, want an Error that matches %v and ErrSyntax", err, tc.want)
			}
			Equal(t, "Reason", e.Reason(), tc.reason)
		})
	}
}

func TestStreaming(t *testing.T) {
	want := strict(warcio)
	r := Must(warc.NewReader(iotest.OneByteReader(pipe(warcio))))
	for i, rec := range want.records {
		Equal(t, "header", Must(r.NextHeader()), &warc.Record{Version: rec.Version, Header: rec.Header})
		Equal(t, "Peek", Must(r.Peek(9))[:9], rec.Block[:9])
		if i%2 == 0 {
			Equal(t, "Read", iotest.TestReader(r, rec.Block), nil)
		}
	}
	_, err := r.NextHeader()
	Equal(t, "end", err, io.EOF)
}

func TestSaysWhatElseAFileIs(t *testing.T) {
	for contents, want := range map[string]string{
		"\n<!DOCTYPE html><title>404</title>": "HTML",
		Gzip("<html>"):                        "HTML",
		"PK\x03\x04":                          "ZIP",
		"\xfd7zXZ\x00":                        "xz",
		Gzip(Gzip(warcio)):                    "gzipped twice",
		"hello":                               `"hello"`,
		"\x28\xb5\x2f\xfd\x00":                "ext/codecs",
	} {
		if err := lenient(contents).err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want a word of %s", contents, err, want)
		}
	}
}

func TestHeaderEditing(t *testing.T) {
	h := warc.Header{{"A", "1"}, {"B", "2"}, {"a", "3"}}
	clone := h.Clone()
	h.Set("a", "4")
	h.Set("C", "")
	h.Del("b")
	Equal(t, "edited", h, warc.Header{{"A", "4"}, {"C", ""}})
	Equal(t, "an empty field is there", h.Has("c"), true)
	Equal(t, "values of the clone", clone.Values("A"), []string{"1", "3"})
	Equal(t, "the clone has the new field", clone.Has("c"), false)
}

func TestSamples(t *testing.T) {
	for _, row := range Table(t, "expected.tsv") {
		archive := ReadFile(t, Samples(t, row[0]))
		got, verdict := strict(archive), "reads"
		if e, ok := errors.AsType[*warc.Error](got.err); ok {
			verdict, got = fmt.Sprintf("refused at record %d", e.Ordinal), lenient(archive)
		}
		Equal(t, row[0]+": "+row[4]+", not "+verdict, strings.HasPrefix(row[4], verdict), true)
		if row[1] == "-" {
			Equal(t, row[0]+" is damaged", got.err != nil, true)
			continue
		}
		all := []byte(strings.Join(got.blocks(), ""))
		Equal(t, row[0]+": error", got.err, nil)
		Equal(t, row[0]+": records", fmt.Sprint(len(got.records)), row[1])
		Equal(t, row[0]+": bytes", fmt.Sprint(len(all)), row[2])
		Equal(t, row[0]+": SHA-1", fmt.Sprintf("%x", sha1.Sum(all)), row[3])
	}
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{handbuilt, Gzip(split(handbuilt)...), GzipLevel(0, split(warcio)...), Gzip(warcio)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		halves := GzipLevel(0, string(data[:len(data)/2]), string(data[len(data)/2:]))
		for _, archive := range []string{string(data), halves} {
			exact, loose := strict(archive), lenient(archive)
			if exact.err == nil {
				Equal(t, "lenient reading of a clean file", loose, exact)
			}
			saved := read(recovering, strings.NewReader(archive))
			if n := len(loose.records); len(saved.records) < n || !slices.Equal(saved.blocks()[:n], loose.blocks()) {
				t.Fatal("recovery changed what comes before the damage")
			}
			if fsys, err := recovering.Open(bytes.NewReader([]byte(archive)), int64(len(archive))); err == nil {
				for _, name := range fsys.Names() {
					block, err := fsys.ReadFile(name)
					if err != nil || !slices.Contains(saved.blocks(), string(block)) {
						t.Fatalf("FS entry %s: %q, %v", name, block, err)
					}
				}
			}
		}
	})
}

func TestMembersFallAnywhere(t *testing.T) {
	want := strict(handbuilt).records
	for i := range len(handbuilt) {
		archive := Gzip("", handbuilt[:i], "", handbuilt[i:], "")
		Equal(t, "strict", strict(archive).records, want)
		got := lenient(archive)
		Equal(t, "lenient", got.records, want)
		Equal(t, "deviations", got.deviations, []warc.Deviation(nil))
		Equal(t, "error", got.err, nil)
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
		Equal(t, "all is read", len(got.records) == 4, ok)
		Equal(t, "corrupt", errors.Is(got.err, warc.ErrCorrupt), !ok)
	}
}

func flip(s string, i int) string { return s[:i] + string([]byte{s[i] ^ 0x10}) + s[i+1:] }

func TestChecksumsComeFirst(t *testing.T) {
	a := Record("resource", "a")
	for _, fromEnd := range []int{8, 4} { // CRC, size
		archive := flip(Gzip(a), len(Gzip(a))-fromEnd)
		got := strict(archive)
		Equal(t, "records", len(got.records), 0)
		wantError(t, "Next", got.err, warc.ErrCorrupt)
		wantError(t, "Next", got.err, warc.ErrSyntax)
		r := Must(warc.NewReader(pipe(archive)))
		Must(r.NextHeader())
		_, err := io.ReadAll(r)
		wantError(t, "Read", err, warc.ErrCorrupt)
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
		Gzip(Resource("http://a/big", Text(rng, 3<<20)), "") +
		Gzip(Resource("http://a/zeros", strings.Repeat("\x00", 5<<20))) +
		GzipLevel(0, Resource("http://a/magic", strings.Repeat("\x1f\x8b\x08\x00", 50_000))) +
		Gzip(strings.Join(Crawl(rng, 20, 2000), "")) + Gzip(Crawl(rng, 300, 500)...)
}

func TestAnyNumberOfWorkers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	archive := awkward(rng)
	Equal(t, "records", strict(archive).records, strict(Gunzip(archive)).records)
	cut := archive[:len(archive)/2]
	for _, archive := range []string{archive, cut, flip(archive, 200_000), flip(archive, len(archive)-5000)} {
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
	archive := Gzip(Crawl(rand.New(rand.NewPCG(1, 3)), 400, 20_000)...)
	r := Must(warc.Options{Workers: 8}.NewReader(strings.NewReader(archive)))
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
			Equal(t, name+": error", got.err, nil)
			Equal(t, name+": blocks", got.blocks(), []string{"a", "b", "c"})
			Equal(t, name+": reports", len(got.damage), 1)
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
	Equal(t, "records after a bad magic and a stored block", len(fsys.Names()), 2)
	Equal(t, "the first of them", string(Must(fsys.ReadFile(fsys.Names()[0]))), "a")
	strictly := warc.Options{OnDamage: recovering.OnDamage}
	deviant := a + "\x00" + b + strings.Replace(a, "1.1", "0.17", 1) + c
	Equal(t, "strict", read(strictly, pipe(deviant)).blocks(), []string{"a", "b", "c"})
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
		parts = append(parts, Record("resource", strings.Repeat("good", 999)))
		parts = append(parts, Record("resource", "bad", "Content-Length: 4000001"))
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
	Equal(t, "Recovered", e.Recovered, true)
	Equal(t, "Resume", e.Resume, int64(len(good)))
	Equal(t, "the next block", string(Must(r.Next()).Block), "good")
	Equal(t, "its ordinal", r.Position().Ordinal, 1)
}
