package capture

import (
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/source"
)

func isRevisit(rec *source.Record) bool { return rec.Type() == warc.TypeRevisit }

func holdsPayload(rec *source.Record) bool { return rec.HasPayload() && !isRevisit(rec) }

// dateOf returns the zero time for a record whose date cannot be read.
func dateOf(rec *source.Record) time.Time {
	date, err := rec.Date()
	if err != nil {
		return time.Time{}
	}
	return date
}
