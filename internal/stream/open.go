package stream

import (
	"errors"
	"io"
	"runtime"
)

// A Decompressor decodes the stream that it was last Reset to.
type Decompressor interface {
	io.Reader
	Reset(io.Reader) error
}

// A Codec makes a Decompressor.
type Codec = func(dictionary []byte) (Decompressor, error)

// Open recognises the compression of r by its first bytes. Offsets count from
// the start of r if it can seek, and otherwise from where it is now.
// Workers and codecs are as in warc.Options.
func Open(r io.Reader, workers int, codecs map[string]Codec) (*Stream, error) {
	if s, ok := r.(*Stream); ok {
		return s, nil // opened already, to see what kind of archive it holds
	}
	if workers <= 0 {
		workers = runtime.GOMAXPROCS(0)
	}
	s := &Stream{workers: workers, in: newInput(r)}
	start := Point{Offset: s.in.end}
	head, err := s.in.peek(start.Offset, 4)
	if err != nil && err != io.EOF {
		return nil, err
	}
	switch {
	case isGzip(head):
		s.useGzip()
	case isZstd(head):
		if codecs["zstd"] == nil {
			return nil, errors.New("the archive is compressed with zstd: set Options.Codecs from github.com/go-filesystems/warc/ext/codecs")
		}
		if err := s.useZstd(codecs["zstd"], nil).loadDictionary(); err != nil {
			return nil, err
		}
	default:
		s.dec, start.Pos, s.in.limit = &plain{in: s.in}, start.Offset, 2*pageSize // few system calls, yet it stays in cache
	}
	s.Seek(start)
	return s, nil
}

// fork returns a Stream of the same file through another reader, to Seek in.
func (s *Stream) fork(r io.ReadSeeker) *Stream {
	f := &Stream{workers: 1, in: newInput(r), compression: s.compression}
	switch d := s.dec.(type) {
	case *gzipDecoder:
		f.useGzip()
	case *zstdDecoder:
		f.useZstd(d.create, d.dictionary)
	default:
		f.dec = &plain{in: f.in}
	}
	return f
}
