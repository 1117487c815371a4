package fetch

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/net/idna"

	"github.com/go-filesystems/warc/ext/internal/links"
)

var errNotHTTP = errors.New("not an http or https URL")

// scheme does not match a host and its port, as in localhost:8080.
var scheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+-]*:([^0-9]|$)`)

// parseGiven reads a URL as the address bar of a browser would.
func parseGiven(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if scheme.MatchString(text) {
		return resolve(new(url.URL), text)
	}
	u, err := resolve(new(url.URL), "https://"+strings.TrimPrefix(text, "//"))
	if err != nil {
		return nil, err
	}
	if _, err := netip.ParseAddr(u.Hostname()); err == nil || isLocalhost(u.Hostname()) {
		u.Scheme = "http"
	}
	return u, nil
}

// resolve returns the URL to which a reference leads from base.
func resolve(base *url.URL, reference string) (*url.URL, error) {
	reference = links.Clean([]byte(reference))
	u, err := base.Parse(reference)
	if err != nil {
		return nil, whyMalformed(reference)
	}
	return u, normalise(u)
}

// whyMalformed hides the user and password from the parser, whose errors quote what it has read.
func whyMalformed(reference string) error {
	if _, err := url.Parse(withoutUserText(reference)); err != nil {
		return fmt.Errorf("not a URL: %w", errors.Unwrap(err))
	}
	return errors.New("not a URL: in a user or password, write / ? # as %2F %3F %23")
}

// normalise gives u the form in which a browser asks for it.
func normalise(u *url.URL) error {
	if u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errNotHTTP
	}
	u.Fragment, u.RawFragment = "", ""
	if u.Path == "" {
		u.Path = "/"
	}
	u.Host = strings.ToLower(u.Host)
	if !strings.ContainsFunc(u.Host, func(r rune) bool { return r > unicode.MaxASCII }) {
		return nil
	}
	name, err := idna.Lookup.ToASCII(u.Hostname())
	if err != nil {
		return err
	}
	u.Host = name + strings.TrimPrefix(u.Host, u.Hostname())
	return nil
}

func withoutUser(u *url.URL) string {
	shown := *u
	shown.User = nil
	return shown.String()
}

var userPart = regexp.MustCompile(`^([^/]*//)?.*@`)

// withoutUserText is withoutUser for text that is no URL.
func withoutUserText(text string) string { return userPart.ReplaceAllString(text, "$1") }

// An origin is a server as a URL names it.
type origin struct{ scheme, host, port string }

func originOf(u *url.URL) origin {
	o := origin{u.Scheme, u.Hostname(), u.Port()}
	if o.scheme == "http" && o.port == "80" || o.scheme == "https" && o.port == "443" {
		o.port = ""
	}
	return o
}

// headerOrigins returns those that get the header: the origins of the URLs, and the same with HTTPS.
func headerOrigins(header http.Header, urls []string) map[origin]bool {
	if len(header) == 0 {
		return nil
	}
	origins := map[origin]bool{}
	for _, text := range urls {
		if u, err := parseGiven(text); err == nil {
			o := originOf(u)
			origins[o] = true
			o.scheme = "https"
			origins[o] = true
		}
	}
	return origins
}
