package cdx

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"io"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc/internal/extsort"
	"github.com/go-filesystems/warc/source"
)

// tableMemory is the size up to which a table is sorted and kept in memory.
const tableMemory = 8 << 20

// A table holds entries from anywhere in sorted order, so that they can be searched by halves.
// A large one is in a temporary file, and takes no memory for each entry.
//
// A row is the key, the timestamp, two numbers in hex, and the entry's own line. The first
// number is that of its origin. The second is that of the line, or the Skip of a record that was scanned.
type table struct {
	contents
	rows    sortedText
	origins []origin
}

// An origin is what many rows have in common.
type origin struct {
	index   *source.File
	legend  *legend
	archive *source.File // of scanned records
}

const rowNumbers = 4 + 8 // bytes

// newTable makes a table of the entries that fill adds. It must be closed.
func newTable(ctx context.Context, fill func(add func(*Entry) error) error) (*table, error) {
	t := new(table)
	t.rows.contents = &t.contents
	sorter := extsort.Sorter{Limit: tableMemory}
	defer sorter.Close()
	numbers := map[origin]int{}
	var row []byte
	err := fill(func(e *Entry) error {
		o := origin{e.Index, e.legend, e.File}
		if _, ok := numbers[o]; !ok {
			numbers[o] = len(t.origins)
			t.origins = append(t.origins, o)
		}
		row = appendRow(row[:0], e, numbers[o])
		t.size += int64(len(row))
		return sorter.Add(row)
	})
	if err == nil {
		err = t.store(ctx, &sorter)
	}
	if err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func appendRow(b []byte, e *Entry, origin int) []byte {
	var numbers [rowNumbers]byte
	binary.BigEndian.PutUint32(numbers[:], uint32(origin))
	binary.BigEndian.PutUint64(numbers[4:], uint64(e.Skip)+uint64(e.number))
	b = append(b, e.Key...)
	b = append(b, ' ')
	b = append(b, e.Timestamp...)
	b = append(b, ' ')
	b = hex.AppendEncode(b, numbers[:])
	if e.line != "" {
		b = append(b, e.line...)
	} else {
		b = e.Append(b, CDXJ)
	}
	return append(b, '\n')
}

func (t *table) store(ctx context.Context, sorter *extsort.Sorter) error {
	if t.size <= tableMemory {
		rows := make([]byte, 0, t.size)
		err := sorter.Each(ctx, func(row []byte) error {
			rows = append(rows, row...)
			return nil
		})
		t.local = io.NewSectionReader(bytes.NewReader(rows), 0, t.size)
		return err
	}
	w := bufio.NewWriterSize(&t.spool, chunkSize)
	err := sorter.Each(ctx, func(row []byte) error {
		_, err := w.Write(row)
		return err
	})
	if err != nil {
		return err
	}
	if err := w.Flush(); err != nil {
		return err
	}
	t.local = t.spool.Reader()
	return nil
}

func (t *table) parseRow(row string) (Entry, error) {
	_, rest, _ := strings.Cut(row, " ")
	_, rest, _ = strings.Cut(rest, " ")
	number, _ := strconv.ParseUint(rest[:8], 16, 32) // appendRow has written them
	second, _ := strconv.ParseInt(rest[8:2*rowNumbers], 16, 64)
	o := t.origins[number]
	e, err := parseEntry(rest[2*rowNumbers:], o.legend)
	e.Index, e.File = o.index, o.archive
	if o.archive != nil {
		e.Skip = second
	} else {
		e.number = int(second)
	}
	return e, err
}

func (t *table) search(ctx context.Context, m *matcher, do func(*Entry) error) error {
	return t.rows.search(ctx, m, t.parseRow, do)
}
