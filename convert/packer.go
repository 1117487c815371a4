package convert

import "github.com/go-filesystems/warc/internal/output"

// A Packer compresses parts of records, on many goroutines at once.
// Package ext/codecs has Packers for gzip and zstd.
type Packer interface {
	// Name returns "gzip" or "zstd".
	Name() string
	// Preamble returns what each file starts with.
	Preamble() []byte
	// Pack appends the compressed form of p to dst.
	Pack(dst []byte, p Part) []byte
}

// A Part is a record, or a piece of a long one:
//
//	struct {
//		Data        []byte
//		First, Last bool
//		CRC         uint32 // CRC-32 of the record up to the end of Data
//		Size        int64  // likewise
//	}
type Part = output.Part

// A Trainer is a Packer that can learn a dictionary.
type Trainer interface {
	Packer
	// Train returns a Packer for files that hold about size bytes of records.
	// The samples are the first bytes of some of those, in no order.
	Train(samples [][]byte, size int64) (Packer, error)
}
