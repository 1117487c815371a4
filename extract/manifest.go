package extract

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/source"
)

// Manifest is the name of the file, in the tree's root, that has an Entry on each line.
const Manifest = "manifest.jsonl"

// An Entry tells where a file came from.
type Entry struct {
	Path   string `json:"path"`
	URI    string `json:"uri"`
	Date   string `json:"date"`
	ID     string `json:"id"`
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	Status string `json:"status,omitempty"`
	Type   string `json:"mime,omitempty"`
	Size   int64  `json:"size"`
	// Original is the ID of the record that a revisit's payload came from.
	Original string `json:"original,omitempty"`
	// Incomplete says why the file is not the whole, decoded document.
	Incomplete string `json:"incomplete,omitempty"`
}

// newEntry describes rec, whose payload is that of the message m in holder.
func newEntry(rec, holder *source.Record, m *httpmsg.Message) Entry {
	e := Entry{URI: rec.TargetURI(), Date: rec.Header.Get(warc.HeaderDate), ID: rec.RecordID(), File: rec.File.String(),
		Offset: rec.Position().Offset, Status: m.Status, Type: m.MediaType(), Incomplete: shortfall(holder, m)}
	if holder == rec {
		return e
	}
	// The same payload may have come with another status or type.
	e.Original = holder.RecordID()
	if own, err := rec.HTTP(); err == nil && own.Status != "" && own.Status != "304" {
		e.Status, e.Type = own.Status, cmp.Or(own.MediaType(), e.Type)
	}
	return e
}

// shortfall returns what the headers say is missing from a payload.
func shortfall(holder *source.Record, m *httpmsg.Message) string {
	size := holder.Position().Size - int64(len(m.Head))
	declared, _ := strconv.ParseInt(m.Header.Get("Content-Length"), 10, 64)
	switch span := m.Header.Get("Content-Range"); {
	case holder.Header.Has(warc.HeaderSegmentNumber):
		return "first segment only"
	case holder.Header.Has(warc.HeaderTruncated):
		return holder.Header.Get(warc.HeaderTruncated)
	case m.Status == "206" && !isWhole(span):
		return "only the range " + span
	case size < declared && m.Status != "204" && m.Status != "304" && !m.Header.Has("Transfer-Encoding") && m.Misdescribed() == nil:
		return fmt.Sprintf("%d of the %d bytes in Content-Length", size, declared)
	}
	return ""
}

func isWhole(contentRange string) bool {
	var last, size int64
	_, err := fmt.Sscanf(contentRange, "bytes 0-%d/%d", &last, &size)
	return err == nil && last+1 == size
}
