package extract

import (
	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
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

func newEntry(d *capture.Document) Entry {
	rec := d.Record
	e := Entry{
		URI: rec.TargetURI(), Date: rec.Header.Get(warc.HeaderDate), ID: rec.RecordID(),
		File: rec.File.String(), Offset: rec.Place().Offset,
		Status: d.Status, Type: d.MediaType, Incomplete: d.Incomplete,
	}
	if d.Original != nil {
		e.Original = d.Original.RecordID()
	}
	return e
}
