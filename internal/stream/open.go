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

// Config holds a Stream's settings.
type Config struct {
	Workers int // for gzip; 0 means GOMAXPROCS
	Zstd    func(dictionary []byte) (Decompressor, error)
}

// Open recognises the compression of r by its first bytes. Offsets count from
// the start of r if it can seek, and otherwise from where it is now.
func Open(r io.Reader, config Config) (*Stream, error) {
	if s, ok := r.(*Stream); ok {
		return s, nil // opened already, to see what kind of archive it holds
	}
	if config.Workers <= 0 {
		config.Workers = runtime.GOMAXPROCS(0)
	}
	s := &Stream{config: config, in: newInput(r)}
	start := Point{Offset: s.in.end}
	head, err := s.in.peek(start.Offset, 4)
	if err != nil && err != io.EOF {
		return nil, err
	}
	switch {
	case isGzip(head):
		s.useGzip()
	case isZstd(head):
		if config.Zstd == nil {
			return nil, errors.New("the archive is compressed with zstd: set Options.Codecs from github.com/go-filesystems/warc/ext/codecs")
		}
		d := &zstdDecoder{in: s.in, create: config.Zstd}
		if err := d.loadDictionary(); err != nil {
			return nil, err
		}
		s.compression, s.dec = "zstd", d
	default:
		s.dec, start.Pos, s.in.limit = &plain{in: s.in}, start.Offset, largePage // system calls are much of the work
	}
	s.Seek(start)
	return s, nil
}

// fork returns a Stream of the same file through another reader, to Seek in.
func (s *Stream) fork(r io.ReadSeeker) *Stream {
	f := &Stream{config: Config{Workers: 1}, in: newInput(r), compression: s.compression}
	switch d := s.dec.(type) {
	case *gzipDecoder:
		f.useGzip()
	case *zstdDecoder:
		f.dec = &zstdDecoder{in: f.in, create: d.create, dictionary: d.dictionary}
	default:
		f.dec = &plain{in: f.in}
	}
	return f
}
