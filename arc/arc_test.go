package arc_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
	. "github.com/go-filesystems/warc/internal/warctest"
)

const page = "HTTP/1.1 200 OK\r\n\r\n<html>"

// commonCrawl is the first record of one of their files.
var commonCrawl = strings.Replace(Filedesc, "66\n1 0 Test", "73\n1 0 CommonCrawl", 1)

func drain(r *arc.Reader) (records []*warc.Record, _ error) {
	defer func() { _ = r.Close() }()
	for {
		rec, err := r.NextHeader()
		if err == io.EOF {
			return records, nil
		} else if err != nil {
			return records, err
		}
		rec.Block = Must(io.ReadAll(r))
		records = append(records, rec)
	}
}

// read returns the captures and the flaws of a file.
func read(file string) (captures []*warc.Record, flaws []string) {
	note := func(e *warc.Error) { flaws = append(flaws, strings.TrimPrefix(string(e.Deviation), "arc-")) }
	options := warc.Options{OnDeviation: note, OnDamage: note}
	records := Must(drain(Must(arc.NewReader(strings.NewReader(file), options))))
	return slices.DeleteFunc(records, func(r *warc.Record) bool { return r.Type() == warc.TypeWarcinfo }), flaws
}

// convert returns the records of a conversion, after they have been through the strict Writer and Reader.
func convert(c arc.Conversion, file string) (records []*warc.Record) {
	id := Must(arc.Identify("a b.arc", strings.NewReader(file), warc.Options{}))
	var buf bytes.Buffer
	for _, rec := range Must(drain(Must(c.NewReader(strings.NewReader(file), id, warc.Options{})))) {
		Must(0, warc.NewWriter(&buf).WriteRecord(rec))
	}
	for rec, err := range Must(warc.NewReader(&buf)).All() {
		records = append(records, Must(rec, err))
	}
	return records
}

type memory []byte

func (m memory) WriteAt(p []byte, offset int64) (int, error) { return copy(m[offset:], p), nil }
func (m memory) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(m).ReadAt(p, offset)
}

func restore(records []*warc.Record) (string, error) {
	var out memory
	r := arc.Restorer{Create: func(f arc.File) (arc.Target, error) {
		out = make(memory, f.Size)
		return out, nil
	}}
	for _, rec := range records {
		if err := r.Add(rec, bytes.NewReader(rec.Block)); err != nil {
			return "", err
		}
	}
	err := r.Finish()
	return string(out), err
}

func roundTrip(t *testing.T, file string) {
	t.Helper()
	records := convert(arc.Conversion{}, file)
	slices.Reverse(records)
	if got, err := restore(records); got != Gunzip(file) || err != nil {
		t.Fatalf("%.2000q came back as %.2000q, %v", Gunzip(file), got, err)
	}
}

func TestHeaderLines(t *testing.T) {
	const url, ip, date, usual = "http://a/", "192.0.2.1", "2008-04-30T20:48:26Z", " 192.0.2.1 20080430204826"
	const dateBefore = "2008-04-30T20:48:25Z"
	for _, tc := range []struct{ name, line, url, ip, date string }{
		{"version 1", url + usual + " text/html", url, ip, date},
		{"version 2", url + usual + " text/html 200 0 0 1234567890123 f.arc", url, ip, date},
		{"type with a space", url + usual + " text/html; charset=x", url, ip, date},
		{"empty type", url + usual + " ", url, ip, date},
		{"no type", url + usual, url, ip, date},
		{"swapped", url + " 20080430204826 192.0.2.1 text/html", url, ip, date},
		{"long date", url + usual + "1234 text/html", url, ip, date},
		{"letters after the date", url + usual + "png text/html", url, ip, date},
		{"only a day", url + " 192.0.2.1 20080430 text/html", url, ip, "2008-04-30T00:00:00Z"},
		{"a hash for a date", url + " 192.0.2.1 b1c2fdd0e3165d0447b1 text/html", url, ip, dateBefore},
		{"address None", url + " None 2008043020 text/html", url, "", "2008-04-30T20:00:00Z"},
		{"day 00", url + " 0 20080400204826 text/html", url, "", "2008-04-01T20:48:26Z"},
		{"month 13", url + " 192.0.2.1 20081345204826 text/html", url, ip, dateBefore},
		{"odd bytes", url + "b c\r\f\xe9" + usual + " text/html", url + "b%20c%0D%0C%E9", ip, date},
		{"colons", "http://example.com%3Fa=b:c:d,0" + usual + " a/b", "http://example.com%3Fa=b%3Ac%3Ad,0", ip, date},
		{"bracket", "http://example.net]example.net/" + usual + " a/b", "http://example.net%5Dexample.net/", ip, date},
		{"decoy", url + "?x 10.0.0.1 1999010100 y" + usual + " a/b", url + "?x%2010.0.0.1%201999010100%20y", ip, date},
	} {
		t.Run(tc.name, func(t *testing.T) {
			file := fmt.Sprintf("%s%s %d\n%s\n", Filedesc, tc.line, len(page), page)
			captures, _ := read(file)
			rec := captures[0]
			Equal(t, "URL", rec.TargetURI(), tc.url)
			Equal(t, "address", rec.Header.Get(warc.HeaderIPAddress), tc.ip)
			Equal(t, "date", rec.Header.Get(warc.HeaderDate), tc.date)
			Equal(t, "type", rec.Type(), warc.TypeResponse)
			Equal(t, "block", string(rec.Block), page)
			roundTrip(t, file)
		})
	}
}

