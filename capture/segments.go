package capture

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/source"
)

// A record can be stored in segments (§7). The first keeps the record's type.
// Each other is a continuation, which names the first and has its own number.
// The last one states the length of the whole block.

// isSegment reports whether rec is the first of several segments.
func isSegment(rec *source.Record) bool {
	h := rec.Header
	return h.Has(warc.HeaderSegmentNumber) && !h.Has(warc.HeaderSegmentTotalLength) && holdsPayload(rec)
}

func segmentName(originID string, number int) string {
	return bareID(originID) + " " + strconv.Itoa(number)
}

// segmentOf returns the name of a continuation.
func segmentOf(rec *source.Record) string {
	number, _ := strconv.Atoi(rec.Header.Get(warc.HeaderSegmentNumber)) // none has the number 0
	return segmentName(rec.Header.Get(warc.HeaderSegmentOriginID), number)
}

// findContinuations lists the segments after the first, up to the last or to one that is missing.
func (m *message) findContinuations() error {
	for number := 2; ; number++ {
		rec, e, err := m.collection.openSegment(m.ctx, segmentName(m.first.RecordID(), number))
		if err != nil {
			return err
		}
		if rec == nil {
			m.lacks = fmt.Sprintf("segment %d is missing", number)
			return nil
		}
		rec.Close() // its header stays good
		m.continuations = append(m.continuations, e)
		m.size += rec.Position().Size
		if rec.Header.Has(warc.HeaderTruncated) {
			m.lacks = truncation(rec)
		}
		if !rec.Header.Has(warc.HeaderSegmentTotalLength) {
			continue
		}
		total, err := strconv.ParseInt(rec.Header.Get(warc.HeaderSegmentTotalLength), 10, 64)
		if err == nil && total != m.size && m.lacks == "" {
			m.lacks = fmt.Sprintf("the segments have %d of %d bytes", m.size, total)
		}
		return nil
	}
}

// openSegment returns the continuation of that name, or nil. Indexes have no lines for continuations.
func (c *Collection) openSegment(ctx context.Context, name string) (*source.Record, Entry, error) {
	tables, err := c.unindexedTables(ctx)
	if err != nil {
		return nil, Entry{}, err
	}
	for _, t := range tables {
		if rec, e := c.segmentIn(ctx, t, name); rec != nil {
			return rec, e, nil
		}
	}
	archives, err := c.archivesTable(ctx)
	if err != nil {
		return nil, Entry{}, err
	}
	rec, e := c.segmentIn(ctx, archives, name)
	return rec, e, ctx.Err()
}

func (c *Collection) segmentIn(ctx context.Context, t *table, name string) (*source.Record, Entry) {
	for _, key := range t.byID.run(hashOf(name)) {
		e := t.entry(t.row(key), "")
		rec, err := c.Source.Open(ctx, e.Place, e.Length)
		if err != nil {
			continue // there may be another copy
		}
		if rec.Type() == warc.TypeContinuation && segmentOf(rec) == name {
			return rec, e
		}
		rec.Close()
	}
	return nil, Entry{}
}

// joined reads the blocks of segments as one. It has one of them open at a time.
type joined struct {
	message *message
	current io.Reader
	rest    []Entry
}

func (j *joined) Read(p []byte) (int, error) {
	for {
		n, err := j.current.Read(p)
		if err != io.EOF || len(j.rest) == 0 {
			return n, err
		}
		next, err := j.message.reopen(j.rest[0])
		if err != nil {
			return n, err
		}
		j.current, j.rest = next, j.rest[1:]
		if n > 0 {
			return n, nil
		}
	}
}
