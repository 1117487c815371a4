package arc

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
)

// Common Crawl's ARC files store bodies decoded, under the headers that the
// server sent, and add the crawler's own notes as more headers.

// A headEdit puts another HTTP head on a block. The zero value changes nothing.
type headEdit struct {
	head     []byte
	replaces int64  // so many bytes
	inserted string // the value of ARC-Inserted
}

// These limits keep a head, and the field that lists its insertions, well under 1 MiB.
const (
	maxEditedHead = 512 << 10
	maxRenamed    = 100
)

// correctHead renames the headers that misdescribe the body, and adds a true
// Content-Length. It only inserts, so that the edit can be undone.
func correctHead(m *httpmsg.Message, blockSize int64) headEdit {
	size := strconv.FormatInt(blockSize-int64(len(m.Head)), 10)
	wrong := wrongFields(m, size)
	lines := slices.Collect(strings.Lines(m.Head))
	lines, last := lines[:len(lines)-1], lines[len(lines)-1]
	endsInBlankLine := strings.TrimLeft(last, "\r") == "\n"
	if wrong == nil || !endsInBlankLine || len(m.Head) > maxEditedHead {
		return headEdit{}
	}

	var head []byte
	var ranges []string
	insert := func(text string) {
		ranges = append(ranges, span{int64(len(head)), int64(len(head) + len(text) - 1)}.String())
		head = append(head, text...)
	}
	for _, line := range lines {
		name, _, _ := strings.Cut(line, ":")
		name = strings.TrimRight(name, " \t")
		isWrong := slices.ContainsFunc(wrong, func(w string) bool { return strings.EqualFold(w, name) })
		if isWrong && len(ranges) < maxRenamed {
			insert("X-Crawler-")
		}
		head = append(head, line...)
	}
	if !m.Chunked() {
		insert("Content-Length: " + size + last)
	}
	if ranges == nil {
		return headEdit{}
	}
	return headEdit{head: append(head, last...), replaces: int64(len(m.Head)), inserted: strings.Join(ranges, ",")}
}

// wrongFields names the headers that are not true of a body of the given size.
func wrongFields(m *httpmsg.Message, size string) []string {
	wrong := m.Misdescribed()
	otherLength := m.Header.Has("Content-Length") && m.Header.Get("Content-Length") != size
	if !m.Chunked() && (wrong != nil || otherLength) {
		wrong = append(wrong, "Content-Length")
	}
	return wrong
}

// crawlerFields returns the crawler's notes, in either spelling.
func crawlerFields(m *httpmsg.Message) (fields warc.Header) {
	isUnsafe := func(r rune) bool { return r <= ' ' || r > '~' }
	for _, f := range m.Header {
		if strings.HasPrefix(hyphenate(f.Name), "x-commoncrawl-") && !strings.ContainsFunc(f.Name, isUnsafe) {
			fields = append(fields, f)
		}
	}
	return fields
}

func isTruncated(m *httpmsg.Message) bool {
	return slices.ContainsFunc(m.Header, func(f warc.Field) bool {
		return strings.HasPrefix(f.Value, "Truncated") && hyphenate(f.Name) == "x-commoncrawl-contenttruncated"
	})
}

func hyphenate(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }
