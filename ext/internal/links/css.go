package links

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/css"
)

// CSS finds the links of a style sheet: url(), @import and image-set().
func CSS(doc []byte, found func(Link)) { text{bytes: doc}.css(found) }

func (t text) css(found func(Link)) {
	if !bytes.ContainsAny(t.bytes, "(@") {
		return
	}
	input := parse.NewInputBytes(slices.Clip(t.bytes)) // Clipped, so that the lexer's closing NUL goes in a copy.
	lexer := css.NewLexer(input)
	var rule []byte  // the at-keyword whose prelude this is
	depth := 0       // of parentheses
	imageDepth := -1 // the depth inside image-set(), where a string is a URL
	for {
		kind, token := lexer.Next()
		if kind == css.ErrorToken {
			return
		}
		start, end := input.Offset()-len(token), input.Offset()
		switch kind {
		case css.AtKeywordToken:
			rule = token
		case css.SemicolonToken, css.LeftBraceToken:
			rule = nil
		case css.FunctionToken, css.LeftParenthesisToken:
			depth++
			if equalFold(token, "image-set(") || equalFold(token, "-webkit-image-set(") {
				imageDepth = depth
			}
		case css.RightParenthesisToken:
			if depth == imageDepth {
				imageDepth = -1
			}
			depth = max(depth-1, 0)
		case css.StringToken:
			if depth == imageDepth || depth == 0 && equalFold(rule, "@import") {
				t.slice(start, end).unquote().unescape('\\', cssEscape).url(Asset, found)
			}
		case css.URLToken:
			if !equalFold(rule, "@namespace") {
				argument := t.slice(start, start+len(bytes.TrimSuffix(token, []byte(")"))))
				argument = argument.slice(bytes.IndexByte(token, '(')+1, len(argument.bytes))
				argument.trim().unquote().unescape('\\', cssEscape).url(Asset, found)
			}
		}
	}
}

// cssEscape reads a backslash and what follows: up to six hex digits and a space, or one character.
func cssEscape(b []byte) (string, int) {
	n := 1
	for n < len(b) && n <= 6 && isHex(b[n]) {
		n++
	}
	code, err := strconv.ParseUint(string(b[1:n]), 16, 32)
	if err != nil {
		n = min(2, len(b))
		return string(b[1:n]), n
	}
	if n < len(b) && b[n] <= ' ' {
		n++
	}
	return string(rune(code)), n
}
