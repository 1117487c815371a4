package capture_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

const (
	page        = "http://example.org/page"
	other       = "http://example.org/other"
	identical   = "WARC-Profile: http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
	notModified = "WARC-Profile: http://netpreserve.org/warc/1.1/revisit/server-not-modified"
)

func date(day int) string         { return fmt.Sprintf("2024-03-%02dT10:00:00Z", day) }
func id(n int) string             { return fmt.Sprintf("WARC-Record-ID: <urn:x:%d>", n) }
func refersTo(n int) string       { return fmt.Sprintf("WARC-Refers-To: <urn:x:%d>", n) }
func digestOf(body string) string { return "WARC-Payload-Digest: " + Digest(body) }

// message returns a record whose block is "HTTP/1.1 " and the rest.
func message(typ, uri string, day int, rest string, fields ...string) string {
	return Record(typ, "HTTP/1.1 "+rest, append(fields, "WARC-Target-URI: "+uri, "WARC-Date: "+date(day))...)
}

func ok(uri string, day int, body string, fields ...string) string {
	return message("response", uri, day, "200 OK\r\n\r\n"+body, fields...)
}

func revisit(day int, fields ...string) string {
	return message("revisit", page, day, "200 OK\r\n\r\n", fields...)
}

func unchanged(day int, fields ...string) string {
	return message("revisit", page, day, "304 Not Modified\r\n\r\n", append(fields, notModified)...)
}

// request returns that of the response with the ID 2, on the second day.
func request(method string) string {
	return Record("request", method+" /page HTTP/1.1\r\n\r\n",
		"WARC-Target-URI: "+page, "WARC-Date: "+date(2), "WARC-Concurrent-To: <urn:x:2>")
}

func continuation(number int, block string, fields ...string) string {
	return Record("continuation", block, append(fields, "WARC-Target-URI: "+page,
		"WARC-Segment-Origin-ID: <urn:x:1>", fmt.Sprint("WARC-Segment-Number: ", number))...)
}

func collectionOf(t *testing.T, archives ...string) *capture.Collection {
	src, dir := new(source.Source), t.TempDir()
	for i, archive := range archives {
		src.Files = append(src.Files, &source.File{Name: WriteFile(t, dir, fmt.Sprint(i), archive)})
	}
	t.Cleanup(src.Close)
	return &capture.Collection{Source: src}
}

func latest(t *testing.T, c *capture.Collection) (string, error) {
	d, err := c.Find(t.Context(), page, time.Time{})
	if err != nil {
		return "", err
	}
	defer d.Close()
	body, err := io.ReadAll(Must(d.Body()))
	return string(body), err
}

