package convert_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/convert"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// repaired is the outcome of a Repair.
type repaired struct {
	stored, text string
	records      []*warc.Record
	changes      []convert.Change
}

func (r repaired) losses() int {
	return len(slices.DeleteFunc(slices.Clone(r.changes), func(c convert.Change) bool { return !c.Lost }))
}

// blocks returns the saved blocks, with "…" after each that is marked WARC-Truncated.
func (r repaired) blocks() (blocks []string) {
	for _, rec := range r.records {
		block := string(rec.Block)
		if rec.Header.Has(warc.HeaderTruncated) {
			block += "…"
		}
		blocks = append(blocks, block)
	}
	return blocks
}

// inMemory returns a Source with a pipe for each archive.
func inMemory(archives ...string) *source.Source {
	src := new(source.Source)
	for i, archive := range archives {
		open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(archive)), nil }
		src.Files = append(src.Files, &source.File{Name: fmt.Sprint("in", i), Open: open})
	}
	return src
}

// repairSource fails the test unless a strict Reader accepts the output.
func repairSource(t *testing.T, o convert.Options, src *source.Source) (got repaired) {
	t.Helper()
	defer src.Close()
	out := filepath.Join(t.TempDir(), "out")
	result, err := o.Repair(t.Context(), src, out, func(c convert.Change) { got.changes = append(got.changes, c) })
	if err != nil {
		t.Fatalf("Repair: %v, after %+v", err, got.changes)
	}
	got.stored = ReadFile(t, out)
	got.text = Gunzip(got.stored)
	for rec, err := range Must(warc.NewReader(strings.NewReader(got.stored))).All() {
		if err != nil {
			t.Fatalf("reading the output: %v", err)
		}
		got.records = append(got.records, rec)
	}
	Equal(t, "Result.Records", result.Records, len(got.records))
	return got
}

func repairText(t *testing.T, archive string) repaired {
	t.Helper()
	return repairSource(t, convert.Options{}, inMemory(archive))
}

// claiming returns a record with a length and a block digest, neither of which need be that of its block.
func claiming(block string, length any, digestOf string) string {
	return Resource("http://x/", block, fmt.Sprint("Content-Length: ", length), "WARC-Block-Digest: "+Digest(digestOf))
}

func flipByte(text string, i int) string { return text[:i] + string([]byte{text[i] ^ 1}) + text[i+1:] }

