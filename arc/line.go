package arc

import (
	"bytes"
	"net/netip"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-filesystems/warc/internal/uri"
)

// maxLine is small enough that a line fits in a WARC header twice, escaped.
const maxLine = 128 << 10

// A line is the header of an ARC record.
type line struct {
	text      string // without its LF
	url, ip   string
	date      string
	mediaType string
	length    int64
}

// parseLine reads "URL IP date type length", or the ten fields of version 2.
// Any field but the last may be odd, so it looks for the IP address and the date.
func parseLine(text string) (l line, ok bool) {
	rest := strings.TrimRight(text, " \r")
	i := strings.LastIndexByte(rest, ' ')
	length, err := strconv.ParseUint(rest[i+1:], 10, 63)
	if i < 0 || err != nil {
		return line{}, false
	}
	l = line{text: text, length: int64(length)}
	var room [10]string
	fields := room[:0]
	for field := range strings.SplitSeq(rest[:i], " ") {
		fields = append(fields, field)
	}
	at, swapped := findDate(fields)
	if at < 0 {
		return line{}, false
	}
	l.ip, l.date = fields[at], fields[at+1]
	if swapped {
		l.ip, l.date = l.date, l.ip
	}
	after := fields[at+2:]
	if n := len(after); n >= 6 && isNumber(after[n-2]) {
		after = after[:n-5] // status, checksum, location, offset, file name
	}
	l.url, l.mediaType = strings.Join(fields[:at], " "), strings.Join(after, " ")
	return l, l.url != ""
}

// findDate returns where the pair of IP address and date starts in fields, or -1.
// A URL may hold spaces and anything between them, so the last such pair counts.
func findDate(fields []string) (at int, swapped bool) {
	// In version 2, an offset after a location of "-" could be taken for a date.
	if len(fields) == 9 && isIP(fields[1]) && isDate(fields[2]) && isNumber(fields[7]) {
		return 1, false
	}
	for i := len(fields) - 2; i >= 1; i-- {
		a, b := fields[i], fields[i+1]
		plainLine := len(fields) == 4 && i == 1 && len(b) == 14 // then the address may be anything
		switch {
		case isDate(b) && (plainLine || isIP(a)):
			return i, false
		case isDate(a) && len(b) > 1 && isIP(b):
			return i, true
		}
	}
	// A date that is no number is believed only if the address and the URL are beyond doubt.
	for i := len(fields) - 2; i >= 1; i-- {
		if isOddDate(fields[i+1]) && isAddress(fields[i]) && hasScheme(fields[0]) {
			return i, false
		}
	}
	return -1, false
}

// isOddDate reports whether s is letters and digits, about as many as a date has.
func isOddDate(s string) bool {
	isOther := func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return len(s) >= 8 && len(s) <= 40 && !strings.ContainsFunc(s, isOther)
}

func hasScheme(url string) bool { return uri.Split(url).Scheme != "" }

func isNumber(s string) bool { return s != "" && uri.IsDigits(s) }
func isDate(s string) bool   { return len(s) >= 10 && len(s) <= 18 && isNumber(s) }

func isIP(s string) bool { return s == "None" || s == "0" || s == "-" || isAddress(s) }

func isAddress(s string) bool {
	if s == "" || !uri.IsHex(s[0]) && s[0] != ':' {
		return false // at less cost than an error
	}
	_, err := netip.ParseAddr(s)
	return err == nil
}

func (l line) isFiledesc() bool { return strings.HasPrefix(l.url, "filedesc:") }

// time returns the digits with which the date starts, padded or cut to 14.
// A day or month of 00 becomes 01.
func (l line) time() (time.Time, bool) {
	known := len(l.date) - len(strings.TrimLeft(l.date, "0123456789")) // digits
	if known < len("20060102") {
		return time.Time{}, false
	}
	digits := []byte((l.date[:known] + "000000")[:14])
	for _, i := range []int{4, 6} {
		if string(digits[i:i+2]) == "00" {
			digits[i+1] = '1'
		}
	}
	t, err := time.Parse("20060102150405", string(digits))
	return t, err == nil
}

// Resembles reports whether b, which does not start with a record, still looks like the start of a damaged ARC file.
func Resembles(b []byte) bool {
	b, _, _ = bytes.Cut(b, []byte("WARC/")) // a damaged WARC may hold an ARC
	for line := range bytes.Lines(b) {
		isLegend := bytes.HasPrefix(line, []byte("URL IP-address Archive-date"))
		if isLegend || Starts(line) || bytes.Contains(line, []byte("filedesc://")) {
			return true
		}
	}
	return false
}

// Starts reports whether b starts with the header line of an ARC record.
func Starts(b []byte) bool {
	text, _, whole := bytes.Cut(b[:min(len(b), maxLine)], []byte("\n"))
	if bytes.HasPrefix(text, []byte("filedesc://")) {
		return true
	}
	if !whole {
		return false
	}
	l, ok := parseLine(string(text))
	return ok && hasScheme(l.url)
}
