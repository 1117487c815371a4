package cdx

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-filesystems/warc/ext/internal/text"
	"github.com/go-filesystems/warc/source"
)

// ErrUnsorted is matched by the error for an index whose order was vouched for, and is seen to be wrong.
var ErrUnsorted = errors.New("the lines are not in order")

const (
	probeSize    = 4 << 10  // what is read to learn one key
	remoteWindow = 64 << 10 // what costs a server less to send than another request would
	maxRead      = 1 << 20
	probeMemory  = 2 << 20 // for the keys that are remembered
)

// A sortedText is lines in the order of their keys, which are searched by halves.
//
// Every search probes the same offsets at first, so the keys found there are
// remembered. Later searches then read little but the lines that they are after.
type sortedText struct {
	*contents

	mu     sync.RWMutex
	probes map[int64]string // the first key after each offset, or afterAll
	memory int
}

// keyOf returns the first word of a line.
func keyOf(line []byte) []byte {
	if i := bytes.IndexByte(line, ' '); i >= 0 {
		line = line[:i]
	}
	if i := bytes.IndexByte(line, '\t'); i >= 0 {
		return line[:i]
	}
	return line
}

// A lineReader reads a sortedText forwards, for one goroutine.
type lineReader struct {
	*sortedText
	ctx    context.Context
	handle *source.Handle

	line    []byte // the current one, which is good until the reader moves
	offset  int64  // of line
	lastKey []byte

	buffer   []byte
	unread   []byte // of buffer
	end      int64  // the offset after unread
	readSize int    // of the next read; it grows while reading goes on
}

var lineReaders = sync.Pool{New: func() any { return new(lineReader) }}

func (t *sortedText) newReader(ctx context.Context) (*lineReader, error) {
	h, err := t.open(ctx)
	if err != nil {
		return nil, err
	}
	r := lineReaders.Get().(*lineReader)
	*r = lineReader{sortedText: t, ctx: ctx, handle: h, buffer: r.buffer, lastKey: r.lastKey[:0], readSize: t.window()}
	return r, nil
}

func (r *lineReader) close() {
	_ = r.handle.Close() // it was only read
	*r = lineReader{buffer: r.buffer, lastKey: r.lastKey}
	if cap(r.buffer) <= remoteWindow {
		lineReaders.Put(r)
	}
}

// window returns the size of a stretch that is better read than halved.
func (t *sortedText) window() int {
	if t.isRemote() {
		return remoteWindow
	}
	return probeSize
}

// probeMiddle makes the probe with which every search starts.
func (t *sortedText) probeMiddle(ctx context.Context) error {
	r, err := t.newReader(ctx)
	if err != nil {
		return err
	}
	defer r.close()
	_, err = r.keyAfter(t.size / 2)
	return err
}

// skipTowards moves forwards, if that spares reading, to a line with a lesser key than target has.
// It reports whether it has moved, so that the next line is not the one after the current one.
func (r *lineReader) skipTowards(target string) (moved bool, _ error) {
	key, _, _ := strings.Cut(target, " ")
	if key == "" || r.buffers(key) {
		return false, nil
	}
	low, high := int64(0), r.size
	lowKey, highKey := "", afterAll
	for high-low > int64(r.window()) && high > r.position() {
		middle := low + (high-low)/2
		found, err := r.keyAfter(middle)
		switch {
		case err != nil:
			return false, err
		case found < lowKey || found > highKey:
			return false, unsortedAt(middle)
		case found < key:
			low, lowKey = middle, found
		default:
			high, highKey = middle, found
		}
	}
	if low <= r.position() {
		return false, nil
	}
	return true, r.seek(low, r.window()+r.window()/4)
}

func unsortedAt(offset int64) error { return fmt.Errorf("%w near byte %d", ErrUnsorted, offset) }

func (r *lineReader) position() int64 { return r.end - int64(len(r.unread)) }

// buffers reports whether the lines that are read already go as far as a key.
func (r *lineReader) buffers(key string) bool {
	whole := r.unread[:max(bytes.LastIndexByte(r.unread, '\n'), 0)]
	last := text.Trim(whole[bytes.LastIndexByte(whole, '\n')+1:])
	return !isRemark(last) && string(keyOf(last)) >= key
}

