package cdx

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/go-filesystems/warc/ext/internal/text"
	"github.com/go-filesystems/warc/internal/ordered"
)

// This file reads an index whole, at about the speed of copying it.
//
// The text is cut into chunks of whole lines, which all cores sift. A line of the usual shape, with a
// SURT key in front, is passed over unless it is in one of the wanted spans. Any other line is parsed, so
// that a malformed one is reported and another kind of key is made anew. On the way, the order is checked.

const chunkSize = 256 << 10

var errEmpty = errors.New("the index is empty")

// A chunk is some whole lines, and what sifting them has found.
type chunk struct {
	data []byte

	lines       int
	picked      []pickedLine
	first, last []byte // of the lines that are no remarks
	disorder    bool
}

// A pickedLine is one that must be looked at in order, since a legend applies to the lines after it.
type pickedLine struct {
	number int // in its chunk, from 1
	text   []byte
	parsed bool // it needs no legend, so entry is set already
	entry  Entry
}

func (c *chunk) sift(wanted spans) {
	*c = chunk{data: c.data, picked: c.picked[:0]}
	spaces := -1
	hasNULs := bytes.IndexByte(c.data, 0) >= 0
	for rest := c.data; len(rest) > 0; {
		line := rest
		if end := bytes.IndexByte(rest, '\n'); end >= 0 {
			line = rest[:end]
		}
		rest = rest[min(len(line)+1, len(rest)):]
		c.lines++
		if n := len(line); n > 0 && line[n-1] == '\r' {
			line = line[:n-1]
		}
		if hasNULs || !hasUsualShape(line, &spaces) {
			line = text.Trim(line)
			c.pick(line)
			if isRemark(line) {
				continue
			}
		} else if wanted.hold(line) {
			c.pick(text.Trim(line))
		}
		if c.first == nil {
			c.first = line
		}
		c.disorder = c.disorder || !mayPrecede(c.last, line)
		c.last = line
	}
}

// hasUsualShape reports whether a line starts with a SURT key, and then has one JSON object,
// or as many spaces as the CDX line before it. It keeps that number in spaces.
func hasUsualShape(line []byte, spaces *int) bool {
	slash := bytes.IndexByte(line, '/')
	if slash < 2 || line[slash-1] != ')' || line[0] < '-' || line[0] > 'z' || line[0] == '@' {
		return false
	}
	if line[len(line)-1] == '}' {
		return bytes.Count(line, []byte("{")) == 1
	}
	before := *spaces
	*spaces = bytes.Count(line, []byte(" "))
	return *spaces == before
}

// mayPrecede reports whether two lines are in the order of their keys and timestamps.
func mayPrecede(a, b []byte) bool {
	return bytes.Compare(a, b) <= 0 || bytes.Equal(headOf(a), headOf(b))
}

// headOf returns the key and the timestamp of a line.
func headOf(line []byte) []byte {
	key := keyOf(line)
	if len(key) == len(line) {
		return line
	}
	return line[:len(key)+1+len(keyOf(line[len(key)+1:]))]
}

func (c *chunk) pick(line []byte) {
	if len(line) == 0 {
		return
	}
	p := pickedLine{number: c.lines, text: line}
	if line[len(line)-1] == '}' && !isRemark(line) {
		whole := string(line)
		if _, isCDXJ := objectOf(whole); isCDXJ {
			var err error
			p.entry, err = parseEntry(whole, nil)
			p.parsed = err == nil // an error comes again, in its turn
		}
	}
	c.picked = append(c.picked, p)
}

// A wholeRead is one reading of an index from start to end.
type wholeRead struct {
	matcher *matcher
	do      func(*Entry) error
	queue   *ordered.Queue[*chunk]
	spare   []*chunk

	// Of the chunks delivered so far:
	lines    int
	legend   *legend
	last     []byte
	disorder bool
}

