package cdx

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-filesystems/warc/internal/uri"
)

// This file reads and writes the JSON of a CDXJ line. Plain strings, which are nearly all of it,
// are cut out of the line without a copy. Anything else is left to encoding/json.

// objectOf returns the JSON of a CDXJ line.
func objectOf(line string) (object string, ok bool) {
	_, rest, _ := strings.Cut(line, " ")
	_, rest, _ = strings.Cut(skipSpace(rest), " ")
	rest = skipSpace(rest)
	return rest, strings.HasPrefix(rest, "{")
}

func skipSpace(s string) string {
	for s != "" && (s[0] == ' ' || s[0] == '\t') {
		s = s[1:]
	}
	return s
}

// eachMember calls do with each name of an object and its value, which is still JSON,
// until do returns false. It reports whether it has gone through a well-formed object.
func eachMember(object string, do func(name, value string) bool) bool {
	rest := skipSpace(object[len("{"):])
	if rest == "}" {
		return true
	}
	for {
		name, afterName := cutValue(rest)
		if !strings.HasPrefix(name, `"`) || !strings.HasPrefix(afterName, ":") {
			return false
		}
		value, afterValue := cutValue(skipSpace(afterName[1:]))
		if value == "" || !do(jsonText(name), value) {
			return false
		}
		if !strings.HasPrefix(afterValue, ",") {
			return afterValue == "}"
		}
		rest = skipSpace(afterValue[1:])
	}
}

// cutValue returns the JSON value at the start of s, or "" if there is none, and what follows the space after it.
func cutValue(s string) (value, rest string) {
	end := valueLength(s)
	return s[:end], skipSpace(s[end:])
}

func valueLength(s string) int {
	if s == "" {
		return 0
	}
	if s[0] == '"' {
		end := 1 + strings.IndexByte(s[1:], '"')
		if end > 0 && strings.IndexByte(s[:end], '\\') < 0 {
			return end + 1
		}
	} else if end := strings.IndexAny(s, ",}"); end > 0 && uri.IsDigits(s[:end]) {
		return end
	}
	var value json.RawMessage
	if json.NewDecoder(strings.NewReader(s)).Decode(&value) != nil || !strings.HasPrefix(s, string(value)) {
		return 0
	}
	return len(value)
}

// jsonText returns what a valid JSON string says, "" for null, and any other value as it is written.
func jsonText(value string) string {
	switch {
	case value == "null":
		return ""
	case value[0] != '"':
		return value
	case strings.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1]
	}
	var text string
	_ = json.Unmarshal([]byte(value), &text) // it is valid
	return text
}

func isPlainJSON(r rune) bool { return r >= ' ' && r < 0x7f && r != '"' && r != '\\' }

// appendJSONString writes JSON in ASCII, with the escapes that Python chooses. encoding/json cannot.
func appendJSONString(b []byte, s string) []byte {
	const special, letters = "\"\\\n\r\t\b\f", `"\nrtbf`
	plain := 0
	for plain < len(s) && isPlainJSON(rune(s[plain])) {
		plain++
	}
	b = append(b, '"')
	b = append(b, s[:plain]...)
	for _, r := range asUnicode(s[plain:]) {
		if isPlainJSON(r) {
			b = append(b, byte(r))
		} else if i := strings.IndexRune(special, r); i >= 0 {
			b = append(b, '\\', letters[i])
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				b = fmt.Appendf(b, `\u%04x`, unit)
			}
		}
	}
	return append(b, '"')
}

// asUnicode reads what is not UTF-8 as Latin-1, as pywb does, so that its keys and ours agree.
func asUnicode(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	runes := make([]rune, len(s))
	for i := range runes {
		runes[i] = rune(s[i])
	}
	return string(runes)
}
