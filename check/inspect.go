package check

import (
	"hash/maphash"
	"slices"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/source"
)

// An inspection is a worker's result for one record.
type inspection struct {
	rec      *source.Record
	recordID string
	typ      string
	at       warc.Position

	findings []Finding
	verified int // digests

	// For the rules about several records.
	id          id
	fingerprint uint32 // is the same for identical records
	references  []reference
	payload     payloadKey
	isHEAD      bool     // it is a request with that method
	unlessHEAD  *Finding // holds unless the record answers such a request
}

// seed is that of all the hashes which are only compared within one run.
var seed = maphash.MakeSeed()

// inspect applies the rules that need no other record. Its error is that of a damaged one.
func (c *checker) inspect(rec *source.Record) (*inspection, error) {
	x := &inspection{rec: rec, recordID: rec.RecordID(), typ: rec.Type(), at: rec.Position()}
	x.checkFields()
	blockHash, err := x.checkBlock(c.source.HTTPOptions())
	if err != nil {
		return nil, err
	}
	x.at = rec.Position()
	x.checkMembers()

	x.id = newID(x.recordID)
	x.fingerprint = uint32(maphash.Bytes(seed, rec.RawHeader()) ^ blockHash)
	x.payload = payloadKeyOf(rec)
	x.listReferences()
	return x, nil
}

// finding returns a finding about the record.
func (x *inspection) finding(rule *Rule, expected, actual, format string, args ...any) Finding {
	f := rule.Finding(format, args...)
	f.Offset, f.RecordID = x.at.Offset, x.recordID
	f.Expected, f.Actual = expected, actual
	return f
}

func (x *inspection) add(rule *Rule, expected, actual, format string, args ...any) {
	x.findings = append(x.findings, x.finding(rule, expected, actual, format, args...))
}

// checkMembers reports each member once, with the record that starts it.
func (x *inspection) checkMembers() {
	if x.at.Skip > 0 {
		return
	}
	isSplit := x.at.Members > 1 && x.rec.Compression() == "gzip" // a zstd record may take several frames
	if x.at.Shared || isSplit {
		x.add(sharedMember, "", "", "%s, so not every record can be reached by its offset", sharedMember.Summary)
	}
	if x.at.Unchecked {
		x.add(zstdChecksum, "", "", "%s, so damage to it could go unseen", zstdChecksum.Summary)
	}
}

func (x *inspection) listReferences() {
	for i, name := range referenceFields {
		// For a revisit, what counts is whether the original can be found.
		// Conversions, such as the text in a WET file, are kept apart from their sources on purpose.
		if name == warc.HeaderRefersTo && (x.typ == warc.TypeRevisit || x.typ == warc.TypeConversion) {
			continue
		}
		for _, value := range slices.Compact(x.rec.Header.Values(name)) {
			ref := reference{from: x.id, to: newID(value), offset: x.at.Offset, field: uint8(i)}
			x.references = append(x.references, ref)
		}
	}
}
