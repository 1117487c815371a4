package main

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/source"
)

// The keys of a line that every tool writes, and the optional ones of Common Crawl.
// A line that lacks one of them has no value for it, whereas any other name may be a field of the record.
var (
	usualIndexKeys = []string{
		"url", "mime", "status", "digest", "length", "offset", "filename", "requestBody", "method",
	}
	extraIndexKeys = []string{"mime-detected", "charset", "languages", "truncated", "redirect"}
)

// indexLines keeps what ls wants of the lines of an index, until their records' turn comes.
// A line that has all the fields is an answer, and its record is not read.
type indexLines struct {
	fields []string // that are wanted; without any, the keys that are not usual

	byFile  map[*source.File][]keptLine // by offset, once finished
	answers map[*source.File][]keptLine // likewise, those that have yet to be listed
	values  spool.Buffer
	writer  *bufio.Writer // of values
	size    int64         // likewise
}

type keptLine struct {
	offset     int64 // of the record
	start, end int64 // of its values
}

// add is a selection's OnLine.
func (x *indexLines) add(e cdx.Entry, isSelected bool) (done bool) {
	values, hasAll := x.valuesOf(e)
	done = hasAll && isSelected
	if !done && !slices.ContainsFunc(values, func(f warc.Field) bool { return !isOwnField(f.Name) }) {
		return false
	}
	if x.writer == nil {
		x.writer = bufio.NewWriterSize(&x.values, 64<<10)
		x.byFile, x.answers = map[*source.File][]keptLine{}, map[*source.File][]keptLine{}
	}
	encoded := appendValues(x.writer.AvailableBuffer(), values)
	_, _ = x.writer.Write(encoded) // finish returns the error
	kept := keptLine{offset: e.Offset, start: x.size, end: x.size + int64(len(encoded))}
	x.size = kept.end
	if done {
		x.answers[e.File] = append(x.answers[e.File], kept)
	} else {
		x.byFile[e.File] = append(x.byFile[e.File], kept)
	}
	return done
}

func (x *indexLines) valuesOf(e cdx.Entry) (values warc.Header, hasAll bool) {
	if len(x.fields) == 0 {
		for name, value := range e.Fields() {
			if !slices.Contains(usualIndexKeys, name) && !isOwnField(name) {
				values.Add(name, value)
			}
		}
		return values, false
	}
	hasAll = true
	for _, name := range x.fields {
		value, known := indexedValue(e, name)
		if value != "" {
			values.Add(name, value)
		}
		hasAll = hasAll && known
	}
	return values, hasAll
}

// indexedValue returns what a line says of a field, and whether that is all there is to know.
func indexedValue(e cdx.Entry, name string) (value string, known bool) {
	switch name {
	case "file":
		value = e.File.String()
	case "ordinal":
		return "", true // as after any seeking
	case "offset":
		value = countIf(true, e.Offset)
	case "length":
		// In a plain file, an index leaves the trailer out.
		isCompressed := strings.HasSuffix(e.Filename, ".gz") || strings.HasSuffix(e.Filename, ".zst")
		value = countIf(isCompressed && e.Length > 0, e.Length)
	case "type":
		value = e.RecordType()
	case "date":
		if date := e.Capture().Date; !date.IsZero() {
			value = date.Format(time.RFC3339)
		}
	case "uri":
		value = e.URL
	case "mime":
		if e.MediaType != cdx.RevisitType {
			value = e.MediaType
		}
	case "http:status":
		value = e.Status
	default:
		if isOwnField(name) {
			return "", false
		}
		value, known = e.Field(name)
		return value, known || slices.Contains(usualIndexKeys, name) || slices.Contains(extraIndexKeys, name)
	}
	return value, value != ""
}

func appendValues(b []byte, values warc.Header) []byte {
	for _, f := range values {
		for _, text := range [...]string{f.Name, f.Value} {
			b = binary.AppendUvarint(b, uint64(len(text)))
			b = append(b, text...)
		}
	}
	return b
}

func (x *indexLines) read(kept keptLine) (values warc.Header, _ error) {
	encoded := make([]byte, kept.end-kept.start)
	if _, err := x.values.Reader().ReadAt(encoded, kept.start); err != nil && len(encoded) > 0 {
		return nil, err
	}
	next := func() string {
		length, start := binary.Uvarint(encoded)
		text := encoded[start:][:length]
		encoded = encoded[start+len(text):]
		return string(text)
	}
	for len(encoded) > 0 {
		name := next()
		values.Add(name, next())
	}
	return values, nil
}

// finish is called once all the lines are added.
func (x *indexLines) finish() error {
	if x.writer == nil {
		return nil
	}
	for _, byFile := range []map[*source.File][]keptLine{x.byFile, x.answers} {
		for f, lines := range byFile {
			slices.SortStableFunc(lines, func(a, b keptLine) int { return cmp.Compare(a.offset, b.offset) })
			byFile[f] = slices.CompactFunc(lines, func(a, b keptLine) bool { return a.offset == b.offset })
		}
	}
	return x.writer.Flush()
}

// valuesAt returns those of the line for a record that is read. Many goroutines can call it.
func (x *indexLines) valuesAt(at source.Place) (warc.Header, error) {
	lines := x.byFile[at.File]
	i, found := slices.BinarySearchFunc(lines, at.Offset, func(l keptLine, offset int64) int {
		return cmp.Compare(l.offset, offset)
	})
	if !found || at.Skip > 0 {
		return nil, nil
	}
	return x.read(lines[i])
}

// takeAnswered calls do with the answers for a file's records before a place, and drops that for the place itself.
func (x *indexLines) takeAnswered(before source.Place, do func(row) error) error {
	for lines := x.answers[before.File]; len(lines) > 0 && lines[0].offset <= before.Offset; lines = lines[1:] {
		x.answers[before.File] = lines[1:]
		if lines[0].offset == before.Offset {
			break
		}
		values, err := x.read(lines[0])
		if err != nil {
			return err
		}
		if err := do(row{indexed: values}); err != nil {
			return err
		}
	}
	return nil
}

func (x *indexLines) close() { x.values.Reset() }
