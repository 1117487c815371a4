package selection

import (
	"cmp"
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

// criteria are the tests that a record and an index entry can both be put to.
type criteria struct {
	keys, domains   []string
	patterns        []*regexp.Regexp
	statuses, mimes []string
	from, to, at    *period
}

func (s *Selection) criteria() (c criteria, err error) {
	for _, url := range s.URLs {
		c.keys = append(c.keys, cdx.TargetKey(withScheme(url)))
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
	var fromErr, toErr, atErr error
	c.from, fromErr = parsePeriod(s.From)
	c.to, toErr = parsePeriod(s.To)
	c.at, atErr = parsePeriod(s.At)
	if err := cmp.Or(fromErr, toErr, atErr); err != nil {
		return c, err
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
	uri    string
	spaced string // what an entry's URI may have been, before its spaces were escaped
	hasKey func(string) bool
	date   func() (time.Time, error)
	http   func() (status, mediaType string, known bool)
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
		len(c.keys) > 0 && (x.uri == "" || !slices.ContainsFunc(c.keys, x.hasKey)) ||
		len(c.patterns) > 0 && !slices.ContainsFunc(c.patterns, func(p *regexp.Regexp) bool { return p.MatchString(x.uri) || x.spaced != "" && p.MatchString(x.spaced) }) {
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
