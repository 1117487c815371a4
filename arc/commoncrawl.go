package arc

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
)

// Common Crawl's ARC files store bodies decoded, under the headers that the
// server sent, and add the crawler's own notes as more headers.

// rewriteHead renames the headers that misdescribe the body and adds a true
// Content-Length. It only inserts, and returns the value of ARC-Inserted.
func rewriteHead(m *httpmsg.Message, blockSize int64) (head []byte, inserted string) {
	size := strconv.FormatInt(blockSize-int64(len(m.Head)), 10)
	wrong, chunked := m.Misdescribed(), m.Chunked()
	if !chunked && (wrong != nil || m.Header.Has("Content-Length") && m.Header.Get("Content-Length") != size) {
		wrong = append(wrong, "Content-Length")
	}
	lines := slices.Collect(strings.Lines(m.Head))
	blank := lines[len(lines)-1]
	if wrong == nil || strings.TrimLeft(blank, "\r") != "\n" || len(m.Head) > 512<<10 {
		return nil, ""
	}
	var ranges []string
	insert := func(text string) {
		ranges = append(ranges, fmt.Sprint(len(head), "-", len(head)+len(text)-1))
		head = append(head, text...)
	}
	for _, line := range lines[:len(lines)-1] {
		name, _, _ := strings.Cut(line, ":")
		if slices.ContainsFunc(wrong, func(w string) bool { return strings.EqualFold(w, strings.TrimRight(name, " \t")) }) && len(ranges) < 100 {
			insert("X-Crawler-")
		}
		head = append(head, line...)
	}
	if !chunked {
		insert("Content-Length: " + size + blank)
	}
	return append(head, blank...), strings.Join(ranges, ",")
}

// crawlerFields returns the crawler's notes, in either spelling.
func crawlerFields(m *httpmsg.Message) (fields warc.Header) {
	for _, f := range m.Header {
		if strings.HasPrefix(hyphenate(f.Name), "x-commoncrawl-") && !strings.ContainsFunc(f.Name, func(r rune) bool { return r <= ' ' || r >= 0x7f }) {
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
