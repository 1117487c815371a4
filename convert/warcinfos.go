package convert

import (
	"crypto/sha256"
	"io"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/source"
)

// warcinfos holds the warcinfo records of a split archive as they are stored, so that each piece can have copies.
// They are known by number. The copies in the pieces of an earlier split have one number.
type warcinfos struct {
	stored spool.Buffer
	ends   []int64 // of each, in stored
	byID   map[key]int
	bySum  map[[sha256.Size]byte]int

	last     int
	lastFile *source.File
}

const noWarcinfo = -1

// add takes a warcinfo from an input, and returns its number.
func (w *warcinfos) add(rec *warc.Record, from *source.File, write content) (number int, _ error) {
	if w.byID == nil {
		w.byID, w.bySum = map[key]int{}, map[[sha256.Size]byte]int{}
	}
	start, hash := w.stored.Size(), sha256.New()
	if err := write(io.MultiWriter(&w.stored, hash)); err != nil {
		return 0, err
	}
	sum := [sha256.Size]byte(hash.Sum(nil))
	number, isCopy := w.bySum[sum]
	if isCopy {
		w.stored.Truncate(start)
	} else {
		number = len(w.ends)
		w.bySum[sum] = number
		w.ends = append(w.ends, w.stored.Size())
	}
	w.byID[keyOf(rec.RecordID())] = number
	w.last, w.lastFile = number, from
	return number, nil
}

// of returns the warcinfo that a record names, or else the last one before it in its input (§6.2).
func (w *warcinfos) of(rec *warc.Record, from *source.File) int {
	if id := rec.Header.Get(warc.HeaderWarcinfoID); id != "" {
		named := warc.Record{Header: warc.Header{{Name: warc.HeaderRecordID, Value: id}}} // it knows about brackets
		if number, ok := w.byID[keyOf(named.RecordID())]; ok {
			return number
		}
	}
	if len(w.ends) == 0 || w.lastFile != from {
		return noWarcinfo
	}
	return w.last
}

func (w *warcinfos) size(number int) int64 {
	if number == 0 {
		return w.ends[0]
	}
	return w.ends[number] - w.ends[number-1]
}

func (w *warcinfos) writeTo(out io.Writer, number int) error {
	size := w.size(number)
	_, err := io.CopyN(out, io.NewSectionReader(w.stored.Reader(), w.ends[number]-size, size), size)
	return err
}

func (w *warcinfos) close() { w.stored.Reset() }
