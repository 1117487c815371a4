package links

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// Script finds the modules that JavaScript imports by URL. A bare name, such as "react", is left to the import map.
func Script(doc []byte, found func(Link)) { text{bytes: doc}.script(found) }

// A token is a piece of a script, other than white space and comments.
type token struct {
	kind       js.TokenType
	start, end int
}

// eachToken calls do with the tokens of a script, up to the first that is malformed.
//
// Only a parser can tell a division from a regular expression for sure. The token before decides it here, and for a
// closing parenthesis, the word before the opening one.
func eachToken(script []byte, do func(token)) {
	input := parse.NewInputBytes(slices.Clip(script))
	lexer := js.NewLexer(input)
	var previous js.TokenType
	var conditions []bool // for each open parenthesis, whether a statement follows its end
	afterValue := false
	for {
		kind, word := lexer.Next()
		if (kind == js.DivToken || kind == js.DivEqToken) && !afterValue {
			kind, word = lexer.RegExp()
		}
		switch kind {
		case js.ErrorToken:
			return
		case js.WhitespaceToken, js.LineTerminatorToken, js.CommentToken, js.CommentLineTerminatorToken:
			continue
		case js.OpenParenToken:
			isCondition := previous == js.IfToken || previous == js.WhileToken || previous == js.ForToken
			conditions = append(conditions, isCondition)
			afterValue = false
		case js.CloseParenToken:
			last := len(conditions) - 1
			afterValue = last < 0 || !conditions[last]
			conditions = conditions[:max(last, 0)]
		case js.CloseBracketToken, js.StringToken, js.TemplateToken, js.TemplateEndToken, js.RegExpToken,
			js.PrivateIdentifierToken, js.ThisToken, js.NullToken, js.TrueToken, js.FalseToken,
			js.IncrToken, js.DecrToken:
			afterValue = true
		default:
			isProperty := previous == js.DotToken || previous == js.OptChainToken
			if isProperty && js.IsIdentifierName(kind) {
				kind = js.IdentifierToken // as in a.import or a.default
			}
			afterValue = js.IsIdentifier(kind) || js.IsNumeric(kind)
		}
		do(token{kind, input.Offset() - len(word), input.Offset()})
		previous = kind
	}
}

// An importCall is "import(" whose end has not been passed. It may yet prove to be the definition of a method.
type importCall struct {
	depth  int // of brackets, outside the call
	start  int // of the first argument
	end    int // of the first argument, or 0
	closed bool
}

func (t text) script(found func(Link)) {
	if !bytes.Contains(t.bytes, []byte("import")) && !bytes.Contains(t.bytes, []byte("export")) {
		return
	}
	var links []Link
	collect := func(link Link) { links = append(links, link) }
	var calls []importCall
	var previous token
	depth := 0
	step := func(now token) {
		if last := len(calls) - 1; last >= 0 && calls[last].closed {
			if call := calls[last]; now.kind != js.OpenBraceToken && call.end > call.start {
				t.spot(ImportStart, call.start, call.start, collect)
				t.spot(ImportEnd, call.end, call.end, collect)
			}
			calls = calls[:last]
		}
		switch now.kind {
		case js.StringToken:
			if previous.kind == js.ImportToken || previous.kind == js.FromToken {
				t.slice(now.start, now.end).module(collect)
			}
		case js.OpenParenToken, js.OpenBracketToken, js.OpenBraceToken, js.TemplateStartToken:
			if now.kind == js.OpenParenToken && previous.kind == js.ImportToken {
				calls = append(calls, importCall{depth: depth, start: now.end})
			}
			depth++
		case js.CloseBracketToken, js.CloseBraceToken, js.TemplateEndToken:
			depth--
		case js.CloseParenToken, js.CommaToken:
			if last := len(calls) - 1; last >= 0 && calls[last].depth == depth-1 {
				t.endArgument(&calls[last], previous, collect)
				calls[last].closed = now.kind == js.CloseParenToken
			}
			if now.kind == js.CloseParenToken {
				depth--
			}
		}
		previous = now
	}
	eachToken(t.bytes, step)
	step(token{kind: js.SemicolonToken})

	// A call is known only at its end, after the calls inside it.
	slices.SortStableFunc(links, func(a, b Link) int { return a.Start - b.Start })
	for _, link := range links {
		found(link)
	}
}

// endArgument notes that last is the last token of an argument of call. A first argument that is only a string is
// reported at once.
func (t text) endArgument(call *importCall, last token, found func(Link)) {
	if call.end != 0 {
		return
	}
	call.end = last.end
	isString := last.kind == js.StringToken || last.kind == js.TemplateToken
	if isString && len(bytes.TrimSpace(t.bytes[call.start:last.start])) == 0 {
		t.slice(last.start, last.end).module(found)
		call.start = call.end
	}
}

// module reports the string t if it names a module by URL.
func (t text) module(found func(Link)) {
	if name := t.unquote().unescape('\\', scriptEscape); isModuleURL(name.bytes) {
		name.url(Asset, found)
	}
}

func isModuleURL(name []byte) bool {
	return len(Head(name)) > 0 || bytes.HasPrefix(name, []byte("/")) || bytes.HasPrefix(name, []byte("./"))
}

// importMap finds the URLs of an import map. Its keys count too: they must match what scripts import.
func (t text) importMap(found func(Link)) {
	var previous token
	eachToken(t.bytes, func(now token) {
		if previous.kind == js.StringToken {
			name := t.slice(previous.start, previous.end).unquote().unescape('\\', scriptEscape)
			isKey := now.kind == js.ColonToken
			switch {
			case isKey && string(name.bytes) == "integrity":
				name.spot(Guard, 0, len(name.bytes), found)
			case !isModuleURL(name.bytes):
			case isKey || bytes.HasSuffix(name.bytes, []byte("/")):
				name.url(Reference, found)
			default:
				name.url(Asset, found)
			}
		}
		previous = now
	})
}

// scriptEscape reads a backslash and what follows, as far as a URL needs: \xNN, \uNNNN or one character.
func scriptEscape(b []byte) (string, int) {
	n := min(2, len(b))
	switch string(b[:n]) {
	case `\x`:
		n = min(4, len(b))
	case `\u`:
		n = min(6, len(b))
	default:
		return string(b[1:n]), n
	}
	code, err := strconv.ParseUint(string(b[2:n]), 16, 16)
	if err != nil {
		return string(b[1:2]), 2
	}
	return string(rune(code)), n
}
