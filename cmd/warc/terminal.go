package main

import (
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// printable escapes what could steer a terminal or break a line.
func printable(text string) string { return escapeControls(text, "") }

func isControl(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func escapeControls(text, keep string) string {
	var b []byte
	copied := 0
	for i := 0; i < len(text); {
		if c := text[i]; c >= ' ' && c < 0x7f {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if (r == utf8.RuneError && size == 1 || isControl(r)) && !strings.ContainsRune(keep, r) {
			quoted := strconv.QuoteToASCII(text[i : i+size])
			b, copied = append(append(b, text[copied:i]...), quoted[1:len(quoted)-1]...), i+size
		}
		i += size
	}
	if b == nil {
		return text
	}
	return string(b) + text[copied:]
}

// A screen shows archive text on a terminal, with its control characters escaped.
type screen struct {
	w    io.Writer
	held []byte // a CR, or part of a character, that the next write may complete
}

func (s *screen) Write(p []byte) (int, error) {
	s.held = append(s.held, p...)
	n := completeText(s.held)
	if n > 0 && s.held[n-1] == '\r' {
		n--
	}
	return len(p), s.show(n)
}

func (s *screen) Close() error { return s.show(len(s.held)) }

func (s *screen) show(n int) error {
	_, err := io.WriteString(s.w, escapeControls(strings.ReplaceAll(string(s.held[:n]), "\r\n", "\n"), "\n\t"))
	s.held = append(s.held[:0], s.held[n:]...)
	return err
}

// completeText returns the length of b without a UTF-8 sequence that is cut off at its end.
func completeText(b []byte) int {
	for i := len(b) - 1; i >= max(len(b)-utf8.UTFMax+1, 0); i-- {
		if utf8.RuneStart(b[i]) && !utf8.FullRune(b[i:]) {
			return i
		}
	}
	return len(b)
}

// emit writes a result: at once, if a person is waiting for it.
func (a *app) emit(text []byte) error {
	_, err := a.out.Write(text)
	if err == nil && a.terminal {
		return a.out.Flush()
	}
	return err
}

// println writes a line of results that may hold text from an archive.
func (a *app) println(text string) {
	_ = a.emitLine([]byte(printable(text))) // the error comes again at the end
}

// emitLine writes a line that is fit for a terminal, in the place of any progress bar.
func (a *app) emitLine(line []byte) error {
	if a.terminal && a.report.bar != nil {
		_ = a.report.bar.Clear()
	}
	return a.emit(append(line, '\n'))
}