// readWhole calls do with the entries that m wants, in the order of the file, and notes whether that is sorted.
func (x *indexFile) readWhole(ctx context.Context, m *matcher, do func(*Entry) error) error {
	if x.OnScan != nil {
		x.OnScan()
	}
	r, done, err := x.text(ctx)
	if err != nil {
		return err
	}
	defer done()
	w := &wholeRead{matcher: m, do: do, queue: ordered.New[*chunk](0)}
	if err := w.read(ctx, r); err != nil {
		return err
	}
	if w.last == nil && w.legend == nil {
		return errEmpty
	}
	if w.disorder {
		x.order.Store(outOfOrder)
	} else {
		x.order.CompareAndSwap(orderUnknown, inOrder)
	}
	return nil
}

func (w *wholeRead) read(ctx context.Context, r io.Reader) error {
	var partial []byte // the start of a line, which the last chunk has left
	var readErr error
	for readErr == nil && ctx.Err() == nil {
		c := w.newChunk()
		c.data, partial, readErr = readLines(r, c.data, partial)
		w.queue.Push(func() *chunk {
			c.sift(w.matcher.spans)
			return c
		})
		for w.queue.Full() || w.queue.Ready() || readErr != nil && w.queue.Len() > 0 {
			if err := w.deliver(w.queue.Pop()); err != nil {
				return err
			}
		}
	}
	if readErr == nil || readErr == io.EOF {
		return ctx.Err()
	}
	return text.AtLine(w.lines+1, readErr)
}

func (w *wholeRead) newChunk() *chunk {
	if len(w.spare) == 0 {
		return &chunk{data: make([]byte, 0, chunkSize)}
	}
	c := w.spare[len(w.spare)-1]
	w.spare = w.spare[:len(w.spare)-1]
	return c
}

// readLines fills buffer with partial and what follows it in r. It returns the whole lines, and a copy of the rest.
func readLines(r io.Reader, buffer, partial []byte) (lines, rest []byte, err error) {
	lines = append(buffer[:0], partial...)
	if len(partial) > text.MaxLine {
		return lines[:0], nil, text.ErrTooLong
	}
	lines = slices.Grow(lines, chunkSize/2)
	for len(lines) < cap(lines) && err == nil {
		var n int
		n, err = r.Read(lines[len(lines):cap(lines)])
		lines = lines[:len(lines)+n]
	}
	if err == io.EOF {
		return lines, nil, err
	}
	end := bytes.LastIndexByte(lines, '\n') + 1
	return lines[:end], append(partial[:0], lines[end:]...), err
}

func (w *wholeRead) deliver(c *chunk) error {
	for i := range c.picked {
		if err := w.deliverLine(&c.picked[i]); err != nil {
			return err
		}
	}
	w.lines += c.lines
	if c.first != nil {
		w.disorder = w.disorder || c.disorder || !mayPrecede(w.last, c.first)
		w.last = append(w.last[:0], c.last...)
	}
	if cap(c.data) <= 2*chunkSize {
		w.spare = append(w.spare, c)
	}
	return nil
}

func (w *wholeRead) deliverLine(p *pickedLine) (err error) {
	if len(p.text) > text.MaxLine {
		return text.AtLine(w.lines+p.number, text.ErrTooLong)
	}
	if !p.parsed {
		if bytes.IndexByte(p.text, '\r') >= 0 {
			return text.AtLine(w.lines+p.number, text.ErrLoneCR)
		}
		if l, ok := parseLegend(p.text); ok {
			// A search by halves knows only the legend that is at the top.
			isTheSame := w.legend != nil && slices.Equal(l.columns, w.legend.columns)
			w.disorder = w.disorder || !isTheSame && (w.lines > 0 || p.number > 1)
			w.legend = l
		}
		if isRemark(p.text) {
			return nil
		}
		if p.entry, err = parseEntry(string(p.text), w.legend); err != nil {
			return text.AtLine(w.lines+p.number, err)
		}
	}
	w.disorder = w.disorder || !p.entry.isFiledAsWritten()
	if !w.matcher.matches(&p.entry) {
		return nil
	}
	p.entry.number = w.lines + p.number
	return w.do(&p.entry)
}
