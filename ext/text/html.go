package text

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/tdewolff/parse/v2"
	lex "github.com/tdewolff/parse/v2/html"
)

// A Page is the text of an HTML document, in UTF-8.
type Page struct {
	// Title is the first title element, on one line.
	Title string
	// Text is what a browser without scripts or style sheets would show, with a line for each block element and
	// a tab between the cells of a row. White space is kept only in preformatted elements.
	Text []byte
}

// FromHTML returns the text of a page, whose charset is found as [UTF8] finds it. Broken HTML is not an error.
// The time that it takes is linear in the size of the page.
func FromHTML(body []byte, contentType string) Page {
	return readPage(body, contentType, slices.Grow)
}

// readPage is FromHTML with the text in memory from grow.
func readPage(body []byte, contentType string, grow growFunc) Page {
	p := newPageReader(body, contentType, grow)
	defer p.release()
	page := p.readAll()
	page.Text = append(grow(nil, len(page.Text)), page.Text...)
	return page
}

// Title returns the title that [FromHTML] would, and stops there.
func Title(body []byte, contentType string) string {
	p := newPageReader(body, contentType, slices.Grow)
	defer p.release()
	for !p.hasTitle && p.next() {
	}
	return p.title
}

// A pageReader turns the tokens of a page into text. It builds no tree: all that matters about the open elements
// is whether one hides its content, keeps its white space, or is SVG or MathML, and a counter tells each.
type pageReader struct {
	memory []byte // of both source and the text
	source []byte // a copy of the page, because the lexer writes to it
	input  *parse.Input
	lexer  *lex.Lexer
	isXML  bool

	preformatted int // open elements that keep white space
	foreign      int // open svg and math elements
	hidden       int // open elements that hide their content
	notes        int // the same, for those that end with the svg or math element around them

	layout   layout
	title    string
	hasTitle bool
}

// pageReaders keeps used readers for their memory.
var pageReaders = sync.Pool{New: func() any { return new(pageReader) }}

// maxPooled is the size of the largest buffer that is kept for the next document.
const maxPooled = 6 << 20

func newPageReader(body []byte, contentType string, grow growFunc) *pageReader {
	if !formatOf(contentType).isPage() {
		_, parameters, _ := strings.Cut(contentType, ";")
		contentType = "text/html;" + parameters
	}
	body = toUTF8(body, contentType, grow)
	p := pageReaders.Get().(*pageReader)
	p.makeRoom(len(body))
	copy(p.source, body)
	p.start(formatOf(contentType))
	return p
}

// makeRoom gives p.source its size. The text is written to the same memory, behind the lexer. It never
// catches up, given a lead of a fifth of the page: the most that grows is a reference of five bytes, to six.
func (p *pageReader) makeRoom(size int) {
	lead := size/5 + 2
	need := lead + size + 1 // The lexer puts a NUL after the page.
	if cap(p.memory) < need {
		p.memory = nil // Making the next may start a collection.
		p.memory = make([]byte, 0, need+min(need, 1<<20))
	}
	p.source = p.memory[lead : lead+size]
	p.layout.text = p.memory
}

// start sets the lexer at the start of p.source.
func (p *pageReader) start(f format) {
	p.input = parse.NewInputBytes(p.source)
	p.lexer = lex.NewLexer(p.input)
	p.isXML = f == formatXHTML
}

func (p *pageReader) release() {
	if cap(p.memory) <= maxPooled {
		*p = pageReader{memory: p.memory}
		pageReaders.Put(p)
	}
}

// readAll returns the page, whose text is good until p is released.
func (p *pageReader) readAll() Page {
	for p.next() {
	}
	return Page{Title: p.title, Text: p.layout.finish()}
}

// next reads some text and the tag or comment after it, and reports whether the page goes on.
func (p *pageReader) next() bool {
	rest := p.source[p.input.Offset():]
	if n := bytes.IndexByte(rest, '<'); n > 0 {
		p.show(unescape(rest[:n]))
		p.skip(n)
		rest = rest[n:]
	}
	if p.followsXML() && bytes.HasPrefix(rest, []byte(cdataStart)) {
		p.readCDATA(rest)
		return true
	}
	steerLexer(rest)
	switch token, _ := p.lexer.Next(); token {
	case lex.ErrorToken:
		return false
	case lex.TextToken: // It ends the page, or starts with a "<" that starts no tag.
		p.show(unescape(p.lexer.Text()))
	case lex.StartTagToken:
		p.startTag(roleOf(p.lexer.Text()))
	case lex.EndTagToken:
		p.endTag(roleOf(p.lexer.Text()))
	}
	return true
}

