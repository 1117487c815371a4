package source

import (
	"slices"

	"github.com/go-filesystems/warc"
)

// Captures groups neighbours that WARC-Concurrent-To links, such as a request and its response.
type Captures struct {
	file *File
	ids  []string // of the capture's records, and of those that they name
}

// Starts reports whether r, the record after the last one, starts another capture.
func (c *Captures) Starts(r *Record) bool {
	ids := append(r.Header.Values(warc.HeaderConcurrentTo), r.RecordID())
	isKnown := func(id string) bool { return id != "" && slices.Contains(c.ids, id) }
	linked := c.file == r.File && slices.ContainsFunc(ids, isKnown)
	if !linked {
		c.file, c.ids = r.File, c.ids[:0]
	}
	const remembered = 32
	c.ids = append(c.ids, ids...)
	c.ids = slices.Delete(c.ids, 0, max(len(c.ids)-remembered, 0))
	return !linked
}