// keyAfter returns the key of the first line that starts after an offset. It leaves r where it is.
func (r *lineReader) keyAfter(offset int64) (string, error) {
	t := r.sortedText
	t.mu.RLock()
	key, known := t.probes[offset]
	t.mu.RUnlock()
	if known {
		return key, nil
	}
	probe := lineReader{sortedText: t, ctx: r.ctx, handle: r.handle}
	err := probe.seek(offset, probeSize/2)
	if err == nil {
		err = probe.next()
	}
	switch err {
	case nil:
		key = string(keyOf(probe.line))
	case io.EOF:
		key = afterAll
	default:
		return "", err
	}
	t.remember(offset, key)
	return key, nil
}

func (t *sortedText) remember(offset int64, key string) {
	const overhead = 48
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.probes == nil {
		t.probes = map[int64]string{}
	}
	if t.memory < probeMemory {
		t.probes[offset] = key
		t.memory += len(key) + overhead
	}
}

// seek goes to the first line that starts after an offset.
func (r *lineReader) seek(offset int64, readSize int) error {
	r.unread, r.end, r.readSize = nil, offset, readSize
	_, err := r.readLine()
	return err
}

// next moves to the next line that is no remark, or returns io.EOF.
func (r *lineReader) next() error {
	for {
		r.offset = r.position()
		line, err := r.readLine()
		if err != nil {
			return err
		}
		r.line = text.Trim(line)
		if !isRemark(r.line) {
			break
		}
	}
	key := keyOf(r.line)
	if bytes.Compare(key, r.lastKey) < 0 {
		return unsortedAt(r.offset)
	}
	r.lastKey = append(r.lastKey[:0], key...)
	return nil
}

func (r *lineReader) readLine() ([]byte, error) {
	for {
		line, rest, isWhole := bytes.Cut(r.unread, []byte("\n"))
		if isWhole || r.end >= r.size && len(line) > 0 {
			r.unread = rest
			return line, nil
		}
		if err := r.readMore(); err != nil {
			return nil, err
		}
	}
}

func (r *lineReader) readMore() error {
	switch {
	case r.end >= r.size:
		return io.EOF
	case len(r.unread) > text.MaxLine:
		return fmt.Errorf("the line at byte %d is %w", r.position(), text.ErrTooLong)
	case r.ctx.Err() != nil:
		return r.ctx.Err()
	}
	kept, n := len(r.unread), int(min(int64(r.readSize), r.size-r.end))
	r.buffer = append(r.buffer[:0], r.unread...)
	r.buffer = slices.Grow(r.buffer, n)[:kept+n]
	if err := r.readAt(r.handle, r.buffer[kept:], r.end); err != nil {
		return err
	}
	r.unread, r.end = r.buffer, r.end+int64(n)
	r.readSize = min(2*r.readSize, maxRead)
	return nil
}

// atLine adds the place of the current line to its error. Counting lines is not worth a download.
func (r *lineReader) atLine(err error) error {
	var before lineCounter
	if !r.isRemote() {
		if _, readErr := io.Copy(&before, r.handle.Section(0, r.offset)); readErr == nil {
			return text.AtLine(int(before)+1, err)
		}
	}
	return fmt.Errorf("the line at byte %d: %w", r.offset, err)
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// search calls do with the entries that m wants.
func (t *sortedText) search(ctx context.Context, m *matcher, parse parser, do func(*Entry) error) error {
	r, err := t.newReader(ctx)
	if err != nil {
		return err
	}
	defer r.close()
	var e Entry
	for _, s := range m.spans {
		for err = r.advanceTo(s.from); err == nil && string(r.line) < s.to; err = r.next() {
			if e, err = parse(string(r.line)); err != nil {
				return r.atLine(err)
			}
			if !m.matches(&e) {
				continue
			}
			if err := do(&e); err != nil {
				return err
			}
		}
		if err == io.EOF {
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A parser reads a line.
type parser func(line string) (Entry, error)

// advanceTo makes the first line that is not less than target the current one.
func (r *lineReader) advanceTo(target string) error {
	if r.line != nil && string(r.line) >= target {
		return nil
	}
	_, err := r.skipTowards(target)
	for err == nil {
		err = r.next()
		if err == nil && string(r.line) >= target {
			return nil
		}
	}
	return err
}
