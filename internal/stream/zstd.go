package stream

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	zstdMagic       = "\x28\xb5\x2f\xfd"
	dictionaryMagic = "\x5d\x2a\x4d\x18"
	maxDictionary   = 8 << 20
)

func isZstd(head []byte) bool { return bytes.HasPrefix(head, []byte(zstdMagic)) || isSkippable(head) }

func isSkippable(head []byte) bool {
	return len(head) >= 4 && binary.LittleEndian.Uint32(head)&^0xf == 0x184d2a50
}

// A zstdDecoder finds the frames of a .warc.zst (RFC 8878), and leaves what is
// in them to a codec that the root module may not import.
type zstdDecoder struct {
	in         *input
	create     Codec
	dictionary []byte
	codec      Decompressor
	frame      zstdFrame
	fresh      bool
	out        []byte
}

// loadDictionary reads the dictionary, if any, from the start of the file.
func (d *zstdDecoder) loadDictionary() error {
	head, _ := d.in.peek(0, 8) // an error comes again with the first frame
	if len(head) < 8 || string(head[:4]) != dictionaryMagic {
		return nil
	}
	tooLarge := errors.New("the zstd dictionary is larger than the limit of 8 MiB")
	size := binary.LittleEndian.Uint32(head[4:])
	if size > maxDictionary {
		return tooLarge
	}
	dictionary, err := d.in.peek(8, int(size))
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	if err == nil && isZstd(dictionary) {
		dictionary, err = d.unpack(dictionary)
	}
	switch {
	case err != nil:
		return fmt.Errorf("zstd dictionary: %w", err)
	case len(dictionary) > maxDictionary:
		return tooLarge
	}
	d.dictionary = dictionary
	return nil
}

func (d *zstdDecoder) unpack(frame []byte) ([]byte, error) {
	codec, err := d.create(nil)
	if err == nil {
		err = codec.Reset(bytes.NewReader(frame))
	}
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(codec, maxDictionary+1))
}

func (d *zstdDecoder) start(p Point) { d.frame, d.fresh = zstdFrame{in: d.in, offset: p.Offset}, true }

func (d *zstdDecoder) rest() {}

func (d *zstdDecoder) next() (piece, error) {
	var err error
	if d.codec == nil {
		if d.codec, err = d.create(d.dictionary); err != nil {
			return piece{end: d.frame.offset}, fmt.Errorf("zstd dictionary: %w", err)
		}
		d.out = make([]byte, pieceSize)
	}
	if d.fresh {
		d.fresh, err = false, d.codec.Reset(&d.frame)
	}
	n := 0
	if err == nil {
		n, err = d.codec.Read(d.out)
	}
	p := piece{data: d.out[:n], end: d.frame.offset}
	switch {
	case err == nil:
	case d.frame.err != nil:
		err = d.frame.err
	case err == io.EOF:
		p.last, err = true, nil
	default:
		err = fmt.Errorf("%w: zstd: %s", ErrCorrupt, err.Error())
	}
	return p, err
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
		if f.left = 3 + header>>3; header>>1&3 == 1 {
			f.left = 3 + 1 // one byte, repeated
		}
		if f.last = header&1 == 1; f.last {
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
	f.left, f.checksum = 5+windowSize+[4]int64{0, 1, 2, 4}[flags&3]+contentSize, int64(flags&4)
	return nil
}
