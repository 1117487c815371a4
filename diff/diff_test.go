package diff

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// sourceOf returns a Source with a file for each of the contents.
func sourceOf(t *testing.T, contents ...string) *source.Source {
	t.Helper()
	src := new(source.Source)
	src.Options.Lenient = true
	dir := t.TempDir()
	for i, c := range contents {
		src.Files = append(src.Files, source.Files(warctest.WriteFile(t, dir, fmt.Sprint(i), c))...)
	}
	t.Cleanup(src.Close)
	return src
}

// lines collects changes in words.
type lines []string

func (l *lines) add(c Change) error {
	line := string(c.Kind) + " " + c.URI
	if c.HeaderDiffers {
		line += " header"
	}
	if c.BodyDiffers {
		line += " body"
	}
	*l = append(*l, line)
	return nil
}

func diffURLs(t *testing.T, before, after *source.Source) (got lines) {
	t.Helper()
	err := URLs(t.Context(), &capture.Collection{Source: before}, &capture.Collection{Source: after}, got.add)
	if err != nil {
		t.Fatalf("URLs: %v", err)
	}
	return got
}

func diffRecords(t *testing.T, before, after *source.Source) (got lines) {
	t.Helper()
	if err := Records(t.Context(), before, after, got.add); err != nil {
		t.Fatalf("Records: %v", err)
	}
	return got
}

// response returns a capture of uri at the given second. Its head is the status and any header lines.
func response(uri string, second int, head, body string, fields ...string) string {
	date := time.Unix(int64(second), 0).UTC().Format(time.RFC3339)
	fields = append(fields, "WARC-Target-URI: "+uri, "WARC-Date: "+date, "Content-Type: application/http")
	return warctest.Record("response", "HTTP/1.1 "+head+"\r\n\r\n"+body, fields...)
}

func TestURLs(t *testing.T) {
	a := response("a", 1, "200", "one", "WARC-Payload-Digest: "+warctest.Digest("one"))
	revisit := warctest.Record("revisit", "HTTP/1.1 200 OK\r\n\r\n", "WARC-Target-URI: b",
		"Content-Type: application/http", "WARC-Payload-Digest: "+warctest.Digest("one"),
		"WARC-Profile: http://netpreserve.org/warc/1.1/revisit/identical-payload-digest")
	var many string
	for i := range 2*maxCandidates + 1 {
		many += response("a", i, "200", fmt.Sprint(i))
	}
	tests := []struct {
		name, before, after string
		want                lines
	}{
		{"in the order of URLs", response("c", 1, "200", "") + a,
			response("ab", 1, "200", "") + response("a", 1, "200", "2"),
			lines{"changed a body", "added ab", "removed c"}},
		{"another date and header", a, response("a", 2, "200 OK\r\nServer: x", "one"), nil},
		{"another coding", a, response("a", 1, "200\r\nContent-Encoding: gzip", warctest.Gzip("one")), nil},
		{"chunks", a, response("a", 1, "200\r\nTransfer-Encoding: chunked", "3\r\none\r\n0\r\n\r\n"), nil},
		{"a revisit", a + response("b", 1, "200", "one"), a + revisit, nil},
		{"a resource", a, warctest.Resource("a", "one"), nil},
		{"a request", a, a + warctest.Record("request", "GET / HTTP/1.1\r\n\r\n", "WARC-Target-URI: b"), nil},
		{"a false digest", a, strings.Replace(a, "\r\none", "\r\ntwo", 1), lines{"changed a body"}},
		{"status", a, response("a", 1, "404", "one"), lines{"changed a header"}},
		{"redirect", response("a", 1, "301\r\nLocation: b", ""), response("a", 1, "301\r\nLocation: c", ""),
			lines{"changed a header"}},
		{"truncated", a, response("a", 1, "200", "one", "WARC-Truncated: length"), lines{"changed a body"}},
		{"an older capture", a, a + response("a", 0, "200", "zero"), nil},
		{"a newer capture", a, response("a", 2, "200", "two") + a, lines{"changed a body"}},
		{"a newer 304", a, a + response("a", 2, "304", ""), nil},
		{"very many captures", many, response("a", 0, "200", fmt.Sprint(2*maxCandidates)), nil},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := diffURLs(t, sourceOf(t, tt.before), sourceOf(t, tt.after)); !slices.Equal(got, tt.want) {
				t.Errorf("changes = %q, want %q", got, tt.want)
			}
		})
	}
}

func TestURLsComparesAnUndecodedBodyAsStored(t *testing.T) {
	const coded = "200\r\nContent-Encoding: rot13"
	before := sourceOf(t, response("a", 1, coded, "\x01")+response("b", 1, coded, "\x01"))
	after := sourceOf(t, response("a", 1, coded, "\x01")+response("b", 1, coded, "\x02"))
	reports := 0
	before.OnFailure = func(e *source.Error) {
		reports++
		if !errors.Is(e, httpmsg.ErrCoding) {
			t.Errorf("reported %v, want %v", e, httpmsg.ErrCoding)
		}
	}
	after.OnFailure = before.OnFailure
	if got, want := diffURLs(t, before, after), (lines{"changed b body"}); !slices.Equal(got, want) || reports != 4 {
		t.Errorf("changes = %q with %d reports, want %q with 4", got, reports, want)
	}
}

