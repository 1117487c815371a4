package selection

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/internal/uri"
)

// A period is all the instants that a date such as 2019-06 stands for.
type period struct{ start, end time.Time }

func parsePeriod(text string) (period, error) {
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
				return period{t, t.AddDate(unit.years, unit.months, unit.days).Add(unit.length)}, nil
			}
		}
	}
	return period{}, fmt.Errorf("%q is not a date such as 2019, 2019-06-03, 2019-06-03T10:15:00Z or 20190603101500", text)
}

// distance returns the seconds from p to t.
func (p period) distance(t time.Time) int64 {
	return max(p.start.Unix()-t.Unix(), t.Unix()-p.end.Unix()+1, 0)
}

// criteria are the tests that a record and an index entry can both be put to.
type criteria struct {
	keys, domains   []string
	patterns        []*regexp.Regexp
	statuses, mimes []string
	from, to, at    *period
}

func (s *Selection) criteria() (c criteria, err error) {
	for _, url := range s.URLs {
		c.keys = append(c.keys, cdx.Key(withScheme(url)))
	}
	for _, domain := range s.Domains {
		host := cdx.ASCIIHost(uri.Host(withScheme(strings.TrimLeft(strings.TrimSpace(domain), "*."))))
		if c.domains = append(c.domains, host); host == "" {
			return c, fmt.Errorf("%q is not a domain", domain)
		}
	}
	for _, text := range s.Matches {
		pattern, err := regexp.Compile(text)
		if c.patterns = append(c.patterns, pattern); err != nil {
			return c, err
		}
	}
	for _, status := range s.Statuses {
		status = strings.ToLower(strings.TrimSpace(status))
		if c.statuses = append(c.statuses, strings.ReplaceAll(status, "x", "?")); status == "" || len(status) > 3 || strings.Trim(status, "0123456789x") != "" {
			return c, fmt.Errorf("%q is not a status such as 200 or 2xx", status)
		}
	}
	for _, mime := range s.MediaTypes {
		mime = strings.ToLower(strings.TrimSpace(mime))
		if _, err := path.Match(mime, ""); err != nil || !strings.Contains(mime, "/") {
			return c, fmt.Errorf("%q is not a media type such as text/html or image/*", mime)
		}
		c.mimes = append(c.mimes, mime)
	}
	for text, field := range map[*string]**period{&s.From: &c.from, &s.To: &c.to, &s.At: &c.at} {
		if *text != "" {
			p, err := parsePeriod(*text)
			if *field = &p; err != nil {
				return c, err
			}
		}
	}
	if c.at != nil && len(c.keys) == 0 {
		return c, errors.New("the closest capture to a time needs a URL")
	}
	return c, nil
}

// withScheme completes what a user typed, such as localhost:8080/a.
func withScheme(url string) string {
	p := uri.Split(url)
	if port, _, _ := strings.Cut(p.Path, "/"); p.Scheme == "" || !p.HasAuthority && port != "" && uri.IsDigits(port) {
		return "http://" + url
	}
	return url
}

// A candidate is a record or an index entry. Its date and HTTP head are looked at only if need be.
type candidate struct {
	uri  string
	key  func() string
	date func() (time.Time, error)
	http func() (status, mediaType string, known bool)
}

func matchesAny(patterns []string, text string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, text)
		return ok
	})
}

func (c *criteria) inDomains(host string) bool {
	return slices.ContainsFunc(c.domains, func(domain string) bool { return uri.InDomain(host, domain) })
}

func hostOf(target string) string { return cdx.ASCIIHost(uri.Host(target)) }

func (c *criteria) accept(x candidate) bool {
	if len(c.domains) > 0 && !c.inDomains(hostOf(x.uri)) ||
		len(c.keys) > 0 && (x.uri == "" || !slices.Contains(c.keys, x.key())) ||
		len(c.patterns) > 0 && !slices.ContainsFunc(c.patterns, func(p *regexp.Regexp) bool { return p.MatchString(x.uri) }) {
		return false
	}
	if c.from != nil || c.to != nil {
		if t, err := x.date(); err != nil || c.from != nil && t.Before(c.from.start) || c.to != nil && !t.Before(c.to.end) {
			return false
		}
	}
	if len(c.statuses)+len(c.mimes) == 0 {
		return true
	}
	status, mediaType, known := x.http()
	return !known || matchesAny(c.statuses, status) && matchesAny(c.mimes, strings.ToLower(mediaType))
}

// A choice keeps the best capture of each URL.
type choice[T any] struct {
	*criteria
	urls  []string
	exact bool // the very URI beats one that only has the same key
	best  map[int]ranked[T]
}

type ranked[T any] struct {
	rank  []int64 // the lowest wins
	value T
}

func (c *choice[T]) consider(x candidate, value T) {
	t, _ := x.date() // a capture without a date is the oldest
	for i, key := range c.keys {
		rank := []int64{0, 0, -t.Unix(), -int64(t.Nanosecond())}
		if c.exact && x.uri != withScheme(c.urls[i]) {
			rank[0] = 1
		}
		if c.at != nil {
			rank[1] = c.at.distance(t)
		}
		if old, ok := c.best[i]; key == x.key() && (!ok || slices.Compare(rank, old.rank) <= 0) {
			c.best[i] = ranked[T]{rank, value}
		}
	}
}