func TestTheDocumentOfAURL(t *testing.T) {
	const first = "WARC-Segment-Number: 1"
	sha256Field := fmt.Sprintf("WARC-Payload-Digest: sha256:%x", sha256.Sum256([]byte("v1")))
	chunks := "2\r\nv1\r\n0\r\n\r\n"
	chain := []string{ok(page, 1, "v1", id(1))}
	for day := 2; day < 28; day++ {
		chain = append(chain, unchanged(day, id(day), refersTo(day-1)))
	}
	for _, tc := range []struct {
		name    string
		records []string
		want    string
		err     error
	}{
		{name: "the latest", records: []string{ok(page, 2, "v2"), ok(page, 1, "v1")}, want: "v2"},
		{name: "the later of one second", records: []string{ok(page, 1, "v1"), ok(page, 1, "v2")}, want: "v2"},
		{name: "none", records: []string{ok(other, 1, "x")}, err: capture.ErrNotFound},

		{name: "an original by ID", records: []string{revisit(2, refersTo(1)), ok(other, 1, "v1", id(1))}, want: "v1"},
		{name: "by URI and date", want: "v1", records: []string{ok(other, 1, "v1"), ok(other, 2, "v2"),
			revisit(3, "WARC-Refers-To-Target-URI: <"+other+">", "WARC-Refers-To-Date: "+date(1))}},
		{name: "by digest in one second", want: "v2", records: []string{ok(page, 1, "v1"), ok(page, 1, "v2"),
			revisit(3, "WARC-Refers-To-Date: "+date(1), digestOf("v2"))}},
		{name: "by a digest that it lacks", records: []string{ok(other, 1, "v1"), revisit(2, digestOf("v1"))},
			want: "v1"},
		{name: "by another algorithm", want: "v1",
			records: []string{ok(page, 1, "v1", digestOf("v1")), ok(page, 2, "v2"), revisit(3, sha256Field)}},
		{name: "by the digest of its chunks", want: "v1", records: []string{
			message("response", page, 1, "200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"+chunks, id(1)),
			revisit(2, refersTo(1), digestOf(chunks))}},
		{name: "never one whose digest differs", err: capture.ErrNoOriginal,
			records: []string{ok(page, 1, "v1", id(1), digestOf("v1")), revisit(2, refersTo(1), digestOf("v2"))}},
		{name: "a whole original before a truncated one", want: "v1", records: []string{
			ok(other, 1, "v", digestOf("v1"), "WARC-Truncated: time"), ok(other, 2, "v1", digestOf("v1")),
			revisit(3, digestOf("v1"))}},
		{name: "an empty payload", records: []string{revisit(2, identical, refersTo(9), digestOf(""))}},
		{name: "an unknown profile", err: capture.ErrProfile,
			records: []string{ok(page, 1, "v1", id(1)), revisit(2, refersTo(1), "WARC-Profile: urn:x:similar")}},
		{name: "revisits that name each other", err: capture.ErrNoOriginal,
			records: []string{revisit(1, id(1), refersTo(2)), revisit(2, id(2), refersTo(1))}},

		{name: "not modified since the last success", want: "v2",
			records: []string{ok(page, 1, "v1"), ok(page, 2, "v2"),
				message("response", page, 3, "503 Busy\r\n\r\nbusy"), unchanged(4, digestOf(""))}},
		{name: "not modified since a revisit", want: "v1",
			records: []string{ok(page, 1, "v1"), ok(page, 2, "v2"), revisit(3, digestOf("v1")), unchanged(4)}},
		{name: "not modified since before a HEAD", want: "v1",
			records: []string{ok(page, 1, "v1"), ok(page, 2, "", id(2)), request("HEAD"), unchanged(3)}},
		{name: "not modified since before a POST", want: "v1",
			records: []string{ok(page, 1, "v1"), ok(page, 2, "thanks", id(2)), request("POST"), unchanged(3)}},
		{name: "not modified since one that is gone", err: capture.ErrNoOriginal,
			records: []string{ok(page, 1, "v1"), unchanged(3, refersTo(2))}},
		{name: "not modified for weeks", records: chain, want: "v1"},

		{name: "before a later HEAD", want: "v1",
			records: []string{ok(page, 1, "v1"), request("HEAD"), ok(page, 2, "", id(2))}},
		{name: "before a later HEAD of chunks", want: "v1", records: []string{
			ok(page, 1, "v1"), message("response", page, 2, "200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")}},
		{name: "before a later OPTIONS", want: "v1",
			records: []string{ok(page, 1, "v1"), ok(page, 2, "fine", id(2)), request("OPTIONS")}},
		{name: "not before an empty page", want: "",
			records: []string{ok(page, 1, "v1"), ok(page, 2, "", id(2)), request("GET")}},
		{name: "before a later 304", want: "v1",
			records: []string{ok(page, 1, "v1"), message("response", page, 2, "304 Same\r\n\r\n")}},
		{name: "before a later 206", want: "v1", records: []string{ok(page, 1, "v1"),
			message("response", page, 2, "206 Part\r\nContent-Range: bytes 0-0/2\r\n\r\nv")}},
		{name: "before a redirect to itself", want: "v1",
			records: []string{ok(page, 1, "v1"), message("response", page, 2, "302 Found\r\nLocation: /page\r\n\r\n")}},
		{name: "not before a redirect elsewhere", want: "moved",
			records: []string{ok(page, 1, "v1"),
				message("response", page, 2, "301 Moved\r\nLocation: /x\r\n\r\nmoved")}},

		{name: "segments in any order", want: "abc",
			records: []string{continuation(3, "c", "WARC-Segment-Total-Length: 22"),
				ok(page, 1, "a", id(1), first), continuation(2, "b")}},
		{name: "a revisit of segments", want: "ab", records: []string{ok(page, 1, "a", id(1), first, digestOf("ab")),
			continuation(2, "b", "WARC-Segment-Total-Length: 21"), revisit(2, digestOf("ab"))}},
		{name: "a missing segment", want: "a", err: capture.ErrIncomplete,
			records: []string{ok(page, 1, "a", id(1), first), continuation(3, "c", "WARC-Segment-Total-Length: 22")}},
		{name: "truncated", records: []string{ok(page, 1, "v", "WARC-Truncated: length")}, want: "v",
			err: capture.ErrIncomplete},
		{name: "shorter than promised", want: "v", err: capture.ErrIncomplete,
			records: []string{message("response", page, 1, "200 OK\r\nContent-Length: 2\r\n\r\nv")}},
		{name: "cut in a chunk", want: "v", err: capture.ErrIncomplete,
			records: []string{message("response", page, 1, "200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nv")}},
	} {
		all := strings.Join(tc.records, "")
		layouts := map[string][]string{"plain": {all}, "members": {Gzip(tc.records...)}, "one member": {Gzip(all)}}
		if !strings.Contains(all, "WARC-Type: request") { // which is looked for beside its response
			layouts["a file each"] = tc.records
		}
		for layout, archives := range layouts {
			t.Run(tc.name+", "+layout, func(t *testing.T) {
				got, err := latest(t, collectionOf(t, archives...))
				if got != tc.want || !errors.Is(err, tc.err) {
					t.Errorf("got %q and error %v, want %q and %v", got, err, tc.want, tc.err)
				}
			})
		}
	}
}

