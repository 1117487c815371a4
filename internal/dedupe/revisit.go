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
	isCopy := rec.RecordID() == of.ID // it would refer to itself
	if isCopy || of.Size() >= p.Room(rec) {
		return nil
	}
	return Revisit(rec, p.Head, of)
}

// Size returns the bytes that a revisit spends on naming o.
func (o Original) Size() int64 { return int64(len(o.ID) + len(o.URI) + len(o.Date) + len(o.Digest)) }

// Room returns the Size of an original below which rec, which holds p, is smaller as a revisit.
func (p *Payload) Room(rec *warc.Record) int64 {
	// The fields of a revisit, less their values and those that rec has already.
	const added = int64(len("WARC-Truncated: length\r\nWARC-Profile: " + profile11 + "\r\n" +
		"WARC-Refers-To: \r\nWARC-Refers-To-Target-URI: \r\nWARC-Refers-To-Date: \r\n"))
	if stated := rec.Header.Get(warc.HeaderPayloadDigest); stated != "" {
		return p.Size - added + int64(len(stated))
	}
	return p.Size - added - int64(len("WARC-Payload-Digest: \r\n"))
}

const (
	profile10 = "http://netpreserve.org/warc/1.0/revisit/identical-payload-digest"
	profile11 = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
)

// Revisit returns rec as a revisit, without asking whether it should be one.
// Its block is head, the HTTP header of rec. It keeps its ID, date and links.
func Revisit(rec *warc.Record, head string, of Original) *warc.Record {
	profile := profile11
	if rec.Version == warc.Version10 {
		profile = profile10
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
