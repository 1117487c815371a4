package capture

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
)

// A payloadDigest is a digest in a form that can be compared with ==. The zero value is none.
type payloadDigest struct {
	algorithm string
	sum       string // the bytes; for an algorithm that we lack, the text
	known     bool
}

func digestOf(rec *warc.Record) payloadDigest {
	return parseDigest(rec.Header.Get(warc.HeaderPayloadDigest))
}

func parseDigest(text string) payloadDigest {
	if d, err := digest.ParseAny(text); err == nil {
		return knownDigest(d)
	}
	label, value, _ := strings.Cut(text, ":")
	if value == "" {
		return payloadDigest{}
	}
	return payloadDigest{algorithm: strings.ToLower(label), sum: value}
}

func knownDigest(d digest.Digest) payloadDigest {
	return payloadDigest{algorithm: d.Algorithm, sum: string(d.Sum), known: true}
}

func (d payloadDigest) isSet() bool { return d.sum != "" }

// contradicts reports whether d and other cannot be digests of the same payload.
func (d payloadDigest) contradicts(other payloadDigest) bool {
	return d.algorithm == other.algorithm && d.sum != other.sum
}

func (d payloadDigest) hasher() digest.Hasher { return digest.Digest{Algorithm: d.algorithm}.Hasher() }

func (d payloadDigest) isOfNothing() bool {
	return d.known && digest.Digest{Algorithm: d.algorithm, Sum: []byte(d.sum)}.IsOfNothing()
}

// A reference is what a revisit says of its original. All but the URI may be unknown.
type reference struct {
	id     string
	uri    string
	date   time.Time
	digest payloadDigest

	notModified bool // the server said so, and no payload was compared
}

// ErrProfile is matched by the error for a revisit with a profile that is not in the standard.
var ErrProfile = errors.New("the revisit has an unknown profile")

func referenceOf(revisit *warc.Record) (reference, error) {
	h := revisit.Header
	// A Record knows the ways in which these fields are written.
	original := warc.Record{Header: warc.Header{
		{Name: warc.HeaderRecordID, Value: h.Get(warc.HeaderRefersTo)},
		{Name: warc.HeaderTargetURI, Value: h.Get(warc.HeaderRefersToTargetURI)},
		{Name: warc.HeaderDate, Value: h.Get(warc.HeaderRefersToDate)},
	}}
	ref := reference{
		id:     bareID(original.RecordID()),
		uri:    cmp.Or(original.TargetURI(), revisit.TargetURI()),
		digest: digestOf(revisit),
	}
	if h.Has(warc.HeaderRefersToDate) {
		ref.date, _ = original.Date() // one that cannot be read names nothing
	}
	profile := strings.Trim(h.Get(warc.HeaderProfile), "<>")
	ref.notModified = strings.HasSuffix(profile, "server-not-modified")
	if profile != "" && !ref.notModified && !strings.HasSuffix(profile, "identical-payload-digest") {
		return ref, fmt.Errorf("%w, %.200q", ErrProfile, profile) // §6.7.1
	}
	if ref.notModified && ref.digest.isOfNothing() {
		ref.digest = payloadDigest{} // it is that of the 304's own body
	}
	return ref, nil
}

// namesRecord reports whether r picks out one record, by more than its payload.
func (r reference) namesRecord() bool { return r.id != "" || !r.date.IsZero() }

func bareID(id string) string { return strings.Trim(id, "<>") }