func TestAConversionDoesNotHideItsPage(t *testing.T) {
	text := Record("conversion", "text", "WARC-Target-URI: "+page, "WARC-Date: "+date(2))
	d := Must(collectionOf(t, ok(page, 1, "page")+text).Find(t.Context(), page, time.Time{}))
	defer d.Close()
	Equal(t, "payload", string(Must(d.Bytes())), "page")
}

func TestOriginalsAreOnlyOriginals(t *testing.T) {
	c := collectionOf(t, revisit(2, digestOf("v1")))
	c.Originals = collectionOf(t, ok(other, 1, "v1")+ok(page, 9, "v9")).Source.Files
	Equal(t, "payload", Must(latest(t, c)), "v1")
}

func TestOfEqualOriginalsTheFirstIsTaken(t *testing.T) {
	archive := revisit(2, digestOf("v1"))
	for n := range 50 {
		archive += ok(fmt.Sprint(other, n), 1, "v1")
	}
	d := Must(collectionOf(t, archive).Find(t.Context(), page, time.Time{}))
	defer d.Close()
	Equal(t, "original", d.Original.TargetURI(), other+"0")
}

func TestATieGoesToTheLaterCapture(t *testing.T) {
	c := collectionOf(t, ok(page, 3, "later")+ok(page, 1, "earlier"))
	d := Must(c.Find(t.Context(), page, Must(time.Parse(time.RFC3339, date(2)))))
	defer d.Close()
	Equal(t, "payload", string(Must(d.Bytes())), "later")
}

// storedForms returns the ways in which a payload can be stored as the latest capture of page.
func storedForms(payload string) map[string]string {
	coded := GzipLevel(1, payload)
	const head = "200 OK\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n"
	chunked := head + fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(coded), coded)
	half := len(payload) / 2
	total := fmt.Sprint("WARC-Segment-Total-Length: ", len("HTTP/1.1 200 OK\r\n\r\n")+len(payload))
	return map[string]string{
		"plain":   ok(page, 1, payload),
		"gzip":    GzipLevel(1, ok(page, 1, payload)),
		"coded":   message("response", page, 1, chunked),
		"revisit": GzipLevel(1, ok(other, 1, payload), revisit(2, digestOf(payload))),
		"segments": ok(page, 1, payload[:half], id(1), "WARC-Segment-Number: 1") +
			continuation(2, payload[half:], total),
	}
}

func TestABodySeeks(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	small, large := Text(rng, 300), Text(rng, 4<<20+1000)
	for name, archive := range storedForms(small) {
		t.Run("small "+name, func(t *testing.T) {
			d := Must(collectionOf(t, archive).Find(t.Context(), page, time.Time{}))
			defer d.Close()
			Must(0, iotest.TestReader(Must(d.Body()), []byte(small)))
		})
	}
	for name, archive := range storedForms(large) {
		t.Run("large "+name, func(t *testing.T) {
			d := Must(collectionOf(t, archive).Find(t.Context(), page, time.Time{}))
			defer d.Close()
			body := Must(d.Body())
			Equal(t, "size", Must(body.Seek(0, io.SeekEnd)), int64(len(large)))
			for _, offset := range []int{3 << 20, 10, len(large) - 50} {
				got := make([]byte, 50)
				Must(body.Seek(int64(offset), io.SeekStart))
				Must(io.ReadFull(body, got))
				Equal(t, fmt.Sprint("at ", offset), string(got), large[offset:offset+50])
			}
		})
	}
}

