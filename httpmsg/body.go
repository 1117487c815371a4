package httpmsg

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/stream"
)

// ErrBody is matched by the errors of a body that is cut short, cannot be
// decoded or decodes to too much. They are the server's doing: the archive is
// sound, and the bytes read before the error are good.
var ErrBody = errors.New("HTTP body")

// ErrCoding is matched by the error that names a coding for which there is no
// codec. Nothing has been consumed then, so Payload or Body still work.
var ErrCoding = errors.New("unknown HTTP coding")

const (
	lookAhead  = 64 << 10 // how much of a body is tested against its headers
	maxCodings = 4
)

func (m *Message) peekBody(n int) ([]byte, error) {
	b, err := m.block.Peek(m.unread + n)
	if err != nil {
		return nil, err
	}
	return b[m.unread:min(len(b), m.unread+n)], nil
}

// Body returns the bytes after the head, as stored.
func (m *Message) Body() (io.Reader, error) {
	_, err := io.ReadFull(m.block, make([]byte, m.unread))
	m.unread = 0
	return m.block, err
}

// codings lists the values of a field, outermost first.
func (m *Message) codings(field string) (names []string) {
	for _, value := range m.Header.Values(field) {
		for name := range strings.SplitSeq(strings.ToLower(value), ",") {
			if name = strings.TrimSpace(name); name != "" && name != "identity" && name != "none" {
				names = append(names, strings.TrimPrefix(name, "x-"))
			}
		}
	}
	slices.Reverse(names)
	return names
}

// Chunked reports whether the body is really in chunks.
func (m *Message) Chunked() bool {
	if !slices.Contains(m.codings("Transfer-Encoding"), "chunked") {
		return false
	}
	b, _ := m.peekBody(lookAhead) // an error comes again when the body is read
	return looksChunked(b)
}

// Misdescribed returns those of Transfer-Encoding and Content-Encoding that
// name a coding which the stored body does not have. It consumes nothing.
func (m *Message) Misdescribed() (fields []string) {
	transfer, content := m.codings("Transfer-Encoding"), m.codings("Content-Encoding")
	if len(transfer)+len(content) == 0 {
		return nil
	}
	b, _ := m.peekBody(lookAhead)
	if len(b) == 0 {
		return nil
	}
	if m.Chunked() {
		b, _ = io.ReadAll(io.LimitReader(newChunks(bytes.NewReader(b)), trialSize))
	} else if slices.Contains(transfer, "chunked") {
		fields = append(fields, "Transfer-Encoding")
	}
	if len(content) > 0 && len(transfer) < 2 && len(b) > 0 && m.opts.knows(content[0]) && !m.opts.isCoded(content[0], b) {
		fields = append(fields, "Content-Encoding")
	}
	return fields
}

// Payload returns the body without its transfer coding: what
// WARC-Payload-Digest covers (§5.9). A content coding stays.
func (m *Message) Payload() (io.Reader, error) { return m.decode(nil) }

// PayloadDigest reads the payload and returns its SHA-1. One whose chunks are broken is hashed as far as it goes.
func (m *Message) PayloadDigest() (digest.Digest, error) {
	sum := digest.New()
	payload, err := m.Payload()
	if err == nil {
		_, err = io.Copy(sum, payload)
	}
	if errors.Is(err, ErrBody) {
		err = nil
	}
	return sum.Digest(), err
}

// Decoded returns the payload without its content coding: what a browser shows.
func (m *Message) Decoded() (io.Reader, error) { return m.decode(m.codings("Content-Encoding")) }

func (m *Message) decode(content []string) (io.Reader, error) {
	names := slices.DeleteFunc(m.codings("Transfer-Encoding"), func(name string) bool { return name == "chunked" || !m.opts.knows(name) })
	names = append(names[:min(len(names), maxCodings)], content...)
	if len(names) > maxCodings {
		return nil, fmt.Errorf("%w: more than the limit of %d codings in a row", ErrCoding, maxCodings)
	}
	for _, name := range names {
		if !m.opts.knows(name) {
			return nil, fmt.Errorf("%w %q", ErrCoding, name)
		}
	}
	chunked := m.Chunked()
	r, err := m.Body()
	if chunked {
		r = newChunks(r)
	}
	for _, name := range names {
		src := spool.NewPeeker(nil, r)
		r = src
		if b, _ := src.Peek(trialSize); m.opts.isCoded(name, b) {
			r = &decoder{name: name, opts: m.opts, head: b, src: watched{Reader: src}, left: m.opts.MaxDecoded}
		}
	}
	return r, err
}

