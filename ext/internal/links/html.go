package links

import (
	"bytes"
	stdhtml "html"
	"sync"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/html"
)

// HTML finds the links of a page: in attributes, srcset, styles, scripts, import maps, refreshes and srcdoc.
func HTML(doc []byte, found func(Link)) { text{bytes: doc}.html(0, found) }

// XML finds the links of an XHTML or SVG document. An SVG document has no Top.
func XML(doc []byte, found func(Link)) {
	p := page{text: text{bytes: doc}, found: found, isXML: true}
	p.read()
}

// maxNesting bounds frames within frames by srcdoc, each of which reads its text once more.
const maxNesting = 3

func (t text) html(nesting int, found func(Link)) {
	p := page{text: t, found: found, nesting: nesting}
	p.read()
}

// A page is an HTML document that is being read, one start tag at a time.
type page struct {
	text
	found   func(Link)
	nesting int
	isXML   bool
	pastTop bool

	tag        []byte // in lower case
	attributes []attribute
	hrefKind   Kind
	isRefresh  bool
}

// An attribute is a name in lower case, and the indexes of that name and of its value with any quotes.
type attribute struct {
	name             []byte
	nameStart        int
	valueStart, stop int
}

// copies holds the lexer's copies of documents: it puts names in lower case where they stand.
var copies = sync.Pool{New: func() any { return new([]byte) }}

func (p *page) read() {
	buffer := copies.Get().(*[]byte)
	defer copies.Put(buffer)
	*buffer = append(append((*buffer)[:0], p.bytes...), 0)
	doc := (*buffer)[:len(p.bytes)]
	input := parse.NewInputBytes(doc)
	lexer := html.NewLexer(input)

	for skipToMarkup(input, doc) {
		start := input.Offset()
		if kind, _ := lexer.Next(); kind != html.StartTagToken {
			continue
		}
		end := p.readTag(lexer, input)
		p.markTop(start)
		p.hrefKind = p.kindOfHref()
		p.isRefresh = string(p.tag) == "meta" && equalFold(p.valueOf("http-equiv"), "refresh")
		for _, a := range p.attributes {
			p.attribute(a)
		}
		if !hasRawText(p.tag) {
			continue
		}
		if end == html.StartTagVoidToken {
			*lexer = *html.NewLexer(input) // In SVG, <title/> has no text to wait for.
			continue
		}
		start = input.Offset()
		if kind, _ := lexer.Next(); kind == html.TextToken {
			p.content(p.slice(start, input.Offset()))
		}
	}
	if !p.pastTop && !p.isXML {
		p.spot(Top, len(doc), len(doc), p.found)
	}
}

// skipToMarkup moves to the next start tag, comment or declaration, much faster than the lexer would.
func skipToMarkup(input *parse.Input, doc []byte) bool {
	for i := input.Offset(); ; {
		n := bytes.IndexByte(doc[i:], '<')
		if n < 0 || i+n+1 == len(doc) {
			return false
		}
		i += n + 1
		if c := doc[i]; !isLetter(c) && c != '!' && c != '?' {
			continue
		}
		if hasPrefixFold(doc[i:], "!-->") || hasPrefixFold(doc[i:], "!--->") {
			continue // The lexer would not see that this comment has ended.
		}
		// The lexer would return any of these elements as one token. Under another name it reads what is inside.
		if hasPrefixFold(doc[i:], "svg") || hasPrefixFold(doc[i:], "math") || hasPrefixFold(doc[i:], "xml") {
			doc[i] = 'z'
		}
		input.Move(i - 1 - input.Offset())
		input.Skip()
		return true
	}
}

// readTag reads the rest of a start tag, and returns the token that ends it.
func (p *page) readTag(lexer *html.Lexer, input *parse.Input) html.TokenType {
	p.tag = lexer.Text()
	p.attributes = p.attributes[:0]
	for {
		kind, token := lexer.Next()
		if kind != html.AttributeToken {
			return kind
		}
		name := lexer.AttrKey()
		if meaningOf(name) == noURL {
			continue
		}
		stop := input.Offset()
		p.attributes = append(p.attributes, attribute{
			name:       name,
			nameStart:  stop - len(bytes.TrimLeft(token, " \t\n\r\f")),
			valueStart: stop - len(lexer.AttrVal()),
			stop:       stop,
		})
	}
}

func hasRawText(tag []byte) bool {
	switch string(tag) {
	case "script", "style", "title", "textarea", "iframe", "xmp", "plaintext":
		return true
	}
	return false
}

// markTop reports Top before the first element that is neither html nor head.
func (p *page) markTop(start int) {
	if p.pastTop || string(p.tag) == "html" || string(p.tag) == "head" {
		return
	}
	p.pastTop = true
	if isSVG := p.isXML && string(p.tag) == "zvg"; !isSVG {
		p.spot(Top, start, start, p.found)
	}
}

// A meaning is what an attribute's value holds.
type meaning uint8

const (
	noURL     meaning = iota
	qualifier         // no URL, but it tells what another attribute holds
	byElement         // a URL or not, as the element decides
	assetURL
	referenceURL
	candidates
	declarations
	document
	checksum
)

