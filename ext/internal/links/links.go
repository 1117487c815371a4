// Package links finds the URLs in HTML, CSS and JavaScript.
//
// [Assets] lists what a document loads, for a crawler. [HTML], [CSS] and [Script] also say where each URL is
// written, so that a rewriter can point it elsewhere and leave every other byte alone. They read any encoding that
// keeps ASCII as it is, never change the document, and take time in proportion to its length.
package links

import (
	"bytes"
	"net/url"
	"strings"
)

// A Kind says what a document does with a URL, or which other spot a Link marks.
type Kind uint8

// The kinds of URL.
const (
	Reference Kind = iota // not loaded with the document: a hyperlink, a form's action, a key of an import map
	Asset                 // loaded with the document: an image, a style sheet, a script, a module, a frame
	Base                  // the URL of a base element
)

// The spots that a rewriter must know of. They have no URL.
const (
	// Top is the point of an HTML document at which a script would run before all others. It comes once.
	Top Kind = iota + Base + 1
	// Guard is a word that makes a browser refuse rewritten content, such as the name of an integrity attribute.
	// Any other word in its place lifts the guard.
	Guard
	// ImportStart and ImportEnd are the points around an argument of import() that a script computes.
	ImportStart
	ImportEnd
)

// A Link is a URL in a document, or another spot. Links come in the order of their positions, and never overlap.
type Link struct {
	Kind Kind

	// URL is as the browser reads it, with escapes undone, and not resolved. It may share the document's memory.
	URL []byte

	// Start and End bound the bytes of the document that spell the URL's [Head], or the spot.
	Start, End int

	// IsFrame tells an Asset that is shown as a document of its own, and so may be HTML with more assets.
	IsFrame bool
}

// A Finder calls found for each link of a document.
type Finder func(doc []byte, found func(Link))

// For returns the Finder for a media type in lower case without parameters, or nil if the type holds no links.
func For(mediaType string) Finder {
	switch mediaType {
	case "text/html":
		return HTML
	case "application/xhtml+xml", "image/svg+xml":
		return XML
	case "text/css":
		return CSS
	case "text/javascript", "application/javascript", "application/x-javascript", "text/x-javascript",
		"text/ecmascript", "application/ecmascript":
		return Script
	}
	return nil
}

// A Load is an asset, with its URL resolved.
type Load struct {
	*url.URL
	IsFrame bool
}

// Assets returns the HTTP and HTTPS URLs that a browser would load for the document at base. They are absolute, have
// no fragment, and come once each.
func Assets(doc []byte, mediaType string, base *url.URL) []Load {
	find := For(mediaType)
	if find == nil {
		return nil
	}
	var assets []Load
	seen := map[string]bool{}
	hasBase := false
	find(doc, func(link Link) {
		if link.Kind != Asset && link.Kind != Base {
			return
		}
		target, err := base.Parse(Clean(link.URL))
		if err != nil || target.Scheme != "http" && target.Scheme != "https" {
			return
		}
		target.Fragment, target.RawFragment = "", ""
		switch {
		case link.Kind == Base && !hasBase:
			base, hasBase = target, true
		case link.Kind == Asset && !seen[target.String()]:
			seen[target.String()] = true
			assets = append(assets, Load{target, link.IsFrame})
		}
	})
	return assets
}

// Clean turns a URL that browsers accept into one that package url does. It drops tabs and line ends, reads a
// backslash before the query as a slash, and escapes spaces, bytes outside ASCII and a stray % in the path.
func Clean(ref []byte) string {
	const hex = "0123456789ABCDEF"
	var clean strings.Builder
	inQuery := false
	for i, c := range ref {
		inQuery = inQuery || c == '?'
		isStray := c == '%' && !inQuery && (i+2 >= len(ref) || !isHex(ref[i+1]) || !isHex(ref[i+2]))
		isUnsafe := !inQuery && strings.IndexByte("\"<>^`{|}", c) >= 0 // package url would spell such a path anew
		switch {
		case c == '\t' || c == '\n' || c == '\r':
		case c == '\\' && !inQuery:
			clean.WriteByte('/')
		case c <= ' ' || c >= 0x7f || isStray || isUnsafe:
			clean.Write([]byte{'%', hex[c>>4], hex[c&15]})
		default:
			clean.WriteByte(c)
		}
	}
	return clean.String()
}

