package warc

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxHeader = 1 << 20
	magic     = "WARC/"
	crlf      = "\r\n"
	trailer   = "\r\n\r\n"
)

// A judge decides on a deviation: it returns nil to let it pass.
type judge func(*fault) error

func refuse(f *fault) error { return f }
func tolerate(*fault) error { return nil }

// ParseHeader parses the header that b starts with, as a Reader with these
// settings would, and returns it with its stored size, blank line included.
// Content-Length is not judged: it may be missing, repeated or no number.
// If b ends first, the error matches io.ErrUnexpectedEOF.
func (o Options) ParseHeader(b []byte) (rec *Record, size int, err error) {
	deviate := func(f *fault) error { return o.deviate(f, Position{}) }
	rec, size, err = cutHeader(b, deviate)
	if err == nil {
		others := rec.Header.Clone()
		others.Del(HeaderContentLength)
		_, err = checkFields(others, deviate)
	}
	if err != nil {
		return nil, 0, locate(err, Position{})
	}
	return rec, size, nil
}

// cutHeader parses the lines that b starts with, up to the first blank one.
func cutHeader(b []byte, deviate judge) (rec *Record, size int, err error) {
	if len(b) > 0 && !mayStartRecord(b) {
		return nil, 0, noRecord(b)
	}
	lineEnds := make([]int, 0, 32)
	for line := range bytes.Lines(b[:min(len(b), maxHeader)]) {
		text, whole := bytes.CutSuffix(line, []byte("\n"))
		if !whole {
			break
		}
		text = trimCR(text)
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

func noRecord(found []byte) error {
	return syntaxf("found %s where a record should start", quote(found[:min(len(found), 24)]))
}

// parseHeader parses the lines of a header, of which only the last is blank.
// The fields are slices of text, so a header costs one string.
func parseHeader(text string, lineEnds []int, deviate judge) (*Record, error) {
	rec := &Record{Header: make(Header, 0, len(lineEnds)-2)}
	var pieces []string // of the last value, if it has several lines
	start, oddEnding := 0, ""
	for n, end := range lineEnds {
		line := trimCR(text[start : end-1])
		if ending := text[start+len(line) : end]; ending != crlf && oddEnding == "" {
			oddEnding = ending
		}
		if start = end; n == 0 {
			rec.Version = strings.ToUpper(line)
			continue
		}

		name, value, ok := cutField(line)
		if !ok && line != "" {
			if err := checkContinuation(line, len(rec.Header) > 0, deviate); err != nil {
				return nil, err
			}
			pieces = append(pieces, trimSpace(line))
			continue
		}
		if len(pieces) > 0 {
			last := &rec.Header[len(rec.Header)-1]
			last.Value, pieces = trimSpace(last.Value+" "+strings.Join(pieces, " ")), nil
		}
		if line == "" {
			break
		}
		rec.Header = append(rec.Header, Field{name, value})
	}
	if oddEnding != "" {
		return rec, deviate(deviationf(LineEnding, "header line ends in %s, not CRLF", quote(oddEnding)))
	}
	return rec, nil
}

// cutField splits a line that starts with a token and a colon.
func cutField(line string) (name, value string, ok bool) {
	i := tokenLength(line)
	if i == 0 || i == len(line) || line[i] != ':' {
		return "", "", false
	}
	return line[:i], trimSpace(line[i+1:]), true
}

// checkContinuation decides whether a line that is not a field may join the value before it.
func checkContinuation(line string, follows bool, deviate judge) error {
	if follows && (line[0] == ' ' || line[0] == '\t') {
		return nil
	}
	problem := "has no colon"
	if strings.Contains(line, ":") {
		problem = "has a name that is not a token"
	}
	if !follows || endsInVersion(line) {
		return syntaxf("header line %s %s", quote(line), problem)
	}
	return deviate(deviationf(BrokenLine, "header line %s %s", quote(line), problem))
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
	return syntaxf("version %s is not WARC/1.0 or WARC/1.1", quote(version))
}

func endsInVersion(text string) bool {
	i := strings.LastIndex(text, magic)
	return i >= 0 && checkVersion(text[i:], tolerate) == nil
}

// checkFields checks the mandatory fields, for Reader and Writer alike.
// It returns Content-Length, or -1 if there is none.
func checkFields(h Header, deviate judge) (size int64, err error) {
	size = -1
	var typ, date, id string
	identifiers := 0
	for i := len(h) - 1; i >= 0; i-- { // backwards, so that the first of a repeated field counts
		switch f := &h[i]; {
		case f.is(HeaderContentLength):
			n, err := strconv.ParseUint(f.Value, 10, 63)
			if err != nil {
				return 0, syntaxf("Content-Length %s is not a decimal count", quote(f.Value))
			} else if size >= 0 {
				return 0, syntaxf("Content-Length is repeated")
			}
			size = int64(n)
		case f.is(HeaderType):
			typ, identifiers = f.Value, identifiers+1
		case f.is(HeaderDate):
			date, identifiers = f.Value, identifiers+1
		case f.is(HeaderRecordID):
			id, identifiers = f.Value, identifiers+1
		}
	}

	switch {
	case identifiers > 3 && slices.ContainsFunc(h, func(f Field) bool { return endsInVersion(f.Value) }):
		return 0, syntaxf("header is cut short, and another record starts inside it")
	case typ == "":
		return 0, syntaxf("WARC-Type is missing")
	case date == "":
		return 0, syntaxf("WARC-Date is missing")
	}
	if _, ok := parseDate(date); !ok {
		err = deviate(deviationf(OddDate, "WARC-Date %s is not a UTC timestamp", quote(date)))
	}
	switch {
	case err != nil:
	case id == "":
		err = deviate(deviationf(OddRecordID, "WARC-Record-ID is missing"))
	case !bracketed(id) || len(id) == 2:
		err = deviate(deviationf(OddRecordID, "WARC-Record-ID %s is not a URI in angle brackets", quote(id)))
	}
	return size, err
}

// parseDate parses the forms of §5.4, from a bare year down to nanoseconds.
func parseDate(date string) (time.Time, bool) {
	const seconds = len("2006-01-02T15:04:05")
	layout := time.RFC3339
	switch n := len(date); {
	case n == 4 || n == 7 || n == 10:
		layout = time.DateOnly[:n]
	case n < 17 || date[13] != ':' || date[n-1] != 'Z' || n > seconds+1 && date[seconds] != '.':
		return time.Time{}, false // time.Parse would allow an offset, a one-digit hour or a comma
	case n == 17:
		layout = "2006-01-02T15:04Z"
	}
	t, err := time.Parse(layout, date)
	return t, err == nil
}

func bracketed(s string) bool { return len(s) >= 2 && s[0] == '<' && s[len(s)-1] == '>' }

var tokenBytes = func() (set [256]bool) {
	for c := byte('!'); c <= '~'; c++ {
		set[c] = strings.IndexByte(`()<>@,;:\"/[]?={}`, c) < 0
	}
	return set
}()

func tokenLength(s string) (n int) {
	if strings.HasPrefix(s, "WARC-") {
		n = len("WARC-")
	}
	for n < len(s) && tokenBytes[s[n]] {
		n++
	}
	return n
}

func trimSpace(s string) string {
	for s != "" && (s[0] == ' ' || s[0] == '\t') {
		s = s[1:]
	}
	for s != "" && (s[len(s)-1] == ' ' || s[len(s)-1] == '\t') {
		s = s[:len(s)-1]
	}
	return s
}

func trimCR[T string | []byte](line T) T {
	for len(line) > 0 && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	return line
}

// mayStartRecord reports whether b starts with the magic, in any case, or is a piece of it.
func mayStartRecord(b []byte) bool {
	n := min(len(b), len(magic))
	return n > 0 && (string(b[:n]) == magic[:n] || bytes.EqualFold(b[:n], []byte(magic[:n])))
}

// notWARC says what a file is when it is not a WARC.
func notWARC(head []byte) error {
	start := bytes.ToLower(bytes.TrimLeft(head[:min(len(head), 512)], "\xef\xbb\xbf \t\r\n"))
	for _, kind := range [...][2]string{
		{"<?xml", "XML"}, {"<", "an HTML page"}, {"{", "JSON"}, {"http/", "an HTTP response"},
		{"%pdf", "a PDF"}, {"pk\x03\x04", "a ZIP or WACZ file"}, {"bzh", "bzip2 data"}, {"\ufffd7zxz", "xz data"},
		{"\x1f\ufffd\b", "data that was gzipped twice"}, {"cdx ", "a CDX index"}, {"filedesc:", "an ARC file"},
		{"warc/", "a WARC with other bytes before it"},
	} {
		if bytes.HasPrefix(start, []byte(kind[0])) {
			return faultf(ErrNotWARC, "not a WARC file: it looks like %s", kind[1])
		}
	}
	return faultf(ErrNotWARC, "not a WARC file: it starts with %s", quote(head[:min(len(head), 24)]))
}
