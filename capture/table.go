package capture

import (
	"cmp"
	"hash/maphash"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/go-filesystems/warc/source"
)

// A table finds captures and continuations by ID, by URI and date, and by digest,
// in 80 bytes for each. It keeps only short hashes of those, so a row that it
// gives may be a wrong one: whoever opens the record must test it.
//
// Rows are added, and then the table is sealed, after which no row changes.
type table struct {
	chunks [][]row // of chunkRows each, so that growing leaves no garbage
	size   int
	files  []tableFile
	number map[tableFile]uint32 // in files

	byID     order
	byURI    order // then by date
	byDigest order
	byBoth   order // the digest and the URI

	// These keep many revisits of one URI from taking quadratic time.
	unhashed memo[uint8, order] // see payloadsWithout
	partial  memo[digestAndURI, partialRun]

	algorithms map[uint8]bool // of the digests of the rows that have a payload
	failure    error          // the last file that could not be read
}

const chunkRows = 1 << 12

type tableFile struct {
	file  *source.File
	index string
}

// A row is a record. A hash is 0 for what it lacks.
type row struct {
	offset, skip    int64
	date            int64 // in Unix microseconds, or noDate
	length          uint32
	file            uint32
	id, uri, digest uint32
	algorithm       uint8 // a hash too
	revisit         bool
}

const noDate = math.MinInt64

var seed = maphash.MakeSeed()

func hashOf(text string) uint32 {
	if text == "" {
		return 0
	}
	return max(uint32(maphash.String(seed, text)), 1)
}

// algorithmOf returns a small number for the algorithm of d. Those that we lack share one.
func algorithmOf(d payloadDigest) uint8 {
	if !d.known {
		return uint8(min(len(d.sum), 1))
	}
	return uint8(len(d.sum))
}

func newRow(at source.Place, length int64, target string, date time.Time, d payloadDigest) row {
	r := row{offset: at.Offset, skip: at.Skip, date: noDate, uri: hashOf(target)}
	r.digest, r.algorithm = hashOf(d.sum), algorithmOf(d)
	if length > 0 && length <= math.MaxUint32 {
		r.length = uint32(length)
	}
	if !date.IsZero() {
		r.date = date.UnixMicro()
	}
	return r
}

func (t *table) add(r row, in tableFile) {
	if t.number == nil {
		t.number = map[tableFile]uint32{}
	}
	number, ok := t.number[in]
	if !ok {
		number = uint32(len(t.files))
		t.number[in], t.files = number, append(t.files, in)
	}
	r.file = number
	chunk := t.size / chunkRows
	if chunk == len(t.chunks) {
		t.chunks = append(t.chunks, make([]row, 0, min(t.size, chunkRows)))
	}
	t.chunks[chunk] = append(t.chunks[chunk][:t.size%chunkRows], r)
	t.size++
}

// row returns the row whose number is in the low half of key.
func (t *table) row(key uint64) *row {
	n := uint32(key)
	return &t.chunks[n/chunkRows][n%chunkRows]
}

// entry describes a row, whose URI is taken to be the one given.
func (t *table) entry(r *row, target string) Entry {
	in := t.files[r.file]
	e := Entry{Length: int64(r.length), URI: target, Revisit: r.revisit, Index: in.index}
	e.Place = source.Place{File: in.file, Offset: r.offset, Skip: r.skip}
	if r.date != noDate {
		e.Date = time.UnixMicro(r.date)
	}
	return e
}

func (t *table) seal() {
	t.byID = t.order(func(r *row) uint32 { return r.id }, nil)
	t.byURI = t.order(func(r *row) uint32 { return r.uri }, func(a, b *row) int { return cmp.Compare(a.date, b.date) })
	t.algorithms = map[uint8]bool{}
	digestOfPayload := func(r *row) uint32 {
		if r.revisit {
			return 0
		}
		t.algorithms[r.algorithm] = true
		return r.digest
	}
	t.byDigest = t.order(digestOfPayload, t.comparePlaces)
	t.byBoth = t.order(func(r *row) uint32 { return combine(digestOfPayload(r), r.uri) }, t.comparePlaces)
	t.number = nil
}

// comparePlaces puts the lines of an index in the order of a scan, so that both give the same of two equal originals.
func (t *table) comparePlaces(a, b *row) int {
	in, other := t.files[a.file], t.files[b.file]
	if in.index == "" {
		return 0
	}
	return cmp.Or(strings.Compare(in.file.Name, other.file.Name), cmp.Compare(a.offset, b.offset))
}

func combine(digest, uri uint32) uint32 {
	if digest == 0 {
		return 0
	}
	return max(digest^uri, 1)
}

// An order is sorted keys, each of which is a hash followed by the number of a row.
type order []uint64

// order sorts the rows by a hash, then by compare if that is not nil, and then as they were added.
func (t *table) order(hash func(*row) uint32, compare func(a, b *row) int) order {
	keys := make(order, 0, t.size)
	for n := range uint64(t.size) {
		if h := hash(t.row(n)); h != 0 {
			keys = append(keys, uint64(h)<<32|n)
		}
	}
	slices.Sort(keys)
	for start, end := 0, 0; compare != nil && start < len(keys); start = end {
		for end < len(keys) && keys[end]>>32 == keys[start]>>32 {
			end++
		}
		slices.SortStableFunc(keys[start:end], func(a, b uint64) int { return compare(t.row(a), t.row(b)) })
	}
	return keys
}

// run returns the keys that have a hash.
func (o order) run(hash uint32) order {
	return o.from(func(key uint64) bool { return uint32(key>>32) >= hash }).
		before(func(key uint64) bool { return uint32(key>>32) > hash })
}

// from and before split o at the first key that is reached. All later ones must be, too.
func (o order) from(reached func(key uint64) bool) order { return o[len(o.before(reached)):] }

func (o order) before(reached func(key uint64) bool) order {
	return o[:sort.Search(len(o), func(i int) bool { return reached(o[i]) })]
}

// dated returns the keys of the rows of a URI from one microsecond up to, but not including, another.
func (t *table) dated(target string, from, to int64) order {
	return t.datedIn(t.byURI, target, from, to)
}

// noAlgorithm is that of no row.
const noAlgorithm = math.MaxUint8

// payloadsWithout returns the part of byURI that has payloads, less those with a digest of that algorithm.
func (t *table) payloadsWithout(algorithm uint8) order {
	keys, ok := t.unhashed.load(algorithm)
	if !ok {
		for _, key := range t.byURI {
			if r := t.row(key); !r.revisit && r.algorithm != algorithm {
				keys = append(keys, key)
			}
		}
		t.unhashed.keep(algorithm, keys)
	}
	return keys
}

func (t *table) datedIn(byURI order, target string, from, to int64) order {
	return byURI.run(hashOf(target)).
		from(func(key uint64) bool { return t.row(key).date >= from }).
		before(func(key uint64) bool { return t.row(key).date >= to })
}

// withDigest returns the keys of the rows that have a digest: of one URI, or of any if that is "".
func (t *table) withDigest(d payloadDigest, target string) order {
	if target == "" {
		return t.byDigest.run(hashOf(d.sum))
	}
	return t.byBoth.run(combine(hashOf(d.sum), hashOf(target)))
}
