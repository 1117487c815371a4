package check

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
)

func (x *inspection) isTruncated() bool { return x.rec.Header.Has(warc.HeaderTruncated) }

// checkHTTP compares the HTTP header with the body.
func (x *inspection) checkHTTP(m *httpmsg.Message) {
	x.isHEAD = m.Method == http.MethodHead
	for _, name := range m.Misdescribed() {
		value := m.Header.Get(name)
		x.add(httpCoding, value, "", "%s is %.200q, but the body is stored decoded", name, value)
	}
	size := x.at.Size - int64(len(m.Head))
	if m.Chunked() || x.isTruncated() || !lengthDisagrees(m, size) {
		return
	}
	declared := m.Header.Get("Content-Length")
	f := x.finding(httpLength, declared, strconv.FormatInt(size, 10),
		"HTTP Content-Length is %.40q, but the body has %d bytes", declared, size)
	if isResponse := m.Method == ""; isResponse && size == 0 {
		x.unlessHEAD = &f
		return
	}
	x.findings = append(x.findings, f)
}

// lengthDisagrees reports whether the HTTP Content-Length is at odds with a body of the given size.
func lengthDisagrees(m *httpmsg.Message, size int64) bool {
	declared := m.Header.Get("Content-Length")
	if declared == "" {
		return false
	}
	isResponse := m.Method == ""
	if isResponse && size == 0 && m.Status != "200" {
		return false // A 304, say, gives the length of a body that it does not carry.
	}
	n, err := strconv.ParseInt(declared, 10, 64)
	return err != nil || n != size
}

// An exchange tells whether a response without its body is the answer to HEAD, which has none.
// Writers put a request just before its response or just after, so a finding waits for one record.
type exchange struct {
	previous *warc.Record
	wasHEAD  bool
	waiting  *Finding // about previous
}

// next takes a record, and returns the finding about the one before if that stands.
func (e *exchange) next(x *inspection) (findings []Finding) {
	rec := x.rec.Record
	answered := e.waiting != nil && x.isHEAD && belongTogether(e.previous, rec)
	if e.waiting != nil && !answered {
		findings = []Finding{*e.waiting}
	}
	e.waiting = x.unlessHEAD
	if e.waiting != nil && e.wasHEAD && belongTogether(e.previous, rec) {
		e.waiting = nil
	}
	e.previous, e.wasHEAD = rec, x.isHEAD && !answered
	return findings
}

// end returns the finding that waits, when no neighbour is to come.
func (e *exchange) end() (findings []Finding) {
	if e.waiting != nil {
		findings = []Finding{*e.waiting}
	}
	*e = exchange{}
	return findings
}

// belongTogether reports whether two neighbours are of one capture: by their links, or without any by their URI.
func belongTogether(a, b *warc.Record) bool {
	fromA, fromB := a.Header.Values(warc.HeaderConcurrentTo), b.Header.Values(warc.HeaderConcurrentTo)
	if len(fromA)+len(fromB) == 0 {
		return a.TargetURI() == b.TargetURI()
	}
	return slices.Contains(fromA, b.RecordID()) || slices.Contains(fromB, a.RecordID())
}
