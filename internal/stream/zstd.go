package stream

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/go-filesystems/warc/internal/buffer"
)

// ZstdMagic starts every zstd frame.
const ZstdMagic = "\x28\xb5\x2f\xfd"

const (
	dictionaryMagic = "\x5d\x2a\x4d\x18"
	maxDictionary   = 8 << 20
)

func isZstd(head []byte) bool { return bytes.HasPrefix(head, []byte(ZstdMagic)) || isSkippable(head) }

func isSkippable(head []byte) bool {
	return len(head) >= 4 && binary.LittleEndian.Uint32(head)&^0xf == 0x184d2a50
}

// A zstdDecoder finds the frames of a .warc.zst (RFC 8878), and leaves what is
// in them to a codec that the root module may not import.
type zstdDecoder struct {
	in         *input
	dictionary *Dictionary
	ahead      *speculator
	codec      Decompressor
	frame      zstdFrame
	fresh      bool
	memory     *buffer.Buffer
	out        []byte // the unused end of memory
}

func (s *Stream) useZstd(dictionary *Dictionary) {
	d := &zstdDecoder{in: s.in, dictionary: dictionary}
	d.ahead = newSpeculator(s.in, s.pool, format{ZstdMagic, d.guess})
	s.compression, s.dec = "zstd", d
}

func (d *zstdDecoder) close() {
	d.ahead.rest()
	d.memory.Release()
	if d.codec != nil {
		d.dictionary.codecs.Put(d.codec)
	}
}

// makeRoom sets d.out to memory that nobody else uses.
func (d *zstdDecoder) makeRoom() {
	switch {
	case d.memory != nil && !d.memory.Shared():
		d.out = d.memory.Data
	case len(d.out) < pieceSize/4:
		d.memory.Release()
		d.memory = buffer.Get(pieceSize)
		d.out = d.memory.Data
	}
}

func (d *zstdDecoder) start(p Point) { d.frame, d.fresh = zstdFrame{in: d.in, offset: p.Offset}, true }

func (d *zstdDecoder) rest() { d.ahead.rest() }

func (d *zstdDecoder) next() (piece, error) {
	from := d.frame.offset
	if g, ok := d.ahead.take(from, d.fresh); ok {
		return piece{data: g.data, end: g.end, last: true, memory: g.memory}, nil
	}
	p, err := d.decode()
	d.ahead.account(p.end-from, len(p.data), false)
	return p, err
}

func (d *zstdDecoder) decode() (piece, error) {
	var err error
	if d.codec == nil {
		if d.codec, err = d.dictionary.codec(); err != nil {
			return piece{end: d.frame.offset}, fmt.Errorf("zstd dictionary: %w", err)
		}
	}
	d.makeRoom()
	if d.fresh {
		d.fresh, err = false, d.codec.Reset(&d.frame)
	}
	n := 0
	if err == nil {
		n, err = d.codec.Read(d.out)
	}
	p := piece{data: d.out[:n], end: d.frame.offset, memory: d.memory}
	d.out = d.out[n:]
	switch {
	case err == nil:
	case d.frame.err != nil:
		err = d.frame.err
	case err == io.EOF:
		p.last, err = true, nil
	case errors.Is(err, ErrTooLarge): // the codec's limit on the window
	default:
		err = fmt.Errorf("%w: zstd: %s", ErrCorrupt, err.Error())
	}
	return p, err
}

// guess gives up on a frame that does not fit, because a codec's state cannot be handed over.
func (d *zstdDecoder) guess(t *span, offset int64, room []byte) (g guess, ok bool) {
	g = guess{offset: offset, end: offset}
	codec, err := d.dictionary.codec()
	if err != nil {
		return g, false
	}
	defer d.dictionary.codecs.Put(codec)
	frame := &zstdFrame{in: &input{pages: t.pages, end: t.pages[len(t.pages)-1].end(), err: io.EOF}, offset: offset}
	size, err := 0, codec.Reset(frame)
	for err == nil && size < len(room) {
		var n int
		n, err = codec.Read(room[size:])
		size += n
	}
	g.data, g.end = room[:size], frame.offset
	return g, err == io.EOF && frame.err == nil
}
