package codecs_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/ext/codecs"
	. "github.com/go-filesystems/warc/internal/warctest"
)

func TestLevels(t *testing.T) {
	for _, tc := range []struct {
		name    string
		highest int
	}{{"a.warc.gz", 9}, {"A.WARC.ZST", 22}} {
		t.Run(tc.name, func(t *testing.T) {
			fast := pack(t, Must(codecs.Options{Level: 1}.For(tc.name)))
			small := pack(t, Must(codecs.Options{Level: tc.highest}.For(tc.name)))
			readsBack(t, fast)
			if len(small) >= len(fast) {
				t.Errorf("level %d gives %d bytes, want fewer than the %d of level 1",
					tc.highest, len(small), len(fast))
			}
			_, err := codecs.Options{Level: tc.highest + 1}.For(tc.name)
			Equal(t, "the next level gives ErrLevel", errors.Is(err, codecs.ErrLevel), true)
		})
	}
	Equal(t, "the Packer of a plain file", Must(codecs.Options{}.For("a.warc")), nil)
}

func TestTrain(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	menu := Text(rng, 3000)
	var samples [][]byte
	for i := range 50 {
		samples = append(samples, []byte(Response(fmt.Sprint("http://a/", i), "text/html", menu+Text(rng, 300))))
	}
	untrained := Must(codecs.Zstd(nil)).(convert.Trainer)
	trained := Must(untrained.Train(samples, 20<<20))
	Equal(t, "a second training", Must(untrained.Train(samples, 20<<20)).Preamble(), trained.Preamble())
	Equal(t, "the dictionary of a small file", len(Must(untrained.Train(samples, 100<<10)).Preamble()), 0)

	page := convert.Part{Data: []byte(Response("http://a/new", "text/html", menu+Text(rng, 300)))}
	if with, without := len(trained.Pack(nil, page)), len(untrained.Pack(nil, page)); 2*with > without {
		t.Errorf("a page takes %d bytes with the dictionary, want under half of %d", with, without)
	}
	archive := pack(t, trained)
	readsBack(t, archive)
	dictionary := WriteFile(t, t.TempDir(), "dictionary", string(trained.Preamble()[8:]))
	Equal(t, "zstd -d -D", program(t, archive, "-d", "-D", dictionary), plain)
}

func TestALargeWindowIsALimit(t *testing.T) {
	decoder := Must(codecs.All()["zstd"](nil))
	Must(0, decoder.Reset(strings.NewReader("\x28\xb5\x2f\xfd\x00\x88\x09\x00\x00x"))) // a window of 128 MiB
	_, err := io.ReadAll(decoder)
	Equal(t, fmt.Sprintf("%q matches ErrTooLarge", err), errors.Is(err, warc.ErrTooLarge), true)
}
