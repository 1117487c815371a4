package syntax

import "time"

// ParseDate parses the forms of §5.4, from a bare year down to nanoseconds.
func ParseDate(date string) (time.Time, bool) {
	layout := time.RFC3339
	switch n := len(date); {
	case n == len("2006"), n == len("2006-01"), n == len(time.DateOnly):
		layout = time.DateOnly[:n]
	case !hasStrictTime(date):
		return time.Time{}, false
	case n == len(toTheMinute):
		layout = toTheMinute
	}
	t, err := time.Parse(layout, date)
	return t, err == nil
}

const toTheMinute = "2006-01-02T15:04Z"

// hasStrictTime rules out what time.Parse allows and the standard does not:
// an offset, an hour of one digit, and a comma before the fraction.
func hasStrictTime(date string) bool {
	const hourEnd, secondEnd = len("2006-01-02T15"), len("2006-01-02T15:04:05")
	n := len(date)
	if n < len(toTheMinute) || date[hourEnd] != ':' || date[n-1] != 'Z' {
		return false
	}
	hasFraction := n > secondEnd+len("Z")
	return !hasFraction || date[secondEnd] == '.'
}

var oddLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00", "20060102150405", "200601021504",
}

// ParseOddDate parses the forms that break §5.4 and still name one instant.
func ParseOddDate(date string) (time.Time, bool) {
	for _, layout := range oddLayouts {
		if t, err := time.Parse(layout, date); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}
