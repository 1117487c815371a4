package httpmsg_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	. "github.com/go-filesystems/warc/internal/warctest"
)

// addedZlib stands for Brotli: a codec from outside, whose streams have no magic number.
type addedZlib struct{ io.Reader }

func (z *addedZlib) Reset(r io.Reader) (err error) {
	z.Reader, err = zlib.NewReader(r)
	return err
}

var addedCodecs = warc.Codecs{"br": func([]byte) (warc.Decompressor, error) { return new(addedZlib), nil }}

// encode compresses text with the standard library, and returns it with the coding's name in HTTP.
func encode(format string, level int, text []byte) (name string, coded []byte) {
	var out bytes.Buffer
	var w io.WriteCloser
	switch format {
	case "gzip":
		name, w = "gzip", Must(gzip.NewWriterLevel(&out, level))
	case "zlib":
		name, w = "deflate", Must(zlib.NewWriterLevel(&out, level))
	case "added":
		name, w = "br", Must(zlib.NewWriterLevel(&out, level))
	default:
		name, w = "deflate", Must(flate.NewWriter(&out, level))
	}
	Must(w.Write(text))
	Must(0, w.Close())
	return name, out.Bytes()
}

func inChunks(b []byte, size int) (out []byte) {
	for len(b) > 0 {
		n := min(len(b), size)
		out = fmt.Appendf(out, "%x\r\n%s\r\n", n, b[:n])
		b = b[n:]
	}
	return append(out, "0\r\n\r\n"...)
}

func words(rng *rand.Rand, size int) []byte {
	var b []byte
	for len(b) < size {
		b = fmt.Appendf(b, "<p>word %d</p>\n", rng.IntN(300))
	}
	return b[:size]
}

// randomResponse returns a block, and the text that it decodes to.
func randomResponse(rng *rand.Rand) (block, text []byte) {
	text = words(rng, rng.IntN(1<<rng.IntN(20)))
	head, body := "HTTP/1.1 200 OK\r\n", text
	for range rng.IntN(3) {
		var name string
		name, body = encode([]string{"gzip", "gzip", "zlib", "bare", "added"}[rng.IntN(5)], rng.IntN(3), body)
		head += "Content-Encoding: " + name + "\r\n"
	}
	if rng.IntN(2) == 0 {
		head += "Transfer-Encoding: chunked\r\n"
		body = inChunks(body, 1+len(body)/500+rng.IntN(1<<rng.IntN(16)))
	}
	return append([]byte(head+"\r\n"), body...), text
}

// decodeEveryWay fails unless each way to decode block gives the same, which it returns.
func decodeEveryWay(t *testing.T, opts httpmsg.Options, block []byte, limit int) (string, error) {
	t.Helper()
	rec := record("response", "")
	m, err := opts.Parse(rec, block)
	if err != nil {
		return "", err
	}
	whole, wholeErr := m.DecodedBytes(limit, nil)
	want, wantErr := read(m.Decoded())
	same := func(way, got string, err error) {
		t.Helper()
		if got != want || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("%s of %.200q: %d bytes, %v; Decoded gave %d bytes, %v",
				way, block, len(got), err, len(want), wantErr)
		}
	}
	if len(want) <= limit {
		same("DecodedBytes", string(whole), wholeErr)
	} else if wholeErr != httpmsg.ErrMustStream {
		t.Fatalf("DecodedBytes(%d) of %d bytes: got %v, want ErrMustStream", limit, len(want), wholeErr)
	}

	src := iotest.HalfReader(bytes.NewReader(block))
	if len(block) < 4<<10 {
		src = iotest.OneByteReader(src)
	}
	var streamed strings.Builder
	body, err := Must(opts.New(rec, src)).Decoded()
	if err == nil {
		_, err = body.(io.WriterTo).WriteTo(&streamed)
	}
	same("WriteTo from a stream", streamed.String(), err)
	return want, wantErr
}

func TestEveryWayToDecodeAgrees(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		block, text := randomResponse(rng)
		opts := httpmsg.Options{Codecs: addedCodecs}
		got, err := decodeEveryWay(t, opts, block, math.MaxInt)
		if got != string(text) || err != nil {
			t.Fatalf("case %d, %.200q: got %d bytes, %v; want %d bytes", i, block, len(got), err, len(text))
		}
		near := func() int { return max(0, len(text)+rng.IntN(3)-1) >> rng.IntN(2) }
		opts.MaxDecoded = int64(near())
		_, _ = decodeEveryWay(t, opts, block, near())

		opts.MaxDecoded = 0
		_, _ = decodeEveryWay(t, opts, block[:rng.IntN(len(block))], near())
		block[rng.IntN(len(block))] ^= 1 << rng.IntN(8)
		_, _ = decodeEveryWay(t, opts, block, math.MaxInt)
	}
}

