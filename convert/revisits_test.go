package convert_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/convert"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

var seeds = flag.Int("seeds", 20, "how many collections the property test makes up")

const (
	identical   = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
	notModified = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"
)

var page = Text(rand.New(rand.NewPCG(5, 5)), 2000)

// response returns a capture of http://a/NAME with the ID <urn:NAME>, on a day of January 2020.
func response(name string, day int, body string, fields ...string) string {
	fields = append(captureFields(name, day), fields...)
	if !strings.Contains(strings.Join(fields, ""), "WARC-Payload-Digest") {
		fields = append(fields, "WARC-Payload-Digest: "+Digest(body))
	}
	return Response("http://a/"+name, "text/html", body, fields...)
}

// revisit is like response for a revisit of body, with an HTTP header.
func revisit(name string, day int, head, body string, fields ...string) string {
	return Record("revisit", head, slices.Concat(captureFields(name, day), fields, []string{
		"WARC-Target-URI: http://a/" + name, "WARC-Profile: " + identical, "WARC-Payload-Digest: " + Digest(body),
	})...)
}

func captureFields(name string, day int) []string {
	return []string{"WARC-Record-ID: <urn:" + name + ">", fmt.Sprintf("WARC-Date: 2020-01-%02dT00:00:00Z", day)}
}

// without narrows src to the records that have none of the names.
func without(src *source.Source, names ...string) *source.Source {
	src.Narrow(source.Filter{Keep: func(rec *source.Record) (bool, error) {
		return !slices.Contains(names, nameOf(rec.Record)), nil
	}})
	return src
}

func nameOf(rec *warc.Record) string {
	return strings.TrimSuffix(strings.TrimPrefix(rec.RecordID(), "<urn:"), ">")
}

func recordsIn(t *testing.T, path string) (records []*warc.Record) {
	for rec, err := range Must(warc.NewReader(strings.NewReader(ReadFile(t, path)))).All() {
		records = append(records, Must(rec, err))
	}
	return records
}