func TestRecords(t *testing.T) {
	const id1, id2 = "WARC-Record-ID: <urn:x:1>", "WARC-Record-ID: <urn:x:2>"
	a, b := warctest.Resource("a", "one", id1), warctest.Resource("b", "two", id2)
	info := warctest.Record("warcinfo", "software: x\r\n")
	arcA, arcB := warctest.ARCRecord("dns:a", "one"), warctest.ARCRecord("dns:b", "two")
	withoutID := func(record string) string { return strings.Replace(record, "WARC-Record-ID", "X", 1) }
	tests := []struct {
		name, before, after string
		want                lines
	}{
		{"order and compression", a + b, warctest.Gzip(b, a), nil},
		{"added and removed", a, b, lines{"removed a", "added b"}},
		{"block", a, warctest.Resource("a", "One", id1), lines{"changed a body"}},
		{"field", a, warctest.Resource("a", "one", id1, "X: y"), lines{"changed a header"}},
		{"version", a, strings.Replace(a, "1.1", "1.0", 1), lines{"changed a header"}},
		{"order and case of fields", warctest.Resource("a", "", id1, "X: y"),
			warctest.Resource("a", "", "x: y", id1), nil},
		{"copies of a warcinfo", info + a, info + a + info + info, nil},
		{"copies of another record", a + a + a, a, lines{"removed a", "removed a"}},
		{"one ID for all", a + warctest.Resource("b", "", id1), warctest.Resource("b", "", id1), lines{"removed a"}},
		{"a takedown in an ARC file", warctest.Filedesc + arcA + arcB, warctest.Gzip(warctest.Filedesc, arcB),
			lines{"removed dns:a"}},
		{"no ID", withoutID(a) + withoutID(b), withoutID(b) + withoutID(warctest.Resource("c", "")),
			lines{"removed a", "added c"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := diffRecords(t, sourceOf(t, tt.before), sourceOf(t, tt.after)); !slices.Equal(got, tt.want) {
				t.Errorf("changes = %q, want %q", got, tt.want)
			}
		})
	}
}

func TestChangeTellsWhereItsRecordsAre(t *testing.T) {
	first := warctest.Resource("first", "")
	before := sourceOf(t, first, response("a", 1, "200", "", "WARC-Record-ID: <urn:x:1>"))
	after := sourceOf(t, warctest.Gzip(first+response("a", 2, "404", "", "WARC-Record-ID: <urn:x:2>")))
	inMember := source.Place{File: after.Files[0], Skip: int64(len(first))}
	want := []Record{
		{source.Place{File: before.Files[1]}, "<urn:x:1>", "response", "1970-01-01T00:00:01Z", "200"},
		{inMember, "<urn:x:2>", "response", "1970-01-01T00:00:02Z", "404"},
	}
	var got []Record
	add := func(c Change) error {
		got = append(got, *c.Old, *c.New)
		return nil
	}
	err := URLs(t.Context(), &capture.Collection{Source: before}, &capture.Collection{Source: after}, add)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("records = %v, %v; want %v", got, err, want)
	}
}

// The URLs are long, so that the entries do not fit in memory.
func TestRandomChangesAreFound(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var before, after []string
	var want lines
	for i := range 3000 {
		uri := fmt.Sprintf("%04d%s", i, strings.Repeat("x", 2000))
		id := fmt.Sprintf("WARC-Record-ID: <urn:x:%04d>", i)
		record := warctest.Resource(uri, "old", id)
		switch rng.IntN(20) {
		case 0:
			before, want = append(before, record), append(want, "removed "+uri)
		case 1:
			after, want = append(after, record), append(want, "added "+uri)
		case 2:
			before, after = append(before, record), append(after, warctest.Resource(uri, "new", id))
			want = append(want, "changed "+uri+" body")
		default:
			before, after = append(before, record), append(after, record)
		}
	}
	rng.Shuffle(len(after), func(i, j int) { after[i], after[j] = after[j], after[i] })
	whole := sourceOf(t, strings.Join(before, ""))
	split := sourceOf(t, strings.Join(after[:1000], ""), strings.Join(after[1000:], ""))
	if got := diffURLs(t, whole, split); !slices.Equal(got, want) {
		t.Errorf("URLs found %d changes, want the %d that were made", len(got), len(want))
	}
	if got := diffRecords(t, whole, split); !slices.Equal(got, want) {
		t.Errorf("Records found %d changes, want the %d that were made", len(got), len(want))
	}
}
