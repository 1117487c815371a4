package text

// A role is what an element does to the text of a page. The roles follow the "Rendering" section of the HTML
// standard, which is the style sheet that a browser starts from.
type role int

const (
	roleInline       role = iota // nothing: a word may run through it. So it is with unknown elements.
	roleBox                      // stands apart from its neighbours on a line
	roleCell                     // is a column of a line
	roleBlock                    // has lines of its own
	rolePreformatted             // a block that keeps white space
	roleTextarea                 // a preformatted block with no tags in it
	roleExample                  // the same, with no character references either
	roleScript                   // is not shown, and has no tags in it
	roleTitle                    // the same, and may be the page's title
	roleHidden                   // is not shown
	roleForeign                  // starts SVG or MathML
	roleNote                     // is not shown, if it is in SVG or MathML
)

// roleOf returns the role of a tag, given as the lexer has it: in lower case, and perhaps with more after the name.
func roleOf(tag []byte) role {
	for i, c := range tag {
		if endsName(c) {
			tag = tag[:i]
			break
		}
	}
	switch string(tag) {
	case "address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "details", "dialog", "dir",
		"div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6",
		"header", "hgroup", "hr", "legend", "li", "main", "menu", "nav", "ol", "optgroup", "option", "p", "search",
		"section", "summary", "table", "tbody", "tfoot", "thead", "tr", "ul":
		return roleBlock
	case "td", "th":
		return roleCell
	case "button", "input", "select", "text", "mtd":
		return roleBox
	case "pre", "listing":
		return rolePreformatted
	case "textarea":
		return roleTextarea
	case "xmp", "plaintext":
		return roleExample
	case "script", "style", "iframe":
		return roleScript
	case "title":
		return roleTitle
	case "template", "noembed", "noframes":
		return roleHidden
	case "svg", "s_g", "math", "m_th": // See steerLexer.
		return roleForeign
	case "desc", "metadata", "annotation", "annotation-xml":
		return roleNote
	}
	return roleInline
}

// gap returns what stands between the element and the text on each side of it.
func (r role) gap() gap {
	switch r {
	case roleBlock, rolePreformatted, roleTextarea, roleExample:
		return gapLine
	case roleCell:
		return gapTab
	case roleBox:
		return gapSpace
	}
	return gapNone
}
