package wacz

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"time"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/internal/extsort"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// An indexCheck compares a package's index with its records. It sorts the lines by place, on disk if they are many,
// and walks through them beside the records. A line that is passed without meeting a record leads to none.
type indexCheck struct {
	*packageCheck
	numbers   map[*source.File]int // of the archives, in the order in which they are read
	isIndexed map[*source.File]bool

	sorter  extsort.Sorter
	next    func() ([]byte, bool)
	stop    func()
	current *indexLine // nil at the end
}

// An indexLine is what is compared of a line.
type indexLine struct {
	archive int
	capture.Entry
}

// encode returns bytes that sort as the places do.
func (l indexLine) encode() (b []byte) {
	for _, n := range []int64{int64(l.archive), l.Offset, l.Length, l.Date.Unix(), int64(len(l.Digest))} {
		b = binary.BigEndian.AppendUint64(b, uint64(n))
	}
	return append(append(b, l.Digest...), l.URI...)
}

func decodeIndexLine(b []byte) *indexLine {
	fields := bytes.NewBuffer(b)
	number := func() int64 { return int64(binary.BigEndian.Uint64(fields.Next(8))) }
	l := &indexLine{archive: int(number())}
	l.Offset = number()
	l.Length = number()
	l.Date = time.Unix(number(), 0)
	l.Digest = string(fields.Next(int(number())))
	l.URI = fields.String()
	return l
}

func newIndexCheck(c *packageCheck) *indexCheck {
	x := &indexCheck{packageCheck: c, numbers: map[*source.File]int{}, isIndexed: map[*source.File]bool{}}
	x.sorter.Limit = sortMemory / 2
	for i, f := range c.archives {
		x.numbers[f] = i
	}
	for _, p := range c.outermost.withNested() {
		x.load(p)
	}
	x.next, x.stop = iter.Pull(x.sorted)
	x.advance()
	return x
}

// load adds the lines of the indexes that p has for its own archives.
func (x *indexCheck) load(p *Package) {
	isOwn := map[*source.File]bool{}
	for _, m := range p.own {
		isOwn[m.file] = true
	}
	isUsable := len(p.indexMembers()) > 0
	for _, index := range p.ownIndexes() {
		add := func(e cdx.Entry) error {
			archive, _ := p.resolve(e.Filename)
			if !isOwn[archive] || e.Offset < 0 {
				const format = "the line for %.200q leads to offset %d of %.200q, which is not in the package"
				x.report(index.File, wrongIndex.Finding(format, e.URL, e.Offset, e.Filename))
			} else if number, isChecked := x.numbers[archive]; isChecked {
				return x.sorter.Add(indexLine{number, e.Capture()}.encode())
			}
			return nil
		}
		if err := index.All(x.ctx, add); err != nil {
			x.reportError(index.File, wrongIndex, err)
			isUsable = false
		}
	}
	for archive := range isOwn {
		x.isIndexed[archive] = isUsable
	}
}

func (x *indexCheck) sorted(yield func([]byte) bool) {
	err := x.sorter.Each(x.ctx, func(item []byte) error {
		if !yield(item) {
			return io.EOF
		}
		return nil
	})
	if err != nil && !errors.Is(err, io.EOF) {
		x.reportError(x.outermost.File, wrongIndex, err)
	}
}

func (x *indexCheck) advance() {
	x.current = nil
	if item, ok := x.next(); ok {
		x.current = decodeIndexLine(item)
	}
}

// skipTo reports the lines before a place, which no record has met.
func (x *indexCheck) skipTo(archive int, offset int64) {
	for ; x.current != nil; x.advance() {
		l := x.current
		if l.archive > archive || l.archive == archive && l.Offset >= offset {
			return
		}
		if x.isUnread[x.archives[l.archive].String()] {
			continue // The record may well be there.
		}
		finding := wrongIndex.Finding("the index has %.200q here, where no sound record starts", l.URI)
		finding.Offset = l.Offset
		x.report(x.archives[l.archive], finding)
	}
}

// compare checks the next record against its lines.
func (x *indexCheck) compare(rec *source.Record) {
	archive, at := x.numbers[rec.File], rec.Position()
	report := func(message string) {
		finding := wrongIndex.Finding("%s", message)
		finding.Offset, finding.RecordID = at.Offset, rec.RecordID()
		x.report(rec.File, finding)
	}
	x.skipTo(archive, at.Offset)
	hasLine := false
	for ; x.current != nil && x.current.archive == archive && x.current.Offset == at.Offset; x.advance() {
		hasLine = true
		if err := x.current.Outline().Check(rec); err != nil {
			report(errors.Unwrap(err.Err).Error()) // without the place, which the finding has
		} else if !coversRecord(x.current.Length, rec) {
			report(fmt.Sprintf("the index gives the record a length of %d, not %d", x.current.Length, at.Length))
		}
	}
	if !hasLine && x.isIndexed[rec.File] && mustBeIndexed(rec) {
		report(fmt.Sprintf("the index has no line for the capture of %.200q", rec.TargetURI()))
	}
}

// end reports the lines that are left. It may be called again.
func (x *indexCheck) end() {
	x.skipTo(math.MaxInt, 0)
	x.close()
}

func (x *indexCheck) close() {
	x.stop()
	x.sorter.Close()
	x.sorter = extsort.Sorter{}
}

// coversRecord reports whether the length in an index is that of the record. In a plain file the trailer is optional.
func coversRecord(length int64, rec *source.Record) bool {
	at := rec.Position()
	if rec.Compression() != "" {
		return length == at.Length || at.Shared
	}
	return length >= int64(len(rec.RawHeader()))+at.Size && length <= at.Length
}

// mustBeIndexed reports whether a viewer needs to find a record. Tools differ on whether they index the others.
func mustBeIndexed(rec *source.Record) bool {
	return isCapture(rec) && uri.Split(rec.TargetURI()).IsHTTP()
}
