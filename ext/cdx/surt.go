package cdx

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/go-filesystems/warc/internal/uri"
)

// Key returns the SURT key under which pywb looks a URL up, such as
// com,example)/a?b=1 for https://www.example.com/A/?b=1. A URL that cannot be
// parsed is its own key, escaped so that it stays one word.
func Key(url string) string {
	var room [256]byte
	return string(appendKey(room[:0], url))
}

// TargetKey returns the Key under which an index has a target URI, which may not be UTF-8.
func TargetKey(target string) string { return Key(entryURL(target)) }

// AppendTargetKey appends the [TargetKey] to b. It allocates nothing for an ordinary URI.
func AppendTargetKey(b []byte, target string) []byte { return appendKey(b, entryURL(target)) }

// entryURL returns a target URI as an index spells it.
func entryURL(target string) string { return strings.ReplaceAll(asUnicode(target), " ", "%20") }

// isSURT reports whether a key starts with a reversed host.
func isSURT(key string) bool {
	host, _, _ := strings.Cut(key, "/")
	return strings.HasSuffix(host, ")")
}

var (
	breaks        = strings.NewReplacer("\t", "", "\r", "", "\n", "")
	escapedBreaks = strings.NewReplacer("%09", "", "%0D", "", "%0A", "")
)

// hasEscapedBreak reports whether a URL may have had a tab, CR or LF, which a key leaves out.
func hasEscapedBreak(url string) bool {
	return strings.Contains(url, "%0") && escapedBreaks.Replace(url) != url
}

func appendKey(b []byte, url string) []byte {
	if strings.HasPrefix(url, "filedesc") {
		return append(b, uri.Word(url)...)
	}
	if !isVisible(url) {
		url = breaks.Replace(strings.Trim(url, " \t\r\n\v\f"))
	}
	if url == "" {
		return append(b, '-')
	}
	p := split(url)
	host, portText := p.HostPort()
	port, err := strconv.ParseUint(cmp.Or(portText, "0"), 10, 16)
	if err != nil || strings.Contains(p.Authority, "[") != strings.Contains(p.Authority, "]") {
		return append(b, uri.Word(url)...)
	}

	path := unescape(p.Path)
	host = canonicalHost(strings.Trim(host, "[]"))
	if host != "" {
		b = appendReversed(b, host)
		if !isDefaultPort(p.Scheme, port) {
			b = strconv.AppendUint(append(b, ':'), port, 10)
		}
		b = append(b, ')')
		path = resolve(path)
	} else {
		b = append(b, p.Scheme...)
		b = append(b, ':')
	}
	query := canonicalQuery(p.Query)
	if query == "" {
		return appendPath(b, path)
	}
	b = appendPath(b, cmp.Or(path, "/"))
	return appendSorted(append(b, '?'), query)
}

// isVisible reports whether s has no space or control.
func isVisible(s string) bool {
	for i := range len(s) {
		if s[i] <= ' ' {
			return false
		}
	}
	return true
}

func isDefaultPort(scheme string, port uint64) bool {
	switch port {
	case 80:
		return strings.EqualFold(scheme, "http")
	case 443:
		return strings.EqualFold(scheme, "https")
	}
	return port == 0
}

// split reads a URL as a browser's address bar would.
func split(url string) uri.Parts {
	p := uri.Split(url)
	if p.Scheme == "" {
		return uri.Split("http://" + url)
	}
	for p.IsHTTP() && (p.Authority == "http:" || p.Authority == "https:") && strings.HasPrefix(p.Path, "//") {
		url = url[len(p.Scheme)+len("://"):]
		p = uri.Split(url)
	}
	if p.IsHTTP() && p.Authority == "" && p.Path != "" {
		host, path, _ := strings.Cut(strings.TrimLeft(p.Path, "/"), "/")
		p.Authority, p.Path = host, "/"+path
	}
	p.Authority = strings.TrimRight(p.Authority, ":")
	return p
}

// unescape decodes %XX until none is left, in one pass.
func unescape(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	b := make([]byte, 0, len(s))
	for i := range len(s) {
		b = append(b, s[i])
		for n := len(b) - 3; n >= 0 && b[n] == '%' && uri.IsHex(b[n+1]) && uri.IsHex(b[n+2]); n -= 2 {
			b = append(b[:n], uri.Unhex(b[n+1])<<4|uri.Unhex(b[n+2]))
		}
	}
	return string(b)
}

// inKey holds what a key has for each byte: its lower case, or 0 if it is escaped.
var inKey = func() (table [256]byte) {
	for c := byte('!'); c <= '~'; c++ {
		table[c] = strings.ToLower(string(rune(c)))[0]
	}
	table['#'], table['%'] = 0, 0
	return table
}()

// appendFolded appends s in lower case, and escaped.
func appendFolded(b []byte, s string) []byte {
	const hex = "0123456789abcdef"
	for _, c := range []byte(s) {
		if folded := inKey[c]; folded != 0 {
			b = append(b, folded)
		} else {
			b = append(b, '%', hex[c>>4], hex[c&0xf])
		}
	}
	return b
}

// fold is appendFolded for a string, which is most often as it should be.
func fold(s string) string {
	for _, c := range []byte(s) {
		if inKey[c] != c || c == 0 {
			var room [128]byte
			return string(appendFolded(room[:0], s))
		}
	}
	return s
}

