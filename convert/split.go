package convert

import (
	"slices"

	"github.com/go-filesystems/warc/internal/spool"
)

// A splitter is the layout that keeps records in their order, and starts a piece when the next capture does not fit.
// It holds each capture back until its size is known. A warcinfo stays with the capture after it.
type splitter struct {
	pieces    *pieces
	capture   spool.Buffer
	warcinfos []int // that must come before it
}

func newSplitter(p *pieces) *splitter {
	return &splitter{pieces: p, capture: spool.Buffer{Dir: p.dir()}}
}

func (s *splitter) addWarcinfo(number int) error {
	if err := s.flush(); err != nil {
		return err
	}
	s.warcinfos = append(s.warcinfos, number)
	return nil
}

func (s *splitter) start(r recordInfo) error {
	if r.startsCapture && s.capture.Size() > 0 {
		if err := s.flush(); err != nil {
			return err
		}
	}
	if r.warcinfo != noWarcinfo && !slices.Contains(s.warcinfos, r.warcinfo) {
		s.warcinfos = append(s.warcinfos, r.warcinfo)
	}
	return nil
}

func (s *splitter) Write(p []byte) (int, error) { return s.capture.Write(p) }

func (s *splitter) flush() error {
	defer s.capture.Reset()
	warcinfos := s.warcinfos
	s.warcinfos = s.warcinfos[:0]
	size := s.pieces.lacking(warcinfos) + s.capture.Size()
	if size == 0 {
		return nil
	}
	if err := s.pieces.Reserve(size); err != nil {
		return err
	}
	if err := s.pieces.writeWarcinfos(warcinfos); err != nil {
		return err
	}
	_, err := s.capture.WriteTo(s.pieces)
	return err
}

func (s *splitter) finish() error { return s.flush() }

func (s *splitter) close() { s.capture.Reset() }
