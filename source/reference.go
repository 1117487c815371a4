package source

import (
	"cmp"
	"hash/maphash"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
)

// A Reference is what a revisit can say of its original. Any field may be empty.
type Reference struct {
	ID, URI    string
	Date       int64 // in Unix seconds
	Nanosecond int
	Digest     string // of the payload, as digest.Digest writes it
}

// ReferenceOf returns what a revisit says of its original, or what one could
// say of a response or resource. For any other record it is empty.
func ReferenceOf(rec *warc.Record) (r Reference) {
	h := rec.Header
	switch rec.Type() {
	case warc.TypeResponse, warc.TypeResource:
	case warc.TypeRevisit:
		rec = &warc.Record{Header: warc.Header{
			{Name: warc.HeaderRecordID, Value: h.Get(warc.HeaderRefersTo)},
			{Name: warc.HeaderTargetURI, Value: cmp.Or(h.Get(warc.HeaderRefersToTargetURI), h.Get(warc.HeaderTargetURI))},
			{Name: warc.HeaderDate, Value: h.Get(warc.HeaderRefersToDate)},
		}}
	default:
		return r
	}
	r.ID, r.URI = rec.RecordID(), rec.TargetURI()
	if date, err := rec.Date(); err == nil {
		r.Date, r.Nanosecond = date.Unix(), date.Nanosecond()
	}
	// Some crawlers give a 304 the digest of its own empty body, which says nothing of the original.
	if d, err := digest.Parse(h.Get(warc.HeaderPayloadDigest)); err == nil && (!isNotModified(h) || !d.Equal(d.Hasher().Digest())) {
		r.Digest = d.String()
	}
	return r
}

func isNotModified(h warc.Header) bool {
	return strings.Contains(h.Get(warc.HeaderProfile), "server-not-modified")
}

// Clues returns the parts of r that are each enough to find an original, best first.
func (r Reference) Clues() (clues []Reference) {
	if r.ID != "" {
		clues = append(clues, Reference{ID: r.ID})
	}
	if r.Date != 0 {
		const anyFraction = -1 // an index, and some revisits, leave it out
		clues = append(clues, Reference{URI: r.URI, Date: r.Date, Nanosecond: r.Nanosecond}, Reference{URI: r.URI, Date: r.Date, Nanosecond: anyFraction})
	}
	if r.Digest != "" {
		clues = append(clues, Reference{URI: r.URI, Digest: r.Digest}, Reference{Digest: r.Digest})
	}
	return clues
}

var seed = maphash.MakeSeed()

// Key stands for r in a table, within one run of the program.
func (r Reference) Key() uint64 { return maphash.Comparable(seed, r) }