func TestRepair(t *testing.T) {
	a, b := Resource("http://a/", "a"), Resource("http://b/", "b")
	signed := func(length any) string { return claiming("block", length, "block") }
	bare := func(length any) string { return Resource("http://x/", "block", fmt.Sprint("Content-Length: ", length)) }
	ending := func(record, end string) string { return strings.TrimSuffix(record, "\r\n\r\n") + end }
	const head, request = "HTTP/1.1 200 OK\r\n\r\n", "GET / HTTP/1.1\r\n\r\n"
	heritrix := func(body string, length int) string {
		return Record("response", head+body, "Content-Type: application/http", "WARC-Target-URI: http://x/",
			"WARC-Payload-Digest: "+Digest(body), fmt.Sprint("Content-Length: ", length))
	}
	clueWeb := "WARC/0.18\nWARC-Type: resource\nWARC-Date: 2009-03-65T08:43:19-0800\nX: a\x00\nb\n" +
		"Content-Length: 1\n\nx\n\n\x00"
	member, shared := Gzip(signed(5)), Gzip(a+signed(5)+claiming("block", 5, "other")+b)
	corrupt := shared[:len(shared)-8] + "12345678"
	quoting := GzipLevel(0, Resource("http://x/", "x"+a+b))
	capture := func(block string) string { return ARCRecord("http://a/", block) }
	legend := Filedesc[strings.Index(Filedesc, "\n")+1 : len(Filedesc)-1]

	for _, tc := range []struct {
		name, archive string
		blocks        []string
		mended, lost  int
	}{
		{"sound", a + b, []string{"a", "b"}, 0, 0},
		{"ClueWeb09", clueWeb + b, []string{"x", "b"}, 7, 0},
		{"padding between members", Gzip(a) + "\x00\x00" + Gzip(b) + "\x00", []string{"a", "b"}, 2, 0},
		{"no trailers", ending(a, "") + ending(b, ""), []string{"a", "b"}, 2, 0},
		{"junk and a cut header", a + "junk" + b + a[:50], []string{"a", "b"}, 0, 2},
		{"a header cut in its last line", a[:strings.Index(a, "\r\n\r\n")] + b, []string{"b"}, 0, 1},

		{"a short length", a + signed(2) + b, []string{"a", "block", "b"}, 1, 0},
		{"a long length", a + signed(999) + b, []string{"a", "block", "b"}, 1, 0},
		{"a negative length", a + signed(-5) + b, []string{"a", "block", "b"}, 1, 0},
		{"a length into the trailer", signed(7) + b, []string{"block", "b"}, 2, 0},
		{"a length short of a line end", claiming(request, len(request)-2, request) + b, []string{request, "b"}, 2, 0},
		{"a length that swallows a record", signed(5+len(a)) + a + b, []string{"block", "a", "b"}, 1, 0},
		{"the same without a digest", bare(5+len(a)) + a + b, []string{"block…", "a", "b"}, 1, 0},
		{"the same in members", Gzip(bare(5+len(a)), a, b), []string{"block", "a", "b"}, 1, 0},
		{"wrong lengths in a row", strings.Repeat(signed(2), 2) + b, []string{"block", "block", "b"}, 2, 0},
		{"wrong lengths in one member", Gzip(signed(2) + a + signed(2)), []string{"block", "a", "block"}, 2, 0},
		{"a wrong length around an archive", claiming(a+b, 2, a+b) + b, []string{a + b, "b"}, 1, 0},
		{"an archive with no digest", Resource("http://x/", a+b) + b, []string{a + b, "b"}, 0, 0},
		{"a wrong length and no evidence", bare(19) + b, []string{"block…", "b"}, 1, 0},
		{"a wrong length and a checksum", Gzip(bare(19), b), []string{"block", "b"}, 1, 0},
		{"a member that may hold a second record", Gzip(bare(19)+b, b), []string{"block…", "b", "b"}, 1, 0},
		{"a payload digest", Gzip(heritrix(a+b, len(head)), b), []string{head + a + b, "b"}, 2, 0},
		{"a payload digest alone", heritrix("body", 3) + b, []string{head + "body…", "b"}, 1, 0},
		{"a record across members", Gzip(a, signed(4)[:99], signed(4)[99:], b), []string{"a", "block", "b"}, 1, 0},

		{"a wrong length before a damaged header", signed(2) + "X" + a[1:] + b, []string{"block", "b"}, 1, 1},
		{"a hole", a + claiming("block", 19, "block with a hole") + b, []string{"a", "b"}, 0, 1},
		{"an altered block", claiming("block", 5, "other") + b, []string{"block", "b"}, 0, 1},
		{"one altered before it was compressed", Gzip(claiming("block", 5, "other")), []string{"block"}, 0, 1},
		{"junk for a trailer", ending(signed(5), "1234") + b, []string{"block", "b"}, 1, 1},
		{"cut in the trailer", a + ending(signed(5), "\r\n\r"), []string{"a", "block"}, 1, 0},
		{"cut after the block", a + ending(b, ""), []string{"a", "b…"}, 0, 1},
		{"cut in the block", a + signed(5)[:len(signed(5))-6], []string{"a", "blo…"}, 0, 1},
		{"cut, and then more records", signed(5)[:len(signed(5))-6] + a + b, []string{"blo…", "a", "b"}, 0, 1},

		{"a member cut in its header", Gzip(a) + Gzip(b)[:60] + Gzip(b), []string{"a", "b"}, 0, 1},
		{"a member cut in its checksum", Gzip(a) + member[:len(member)-3], []string{"a", "block"}, 1, 0},
		{"a cut member that holds an archive", Gzip(a) + quoting[:strings.Index(quoting, b)+9],
			[]string{"a", "x" + a + b[:9] + "…"}, 0, 1},
		{"a damaged checksum", flipByte(member, len(member)-6) + Gzip(b), []string{"block", "b"}, 1, 0},
		{"a damaged header in a member", flipByte(GzipLevel(0, signed(5)), 70) + Gzip(b), []string{"b"}, 0, 1},
		{"a damaged first byte", flipByte(Gzip(a, b, a), 0), []string{"b", "a"}, 0, 1},
		{"a corrupt member with several records", corrupt + Gzip(b), []string{"block", "b"}, 1, 3},

		{"ARC", Filedesc + capture("1") + capture("2"), []string{legend, "1", "2"}, 0, 0},
		{"ARC with garbage", capture("1") + "garbage\n" + capture("2"), []string{"1", "2"}, 0, 1},
		{"ARC with a URL inside a URL", capture("1") + ARCRecord("news:a?http://b", "2"), []string{"1", "2"}, 0, 0},
		{"ARC that is cut", capture("1") + strings.TrimSuffix(capture("234"), "4\n"), []string{"1", "23…"}, 0, 1},
		{"ARC with a short length", Gzip(strings.Replace(capture("234"), " 3\n", " 1\n", 1)), []string{"234"}, 1, 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := repairText(t, tc.archive)
			t.Logf("changes: %+v", got.changes)
			Equal(t, "blocks", got.blocks(), tc.blocks)
			Equal(t, "losses", got.losses(), tc.lost)
			Equal(t, "faults mended", len(got.changes)-got.losses(), tc.mended)
			Equal(t, "a second repair", repairText(t, got.text).text, got.text)
		})
	}
}