// skip moves the lexer on by n bytes, or back.
func (p *pageReader) skip(n int) {
	p.input.Move(n)
	p.input.Skip()
}

// steerLexer changes the markup at the start of rest, if the lexer would not read it as the HTML standard does.
func steerLexer(rest []byte) {
	if len(rest) < len("</>") || rest[0] != '<' {
		return
	}
	switch rest[1] {
	case 's', 'S', 'm', 'M', 'x', 'X':
		// It would look for the end tag of these three, which may be missing. Under another name they are just tags.
		if startsTag(rest, "svg") || startsTag(rest, "math") || startsTag(rest, "xml") {
			rest[2] = '_'
		}
	case '!':
		for _, start := range [...]string{"<!-->", "<!--->", cdataStart} {
			if bytes.HasPrefix(rest, []byte(start)) {
				rest[2] = ' ' // Now it is a comment that ends at the first ">".
			}
		}
	case '/':
		if rest[2] == '>' {
			rest[1] = '?' // Now it is a comment, and not text.
		}
	}
}

// startsTag reports whether b, which starts with "<", goes on with the given tag name.
func startsTag(b []byte, name string) bool {
	end := 1 + len(name)
	return len(b) > end && endsName(b[end]) && bytes.EqualFold(b[1:end], []byte(name))
}

func endsName(c byte) bool { return isSpace(c) || c == '/' || c == '>' }

// followsXML reports whether there are CDATA sections and empty-element tags here.
func (p *pageReader) followsXML() bool { return p.isXML || p.foreign > 0 }

const cdataStart = "<![CDATA["

// readCDATA shows the text of the CDATA section at the start of rest.
func (p *pageReader) readCDATA(rest []byte) {
	content, after, _ := bytes.Cut(rest[len(cdataStart):], []byte("]]>"))
	p.skip(len(rest) - len(after))
	p.show(content)
}

func (p *pageReader) startTag(r role) {
	token := lex.AttributeToken
	for token == lex.AttributeToken {
		token, _ = p.lexer.Next()
	}
	if r == roleInline {
		return
	}
	p.separate(r)
	if token == lex.StartTagVoidToken && (p.followsXML() || r == roleForeign) {
		*p.lexer = *lex.NewLexer(p.input) // The old one would look for the end tag of <script/>.
		return
	}
	switch r {
	case roleBlock:
		p.foreign, p.notes = 0, 0 // It ends an svg element that was left open.
	case rolePreformatted:
		p.preformatted++
	case roleForeign:
		p.foreign++
	case roleHidden:
		p.hidden++
	case roleNote:
		if p.foreign > 0 {
			p.notes++
		}
	case roleScript:
		p.rawText()
	case roleTitle:
		p.setTitle(p.rawText())
	case roleTextarea:
		p.showPreformatted(unescape(p.rawText()))
	case roleExample:
		p.showPreformatted(p.rawText())
	}
}

func (p *pageReader) endTag(r role) {
	switch r {
	case roleInline:
		return
	case rolePreformatted:
		p.preformatted = max(p.preformatted-1, 0)
	case roleForeign:
		p.foreign, p.notes = max(p.foreign-1, 0), 0
	case roleHidden:
		p.hidden = max(p.hidden-1, 0)
	case roleNote:
		p.notes = max(p.notes-1, 0)
	}
	p.separate(r)
}

// rawText returns the content of the element just started, in which there are no tags.
func (p *pageReader) rawText() []byte {
	token, content := p.lexer.Next()
	if token != lex.TextToken {
		return nil // It is empty, and that was its end tag.
	}
	return content
}

func (p *pageReader) setTitle(raw []byte) {
	if p.hasTitle || p.foreign > 0 || p.hidden > 0 {
		return
	}
	isUnclosed := p.input.Offset() == len(p.source)
	if tag := bytes.IndexByte(raw, '<'); isUnclosed && tag >= 0 {
		p.skip(tag - len(raw)) // The title ends at the next tag, so that it does not take the whole page.
		raw = raw[:tag]
	}
	var line layout
	line.addWords(unescape(raw))
	p.title, p.hasTitle = string(line.text), true
}

func (p *pageReader) isVisible() bool { return p.hidden == 0 && p.notes == 0 }

func (p *pageReader) separate(r role) {
	if p.isVisible() {
		p.layout.separate(r.gap())
	}
}

func (p *pageReader) show(text []byte) {
	if p.preformatted > 0 {
		p.showPreformatted(text)
	} else if p.isVisible() {
		p.layout.addWords(text)
	}
}

func (p *pageReader) showPreformatted(text []byte) {
	if p.isVisible() {
		p.layout.addPreformatted(text)
	}
}
