package httpmsg

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
)

// ErrBody is matched by the errors of a body that is cut short, cannot be
// decoded or decodes to too much. They are the server's doing: the archive is
// sound, and the bytes read before the error are good.
var ErrBody = errors.New("HTTP body")

// ErrDecodedLimit is matched by the error of a body that decodes to more than
// Options.MaxDecoded. That error matches ErrBody and warc.ErrTooLarge too.
var ErrDecodedLimit = errors.New("decodes to more than the limit")

// ErrCoding is matched by the error that names a coding for which there is no
// codec. Nothing has been consumed then, so Payload or Body still work.
var ErrCoding = errors.New("unknown HTTP coding")

var errTaken = errors.New("httpmsg: the body has been read already: " +
	"to read it again, keep the block with Next and call New for each reading")

const (
	transferEncoding = "Transfer-Encoding"
	contentEncoding  = "Content-Encoding"

	lookAhead  = 64 << 10 // how much of a body is tested against its headers
	maxCodings = 4
)

// peekBody returns the first n bytes of the body, or all of a shorter one.
func (m *Message) peekBody(n int) ([]byte, error) {
	if m.block == nil {
		return m.body[:min(len(m.body), n)], nil
	}
	if m.taken {
		return nil, errTaken
	}
	b, err := m.block.Peek(len(m.Head) + n)
	if err != nil {
		return nil, err
	}
	if len(b) < len(m.Head) {
		return nil, errSpent
	}
	return b[len(m.Head):min(len(b), len(m.Head)+n)], nil
}

// Body returns the bytes after the head, as stored.
func (m *Message) Body() (io.Reader, error) {
	if m.taken {
		return nil, errTaken
	}
	m.taken = true
	if m.block == nil {
		body := bufferOf(m.body)
		return &body, nil
	}
	_, err := io.CopyN(io.Discard, m.block, int64(len(m.Head)))
	if err == io.EOF {
		err = errSpent
	}
	if err != nil {
		return nil, err
	}
	if _, ok := m.block.(io.WriterTo); !ok {
		return &buffer{from: &readerLayer{r: m.block}}, nil
	}
	return m.block, nil
}

// appendCodings appends the codings that a field names, outermost first.
func appendCodings(names []string, h warc.Header, field string) []string {
	start := len(names)
	for _, f := range h {
		if len(f.Name) != len(field) || !strings.EqualFold(f.Name, field) {
			continue
		}
		for name := range strings.SplitSeq(strings.ToLower(f.Value), ",") {
			name = strings.TrimSpace(name)
			if name != "" && name != "identity" && name != "none" {
				names = append(names, strings.TrimPrefix(name, "x-"))
			}
		}
	}
	slices.Reverse(names[start:])
	return names
}

// Chunked reports whether the body is really in chunks.
func (m *Message) Chunked() bool {
	if m.chunkedKnown {
		return m.chunked
	}
	var room [maxCodings]string
	if slices.Contains(appendCodings(room[:0], m.Header, transferEncoding), "chunked") {
		b, _ := m.peekBody(lookAhead) // an error comes again when the body is read
		m.chunked = looksChunked(b)
	}
	m.chunkedKnown = true
	return m.chunked
}

// Misdescribed returns those of Transfer-Encoding and Content-Encoding that
// name a coding which the stored body does not have. It consumes nothing.
func (m *Message) Misdescribed() (fields []string) {
	var room [2][maxCodings]string
	transfer := appendCodings(room[0][:0], m.Header, transferEncoding)
	content := appendCodings(room[1][:0], m.Header, contentEncoding)
	if len(transfer)+len(content) == 0 {
		return nil
	}
	chunked := m.Chunked()
	b, _ := m.peekBody(lookAhead)
	if len(b) == 0 {
		return nil
	}
	if !chunked && slices.Contains(transfer, "chunked") {
		fields = append(fields, transferEncoding)
	}
	if len(content) == 0 || len(transfer) > 1 || !m.opts.knows(content[0]) {
		return fields
	}
	payload := m.layers(bufferOf(b), nil)
	if len(payload.peek(1)) > 0 && !m.opts.isCoded(content[0], payload) {
		fields = append(fields, contentEncoding)
	}
	return fields
}

// Payload returns the body without its transfer coding: what
// WARC-Payload-Digest covers (§5.9). A content coding stays.
// From a block in memory, io.Copy writes each chunk from where it lies.
func (m *Message) Payload() (io.Reader, error) { return m.decode(false) }

// PayloadDigest reads the payload and returns its SHA-1. One whose chunks are broken is hashed as far as it goes.
func (m *Message) PayloadDigest() (digest.Digest, error) {
	sum := digest.New()
	payload, err := m.Payload()
	if err == nil {
		_, err = io.Copy(sum.Hash, payload)
	}
	if errors.Is(err, ErrBody) {
		err = nil
	}
	return sum.Digest(), err
}

// Decoded returns the payload without its content coding: what a browser shows.
func (m *Message) Decoded() (io.Reader, error) { return m.decode(true) }

func (m *Message) decode(content bool) (io.Reader, error) {
	var room [maxCodings]string
	names, err := m.removable(room[:0], content)
	if err != nil {
		return nil, err
	}
	chunked := m.Chunked()
	body, err := m.Body()
	switch {
	case err != nil:
		return nil, err
	case !chunked && len(names) == 0:
		return body, nil
	case m.block == nil:
		return m.layers(bufferOf(m.body), names), nil
	}
	return m.layers(buffer{from: &readerLayer{r: m.block}}, names), nil
}

// removable lists in names the codings to remove after the chunks: the
// transfer codings that are known and, if content is set, the content codings.
func (m *Message) removable(names []string, content bool) ([]string, error) {
	names = appendCodings(names, m.Header, transferEncoding)
	names = slices.DeleteFunc(names, func(name string) bool { return name == "chunked" || !m.opts.knows(name) })
	names = names[:min(len(names), maxCodings)]
	if content {
		names = appendCodings(names, m.Header, contentEncoding)
	}
	if len(names) > maxCodings {
		return nil, fmt.Errorf("%w: more than the limit of %d codings in a row", ErrCoding, maxCodings)
	}
	for _, name := range names {
		if !m.opts.knows(name) {
			return nil, fmt.Errorf("%w %q", ErrCoding, name)
		}
	}
	return names, nil
}

// layers returns the stored body without its chunks, and without those of the named codings that it really has.
func (m *Message) layers(stored buffer, names []string) *buffer {
	top := new(stored)
	if m.Chunked() {
		*top = buffer{from: &chunks{src: stored}}
	}
	for _, name := range names {
		if m.opts.isCoded(name, top) {
			codec := m.opts.newCodec(name, top)
			top = &buffer{from: &decoder{name: name, src: top, codec: codec, limit: m.opts.MaxDecoded}}
		}
	}
	return top
}
