// Package codecs has the compressions that the root module cannot import:
// zstd and Brotli to read, and zstd and a faster gzip to write.
//
// [All] is what a reader needs. For package convert, [Options.For] gives the
// Packer that a file's name calls for.
package codecs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/output"
	"github.com/go-filesystems/warc/internal/stream"
)

// maxWindow is twice what the .warc.zst proposal allows writers.
const maxWindow = 16 << 20

// All returns the value for Options.Codecs in warc and httpmsg. It reads
// .warc.zst files, and payloads in zstd and Brotli.
func All() warc.Codecs {
	return warc.Codecs{
		"zstd": newZstdReader,
		"br":   newBrotliReader,
	}
}

//nolint:unparam // warc.Codecs fixes the signature
func newBrotliReader([]byte) (warc.Decompressor, error) { return brotli.NewReader(nil), nil }

// isTrained tells a dictionary from "zstd --train" from one that is plain content.
func isTrained(dictionary []byte) bool {
	return len(dictionary) >= 8 && binary.LittleEndian.Uint32(dictionary) == 0xec30a437
}

type zstdReader struct{ *zstd.Decoder }

func newZstdReader(dictionary []byte) (warc.Decompressor, error) {
	// With a concurrency of 1 it starts no goroutine, and so needs no Close.
	opts := []zstd.DOption{zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)}
	if isTrained(dictionary) {
		opts = append(opts, zstd.WithDecoderDicts(dictionary))
	} else if len(dictionary) > 0 {
		opts = append(opts, zstd.WithDecoderDictRaw(0, dictionary))
	}
	d, err := zstd.NewReader(nil, opts...)
	return zstdReader{d}, err
}

func (r zstdReader) Read(p []byte) (int, error) {
	n, err := r.Decoder.Read(p)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = windowError{}
	}
	return n, err
}

// A windowError is a limit, not damage: the frame may well be sound.
type windowError struct{}

func (windowError) Error() string {
	return fmt.Sprintf(`the zstd window is larger than the limit of %d MiB; "zstd -d --long=31" unpacks the data`,
		maxWindow>>20)
}

func (windowError) Unwrap() []error { return []error{warc.ErrTooLarge, stream.ErrWindow} }

// NewGzipCompressor returns a faster stand-in for compress/gzip, for
// warc.NewCompressedWriter and crawl.Options.
func NewGzipCompressor() warc.Compressor {
	w, _ := gzip.NewWriterLevel(nil, gzipLevel) // the level is valid
	return w
}

// NewZstdWriter returns a Writer of a .warc.zst file. It first writes the dictionary, if there is one.
func NewZstdWriter(w io.Writer, dictionary []byte) (*warc.Writer, error) {
	packer, err := Zstd(dictionary)
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(w, bytes.NewReader(packer.Preamble())); err != nil {
		return nil, err
	}
	return warc.NewCompressedWriter(w, &output.Compressor{Packer: packer}), nil
}
