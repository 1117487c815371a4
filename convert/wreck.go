package convert

import (
	"bufio"
	"bytes"
	"io"
	"iter"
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
		} else if size := int64(len(w.stored)); string(bytes.TrimLeft(line, "\r")) == "\n" {
			w.blank, w.rest = string(line), io.NewSectionReader(all, size, all.Size()-size)
		} else {
			head = append(head, line...)
		}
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

// seam is what lies between the block of one record and the version of the next.
func (w wreck) seam() string { return w.blank + w.blank + "WARC/" }

// seams yields each size of the block after which another record seems to start.
func (w wreck) seams() iter.Seq[int64] {
	const step = 4 << 10
	return func(yield func(int64) bool) {
		for seam, at := w.seam(), int64(0); at < w.rest.Size(); at += step {
			text := w.text(at, step+len(seam)-1)
			for i := 0; ; i++ {
				n := strings.Index(text[i:], seam)
				if i += n; n < 0 {
					break
				}
				if !yield(at + int64(i)) {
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

// firstSize returns the size of the block, if the length or the digest shows that another record follows it.
// A seam alone shows nothing, because a block may hold a WARC.
func (w wreck) firstSize() (int64, bool) {
	if n, err := strconv.ParseUint(w.declared, 10, 62); err == nil && w.text(int64(n), len(w.seam())) == w.seam() {
		return int64(n), true
	}
	want, err := digest.Parse(w.Header.Get(warc.HeaderBlockDigest))
	if err != nil {
		return 0, false
	}
	sum, block, hashed := want.Hasher(), bufio.NewReader(w.block(w.rest.Size())), int64(0)
	for size := range w.seams() {
		if _, err := io.CopyN(sum, block, size-hashed); err == nil && want.Equal(sum.Digest()) {
			return size, true
		}
		hashed = size
	}
	return 0, false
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
