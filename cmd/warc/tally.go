package main

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"slices"
)

// A tally counts records and bytes by name. It has no pointer for
// each name, since there may be millions of hosts. The zero value is empty.
type tally struct {
	names  []byte // end to end
	rows   []count
	byHash map[uint32]int32 // the number of a row; on a collision, under the next hash
}

type count struct {
	records, bytes int64
	name           uint64 // where it starts, and in the low byte its length
}

var tallySeed = maphash.MakeSeed()

func (t *tally) nameOf(row count) []byte { return t.names[row.name>>8:][:uint8(row.name)] }

func (t *tally) add(name string, size int64) {
	row := t.rowOf(cmp.Or(name[:min(len(name), 255)], "-"))
	row.records++
	row.bytes += size
}

func (t *tally) rowOf(name string) *count {
	if t.byHash == nil {
		t.byHash = map[uint32]int32{}
	}
	for hash := uint32(maphash.String(tallySeed, name)); ; hash++ {
		n, taken := t.byHash[hash]
		if !taken {
			n = int32(len(t.rows))
			t.byHash[hash] = n
			t.rows = append(t.rows, count{name: uint64(len(t.names))<<8 | uint64(len(name))})
			t.names = append(t.names, name...)
		}
		if string(t.nameOf(t.rows[n])) == name {
			return &t.rows[n]
		}
	}
}

// byName and largestFirst sort the rows, after which nothing can be added.

func (t *tally) byName() []count {
	slices.SortFunc(t.rows, t.compareNames)
	return t.rows
}

func (t *tally) largestFirst() []count {
	slices.SortFunc(t.rows, func(a, b count) int {
		if a.records != b.records {
			return cmp.Compare(b.records, a.records)
		}
		return t.compareNames(a, b)
	})
	return t.rows
}

func (t *tally) compareNames(a, b count) int { return bytes.Compare(t.nameOf(a), t.nameOf(b)) }
