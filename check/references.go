package check

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/recordid"
)

// An idKey is a UUID, or the hash of any other record ID.
type idKey [16]byte

// An id is a record ID in little room. Nearly all are UUIDs, which need no text.
type id struct {
	key  idKey
	text *string
}

func newID(text string) id {
	if key, ok := recordid.Parse(text); ok {
		return id{key: key}
	}
	sum := sha256.Sum256([]byte(text))
	kept := strings.Clone(text[:min(len(text), maxShown)]) // not the whole header that it is a slice of
	return id{key: idKey(sum[:16]), text: &kept}
}

func (i id) String() string {
	if i.text != nil {
		return *i.text
	}
	return recordid.Format(i.key)
}

// An owner is the record that has an ID.
type owner struct {
	offset      int64
	file        uint32
	fingerprint uint32
}

var referenceFields = [...]string{
	warc.HeaderConcurrentTo, warc.HeaderRefersTo, warc.HeaderWarcinfoID, warc.HeaderSegmentOriginID,
}

// A reference is a field that names another record.
type reference struct {
	from, to id
	offset   int64
	field    uint8 // in referenceFields
}

// link adds a record of the current file to what is known of the collection.
func (c *checker) link(x *inspection) {
	f := c.current
	if isCopy := c.claimID(x); isCopy {
		return // the first stands for both
	}
	for _, ref := range x.references {
		if !c.resolves(ref) {
			f.references = append(f.references, ref)
		}
	}
	c.addPayload(x)
	if x.rec.Header.Has(warc.HeaderSegmentNumber) {
		c.series.add(f, x)
	}
	if len(f.references)+len(f.revisits) > f.sweepAt {
		c.sweep(f)
	}
}

// claimID notes who has a record's ID, and reports whether the record is a copy of one in another file.
func (c *checker) claimID(x *inspection) (isCopy bool) {
	if x.recordID == "" || x.rec.ARC { // the ID of an ARC record is our own making
		return false
	}
	this := owner{offset: x.at.Offset, file: c.current.number, fingerprint: x.fingerprint}
	other, taken := c.ids[x.id.key]
	isCopy = taken && other.file != this.file && other.fingerprint == this.fingerprint
	if !taken || isCopy {
		c.ids[x.id.key] = this
		return isCopy
	}
	rule := duplicateID
	if strings.HasPrefix(x.rec.TargetURI(), "metadata://gnu.org/software/wget/") {
		rule = duplicateWgetID
	}
	if other.file == this.file {
		x.add(rule, "", x.recordID, "the record at offset %d has the same ID", other.offset)
	} else {
		x.add(rule, "", x.recordID, "a different record, at offset %d of %s, has the same ID",
			other.offset, c.files[other.file])
	}
	return false
}

func (c *checker) resolves(ref reference) bool {
	_, ok := c.ids[ref.to.key]
	return ok
}

// sweep forgets what f was waiting for and has since been seen.
func (c *checker) sweep(f *file) {
	f.references = slices.Clone(slices.DeleteFunc(f.references, c.resolves))
	f.revisits = slices.Clone(slices.DeleteFunc(f.revisits, c.hasPayload))
	f.sweepAt = 2*(len(f.references)+len(f.revisits)) + 1000 // so that sweeping takes linear time
}

// judgeReferences reports those that the whole collection has not resolved.
func (c *checker) judgeReferences() {
	where := "this file"
	if len(c.files) > 1 {
		where = "any of the files"
	}
	for _, f := range c.files {
		c.sweep(f)
		for _, ref := range f.references {
			field := referenceFields[ref.field]
			finding := danglingTarget.Finding("%s names %q, which is not in %s", field, ref.to, where)
			finding.Offset, finding.RecordID, finding.Actual = ref.offset, ref.from.String(), ref.to.String()
			c.report(f, finding)
		}
		f.references = nil
	}
}
