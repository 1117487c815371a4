package replay

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/internal/uri"
)

// A cdxQuery is the parameters of a request to the CDX API, which are those of pywb.
type cdxQuery struct {
	lines    cdx.Query
	fuzzyKey string // if set, what to look for loosely when nothing is found
	from, to time.Time
	filters  []filter

	closest time.Time
	reverse bool
	limit   int

	fields []string
	output string

	page, pageSize int // page is -1 for all
	showNumPages   bool
}

func parseCDXQuery(rawQuery string) (*cdxQuery, error) {
	// To package url a semicolon is an error. In a filter or a URL it is a character.
	values, err := url.ParseQuery(strings.ReplaceAll(rawQuery, ";", "%3B"))
	if err != nil {
		return nil, err
	}
	q := &cdxQuery{
		reverse:      values.Get("sort") == "reverse" || isTrue(values.Get("reverse")),
		output:       cmp.Or(values.Get("output"), "cdxj"),
		showNumPages: isTrue(values.Get("showNumPages")),
	}
	if cdxTypes[q.output] == "" {
		return nil, errors.New("output must be cdxj, json, text or link")
	}
	if fields := cmp.Or(values.Get("fl"), values.Get("fields")); fields != "" {
		q.fields = strings.Split(fields, ",")
	}
	for _, parse := range []func(url.Values) error{q.parseURL, q.parseTimes, q.parseCounts, q.parseFilters} {
		if err := parse(values); err != nil {
			return nil, err
		}
	}
	return q, nil
}

func isTrue(value string) bool { return value == "1" || strings.EqualFold(value, "true") }

func (q *cdxQuery) parseURL(values url.Values) error {
	target, matchType := values.Get("url"), values.Get("matchType")
	if domain, ok := strings.CutPrefix(target, "*."); ok && (matchType == "" || matchType == "domain") {
		target, matchType = domain, "domain"
	} else if prefix, ok := strings.CutSuffix(target, "*"); ok && (matchType == "" || matchType == "prefix") {
		target, matchType = prefix, "prefix"
	}
	if target == "" {
		return errors.New("url is missing")
	}
	target = withScheme(target)
	switch matchType {
	case "", "exact":
		key := cdx.Key(target)
		q.lines = withKey(key)
		if allow := values.Get("allowFuzzy"); allow == "" || isTrue(allow) {
			q.fuzzyKey = key
		}
	case "prefix":
		q.lines.Prefixes = []string{target}
	case "host":
		q.lines.Prefixes = []string{"http://" + uri.Split(target).Authority + "/"}
	case "domain":
		q.lines.Domains = []string{uri.Host(target)}
	default:
		return errors.New("matchType must be exact, prefix, host or domain")
	}
	return nil
}

func (q *cdxQuery) parseTimes(values url.Values) error {
	for _, parameter := range []struct {
		name  string
		field *time.Time
		pad   func(moment) time.Time
	}{{"from", &q.from, moment.first}, {"to", &q.to, moment.last}, {"closest", &q.closest, moment.last}} {
		digits := values.Get(parameter.name)
		if digits == "" {
			continue
		}
		m, err := parseMoment(digits)
		if err != nil {
			return fmt.Errorf("%s: %w", parameter.name, err)
		}
		*parameter.field = parameter.pad(m)
	}
	return nil
}

func (q *cdxQuery) parseCounts(values url.Values) error {
	q.limit, q.page, q.pageSize = math.MaxInt, -1, 10
	for _, parameter := range []struct {
		name  string
		field *int
		least int
	}{{"limit", &q.limit, 0}, {"page", &q.page, 0}, {"pageSize", &q.pageSize, 1}} {
		digits := values.Get(parameter.name)
		if digits == "" {
			continue
		}
		n, err := strconv.Atoi(digits)
		if err != nil || n < parameter.least {
			return fmt.Errorf("%s must be a number from %d on", parameter.name, parameter.least)
		}
		*parameter.field = n
	}
	return nil
}

func (q *cdxQuery) parseFilters(values url.Values) error {
	for _, text := range values["filter"] {
		f, err := parseFilter(text)
		if err != nil {
			return fmt.Errorf("filter: %w", err)
		}
		q.filters = append(q.filters, f)
	}
	return nil
}

// A filter is a test such as !=status:200, of one field or of the whole line.
type filter struct {
	field   string
	matches func(value string) bool
	negated bool
}

func parseFilter(text string) (f filter, _ error) {
	text, f.negated = strings.CutPrefix(text, "!")
	operator := ""
	if strings.HasPrefix(text, "=") || strings.HasPrefix(text, "~") {
		operator, text = text[:1], text[1:]
	}
	if field, rest, hasField := strings.Cut(text, ":"); hasField {
		f.field, text = field, rest
	}
	switch operator {
	case "=":
		f.matches = func(value string) bool { return value == text }
	case "~":
		pattern, err := regexp.Compile(text)
		if err != nil {
			return filter{}, err
		}
		f.matches = func(value string) bool {
			leftmost := pattern.FindStringIndex(value)
			return leftmost != nil && leftmost[0] == 0
		}
	default:
		f.matches = func(value string) bool { return strings.Contains(value, text) }
	}
	return f, nil
}

func (f filter) keeps(e cdx.Entry) bool {
	if f.field == "" {
		return f.matches(string(e.Append(nil, cdx.CDXJ))) != f.negated
	}
	value, _ := fieldOf(e, f.field)
	return f.matches(value) != f.negated
}

// keeps reports whether an entry is in the query's period, and passes all its filters.
func (q *cdxQuery) keeps(e cdx.Entry) bool {
	if !q.from.IsZero() || !q.to.IsZero() {
		date := e.Capture().Date
		if date.Before(q.from) || !q.to.IsZero() && date.Unix() > q.to.Unix() {
			return false
		}
	}
	for _, f := range q.filters {
		if !f.keeps(e) {
			return false
		}
	}
	return true
}

// fieldOf returns a field by its name in CDXJ, or by that in the Internet Archive's API.
func fieldOf(e cdx.Entry, name string) (value string, ok bool) {
	switch name {
	case "urlkey":
		return e.Key, true
	case "timestamp":
		return e.Timestamp, true
	case "original":
		name = "url"
	case "mimetype":
		name = "mime"
	case "statuscode":
		name = "status"
	}
	return e.Field(name)
}
