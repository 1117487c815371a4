package check_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/check"
	"github.com/go-filesystems/warc/internal/stream"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

const (
	uri         = "WARC-Target-URI: http://a/"
	isHTTP      = "Content-Type: application/http"
	identical   = "WARC-Profile: http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
	notModified = "WARC-Profile: http://netpreserve.org/warc/1.1/revisit/server-not-modified"
	chunked     = "Transfer-Encoding: chunked"
	chunks      = "1\r\na\r\n0\r\n\r\n"
)

func id(n int) string                  { return fmt.Sprintf("WARC-Record-ID: <urn:x:%d>", n) }
func blockDigest(text string) string   { return "WARC-Block-Digest: " + Digest(text) }
func payloadDigest(text string) string { return "WARC-Payload-Digest: " + Digest(text) }

// with returns an empty resource with these fields.
func with(fields ...string) string { return Resource("http://a/", "", fields...) }

func response(httpFields, body string, fields ...string) string {
	return Record("response", "HTTP/1.1 200 OK\r\n"+httpFields+"\r\n\r\n"+body, append(fields, uri, isHTTP)...)
}

func request(method string, fields ...string) string {
	return Record("request", method+" / HTTP/1.1\r\n\r\n", append(fields, uri, isHTTP)...)
}

func revisit(fields ...string) string {
	return Record("revisit", "HTTP/1.1 200 OK\r\n\r\n", append(fields, uri, isHTTP)...)
}

var firstSegment = Resource("http://a/", "a", id(1), "WARC-Segment-Number: 1", payloadDigest("abb"))

func segment(number int, fields ...string) string {
	fields = append(fields, uri, "WARC-Segment-Origin-ID: <urn:x:1>", fmt.Sprint("WARC-Segment-Number: ", number))
	return Record("continuation", "bb", fields...)
}

func total(n int) string { return fmt.Sprint("WARC-Segment-Total-Length: ", n) }

// zstdFrame returns a frame without a checksum, with a window of 2^log bytes and one raw block.
func zstdFrame(log int, text string) string {
	header := len(text)<<3 | 1
	return stream.ZstdMagic + string([]byte{0, byte(log-10) << 3, byte(header), byte(header >> 8), 0}) + text
}

// rawZstd decodes the frames of zstdFrame, since this module has no codec.
type rawZstd struct{ io.Reader }

func (z *rawZstd) Reset(r io.Reader) error {
	z.Reader = r
	var header [9]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return err
	}
	if header[5]>>3+10 > 24 {
		return errors.Join(warc.ErrTooLarge, stream.ErrWindow)
	}
	return nil
}

func newSource(workers int, files ...*source.File) *source.Source {
	codecs := warc.Codecs{"zstd": func([]byte) (warc.Decompressor, error) { return new(rawZstd), nil }}
	return &source.Source{Files: files, Options: warc.Options{Workers: workers, Codecs: codecs}}
}

// piped returns a File that cannot seek.
func piped(name, archive string) *source.File {
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(archive)), nil }
	return &source.File{Name: name, Open: open}
}

func checkFile(t *testing.T, archive string, workers int) (findings []check.Finding, _ check.Summary) {
	note := func(f check.Finding) { findings = append(findings, f) }
	summary := Must(check.File(t.Context(), newSource(workers), piped("test", archive), note))
	return findings, summary
}

func rulesOf(findings []check.Finding) (rules []string) {
	for _, f := range findings {
		rules = append(rules, f.Rule)
	}
	return rules
}

