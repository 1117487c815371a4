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
	records := Must(drain(Must(arc.NewReader(strings.NewReader(file), warc.Options{OnDeviation: note, OnDamage: note}))))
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
	const usual = "http://a/ 192.0.2.1 2008-04-30T20:48:26Z"
	for line, want := range map[string]string{
		"http://a/ 192.0.2.1 20080430204826 text/html":                                 usual,
		"http://a/ 192.0.2.1 20080430204826 text/html 200 0 0 1234567890123 f.arc":     usual,
		"http://a/ 192.0.2.1 20080430204826 text/html; charset=x":                      usual,
		"http://a/ 192.0.2.1 20080430204826 ":                                          usual,
		"http://a/ 192.0.2.1 20080430204826":                                           usual,
		"http://a/ 20080430204826 192.0.2.1 text/html":                                 usual,
		"http://a/ 192.0.2.1 200804302048261234 text/html":                             usual,
		"http://a/ 192.0.2.1 20080430204826png text/html":                              usual,
		"http://a/ 192.0.2.1 20080430 text/html":                                       "http://a/ 192.0.2.1 2008-04-30T00:00:00Z",
		"http://a/ 192.0.2.1 b1c2fdd0e3165d0447b1 text/html":                           "http://a/ 192.0.2.1 2008-04-30T20:48:25Z",
		"http://a/ None 2008043020 text/html":                                          "http://a/  2008-04-30T20:00:00Z",
		"http://a/ 0 20080400204826 text/html":                                         "http://a/  2008-04-01T20:48:26Z",
		"http://a/ 192.0.2.1 20081345204826 text/html":                                 "http://a/ 192.0.2.1 2008-04-30T20:48:25Z",
		"http://a/b c\r\f\xe9 192.0.2.1 20080430204826 text/html":                      "http://a/b%20c%0D%0C%E9" + usual[9:],
		"http://example.com%3Fa=b:c:d,0 192.0.2.1 20080430204826 text/html":            "http://example.com%3Fa=b%3Ac%3Ad,0" + usual[9:],
		"http://example.net]example.net/ 192.0.2.1 20080430204826 text/html":           "http://example.net%5Dexample.net/" + usual[9:],
		"http://a/?x 10.0.0.1 1999010100 y 192.0.2.1 20080430204826 application/other": "http://a/?x%2010.0.0.1%201999010100%20y" + usual[9:],
	} {
		file := fmt.Sprintf("%s%s %d\n%s\n", Filedesc, line, len(page), page)
		captures, _ := read(file)
		rec := captures[0]
		Equal(t, line, []string{rec.TargetURI() + " " + rec.Header.Get(warc.HeaderIPAddress) + " " + rec.Header.Get(warc.HeaderDate), string(rec.Block), rec.Type()},
			[]string{want, page, "response"})
		roundTrip(t, file)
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
	file := strings.Replace(Filedesc, "66\n1 0 Test", "73\n1 0 CommonCrawl", 1) + ARCRecord("http://a/", head+"<html>") + ARCRecord("http://b/", page)
	records := convert(arc.Conversion{}, file)
	response, metadata := records[2], records[3]
	Equal(t, "response", string(response.Block), "HTTP/1.1 200 OK\r\nX-Crawler-Content-Encoding:gzip\r\nX-Crawler-Transfer-Encoding:chunked\r\n"+
		"X-Crawler-content-length:3\r\nx-commoncrawl-ContentTruncated:TruncatedInInflate\r\nx_commoncrawl_URLFP:7\r\nContent-Length: 6\r\n\r\n<html>")
	Equal(t, "fields", []string{response.Header.Get(warc.HeaderTruncated), response.Header.Get(warc.HeaderPayloadDigest), metadata.Header.Get(warc.HeaderConcurrentTo)},
		[]string{"length", Digest("<html>"), response.RecordID()})
	Equal(t, "metadata", string(metadata.Block), "x-commoncrawl-ContentTruncated: TruncatedInInflate\r\nx_commoncrawl_URLFP: 7\r\n")
	Equal(t, "honest headers", string(records[4].Block), page)
	Equal(t, "kept", string(convert(arc.Conversion{KeepHeaders: true}, file)[2].Block), head+"<html>")
	Equal(t, "second run", convert(arc.Conversion{}, file), records)
	roundTrip(t, file)
}

// These records are written out by hand from docs/arc.md. Every later release must restore them.
func TestStoredFormat(t *testing.T) {
	const want = "http://a/\r 0 20080430204826 text/html 4\nabcd\n\n"
	file := fmt.Sprintf("ARC-File: a%%20b.arc %d sha256:%x", len(want), sha256.Sum256([]byte(want)))
	stored := Record("resource", "aXXbcYd", file, "ARC-Range: 0-44", "ARC-Length: 4", "ARC-Inserted: 1-2,5-5", "WARC-Block-Digest: "+Digest("aXXbcYd"),
		"ARC-Header-Line: http://a/%0D 0 20080430204826 text/html 4", "ARC-Header-Line-Encoding: percent") +
		Record("metadata", "\n", file, "ARC-Range: 45-45", "ARC-Length: 1", "WARC-Block-Digest: "+Digest("\n"))
	r := Must(warc.NewReader(strings.NewReader(stored)))
	Equal(t, "restored", Must(restore([]*warc.Record{Must(r.Next()), Must(r.Next())})), want)
	h := convert(arc.Conversion{}, want)[1].Header
	for _, name := range []string{arc.HeaderFile, arc.HeaderRange, arc.HeaderLength, arc.HeaderLine, arc.HeaderLineEncoding} {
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
			t.Errorf("%s: %v", name, err)
		}
	}
	records := convert(arc.Conversion{}, Filedesc+a)
	Equal(t, "repeats", Must(restore([]*warc.Record{records[1], records[1], records[1], records[2], records[2]})), Filedesc+a)
	_, err := restore([]*warc.Record{Must(Must(warc.NewReader(strings.NewReader(Resource("a:b", "")))).Next())})
	Equal(t, "foreign", errors.Is(err, arc.ErrForeign), true)
}

func TestRandomAndDamagedFilesComeBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		parts := []string{strings.Replace(Filedesc, "66\n1 0 Test", []string{"66\n1 0 Test", "73\n1 0 CommonCrawl"}[rng.IntN(2)], 1)}
		for range rng.IntN(5) {
			head := []string{"", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Length: 5\r\n\r\n"}[rng.IntN(2)]
			parts = append(parts, ARCRecord("http://a/"+Noise(rng, rng.IntN(3)), head+Text(rng, rng.IntN(200))))
		}
		for range rng.IntN(4) {
			p := &parts[rng.IntN(len(parts))]
			from := rng.IntN(len(*p) + 1)
			*p = (*p)[:from] + []string{"", "\n", " ", "9", Noise(rng, 9)}[rng.IntN(5)] + (*p)[min(from+rng.IntN(1<<rng.IntN(9)), len(*p)):]
		}
		if file := "x" + strings.Join(parts, ""); rng.IntN(2) == 0 {
			roundTrip(t, file[rng.IntN(2)*min(len(file)-1, 1):])
		} else {
			roundTrip(t, Gzip(append(parts, "\n")...))
		}
	}
	roundTrip(t, Gzip(Filedesc, strings.Replace(ARCRecord("http://a/", page+Text(rng, 5<<20)), " 524", " 1", 1), strings.Repeat("x", 5<<20)))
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
	f.Add("filedesc://a 0 20080430204825 x 16\n1 0 CommonCrawl\n"+ARCRecord("http://a/", "HTTP/1.1 200 OK\nContent-Length: 5\n\n"), uint8(0))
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