func meaningOf(name []byte) meaning {
	switch string(name) {
	case "rel", "type", "http-equiv":
		return qualifier
	case "href", "xlink:href", "data", "content":
		return byElement
	case "src", "poster", "background":
		return assetURL
	case "action", "formaction":
		return referenceURL
	case "srcset", "imagesrcset":
		return candidates
	case "style":
		return declarations
	case "srcdoc":
		return document
	case "integrity":
		return checksum
	}
	return noURL
}

func (p *page) value(a attribute) text {
	return p.slice(a.valueStart, a.stop).unquote().unescape('&', characterReference)
}

// valueOf returns the value of the tag's first attribute of that name.
func (p *page) valueOf(name string) []byte {
	for _, a := range p.attributes {
		if string(a.name) == name {
			return p.value(a).trim().bytes
		}
	}
	return nil
}

func (p *page) attribute(a attribute) {
	switch meaningOf(a.name) {
	case assetURL:
		p.value(a).url(Asset, p.foundAsset)
	case referenceURL:
		p.value(a).url(Reference, p.found)
	case candidates:
		p.value(a).srcset(p.found)
	case declarations:
		p.value(a).css(p.found)
	case checksum:
		p.spot(Guard, a.nameStart, a.nameStart+len(a.name), p.found)
	case document:
		if p.nesting < maxNesting {
			p.value(a).html(p.nesting+1, p.foundInFrame)
		}
	case qualifier:
		if string(a.name) == "http-equiv" {
			if value := p.value(a).trim(); equalFold(value.bytes, "content-security-policy") {
				value.spot(Guard, 0, len(value.bytes), p.found)
			}
		}
	case byElement:
		p.elementURL(a)
	}
}

// foundAsset passes on what the tag itself loads.
func (p *page) foundAsset(link Link) {
	switch string(p.tag) {
	case "iframe", "frame", "object", "embed":
		link.IsFrame = true
	}
	p.found(link)
}

// foundInFrame passes on a link of a srcdoc, whose top and base are not those of the page.
func (p *page) foundInFrame(link Link) {
	if link.Kind == Base {
		link.Kind = Reference
	}
	if link.Kind != Top {
		p.found(link)
	}
}

func (p *page) elementURL(a attribute) {
	switch string(a.name) {
	case "data":
		if string(p.tag) == "object" {
			p.value(a).url(Asset, p.foundAsset)
		}
	case "content":
		if p.isRefresh {
			p.value(a).refresh(p.found)
		}
	default:
		p.value(a).url(p.hrefKind, p.found)
	}
}

// kindOfHref says what the tag does with its href.
func (p *page) kindOfHref() Kind {
	switch string(p.tag) {
	case "base":
		return Base
	case "image", "use", "feimage", "script":
		return Asset
	case "link":
		for relation := range bytes.FieldsSeq(bytes.ToLower(p.valueOf("rel"))) {
			switch string(relation) {
			case "stylesheet", "icon", "apple-touch-icon", "preload", "modulepreload", "manifest":
				return Asset
			}
		}
	}
	return Reference
}

// content finds the links in the text of a script or style element.
func (p *page) content(t text) {
	switch string(p.tag) {
	case "style":
		t.css(p.found)
	case "script":
		switch kind := string(bytes.ToLower(p.valueOf("type"))); kind {
		case "importmap":
			t.importMap(p.found)
		case "", "module", "text/javascript", "application/javascript":
			t.script(p.found)
		}
	}
}

// Refresh finds the URL in the value of a Refresh header, such as "5; url=/next".
func Refresh(value []byte, found func(Link)) { text{bytes: value}.refresh(found) }

func (t text) refresh(found func(Link)) {
	const space = " \t\n\r\f"
	rest := bytes.TrimLeft(t.bytes, "0123456789.;,"+space)
	if hasPrefixFold(rest, "url") {
		if target, ok := bytes.CutPrefix(bytes.TrimLeft(rest[len("url"):], space), []byte("=")); ok {
			rest = target
		}
	}
	t.slice(len(t.bytes)-len(rest), len(t.bytes)).trim().unquote().url(Reference, found)
}

// srcset reads a list such as "a.png 1x, b,c.png 2x". A URL ends at white space, and may hold commas.
func (t text) srcset(found func(Link)) {
	b := t.bytes
	for i := 0; i < len(b); {
		for i < len(b) && (b[i] <= ' ' || b[i] == ',') {
			i++
		}
		start := i
		for i < len(b) && b[i] > ' ' {
			i++
		}
		end := start + len(bytes.TrimRight(b[start:i], ","))
		t.slice(start, end).url(Asset, found)
		if hasDescriptor := end == i; hasDescriptor {
			for i < len(b) && b[i] != ',' {
				i++
			}
		}
	}
}

// characterReference reads an ampersand and what follows, in an attribute. There, "?a&copy=1" holds no reference.
func characterReference(b []byte) (string, int) {
	n := 1
	isNumeric := len(b) > 1 && b[1] == '#'
	if isNumeric {
		n++
	}
	for n < len(b) && (isLetter(b[n]) || isDigit(b[n])) {
		n++
	}
	if n < len(b) && b[n] == ';' {
		n++
	} else if !isNumeric && n < len(b) && b[n] == '=' {
		return "&", 1
	}
	value := stdhtml.UnescapeString(string(b[:n]))
	if isPartly := len(value) > 1 && value[len(value)-1] == b[n-1]; isPartly {
		return "&", 1
	}
	return value, n
}