func (o Options) knows(name string) bool {
	return name == "gzip" || name == "deflate" || o.Codecs[name] != nil
}

const trialSize = 4 << 10

// isCoded reports whether b starts like a stream in that coding. Some crawlers
// store a body decoded and keep the header.
func (o Options) isCoded(name string, b []byte) bool {
	switch name {
	case "gzip":
		return bytes.HasPrefix(b, []byte("\x1f\x8b"))
	case "zstd":
		return bytes.HasPrefix(b, []byte("\x28\xb5\x2f\xfd"))
	}
	// The others have no magic, so try them.
	b = b[:min(len(b), trialSize)]
	src := bytes.NewReader(b)
	r, err := o.open(name, b, src)
	if err == nil {
		_, err = io.CopyN(io.Discard, r, 1<<20)
	}
	if err == io.EOF {
		return src.Len() == 0 || !isText(b)
	}
	return (err == nil || errors.Is(err, io.ErrUnexpectedEOF)) && !isText(b)
}

func isText(b []byte) bool {
	if len(b) == trialSize {
		b = bytes.TrimRightFunc(b, func(r rune) bool { return r == utf8.RuneError }) // a character cut in two
	}
	return utf8.Valid(b) && !bytes.Contains(b, []byte{0})
}

func (o Options) open(name string, head []byte, src io.Reader) (io.Reader, error) {
	if create := o.Codecs[name]; create != nil {
		codec, err := create(nil)
		if err != nil {
			return nil, err
		}
		return codec, codec.Reset(src)
	}
	switch {
	case name == "gzip":
		g := &gunzipper{src: bufio.NewReader(src)}
		return g, g.Reset(g.src)
	case len(head) >= 2 && head[0]&0x8f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0:
		return zlib.NewReader(src)
	}
	return flate.NewReader(src), nil
}

// A gunzipper ends where no further member starts, however few bytes follow.
type gunzipper struct {
	gzip.Reader
	src *bufio.Reader
}

func (g *gunzipper) Read(p []byte) (int, error) {
	g.Multistream(false)
	n, err := g.Reader.Read(p)
	if err == io.EOF {
		if next, _ := g.src.Peek(len(stream.GzipMagic)); string(next) == stream.GzipMagic {
			err = g.Reset(g.src)
		}
	}
	return n, err
}

// A decoder removes one coding.
type decoder struct {
	name  string
	opts  Options
	head  []byte
	src   watched
	codec io.Reader
	left  int64
	err   error
}

func (d *decoder) Read(p []byte) (n int, _ error) {
	if d.err != nil {
		return 0, d.err
	}
	var err error
	if d.codec == nil {
		d.codec, err = d.opts.open(d.name, d.head, &d.src)
	}
	if err == nil {
		n, err = d.codec.Read(p)
	}
	if d.left -= int64(n); d.left < 0 {
		d.err = fmt.Errorf("%w decodes to more than the limit of %d bytes: %w", ErrBody, d.opts.MaxDecoded, warc.ErrTooLarge)
		return n + int(d.left), d.err
	}
	if err == io.EOF {
		// Browsers ignore what follows the stream, but the record's checks come at its end.
		_, _ = io.Copy(io.Discard, &d.src)
		err = io.EOF
	} else if err != nil {
		err = fmt.Errorf("%w: %s: %w", ErrBody, d.name, err)
	}
	if err != nil {
		d.err = cmp.Or(d.src.err, err)
	}
	return n, d.err
}

// watched remembers a failure of its source, so that no codec is blamed for it.
type watched struct {
	io.Reader
	err error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != io.EOF {
		w.err = err
	}
	return n, err
}