func TestSoundFiles(t *testing.T) {
	bodiless := func(fields ...string) string { return response("Content-Length: 9", "", fields...) }
	inOldVersion := Resource("<http://a/>", "", "WARC-Refers-To-Date: only an extension in 1.0")
	for name, archive := range map[string]string{
		"plain":                   with(),
		"gzip":                    Gzip(with()),
		"segments":                firstSegment + segment(2, total(3)),
		"chunks":                  response(chunked, chunks, payloadDigest("a")),
		"content coding":          response("Content-Encoding: gzip", Gzip("a"), payloadDigest(Gzip("a"))),
		"truncated":               response("Content-Length: 9", "a", "WARC-Truncated: length"),
		"revisit":                 response("X: y", "a", payloadDigest("a")) + revisit(identical, payloadDigest("a")),
		"original without digest": response("X: y", "a") + revisit(identical, payloadDigest("a")),
		"not modified":            response("X: y", "a") + revisit(notModified),
		"revisit of nothing":      revisit(identical, payloadDigest("")),
		"WARC/1.0":                strings.Replace(inOldVersion, "1.1", "1.0", 1),
		"forward reference":       with("WARC-Concurrent-To: <urn:x:1>", "WARC-Concurrent-To: <urn:x:1>") + with(id(1)),
		"WET":                     Record("conversion", "", uri, "WARC-Refers-To: <urn:x:1>"),
		"HEAD first":              request("HEAD", id(1)) + bodiless("WARC-Concurrent-To: <urn:x:1>"),
		"HEAD last":               bodiless(id(1)) + request("HEAD", "WARC-Concurrent-To: <urn:x:1>"),
		"HEAD without a link":     request("HEAD") + bodiless(),
		"ARC capture twice":       Filedesc + strings.Repeat(ARCRecord("dns:a", "abcd"), 2),
	} {
		t.Run(name, func(t *testing.T) {
			findings, _ := checkFile(t, archive, 0)
			Equal(t, "findings", findings, []check.Finding(nil))
		})
	}
}

// breaches holds, for each rule, archives that break it once and break no other.
func breaches() map[string][]string {
	good, zipped := Resource("http://a/", "a"), Gzip(Resource("http://a/", "a"))
	original := response("X: y", "a", payloadDigest("a"))
	wget := Resource("metadata://gnu.org/software/wget/warc/MANIFEST.txt", "")
	arc := func(old, new string) string {
		return Gzip(Filedesc, strings.Replace(ARCRecord("dns:a", "abcd"), old, new, 1))
	}
	bodiless := response("Content-Length: 9", "", id(1))
	return map[string][]string{
		"empty":             {"", Gzip("")},
		"framing":           {good + "junk", "<html>"},
		"truncated":         {good[:len(good)-1], zipped[:len(zipped)-1]},
		"compression":       {zipped[:len(zipped)-8] + "12345678"},
		"record-per-member": {Gzip(good + with()), Gzip(good[:9], good[9:])},
		"zstd-window":       {zstdFrame(27, good)},
		"zstd-checksum":     {zstdFrame(20, good)},
		"old-version":       {strings.Replace(good, "1.1", "0.18", 1)},
		"version-case":      {"warc" + good[4:]},
		"trailer":           {good + "\r\n"},
		"padding":           {good + "\x00"},
		"line-ending":       {strings.Replace(good, "\r\n", "\n", 1)},
		"broken-line":       {with("X: a\r\nb")},
		"record-id":         {with("WARC-Record-ID: urn:x:1")},
		"missing-length":    {Gzip(strings.Replace(good, "Content-Length: 1\r\n", "", 1))},
		"date":              {with("WARC-Date: today")},
		"arc-short-length":  {arc(" 4", " 2")},
		"arc-truncated":     {arc(" 4", " 9")},
		"arc-date":          {arc("200804", "200813")},
		"unknown-type":      {Record("x-own", "")},
		"field-missing":     {Record("resource", ""), original + revisit(payloadDigest("a"))},
		"field-forbidden": {
			Record("warcinfo", "", uri), with("WARC-Filename: a"), with("WARC-Refers-To-Date: 2014"),
			with("WARC-Refers-To-Target-URI: http://b/"),
		},
		"field-repeated": {with("warc-target-uri: http://b/")},
		"field-syntax": {
			with("WARC-IP-Address: 1.2.3"), with("WARC-Record-ID: <a b>"), with("WARC-Block-Digest: x"),
			with("X: a\x00b", "Y: \x1b"), with("WARC-Truncated: a\x7f"), with("X: a\rb"),
		},
		"field-unusual": {Record("resource", "a", uri), Record("metadata", "", payloadDigest(""))},
		"target-uri": {
			Resource("http://a/b c", ""), Resource("http://a/\x01\xff", ""), Resource("http://a/%zz", ""),
			Resource("/relative", ""), Resource("<http://a/>", ""),
		},
		"attachment":      {Response("file:///shot.png", "image/png", "", "WARC-Refers-To-Target-URI: http://a/")},
		"revisit-profile": {revisit("WARC-Profile: http://a/own-profile")},
		"block-digest": {
			with(blockDigest("b")), with("WARC-Block-Digest: sha1:111"), response("X: y", "", blockDigest("")),
		},
		"block-digest-wget":       {original + revisit(identical, payloadDigest("a"), blockDigest(""))},
		"payload-digest":          {response("X: y", "a", payloadDigest("b"))},
		"payload-digest-chunked":  {response(chunked, chunks, payloadDigest(chunks))},
		"payload-digest-of-block": {response("X: y", "a", payloadDigest("HTTP/1.1 200 OK\r\nX: y\r\n\r\na"))},
		"digest-not-checked":      {with("WARC-Block-Digest: blake3:AAAA")},
		"duplicate-id":            {good + good},
		"duplicate-id-wget":       {wget + wget},
		"dangling-reference": {
			with("WARC-Warcinfo-ID: <urn:uuid:00000000-0000-4000-8000-00000000000a>"), segment(2, total(3)),
		},
		"missing-original": {
			revisit(identical, payloadDigest("b"), "WARC-Refers-To: <urn:x:9>"),
			original + revisit(identical, payloadDigest("b")),
			Resource("http://b/", "", payloadDigest("")) + revisit(notModified, payloadDigest("")),
		},
		"segment": {
			firstSegment + segment(2, total(4)),
			with("WARC-Segment-Number: 2"),
			firstSegment + strings.Replace(segment(2, total(3)), "http://a/", "http://b/", 1),
			firstSegment + segment(2) + segment(2, total(5)),
			firstSegment + segment(2, total(3)) + segment(3),
		},
		"missing-segment": {firstSegment, firstSegment + segment(2), firstSegment + segment(3, total(5))},
		"http-length": {
			response("Content-Length: 9", "a"), bodiless, request("GET") + bodiless,
			bodiless + request("HEAD", "WARC-Concurrent-To: <urn:x:2>") + with(id(2)),
		},
		"http-coding":  {response("Content-Encoding: gzip", "a"), response(chunked, "<html>")},
		"http-message": {response(chunked, "9\r\na"), response("X: "+strings.Repeat("x", 1<<20), "")},
	}
}

