package cdx

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/go-filesystems/warc/internal/uri"
)

// A Query asks for the captures of any of its URLs, prefixes and domains. Without any, it asks for all.
type Query struct {
	// URLs stand for all that have the same [Key], and for the POST keys of those.
	URLs []string
	// Prefixes are URLs, as for [NewPrefix].
	Prefixes []string
	// Domains are hosts, with their subdomains. As in keys, a leading www. does not count.
	// Their dns: records are found too, unless the index is a ZipNum that is too large to read whole.
	Domains []string

	// From and To, if set, leave only the entries whose "KEY TIMESTAMP" is at least From, and less than To.
	From, To string
}

// A Prefix tests keys for the start of a URL.
type Prefix struct {
	key string
	// next, if set, holds the bytes of which one must follow, in a key that goes on.
	next string
}

// NewPrefix returns the test for keys that start like that of url.
// With a closing slash it takes that page and all under it, and no sibling such as /about-us for /about/.
func NewPrefix(url string) Prefix {
	p := Prefix{key: TargetKey(url)}
	parts := uri.Split(url)
	switch {
	case parts.HasQuery && !strings.Contains(p.key, "?"):
		p.key += "?"
	case !parts.HasQuery && strings.HasSuffix(parts.Path, "/") && !strings.HasSuffix(p.key, "/"):
		p.next = "/?"
	}
	return p
}

// Matches reports whether a key has the prefix.
func (p Prefix) Matches(key string) bool { return prefixMatches(p, key) }

// MatchesBytes is like Matches, for a key from [AppendTargetKey].
func (p Prefix) MatchesBytes(key []byte) bool { return prefixMatches(p, key) }

func prefixMatches[T string | []byte](p Prefix, key T) bool {
	n := len(p.key)
	if len(key) < n || string(key[:n]) != p.key {
		return false
	}
	return p.next == "" || len(key) == n || strings.IndexByte(p.next, key[n]) >= 0
}

func (p Prefix) spans() spans {
	if p.next == "" {
		return spans{startingWith(p.key)}
	}
	return spans{startingWith(p.key + " "), startingWith(p.key + "/"), startingWith(p.key + "?")}
}

// A span holds the lines that are at least from, and less than to.
type span struct{ from, to string }

// afterAll is greater than any line of text.
const afterAll = "\xff\xff\xff\xff"

// startingWith returns the span of the lines with a prefix, which is ASCII and not empty.
func startingWith(prefix string) span {
	last := len(prefix) - 1
	return span{prefix, prefix[:last] + string(rune(prefix[last]+1))}
}

// spans are searched once they are tidy: sorted, apart, and none of them empty.
type spans []span

// within returns the tidy spans of the lines that are also in limits. It reuses the memory of s.
func (s spans) within(limits span) spans {
	slices.SortFunc(s, func(a, b span) int { return strings.Compare(a.from, b.from) })
	tidy := s[:0]
	for _, next := range s {
		next = span{max(next.from, limits.from), min(next.to, limits.to)}
		switch last := len(tidy) - 1; {
		case next.from >= next.to:
		case last >= 0 && next.from <= tidy[last].to:
			tidy[last].to = max(tidy[last].to, next.to)
		default:
			tidy = append(tidy, next)
		}
	}
	return tidy
}

// hold reports whether a line is in one of the spans.
func (s spans) hold(line []byte) bool {
	if len(s) == 0 || string(line) < s[0].from || string(line) >= s[len(s)-1].to {
		return false
	}
	i := sort.Search(len(s), func(i int) bool { return string(line) < s[i].to })
	return string(line) >= s[i].from
}

// after returns the spans that have lines from the given one on.
func (s spans) after(line string) spans {
	return s[sort.Search(len(s), func(i int) bool { return line < s[i].to }):]
}

// meet reports whether any line is both in s and in other.
func (s spans) meet(other span) bool {
	rest := s.after(other.from)
	return len(rest) > 0 && rest[0].from < other.to
}

// A matcher is a Query made ready. Its spans tell where in a sorted index
// the wanted lines may be, and matches decides on the entries found there.
type matcher struct {
	spans  spans
	narrow spans // the same, without those that are seldom worth a search
	limits span

	all      bool            // there is nothing but the limits
	keys     map[string]bool // of the URLs
	starts   spans           // of the keys with one of the prefixes, or in one of the domains
	domains  map[string]bool
	hostless bool // a URL or prefix has a key that does not start with its host
}

var everyLine = span{"", afterAll}

