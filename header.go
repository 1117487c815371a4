package warc

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc/internal/syntax"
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

// maxHeader is the most bytes that a stored header may have.
const maxHeader = 1 << 20

// ParseHeader parses the header that b starts with, as a Reader with these
// settings would, and returns it with its stored size, blank line included.
// Content-Length is not judged: it may be missing, repeated or no number.
// If b ends first, the error matches io.ErrUnexpectedEOF.
func (o Options) ParseHeader(b []byte) (rec *Record, size int, err error) {
	deviate := func(f *fault) error { return o.deviate(f, Position{}) }
	rec, size, err = cutHeader(b, deviate)
	if err != nil {
		return nil, 0, locate(err, Position{})
	}
	others := rec.Header.Clone()
	others.Del(HeaderContentLength)
	if _, err := checkFields(others, deviate); err != nil {
		return nil, 0, locate(err, Position{})
	}
	return rec, size, nil
}

// cutHeader parses the lines that b starts with, up to the first blank one.
func cutHeader(b []byte, deviate judge) (rec *Record, size int, err error) {
	if len(b) > 0 && !syntax.MayStartRecord(b) {
		return nil, 0, noRecord(b)
	}
	lineEnds := make([]int, 0, 32)
	for line := range bytes.Lines(b[:min(len(b), maxHeader)]) {
		text, whole := bytes.CutSuffix(line, []byte("\n"))
		if !whole {
			break
		}
		text = syntax.TrimCR(text)
		if size == 0 {
			if err := checkVersion(string(text), deviate); err != nil {
				return nil, 0, err
			}
		}
		size += len(line)
		lineEnds = append(lineEnds, size)
		if len(text) == 0 {
			rec, err = parseHeader(string(b[:size]), lineEnds, deviate)
			return rec, size, err
		}
	}
	if len(b) >= maxHeader {
		return nil, 0, errLargeHeader
	}
	return nil, 0, io.ErrUnexpectedEOF
}

// parseHeader parses the lines of a header, of which only the last is blank.
// The fields are slices of text, so a header costs one string.
func parseHeader(text string, lineEnds []int, deviate judge) (*Record, error) {
	rec := &Record{Header: make(Header, 0, len(lineEnds)-2)}
	var continued []string // the further lines of the last value
	start, oddEnding := 0, ""
	for n, end := range lineEnds {
		line := syntax.TrimCR(text[start : end-1])
		if ending := text[start+len(line) : end]; ending != syntax.CRLF && oddEnding == "" {
			oddEnding = ending
		}
		start = end
		if n == 0 {
			rec.Version = strings.ToUpper(line)
			continue
		}

		name, value, isField := syntax.CutField(line)
		if !isField && line != "" {
			if err := checkContinuation(line, len(rec.Header) > 0, deviate); err != nil {
				return nil, err
			}
			continued = append(continued, syntax.TrimSpace(line))
			continue
		}
		if len(continued) > 0 {
			last := &rec.Header[len(rec.Header)-1]
			last.Value = syntax.TrimSpace(last.Value + " " + strings.Join(continued, " "))
			continued = nil
		}
		if isField {
			rec.Header = append(rec.Header, Field{name, value})
		}
	}
	if oddEnding != "" {
		return rec, deviate(deviationf(LineEnding, "header line ends in %s, not CRLF", syntax.Quote(oddEnding)))
	}
	return rec, nil
}

// checkContinuation decides whether a line that is not a field may join the value before it.
func checkContinuation(line string, afterField bool, deviate judge) error {
	if afterField && (line[0] == ' ' || line[0] == '\t') {
		return nil
	}
	problem := "has no colon"
	if strings.Contains(line, ":") {
		problem = "has a name that is not a token"
	}
	if !afterField || endsInVersion(line) {
		return syntaxf("header line %s %s", syntax.Quote(line), problem)
	}
	return deviate(deviationf(BrokenLine, "header line %s %s", syntax.Quote(line), problem))
}

func checkVersion(version string, deviate judge) error {
	switch version {
	case Version10, Version11:
		return nil
	case "WARC/0.17", "WARC/0.18":
		return deviate(deviationf(OldVersion, "version is %s, not 1.0 or 1.1", version))
	}
	if upper := strings.ToUpper(version); upper != version && checkVersion(upper, tolerate) == nil {
		if err := deviate(deviationf(VersionCase, "version %s is not in upper case", version)); err != nil {
			return err
		}
		return checkVersion(upper, deviate)
	}
	return syntaxf("version %s is not WARC/1.0 or WARC/1.1", syntax.Quote(version))
}

// endsInVersion reports whether text runs into the first line of another record.
func endsInVersion(text string) bool {
	i := strings.LastIndex(text, syntax.Magic)
	return i >= 0 && checkVersion(text[i:], tolerate) == nil
}

// checkFields checks the mandatory fields, for Reader and Writer alike.
// It returns Content-Length, or -1 if there is none.
func checkFields(h Header, deviate judge) (size int64, err error) {
	size = -1
	var typ, date, id string
	mandatory := 0                     // how many lines hold one of those three
	for i := len(h) - 1; i >= 0; i-- { // backwards, so that the first of a repeated field counts
		switch f := &h[i]; {
		case f.is(HeaderContentLength):
			n, err := strconv.ParseUint(f.Value, 10, 63)
			if err != nil {
				return 0, syntaxf("Content-Length %s is not a decimal count", syntax.Quote(f.Value))
			}
			if size >= 0 {
				return 0, syntaxf("Content-Length is repeated")
			}
			size = int64(n)
		case f.is(HeaderType):
			typ = f.Value
			mandatory++
		case f.is(HeaderDate):
			date = f.Value
			mandatory++
		case f.is(HeaderRecordID):
			id = f.Value
			mandatory++
		}
	}

	switch {
	case mandatory > 3 && slices.ContainsFunc(h, func(f Field) bool { return endsInVersion(f.Value) }):
		return 0, syntaxf("header is cut short, and another record starts inside it")
	case typ == "":
		return 0, syntaxf("WARC-Type is missing")
	case date == "":
		return 0, syntaxf("WARC-Date is missing")
	}
	if _, ok := syntax.ParseDate(date); !ok {
		if err := deviate(deviationf(OddDate, "WARC-Date %s is not a UTC timestamp", syntax.Quote(date))); err != nil {
			return 0, err
		}
	}
	return size, checkRecordID(id, deviate)
}

func checkRecordID(id string, deviate judge) error {
	if id == "" {
		return deviate(deviationf(OddRecordID, "WARC-Record-ID is missing"))
	}
	if uri, bracketed := syntax.CutBrackets(id); !bracketed || uri == "" {
		return deviate(deviationf(OddRecordID, "WARC-Record-ID %s is not a URI in angle brackets", syntax.Quote(id)))
	}
	return nil
}
