package selection

import (
	"fmt"
	"strings"
	"time"
)

// A period is all the instants that a date such as 2019-06 stands for.
type period struct{ start, end time.Time }

// parsePeriod returns nil for no text.
func parsePeriod(text string) (*period, error) {
	if text == "" {
		return nil, nil
	}
	text = strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, unit := range []struct {
		dashed, bare        string
		years, months, days int
		length              time.Duration
	}{
		{dashed: "2006", years: 1}, {dashed: "2006-01", bare: "200601", months: 1}, {dashed: "2006-01-02", bare: "20060102", days: 1},
		{dashed: "2006-01-02T15", bare: "2006010215", length: time.Hour},
		{dashed: "2006-01-02T15:04", bare: "200601021504", length: time.Minute},
		{dashed: "2006-01-02T15:04:05", bare: "20060102150405", length: time.Second},
	} {
		for _, layout := range []string{unit.dashed, unit.dashed + "Z07:00", unit.bare} {
			if t, err := time.Parse(layout, text); err == nil && text != "" {
				return &period{t, t.AddDate(unit.years, unit.months, unit.days).Add(unit.length)}, nil
			}
		}
	}
	return nil, fmt.Errorf("%q is not a date such as 2019, 2019-06-03, 2019-06-03T10:15:00Z or 20190603101500", text)
}

// distance returns the seconds from p to t.
func (p period) distance(t time.Time) int64 {
	return max(p.start.Unix()-t.Unix(), t.Unix()-p.end.Unix()+1, 0)
}
