package capture

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/source"
)

// A message is the stored block that holds a payload, with its segments joined.
// It can be read any number of times, one reading at a time: what is neither in
// memory nor still unread is opened again by its place.
type message struct {
	collection *Collection
	ctx        context.Context

	first         *source.Record
	continuations []Entry
	size          int64  // of the whole block
	lacks         string // what the records say is missing from it

	closed   bool // first's block is gone
	reserved bool // first's block, if it is streamed, is not ours to read
	reopened *source.Record
	section  *io.SectionReader // of the block that is being read, if it allows that
}

func (c *Collection) newMessage(ctx context.Context, first *source.Record) (*message, error) {
	m := &message{collection: c, ctx: ctx, first: first, size: first.Position().Size}
	if first.Header.Has(warc.HeaderTruncated) {
		m.lacks = truncation(first)
	}
	if !isSegment(first) {
		return m, nil
	}
	return m, m.findContinuations()
}

func truncation(rec *source.Record) string {
	return cmp.Or(rec.Header.Get(warc.HeaderTruncated), "unspecified")
}

// open starts a reading, and ends the one before.
func (m *message) open() (*httpmsg.Message, error) {
	m.release()
	rec := m.first
	_, inMemory := rec.Bytes()
	if m.closed || m.reserved && !inMemory {
		var err error
		if rec, err = m.reopen(entryOf(m.first)); err != nil {
			return nil, err
		}
	}
	m.reserved = true
	options := m.collection.Source.HTTPOptions()
	block, inMemory := rec.Bytes()
	if m.continuations == nil {
		m.section = rec.Section()
		if inMemory {
			return options.Parse(rec.Record, block)
		}
		return options.New(rec.Record, rec)
	}
	var start io.Reader = rec
	if inMemory {
		start = bytes.NewReader(block)
	}
	return options.New(rec.Record, &joined{message: m, current: start, rest: m.continuations})
}

// reopen opens one of the records, in place of the one before.
func (m *message) reopen(e Entry) (*source.Record, error) {
	m.release()
	rec, err := m.collection.openEntry(m.ctx, e)
	m.reopened = rec
	return rec, err
}

func (m *message) release() {
	if m.reopened != nil {
		m.reopened.Close()
	}
	m.reopened, m.section = nil, nil
}

func entryOf(rec *source.Record) Entry {
	return Entry{Place: rec.Place(), Length: rec.Position().Length, URI: rec.TargetURI(), Date: dateOf(rec)}
}

// shortfall returns what the headers say is missing from the payload, or "".
func (m *message) shortfall(http *httpmsg.Message) string {
	if m.lacks != "" {
		return m.lacks
	}
	if isPartial(http) {
		return "only the range " + http.Header.Get("Content-Range")
	}
	hasNoBody := http.Status == "204" || http.Status == "304" || http.Method != ""
	if hasNoBody || http.Header.Has("Transfer-Encoding") {
		return ""
	}
	size := m.size - int64(len(http.Head))
	declared, err := strconv.ParseInt(http.Header.Get("Content-Length"), 10, 64)
	if err != nil || size >= declared || http.Misdescribed() != nil {
		return ""
	}
	return fmt.Sprintf("%d of the %d bytes in Content-Length", size, declared)
}

// isPartial reports whether m is a 206 with less than the whole file.
func isPartial(m *httpmsg.Message) bool {
	if m.Status != "206" {
		return false
	}
	var last, size int64
	_, err := fmt.Sscanf(m.Header.Get("Content-Range"), "bytes 0-%d/%d", &last, &size)
	return err != nil || last+1 != size
}
