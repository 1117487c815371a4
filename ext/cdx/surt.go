package cdx

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/net/idna"

	"github.com/go-filesystems/warc/internal/uri"
)

// Key returns the SURT key under which pywb looks a URL up, such as
// com,example)/a?b=1 for https://www.example.com/A/?b=1. A URL that cannot be
// parsed is its own key, escaped so that it stays one word.
func Key(url string) string {
	if strings.HasPrefix(url, "filedesc") {
		return uri.Word(url)
	}
	clean := url
	if strings.ContainsFunc(url, func(r rune) bool { return r <= ' ' }) {
		clean = strings.NewReplacer("\t", "", "\r", "", "\n", "").Replace(strings.Trim(url, " \t\r\n\v\f"))
	}
	if clean == "" {
		return "-"
	}
	p := split(clean)
	host, port := p.HostPort()
	number, err := strconv.ParseUint(cmp.Or(port, "0"), 10, 16)
	if err != nil || strings.Contains(p.Authority, "[") != strings.Contains(p.Authority, "]") {
		return uri.Word(url)
	}

	path := unescape(p.Path)
	key := p.Scheme + ":"
	if host = hostKey(strings.Trim(host, "[]")); host != "" {
		key, path = host, resolve(path)
		if scheme := strings.ToLower(p.Scheme); number != 0 && (scheme != "http" || number != 80) && (scheme != "https" || number != 443) {
			key += ":" + strconv.Itoa(int(number))
		}
		key += ")"
	}
	if path = strings.ToLower(escape(path)); strings.Contains(path, ".aspx") {
		path = sessionInPath().ReplaceAllString(path, "$1$2")
	}
	if len(path) > 1 {
		path = strings.TrimSuffix(path, "/")
	}
	if query := queryKey(p.Query); query != "" {
		return key + cmp.Or(path, "/") + "?" + query
	}
	return key + path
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

func escape(s string) string {
	return uri.Escape(s, func(i int) bool { return s[i] <= ' ' || s[i] >= 0x7f || s[i] == '#' || s[i] == '%' })
}

var idna2003 = sync.OnceValue(func() *idna.Profile {
	return idna.New(idna.MapForLookup(), idna.Transitional(true), idna.StrictDomainName(false), idna.CheckHyphens(false))
})

// ASCIIHost returns a host name in lower case and Punycode, as far as it has such a form.
func ASCIIHost(host string) string {
	if len(host) < 1000 && strings.ContainsFunc(host, func(r rune) bool { return r >= 0x80 }) {
		if ascii, err := idna2003().ToASCII(host); err == nil {
			host = ascii
		}
	}
	return strings.ToLower(escape(host))
}

// hostKey reverses the labels of a host, without any leading www.
func hostKey(host string) string {
	host = strings.Trim(strings.ReplaceAll(ASCIIHost(unescape(host)), "..", "."), ".")
	labels := strings.Split(dottedQuad(host), ".")
	if digits, ok := strings.CutPrefix(labels[0], "www"); ok && len(labels) > 1 && uri.IsDigits(digits) {
		labels = labels[1:]
	}
	slices.Reverse(labels)
	return strings.Join(labels, ",")
}

// dottedQuad rewrites the other ways to write an IPv4 address: fewer parts, or octal ones.
func dottedQuad(host string) string {
	if host == "" || !uri.IsDigits(host[len(host)-1:]) || strings.Trim(host, "0123456789.") != "" || strings.Count(host, ".") > 3 {
		return host
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return host
	}
	parts, address := strings.Split(host, "."), uint64(0)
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
	return netip.AddrFrom4([4]byte{byte(address >> 24), byte(address >> 16), byte(address >> 8), byte(address)}).String()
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
		for _, id := range []string{`jsessionid=[0-9a-z]{32}`, `phpsessid=[0-9a-z]{32}`, `sid=[0-9a-z]{32}`,
			`aspsessionid[a-z]{8}=[a-z]{24}`, `cfid=[^&]+&cftoken=[^&]+`} {
			patterns = append(patterns, regexp.MustCompile(`^(.*)`+id+`(?:&(.*))?$`))
		}
		return patterns
	})
)

// queryKey drops session IDs and sorts the arguments.
func queryKey(query string) string {
	if query == "" {
		return ""
	}
	query = strings.ToLower(escape(unescape(query)))
	if strings.Contains(query, "sid=") || strings.Contains(query, "sessionid") || strings.Contains(query, "cfid=") {
		for _, pattern := range sessionsInQuery() {
			query = pattern.ReplaceAllString(query, "$1$2")
		}
	}
	arguments := strings.Split(query, "&")
	slices.SortFunc(arguments, func(a, b string) int {
		nameA, _, _ := strings.Cut(a, "=")
		nameB, _, _ := strings.Cut(b, "=")
		return cmp.Or(strings.Compare(nameA, nameB), strings.Compare(a, b))
	})
	return strings.Join(arguments, "&")
}
