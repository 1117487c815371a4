package cdx

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-filesystems/warc/internal/uri"
)

var (
	errNotEntry = errors.New("not a line of a CDXJ or CDX index")
	errNUL      = errors.New("not text: it has NUL bytes, as a crash can leave")
)

// A legend has a letter for each column of a CDX.
type legend struct{ columns []string }

const legendLine11 = " CDX N b a m s k r M S V g"

// These stand in for a legend that is missing, as after grep.
var (
	legend11, _   = parseLegend([]byte(legendLine11[1:]))
	legend9, _    = parseLegend([]byte("CDX N b a m s k r V g"))
	legendWget, _ = parseLegend([]byte("CDX a b a m s k r M V g u"))
)

// parseLegend reads a line, without its leading space, if it is a legend.
func parseLegend(line []byte) (_ *legend, ok bool) {
	letters, ok := bytes.CutPrefix(line, []byte("CDX "))
	if !ok {
		return nil, false
	}
	return &legend{strings.Fields(string(letters))}, true
}

func usualLegend(values []string) *legend {
	switch {
	case len(values) == len(legend9.columns):
		return legend9
	case strings.HasPrefix(values[len(values)-1], "<urn:"):
		return legendWget
	}
	return legend11
}

// isRemark reports whether a line is blank, a comment or a legend.
func isRemark(line []byte) bool {
	if len(line) == 0 || line[0] == '#' || line[0] == '@' {
		return true
	}
	return hasPrefix(line, "CDX ") || hasPrefix(line, "!meta") || hasPrefix(line, "!OpenWayback")
}

func hasPrefix(line []byte, prefix string) bool {
	return len(line) >= len(prefix) && string(line[:len(prefix)]) == prefix
}

// parseEntry reads a line that is no remark. The legend may be nil.
func parseEntry(line string, l *legend) (Entry, error) {
	p := parsed{Entry: Entry{line: line, legend: l}}
	var err error
	if strings.IndexByte(line, 0) >= 0 {
		err = errNUL
	} else if object, ok := objectOf(line); ok {
		err = p.readCDXJ(object)
	} else {
		err = p.readCDX()
	}
	if err == nil {
		err = p.finish()
	}
	if err != nil {
		return Entry{}, fmt.Errorf("%.80q: %w", line, err)
	}
	return p.Entry, nil
}

// parsed is an Entry whose numbers are still text.
type parsed struct {
	Entry
	length, offset string
}

func (p *parsed) readCDXJ(object string) error {
	key, timestamp, _ := strings.Cut(p.line[:len(p.line)-len(object)], " ")
	p.Key, p.Timestamp = key, strings.TrimSpace(timestamp)
	if !eachMember(object, p.setMember) {
		return errNotEntry
	}
	return nil
}

func (p *parsed) setMember(name, value string) bool {
	switch name {
	case "url":
		p.URL = jsonText(value)
	case "mime":
		p.MediaType = jsonText(value)
		p.emptyType = p.MediaType == ""
	case "status":
		p.Status = noDash(jsonText(value))
	case "digest":
		p.Digest = noDash(jsonText(value))
	case "redirect":
		p.Redirect = noDash(jsonText(value))
	case "length":
		p.length = noDash(jsonText(value))
	case "offset":
		p.offset = noDash(jsonText(value))
	case "filename":
		p.Filename = jsonText(value)
	case "requestBody":
		p.RequestBody = jsonText(value)
	case "method":
		p.Method = jsonText(value)
	}
	return true
}

// noDash returns "" for the dash that stands for no value.
func noDash(value string) string {
	if value == "-" {
		return ""
	}
	return value
}

func (p *parsed) readCDX() error {
	values := strings.FieldsFunc(p.line, func(r rune) bool { return r == ' ' || r == '\t' })
	if len(values) == 0 {
		return errNotEntry
	}
	l := p.legend
	if l == nil {
		l = usualLegend(values)
	}
	// wget does not escape the spaces in a file name.
	extra := len(values) - len(l.columns)
	if g := slices.Index(l.columns, "g"); g >= 0 && extra > 0 && (p.legend != nil || l == legendWget) {
		values = slices.Replace(values, g, g+extra+1, strings.Join(values[g:g+extra+1], " "))
	}
	if len(values) != len(l.columns) {
		return errNotEntry
	}
	for i, letter := range l.columns {
		p.setColumn(letter, noDash(values[i]))
	}
	if !isSURT(p.Key) {
		p.Key = TargetKey(cmp.Or(p.URL, p.Key))
	}
	return nil
}

func (p *parsed) setColumn(letter, value string) {
	switch letter {
	case "N":
		p.Key = value
	case "b":
		p.Timestamp = value
	case "a":
		p.URL = value
	case "m":
		p.MediaType = value
	case "s":
		p.Status = value
	case "k":
		p.Digest = value
	case "r":
		p.Redirect = value
	case "S":
		p.length = value
	case "V":
		p.offset = value
	case "g":
		p.Filename = strings.ReplaceAll(value, "%20", " ")
	}
}

// finish reads the values that both formats write in the same way.
func (p *parsed) finish() (err error) {
	if p.Key == "" || p.Timestamp == "" || !uri.IsDigits(p.Timestamp) {
		return errNotEntry
	}
	p.remakeKey()
	p.Timestamp = fromUnixTime(p.Timestamp)
	p.Digest = withLabel(p.Digest)
	if p.Length, err = parseCount(p.length); err != nil {
		return err
	}
	p.Offset, err = parseCount(p.offset)
	return err
}

// remakeKey makes the key as pywb does, which not every tool does. Only one that tells more than the URL stays.
func (p *parsed) remakeKey() {
	if p.URL == "" || isRequestKey(p.Key) || hasEscapedBreak(p.URL) {
		return
	}
	var room [256]byte
	if key := AppendTargetKey(room[:0], p.URL); string(key) != p.Key {
		p.Key = string(key)
	}
}

func parseCount(digits string) (int64, error) {
	if digits == "" {
		return -1, nil
	}
	n, err := strconv.ParseUint(digits, 10, 62)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not an offset or length", digits)
	}
	return int64(n), nil
}

// fromUnixTime rewrites the seconds since 1970 that wpull gives. Read as a timestamp, they would precede the web.
func fromUnixTime(timestamp string) string {
	isUnix := len(timestamp) == 9 || len(timestamp) == 10 && timestamp < "1990"
	if !isUnix {
		return timestamp
	}
	seconds, _ := strconv.ParseInt(timestamp, 10, 64) // they are digits
	return time.Unix(seconds, 0).UTC().Format(timestampLayout)
}

// withLabel adds to a bare digest the algorithm that its length shows.
func withLabel(digest string) string {
	if strings.IndexByte(digest, ':') >= 0 {
		return digest
	}
	switch len(digest) {
	case 32: // SHA-1 in Base32, or MD5 in hex
		if strings.Trim(digest, "0123456789abcdef") == "" {
			return "md5:" + digest
		}
		return "sha1:" + digest
	case 40:
		return "sha1:" + digest
	case 52, 56, 64:
		return "sha256:" + digest
	}
	return digest
}

// isFiledAsWritten reports whether the line starts with the entry's own key and timestamp,
// so that a search by halves would find it.
func (e *Entry) isFiledAsWritten() bool {
	key, rest, _ := strings.Cut(e.line, " ")
	return key == e.Key && strings.HasPrefix(rest, e.Timestamp)
}
