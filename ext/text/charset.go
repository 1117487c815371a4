package text

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/xml"
	"io"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// charsetWindow is how much of a body is looked at, at a time, to tell whether it is UTF-8.
const charsetWindow = 64 << 10

// declarationWindow is how far into a body a declaration can overrule bytes that are valid UTF-8.
const declarationWindow = 1024

const (
	nameUTF8      = "utf-8"
	byteOrderMark = "\ufeff"
)

// UTF8 returns a body as valid UTF-8, without a byte order mark. If it is that already, the result is a part of body.
//
// The charset is that of a byte order mark, of contentType, or of a page's meta element or an XML declaration, in
// that order. A body that declares none is UTF-8 if it is valid as that, and otherwise windows-1252. JSON that is
// valid UTF-8 is UTF-8 whatever it declares. Bytes that are not valid in the charset become U+FFFD.
func UTF8(body []byte, contentType string) []byte { return toUTF8(body, contentType, slices.Grow) }

// A growFunc is like slices.Grow. That of a record gives memory which the job counts and recycles.
type growFunc = func(b []byte, n int) []byte

func toUTF8(body []byte, contentType string, grow growFunc) []byte {
	// Most bodies are UTF-8 and say nothing else, and need not pay for a parse of their declarations.
	isValid := utf8.Valid(body)
	if isValid && !mayNameOtherCharset([]byte(contentType)) && !mayNameOtherCharset(body) {
		return bytes.TrimPrefix(body, []byte(byteOrderMark))
	}
	c := charsetOf(body, contentType)
	if isValid && (c.mayBeUTF8 || !c.recodesASCII && isASCII(body)) {
		return bytes.TrimPrefix(body, []byte(byteOrderMark))
	}
	src := bufio.NewReaderSize(bytes.NewReader(body), min(len(body)+1, charsetWindow))
	return readInto(grow(nil, len(body)+len(body)/4), c.newReader(src), grow)
}

// readInto appends all of r, which decodes what is in memory and so never fails, to b.
func readInto(b []byte, r io.Reader, grow growFunc) []byte {
	for {
		b = grow(b, 1)
		n, err := r.Read(b[len(b):cap(b)])
		b = b[:len(b)+n]
		if err != nil {
			return b
		}
	}
}

// declarationWords finds the words that start the name of a charset, in a header, in HTML and in XML.
var declarationWords = newFinder([]literal{
	newLiteral("charset", syntax.FoldCase),
	newLiteral("encoding", syntax.FoldCase),
})

// mayNameOtherCharset is false only if no declaration at the start of b names anything but UTF-8.
func mayNameOtherCharset(b []byte) bool {
	b = b[:min(len(b), declarationWindow)]
	for {
		word, found := declarationWords.find(b)
		if !found {
			return false
		}
		b = bytes.TrimLeft(b[word.end:], `= "'`)
		if !bytes.EqualFold(b[:min(len(b), len(nameUTF8))], []byte(nameUTF8)) {
			return true
		}
	}
}

// keepsASCII reports whether each stretch of ASCII that [UTF8] would give is in the body already.
func keepsASCII(body []byte, contentType string) bool {
	mayHaveMark := len(body) > 0 && body[0] >= utf8.RuneSelf
	if !mayHaveMark && !mayNameOtherCharset([]byte(contentType)) && !mayNameOtherCharset(body) {
		return true
	}
	return !charsetOf(body, contentType).recodesASCII
}

// NewReader returns a reader of what [UTF8] would return, for a body of any size.
func NewReader(body io.Reader, contentType string) io.Reader {
	src := bufio.NewReaderSize(&stickyReader{r: body}, charsetWindow)
	head, _ := src.Peek(charsetWindow) // An error comes again after head.
	return charsetOf(head, contentType).newReader(src)
}

// A bodyCharset says how to read one body.
type bodyCharset struct {
	mayBeUTF8    bool              // the body is left as it is if it is valid UTF-8
	otherwise    encoding.Encoding // how it is read if not
	recodesASCII bool              // that charset has its own way with ASCII, or with its bytes
}

// charsetOf returns the charset of the body that starts with head.
func charsetOf(head []byte, contentType string) bodyCharset {
	f := formatOf(contentType)
	e, name := declaredCharset(head, contentType, f)
	if name == "replacement" {
		e = nil // Browsers refuse a few charsets, and turn the whole body into one U+FFFD.
	}
	switch {
	case name == nameUTF8, e == nil && f == formatJSON:
		return bodyCharset{mayBeUTF8: true, otherwise: unicode.UTF8}
	case e == nil && f.isPage():
		return bodyCharset{mayBeUTF8: true, otherwise: lateMetaCharset(head)}
	case e == nil:
		return bodyCharset{mayBeUTF8: true, otherwise: charmap.Windows1252}
	}
	if isUTF16(name) {
		return bodyCharset{otherwise: e, recodesASCII: true}
	}
	return bodyCharset{mayBeUTF8: f == formatJSON, otherwise: e, recodesASCII: name == "iso-2022-jp"}
}

func isUTF16(name string) bool { return strings.HasPrefix(name, "utf-16") }

