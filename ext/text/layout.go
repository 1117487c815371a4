package text

import "bytes"

// A gap is the white space between two pieces of text. Where several meet, the largest stands for them all.
type gap uint8

const (
	gapNone gap = iota
	gapSpace
	gapTab
	gapLine
)

// A layout joins pieces of text into lines. A gap is written only when more text follows it, so that no line
// starts or ends with one, and none is empty.
type layout struct {
	text    []byte
	pending gap
}

func (l *layout) separate(g gap) { l.pending = max(l.pending, g) }

func (l *layout) atLineStart() bool { return len(l.text) == 0 || l.text[len(l.text)-1] == '\n' }

func (l *layout) writeGap() {
	if l.pending != gapNone && !l.atLineStart() {
		l.text = append(l.text, [...]byte{gapSpace: ' ', gapTab: '\t', gapLine: '\n'}[l.pending])
	}
	l.pending = gapNone
}

// addWords adds text in which any run of white space is one space.
func (l *layout) addWords(b []byte) {
	for i := 0; i < len(b); {
		if isSpace(b[i]) {
			l.separate(gapSpace)
			i++
			continue
		}
		if b[i] == 0 {
			i++
			continue
		}
		end := endOfWords(b, i+1)
		l.writeGap()
		l.text = append(l.text, b[i:end]...)
		i = end
	}
}

// endOfWords returns where the words that go on at b[i], with single spaces between them, end.
func endOfWords(b []byte, i int) int {
	for ; i < len(b); i++ {
		if b[i] > ' ' {
			continue
		}
		if b[i] != ' ' || i+1 == len(b) || b[i+1] <= ' ' {
			break
		}
	}
	return i
}

// addPreformatted adds text with its white space, but for the empty lines at the start of a block.
// Every line end becomes LF.
func (l *layout) addPreformatted(b []byte) {
	if l.pending == gapLine {
		b = bytes.TrimLeft(b, "\r\n")
	}
	if len(b) == 0 {
		return
	}
	l.writeGap()
	for i, c := range b {
		switch {
		case c == '\r' && !bytes.HasPrefix(b[i:], []byte("\r\n")):
			l.text = append(l.text, '\n')
		case c != '\r' && c != 0:
			l.text = append(l.text, c)
		}
	}
}

// finish ends the last line, and returns the text.
func (l *layout) finish() []byte {
	l.separate(gapLine)
	l.writeGap()
	return l.text
}

// isSpace reports whether c is white space in HTML.
func isSpace(c byte) bool {
	return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f')
}
