package warc

import (
	"slices"
	"strings"
)

// The fields that the standard defines.
const (
	HeaderRecordID              = "WARC-Record-ID"
	HeaderContentLength         = "Content-Length"
	HeaderDate                  = "WARC-Date"
	HeaderType                  = "WARC-Type"
	HeaderContentType           = "Content-Type"
	HeaderConcurrentTo          = "WARC-Concurrent-To"
	HeaderBlockDigest           = "WARC-Block-Digest"
	HeaderPayloadDigest         = "WARC-Payload-Digest"
	HeaderIPAddress             = "WARC-IP-Address"
	HeaderRefersTo              = "WARC-Refers-To"
	HeaderRefersToTargetURI     = "WARC-Refers-To-Target-URI"
	HeaderRefersToDate          = "WARC-Refers-To-Date"
	HeaderTargetURI             = "WARC-Target-URI"
	HeaderTruncated             = "WARC-Truncated"
	HeaderWarcinfoID            = "WARC-Warcinfo-ID"
	HeaderFilename              = "WARC-Filename"
	HeaderProfile               = "WARC-Profile"
	HeaderIdentifiedPayloadType = "WARC-Identified-Payload-Type"
	HeaderSegmentNumber         = "WARC-Segment-Number"
	HeaderSegmentOriginID       = "WARC-Segment-Origin-ID"
	HeaderSegmentTotalLength    = "WARC-Segment-Total-Length"
)

// A Field is one line of a header.
type Field struct{ Name, Value string }

// is compares names as the standard does, without regard to case.
func (f *Field) is(name string) bool { return len(f.Name) == len(name) && equalFold(f.Name, name) }

// equalFold takes names of one length. Most start alike, so it looks at their ends first.
func equalFold(a, b string) bool {
	return a == b || a[len(a)-1]|0x20 == b[len(b)-1]|0x20 && strings.EqualFold(a, b)
}

// A Header holds fields in file order, with repeats and spelling kept.
// Look-ups ignore case.
type Header []Field

func (h Header) index(name string) int {
	for i := range h {
		if h[i].is(name) {
			return i
		}
	}
	return -1
}

// Get returns the first value of the named field, or "".
func (h Header) Get(name string) string {
	if i := h.index(name); i >= 0 {
		return h[i].Value
	}
	return ""
}

// Values returns every value of the named field.
func (h Header) Values(name string) []string {
	var values []string
	for i := range h {
		if h[i].is(name) {
			values = append(values, h[i].Value)
		}
	}
	return values
}

// Has reports whether the field is present, even if empty.
func (h Header) Has(name string) bool { return h.index(name) >= 0 }

// Clone returns a copy that can be changed on its own.
func (h Header) Clone() Header { return slices.Clone(h) }

// Add appends a field.
func (h *Header) Add(name, value string) { *h = append(*h, Field{name, value}) }

// Set makes value the field's only value. A field that is present keeps its place.
func (h *Header) Set(name, value string) {
	i := h.index(name)
	if i < 0 {
		h.Add(name, value)
		return
	}
	(*h)[i].Value = value
	rest := (*h)[i+1:]
	rest.Del(name)
	*h = (*h)[:i+1+len(rest)]
}

// Del removes every field of that name.
func (h *Header) Del(name string) {
	*h = slices.DeleteFunc(*h, func(f Field) bool { return f.is(name) })
}
