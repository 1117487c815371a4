// Package text gives the text of archived documents, and searches them.
//
// [Of] gives the title and the visible text of a document, and [Body] its body as UTF-8. [Open] and [OpenBody]
// give the same as a [Reader], for a document of any size. A [Pattern] finds the matching lines of either, and
// [WET] turns pages into records of their text. All are meant to be the work of [capture.Map].
//
// [UTF8], [NewReader], [FromHTML] and [Title] do the same for bytes that come from elsewhere.
package text

import (
	"bytes"
	"net/http"
	"strings"
)

// A format is what a media type says about how to find the text in a body.
type format int

const (
	formatOther format = iota
	formatPlain
	formatJSON
	formatXML
	formatHTML
	formatXHTML
)

// formatOf returns the format of a Content-Type, which may have parameters.
func formatOf(contentType string) format {
	mediaType := contentType
	if end := strings.IndexAny(contentType, ";, \t"); end >= 0 {
		mediaType = contentType[:end]
	}
	kind, subtype, _ := strings.Cut(strings.ToLower(mediaType), "/")
	suffix := subtype[strings.LastIndexByte(subtype, '+')+1:]
	switch {
	case subtype == "html":
		return formatHTML
	case strings.HasSuffix(subtype, "xhtml+xml"):
		return formatXHTML
	case suffix == "xml":
		return formatXML
	case suffix == "json", subtype == "x-ndjson", subtype == "jsonl":
		return formatJSON
	case kind == "text":
		return formatPlain
	}
	return formatOther
}

func (f format) isPage() bool { return f == formatHTML || f == formatXHTML }

// sniffLength is how much of a body tells its type.
const sniffLength = 512

// sniff returns the media type that a browser takes a body for, given its start.
func sniff(head []byte) string {
	mediaType, _, _ := strings.Cut(http.DetectContentType(head), ";")
	return mediaType
}

// isBinary reports whether the body that starts with head is not text.
func isBinary(head []byte, contentType string) bool {
	head = head[:min(len(head), charsetWindow)]
	f := formatOf(contentType)
	if f.isPage() {
		return false
	}
	hasNUL := bytes.IndexByte(head, 0) >= 0
	if f != formatOther {
		return hasNUL && !declaresUTF16(head, contentType)
	}
	switch kind, _, _ := strings.Cut(strings.ToLower(contentType), "/"); kind {
	case "image", "audio", "video", "font":
		return true
	}
	// Servers give scripts and notes all sorts of other types, so the bytes decide.
	return hasNUL || declaresUTF16(head, contentType) || !strings.HasPrefix(sniff(head), "text/")
}

func declaresUTF16(head []byte, contentType string) bool {
	_, name := declaredCharset(head, contentType, formatPlain)
	return isUTF16(name)
}
