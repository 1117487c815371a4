package stream

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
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
	ahead      *speculator
	spare      sync.Pool // of codecs for the workers
	codec      Decompressor
	frame      zstdFrame
	fresh      bool
	out        []byte
}

func (s *Stream) useZstd(create Codec, dictionary []byte) *zstdDecoder {
	d := &zstdDecoder{in: s.in, create: create, dictionary: dictionary}
	d.ahead = newSpeculator(s.in, s.workers, format{zstdMagic, d.guess})
	s.compression, s.dec = "zstd", d
	return d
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

func (d *zstdDecoder) rest() { d.ahead.rest() }

func (d *zstdDecoder) next() (piece, error) {
	from := d.frame.offset
	if g, ok := d.ahead.take(from, d.fresh); ok {
		return piece{data: g.data, end: g.end, last: true}, nil
	}
	p, err := d.decode()
	d.ahead.account(p.end-from, len(p.data), false)
	return p, err
}

func (d *zstdDecoder) decode() (piece, error) {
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

// guess gives up on a frame that does not fit, because a codec's state cannot be handed over.
func (d *zstdDecoder) guess(t *span, offset int64, room []byte) (g guess, ok bool) {
	g = guess{offset: offset, end: offset}
	codec, ok := d.spare.Get().(Decompressor)
	if !ok {
		var err error
		if codec, err = d.create(d.dictionary); err != nil {
			return g, false
		}
	}
	defer d.spare.Put(codec)
	frame := &zstdFrame{in: &input{pages: t.pages, end: t.pages[len(t.pages)-1].end(), err: io.EOF}, offset: offset}
	size, err := 0, codec.Reset(frame)
	for n := 0; err == nil && size < len(room); size += n {
		n, err = codec.Read(room[size:])
	}
	g.data, g.end = room[:size], frame.offset
	return g, err == io.EOF && frame.err == nil
}
