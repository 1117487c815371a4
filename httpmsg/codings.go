package httpmsg

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync"
	"unicode/utf8"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/inflate"
	"github.com/go-filesystems/warc/internal/stream"
)

// trialSize is how much of a body is tried with a coding that has no magic number.
const trialSize = 4 << 10

func (o Options) knows(name string) bool {
	return name == "gzip" || name == "deflate" || o.Codecs[name] != nil
}

// isCoded reports whether src starts like a stream in that coding. Some
// crawlers store a body decoded and keep the header.
func (o Options) isCoded(name string, src *buffer) bool {
	switch name {
	case "gzip":
		return bytes.HasPrefix(src.peek(2), []byte("\x1f\x8b"))
	case "zstd":
		return bytes.HasPrefix(src.peek(4), []byte("\x28\xb5\x2f\xfd"))
	}
	b := src.peek(trialSize)
	b = b[:min(len(b), trialSize)]
	sample := bufferOf(b)
	trial := o.newCodec(name, &sample)
	var err error
	for size := 0; err == nil && size < 1<<20; {
		var piece []byte
		piece, err = trial.next()
		size += len(piece)
	}
	if err == io.EOF {
		return len(sample.unread) == 0 || !isText(b)
	}
	return (err == nil || errors.Is(err, io.ErrUnexpectedEOF)) && !isText(b)
}

func isText(b []byte) bool {
	if len(b) == trialSize {
		b = bytes.TrimRightFunc(b, func(r rune) bool { return r == utf8.RuneError }) // a character cut in two
	}
	return utf8.Valid(b) && !bytes.Contains(b, []byte{0})
}

// newCodec returns the layer that decodes src, with the codec's own errors.
func (o Options) newCodec(name string, src *buffer) layer {
	switch {
	case o.Codecs[name] != nil:
		return &addedCodec{codecs: o.Codecs, name: name, src: src}
	case name == "gzip":
		return &inflating{wrapper: stream.Gzip, src: src}
	case stream.IsZlib(src.peek(2)):
		return &inflating{wrapper: stream.Zlib, src: src}
	}
	return &inflating{wrapper: stream.Bare, src: src}
}

// A decoder is the layer that removes one coding. Around the codec, it keeps
// to the limit and puts the blame for an error where it belongs.
type decoder struct {
	name  string
	src   *buffer
	codec layer
	limit int64
	size  int64 // decoded so far
}

func (d *decoder) next() ([]byte, error) {
	if d.size > d.limit {
		return nil, d.limitError()
	}
	piece, err := d.codec.next()
	if err != nil {
		return nil, d.finish(err)
	}
	room := d.limit - d.size
	d.size += int64(len(piece))
	if room == 0 {
		return nil, d.limitError()
	}
	return piece[:min(int64(len(piece)), room)], nil
}

// finish turns the codec's last error into the body's. Browsers ignore what
// follows the stream, but it is read: damage to the archive shows only at the
// record's end, and no server is to be blamed for that.
func (d *decoder) finish(err error) error {
	if cause := d.src.drain(); cause != io.EOF {
		return cause
	}
	if err == io.EOF {
		return io.EOF
	}
	return fmt.Errorf("%w: %s: %w", ErrBody, d.name, err)
}

func (d *decoder) limitError() error {
	return fmt.Errorf("%w %w of %d bytes: %w", ErrBody, ErrDecodedLimit, d.limit, warc.ErrTooLarge)
}

var inflaters = sync.Pool{New: func() any { return new(stream.Inflater) }}

// inflating is the codec of gzip and deflate.
type inflating struct {
	wrapper stream.Wrapper
	src     *buffer
	state   *stream.Inflater
	err     error

	page *page // the latest output, for next
	end  int
}

// fill decodes into dst[pos:] until that is full or z.err is set, and returns
// the new end. dst[:pos] is the output so far, or its last inflate.Window bytes.
func (z *inflating) fill(dst []byte, pos int) int {
	if z.state == nil {
		z.state = inflaters.Get().(*stream.Inflater)
		z.state.Reset(z.wrapper)
	}
	for z.err == nil {
		in := z.src.peek(1)
		end, used, status := z.state.Decode(dst, pos, in)
		z.src.discard(used)
		pos = end
		switch {
		case status == inflate.NeedOutput:
			return pos
		case status == inflate.Corrupt:
			z.err = z.state.Fault()
		case status == inflate.Done && z.memberFollows():
			z.state.Reset(z.wrapper)
		case status == inflate.Done:
			z.err = io.EOF
		case len(in) == 0:
			z.err = io.ErrUnexpectedEOF
		}
	}
	inflaters.Put(z.state)
	z.state = nil
	return pos
}

func (z *inflating) memberFollows() bool {
	return z.wrapper == stream.Gzip && bytes.HasPrefix(z.src.peek(len(stream.GzipMagic)), []byte(stream.GzipMagic))
}

func (z *inflating) next() ([]byte, error) {
	if z.page == nil {
		z.page = pages.Get().(*page)
	}
	if z.err == nil {
		start := copy(z.page[:], z.page[max(0, z.end-inflate.Window):z.end])
		z.end = z.fill(z.page[:], start)
		if z.end > start {
			return z.page[start:z.end], nil
		}
	}
	pages.Put(z.page)
	z.page = nil
	return nil, z.err
}

// An addedCodec decodes with one of Options.Codecs.
type addedCodec struct {
	codecs warc.Codecs
	name   string
	src    *buffer
	spare  *spareCodec
	out    readerLayer
}

// A spareCodec is a Decompressor between two bodies. Functions cannot be
// compared, so it is known by the map that it came from, and its name there.
type spareCodec struct {
	warc.Decompressor
	codecs warc.Codecs
}

// spareCodecs holds a *sync.Pool of *spareCodec for each name.
var spareCodecs sync.Map

func (c *addedCodec) pool() *sync.Pool {
	pool, ok := spareCodecs.Load(c.name)
	if !ok {
		pool, _ = spareCodecs.LoadOrStore(c.name, new(sync.Pool))
	}
	return pool.(*sync.Pool)
}

func (c *addedCodec) open() error {
	spare, ok := c.pool().Get().(*spareCodec)
	if !ok || reflect.ValueOf(spare.codecs).Pointer() != reflect.ValueOf(c.codecs).Pointer() {
		made, err := c.codecs[c.name](nil)
		if err != nil {
			return err
		}
		spare = &spareCodec{made, c.codecs}
	}
	c.spare, c.out.r = spare, spare.Decompressor
	return spare.Reset(c.src)
}

func (c *addedCodec) next() ([]byte, error) {
	if c.spare == nil {
		if err := c.open(); err != nil {
			return nil, err
		}
	}
	piece, err := c.out.next()
	if err != nil {
		c.pool().Put(c.spare)
	}
	return piece, err
}
