// Package text gives the text of archived documents, and searches them.
//
// There are three steps, and each can be used alone. [UTF8] and [NewReader] convert a body from its charset.
// [FromHTML] reduces a page to its title and the text that a browser would show. A [Pattern] finds the matching
// lines of either.
package text

import "strings"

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
