package codecs

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/go-filesystems/warc/convert"
)

// gzipLevel is the fastest that stays within 5% of wget's size on web pages.
const gzipLevel = 5

// Gzip returns a Packer that makes one gzip member of each record.
func Gzip() convert.Packer { return &gzipPacker{level: gzipLevel} }

func (o Options) gzip() (convert.Packer, error) {
	if err := o.checkLevel("gzip", flate.BestCompression); err != nil {
		return nil, err
	}
	return &gzipPacker{level: cmp.Or(o.Level, gzipLevel)}, nil
}

type gzipPacker struct {
	level   int
	writers sync.Pool
}

func (*gzipPacker) Name() string     { return "gzip" }
func (*gzipPacker) Preamble() []byte { return nil }

func (g *gzipPacker) Pack(dst []byte, p convert.Part) []byte {
	if p.First {
		dst = append(dst, "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"...)
	}
	w, ok := g.writers.Get().(*flate.Writer)
	if !ok {
		w, _ = flate.NewWriter(nil, g.level) // the level is valid
	}
	defer g.writers.Put(w)
	out := bytes.NewBuffer(dst) // it does not fail
	w.Reset(out)
	_, _ = w.Write(p.Data)
	if !p.Last {
		_ = w.Flush() // to a byte boundary, so that the next part can follow
		return out.Bytes()
	}
	_ = w.Close()
	dst = binary.LittleEndian.AppendUint32(out.Bytes(), p.CRC)
	return binary.LittleEndian.AppendUint32(dst, uint32(p.Size))
}
