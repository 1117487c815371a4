package codecs

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"runtime"

	"github.com/klauspost/compress"
	"github.com/klauspost/compress/zstd"

	"github.com/go-filesystems/warc/convert"
)

// Zstd returns a Packer for .warc.zst. The dictionary may be nil, or come from "zstd --train".
// The Packer is also a convert.Trainer.
func Zstd(dictionary []byte) (convert.Packer, error) { return Options{Dictionary: dictionary}.zstd() }

type zstdPacker struct {
	level    int
	preamble []byte
	encoder  *zstd.Encoder
	quick    *zstd.Encoder // if set, it takes what is compressed already
}

func (o Options) zstd() (convert.Packer, error) {
	if err := o.checkLevel("zstd", 22); err != nil {
		return nil, err
	}
	z := &zstdPacker{level: o.Level}
	level, cores := zstd.EncoderLevelFromZstd(o.Level), runtime.GOMAXPROCS(0)
	var err error
	switch {
	case len(o.Dictionary) > 0:
		err = z.useDictionary(o.Dictionary)
	case o.Level > 0:
		z.encoder, err = newEncoder(level, cores)
	default:
		// Record by record, only the best level beats gzip. Its tables take
		// 34 MiB, so the memory limit leaves room for one on two cores.
		z.encoder, err = newEncoder(zstd.SpeedBestCompression, max(cores/2, 1))
		if err == nil {
			z.quick, err = newEncoder(zstd.SpeedDefault, cores)
		}
	}
	if err != nil {
		return nil, err
	}
	return z, nil
}

func newEncoder(level zstd.EncoderLevel, atOnce int, more ...zstd.EOption) (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, append(more,
		zstd.WithWindowSize(1<<20),
		zstd.WithLowerEncoderMem(true),
		zstd.WithEncoderLevel(level),
		zstd.WithEncoderConcurrency(atOnce),
		zstd.WithAllLitEntropyCompression(true),
		zstd.WithSingleSegment(true), // so that each frame states its size
	)...)
}

// dictionaryLevel stops short of the best level, which would copy its tables anew for each record.
func (z *zstdPacker) dictionaryLevel() zstd.EncoderLevel {
	if z.level == 0 {
		return zstd.SpeedBetterCompression
	}
	return min(zstd.EncoderLevelFromZstd(z.level), zstd.SpeedBetterCompression)
}

func (z *zstdPacker) useDictionary(dictionary []byte) (err error) {
	if !isTrained(dictionary) || len(dictionary) > 8<<20 {
		return errors.New(`a zstd dictionary must come from "zstd --train", and have at most 8 MiB`)
	}
	z.preamble = binary.LittleEndian.AppendUint32([]byte("\x5d\x2a\x4d\x18"), uint32(len(dictionary)))
	z.preamble = append(z.preamble, dictionary...)
	z.encoder, err = newEncoder(z.dictionaryLevel(), runtime.GOMAXPROCS(0), zstd.WithEncoderDict(dictionary))
	return err
}

func (*zstdPacker) Name() string       { return "zstd" }
func (z *zstdPacker) Preamble() []byte { return z.preamble }

func (z *zstdPacker) Pack(dst []byte, p convert.Part) []byte {
	if z.quick != nil && looksCompressed(p.Data) {
		return z.quick.EncodeAll(p.Data, dst)
	}
	return z.encoder.EncodeAll(p.Data, dst)
}

// looksCompressed reports whether every stretch of b after the headers looks like noise.
func looksCompressed(b []byte) bool {
	const headers, probe, step = 2 << 10, 2 << 10, 16 << 10
	for at := headers; at+probe <= len(b); at += step {
		if compress.Estimate(b[at:at+probe]) > 0.1 {
			return false
		}
	}
	return len(b) >= headers+probe
}

// The bounds of a trained dictionary. Each file holds a copy, so it is a small share of the file.
const (
	minDictionary   = 4 << 10
	maxDictionary   = 512 << 10
	dictionaryShare = 200 // bytes of records for each byte of dictionary
)

// Train returns a Packer with a dictionary made from the samples, for files
// that hold about size bytes of records. If the samples are too few to gain
// from one, it returns z.
//
// The dictionary's content is samples as they are. On web pages that does
// better than assembling it from frequent strings, and gives the same result
// on every run.
func (z *zstdPacker) Train(samples [][]byte, size int64) (convert.Packer, error) {
	room := int(min(size/dictionaryShare, maxDictionary))
	var content []byte
	for _, sample := range samples {
		if looksCompressed(sample) {
			sample = sample[:512] // only the header will come again
		}
		content = append(content, sample[:min(len(sample), room/16, room-len(content))]...)
	}
	if len(content) < minDictionary {
		return z, nil
	}
	const firstPrivateID = 32768 // RFC 8878, §5
	dictionary, err := zstd.BuildDict(zstd.BuildDictOptions{
		ID:         firstPrivateID + crc32.ChecksumIEEE(content)>>2,
		Contents:   samples,
		History:    content,
		Offsets:    [3]int{1, 4, 8},
		Level:      z.dictionaryLevel(),
		CompatV155: true,
	})
	if err != nil {
		return z, nil //nolint:nilerr // it found nothing to learn from
	}
	return Options{Level: z.level, Dictionary: dictionary}.zstd()
}
