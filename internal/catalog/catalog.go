// Package catalog lists the records of a warc.FS by ordinal, and names them.
//
// A name is <ordinal>-<type>[-<tail of the URI>]. It starts with its ordinal,
// so finding one needs no map. A [Catalog] grows a page at a time and has no
// pointer for each record, so millions cost little to keep or to collect.
package catalog

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

const pageSize = 4096

// A Catalog holds an Entry for each ordinal. The zero value is empty.
type Catalog struct {
	pages []*page
	count int
}

type page struct {
	entries []Entry
	labels  []byte // the names without their ordinals, end to end
}

// An Entry locates a record.
type Entry struct {
	Pos        int64  // of the header, in the decoded archive
	Member     int64  // the stored offset at which decoding can start
	Skip       int64  // decoded bytes from there to the header
	Size       int64  // of the block
	Date       int64  // in Unix seconds
	HeaderSize uint32 // 0 for a record that was lost to damage

	labelEnd uint32
}

// Len returns the number of ordinals, those of lost records included.
func (c *Catalog) Len() int { return c.count }

// Add appends the entry of a record with the given type and target URI.
func (c *Catalog) Add(e Entry, recordType, uri string) {
	if c.count%pageSize == 0 {
		c.pages = append(c.pages, new(page))
	}
	p := c.pages[len(c.pages)-1]
	p.labels = appendLabel(p.labels, recordType, uri)
	e.labelEnd = uint32(len(p.labels))
	p.entries = append(p.entries, e)
	c.count++
	if c.count%pageSize == 0 {
		// Give back what append has reserved.
		p.entries, p.labels = slices.Clone(p.entries), slices.Clone(p.labels)
	}
}

// AddLost takes up an ordinal for a stretch of damage.
func (c *Catalog) AddLost() { c.Add(Entry{}, "", "") }

// Lose takes a record out of the listing. The others keep their names.
func (c *Catalog) Lose(ordinal int) { c.Entry(ordinal).HeaderSize = 0 }

func (c *Catalog) isLost(ordinal int) bool { return c.Entry(ordinal).HeaderSize == 0 }

// Entry returns the entry of an ordinal below Len.
func (c *Catalog) Entry(ordinal int) *Entry {
	return &c.pages[ordinal/pageSize].entries[ordinal%pageSize]
}

// Ordinals yields those of the records that can be read.
func (c *Catalog) Ordinals() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range c.count {
			if !c.isLost(i) && !yield(i) {
				return
			}
		}
	}
}

// Name returns the name of a record.
func (c *Catalog) Name(ordinal int) string {
	var buf [maxName]byte
	return string(c.appendName(buf[:0], ordinal))
}

// Find returns the ordinal of the named record.
func (c *Catalog) Find(name string) (ordinal int, ok bool) {
	digits, _, _ := strings.Cut(name, "-")
	ordinal, err := strconv.Atoi(digits)
	if err != nil || ordinal >= c.count || c.isLost(ordinal) {
		return 0, false
	}
	var buf [maxName]byte
	return ordinal, string(c.appendName(buf[:0], ordinal)) == name
}

func (c *Catalog) appendName(b []byte, ordinal int) []byte {
	// All names are padded alike, so that a lexical sort is crawl order.
	for limit := 10; limit <= max(c.count-1, 99999); limit *= 10 {
		if ordinal < limit {
			b = append(b, '0')
		}
	}
	b = strconv.AppendInt(b, int64(ordinal), 10)
	b = append(b, '-')
	return append(b, c.pages[ordinal/pageSize].label(ordinal%pageSize)...)
}

func (p *page) label(i int) []byte {
	start := uint32(0)
	if i > 0 {
		start = p.entries[i-1].labelEnd
	}
	return p.labels[start:p.entries[i].labelEnd]
}
