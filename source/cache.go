package source

import (
	"io"
	"slices"
	"sync"

	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/stream"
)

const (
	keptDictionaries = 8
	keptRanges       = 4
)

// A cache holds what makes it cheap to open one record after another. It changes no result.
type cache struct {
	mu           sync.Mutex
	dictionaries []fileDictionary // the newest last
	fetched      []*fetched       // likewise

	listing sync.Mutex
	inputs  *inputSet

	unpacking sync.Mutex
	members   map[Place]unpackedMember
	unpacked  spool.Buffer // their decoded bytes, end to end
}

type fileDictionary struct {
	file       *File
	dictionary *stream.Dictionary
}

type unpackedMember struct {
	data *io.SectionReader
	end  int64 // the offset after it in its file
	err  error
}

// dictionary returns the place where the zstd dictionary of f is kept.
func (c *cache) dictionary(f *File) *stream.Dictionary {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, known := range c.dictionaries {
		if known.file == f {
			return known.dictionary
		}
	}
	c.dictionaries = appendRecent(c.dictionaries, fileDictionary{f, new(stream.Dictionary)}, keptDictionaries)
	return c.dictionaries[len(c.dictionaries)-1].dictionary
}

func appendRecent[T any](recent []T, value T, limit int) []T {
	if len(recent) == limit {
		recent = slices.Delete(recent, 0, 1)
	}
	return append(recent, value)
}

func (c *cache) keepFetched(f *fetched) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.fetched, f) {
		c.fetched = appendRecent(c.fetched, f, keptRanges)
	}
}

// fetchedRange returns those bytes of a remote file, or nil if they are not here.
func (c *cache) fetchedRange(file *File, offset, end int64) *fetched {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.fetched {
		if f.file == file && f.covers(offset, end) {
			return f
		}
	}
	return nil
}

// unpack returns the decoded bytes of the member at an offset, from a temporary file.
func (c *cache) unpack(r *reading, offset int64) (unpackedMember, error) {
	c.unpacking.Lock()
	defer c.unpacking.Unlock()
	key := Place{File: r.file, Offset: offset}
	if member, ok := c.members[key]; ok {
		return member, member.err
	}
	s, err := r.openStream(offset, -1)
	if err != nil {
		return unpackedMember{}, err
	}
	defer s.Close()
	start := c.unpacked.Size()
	member := unpackedMember{err: s.CopyMember(&c.unpacked), end: s.Member().End}
	if member.err != nil && !stream.IsDamage(member.err) {
		return unpackedMember{}, member.err // it may work another time
	}
	member.data = io.NewSectionReader(c.unpacked.Reader(), start, c.unpacked.Size()-start)
	if c.members == nil {
		c.members = map[Place]unpackedMember{}
	}
	c.members[key] = member
	return member, member.err
}

func (c *cache) close() {
	c.unpacking.Lock()
	defer c.unpacking.Unlock()
	c.unpacked.Reset()
	c.members = nil
}
