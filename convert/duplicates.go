package convert

import (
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
	rows       spool.Buffer
	offsets    map[uint64]int64 // in rows, by the start of the key
	candidates []candidate      // once settled, only those that become revisits, by place
}

// A candidate is a record that could become a revisit.
type candidate struct {
	place, id key
	payload   uint64 // the start of its key
	room      int64  // see dedupe.Payload.Room
	file      *tally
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

func newDuplicates() *duplicates { return &duplicates{offsets: map[uint64]int64{}} }

func (d *duplicates) close() { d.rows.Reset() }

func startOf(k dedupe.Key) uint64 { return binary.LittleEndian.Uint64(k[:]) }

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
	if hasRow && file != nil {
		d.candidates = append(d.candidates, candidate{
			place: keyOf(rec.Place()), id: keyOf(rec.RecordID()),
			payload: startOf(p.Key), room: p.Room(rec.Record), file: file,
		})
	}
	return err
}

// offer makes rec the original of its payload, unless there is a better one.
func (d *duplicates) offer(rec *source.Record, p *dedupe.Payload, rank int64) (hasRow bool, _ error) {
	original, fit := p.Original(rec.Record)
	if !fit {
		rank = rankUnfit
	}
	if _, known := d.offsets[startOf(p.Key)]; known {
		best, err := d.read(startOf(p.Key))
		if err != nil || best.key != p.Key {
			return false, err
		}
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
	d.offsets[startOf(r.key)] = d.rows.Size()
	_, err := d.rows.Write(append(b, text...))
	return err
}

// read returns the row of a payload that has one. Once all are written, it may be called on any goroutine.
func (d *duplicates) read(payload uint64) (r row, _ error) {
	rows := io.NewSectionReader(d.rows.Reader(), d.offsets[payload], math.MaxInt64)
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
func (d *duplicates) settle(needed keySet) error {
	replaced := d.candidates[:0]
	for _, c := range d.candidates {
		best, err := d.read(c.payload)
		if err != nil {
			return err
		}
		isOriginal := keyOf(best.ID) == c.id // or a copy of it, which would refer to itself
		if best.rank != rankUnfit && !isOriginal && best.Size() < c.room && !needed.has(c.place) {
			replaced = append(replaced, c)
			c.file.changed = true
		}
	}
	slices.SortFunc(replaced, func(a, b candidate) int { return cmp.Compare(a.place, b.place) })
	d.candidates = replaced
	return nil
}

// originalOf returns the original that rec is to refer to, if it becomes a revisit.
func (d *duplicates) originalOf(rec *source.Record) (_ dedupe.Original, ok bool, _ error) {
	i, found := slices.BinarySearchFunc(d.candidates, keyOf(rec.Place()), func(c candidate, place key) int {
		return cmp.Compare(c.place, place)
	})
	if !found || d.candidates[i].id != keyOf(rec.RecordID()) { // the records of an ARC conversion share places
		return dedupe.Original{}, false, nil
	}
	best, err := d.read(d.candidates[i].payload)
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
