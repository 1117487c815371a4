package replay

import (
	"cmp"
	"strings"

	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/internal/uri"
)

// A space is a set of our addresses that stands for the web at one moment. A page's links stay in its space, which
// is how a reader stays at that moment. There are two layouts:
//
//	http://2020.https-example-org.localhost:8080/a?b      by host
//	/web/2020mp_/https://example.org/a?b                  by path
//
// By host, every archived site has an origin of its own, and paths are as they were. The name directly under
// localhost differs too, so that browsers see separate sites, which cannot share a cookie. shim.js has the same rules.
type space struct {
	moment moment
	prefix string // by path: what comes before the URL. By host it is empty.
	port   string // by host: the server's port with its colon, or nothing
	shim   string // the address of shim.js, or nothing where scripts do not run
	raw    bool   // payloads are not rewritten
}

const (
	siteSuffix = ".localhost"
	siteShim   = "/.warc/shim.js"
	maxLabel   = 63 // in a host name
)

func hostSpace(m moment, port string) space { return space{moment: m, port: port, shim: siteShim} }

// webSpace is pywb's layout for a modifier such as id_.
func webSpace(m moment, modifier string) space {
	return space{moment: m, prefix: "/web/" + m.digits + modifier + "/", raw: modifier == rawModifier}
}

// frameSpace is the layout for a browser that cannot reach names under localhost.
func frameSpace(m moment, root string) space {
	return space{moment: m, prefix: root + m.digits + "/", shim: root + "shim.js"}
}

func (s space) isFrame() bool { return s.prefix != "" && s.shim != "" }

// address returns where an absolute URL is served. By host, that must be an HTTP or HTTPS URL.
func (s space) address(url string) string {
	p := uri.Split(url)
	if !p.IsHTTP() || p.Authority == "" {
		return s.prefix + escapeOpaque(url)
	}
	address := string(s.appendOrigin(nil, p.Scheme, p.Authority)) + escapeURL(cmp.Or(removeDots(p.Path), "/"))
	if p.HasQuery {
		address += "?" + escapeURL(p.Query)
	}
	if p.HasFragment {
		address += "#" + escapeURL(p.Fragment)
	}
	return address
}

// appendOrigin appends what takes the place of scheme://authority. It needs no escaping in HTML, CSS or a script.
func (s space) appendOrigin(b []byte, scheme, authority string) []byte {
	scheme = strings.ToLower(scheme)
	host := plainAuthority(scheme, authority)
	if s.prefix != "" {
		b = append(b, s.prefix...)
		b = append(b, scheme...)
		b = append(b, "://"...)
		return append(b, uri.Escape(host, func(i int) bool { return !isHostByte(host[i]) })...)
	}
	b = append(b, "http://"...)
	b = append(b, s.moment.digits...)
	b = appendSite(b, scheme+"."+host)
	b = append(b, siteSuffix...)
	return append(b, s.port...)
}

// plainAuthority returns a host and port as a browser writes them: in ASCII, with no user and no default port.
func plainAuthority(scheme, authority string) string {
	host, port := uri.Parts{Authority: authority}.HostPort()
	host = cdx.ASCIIHost(uri.Unescape(host))
	if port == "" || scheme == "http" && port == "80" || scheme == "https" && port == "443" {
		return host
	}
	return host + ":" + port
}

// appendSite appends a dot and the labels for a site such as "https.example.org". A dot is written as a hyphen, and
// any other byte that is no letter or digit as two hyphens and its hex code. A long name is cut into labels from its
// end, so that the last label holds the registered domain.
func appendSite(b []byte, site string) []byte {
	const hex = "0123456789abcdef"
	name := make([]byte, 0, 2*maxLabel)
	for _, c := range []byte(site) {
		switch {
		case c == '.':
			name = append(name, '-')
		case isLowerOrDigit(c):
			name = append(name, c)
		default:
			name = append(name, '-', '-', hex[c>>4], hex[c&15])
		}
	}
	for i, c := range name {
		if i == 0 || (len(name)-i)%maxLabel == 0 {
			b = append(b, '.')
		}
		b = append(b, c)
	}
	return b
}

// parseSite reads the name of an archived site's origin, and returns the scheme://authority that it stands for.
func parseSite(host string) (m moment, origin string, ok bool) {
	labels, isLocal := strings.CutSuffix(host, siteSuffix)
	if !isLocal {
		return moment{}, "", false
	}
	digits, labels, _ := strings.Cut(labels, ".")
	m, err := parseMoment(digits)
	if err != nil {
		return moment{}, "", false
	}
	var site []byte
	for name := strings.ReplaceAll(labels, ".", ""); name != ""; name = name[1:] {
		switch {
		case len(name) >= 4 && name[:2] == "--" && uri.IsHex(name[2]) && uri.IsHex(name[3]):
			site = append(site, uri.Unhex(name[2])<<4|uri.Unhex(name[3]))
			name = name[3:]
		case name[0] == '-':
			site = append(site, '.')
		default:
			site = append(site, name[0])
		}
	}
	scheme, authority, _ := strings.Cut(string(site), ".")
	isForeign := func(r rune) bool { return r > 'z' || !isHostByte(byte(r)) }
	isHost := authority != "" && !strings.ContainsFunc(authority, isForeign)

	// Only one spelling counts, or a site could choose a name that shares its last label with another's.
	isCanonical := string(appendSite(nil, string(site))) == "."+labels
	return m, scheme + "://" + authority, (scheme == "http" || scheme == "https") && isHost && isCanonical
}

func isLowerOrDigit(c byte) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }
func isHostByte(c byte) bool     { return isLowerOrDigit(c) || strings.IndexByte(".-_:[]", c) >= 0 }

// escapeURL makes a part of an archived URL fit for a header, a request line and a link.
func escapeURL(s string) string {
	return uri.Escape(s, func(i int) bool {
		if s[i] == '%' {
			return i+2 >= len(s) || !uri.IsHex(s[i+1]) || !uri.IsHex(s[i+2])
		}
		return s[i] <= ' ' || s[i] >= 0x7f || strings.IndexByte("\"<>\\`", s[i]) >= 0
	})
}

// escapeOpaque is escapeURL for a URL of any scheme. It hides a slash beside dots, which would climb out of a prefix.
func escapeOpaque(url string) string {
	url = escapeURL(url)
	if removeDots("/"+url) != "/"+url {
		return strings.ReplaceAll(url, "/", "%2F")
	}
	return url
}

// removeDots resolves the segments "." and ".." of a path as a browser does, which takes %2e for a dot.
func removeDots(path string) string {
	if !strings.Contains(path, "/.") && !strings.Contains(path, "/%2") {
		return path
	}
	var kept []string
	segments := strings.Split(path, "/")[1:]
	for i, segment := range segments {
		dots := uri.Unescape(segment)
		if dots != "." && dots != ".." {
			kept = append(kept, segment)
			continue
		}
		if dots == ".." {
			kept = kept[:max(len(kept)-1, 0)]
		}
		if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	return "/" + strings.Join(kept, "/")
}
