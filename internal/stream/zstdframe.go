package stream

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// ErrTooLarge is warc.ErrTooLarge. It is declared here because a codec's error
// that matches it is a limit, not ErrCorrupt.
var ErrTooLarge = errors.New("warc: too large")

// checksumFlag is the bit of a frame's descriptor that announces a checksum, and also that checksum's size.
const checksumFlag = 4

// lacksChecksum reports whether a zstd frame that has no checksum starts at offset.
func (in *input) lacksChecksum(offset int64) bool {
	b, _ := in.peek(offset, len(ZstdMagic)+1) // an error comes again when the frame is decoded
	return len(b) > len(ZstdMagic) && string(b[:len(ZstdMagic)]) == ZstdMagic && b[len(ZstdMagic)]&checksumFlag == 0
}

// A zstdFrame reads the stored bytes of one frame.
type zstdFrame struct {
	in       *input
	offset   int64
	left     int64 // of the frame header or block
	begun    bool
	last     bool
	checksum int64 // its size
	err      error
}

func (f *zstdFrame) Read(p []byte) (n int, _ error) {
	if f.left == 0 && f.last {
		return 0, io.EOF
	}
	if f.left == 0 && f.err == nil {
		f.err = f.measure()
	}
	if f.err == nil {
		var b []byte
		b, f.err = f.in.at(f.offset)
		n = copy(p, b[:min(int64(len(b)), f.left)])
		f.offset, f.left = f.offset+int64(n), f.left-int64(n)
	}
	if f.err == io.EOF {
		f.err = io.ErrUnexpectedEOF
	}
	return n, f.err
}

// measure finds the size of the next part of the frame.
func (f *zstdFrame) measure() error {
	if f.begun {
		b, err := f.in.peek(f.offset, 3)
		if err != nil {
			return err
		}
		header := int64(b[0]) | int64(b[1])<<8 | int64(b[2])<<16
		f.last = header&1 == 1
		f.left = 3 + header>>3
		if isRun := header>>1&3 == 1; isRun {
			f.left = 3 + 1 // one byte, repeated
		}
		if f.last {
			f.left += f.checksum
		}
		return nil
	}
	f.begun = true
	b, err := f.in.peek(f.offset, 8)
	switch {
	case len(b) >= 4 && !isZstd(b):
		return fmt.Errorf("%w: not a zstd frame", ErrCorrupt)
	case err != nil:
		return err
	case isSkippable(b):
		f.left, f.last = 8+int64(binary.LittleEndian.Uint32(b[4:])), true
		return nil
	}
	flags := b[4]
	windowSize, contentSize := int64(1), [4]int64{0, 2, 4, 8}[flags>>6]
	if flags&(1<<5) != 0 { // a single segment
		windowSize, contentSize = 0, max(contentSize, 1)
	}
	dictionaryID := [4]int64{0, 1, 2, 4}[flags&3]
	f.left = 5 + windowSize + dictionaryID + contentSize
	f.checksum = int64(flags & checksumFlag)
	return nil
}
