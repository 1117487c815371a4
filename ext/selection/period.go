package selection

import (
	"fmt"
	"strings"
	"time"
)

// A period is all the instants that a date such as 2019-06 stands for.
type period struct{ start, end time.Time }

// A unit is a precision with which a date can be written.
type unit struct {
	dashed, bare        string // layouts
	years, months, days int
	length              time.Duration
}

var units = []unit{
	{dashed: "2006", bare: "2006", years: 1},
	{dashed: "2006-01", bare: "200601", months: 1},
	{dashed: "2006-01-02", bare: "20060102", days: 1},
	{dashed: "2006-01-02T15", bare: "2006010215", length: time.Hour},
	{dashed: "2006-01-02T15:04", bare: "200601021504", length: time.Minute},
	{dashed: "2006-01-02T15:04:05", bare: "20060102150405", length: time.Second},
}

// parsePeriod returns nil for no text.
func parsePeriod(text string) (*period, error) {
	if text == "" {
		return nil, nil
	}
	text = strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, u := range units {
		for _, layout := range []string{u.dashed, u.dashed + "Z07:00", u.bare} {
			if t, err := time.Parse(layout, text); err == nil {
				return &period{t, t.AddDate(u.years, u.months, u.days).Add(u.length)}, nil
			}
		}
	}
	return nil, fmt.Errorf("%q is not a date such as 2019, 2019-06-03, 2019-06-03T10:15:00Z or 20190603101500", text)
}
