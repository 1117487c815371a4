package inflate

import (
	"bytes"
	"compress/flate"
	"io"
	"math/rand/v2"
	"testing"
)

// inflate decodes src, giving the Decoder inStep and outStep more bytes each time it asks.
func inflate(src []byte, inStep, outStep, limit int) (out []byte, used int, status Status) {
	d, dst, pos, offered := new(Decoder), []byte{}, 0, 0
	for {
		var n int
		pos, n, status = d.Decode(dst, pos, src[used:offered:offered])
		used += n
		switch {
		case status == NeedInput && offered < len(src):
			offered = min(offered+inStep, len(src))
		case status == NeedOutput && pos < limit:
			dst = append(dst, make([]byte, outStep)...)
			copied := *d // a copy must serve as well as the original
			d = &copied
		default:
			return dst[:pos], used, status
		}
	}
}

// compare fails unless we treat src as compress/flate does.
func compare(t *testing.T, src []byte, inStep, outStep int) {
	t.Helper()
	const limit = 1 << 20
	r := bytes.NewReader(src)
	want, err := io.ReadAll(io.LimitReader(flate.NewReader(r), limit))
	got, used, status := inflate(src, inStep, outStep, limit)
	switch {
	case len(want) == limit:
		if !bytes.HasPrefix(got, want) {
			t.Fatal("the first mebibyte differs")
		}
	case (err == nil) != (status == Done):
		t.Fatalf("status %d, but compress/flate says %v for %x", status, err, src)
	case err == nil && (!bytes.Equal(got, want) || used != len(src)-r.Len()):
		t.Fatalf("%d bytes from %d, want %d from %d", len(got), used, len(want), len(src)-r.Len())
	}
}

// sample mixes text, runs, short periods and skewed noise, which needs long codes.
func sample(rng *rand.Rand, size int) []byte {
	b := []byte("seed")
	for len(b) < size {
		switch n := 1 + rng.IntN(300); rng.IntN(4) {
		case 0:
			for range n {
				b = append(b, byte(rng.ExpFloat64()*12))
			}
		case 1:
			b = append(b, "<a href=\"/index.html\">home</a>\n"...)
		default:
			distance := 1 + rng.IntN(min(len(b), 1<<rng.IntN(16)))
			for range n {
				b = append(b, b[len(b)-distance])
			}
		}
	}
	return b[:size]
}

func deflate(t testing.TB, data []byte, level int) []byte {
	var buf bytes.Buffer
	w, _ := flate.NewWriter(&buf, level)
	_, _ = w.Write(data[:len(data)/2])
	_ = w.Flush()
	_, _ = w.Write(data[len(data)/2:])
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func TestValidStreams(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, size := range []int{0, 1, 20, 700, 40_000, 300_000} {
		for _, level := range []int{flate.HuffmanOnly, 0, 1, 6, 9} {
			src := append(deflate(t, sample(rng, size), level), "what follows the stream is left alone"...)
			for _, step := range [][2]int{{1 << 20, 1 << 20}, {1, 1 << 20}, {1 << 20, 1 + size/999}, {37, 311}} {
				compare(t, src, step[0], step[1])
			}
		}
	}
}

func TestDamagedStreams(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 40 {
		src := deflate(t, sample(rng, rng.IntN(3000)), 1+rng.IntN(9))
		for range 100 {
			bad := bytes.Clone(src[:len(src)-rng.IntN(2)*rng.IntN(len(src))])
			bad[rng.IntN(min(len(bad), 1<<rng.IntN(12)))] ^= 1 << rng.IntN(8)
			compare(t, bad, 1+rng.IntN(2000), 4096)
		}
	}
}

func FuzzDecode(f *testing.F) {
	rng := rand.New(rand.NewPCG(3, 3))
	for _, level := range []int{flate.HuffmanOnly, 0, 1, 9} {
		f.Add(deflate(f, sample(rng, 900), level), uint16(5000), uint16(5000))
	}
	f.Add([]byte("\x4b\x4c\x44\x02\x00"), uint16(0), uint16(0)) // fixed codes, from zlib
	f.Fuzz(func(t *testing.T, src []byte, inStep, outStep uint16) {
		compare(t, src, 1+int(inStep), 64+int(outStep))
	})
}