func TestFraming(t *testing.T) {
	a, b := ARCRecord("http://a/", "aaaa"), ARCRecord("dns:b", "bbbb")
	sized := func(record string, n int) string { return strings.Replace(record, " 4\n", fmt.Sprint(" ", n, "\n"), 1) }
	type result struct {
		blocks string
		flaws  []string
	}
	clean := result{"aaaa bbbb", nil}
	cases := map[string]result{
		a + b:                                    clean,
		Filedesc + a[:len(a)-1] + b[:len(b)-1]:   clean,
		Filedesc + a + "\n\n" + b + "\n":         clean,
		Gzip(Filedesc, a+"\n\n", b):              clean,
		Gzip(Filedesc + a + b):                   clean,
		Gzip(Filedesc, a[:9], a[9:49], a[49:]+b): clean,
		Gzip(Filedesc, sized(a, 2), b):           {"aaaa bbbb", []string{"short-length"}},
		Gzip(Filedesc, sized(a, 99), b):          {"aaaa\n bbbb", []string{"truncated"}},
		Filedesc + a + b[:len(b)-3]:              {"aaaa bb", []string{"truncated"}},
		Filedesc + sized(a, -4) + b:              {"bbbb", []string{""}},
		Filedesc + a + "junk\n\x00\x01" + a + b:  {"aaaa aaaa bbbb", []string{""}},
		Gzip(Filedesc, a)[:150] + Gzip(b):        {"bbbb", []string{""}},
	}
	for length := 64; length <= 68; length++ {
		cases[strings.Replace(Filedesc[:len(Filedesc)-1], " 66\n", fmt.Sprint(" ", length, "\n"), 1)+a+b] = clean
	}
	for file, want := range cases {
		var blocks []string
		captures, flaws := read(file)
		for _, rec := range captures {
			blocks = append(blocks, string(rec.Block))
		}
		Equal(t, fmt.Sprintf("%q", file), result{strings.Join(blocks, " "), flaws}, want)
		if _, err := arc.Identify("", strings.NewReader(file), warc.Options{}); err == nil {
			roundTrip(t, file)
		}
	}
}

func TestCommonCrawl(t *testing.T) {
	const head = "HTTP/1.1 200 OK\r\nContent-Encoding:gzip\r\nTransfer-Encoding:chunked\r\ncontent-length:3\r\n" +
		"x-commoncrawl-ContentTruncated:TruncatedInInflate\r\nx_commoncrawl_URLFP:7\r\n\r\n"
	file := commonCrawl + ARCRecord("http://a/", head+"<html>") + ARCRecord("http://b/", page)
	records := convert(arc.Conversion{}, file)
	response, metadata := records[2], records[3]
	Equal(t, "response", string(response.Block), "HTTP/1.1 200 OK\r\n"+
		"X-Crawler-Content-Encoding:gzip\r\nX-Crawler-Transfer-Encoding:chunked\r\nX-Crawler-content-length:3\r\n"+
		"x-commoncrawl-ContentTruncated:TruncatedInInflate\r\nx_commoncrawl_URLFP:7\r\nContent-Length: 6\r\n\r\n<html>")
	Equal(t, "truncated", response.Header.Get(warc.HeaderTruncated), "length")
	Equal(t, "payload digest", response.Header.Get(warc.HeaderPayloadDigest), Digest("<html>"))
	Equal(t, "link", metadata.Header.Get(warc.HeaderConcurrentTo), response.RecordID())
	Equal(t, "metadata", string(metadata.Block),
		"x-commoncrawl-ContentTruncated: TruncatedInInflate\r\nx_commoncrawl_URLFP: 7\r\n")
	Equal(t, "honest headers", string(records[4].Block), page)
	Equal(t, "kept", string(convert(arc.Conversion{KeepHeaders: true}, file)[2].Block), head+"<html>")
	Equal(t, "second run", convert(arc.Conversion{}, file), records)
	roundTrip(t, file)
}

