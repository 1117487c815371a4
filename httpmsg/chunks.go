package httpmsg

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
)

var (
	errCutChunk = fmt.Errorf("%w ends before its last chunk: %w", ErrBody, io.ErrUnexpectedEOF)
	errBadChunk = fmt.Errorf("%w has broken chunks, so the rest of it is as stored", ErrBody)
)

// looksChunked reports whether the start of a body is in chunks. One that was
// stored decoded can start with a hex number too, so the chunks must add up.
func looksChunked(b []byte) bool {
	first, _, whole := bytes.Cut(b, []byte("\n"))
	if _, ok := chunkSize(first); !ok || !whole {
		return false
	}
	c := newChunks(bytes.NewReader(b))
	n, _ := io.Copy(io.Discard, c)
	switch c.err {
	case io.EOF:
		return n > 0 || !c.extra
	case errCutChunk:
		return bytes.HasSuffix(first, []byte("\r")) || c.count > 1
	}
	return c.count > 2
}

func chunkSize(line []byte) (int64, bool) {
	digits, _, _ := bytes.Cut(line, []byte(";"))
	size, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 16, 63)
	return int64(size), err == nil
}

// chunks removes the chunked coding. Unlike net/http, it loses nothing when that is broken.
type chunks struct {
	src   *bufio.Reader
	left  int64
	count int    // chunks begun
	extra bool   // something other than trailer fields follows the last one
	raw   []byte // what was taken for framing, and was not
	err   error
}

func newChunks(r io.Reader) *chunks { return &chunks{src: bufio.NewReader(r)} }

func (c *chunks) Read(p []byte) (n int, err error) {
	if c.left == 0 && c.err == nil {
		c.err = c.next()
	}
	switch {
	case len(c.raw) > 0:
		n = copy(p, c.raw)
		c.raw = c.raw[n:]
		return n, nil
	case c.err == errBadChunk:
		if n, err = c.src.Read(p); err == io.EOF {
			err = c.err
		}
		return n, err
	case c.err != nil:
		return 0, c.err
	}
	n, err = c.src.Read(p[:min(int64(len(p)), c.left)])
	c.left -= int64(n)
	if c.err = err; err == io.EOF {
		c.err = errCutChunk
	}
	return n, c.err
}

func (c *chunks) line() ([]byte, error) {
	line, err := c.src.ReadSlice('\n')
	c.raw = append(c.raw, line...)
	return bytes.TrimRight(line, "\r\n"), err
}

// next reads the framing before a chunk.
func (c *chunks) next() error {
	var line []byte
	var err error
	if c.count > 0 {
		if line, err = c.line(); len(line) > 0 && (err == nil || err == io.EOF || err == bufio.ErrBufferFull) {
			return errBadChunk
		}
	}
	if err == nil {
		line, err = c.line()
	}
	size, ok := chunkSize(line)
	if err == bufio.ErrBufferFull || !ok && (err == nil || err == io.EOF && len(line) > 0) {
		return errBadChunk
	}
	c.raw, c.left = c.raw[:0], size
	c.count++
	switch {
	case err != nil && err != io.EOF:
		return err
	case ok && size == 0:
		return c.finish()
	case err == io.EOF:
		return errCutChunk
	}
	return nil
}

// finish reads to the end of the block, where the record's own checks are made.
func (c *chunks) finish() error {
	for {
		line, err := c.line()
		c.raw = c.raw[:0]
		c.extra = c.extra || len(line) > 0 && !bytes.Contains(line, []byte(":"))
		if err != nil && err != bufio.ErrBufferFull {
			return err
		}
	}
}