func FuzzDecodedBytes(f *testing.F) {
	rng := rand.New(rand.NewPCG(3, 4))
	for seeds := 0; seeds < 30; {
		if block, _ := randomResponse(rng); len(block) < 400 {
			f.Add(block, uint16(500), uint16(600))
			seeds++
		}
	}
	f.Fuzz(func(t *testing.T, block []byte, limit, maxDecoded uint16) {
		options := httpmsg.Options{Codecs: addedCodecs, MaxDecoded: int64(maxDecoded) + 1}
		_, _ = decodeEveryWay(t, options, block, int(limit))
	})
}

func TestDecodedBytesUsesTheCallersMemory(t *testing.T) {
	text := words(rand.New(rand.NewPCG(5, 6)), 200<<10)
	_, coded := encode("gzip", 6, text)
	head := "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n"
	m := response(head + string(inChunks(coded, len(coded)-2))) // the size is split over two chunks
	memory := make([]byte, 0, 201<<10)
	calls := 0
	got, err := m.DecodedBytes(1<<20, func(_ []byte, n int) []byte {
		calls++
		return memory[:0:n]
	})
	if err != nil || !bytes.Equal(got, text) || calls != 1 || &got[0] != &memory[:1][0] {
		t.Errorf("got %d bytes, %v, from %d calls of grow; want %d in place, from one", len(got), err, calls, len(text))
	}

	block := []byte("HTTP/1.1 200 OK\r\n\r\nplain")
	got = Must(Must(httpmsg.Options{}.Parse(record("response", ""), block)).DecodedBytes(5, nil))
	if &got[4] != &block[len(block)-1] {
		t.Error("a body with no coding was copied")
	}
}

func TestMisuseNamesTheRightCall(t *testing.T) {
	archive := Record("response", "HTTP/1.1 200 OK\r\n\r\npage", "WARC-Target-URI: http://a/")
	for _, tc := range []struct {
		name, want string
		misuse     func(*warc.Reader) error
	}{
		{"nil after NextHeader", "pass the Reader", func(r *warc.Reader) error {
			_, err := httpmsg.New(Must(r.NextHeader()), nil)
			return err
		}},
		{"the Reader after Next", "pass nil", func(r *warc.Reader) error {
			_, err := httpmsg.New(Must(r.Next()), r)
			return err
		}},
		{"a payload twice", "call New", func(r *warc.Reader) error {
			m := Must(httpmsg.New(Must(r.NextHeader()), r))
			Must(read(m.Payload()))
			_, err := m.Decoded()
			return err
		}},
		{"a response after the body", "call New", func(r *warc.Reader) error {
			m := Must(httpmsg.New(Must(r.Next()), nil))
			Must(read(m.Body()))
			_, err := m.Response()
			return err
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			err := tc.misuse(Must(warc.NewReader(strings.NewReader(archive))))
			if err == nil || !strings.Contains(err.Error(), tc.want) || errors.Is(err, httpmsg.ErrBody) {
				t.Errorf("got %v, want an error that says %q", err, tc.want)
			}
		})
	}
}

func TestContentLength(t *testing.T) {
	for _, tc := range []struct {
		name, rest string
		want       int64
	}{
		{"stated", "Content-Length: 4\r\n\r\npage", 4},
		{"stated wrongly", "Content-Length: 9\r\n\r\npage", 4},
		{"empty", "\r\n", 0},
		{"stored decoded", "Content-Encoding: gzip\r\n\r\npage", 4},
		{"gzip", "Content-Encoding: gzip\r\n\r\n" + Gzip("page"), -1},
		{"chunked", "Transfer-Encoding: chunked\r\n\r\n4\r\npage\r\n0\r\n\r\n", -1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			block := "HTTP/1.1 200 OK\r\n" + tc.rest
			r := Must(warc.NewReader(strings.NewReader(Record("response", block, "WARC-Target-URI: http://a/"))))
			for _, m := range []*httpmsg.Message{response(block), Must(httpmsg.New(Must(r.NextHeader()), r))} {
				if got := Must(m.Response()).ContentLength; got != tc.want {
					t.Errorf("got %d, want %d", got, tc.want)
				}
			}
		})
	}
}

func BenchmarkDecodedBytes(b *testing.B) {
	text := words(rand.New(rand.NewPCG(7, 8)), 20<<10)
	_, coded := encode("gzip", 6, text)
	head := "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n"
	rec := record("response", head+string(inChunks(coded, 8<<10)))
	memory := make([]byte, 0, 64<<10)
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		m := Must(httpmsg.Options{}.Parse(rec, rec.Block))
		Must(m.DecodedBytes(1<<20, func([]byte, int) []byte { return memory }))
	}
}
