package convert_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	. "github.com/go-filesystems/warc/internal/warctest"
)

// Without digests, two faults can add up to what looks like a sound file. About one seed in some hundreds does that.
var repairSeeds = flag.Int("repair-seeds", 20, "how many damaged files of each shape to repair")

// A sample is a record as its crawler wrote it.
type sample struct {
	typ, block string
	fields     []string
}

// text returns the record, with any more fields.
func (s sample) text(more ...string) string {
	return Record(s.typ, s.block, slices.Concat(s.fields, more)...)
}

// A crawler makes records like those of real crawls.
type crawler struct {
	rng                        *rand.Rand
	blockDigest, payloadDigest bool
	records                    []sample
}

func (c *crawler) add(typ, mediaType, head, body string) {
	n := len(c.records)
	fields := []string{
		fmt.Sprintf("WARC-Record-ID: <urn:sample:%d>", n),
		fmt.Sprintf("WARC-Target-URI: http://example.org/%d", n),
		"Content-Type: " + mediaType,
	}
	if c.blockDigest {
		fields = append(fields, "WARC-Block-Digest: "+Digest(head+body))
	}
	if c.payloadDigest && typ == warc.TypeResponse {
		fields = append(fields, "WARC-Payload-Digest: "+Digest(body))
	}
	c.records = append(c.records, sample{typ, head + body, fields})
}

func (c *crawler) fetch() {
	const response = "application/http; msgtype=response"
	page := Text(c.rng, 20+c.rng.IntN(3000))
	head := func(more string) string { return "HTTP/1.1 200 OK\r\nServer: test\r\n" + more + "\r\n" }
	c.add(warc.TypeRequest, "application/http; msgtype=request", "GET / HTTP/1.1\r\nHost: example.org\r\n\r\n", "")
	switch c.rng.IntN(9) {
	case 0:
		chunks := fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(page), page)
		c.add(warc.TypeResponse, response, head("Transfer-Encoding: chunked\r\n"), chunks)
	case 1:
		c.add(warc.TypeResponse, response, head("Content-Encoding: gzip\r\n"), Gzip(page))
	case 2:
		c.add(warc.TypeResponse, response, head(""), Noise(c.rng, 2000)+strings.Repeat("\x00", c.rng.IntN(40)))
	case 3:
		c.add(warc.TypeRevisit, response, head(""), "")
	case 4:
		c.add(warc.TypeResponse, response, head(""), page+"<pre>\r\nWARC/1.1\r\nWARC-Type: response\r\n...</pre>")
	case 5:
		c.add(warc.TypeResponse, response, head(""), Resource("a:1", page)+Resource("a:2", "second"))
	case 6:
		c.add(warc.TypeMetadata, "text/plain", "", "")
	default:
		c.add(warc.TypeResponse, response, head(""), page)
	}
}

// A layout is a way to store records.
type layout struct {
	name     string
	together int // how many records share a member
	pack     func(string) string
}

var layouts = []layout{
	{"plain", 1, func(text string) string { return text }},
	{"gzip", 1, func(text string) string { return Gzip(text) }},
	{"stored blocks", 1, func(text string) string { return GzipLevel(0, text) }},
	{"shared members", 3, func(text string) string { return Gzip(text) }},
}

// A trial is a crawl, and the damaged file that became of it.
type trial struct {
	*crawler
	layout
	texts   []string
	touched []bool
	file    string
	log     []string
}

// newTrial gives up to two records a wrong length, and then damages up to three members.
func newTrial(c *crawler, l layout) *trial {
	tr := &trial{crawler: c, layout: l, touched: make([]bool, len(c.records))}
	for _, s := range c.records {
		tr.texts = append(tr.texts, s.text())
	}
	for range c.rng.IntN(3) {
		tr.falsifyLength(c.rng.IntN(len(c.records)))
	}
	tr.store()
	return tr
}

// store lays out the texts, and damages some of their members.
func (tr *trial) store() {
	var members []string
	for group := range slices.Chunk(tr.texts, tr.together) {
		members = append(members, tr.pack(strings.Join(group, "")))
	}
	for _, m := range tr.rng.Perm(len(members))[:1+tr.rng.IntN(3)] {
		members[m] = tr.harm(m, members[m])
	}
	tr.file = strings.Join(members, "")
}

func (tr *trial) logIfFailed(t *testing.T, got repaired) {
	if t.Failed() {
		t.Logf("damage:\n%s\nchanges: %+v", strings.Join(tr.log, "\n"), got.changes)
	}
}

func (tr *trial) falsifyLength(i int) {
	size := len(tr.records[i].block)
	toLaterEnd := size + len(strings.Join(tr.texts[i+1:min(i+2+tr.rng.IntN(2), len(tr.texts))], ""))
	lengths := []any{size + 1 + tr.rng.IntN(5000), tr.rng.IntN(size + 1), toLaterEnd, toLaterEnd + 4, "many"}
	field := fmt.Sprint("Content-Length: ", lengths[tr.rng.IntN(len(lengths))])
	tr.texts[i], tr.touched[i] = tr.records[i].text(field), true
	tr.log = append(tr.log, fmt.Sprintf("record %d of %d bytes has %s", i, size, field))
}