var idna2003 = sync.OnceValue(func() *idna.Profile {
	return idna.New(idna.MapForLookup(), idna.Transitional(true),
		idna.StrictDomainName(false), idna.CheckHyphens(false))
})

// ASCIIHost returns a host name in lower case and Punycode, as far as it has such a form.
func ASCIIHost(host string) string {
	const longest = 1000 // Punycode takes quadratic time
	if len(host) < longest && strings.ContainsFunc(host, func(r rune) bool { return r >= utf8.RuneSelf }) {
		if ascii, err := idna2003().ToASCII(host); err == nil {
			host = ascii
		}
	}
	return fold(host)
}

// canonicalHost returns the one spelling of a host, without any leading www.
func canonicalHost(host string) string {
	host = ASCIIHost(unescape(host))
	host = dottedQuad(strings.Trim(strings.ReplaceAll(host, "..", "."), "."))
	first, rest, hasMore := strings.Cut(host, ".")
	if digits, ok := strings.CutPrefix(first, "www"); ok && hasMore && uri.IsDigits(digits) {
		return rest
	}
	return host
}

// hostKey returns the part of a key that stands for a host, such as org,example.
func hostKey(host string) string {
	return string(appendReversed(nil, canonicalHost(strings.Trim(host, "[]"))))
}

// appendReversed appends the labels of a host from last to first.
func appendReversed(b []byte, host string) []byte {
	for {
		dot := strings.LastIndexByte(host, '.')
		b = append(b, host[dot+1:]...)
		if dot < 0 {
			return b
		}
		b = append(b, ',')
		host = host[:dot]
	}
}

// dottedQuad rewrites the other ways to write an IPv4 address: fewer parts, or octal ones.
func dottedQuad(host string) string {
	mayBeAddress := host != "" && uri.IsDigits(host[len(host)-1:]) &&
		strings.Trim(host, "0123456789.") == "" && strings.Count(host, ".") <= 3
	if !mayBeAddress {
		return host
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return host
	}
	parts := strings.Split(host, ".")
	var address uint64
	for i, part := range parts {
		base, bits, shift := 0, 8, 24-8*i
		if len(parts) == 1 {
			base, bits, shift = 10, 64, 0
		} else if i == len(parts)-1 {
			bits, shift = 32-8*i, 0 // the last part fills the rest
		}
		n, err := strconv.ParseUint(part, base, bits)
		if err != nil {
			return host
		}
		address |= n << shift
	}
	quad := [4]byte{byte(address >> 24), byte(address >> 16), byte(address >> 8), byte(address)}
	return netip.AddrFrom4(quad).String()
}

// resolve removes dot segments and doubled slashes.
func resolve(path string) string {
	if !strings.Contains(path, "/.") && !strings.Contains(path, "//") {
		return cmp.Or(path, "/")
	}
	var kept []string
	for _, segment := range strings.Split(path, "/")[1:] {
		switch {
		case segment == ".":
		case segment == ".." && len(kept) > 0:
			kept = kept[:len(kept)-1]
		default:
			kept = append(kept, segment)
		}
	}
	return "/" + strings.Join(slices.DeleteFunc(kept, func(s string) bool { return s == "" }), "/")
}

// These are compiled on first use, so that a command that needs none starts at once.
var (
	sessionInPath = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(.*/)\((?:(?:[a-z]\([0-9a-z]{24}\))+|[0-9a-z]{24})\)/([^?]+\.aspx.*)$`)
	})
	sessionsInQuery = sync.OnceValue(func() (patterns []*regexp.Regexp) {
		ids := []string{
			`jsessionid=[0-9a-z]{32}`, `phpsessid=[0-9a-z]{32}`, `sid=[0-9a-z]{32}`,
			`aspsessionid[a-z]{8}=[a-z]{24}`, `cfid=[^&]+&cftoken=[^&]+`,
		}
		for _, id := range ids {
			patterns = append(patterns, regexp.MustCompile(`^(.*)`+id+`(?:&(.*))?$`))
		}
		return patterns
	})
)

// appendPath appends an unescaped path without its session ID and its closing slash.
func appendPath(b []byte, path string) []byte {
	start := len(b)
	b = appendFolded(b, path)
	if strings.Contains(path, "/(") {
		b = append(b[:start], sessionInPath().ReplaceAllString(fold(path), "$1$2")...)
	}
	if len(b)-start > 1 && b[len(b)-1] == '/' {
		return b[:len(b)-1]
	}
	return b
}

// canonicalQuery returns a query in lower case, and without session IDs.
func canonicalQuery(query string) string {
	if query == "" {
		return ""
	}
	query = fold(unescape(query))
	if strings.Contains(query, "sid=") || strings.Contains(query, "sessionid") || strings.Contains(query, "cfid=") {
		for _, pattern := range sessionsInQuery() {
			query = pattern.ReplaceAllString(query, "$1$2")
		}
	}
	return query
}

// appendSorted appends the arguments of a query in the order of their names, and then of their values.
func appendSorted(b []byte, query string) []byte {
	var room [16]string
	arguments := slices.AppendSeq(room[:0], strings.SplitSeq(query, "&"))
	slices.SortFunc(arguments, func(a, b string) int {
		nameA, _, _ := strings.Cut(a, "=")
		nameB, _, _ := strings.Cut(b, "=")
		return cmp.Or(strings.Compare(nameA, nameB), strings.Compare(a, b))
	})
	for i, argument := range arguments {
		if i > 0 {
			b = append(b, '&')
		}
		b = append(b, argument...)
	}
	return b
}