func TestRepairKeepsOnlyDigestsThatHold(t *testing.T) {
	body := Text(rand.New(rand.NewPCG(1, 1)), 400_000)
	sum := Digest(body)
	member := Gzip(Resource("http://a/", body, "WARC-Block-Digest: "+sum, "WARC-Payload-Digest: "+sum))
	got := repairText(t, member[:len(member)/2])
	cut := got.records[0]
	Equal(t, "the block is a start of the original", strings.HasPrefix(body, string(cut.Block)), true)
	Equal(t, "it is more than a third", len(cut.Block) > len(body)/3, true)
	Equal(t, "WARC-Truncated", cut.Header.Get(warc.HeaderTruncated), "unspecified")
	Equal(t, "it has a block digest", cut.Header.Has(warc.HeaderBlockDigest), false)
	Equal(t, "it has a payload digest", cut.Header.Has(warc.HeaderPayloadDigest), false)
	Equal(t, "losses", got.losses(), 1)

	altered := repairText(t, claiming("block", 5, "other")).records[0]
	Equal(t, "the digest that shows a block to be altered", altered.Header.Get(warc.HeaderBlockDigest), Digest("other"))
}

func TestRepairMendsFields(t *testing.T) {
	got := repairText(t, Resource("http://a/", "a")+Resource("http://x/", "",
		"WARC-Record-ID: urn:a", "WARC-Concurrent-To: urn:b", "WARC-Concurrent-To: urn:c", "WARC-Date: never"))
	header := got.records[1].Header
	Equal(t, "references", header.Values(warc.HeaderConcurrentTo), []string{"<urn:b>", "<urn:c>"})
	Equal(t, "the date", header.Get(warc.HeaderDate), Date)
	Equal(t, "the date as it was", header.Get("X-Original-WARC-Date"), "never")
}

func TestRepairNamesWhatIsLost(t *testing.T) {
	a := Resource("http://a/", "a")
	got := repairSource(t, convert.Options{}, inMemory(a+"junk"+a, "<html>503</html>"))
	Equal(t, "changes", got.changes, []convert.Change{
		{File: "in0", Offset: int64(len(a)), End: int64(len(a) + 4), Lost: true, Message: "4 bytes are not a record"},
		{File: "in1", End: 16, Lost: true, Message: "not a WARC file: it looks like an HTML page"},
	})

	dir := t.TempDir()
	_, err := convert.Options{}.Repair(t.Context(), inMemory("junk"), filepath.Join(dir, "out"), nil)
	Equal(t, "the error is ErrNothingSaved", errors.Is(err, convert.ErrNothingSaved), true)
	Equal(t, "files", Files(dir), []string(nil))
}

func TestRepairCopiesSoundMembers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	large := Text(rng, 5<<20)
	records := append(Crawl(rng, 30, 2000), claiming(large, len(large), large), Resource("http://a/", large))
	archive := GzipLevel(1, records...)
	got := repairSource(t, convert.Options{Packer: storer{}}, inMemory(archive))
	Equal(t, "the output is the input", got.stored == archive, true)
	Equal(t, "the plain output has the same records", repairText(t, archive).text == strings.Join(records, ""), true)
}

func TestRepairHonoursTheSelection(t *testing.T) {
	b := Resource("http://b/", "b")
	c := Resource("http://c/", "c", "Content-Length: 8", "WARC-Block-Digest: "+Digest("c"))
	first := claiming("a", 1+len(b), "a")
	archive := first + b + c + "junk" + b
	uri := func(want string) func(*source.File) source.Filter {
		filter := source.Filter{Keep: func(rec *source.Record) (bool, error) { return rec.TargetURI() == want, nil }}
		return func(*source.File) source.Filter { return filter }
	}
	for _, tc := range []struct {
		name    string
		filter  func(*source.File) source.Filter
		blocks  []string
		changes int
	}{
		{"a record that another swallows", uri("http://b/"), []string{"b", "b"}, 1},
		{"a mended record", uri("http://c/"), []string{"c"}, 2},
		{"a range", func(f *source.File) source.Filter {
			span := source.Range{Offset: int64(len(first)), Length: int64(len(b) + 1)}
			return source.Filter{Ranges: map[*source.File][]source.Range{f: {span}}}
		}, []string{"b", "c"}, 1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			src := inMemory(archive)
			src.Narrow(tc.filter(src.Files[0]))
			got := repairSource(t, convert.Options{}, src)
			t.Logf("changes: %+v", got.changes)
			Equal(t, "blocks", got.blocks(), tc.blocks)
			Equal(t, "changes", len(got.changes), tc.changes)
		})
	}
}