// harm damages the stored bytes of member m.
func (tr *trial) harm(m int, stored string) string {
	for i := m * tr.together; i < min((m+1)*tr.together, len(tr.touched)); i++ {
		tr.touched[i] = true
	}
	from := 1 + tr.rng.IntN(len(stored)-1)
	to := min(from+1+tr.rng.IntN(200), len(stored))
	harms := []struct{ name, result string }{
		{"a flipped bit", stored[:from] + string([]byte{stored[from] ^ 1<<tr.rng.IntN(8)}) + stored[from+1:]},
		{"a hole", stored[:from] + stored[to:]},
		{"a cut", stored[:from]},
		{"its start missing", stored[from:]},
		{"zeros", stored[:from] + strings.Repeat("\x00", to-from) + stored[to:]},
		{"noise", stored[:from] + Noise(tr.rng, to-from) + stored[from:]},
	}
	harm := harms[tr.rng.IntN(len(harms))]
	const format = "member %d has %s, at %d to %d of %d"
	tr.log = append(tr.log, fmt.Sprintf(format, m, harm.name, from, to, len(stored)))
	return harm.result
}

// checkUntouchedAreSaved wants each of them byte for byte, and in order.
func (tr *trial) checkUntouchedAreSaved(t *testing.T, got repaired) {
	rest := got.text
	for i, text := range tr.texts {
		if tr.touched[i] {
			continue
		}
		saved := slices.ContainsFunc(got.records, func(rec *warc.Record) bool { return tr.numberOf(rec) == i })
		_, after, inOrder := strings.Cut(rest, text)
		if !saved || !inOrder {
			t.Errorf("record %d is untouched, but is not saved as it was", i)
			continue
		}
		rest = after
	}
}

// numberOf returns which of the crawl's records rec is, or -1.
func (tr *trial) numberOf(rec *warc.Record) int {
	return slices.IndexFunc(tr.records, func(s sample) bool { return s.fields[0] == "WARC-Record-ID: "+rec.RecordID() })
}

// checkNoneAlteredIsWhole wants a block that differs to be marked, or reported and left with the digest that shows it.
func (tr *trial) checkNoneAlteredIsWhole(t *testing.T, got repaired) {
	for _, rec := range got.records {
		i, block := tr.numberOf(rec), string(rec.Block)
		if i < 0 || block == tr.records[i].block || rec.Header.Has(warc.HeaderTruncated) {
			continue
		}
		// Without a digest, the line ends of a block cannot be told from those of a trailer.
		sameText := strings.TrimRight(block, "\r\n") == strings.TrimRight(tr.records[i].block, "\r\n")
		if sameText && !tr.hasEvidence(rec) {
			continue
		}
		if tr.name != "plain" || tr.hasEvidence(rec) && got.losses() == 0 {
			t.Errorf("record %d is altered, but is passed as whole", i)
		}
	}
}

// hasEvidence reports whether an altered record has a digest that can show it.
func (tr *trial) hasEvidence(rec *warc.Record) bool {
	original := tr.records[tr.numberOf(rec)]
	if rec.Header.Get(warc.HeaderBlockDigest) == Digest(original.block) {
		return true
	}
	_, body, _ := strings.Cut(original.block, "\r\n\r\n")
	keepsBody := strings.HasSuffix(string(rec.Block), body)
	return rec.Header.Get(warc.HeaderPayloadDigest) == Digest(body) && !keepsBody
}

func (tr *trial) checkLossIsReported(t *testing.T, got repaired) {
	if len(got.records) < len(tr.records) && len(got.changes) == 0 {
		t.Errorf("%d of %d records are saved, and nothing is reported", len(got.records), len(tr.records))
	}
}

func TestRepairOfRandomDamage(t *testing.T) {
	writers := []struct {
		name                       string
		blockDigest, payloadDigest bool
	}{
		{"both digests", true, true},
		{"payload digests", false, true},
		{"no digests", false, false},
	}
	for w, writer := range writers {
		for l, layout := range layouts {
			for seed := range *repairSeeds {
				t.Run(fmt.Sprintf("%s, %s, seed %d", writer.name, layout.name, seed), func(t *testing.T) {
					c := &crawler{blockDigest: writer.blockDigest, payloadDigest: writer.payloadDigest}
					c.rng = rand.New(rand.NewPCG(uint64(seed), uint64(10*w+l)))
					for range 9 {
						c.fetch()
					}
					tr := newTrial(c, layout)
					got := repairText(t, tr.file)
					tr.checkUntouchedAreSaved(t, got)
					tr.checkNoneAlteredIsWhole(t, got)
					tr.checkLossIsReported(t, got)
					tr.logIfFailed(t, got)
				})
			}
		}
	}
}

// An ARC file has no digests, so only a checksum can show that a capture is altered.
func TestRepairOfRandomDamageToARC(t *testing.T) {
	for l, layout := range layouts {
		for seed := range *repairSeeds {
			t.Run(fmt.Sprintf("%s, seed %d", layout.name, seed), func(t *testing.T) {
				rng := rand.New(rand.NewPCG(uint64(seed), uint64(l)))
				blocks, texts := []string{""}, []string{Filedesc}
				for i := range 14 {
					block := "HTTP/1.1 200 OK\r\n\r\n" + Text(rng, 300+rng.IntN(3000))
					blocks = append(blocks, block)
					texts = append(texts, ARCRecord(fmt.Sprint("http://example.org/", i), block))
				}
				tr := &trial{crawler: &crawler{rng: rng}, layout: layout, texts: texts}
				tr.touched = make([]bool, len(texts))
				tr.store()

				got := repairText(t, tr.file)
				var whole []string
				for _, rec := range got.records {
					if rec.Type() != warc.TypeWarcinfo && !rec.Header.Has(warc.HeaderTruncated) {
						whole = append(whole, string(rec.Block))
					}
				}
				for i := 1; i < len(blocks); i++ {
					if !tr.touched[i] && !slices.Contains(whole, blocks[i]) {
						t.Errorf("capture %d is untouched, but is not saved", i)
					}
				}
				for i, block := range whole {
					if layout.name != "plain" && !slices.Contains(blocks, block) {
						t.Errorf("saved capture %d is altered, but is passed as whole", i)
					}
				}
				tr.logIfFailed(t, got)
			})
		}
	}
}
