package replay

import (
	"bufio"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/go-filesystems/warc/ext/internal/links"
	"github.com/go-filesystems/warc/internal/uri"
)

// maxHeader bounds the archived fields in an answer. Clients refuse much more.
const maxHeader = 32 << 10

// setHeader puts the HTTP header of a capture in the answer.
//
// Many fields are orders to the browser: to connect, report, preload, remember or forget. So only those that describe
// the payload keep their names. The others get pywb's prefix, under which they are mere text.
func (x exchange) setHeader(s space, doc *document, contentType string) {
	header := x.w.Header()
	room := maxHeader
	for _, field := range doc.header {
		name, value := http.CanonicalHeaderKey(strings.TrimSpace(field.Name)), fieldText(field.Value)
		size := len(name) + len(value)
		if !httpguts.ValidHeaderFieldName(name) || name == "Content-Type" || size > room {
			continue
		}
		room -= size + len("X-Archive-Orig-: \r\n")
		if name == "Refresh" && s.shim != "" {
			header[name] = []string{s.refresh(value, doc.url)}
		}
		if !keepsName(name, doc) {
			name = "X-Archive-Orig-" + name
		}
		header[name] = append(header[name], value)
	}
	for _, name := range [...]string{"Content-Disposition", "Content-Range"} {
		if len(header[name]) > 1 { // Browsers refuse that.
			header[name] = header[name][:1]
		}
	}

	header["Content-Type"] = nil // If there is none, net/http must not make one up.
	if contentType != "" && len(contentType) <= maxHeader {
		header["Content-Type"] = []string{fieldText(contentType)}
	}
	if doc.location != "" {
		header["Location"] = []string{s.address(doc.location)}
	}
	if doc.incomplete != "" {
		header["X-Archive-Incomplete"] = []string{fieldText(doc.incomplete)}
	}
	if s.shim == "" {
		x.setMementoHeader(doc)
		allowPlayer(header, doc.mediaType)
	}
}

// keepsName reports whether an archived field is true of the answer, and harmless.
func keepsName(name string, doc *document) bool {
	switch name {
	case "Content-Language", "Content-Disposition":
		return true
	case "Content-Encoding":
		return doc.coded
	case "Content-Range":
		return doc.status == http.StatusPartialContent
	}
	return false
}

// refresh rewrites the value of a Refresh field in the capture of url.
func (s space) refresh(value, url string) string {
	var rewritten strings.Builder
	out := bufio.NewWriter(&rewritten)
	s.rewrite(out, []byte(value), links.Refresh, url)
	_ = out.Flush() // A Builder does not fail.
	return rewritten.String()
}

// fieldText escapes the controls in a value, which would end it or make a client refuse the whole answer.
func fieldText(value string) string {
	return uri.Escape(value, func(i int) bool { return value[i] < ' ' && value[i] != '\t' || value[i] == 0x7f })
}
