package httpmsg

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strconv"
)

var (
	errCutChunk = fmt.Errorf("%w ends before its last chunk: %w", ErrBody, io.ErrUnexpectedEOF)
	errBadChunk = fmt.Errorf("%w has broken chunks, so the rest of it is as stored", ErrBody)
)

// maxChunkLine is the longest line of framing.
const maxChunkLine = 4 << 10

// looksChunked reports whether the start of a body is in chunks. One that was
// stored decoded can start with a hex number too, so the chunks must add up.
func looksChunked(b []byte) bool {
	first, _, whole := bytes.Cut(b, []byte("\n"))
	if _, ok := chunkSize(first); !ok || !whole {
		return false
	}
	c := chunks{src: bufferOf(b)}
	var err error
	for err == nil {
		_, err = c.next()
	}
	switch err {
	case io.EOF:
		return c.count > 1 || onlyFields(b[len(first):])
	case errCutChunk:
		return bytes.HasSuffix(first, []byte("\r")) || c.count > 1
	}
	return c.count > 2
}

// onlyFields reports whether each line of b is blank or could be a trailer field.
func onlyFields(b []byte) bool {
	for line := range bytes.Lines(b) {
		if !isBlank(line) && !bytes.Contains(line, []byte(":")) {
			return false
		}
	}
	return true
}

func isBlank(line []byte) bool { return len(bytes.TrimRight(line, "\r\n")) == 0 }

func chunkSize(line []byte) (int64, bool) {
	digits, _, _ := bytes.Cut(line, []byte(";"))
	size, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 16, 63)
	return int64(size), err == nil
}

// chunks is the layer that removes the chunked coding. Unlike net/http, it
// loses nothing when that is broken: framing is consumed only once it is known
// to be good, and from bad framing on the body is passed as stored.
type chunks struct {
	src    buffer
	left   int64 // of the current chunk
	count  int   // chunks begun
	broken bool
}

func (c *chunks) next() ([]byte, error) {
	if c.left == 0 {
		if err := c.beginChunk(); err != nil {
			return nil, err
		}
	}
	piece, err := c.src.take(c.left)
	c.left -= int64(len(piece))
	switch {
	case err != io.EOF:
		return piece, err
	case c.broken:
		return nil, errBadChunk
	}
	return nil, errCutChunk
}

// beginChunk reads the framing before a chunk. After the last it returns io.EOF.
func (c *chunks) beginChunk() error {
	start := 0
	if c.count > 0 {
		closing := c.peekLine(0)
		if !isBlank(closing) || len(closing) == maxChunkLine {
			c.passRest()
			return nil
		}
		start = len(closing)
	}
	line := c.peekLine(start)
	whole := bytes.HasSuffix(line, []byte("\n"))
	size, ok := chunkSize(line)
	cut := !whole && len(line) < maxChunkLine && (ok || isBlank(line))
	if sound := whole && ok; !sound && !cut {
		c.passRest()
		return nil
	}
	c.src.discard(start + len(line))
	c.count++
	c.left = size
	switch {
	case ok && size == 0:
		return c.src.drain()
	case !cut:
		return nil
	case c.src.err != io.EOF:
		return c.src.err
	}
	return errCutChunk
}

func (c *chunks) passRest() { c.broken, c.left = true, math.MaxInt64 }

// peekLine returns the line that starts so many bytes ahead, with its LF
// unless the input or maxChunkLine ends it first.
func (c *chunks) peekLine(start int) []byte {
	for want := 1; ; {
		b := c.src.peek(start + want)[start:]
		b = b[:min(len(b), maxChunkLine)]
		if i := bytes.IndexByte(b, '\n'); i >= 0 {
			return b[:i+1]
		}
		if len(b) < want || len(b) == maxChunkLine {
			return b
		}
		want = len(b) + 1
	}
}
