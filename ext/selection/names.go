package selection

import (
	"strings"
	"unicode/utf8"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// withScheme completes what a user typed, such as localhost:8080/a.
func withScheme(url string) string {
	p := uri.Split(url)
	port, _, _ := strings.Cut(p.Path, "/")
	isHostAndPort := !p.HasAuthority && port != "" && uri.IsDigits(port)
	if p.Scheme == "" || isHostAndPort {
		return "http://" + url
	}
	return url
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}

func hostOf(target string) string { return cdx.ASCIIHost(uri.Host(target)) }

func canonicalID(id string) string {
	id = strings.Trim(id, "<> ")
	if id != "" && !strings.Contains(id, ":") {
		return "urn:uuid:" + id
	}
	return id
}

// pageOf returns the URL of the page that a record is an attachment of, such as its text or a screenshot, or "".
func pageOf(rec *source.Record) string {
	target := rec.TargetURI()
	if strings.HasPrefix(target, "file:") && rec.Type() != warc.TypeRevisit { // Scoop
		return strings.Trim(rec.Header.Get(warc.HeaderRefersToTargetURI), "<>")
	}
	return pageInURN(target)
}

// pageInURN returns the URL in a name such as urn:text:URL, which Browsertrix writes, or "".
func pageInURN(target string) string {
	rest, isURN := strings.CutPrefix(target, "urn:")
	_, page, _ := strings.Cut(rest, ":")
	if !isURN || !uri.Split(page).HasAuthority {
		return ""
	}
	return page
}