func (q Query) matcher() *matcher {
	m := &matcher{limits: span{q.From, cmp.Or(q.To, afterAll)}}
	if len(q.URLs)+len(q.Prefixes)+len(q.Domains) == 0 {
		m.all, m.spans = true, spans{everyLine}
	}
	var others spans // where only some indexes have wanted lines
	if len(q.URLs) > 0 {
		m.keys = make(map[string]bool, len(q.URLs))
	}
	for _, url := range q.URLs {
		key := TargetKey(url)
		m.keys[key] = true
		m.spans = appendURLSpans(m.spans, url, key)
		others = append(others, startingWith(withWWW(key)+" "))
		m.hostless = m.hostless || !isSURT(key)
	}
	for _, url := range q.Prefixes {
		prefix := NewPrefix(url)
		m.starts = append(m.starts, prefix.spans()...)
		others = append(others, startingWith(withWWW(prefix.key)))
		m.hostless = m.hostless || !isSURT(prefix.key)
	}
	if len(q.Domains) > 0 {
		m.domains = make(map[string]bool, len(q.Domains))
		// Neither dns: records nor URLs that cannot be parsed sort by their domain.
		others = append(others, startingWith("dns:"), span{"http:", "https;"})
	}
	for _, domain := range q.Domains {
		m.domains[canonicalHost(strings.Trim(domain, "[]"))] = true
		m.starts = append(m.starts, domainSpans(domain)...)
	}
	m.spans = append(m.spans, m.starts...).within(m.limits)
	m.starts = m.starts.within(everyLine)
	m.narrow, m.spans = m.spans, append(others, m.spans...).within(m.limits)
	return m
}

// withWWW returns a key as those tools make it that keep a host's www.
func withWWW(key string) string { return strings.Replace(key, ")/", ",www)/", 1) }

func domainSpans(domain string) spans {
	host := hostKey(domain)
	return spans{startingWith(host + ")"), startingWith(host + ","), startingWith(host + ":")}
}

// appendURLSpans adds the places where an index may have the captures of a URL with that key.
func appendURLSpans(s spans, url, key string) spans {
	keys := []string{key}
	if hasEscapedBreak(url) {
		keys = append(keys, TargetKey(escapedBreaks.Replace(url)))
	}
	// Webrecorder's JavaScript tools keep the closing slash, the escapes and the session IDs.
	if host, rest, ok := strings.Cut(key, ")/"); ok {
		path, query, _ := strings.Cut(rest, "?")
		if path != "" {
			keys = append(keys, joinKey(host+")/"+path+"/", query))
		}
		typed := split(strings.ToLower(entryURL(url)))
		keys = append(keys, joinKey(host+")"+cmp.Or(typed.Path, "/"), string(appendSorted(nil, typed.Query))))
	} else {
		keys = append(keys, entryURL(url))
		s = append(s, startingWith(key+"&"+methodArgument))
	}
	for i, key := range keys {
		if slices.Contains(keys[:i], key) {
			continue
		}
		// Arguments are sorted, so that of the method may have others before it.
		path, _, _ := strings.Cut(key, "?")
		s = append(s, startingWith(key+" "), span{path + "?", path + "?__wb`"})
		if path != key {
			s = append(s, startingWith(key+"?__wb_")) // that was an escaped question mark
		}
	}
	return s
}

func joinKey(path, query string) string {
	if query == "" {
		return path
	}
	return path + "?" + query
}

// wantsEverything reports whether no order of an index could spare any reading.
func (m *matcher) wantsEverything() bool { return m.all && m.limits == everyLine }

func (m *matcher) matches(e *Entry) bool {
	if m.limits != everyLine {
		if head := e.Key + " " + e.Timestamp; head < m.limits.from || head >= m.limits.to {
			return false
		}
	}
	switch {
	case m.all || m.keys[e.Key]:
		return true
	case len(m.starts) > 0 && m.starts.hold(append([]byte(e.Key), ' ')):
		return true
	case len(m.keys) > 0 && m.keys[TargetKey(e.URL)]:
		return true
	}
	return len(m.domains) > 0 && !isSURT(e.Key) && m.hasDomainOf(ASCIIHost(uri.Host(e.URL)))
}

func (m *matcher) hasDomainOf(host string) bool {
	for ; host != ""; _, host, _ = strings.Cut(host, ".") {
		if m.domains[host] {
			return true
		}
	}
	return false
}

// mayWantFrom reports whether any of the wanted captures can be in a domain.
func (m *matcher) mayWantFrom(domain string) bool {
	return m.all || slices.ContainsFunc(domainSpans(domain), m.narrow.meet)
}
