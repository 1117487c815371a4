package replay

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-filesystems/warc/internal/uri"
)

const timestampLayout = "20060102150405"

// A moment is the timestamp in an address. A short one, such as 2019, means that whole period.
type moment struct{ digits string }

// latest is after every capture.
var latest = moment{"9999"}

func momentOf(t time.Time) moment { return moment{t.UTC().Format(timestampLayout)} }

// parseMoment accepts any digits. Those for fractions of a second are dropped.
func parseMoment(digits string) (moment, error) {
	if digits == "" || len(digits) > len(timestampLayout)+9 || !uri.IsDigits(digits) {
		return moment{}, fmt.Errorf("%q is not a timestamp such as 2019 or 20190601120000", digits)
	}
	return moment{digits[:min(len(digits), len(timestampLayout))]}, nil
}

// first and last return the period's first and last second.
func (m moment) first() time.Time { return m.padded("0") }
func (m moment) last() time.Time  { return m.padded("9") }

// padded fills the timestamp up with a digit, and brings each of its fields into range.
func (m moment) padded(digit string) time.Time {
	digits := m.digits + strings.Repeat(digit, len(timestampLayout)-len(m.digits))
	field := func(from, to, least, most int) int {
		n, _ := strconv.Atoi(digits[from:to]) // They are digits.
		return max(least, min(n, most))
	}
	year, month := field(0, 4, 1, 9999), time.Month(field(4, 6, 1, 12))
	days := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
	return time.Date(year, month, field(6, 8, 1, days), field(8, 10, 0, 23), field(10, 12, 0, 59), field(12, 14, 0, 59),
		0, time.UTC)
}
