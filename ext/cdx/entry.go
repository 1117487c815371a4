// Package cdx writes and searches CDXJ and CDX indexes, the sorted lists of
// captures that pywb and other replay tools use.
package cdx

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-filesystems/warc/internal/uri"
)

// A Format is a kind of index.
type Format string

// The formats that are written.
const (
	CDXJ   Format = "cdxj"   // as cdxj-indexer 1.4 writes it
	CDX11  Format = "cdx11"  // eleven columns under a legend
	Domain Format = "domain" // the .idx of package crawl
)

const legend11 = " CDX N b a m s k r M S V g"

// An Entry is a line of a CDXJ or CDX index. What the line lacks is empty, or -1.
type Entry struct {
	Key, Timestamp string
	URL            string
	MediaType      string
	Status         string
	Digest         string
	Length, Offset int64
	Filename       string
	// These are set for the response to a POST or PUT, in an index with POST keys.
	RequestBody, Method string

	emptyType bool // there was a Content-Type, with no value
}

// Time returns the instant of the capture.
func (e Entry) Time() (time.Time, error) {
	const earliest = "00000101000000"
	digits := e.Timestamp[:min(len(e.Timestamp), len(earliest))]
	return time.Parse("20060102150405", digits+earliest[len(digits):])
}

func count(n int64) string {
	if n < 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

// Append appends the line for e, without its LF, in the format CDXJ or CDX11.
func (e Entry) Append(b []byte, format Format) []byte {
	b = append(append(append(b, e.Key...), ' '), e.Timestamp...)
	if format == CDX11 {
		digest := e.Digest[strings.LastIndexByte(e.Digest, ':')+1:]
		for _, value := range [...]string{e.URL, e.MediaType, e.Status, digest, "", "", count(e.Length), count(e.Offset), e.Filename} {
			b = append(append(b, ' '), uri.Escape(cmp.Or(value, "-"), func(i int) bool { return value != "" && (value[i] <= ' ' || value[i] == 0x7f) })...)
		}
		return b
	}
	separator := ` {"`
	for _, f := range [...][2]string{{"url", e.URL}, {"mime", e.MediaType}, {"status", e.Status}, {"digest", e.Digest},
		{"length", count(e.Length)}, {"offset", count(e.Offset)}, {"filename", e.Filename}, {"requestBody", e.RequestBody}, {"method", e.Method}} {
		if f[1] != "" || f[0] == "url" || f[0] == "mime" && e.emptyType || f[0] == "requestBody" && e.Method != "" {
			b = appendString(append(append(append(b, separator...), f[0]...), `": `...), f[1])
			separator = `, "`
		}
	}
	return append(b, '}')
}

// appendString writes JSON in ASCII, with the escapes that Python chooses. encoding/json cannot.
func appendString(b []byte, s string) []byte {
	isPlain := func(r rune) bool { return r >= ' ' && r < 0x7f && r != '"' && r != '\\' }
	n := 0
	for n < len(s) && isPlain(rune(s[n])) {
		n++
	}
	b = append(append(b, '"'), s[:n]...)
	for _, r := range asUnicode(s[n:]) {
		if isPlain(r) {
			b = append(b, byte(r))
		} else if i := strings.IndexRune("\"\\\n\r\t\b\f", r); i >= 0 {
			b = append(b, '\\', `"\nrtbf`[i])
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				b = fmt.Appendf(b, `\u%04x`, unit)
			}
		}
	}
	return append(b, '"')
}

// asUnicode reads what is not UTF-8 as Latin-1, as pywb does, so that its keys and ours agree.
func asUnicode(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	runes := make([]rune, len(s))
	for i := range runes {
		runes[i] = rune(s[i])
	}
	return string(runes)
}