func TestMapLetsEmitStream(t *testing.T) {
	payload := Text(rand.New(rand.NewPCG(1, 1)), 4<<20+1000)
	for name, archive := range storedForms(payload) {
		t.Run(name, func(t *testing.T) {
			var got bytes.Buffer
			start := func(d *capture.Document) (*capture.Body, error) {
				body := Must(d.Body())
				_, err := io.CopyN(io.Discard, body, 10)
				return body, err
			}
			Must(0, capture.Map(t.Context(), collectionOf(t, archive), start, func(body *capture.Body) error {
				got.Reset()
				_, err := body.WriteTo(&got)
				return err
			}))
			Equal(t, "emit has the rest of the payload", got.String() == payload[10:], true)
		})
	}
}

func TestADamagedCaptureIsNotReplacedByAnOlderOne(t *testing.T) {
	damaged := []byte(Gzip(ok(page, 2, "v2")))
	damaged[len(damaged)-8] ^= 1 // the checksum
	archive := Gzip(ok(page, 1, "v1")) + string(damaged)
	for _, tc := range []struct {
		name, archive string
		want          error
	}{
		{"as the latest", archive, warc.ErrCorrupt},
		{"as an original", archive + Gzip(unchanged(3)), capture.ErrUnread},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got, err := latest(t, collectionOf(t, tc.archive)); !errors.Is(err, tc.want) {
				t.Errorf("got %q and error %v, want %v", got, err, tc.want)
			}
		})
	}
}

// payloadsInLinearWork returns the payloads of an archive, and fails if it is opened more than a few times for each.
func payloadsInLinearWork(t *testing.T, archive string) (payloads []string) {
	var opened atomic.Int64
	file := &source.File{Opener: func(context.Context, string) (*source.Handle, error) {
		opened.Add(1)
		return source.NewHandle(strings.NewReader(archive), int64(len(archive)), nil), nil
	}}
	c := &capture.Collection{Source: &source.Source{Files: []*source.File{file}, Options: warc.Options{Workers: 2}}}
	work := func(d *capture.Document) (string, error) {
		payload, _ := d.Bytes() // Incomplete tells of an error
		return string(payload) + d.Incomplete, nil
	}
	Must(0, capture.Map(t.Context(), c, work, func(payload string) error {
		payloads = append(payloads, payload)
		return nil
	}))
	if limit := int64(8 * len(payloads)); opened.Load() > limit {
		t.Errorf("the file was opened %d times, want at most %d", opened.Load(), limit)
	}
	return payloads
}

func TestRevisitsOfManyTruncatedCapturesTakeLinearWork(t *testing.T) {
	const many = 200
	truncated := strings.Repeat(ok(page, 1, "v", digestOf("v1"), "WARC-Truncated: time"), many)
	for _, tc := range []struct{ name, last, want string }{
		{"and no whole one", "", "vtime"},
		{"before a whole one", ok(other, 1, "v1", digestOf("v1")), "v1"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			payloads := payloadsInLinearWork(t, strings.Repeat(revisit(2, digestOf("v1")), many)+truncated+tc.last)
			Equal(t, "payloads of the revisits", payloads[:many], slices.Repeat([]string{tc.want}, many))
		})
	}
}

func TestLongRunsOfNotModifiedTakeLinearWork(t *testing.T) {
	const runs, length = 3, 300
	for name, step := range map[string]time.Duration{"a minute apart": time.Minute, "in one second": 0} {
		t.Run(name, func(t *testing.T) {
			var archive bytes.Buffer
			var want []string
			for i := range runs * length {
				at := time.Unix(1e9, 0).Add(time.Duration(i) * step).UTC().Format(time.RFC3339)
				payload, record := fmt.Sprint("v", i/length), unchanged(1)
				if i%length == 0 {
					record = ok(page, 1, payload)
				}
				archive.WriteString(strings.Replace(record, date(1), at, 1))
				want = append(want, payload)
			}
			Equal(t, "payloads", payloadsInLinearWork(t, archive.String()), want)
		})
	}
}