func TestEveryRule(t *testing.T) {
	cases := breaches()
	for _, rule := range check.Rules() {
		t.Run(rule.Name, func(t *testing.T) {
			if cases[rule.Name] == nil && rule.Name != "unreadable" {
				t.Fatal("the rule has no test")
			}
			for _, archive := range cases[rule.Name] {
				findings, _ := checkFile(t, archive, 0)
				if len(findings) != 1 || findings[0].Rule != rule.Name {
					t.Errorf("%.300q gives %+v, want one finding of the rule", archive, findings)
				}
			}
		})
	}
}

// An outcome is all that a check has told its callbacks.
type outcome struct {
	findings  []string // such as "b duplicate-id"
	summaries []check.Summary
}

func checkCollection(t *testing.T, o check.Options, c *capture.Collection) (got outcome) {
	defer c.Source.Close()
	o.OnFinding = func(f check.Finding) { got.findings = append(got.findings, f.File+" "+f.Rule) }
	o.OnSummary = func(_ *source.File, s check.Summary) { got.summaries = append(got.summaries, s) }
	Equal(t, "error", o.Collection(t.Context(), c), nil)
	return got
}

func TestCollection(t *testing.T) {
	page, again := response("X: y", "a", id(1)), revisit(identical, payloadDigest("a"), "WARC-Refers-To: <urn:x:1>")
	for _, tc := range []struct {
		name, a, b, originals string
		want                  []string
	}{
		{name: "reference forward", a: with("WARC-Warcinfo-ID: <urn:x:1>"), b: with(id(1))},
		{name: "reference back", a: with(id(1)), b: with("WARC-Warcinfo-ID: <urn:x:1>")},
		{name: "dangling", a: with("WARC-Warcinfo-ID: <urn:x:1>"), b: with(), want: []string{"a dangling-reference"}},
		{name: "copies", a: page, b: Gzip(page)},
		{name: "copies within a file", a: page, b: page + page, want: []string{"b duplicate-id"}},
		{name: "other header", a: with(id(1)), b: with(id(1), "X: y"), want: []string{"b duplicate-id"}},
		{name: "other block", a: page, b: response("X: y", "b", id(1)), want: []string{"b duplicate-id"}},
		{name: "original later", a: again, b: page},
		{name: "original elsewhere", a: with(), b: again, originals: page},
		{name: "original missing", a: again, b: with(), want: []string{"a missing-original"}},
		{name: "segments out of order", a: segment(3, total(5)), b: firstSegment + segment(2)},
		{name: "segments copied", a: firstSegment + segment(2, total(3)), b: segment(2, total(3))},
		{name: "segments too short", a: segment(2, total(9)), b: firstSegment, want: []string{"a segment"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := &capture.Collection{Source: newSource(0, piped("a", tc.a), piped("b", tc.b))}
			c.Originals = source.Files(WriteFile(t, t.TempDir(), "originals", tc.originals))
			got := checkCollection(t, check.Options{}, c)
			Equal(t, "findings", got.findings, tc.want)
			Equal(t, "summaries", len(got.summaries), 2)
			for i, s := range got.summaries {
				Equal(t, "file", s.File, "ab"[i:i+1])
				wanted := strings.Count("\n"+strings.Join(tc.want, "\n"), "\n"+s.File)
				Equal(t, "count in "+s.File, s.Errors+s.Warnings, wanted)
			}
		})
	}
}