// declaredCharset returns the charset that a document declares, or nil.
func declaredCharset(head []byte, contentType string, f format) (encoding.Encoding, string) {
	var start []byte // Given any bytes, the library makes a tokenizer for them.
	if len(head) > 0 && head[0] >= utf8.RuneSelf {
		start = head[:min(len(head), len(byteOrderMark))]
	}
	if e, name, certain := charset.DetermineEncoding(start, contentType); certain {
		return e, name
	}
	if f.isPage() {
		if e, name := metaCharset(head); e != nil {
			return e, name
		}
	}
	if f.isPage() || f == formatXML {
		return xmlCharset(head)
	}
	return nil, ""
}

// metaCharset returns the charset that a meta element in the first kilobyte of head declares, or nil.
func metaCharset(head []byte) (encoding.Encoding, string) {
	e, name, _ := charset.DetermineEncoding(head, "")
	if isGuess := e == charmap.Windows1252 || e == encoding.Nop; isGuess {
		return nil, ""
	}
	return e, name
}

// lateMetaCharset returns the charset of a page that declares none in its first kilobyte, should it not be UTF-8.
// Many have their meta element further on, and browsers honour it there.
func lateMetaCharset(head []byte) encoding.Encoding {
	for tag := range bytes.SplitAfterSeq(head[:min(len(head), charsetWindow)], []byte(">")) {
		tag = tag[max(bytes.IndexByte(tag, '<'), 0):]
		if !startsTag(tag, "meta") {
			continue
		}
		if e, name := metaCharset(tag); e != nil && name != "replacement" {
			return e
		}
	}
	return charmap.Windows1252
}

// xmlCharset returns the charset that an XML declaration names, or nil.
func xmlCharset(head []byte) (e encoding.Encoding, name string) {
	if !bytes.HasPrefix(head, []byte("<?xml")) {
		return nil, ""
	}
	decoder := xml.NewDecoder(bytes.NewReader(head[:min(len(head), declarationWindow)]))
	decoder.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		e, name = charset.Lookup(label)
		return r, nil
	}
	_, _ = decoder.RawToken() // A broken declaration names nothing.
	if isUTF16(name) {
		return nil, "" // It was just read as ASCII, so it is wrong.
	}
	return e, name
}

func (c bodyCharset) newReader(src *bufio.Reader) io.Reader {
	start, _ := src.Peek(len(byteOrderMark))
	switch {
	case string(start) == byteOrderMark:
		_, _ = src.Discard(len(byteOrderMark))
	case bytes.HasPrefix(start, []byte("\xff\xfe")), bytes.HasPrefix(start, []byte("\xfe\xff")):
		_, _ = src.Discard(2)
	}
	if c.mayBeUTF8 {
		return &utf8Reader{src: src, otherwise: c.otherwise}
	}
	return transform.NewReader(src, c.otherwise.NewDecoder())
}

// A utf8Reader passes a body on unchanged, a window at a time, for as long as it is valid UTF-8.
// From the first window that is not, it decodes.
type utf8Reader struct {
	src       *bufio.Reader
	valid     int               // how many of the next bytes have been checked
	otherwise encoding.Encoding // UTF-8 itself, once a valid window has held more than ASCII
	decoded   io.Reader         // the rest of the body, after the last valid window
}

func (r *utf8Reader) Read(p []byte) (int, error) {
	if r.valid == 0 && r.decoded == nil {
		r.checkWindow()
	}
	if r.decoded != nil {
		return r.decoded.Read(p)
	}
	n, err := r.src.Read(p[:min(len(p), r.valid)])
	r.valid -= n
	return n, err
}

func (r *utf8Reader) checkWindow() {
	window, _ := r.src.Peek(r.src.Size()) // An error comes again after window.
	window = wholeRunes(window)
	if len(window) == 0 || !utf8.Valid(window) {
		r.decoded = transform.NewReader(r.src, r.otherwise.NewDecoder())
		return
	}
	r.valid = len(window)
	if r.otherwise != unicode.UTF8 && !isASCII(window) {
		r.otherwise = unicode.UTF8
	}
}

// wholeRunes returns b without the first bytes of a character that its end cuts.
func wholeRunes(b []byte) []byte {
	for i := len(b) - 1; i >= 0 && i > len(b)-utf8.UTFMax; i-- {
		if !utf8.RuneStart(b[i]) {
			continue
		}
		if !utf8.FullRune(b[i:]) {
			return b[:i]
		}
		break
	}
	return b
}

func isASCII(b []byte) bool {
	for ; len(b) >= 8; b = b[8:] {
		if binary.LittleEndian.Uint64(b)&highBits != 0 {
			return false
		}
	}
	return !slices.ContainsFunc(b, func(c byte) bool { return c >= utf8.RuneSelf })
}

// A stickyReader repeats its first error, which a bufio.Reader tells only once.
type stickyReader struct {
	r   io.Reader
	err error
}

func (s *stickyReader) Read(p []byte) (n int, _ error) {
	if s.err == nil {
		n, s.err = s.r.Read(p)
	}
	return n, s.err
}
