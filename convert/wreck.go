package convert

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
)

const trailer = "\r\n\r\n"

// A wreck is a record whose header parses, once its Content-Length is set aside.
type wreck struct {
	*warc.Record
	stored   []byte            // the header
	declared string            // Content-Length
	lengths  int               // how often that is given
	blank    string            // the line that ends the header
	rest     *io.SectionReader // all that follows that
}

func parseWreck(all *io.SectionReader, onDeviation func(*warc.Error)) (w wreck, ok bool) {
	var head []byte
	for lines := bufio.NewReader(io.NewSectionReader(all, 0, 1<<20)); w.rest == nil; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return w, false
		}
		w.stored = append(w.stored, line...)
		if name, value, _ := bytes.Cut(line, []byte(":")); bytes.EqualFold(name, []byte(warc.HeaderContentLength)) {
			w.declared, w.lengths = string(bytes.TrimSpace(value)), w.lengths+1
			if ending := line[len(bytes.TrimRight(line, "\r\n")):]; w.lengths == 1 {
				head = fmt.Appendf(head, "%s: 0%s", name, ending)
			}
		} else if size := int64(len(w.stored)); string(bytes.TrimLeft(line, "\r")) == "\n" {
			w.blank, w.rest = string(line), io.NewSectionReader(all, size, all.Size()-size)
		} else {
			head = append(head, line...)
		}
	}
	if w.lengths == 0 {
		head = append(head, warc.HeaderContentLength+": 0\r\n"...)
	}
	head = append(head, w.blank...)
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

// A seam is where another record seems to start.
type seam struct{ size, next int64 } // of the block, and of the block with its trailer

// trailers returns the standard's, and one in the style of the header.
func (w wreck) trailers() []string { return []string{trailer, w.blank + w.blank} }

func (w wreck) seams() iter.Seq[seam] {
	const step, longest, mark = 4 << 10, 8, "\nWARC/"
	trailers := w.trailers()
	return func(yield func(seam) bool) {
		for at := int64(0); at < w.rest.Size(); at += step {
			from := max(at-longest, 0)
			text := w.text(from, int(at-from)+step+len(mark)-1)
			for i := int(at - from); ; {
				n := strings.Index(text[i:], mark)
				if n < 0 {
					break
				}
				i += n + 1
				k := slices.IndexFunc(trailers, func(end string) bool { return strings.HasSuffix(text[:i], end) })
				if next := from + int64(i); k >= 0 && !yield(seam{next - int64(len(trailers[k])), next}) {
					return
				}
			}
		}
	}
}

func (w wreck) hasSeam() bool {
	for range w.seams() {
		return true
	}
	return false
}

// firstEnd returns where another record starts, if the length or the digest shows that one does.
// A seam alone shows nothing, because a block may hold a WARC.
func (w wreck) firstEnd() (next int64, ok bool) {
	for _, end := range w.trailers() {
		if n, err := strconv.ParseUint(w.declared, 10, 62); err == nil && w.text(int64(n), len(end+"WARC/")) == end+"WARC/" {
			return int64(n) + int64(len(end)), true
		}
	}
	want, err := digest.Parse(w.Header.Get(warc.HeaderBlockDigest))
	if err != nil {
		return 0, false
	}
	sum, block, hashed := want.Hasher(), bufio.NewReader(w.block(w.rest.Size())), int64(0)
	for s := range w.seams() {
		if _, err := io.CopyN(sum, block, s.size-hashed); err == nil && want.Equal(sum.Digest()) {
			return s.next, true
		}
		hashed = s.size
	}
	return 0, false
}

// sizeByTrailer returns the size of the block, if a trailer ends the wreck.
func (w wreck) sizeByTrailer() (size int64, ok bool) {
	for _, end := range w.trailers() {
		if size = w.rest.Size() - int64(len(end)); size >= 0 && w.text(size, len(end)) == end {
			return size, true
		}
	}
	return 0, false
}
