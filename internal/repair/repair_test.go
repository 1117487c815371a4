package repair

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	. "github.com/go-filesystems/warc/internal/warctest"
)

// A meter counts the stored bytes that are read.
type meter struct {
	io.ReaderAt
	read int64
}

func (m *meter) ReadAt(p []byte, offset int64) (int, error) {
	n, err := m.ReaderAt.ReadAt(p, offset)
	m.read += int64(n)
	return n, err
}

// eachPiece passes all the pieces of an archive to do.
func eachPiece(t testing.TB, s *Salvager, do func(*Piece)) {
	t.Helper()
	defer s.Close()
	for {
		p, err := s.Next()
		if err == io.EOF {
			return
		}
		if err != nil {
			t.Fatalf("Next: %v", err)
		}
		do(p)
	}
}

func newSalvager(t testing.TB, r io.ReaderAt, size int) *Salvager {
	return Must(New(t.Context(), "test", io.NewSectionReader(r, 0, int64(size)), nil))
}

// Each archive is many copies of a record that sends a naive search to the end of the file.
func TestWorkIsLinear(t *testing.T) {
	const size = 2 << 20
	wrongDigest := "WARC-Block-Digest: " + Digest("other")
	repeat := func(text string) string { return strings.Repeat(text, size/len(text)) }
	toTheEnd := func(fields ...string) string {
		record := func(length int) string {
			return Resource("a:b", "x", append(fields, fmt.Sprintf("Content-Length: %09d", length))...)
		}
		var archive strings.Builder
		for left, each := size/len(record(0)), len(record(0)); left > 0; left-- {
			archive.WriteString(record(1 + (left-1)*each))
		}
		return archive.String()
	}
	const longCapture = "http://a/ 192.0.2.1 20080430204826 text/html 999999999\n"
	member := Gzip(Resource("a:b", "x", "Content-Length: 999999999", wrongDigest))
	for name, archive := range map[string]string{
		"digests that never match":      repeat(Resource("a:b", "x", wrongDigest)),
		"lengths past the end":          repeat(Resource("a:b", "x", "Content-Length: 999999999")),
		"lengths to the end":            toTheEnd(),
		"the same, with digests":        toTheEnd(wrongDigest),
		"blocks that open with records": repeat(strings.TrimSuffix(Resource("a:b", "", "Content-Length: 7"), trailer)),
		"headers without an end":        repeat("X: WARC/1.1\r\n"),
		"members of wrong length":       repeat(member)[:size/4],
		"cut members":                   repeat(member[:len(member)-30])[:size/2],
		"ARC lengths past the end":      Filedesc + repeat(longCapture)[:size/8],
	} {
		t.Run(name, func(t *testing.T) {
			stored := &meter{ReaderAt: strings.NewReader(archive)}
			s := newSalvager(t, stored, len(archive))
			s.credit = 1 << 20
			eachPiece(t, s, func(*Piece) {})
			if times := stored.read / int64(len(archive)); times > 100 {
				t.Errorf("read the file %d times over, want at most 100", times)
			}
			if s.credit < -4*size {
				t.Errorf("credit is %d, want no more than a few readings overdrawn", s.credit)
			}
		})
	}
}

func TestMemoryOfMembersIsBounded(t *testing.T) {
	block := Text(rand.New(rand.NewPCG(1, 1)), maxMembers+5000)
	record := Resource("http://a/", block)
	members := map[rune]string{}
	var archive strings.Builder
	for _, c := range record {
		if members[c] == "" {
			members[c] = Gzip(string(c))
		}
		archive.WriteString(members[c])
	}
	s := newSalvager(t, strings.NewReader(archive.String()), archive.Len())
	var saved []string
	eachPiece(t, s, func(p *Piece) {
		Equal(t, "changes", p.Changes, []Change(nil))
		Equal(t, "the table is within its limit", len(s.w.table) <= maxMembers+1, true)
		saved = append(saved, string(Must(io.ReadAll(p.Block))))
	})
	Equal(t, "blocks", saved, []string{block})
}

func TestIsSoundSeesAHeaderAcrossReads(t *testing.T) {
	const block = "some text before WARC/1.1\r\nand some text after"
	for cut := range len(block) {
		open := func() io.Reader {
			return io.MultiReader(strings.NewReader(block[:cut]), strings.NewReader(block[cut:]))
		}
		Equal(t, fmt.Sprint("sound, with a read that ends at ", cut), IsSound(new(warc.Record), open), false)
	}
	mention := func() io.Reader { return strings.NewReader("WARC/1.1 is a standard\r\n") }
	Equal(t, "sound, with a mention", IsSound(new(warc.Record), mention), true)
}

// Whatever the input, a Salvager comes to an end, and a strict Reader takes what it saves.
func FuzzSalvager(f *testing.F) {
	a := Resource("http://a/", "block", "WARC-Block-Digest: "+Digest("block"))
	b := Resource("http://b/", a, "Content-Length: 2")
	capture := ARCRecord("http://a/", "HTTP/1.1 200 OK\r\n\r\nbody")
	for _, seed := range []string{a + b + a, GzipLevel(0, a, b+a), Gzip(a + b), Filedesc + capture + capture} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, archive []byte) {
		s, err := New(t.Context(), "test", io.NewSectionReader(bytes.NewReader(archive), 0, int64(len(archive))), nil)
		if err != nil {
			t.Skip("zstd needs a codec")
		}
		pieces := 0
		eachPiece(t, s, func(p *Piece) {
			pieces++
			if pieces > 1000*len(archive) {
				t.Fatal("it makes no progress")
			}
			if p.Record == nil {
				Equal(t, "bytes that are left out are reported", len(p.Changes) > 0, true)
				return
			}
			var record bytes.Buffer
			Equal(t, "writing", p.WriteWARC(&record), nil)
			_, err := Must(warc.NewReader(&record)).Next()
			Equal(t, "reading", err, nil)
		})
	})
}
