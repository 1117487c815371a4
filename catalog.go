package warc

import (
	"bytes"
	"strconv"
	"strings"
)

const shelfSize = 4096

// A catalog lists the records of an FS by ordinal. It grows a shelf at a time
// and has no pointer per record, so millions cost little to keep or to collect.
type catalog struct {
	shelves []*shelf
	count   int // ordinals, lost ones included
}

type shelf struct {
	entries []entry
	labels  []byte // the names without their ordinals, end to end
}

// An entry locates a record. That of a record lost to damage has no header.
type entry struct {
	pos      int64 // of the header, in the decoded archive
	member   int64 // stored offset at which decoding can start
	skip     int64 // decoded bytes from there to the header
	size     int64
	date     int64 // Unix seconds
	header   uint32
	labelEnd uint32
}

// add appends e. The record is nil for one that was lost.
func (c *catalog) add(e entry, rec *Record) {
	if c.count%shelfSize == 0 {
		c.shelves = append(c.shelves, new(shelf))
	}
	s := c.shelves[len(c.shelves)-1]
	if rec != nil {
		s.labels = appendLabel(s.labels, rec)
	}
	e.labelEnd = uint32(len(s.labels))
	s.entries = append(s.entries, e)
	if c.count++; c.count%shelfSize == 0 {
		// Give back what append reserved.
		s.entries = append(make([]entry, 0, shelfSize), s.entries...)
		s.labels = append(make([]byte, 0, len(s.labels)), s.labels...)
	}
}

func (c *catalog) entry(ordinal int) *entry {
	return &c.shelves[ordinal/shelfSize].entries[ordinal%shelfSize]
}

// ordinals yields those of the records that can be read.
func (c *catalog) ordinals(yield func(int) bool) {
	for i := range c.count {
		if c.entry(i).header > 0 && !yield(i) {
			return
		}
	}
}

func (c *catalog) appendName(b []byte, ordinal int) []byte {
	// All names are padded alike, so that a lexical sort is crawl order.
	for limit := 10; limit <= max(c.count-1, 99999); limit *= 10 {
		if ordinal < limit {
			b = append(b, '0')
		}
	}
	b = append(strconv.AppendInt(b, int64(ordinal), 10), '-')
	s, i, start := c.shelves[ordinal/shelfSize], ordinal%shelfSize, uint32(0)
	if i > 0 {
		start = s.entries[i-1].labelEnd
	}
	return append(b, s.labels[start:s.entries[i].labelEnd]...)
}

func (c *catalog) name(ordinal int) string {
	var buf [96]byte
	return string(c.appendName(buf[:0], ordinal))
}

// find needs no map, because a name starts with its ordinal.
func (c *catalog) find(name string) (ordinal int, ok bool) {
	var buf [96]byte
	digits, _, _ := strings.Cut(name, "-")
	ordinal, err := strconv.Atoi(digits)
	return ordinal, err == nil && ordinal < c.count && c.entry(ordinal).header > 0 && string(c.appendName(buf[:0], ordinal)) == name
}

// appendLabel appends <type>[-<tail>].
func appendLabel(b []byte, rec *Record) []byte {
	start := len(b)
	if b = appendClean(b, rec.Header.Get(HeaderType), 32); len(b) == start {
		b = append(b, "record"...)
	}
	for i, c := range b[start:] {
		if 'A' <= c && c <= 'Z' {
			b[start+i] = c + 'a' - 'A'
		}
	}

	uri := rec.TargetURI()
	uri, _, _ = strings.Cut(uri, "#")
	uri, _, _ = strings.Cut(uri, "?")
	if scheme, rest, ok := strings.Cut(uri, "://"); ok && !strings.Contains(scheme, "/") {
		uri = rest
	}
	uri = strings.TrimRight(uri, "/")
	if tailed := appendClean(append(b, '-'), uri[strings.LastIndexByte(uri, '/')+1:], 48); len(tailed) > len(b)+1 {
		return tailed
	}
	return b
}

// appendClean appends at most limit bytes of s that are safe in a file name anywhere.
func appendClean(b []byte, s string, limit int) []byte {
	start, inRun := len(b), false
	for i := 0; i < len(s) && len(b)-start < limit; i++ {
		c := s[i]
		safe := 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '.' || c == '-' || c == '_'
		if safe {
			b = append(b, c)
		} else if !inRun {
			b = append(b, '_')
		}
		inRun = !safe
	}
	return append(b[:start], bytes.Trim(b[start:], "._-")...)
}
