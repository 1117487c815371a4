package diff

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/extsort"
	"github.com/go-filesystems/warc/source"
)

// A side is one of the two collections.
type side int

const (
	oldSide side = iota
	newSide
)

// An entry is all that is kept of a record.
type entry struct {
	key string // the entries with one key are compared with each other
	content
	side side
	Record
	uri    string
	length int64 // as stored
}

// A content is the hashes of what is compared.
type content struct{ header, body [sha256.Size]byte }

func newEntry(rec *source.Record, s side) *entry {
	return &entry{
		side:   s,
		Record: Record{Place: rec.Place(), ID: rec.RecordID(), Type: rec.Type(), Date: rec.Header.Get(warc.HeaderDate)},
		uri:    rec.TargetURI(),
		length: rec.Position().Length,
	}
}

// sortMemory is how much of a table is kept in memory.
const sortMemory = 6 << 20

// A table gives entries back in the order of their keys, then of their contents, and then as they were added.
// It must be closed.
type table struct {
	sorter  extsort.Sorter
	files   []*source.File // An item has a number for its file.
	entries uint64
	item    []byte
}

func newTable() *table { return &table{sorter: extsort.Sorter{Limit: sortMemory}} }

func (t *table) close() { t.sorter.Close() }

// add writes e as an item that sorts as e should. Each text in it ends with LF, which no header field holds.
func (t *table) add(e *entry) error {
	if len(t.files) == 0 || t.files[len(t.files)-1] != e.File {
		t.files = append(t.files, e.File)
	}
	t.entries++
	item := append(t.item[:0], e.key...)
	item = append(item, '\n')
	item = append(item, e.header[:]...)
	item = append(item, e.body[:]...)
	item = binary.BigEndian.AppendUint64(item, t.entries)
	for _, n := range []int64{int64(e.side), int64(len(t.files) - 1), e.Offset, e.Skip, e.length} {
		item = binary.AppendVarint(item, n)
	}
	for _, text := range []string{e.uri, e.ID, e.Type, e.Date, e.Status} {
		item = append(item, text...)
		item = append(item, '\n')
	}
	t.item = item
	return t.sorter.Add(item)
}

// parse is the inverse of add.
func (t *table) parse(item string) *entry {
	e := new(entry)
	e.key, item, _ = strings.Cut(item, "\n")
	item = item[copy(e.header[:], item):]
	item = item[copy(e.body[:], item):]
	rest := strings.NewReader(item[8:])
	var s, file int64
	for _, n := range []*int64{&s, &file, &e.Offset, &e.Skip, &e.length} {
		*n, _ = binary.ReadVarint(rest) // It is there, since add wrote it.
	}
	e.side, e.File = side(s), t.files[file]
	item = item[len(item)-rest.Len():]
	for _, text := range []*string{&e.uri, &e.ID, &e.Type, &e.Date, &e.Status} {
		*text, item, _ = strings.Cut(item, "\n")
	}
	return e
}

// eachKey calls add for each entry in order, and end after the last of each key.
func (t *table) eachKey(ctx context.Context, add func(*entry) error, end func() error) error {
	var last *entry
	err := t.sorter.Each(ctx, func(item []byte) error {
		e := t.parse(string(item))
		if last != nil && last.key != e.key {
			if err := end(); err != nil {
				return err
			}
		}
		last = e
		return add(e)
	})
	if err != nil || last == nil {
		return err
	}
	return end()
}