// These records are written out by hand from docs/arc.md. Every later release must restore them.
func TestStoredFormat(t *testing.T) {
	const want = "http://a/\r 0 20080430204826 text/html 4\nabcd\n\n"
	file := fmt.Sprintf("ARC-File: a%%20b.arc %d sha256:%x", len(want), sha256.Sum256([]byte(want)))
	stored := Record("resource", "aXXbcYd", file, "ARC-Range: 0-44", "ARC-Length: 4", "ARC-Inserted: 1-2,5-5",
		"WARC-Block-Digest: "+Digest("aXXbcYd"),
		"ARC-Header-Line: http://a/%0D 0 20080430204826 text/html 4", "ARC-Header-Line-Encoding: percent") +
		Record("metadata", "\n", file, "ARC-Range: 45-45", "ARC-Length: 1", "WARC-Block-Digest: "+Digest("\n"))
	r := Must(warc.NewReader(strings.NewReader(stored)))
	Equal(t, "restored", Must(restore([]*warc.Record{Must(r.Next()), Must(r.Next())})), want)
	h := convert(arc.Conversion{}, want)[1].Header
	names := []string{arc.HeaderFile, arc.HeaderRange, arc.HeaderLength, arc.HeaderLine, arc.HeaderLineEncoding}
	for _, name := range names {
		Equal(t, name, strings.Contains(stored, name+": "+h.Get(name)+"\r\n"), true)
	}
}

func TestRestoringNamesWhatIsWrong(t *testing.T) {
	a := ARCRecord("http://a/", page)
	where := fmt.Sprintf("bytes %d-%d", len(Filedesc), len(Filedesc)+len(a)-1)
	for name, spoil := range map[string]func(*warc.Record){
		"missing": func(r *warc.Record) {
			*r = warc.Record{Header: warc.Header{{Name: warc.HeaderType, Value: "warcinfo"}}}
		},
		"block": func(r *warc.Record) { r.Block[0] = 'X' },
		"line": func(r *warc.Record) {
			r.Header.Set(arc.HeaderLine, strings.Replace(r.Header.Get(arc.HeaderLine), "a", "b", 1))
		},
		"block and digest": func(r *warc.Record) {
			r.Block[0] = 'X'
			r.Header.Set(warc.HeaderBlockDigest, Digest(string(r.Block)))
		},
	} {
		records := convert(arc.Conversion{}, Filedesc+a+a)
		spoil(records[2])
		if _, err := restore(records); err == nil || !strings.Contains(err.Error(), where) {
			t.Errorf("%s: got %v, want an error that names %s", name, err, where)
		}
	}
	records := convert(arc.Conversion{}, Filedesc+a)
	repeats := []*warc.Record{records[1], records[1], records[1], records[2], records[2]}
	Equal(t, "repeats", Must(restore(repeats)), Filedesc+a)
	_, err := restore([]*warc.Record{Must(Must(warc.NewReader(strings.NewReader(Resource("a:b", "")))).Next())})
	Equal(t, "foreign", errors.Is(err, arc.ErrForeign), true)
}

func TestRandomAndDamagedFilesComeBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	oneOf := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	for range 3000 {
		parts := []string{oneOf(Filedesc, commonCrawl)}
		for range rng.IntN(5) {
			head := oneOf("", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Length: 5\r\n\r\n")
			parts = append(parts, ARCRecord("http://a/"+Noise(rng, rng.IntN(3)), head+Text(rng, rng.IntN(200))))
		}
		for range rng.IntN(4) {
			p := &parts[rng.IntN(len(parts))]
			from := rng.IntN(len(*p) + 1)
			to := min(from+rng.IntN(1<<rng.IntN(9)), len(*p))
			*p = (*p)[:from] + oneOf("", "\n", " ", "9", Noise(rng, 9)) + (*p)[to:]
		}
		if file := "x" + strings.Join(parts, ""); rng.IntN(2) == 0 {
			roundTrip(t, file[rng.IntN(2)*min(len(file)-1, 1):])
		} else {
			roundTrip(t, Gzip(append(parts, "\n")...))
		}
	}
	largeAndShort := strings.Replace(ARCRecord("http://a/", page+Text(rng, 5<<20)), " 524", " 1", 1)
	roundTrip(t, Gzip(Filedesc, largeAndShort, strings.Repeat("x", 5<<20)))
}

func TestSamples(t *testing.T) {
	for _, path := range Must(filepath.Glob(Samples(t, "[^c]*/*.arc*"))) {
		roundTrip(t, ReadFile(t, path))
	}
	for _, path := range Must(filepath.Glob(Samples(t, "commoncrawl-arc/*"))) {
		roundTrip(t, ReadFile(t, path))
		if captures, _ := read(ReadFile(t, path)); strings.Contains(path, "6-0-4421") {
			Equal(t, "short length", string(captures[0].Block[13035-8:]), "</html>\n")
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add(Filedesc+ARCRecord("http://a/", page), uint8(len(Filedesc)))
	f.Add(commonCrawl+ARCRecord("http://a/", "HTTP/1.1 200 OK\nContent-Length: 5\n\n"), uint8(0))
	f.Fuzz(func(t *testing.T, file string, split uint8) {
		if n := min(int(split), len(file)); file != "" {
			roundTrip(t, GzipLevel(0, file[:n], file[n:]))
			read(GzipLevel(0, file[:n], file[n:]))
			if file[0] >= 'a' {
				roundTrip(t, file)
			}
		}
	})
}
