package convert

import (
	"bytes"
	"io"

	"github.com/go-filesystems/warc"
)

const trailer = "\r\n\r\n"

// A wreck is a record whose header parses, once its Content-Length is set aside.
type wreck struct {
	*warc.Record
	declared string            // Content-Length
	blank    string            // the line that ends the header
	rest     *io.SectionReader // all that follows that
}

func parseWreck(all *io.SectionReader, onDeviation func(*warc.Error)) (w wreck, ok bool) {
	start := make([]byte, min(all.Size(), 1<<20))
	_, _ = all.ReadAt(start, 0) // without it, nothing parses
	var head []byte
	size := int64(0)
	for line := range bytes.Lines(start) {
		size += int64(len(line))
		if name, value, _ := bytes.Cut(line, []byte(":")); bytes.EqualFold(name, []byte(warc.HeaderContentLength)) {
			w.declared = string(bytes.TrimSpace(value))
		} else if string(bytes.TrimLeft(line, "\r")) == "\n" {
			w.blank, w.rest = string(line), io.NewSectionReader(all, size, all.Size()-size)
			break
		} else {
			head = append(head, line...)
		}
	}
	if w.rest == nil {
		return w, false
	}
	head = append(head, warc.HeaderContentLength+": 0"+trailer...)
	r, err := warc.Options{Lenient: true, OnDeviation: onDeviation}.NewReader(bytes.NewReader(head))
	if err == nil {
		w.Record, err = r.NextHeader()
	}
	return w, err == nil
}

func (w wreck) block(size int64) io.Reader { return io.NewSectionReader(w.rest, 0, size) }

// text returns up to n bytes at an offset from the start of the block.
func (w wreck) text(offset int64, n int) string {
	b := make([]byte, n)
	n, _ = w.rest.ReadAt(b, offset)
	return string(b[:n])
}

// sizeByTrailer returns the size of the block, if a trailer in the standard's or the header's style ends the wreck.
func (w wreck) sizeByTrailer() (size int64, ok bool) {
	for _, end := range []string{trailer, w.blank + w.blank} {
		if size = w.rest.Size() - int64(len(end)); size >= 0 && w.text(size, len(end)) == end {
			return size, true
		}
	}
	return 0, false
}