func TestSummaries(t *testing.T) {
	sound, damaged := Gzip(with(blockDigest("")), with("X: \x00")), with()+"junk"
	gone := &source.File{Name: "gone", Open: func() (io.ReadCloser, error) { return nil, io.ErrUnexpectedEOF }}
	src := newSource(0, piped("sound", sound), gone, piped("damaged", damaged))
	options := check.Options{Hash: true, Ignore: []string{"field-syntax"}}
	got := checkCollection(t, options, &capture.Collection{Source: src})

	sum := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	Equal(t, "findings", got.findings, []string{"gone unreadable", "damaged framing"})
	Equal(t, "summaries", got.summaries, []check.Summary{
		{File: "sound", Size: int64(len(sound)), SHA256: sum(sound), Records: 2, Digests: 1},
		{File: "gone", Errors: 1},
		{File: "damaged", Size: int64(len(damaged)), SHA256: sum(damaged), Records: 1, Errors: 1},
	})
}

func TestLongBlocksAreJudgedAlike(t *testing.T) {
	body := Text(rand.New(rand.NewPCG(2, 2)), 5<<20)
	inChunks := fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(body), body)
	block := "HTTP/1.1 200 OK\r\n" + chunked + "\r\n\r\n" + inChunks
	sound := response(chunked, inChunks, payloadDigest(body), blockDigest(block))
	for _, tc := range []struct {
		name, archive string
		want          []string
	}{
		{"sound", sound, nil},
		{"altered", strings.Replace(sound, "archive", "ARCHIVE", 1), []string{"block-digest", "payload-digest"}},
		{"cut", sound[:len(sound)/2], []string{"truncated"}},
		{"bad checksum", strings.Replace(GzipLevel(0, sound), "archive", "ARCHIVE", 1), []string{"compression"}},
		{"framing hashed", response(chunked, inChunks, payloadDigest(inChunks)), []string{"payload-digest-chunked"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			findings, _ := checkFile(t, tc.archive, 2)
			Equal(t, "rules", rulesOf(findings), tc.want)
		})
	}
}

func TestFindingsAreCompleteAndInOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var archive string
	var want []check.Finding
	for i := range 300 {
		size := rng.IntN(9000)
		if i >= 290 {
			size += rng.IntN(2 << 20)
		}
		body, claimed := Text(rng, size), "something else"
		if i%3 > 0 {
			claimed = body
		} else {
			want = append(want, check.Finding{
				File: "test", Offset: int64(len(archive)), RecordID: fmt.Sprintf("<urn:x:%d>", i),
				Rule: "payload-digest", Severity: check.Error, Section: "5.9",
				Message:  "WARC-Payload-Digest is " + Digest(claimed) + ", but the data has " + Digest(body),
				Expected: Digest(claimed), Actual: Digest(body),
			})
		}
		archive += GzipLevel(1, Response("http://a/", "text/html", body, id(i), payloadDigest(claimed)))
	}
	for _, workers := range []int{1, 4} {
		findings, summary := checkFile(t, archive, workers)
		Equal(t, "findings", findings, want)
		Equal(t, "summary", summary, check.Summary{File: "test", Records: 300, Digests: 200, Errors: 100})
	}
}

func TestDeviationsNameTheirRecord(t *testing.T) {
	findings, _ := checkFile(t, with(id(1))+with(id(2), "WARC-Date: today"), 0)
	Equal(t, "rules", rulesOf(findings), []string{"date"})
	Equal(t, "ID", findings[0].RecordID, "<urn:x:2>")
}

func TestSamples(t *testing.T) {
	names := map[string]string{
		"block-digest":           "block mismatch",
		"payload-digest":         "payload mismatch",
		"payload-digest-chunked": "payload hashed with chunk framing",
	}
	for _, row := range Table(t, "expected.tsv") {
		t.Run(row[0], func(t *testing.T) {
			findings, summary := checkFile(t, ReadFile(t, Samples(t, row[0])), 0)
			got, n := "none", 0
			for _, f := range findings {
				if names[f.Rule] != "" {
					n++
					got = fmt.Sprint(n, " ", names[f.Rule])
				}
			}
			if slices.Contains(rulesOf(findings), "framing") {
				got = "damaged: wrong Content-Length"
			}
			Equal(t, "verdict", got, row[5])
			unsound := strings.Contains(got, "mismatch") || strings.Contains(got, "damaged")
			Equal(t, "has errors", summary.Errors > 0, unsound)
		})
	}
}

func TestFindingsStayInProportion(t *testing.T) {
	fields := slices.Repeat([]string{"WARC-Truncated: length"}, 5000)
	fields = append(fields, "WARC-Record-ID: <urn:x:"+strings.Repeat("x", 5000)+">")
	findings, _ := checkFile(t, with(fields...), 0)
	Equal(t, "rules", rulesOf(findings), []string{"field-repeated"})
	Equal(t, "length of the ID", len(findings[0].RecordID), 200)
}

func TestPipeWithNoRoomForItsCopy(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	t.Setenv("TMPDIR", absent)
	t.Setenv("TMP", absent)
	large := Resource("http://a/", strings.Repeat("x", 3<<20), id(1))
	for _, tc := range []struct{ name, last, want string }{
		{"no search is needed", with(id(2)), "[]"},
		{"a search is needed", revisit(id(2), identical, payloadDigest("y")), "[missing-original]"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var findings []check.Finding
			var summary check.Summary
			o := check.Options{
				OnFinding: func(f check.Finding) { findings = append(findings, f) },
				OnSummary: func(_ *source.File, s check.Summary) { summary = s },
			}
			src := newSource(0, piped("pipe", large+tc.last))
			defer src.Close()
			Equal(t, "error", o.Collection(t.Context(), &capture.Collection{Source: src}), nil)
			Equal(t, "rules", fmt.Sprint(rulesOf(findings)), tc.want)
			Equal(t, "records", summary.Records, 2)
		})
	}
}

func TestUnreadableURLIsNamedOnce(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	f := &source.File{Name: server.URL + "/a.warc?signature"}
	const reason = "404 Not Found: file does not exist"

	var message string
	Must(check.File(t.Context(), newSource(0), f, func(finding check.Finding) { message = finding.Message }))
	Equal(t, "finding", message, reason)

	ignore := func(*source.Record) (int, error) { return 0, nil }
	err := source.Run(t.Context(), source.Pass{Source: newSource(0, f)}, ignore, func(int) error { return nil })
	Equal(t, "error of any other job", fmt.Sprint(err), server.URL+"/a.warc: "+reason)
}