// outline names the records of a file, each revisit with its original: "a b>a".
func outline(t *testing.T, path string) string {
	var names []string
	for _, rec := range recordsIn(t, path) {
		name := nameOf(rec)
		if rec.Type() == warc.TypeRevisit {
			name += ">" + strings.TrimSuffix(strings.TrimPrefix(rec.Header.Get(warc.HeaderRefersTo), "<urn:"), ">")
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

func toWARC(t *testing.T, o convert.Options, src *source.Source) (convert.Result, string) {
	t.Helper()
	defer src.Close()
	path := filepath.Join(t.TempDir(), "out.warc")
	result, err := o.ToWARC(t.Context(), src, path)
	if err != nil {
		t.Fatalf("ToWARC: %v", err)
	}
	return result, path
}

func TestAnOrphanedRevisitBecomesAFullRecord(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\n"
	const inChunks = ok + "Transfer-Encoding: chunked\r\n\r\n"
	zipped := Gzip("text")
	for _, tc := range []struct {
		name, original, payload, head, want string
	}{
		{"its own header", ok + "\r\ntext", "text", ok + "X:  own\n\r\n", ok + "X:  own\n\r\ntext"},
		{"no header", ok + "X: old\r\n\r\ntext", "text", "", ok + "X: old\r\n\r\ntext"},
		{"a 304", ok + "\r\ntext", "text", "HTTP/1.1 304 No\r\n\r\n", ok + "\r\ntext"},
		{"both in chunks", inChunks + chunked("text", 1), "text", inChunks, inChunks + chunked("text", 1)},
		{"the original in chunks", inChunks + chunked("text", 1), "text", ok + "\r\n", ok + "\r\ntext"},
		{"the revisit in chunks", ok + "\r\ntext", "text", inChunks, inChunks + chunked("text", 4)},
		{"a header without its end", ok + "\r\ntext", "text", ok + "X: own", ok + "X: own\r\n\r\ntext"},
		{"too great a length", ok + "\r\ntext", "text",
			ok + "Content-Length: 9\r\n\r\n", ok + "Content-Length: 4\r\n\r\ntext"},
		{"another coding", ok + "Content-Encoding: gzip\r\n\r\n" + zipped, zipped,
			ok + "\r\n", ok + "Content-Encoding: gzip\r\n\r\n" + zipped},
	} {
		t.Run(tc.name, func(t *testing.T) {
			original := Record("response", tc.original, append(captureFields("a", 1), "WARC-Target-URI: http://a/a")...)
			orphan := revisit("b", 2, tc.head, tc.payload,
				"WARC-Block-Digest: "+Digest(tc.head), "WARC-Truncated: length",
				"WARC-Refers-To: <urn:a>", "WARC-Refers-To-Target-URI: http://a/a", "WARC-Refers-To-Filename: old.warc")
			result, path := toWARC(t, convert.Options{}, without(piped(orphan, original), "a"))
			want := Record("response", tc.want, append(captureFields("b", 2), "WARC-Block-Digest: "+Digest(tc.want),
				"WARC-Target-URI: http://a/b", "WARC-Payload-Digest: "+Digest(tc.payload))...)
			Equal(t, "the output", ReadFile(t, path), want)
			Equal(t, "MadeWhole", result.MadeWhole, 1)
		})
	}
}

func TestATruncatedOriginalStaysMarked(t *testing.T) {
	archive := response("a", 1, "te", "WARC-Truncated: time") + revisit("b", 2, "HTTP/1.1 200 OK\r\n\r\n", "te")
	_, path := toWARC(t, convert.Options{}, without(piped(archive), "a"))
	Equal(t, "WARC-Truncated", recordsIn(t, path)[0].Header.Get(warc.HeaderTruncated), "time")
}

func TestWhatASelectionDoesToRevisits(t *testing.T) {
	archive := response("a", 1, page) + revisit("b", 2, "", page, "WARC-Refers-To: <urn:a>") +
		response("c", 3, page, "WARC-Payload-Digest: md5:00") + response("d", 4, "other") + revisit("e", 5, "", "lost")
	for _, tc := range []struct {
		drop, want                 string
		madeWhole, sharing, orphan int
	}{
		{"d", "a b>a c e>", 0, 0, 1},
		{"a", "b c d e>", 1, 2, 1},
		{"b", "a c d e>", 0, 2, 1},
		{"e", "a b>a c d", 0, 0, 0},
	} {
		t.Run("without "+tc.drop, func(t *testing.T) {
			result, path := toWARC(t, convert.Options{}, without(piped(archive), tc.drop))
			Equal(t, "the records", outline(t, path), tc.want)
			Equal(t, "Dropped", result.Dropped, 1)
			Equal(t, "MadeWhole", result.MadeWhole, tc.madeWhole)
			Equal(t, "SharedPayloads", result.SharedPayloads, tc.sharing)
			Equal(t, "Orphans", result.Orphans, tc.orphan)
		})
	}
}

func TestDedupe(t *testing.T) {
	other, farAway := strings.ToUpper(page), "WARC-Target-URI: http://a/"+strings.Repeat("x", 2000)
	for _, tc := range []struct{ name, archive, originals, want string }{
		{"a repeat", response("a", 1, page) + response("b", 2, page) + response("c", 3, other), "", "a b>a c"},
		{"the earliest is the original", response("a", 2, page) + response("b", 1, page), "", "a>b b"},
		{"a small payload", response("a", 1, "small") + response("b", 2, "small"), "", "a b"},
		{"a revisit that would be larger", response("a", 1, page, farAway) + response("b", 2, page), "", "a b"},
		{"one digest for two payloads",
			response("a", 1, page) + response("b", 2, other, "WARC-Payload-Digest: "+Digest(page)), "", "a b"},
		{"a wrong digest",
			response("a", 1, page, "WARC-Payload-Digest: "+Digest("")) + response("b", 2, page), "", "a>b b"},
		{"a record twice", response("a", 1, page) + response("a", 1, page), "", "a a"},
		{"the original of a revisit", response("a", 1, page) + response("b", 2, page) +
			revisit("c", 3, "", page, "WARC-Refers-To: <urn:b>"), "", "a b c>b"},
		{"other archives", response("a", 1, page) + response("b", 2, other), response("o", 9, page), "a>o b"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			src := piped(tc.archive)
			o := convert.Options{Revisits: convert.Dedupe, Collection: &capture.Collection{Source: src}}
			if tc.originals != "" {
				o.Collection.Originals = source.Files(WriteFile(t, t.TempDir(), "originals.warc", tc.originals))
			}
			result, path := toWARC(t, o, src)
			Equal(t, "the records", outline(t, path), tc.want)
			Equal(t, "Saved", int(result.Saved), len(tc.archive)-len(ReadFile(t, path)))
		})
	}
}

func TestAnInputAmongTheOriginalsIsStillAnInput(t *testing.T) {
	dir := t.TempDir()
	src := without(sourceOf(WriteFile(t, dir, "in.warc", response("a", 1, page)+response("b", 2, page))), "a")
	collection := &capture.Collection{Source: src, Originals: source.Files(dir + "/./in.warc")}
	_, path := toWARC(t, convert.Options{Revisits: convert.Dedupe, Collection: collection}, src)
	Equal(t, "the records", outline(t, path), "b")
}

func TestUndedupeUndoesDedupe(t *testing.T) {
	long := Noise(rand.New(rand.NewPCG(1, 2)), 5<<20)
	records := []string{response("a", 1, page), response("b", 2, long), response("c", 3, page), response("d", 4, long)}
	archive := strings.Join(records, "")
	for name, packer := range map[string]convert.Packer{"plain": nil, "gzip": storer{}} {
		t.Run(name, func(t *testing.T) {
			src := without(piped(GzipLevel(0, append(records, response("x", 5, long))...)), "x")
			result, small := toWARC(t, convert.Options{Revisits: convert.Dedupe, Packer: packer}, src)
			Equal(t, "the records", outline(t, small), "a b c>a d>b")
			Equal(t, "SharedPayloads", result.SharedPayloads, 2)
			_, whole := toWARC(t, convert.Options{Revisits: convert.Undedupe, Packer: packer}, sourceOf(small))
			Equal(t, "the archive is as before", Gunzip(ReadFile(t, whole)) == archive, true)
		})
	}
}

func TestUndedupeNeedsEveryOriginal(t *testing.T) {
	dir, src := t.TempDir(), piped(response("a", 1, page)+revisit("b", 2, "", "lost"))
	src.OnFailure = func(*source.Error) {}
	_, err := convert.Options{Revisits: convert.Undedupe}.ToWARC(t.Context(), src, filepath.Join(dir, "out.warc"))
	Equal(t, fmt.Sprint(err, " matches ErrNoOriginal"), errors.Is(err, capture.ErrNoOriginal), true)
	Equal(t, "the files", Files(dir), []string(nil))
}

// A revisit must not pass for an orphan because the file of its original failed once.
func TestAnOriginalThatCannotBeLookedUpIsAnError(t *testing.T) {
	dir := t.TempDir()
	src := sourceOf(WriteFile(t, dir, "new.warc", revisit("b", 2, "", page)+response("c", 3, "c")))
	collection := &capture.Collection{Source: src, Originals: source.Files(filepath.Join(dir, "gone.warc"))}
	o := convert.Options{Collection: collection}
	_, err := o.ToWARC(t.Context(), without(src, "c"), filepath.Join(dir, "out.warc"))
	wantError(t, "ToWARC", err, capture.ErrUnread)
}

func TestNoRevisitGoesOnNamingADroppedRecord(t *testing.T) {
	const moved = "HTTP/1.1 301 Moved\r\n\r\n"
	unmodified := Record("revisit", "HTTP/1.1 304 No\r\n\r\n", append(captureFields("b", 2),
		"WARC-Target-URI: http://a/b", "WARC-Profile: "+notModified, "WARC-Refers-To: <urn:a>")...)
	for _, tc := range []struct {
		name, archive, want string
		sharing             int
	}{
		{"empty, by ID", response("a", 1, "") + revisit("b", 2, moved, "", "WARC-Refers-To: <urn:a>"), "b", 0},
		{"empty, by URI",
			response("a", 1, "") + revisit("b", 2, moved, "", "WARC-Refers-To-Target-URI: http://a/a"), "b", 0},
		{"empty, with an ID that is nobody's", response("a", 1, "") +
			revisit("b", 2, moved, "", "WARC-Refers-To: <urn:z>", "WARC-Refers-To-Target-URI: http://a/a"), "b", 0},
		{"empty, of another",
			response("a", 1, "") + response("c", 1, "") + revisit("b", 2, moved, "", "WARC-Refers-To: <urn:c>"),
			"c b>c", 0},
		{"of a revisit", response("c", 1, page) + revisit("a", 2, "", page, "WARC-Refers-To: <urn:c>") +
			revisit("b", 3, "", page, "WARC-Refers-To: <urn:a>", "WARC-Refers-To-Target-URI: http://a/a"), "c b", 2},
		{"a 304 without a digest", response("a", 1, page) + unmodified, "b", 1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			result, path := toWARC(t, convert.Options{}, without(piped(tc.archive), "a"))
			Equal(t, "the records", outline(t, path), tc.want)
			Equal(t, "the dropped URI is named", strings.Contains(ReadFile(t, path), "http://a/a"), false)
			Equal(t, "SharedPayloads", result.SharedPayloads, tc.sharing)
		})
	}
}
