package convert

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/go-filesystems/warc/internal/dedupe"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/source"
)

// duplicates finds the records whose payload another record has.
//
// Each payload has one row, which describes the best original so far. The rows
// are in a temporary file, and memory holds only the first bytes of their keys.
// A payload that shares those with an earlier one, and is another, is left alone.
type duplicates struct {
	rows     spool.Buffer
	w        *bufio.Writer // to rows
	offsets  map[key]int64 // in rows, by the start of the payload's key
	repeated keySet        // the payloads that came more than once

	candidates   list[candidate]
	replacements []replacement // by place; they take the place of all the above but rows
}

// A candidate is a record that could become a revisit.
type candidate struct {
	Place, ID, Payload key
	Room               int64 // see dedupe.Payload.Room
	File               int32
}

// A replacement says that the record with a place and an ID becomes a revisit.
// The place alone would not do, since the records of an ARC conversion share theirs.
type replacement struct {
	place, id key
	row       int64
}

// A row is a payload and its original.
type row struct {
	key  dedupe.Key
	rank int64 // the lowest wins: the date, or one of the ranks below
	dedupe.Original
}

const (
	rankElsewhere = math.MinInt64 // it is among the Collection's originals
	rankUndated   = math.MaxInt64 - 1
	rankUnfit     = math.MaxInt64 // no record of the payload can be an original yet
)

func newDuplicates() *duplicates {
	d := &duplicates{offsets: map[key]int64{}}
	d.w = bufio.NewWriterSize(&d.rows, 64<<10)
	return d
}

func (d *duplicates) close() {
	d.rows.Reset()
	d.candidates.close()
}

func startOf(k dedupe.Key) key { return key(binary.LittleEndian.Uint64(k[:])) }

// examinePayload hashes the payload of rec. If a streamed block has been read already, it opens the record again.
func (j *job) examinePayload(rec *source.Record, hasBeenRead bool) (*dedupe.Payload, error) {
	_, inMemory := rec.Bytes()
	if inMemory || !hasBeenRead || !dedupe.Qualifies(rec.Record) {
		return dedupe.Examine(withBlock(rec))
	}
	if rec.ARC {
		return nil, nil // it would not be the converted record
	}
	again, err := j.src.Open(j.ctx, rec.Place(), 0)
	if err != nil {
		return nil, err
	}
	defer again.Close()
	return dedupe.Examine(withBlock(again))
}

// addOriginals adds the payloads of the archives that are there only to be referred to.
func (j *job) addOriginals(d *duplicates) error {
	files := slices.Clone(j.Collection.Originals)
	if index := j.Collection.OriginalsIndex; index != nil {
		indexed, err := index.Archives(j.ctx)
		if err != nil {
			return err
		}
		files = append(files, indexed...)
	}
	// An input may lose the record that would be referred to.
	inputs := &source.Source{Files: j.src.Files}
	names := map[string]bool{}
	for _, f := range inputs.Files {
		names[f.Name] = true
	}
	files = slices.DeleteFunc(files, func(f *source.File) bool {
		return names[f.Name] || inputs.NotInput(outermost(f).Name) != nil
	})

	pass := j.quietPass(files)
	pass.All, pass.Headers, pass.ARC = true, false, nil
	examine := func(rec *source.Record) (f finding, err error) {
		f.record = rec
		f.payload, err = j.examinePayload(rec, false)
		return f, err
	}
	return source.Run(j.ctx, pass, examine, func(f finding) error {
		if f.payload == nil {
			return nil
		}
		_, err := d.offer(f.record, f.payload, rankElsewhere)
		return err
	})
}

// add takes a selected record. If file is nil, the record stays as it is in any case.
func (d *duplicates) add(rec *source.Record, p *dedupe.Payload, file *tally) error {
	rank := int64(rankUndated)
	if date, err := rec.Date(); err == nil {
		rank = date.UnixMicro()
	}
	hasRow, err := d.offer(rec, p, rank)
	if err != nil || !hasRow || file == nil {
		return err
	}
	return d.candidates.add(candidate{
		Place: keyOf(rec.Place()), ID: keyOf(rec.RecordID()),
		Payload: startOf(p.Key), Room: p.Room(rec.Record), File: file.number,
	})
}

