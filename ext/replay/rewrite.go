package replay

import (
	"bufio"
	"bytes"
	"cmp"
	"strings"

	"github.com/go-filesystems/warc/ext/internal/links"
	"github.com/go-filesystems/warc/internal/uri"
)

// A rewriter copies a document, and points its URLs into a space.
//
// It replaces only the head of a URL, and only where the browser would otherwise leave the space. Every other byte
// stays as it is, so the document's charset need not be known. Safety does not rest on it: see policy.go.
type rewriter struct {
	space   space
	base    uri.Parts // what relative URLs refer to
	hasBase bool      // a base element has set that
	doc     []byte
	done    int           // how much of doc has been dealt with
	out     *bufio.Writer // It keeps the first error for its Flush.
}

// rewrite writes to out the document that was captured at url.
func (s space) rewrite(out *bufio.Writer, doc []byte, find links.Finder, url string) {
	r := rewriter{space: s, base: uri.Split(url), doc: doc, out: out}
	find(doc, r.link)
	_, _ = out.Write(doc[r.done:])
}

// replace copies the document up to a link, and puts text in the link's place.
func (r *rewriter) replace(link links.Link, text string) {
	_, _ = r.out.Write(r.doc[r.done:link.Start])
	_, _ = r.out.WriteString(text)
	r.done = link.End
}

func (r *rewriter) link(link links.Link) {
	switch link.Kind {
	case links.Top:
		if r.space.shim != "" {
			r.replace(link, `<script src="`+r.space.shim+`"></script>`)
		}
	case links.Guard:
		r.replace(link, "data-lifted")
	case links.ImportStart:
		r.replace(link, "(globalThis.__warcModule||String)(") // A worker has no shim.
	case links.ImportEnd:
		r.replace(link, ")")
	case links.Base:
		r.url(link)
		if base := uri.Split(resolve(r.base, link.URL)); base.IsHTTP() && !r.hasBase {
			r.base, r.hasBase = base, true
		}
	default:
		r.url(link)
	}
}

func (r *rewriter) url(link links.Link) {
	head := links.Head(link.URL)
	rest := link.URL[len(head):]
	isRooted := len(rest) > 0 && (rest[0] == '/' || rest[0] == '\\')
	scheme, authority := r.base.Scheme, r.base.Authority
	switch {
	case len(head) > 0 && head[0] != '.':
		slashes := bytes.IndexAny(head, `/\`)
		scheme = cmp.Or(strings.TrimSuffix(string(head[:slashes]), ":"), httpScheme(r.base))
		authority = string(bytes.TrimLeft(head[slashes:], `/\`))
		if authority == "" {
			return
		}
	case r.space.prefix == "" || !r.base.IsHTTP():
		return
	case len(head) == 0 && !isRooted:
		return
	case len(head) > 0 && len(head)/len("../") < strings.Count(r.base.Path, "/"):
		return // It does not climb above the site's root.
	}
	r.replace(link, "")
	origin := r.space.appendOrigin(r.out.AvailableBuffer(), scheme, authority)
	if !isRooted {
		origin = append(origin, '/')
	}
	_, _ = r.out.Write(origin)
}

// httpScheme returns the scheme that "//host" has in a document.
func httpScheme(base uri.Parts) string {
	if base.IsHTTP() {
		return base.Scheme
	}
	return "https"
}

// resolve returns the URL that ref means in a document at base. Unlike package url it takes any base, as archives do.
func resolve(base uri.Parts, ref []byte) string {
	clean := links.Clean(bytes.TrimSpace(ref))
	origin := base.Scheme + "://" + base.Authority
	path := cmp.Or(base.Path, "/")
	switch {
	case uri.Split(clean).Scheme != "":
		return clean
	case strings.HasPrefix(clean, "//"):
		return httpScheme(base) + ":" + clean
	case strings.HasPrefix(clean, "/"):
		return origin + clean
	case strings.HasPrefix(clean, "?"):
		return origin + path + clean
	case clean == "" || clean[0] == '#':
		if base.HasQuery {
			path += "?" + base.Query
		}
		return origin + path + clean
	}
	return origin + path[:strings.LastIndexByte(path, '/')+1] + clean
}
