package replay

import (
	"bytes"
	"math/rand/v2"
	"sync"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/source"
)

const cacheSize = 60 << 20 // which leaves room under 64 MiB for what is not counted

// A cache keeps whole documents by their places. It changes no answer.
//
// Chance decides what comes in and what goes. A document has better odds the smaller it is and the more often it is
// asked for, and a crawl through the whole archive pushes little out.
type cache struct {
	mu        sync.RWMutex
	documents map[source.Place]*document
	size      int
}

func (c *cache) get(at source.Place) *document {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.documents[at]
}

// offer may keep a copy of a document.
func (c *cache) offer(d *document) {
	if d.stream != nil || d.incomplete != "" || !c.admits(len(d.bytes)+1) {
		return
	}
	kept := *d
	kept.bytes, kept.from = bytes.Clone(d.bytes), nil

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.documents[d.place] != nil {
		return
	}
	if c.documents == nil {
		c.documents = map[source.Place]*document{}
	}
	c.size += footprint(&kept)
	for at, old := range c.documents { // in random order
		if c.size <= cacheSize {
			break
		}
		c.size -= footprint(old)
		delete(c.documents, at)
	}
	c.documents[d.place] = &kept
}

func (c *cache) admits(size int) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	certain := 16 << 10 // the size up to which a document is always let in
	if c.size+size > cacheSize {
		certain = 1 << 10
	}
	return rand.IntN(size) < certain
}

// footprint estimates the memory that a document takes.
func footprint(d *document) int {
	const perDocument, perField = 512, 48
	size := perDocument + cap(d.bytes)
	for _, header := range [...]warc.Header{d.record, d.header} {
		for _, field := range header {
			size += perField + len(field.Name) + len(field.Value)
		}
	}
	return size
}
