package repair

import (
	"bytes"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
)

// An arcFormat finds the header lines of an ARC file. Their trailer is one LF, and they have no digest.
type arcFormat struct{}

const maxLine = 128 << 10

// headerLine returns the line at pos with its LF, if it is a header line. It is good until the window's next call.
func headerLine(w *window, pos int64) []byte {
	for size := 256; size <= 2*maxLine; size *= 4 {
		b := w.peek(pos, size)
		text, _, whole := bytes.Cut(b, []byte("\n"))
		if !whole && len(b) == size {
			continue
		}
		line := b[:min(len(text)+1, len(b))]
		// With a scheme put in front, the test leaves open where the URL starts.
		if whole && arcLength(line) >= 0 && arc.Starts(append([]byte("x:"), line...)) {
			return line
		}
		break
	}
	return nil
}

// arcLength returns the number that ends a line, or -1.
func arcLength(line []byte) int64 {
	line = bytes.TrimRight(line, " \r\n")
	field := line[len(bytes.TrimRight(line, "0123456789")):]
	if len(field) == 0 {
		return -1
	}
	n, err := strconv.ParseInt(string(field), 10, 64)
	if err != nil {
		return -1
	}
	return n
}

// cutInFields matches a header line that goes on past its URL, up to a part of the address at least.
var cutInFields = regexp.MustCompile(`^\S+ [0-9]+\.`)

// urlStart returns where the URL starts in a header line, or -1 if it has no scheme.
// After a cut, it follows the start of another line.
func urlStart(line []byte) int {
	start, index := -1, 0
	if bytes.IndexByte(line, ':') < indexScheme(line) && arc.Starts(line) {
		start = 0 // it has a rare scheme, and holds another URL
	}
	for field := range bytes.SplitSeq(line, []byte(" ")) {
		i := indexScheme(field)
		if i >= 0 && (start != 0 || cutInFields.Match(line[:index+i])) && arc.Starts(line[index+i:]) {
			start = index + i
		}
		index += len(field) + 1
	}
	if start < 0 && arc.Starts(line) {
		return 0
	}
	return start
}

// indexScheme returns where the first of the usual schemes is in field, or -1.
func indexScheme(field []byte) int {
	first := -1
	for _, scheme := range []string{"http://", "https://", "ftp://", "dns:", "filedesc://"} {
		if i := bytes.Index(field, []byte(scheme)); i >= 0 && (first < 0 || i < first) {
			first = i
		}
	}
	return first
}

func (arcFormat) find(w *window, pos, end int64) (found []int64) {
	for text := range bytes.Lines(bytes.Clone(w.peek(pos, int(end-pos)))) {
		if i := urlStart(headerLine(w, pos)); i >= 0 {
			found = append(found, pos+int64(i))
		}
		pos += int64(len(text))
	}
	return found
}

func (arcFormat) startsAt(w *window, pos int64) bool {
	line := headerLine(w, pos)
	if line == nil {
		return false
	}
	if start := urlStart(line); start >= 0 {
		return start == 0
	}
	_, err := readARC(bytes.NewReader(line), nil)
	return err == nil
}

// readARC has package arc read the header of the first record of r.
func readARC(r io.Reader, onDeviation func(*warc.Error)) (*warc.Record, error) {
	records, err := arc.NewReader(r, warc.Options{Workers: 1, OnDeviation: onDeviation})
	if err != nil {
		return nil, err
	}
	defer func() { _ = records.Close() }()
	return records.NextHeader()
}

func (f arcFormat) parse(w *window, pos int64) (*header, error) {
	if !f.startsAt(w, pos) {
		return nil, errNoHeader
	}
	line := bytes.Clone(headerLine(w, pos))
	return &header{start: pos, block: pos + int64(len(line)), raw: line, declared: arcLength(line), trailer: "\n"}, nil
}

// isFiledesc reports whether h starts an ARC file. Many writers count its length a byte or two off.
func (h *header) isFiledesc() bool { return h.isARC() && bytes.HasPrefix(h.raw, []byte("filedesc:")) }

// viewARC returns the WARC header under which every command shows an ARC record.
// A date that does not exist gives way to that of the record before.
func viewARC(p *Piece, h *header, before time.Time) (*warc.Record, error) {
	const enoughForHTTP = 64 << 10
	var badDate bool
	note := func(e *warc.Error) {
		if e.Deviation == arc.BadDate {
			badDate = true
			p.mended(e.Err.Error())
		}
	}
	start := io.MultiReader(bytes.NewReader(h.raw), io.NewSectionReader(p.Block, 0, enoughForHTTP))
	rec, err := readARC(start, note)
	if err != nil {
		return nil, err
	}
	rec.Header.Del(warc.HeaderTruncated) // package arc has seen only the start of the block
	if badDate {
		rec.Header.Set(warc.HeaderDate, formatDate(before))
	}
	return rec, nil
}