// offer makes rec the original of its payload, unless there is a better one.
func (d *duplicates) offer(rec *source.Record, p *dedupe.Payload, rank int64) (hasRow bool, _ error) {
	original, fit := p.Original(rec.Record)
	if !fit {
		rank = rankUnfit
	}
	if offset, known := d.offsets[startOf(p.Key)]; known {
		best, err := d.read(offset)
		if err != nil || best.key != p.Key {
			return false, err
		}
		d.repeated = append(d.repeated, startOf(p.Key))
		if best.rank <= rank {
			return true, nil
		}
	}
	return true, d.write(row{key: p.Key, rank: rank, Original: original})
}

// A stored row is its key, its rank, the size of its text, and that text: the Original's fields as lines.
const rowHead = len(dedupe.Key{}) + 8 + 4

func (d *duplicates) write(r row) error {
	text := strings.Join([]string{r.ID, r.URI, r.Date, r.Digest}, "\n")
	b := append(make([]byte, 0, rowHead+len(text)), r.key[:]...)
	b = binary.LittleEndian.AppendUint64(b, uint64(r.rank))
	b = binary.LittleEndian.AppendUint32(b, uint32(len(text)))
	d.offsets[startOf(r.key)] = d.rows.Size() + int64(d.w.Buffered())
	_, err := d.w.Write(append(b, text...))
	return err
}

// read returns the row at an offset. After settle, it may be called on any goroutine.
func (d *duplicates) read(offset int64) (r row, _ error) {
	if err := d.w.Flush(); err != nil {
		return r, err
	}
	const usualSize = 512
	rows := bufio.NewReaderSize(io.NewSectionReader(d.rows.Reader(), offset, math.MaxInt64), usualSize)
	var head [rowHead]byte
	if _, err := io.ReadFull(rows, head[:]); err != nil {
		return r, err
	}
	numbers := head[copy(r.key[:], head[:]):]
	r.rank = int64(binary.LittleEndian.Uint64(numbers))
	text := make([]byte, binary.LittleEndian.Uint32(numbers[8:]))
	if _, err := io.ReadFull(rows, text); err != nil {
		return r, err
	}
	fields := strings.SplitN(string(text), "\n", 4)
	r.Original = dedupe.Original{ID: fields[0], URI: fields[1], Date: fields[2], Digest: fields[3]}
	return r, nil
}

// settle decides which candidates become revisits. Those that a revisit needs
// stay whole, since replay tools do not follow one revisit to another.
func (d *duplicates) settle(needed keySet, files []tally) error {
	slices.Sort(d.repeated)
	d.replacements = make([]replacement, 0, len(d.repeated))
	err := d.candidates.each(func(c candidate) error {
		if !d.repeated.has(c.Payload) || needed.has(c.Place) {
			return nil
		}
		best, err := d.read(d.offsets[c.Payload])
		if err != nil {
			return err
		}
		isOriginal := keyOf(best.ID) == c.ID // or a copy of it, which would refer to itself
		if best.rank != rankUnfit && !isOriginal && best.Size() < c.Room {
			d.replacements = append(d.replacements, replacement{place: c.Place, id: c.ID, row: d.offsets[c.Payload]})
			files[c.File].changed = true
		}
		return nil
	})
	slices.SortFunc(d.replacements, func(a, b replacement) int { return cmp.Compare(a.place, b.place) })
	d.offsets, d.repeated = nil, nil
	return err
}

// originalOf returns the original that rec is to refer to, if it becomes a revisit.
func (d *duplicates) originalOf(rec *source.Record) (_ dedupe.Original, ok bool, _ error) {
	i, found := slices.BinarySearchFunc(d.replacements, keyOf(rec.Place()), func(r replacement, place key) int {
		return cmp.Compare(r.place, place)
	})
	if !found || d.replacements[i].id != keyOf(rec.RecordID()) {
		return dedupe.Original{}, false, nil
	}
	best, err := d.read(d.replacements[i].row)
	return best.Original, err == nil, err
}

// deduplicatedEntry returns the entry of rec as a revisit of an original.
func (j *job) deduplicatedEntry(rec *source.Record, of dedupe.Original, packer Packer) (*entry, error) {
	m, err := rec.HTTP()
	if err != nil {
		return nil, err
	}
	full, err := j.copyEntry(rec, packer)
	if err != nil {
		return nil, err
	}
	revisit := dedupe.Revisit(rec.Record, m.Head, of)
	e := &entry{record: rec, header: revisit, change: deduplicated, original: of.ID, replaced: full.write}
	e.write, err = packNow(rec, packer, func(w io.Writer) error { return dedupe.Write(w, revisit) })
	return e, err
}
