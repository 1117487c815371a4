// Package uri handles target URIs as crawlers write them, which net/url often refuses.
package uri

import (
	"fmt"
	"net/netip"
	"strings"
)

// Parts are the components of RFC 3986, as written.
type Parts struct {
	Scheme, Authority, Path, Query, Fragment string
	HasAuthority, HasQuery, HasFragment      bool
}

// Split never fails: whatever has no scheme is a path.
func Split(s string) (p Parts) {
	s, p.Fragment, p.HasFragment = strings.Cut(s, "#")
	s, p.Query, p.HasQuery = strings.Cut(s, "?")
	if scheme, rest, ok := strings.Cut(s, ":"); ok && isScheme(scheme) {
		p.Scheme, s = scheme, rest
	}
	p.Path, p.HasAuthority = strings.CutPrefix(s, "//")
	if p.HasAuthority {
		end := strings.IndexByte(p.Path, '/')
		if end < 0 {
			end = len(p.Path)
		}
		p.Authority, p.Path = p.Path[:end], p.Path[end:]
	}
	return p
}

func isScheme(s string) bool {
	for i, c := range []byte(s) {
		mayFollow := isDigit(c) || c == '+' || c == '-' || c == '.'
		if !isLetter(c) && (i == 0 || !mayFollow) {
			return false
		}
	}
	return s != ""
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }

// IsDigits reports whether s has nothing but decimal digits.
func IsDigits(s string) bool {
	for _, c := range []byte(s) {
		if !isDigit(c) {
			return false
		}
	}
	return true
}

// IsHex reports whether c is a hexadecimal digit.
func IsHex(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }

// HostPort returns the host, with any brackets, and the port.
func (p Parts) HostPort() (host, port string) {
	host = p.Authority[strings.LastIndexByte(p.Authority, '@')+1:]
	if i := strings.LastIndexByte(host, ':'); i > strings.LastIndexByte(host, ']') {
		return host[:i], host[i+1:]
	}
	return host, ""
}

// IsHTTP reports whether the scheme is http or https.
func (p Parts) IsHTTP() bool {
	return strings.EqualFold(p.Scheme, "http") || strings.EqualFold(p.Scheme, "https")
}

// Host returns the host that s names, in lower case, or "". That of dns:example.org is example.org.
func Host(s string) string {
	p := Split(s)
	host, _ := p.HostPort()
	if host == "" && strings.EqualFold(p.Scheme, "dns") {
		host = p.Path
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

// InDomain reports whether host is domain or one of its subdomains.
func InDomain(host, domain string) bool {
	sub, ok := strings.CutSuffix(host, domain)
	return ok && (sub == "" || sub[len(sub)-1] == '.')
}

// Escape writes the bytes for which unsafe is true as %XX.
func Escape(s string, unsafe func(i int) bool) string {
	var b []byte
	for i := range len(s) {
		switch {
		case unsafe(i):
			if b == nil {
				b = []byte(s[:i])
			}
			b = fmt.Appendf(b, "%%%02X", s[i])
		case b != nil:
			b = append(b, s[i])
		}
	}
	if b == nil {
		return s
	}
	return string(b)
}

// Word escapes what would end a word in a line of text, or upset a terminal.
func Word(s string) string { return Escape(s, func(i int) bool { return s[i] <= ' ' || s[i] >= 0x7f }) }

// Unescape decodes each %XX, and leaves any other % as it is.
func Unescape(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	b := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if !isEscape(s[i:]) {
			b = append(b, s[i])
			continue
		}
		b = append(b, Unhex(s[i+1])<<4|Unhex(s[i+2]))
		i += 2
	}
	return string(b)
}

// Unhex returns the value of a hexadecimal digit.
func Unhex(c byte) byte { return c&0xf + 9*(c>>6) }

func isEscape(s string) bool { return len(s) >= 3 && s[0] == '%' && IsHex(s[1]) && IsHex(s[2]) }

// mend escapes what RFC 3986 does not allow in a component that also takes the bytes in extra.
func mend(s, extra string) string {
	return Escape(s, func(i int) bool {
		return !ordinary[s[i]] && !isEscape(s[i:]) && strings.IndexByte(extra, s[i]) < 0
	})
}

// ordinary holds the bytes that every component allows.
var ordinary = func() (set [256]bool) {
	for c := range byte(0x80) {
		set[c] = isLetter(c) || isDigit(c) || strings.IndexByte("-._~!$&'()*+,;=", c) >= 0
	}
	return set
}()

// isSimple reports that s has only such bytes as can stand anywhere after a host.
func isSimple(s string) bool {
	for _, c := range []byte(s) {
		if !ordinary[c] && c != '/' && c != ':' {
			return false
		}
	}
	return true
}

// Mend returns s if it is a URI by RFC 3986, and otherwise the nearest thing that is.
func Mend(s string) string {
	p := Split(s)
	if p.Scheme == "" {
		return "urn:x-invalid-uri:" + mend(s, ":@/")
	}
	m := p
	m.Authority = mendAuthority(p)
	if m.Authority == p.Authority && isSimple(s) {
		return s
	}
	m.Path = mend(p.Path, ":@/")
	m.Query, m.Fragment = mend(p.Query, ":@/?"), mend(p.Fragment, ":@/?")
	if m == p {
		return s
	}
	return m.join()
}

// join puts together the parts of a URI that has a scheme.
func (p Parts) join() string {
	s := p.Scheme + ":"
	if p.HasAuthority {
		s += "//" + p.Authority
	}
	s += p.Path
	if p.HasQuery {
		s += "?" + p.Query
	}
	if p.HasFragment {
		s += "#" + p.Fragment
	}
	return s
}

func mendAuthority(p Parts) string {
	at := strings.LastIndexByte(p.Authority, '@')
	user, hostPort := "", p.Authority[at+1:]
	if at >= 0 {
		user = mend(p.Authority[:at], ":") + "@"
	}
	host, port := p.HostPort()
	if !IsDigits(port) {
		host = hostPort // not a port after all
	}
	if len(host) > 2 && host[0] == '[' && host[len(host)-1] == ']' {
		if ip, err := netip.ParseAddr(host[1 : len(host)-1]); err == nil && ip.Is6() && ip.Zone() == "" {
			return user + hostPort
		}
	}
	if mended := mend(host, ""); mended != host {
		hostPort = mended + hostPort[len(host):]
	}
	return user + hostPort
}
