package stream

import (
	"cmp"
	"errors"
	"io"

	"github.com/go-filesystems/warc/internal/ordered"
)

// A Decompressor decodes the stream that it was last Reset to.
type Decompressor interface {
	io.Reader
	Reset(io.Reader) error
}

// A Codec makes a Decompressor.
type Codec = func(dictionary []byte) (Decompressor, error)

var errNoZstd = errors.New("the archive is compressed with zstd: " +
	"set Options.Codecs from github.com/go-filesystems/warc/ext/codecs")

// alone is the Pool of the Streams that do not decode ahead, and so give it no task.
var alone = ordered.NewPool(1)

// A Config holds the settings of a Stream.
type Config struct {
	// Pool decodes ahead. If it is nil, the caller does all the work.
	Pool   *ordered.Pool
	Codecs map[string]Codec
	// Dictionary, if set, is shared by the Streams of one file, so that only the first reads it.
	Dictionary *Dictionary
	// Expect, if set, is how many stored bytes are going to be read, so that one read can bring them.
	Expect int64
}

// Open is [Config.Open] with workers and codecs as in warc.Options.
func Open(r io.Reader, workers int, codecs map[string]Codec) (*Stream, error) {
	if s, ok := r.(*Stream); ok {
		return s, nil // opened already, to see what kind of archive it holds
	}
	return Config{Pool: ordered.NewPool(workers), Codecs: codecs}.Open(r)
}

// Open recognises the compression of r by its first bytes. Offsets count from
// the start of r if it can seek, and otherwise from where it is now.
func (c Config) Open(r io.Reader) (*Stream, error) {
	s := &Stream{pool: cmp.Or(c.Pool, alone), in: newInput(r), zstd: c.Codecs["zstd"]}
	if c.Expect > 0 {
		s.in.step = int(min(c.Expect+1, pageSize)) // one more, to find the end without a second page
		s.in.first = s.in.step
	}
	start := Point{Offset: s.in.end}
	head, err := s.in.peek(start.Offset, 4)
	if err != nil && err != io.EOF {
		return nil, err
	}
	switch {
	case isGzip(head):
		s.useGzip()
	case isZstd(head), s.zstd != nil && startsDictionary(head):
		if s.zstd == nil {
			return nil, errNoZstd
		}
		dictionary := cmp.Or(c.Dictionary, new(Dictionary))
		if err := dictionary.load(s.in, s.zstd); err != nil {
			return nil, err
		}
		s.useZstd(dictionary)
	default:
		s.dec, start.Pos = &plain{in: s.in}, start.Offset
		s.in.limit = 2 * pageSize // few system calls, yet it stays in cache
	}
	s.Seek(start)
	return s, nil
}

// fork returns a Stream of the same file through another reader, to Seek in.
func (s *Stream) fork(r io.ReadSeeker) *Stream {
	f := &Stream{pool: alone, in: newInput(r), compression: s.compression, zstd: s.zstd}
	switch d := s.dec.(type) {
	case *gzipDecoder:
		f.useGzip()
	case *zstdDecoder:
		f.useZstd(d.dictionary)
	default:
		f.dec = &plain{in: f.in}
	}
	return f
}
