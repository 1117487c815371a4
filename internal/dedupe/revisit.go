package dedupe

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
)

// An Original is what a revisit says of the record that holds its payload.
type Original struct{ ID, URI, Date, Digest string }

// OriginalOf takes the fields of a record on trust.
func OriginalOf(h warc.Header) Original {
	rec := warc.Record{Header: h}
	return Original{rec.RecordID(), rec.TargetURI(), h.Get(warc.HeaderDate), h.Get(warc.HeaderPayloadDigest)}
}

// Original describes rec, which holds p, for later revisits. A record whose
// digest field is wrong cannot be an original, since that field leads to it.
func (p *Payload) Original(rec *warc.Record) (_ Original, ok bool) {
	o := OriginalOf(rec.Header)
	o.Digest = p.digest
	return o, p.digest != ""
}

// Replace returns the revisit to store in place of rec, which holds p, given an
// original with the same Key. It returns nil if rec should stay as it is.
func (p *Payload) Replace(rec *warc.Record, of Original) *warc.Record {
	if rec.RecordID() == of.ID {
		return nil // a copy of the original would refer to itself
	}
	revisit := Revisit(rec, p.Head, of)
	if fieldsSize(revisit.Header)-fieldsSize(rec.Header) >= p.Size {
		return nil
	}
	return revisit
}

func fieldsSize(h warc.Header) (size int64) {
	for _, f := range h {
		size += int64(len(f.Name) + len(": ") + len(f.Value) + len("\r\n"))
	}
	return size
}

// Revisit returns rec as a revisit, without asking whether it should be one.
// Its block is head, the HTTP header of rec. It keeps its ID, date and links.
func Revisit(rec *warc.Record, head string, of Original) *warc.Record {
	profile := "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
	if rec.Version == warc.Version10 {
		profile = "http://netpreserve.org/warc/1.0/revisit/identical-payload-digest"
	}
	revisit := &warc.Record{Version: rec.Version, Header: rec.Header.Clone(), Block: []byte(head)}
	h := &revisit.Header
	h.Set(warc.HeaderType, warc.TypeRevisit)
	h.Set(warc.HeaderContentLength, strconv.Itoa(len(head)))
	if old := h.Get(warc.HeaderBlockDigest); old != "" {
		sum := hasherFor(old)
		sum.Write(revisit.Block)
		h.Set(warc.HeaderBlockDigest, spellLike(old, sum.Digest()))
	}
	h.Set(warc.HeaderPayloadDigest, of.Digest)
	h.Set(warc.HeaderTruncated, "length") // §6.7.2
	h.Set(warc.HeaderProfile, profile)
	h.Set(warc.HeaderRefersTo, of.ID)
	h.Set(warc.HeaderRefersToTargetURI, of.URI)
	h.Set(warc.HeaderRefersToDate, of.Date)
	return revisit
}

// hasherFor returns a Hasher for the algorithm that a field names, or else for SHA-1.
func hasherFor(field string) digest.Hasher {
	if d, err := digest.Parse(field); err == nil {
		return d.Hasher()
	}
	return digest.New()
}

// spellLike writes d in hex if the field is in hex, so that a record made whole again has its old field.
func spellLike(field string, d digest.Digest) string {
	label, value, _ := strings.Cut(field, ":")
	if old, err := digest.Parse(field); err == nil && value == hex.EncodeToString(old.Sum) {
		return label + ":" + hex.EncodeToString(d.Sum)
	}
	return d.String()
}
