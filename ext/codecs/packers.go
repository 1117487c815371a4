package codecs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"github.com/go-filesystems/warc/convert"
)

// gzipLevel is the fastest that stays within 5% of wget's size on web pages.
const gzipLevel = 5

// Gzip returns a Packer that makes one gzip member of each record.
func Gzip() convert.Packer { return new(gzipPacker) }

type gzipPacker struct{ writers sync.Pool }

func (*gzipPacker) Name() string     { return "gzip" }
func (*gzipPacker) Preamble() []byte { return nil }

func (g *gzipPacker) Pack(dst []byte, p convert.Part) []byte {
	if p.First {
		dst = append(dst, "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"...)
	}
	w, ok := g.writers.Get().(*flate.Writer)
	if !ok {
		w, _ = flate.NewWriter(nil, gzipLevel) // the level is valid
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
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(out.Bytes(), p.CRC), uint32(p.Size))
}

// Zstd returns a Packer for .warc.zst. The dictionary may be nil, or come from "zstd --train".
func Zstd(dictionary []byte) (convert.Packer, error) {
	z := new(zstdPacker)
	opts := []zstd.EOption{zstd.WithWindowSize(1 << 20), zstd.WithSingleSegment(true)} // so that each frame states its size
	switch {
	case len(dictionary) == 0:
	case !isTrained(dictionary) || len(dictionary) > 8<<20:
		return nil, errors.New(`a zstd dictionary must come from "zstd --train", and have at most 8 MiB`)
	default:
		opts = append(opts, zstd.WithEncoderDict(dictionary))
		z.preamble = append(binary.LittleEndian.AppendUint32([]byte("\x5d\x2a\x4d\x18"), uint32(len(dictionary))), dictionary...)
	}
	var err error
	z.encoder, err = zstd.NewWriter(nil, opts...)
	return z, err
}

type zstdPacker struct {
	encoder  *zstd.Encoder
	preamble []byte
}

func (*zstdPacker) Name() string                             { return "zstd" }
func (z *zstdPacker) Preamble() []byte                       { return z.preamble }
func (z *zstdPacker) Pack(dst []byte, p convert.Part) []byte { return z.encoder.EncodeAll(p.Data, dst) }

// A framer is a warc.Compressor that cuts a long record into several zstd frames.
type framer struct {
	packer       convert.Packer
	w            io.Writer
	data, packed []byte
}

const frameSize = 1 << 20

func (f *framer) Reset(w io.Writer) { f.w, f.data = w, f.data[:0] }

func (f *framer) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		n := min(len(p)-written, frameSize-len(f.data))
		f.data, written = append(f.data, p[written:written+n]...), written+n
		if written < len(p) {
			err = f.Close()
		}
	}
	return written, err
}

func (f *framer) Close() error {
	f.packed, f.data = f.packer.Pack(f.packed[:0], convert.Part{Data: f.data}), f.data[:0]
	_, err := f.w.Write(f.packed)
	return err
}
