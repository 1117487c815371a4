package replay

import (
	"errors"
	"strings"

	"github.com/go-filesystems/warc/internal/uri"
)

// An address is what follows /web/: a timestamp and a modifier, either of which may be missing, and a URL.
type address struct {
	moment   moment
	modifier string // such as "id_", or "*" for the list of captures
	url      string
}

const rawModifier = "id_"

func parseAddress(path string) (a address, err error) {
	first, rest, hasSlash := strings.Cut(path, "/")
	if strings.EqualFold(first, "%2A") {
		first = "*"
	}
	modifier := strings.TrimLeft(first, "0123456789")
	digits := strings.TrimSuffix(first, modifier)
	isModifier := len(modifier) == 3 && modifier[2] == '_' && isLowerOrDigit(modifier[0]) && isLowerOrDigit(modifier[1])
	if !hasSlash || first == "" || modifier != "" && modifier != "*" && !isModifier {
		return address{url: mendURL(path)}, nil
	}
	if rest == "" {
		return address{}, errors.New("a URL must follow the timestamp")
	}
	a = address{modifier: modifier, url: mendURL(rest)}
	if digits != "" {
		a.moment, err = parseMoment(digits)
	}
	return a, err
}

// mendURL undoes what clients and proxies do to a URL inside a path: escape it whole, or merge its two slashes.
func mendURL(url string) string {
	if !strings.ContainsAny(url, "/?") && strings.Contains(strings.ToUpper(url), "%2F") {
		url = uri.Unescape(url)
	}
	p := uri.Split(url)
	if p.IsHTTP() && !p.HasAuthority && strings.HasPrefix(p.Path, "/") {
		return strings.Replace(url, ":/", "://", 1)
	}
	return url
}

// pageAddress returns where a reader sees a URL at a moment.
func pageAddress(m moment, url string) string { return webSpace(m, "").address(url) }

// timelineAddress returns where the captures of a URL are listed, from a moment on if that is set.
func timelineAddress(from moment, url string) string { return webSpace(from, "*").address(url) }
