package check

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/recordid"
)

// An id is a record ID in little room. Nearly all are UUIDs, which need no text.
type id struct {
	key  [16]byte
	text *string
}

func newID(text string) id {
	if key, ok := recordid.Parse(text); ok {
		return id{key: key}
	}
	sum := sha256.Sum256([]byte(text))
	kept := string([]byte(text)) // not the whole header that it is a slice of
	return id{[16]byte(sum[:16]), &kept}
}

func (i id) String() string {
	if i.text != nil {
		return *i.text
	}
	return recordid.Format(i.key)
}

var referenceFields = [...]string{warc.HeaderConcurrentTo, warc.HeaderRefersTo, warc.HeaderWarcinfoID, warc.HeaderSegmentOriginID}

// A reference is a field that names a record which has not been seen.
type reference struct {
	from, to id
	offset   int64
	field    uint8
}

// A series is a segmented record so far.
type series struct{ number, size int64 }

// links holds what the rules about several records must remember of a file.
type links struct {
	offsets map[[16]byte]int64
	open    []reference
	sweepAt int
	series  map[string]*series
}

func (l *links) add(x *inspection) {
	if first, ok := l.offsets[x.id.key]; ok && x.rec.RecordID() != "" {
		rule := duplicateID
		if strings.HasPrefix(x.rec.TargetURI(), "metadata://gnu.org/software/wget/") {
			rule = duplicateWgetID
		}
		x.add(rule, "", x.rec.RecordID(), "the record at offset %d has the same ID", first)
	} else {
		l.offsets[x.id.key] = x.at.Offset
	}
	for _, ref := range x.references {
		if !l.resolves(ref) {
			l.open = append(l.open, ref)
		}
	}
	if len(l.open) > l.sweepAt {
		l.sweepAt = 2*len(l.dangling()) + 1000
	}
	if x.rec.Header.Has(warc.HeaderSegmentNumber) {
		l.addSegment(x)
	}
}

func (l *links) resolves(ref reference) bool {
	_, ok := l.offsets[ref.to.key]
	return ok
}

func (l *links) dangling() []reference {
	l.open = slices.DeleteFunc(l.open, l.resolves)
	return l.open
}

// addSegment follows a series as far as it is in this file.
func (l *links) addSegment(x *inspection) {
	h := x.rec.Header
	number, _ := strconv.ParseInt(h.Get(warc.HeaderSegmentNumber), 10, 64)
	if number == 1 {
		l.series[x.rec.RecordID()] = &series{1, x.at.Size}
		return
	}
	origin := h.Get(warc.HeaderSegmentOriginID)
	s := l.series[origin]
	if s == nil {
		return
	}
	s.number, s.size = s.number+1, s.size+x.at.Size
	switch total, err := strconv.ParseInt(h.Get(warc.HeaderSegmentTotalLength), 10, 64); {
	case number < s.number:
		x.add(segments, fmt.Sprint(s.number), fmt.Sprint(number), "segment %d comes after segment %d", number, s.number-1)
	case number > s.number: // those between may be in another file
	case err != nil:
		return
	case total != s.size:
		x.add(segments, fmt.Sprint(total), fmt.Sprint(s.size), "WARC-Segment-Total-Length is %d, but the segments have %d bytes", total, s.size)
	}
	delete(l.series, origin)
}