// Head returns the start of a URL that says where its path begins: "https://host" or "//host", a run of "../", or
// nothing. Only HTTP and HTTPS count as schemes.
func Head(ref []byte) []byte {
	n := 0
	if hasPrefixFold(ref, "http:") {
		n = len("http:")
	} else if hasPrefixFold(ref, "https:") {
		n = len("https:")
	}
	slashes := n
	for n < len(ref) && isSlash(ref[n]) {
		n++
	}
	if n-slashes >= 2 {
		for n < len(ref) && !isSlash(ref[n]) && ref[n] != '?' && ref[n] != '#' {
			n++
		}
		return ref[:n]
	}
	n = 0
	for bytes.HasPrefix(ref[n:], []byte("../")) {
		n += len("../")
	}
	return ref[:n]
}

// A text is a stretch of a document with its escapes undone. It remembers where each of its bytes was written, so
// that a URL in a string, in a style, in an attribute, is still found at its position in the document.
type text struct {
	bytes   []byte
	start   int   // the position of the first byte, if there were no escapes
	origins []int // otherwise, the position of each byte, and of the end
}

func (t text) position(i int) int {
	if t.origins != nil {
		return t.origins[i]
	}
	return t.start + i
}

func (t text) slice(from, to int) text {
	if t.origins != nil {
		return text{bytes: t.bytes[from:to], origins: t.origins[from : to+1]}
	}
	return text{bytes: t.bytes[from:to], start: t.start + from}
}

// unquote removes the quotes around t, if it has any. The closing one may be missing.
func (t text) unquote() text {
	end := len(t.bytes)
	if end == 0 || t.bytes[0] != '"' && t.bytes[0] != '\'' && t.bytes[0] != '`' {
		return t
	}
	if end > 1 && t.bytes[end-1] == t.bytes[0] {
		end--
	}
	return t.slice(1, end)
}

func (t text) trim() text {
	from, to := 0, len(t.bytes)
	for from < to && t.bytes[from] <= ' ' {
		from++
	}
	for from < to && t.bytes[to-1] <= ' ' {
		to--
	}
	return t.slice(from, to)
}

// unescape undoes the escapes that start with mark. Given the text from a mark on, read returns what the escape
// there stands for, and its length.
func (t text) unescape(mark byte, read func([]byte) (string, int)) text {
	if bytes.IndexByte(t.bytes, mark) < 0 {
		return t
	}
	plain := text{bytes: make([]byte, 0, len(t.bytes)), origins: make([]int, 0, len(t.bytes)+1)}
	for i := 0; i < len(t.bytes); {
		value, length := string(t.bytes[i:i+1]), 1
		if t.bytes[i] == mark {
			value, length = read(t.bytes[i:])
		}
		plain.bytes = append(plain.bytes, value...)
		for range len(value) {
			plain.origins = append(plain.origins, t.position(i))
		}
		i += length
	}
	plain.origins = append(plain.origins, t.position(len(t.bytes)))
	return plain
}

// url reports t as a URL, unless it is empty or names a part of the same document.
func (t text) url(kind Kind, found func(Link)) {
	t = t.trim()
	if len(t.bytes) == 0 || t.bytes[0] == '#' {
		return
	}
	found(Link{Kind: kind, URL: t.bytes, Start: t.position(0), End: t.position(len(Head(t.bytes)))})
}

// spot reports the bytes of t from one index to another.
func (t text) spot(kind Kind, from, to int, found func(Link)) {
	found(Link{Kind: kind, Start: t.position(from), End: t.position(to)})
}

func hasPrefixFold(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && b[0]|0x20 == prefix[0]|0x20 && bytes.EqualFold(b[:len(prefix)], []byte(prefix))
}

func equalFold(b []byte, word string) bool { return len(b) == len(word) && hasPrefixFold(b, word) }

func isSlash(c byte) bool  { return c == '/' || c == '\\' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isHex(c byte) bool    { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
