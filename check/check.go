// Package check validates archives: their framing, checksums, digests, fields,
// references and HTTP headers. [Rules] lists what it looks for.
//
// [Options.Collection] judges any number of archives as one, and [File] judges
// one by itself. Both read each record once, on all cores. Only a file with a
// revisit whose digest no capture has is read again, to search for the original.
package check

import (
	"context"
	"slices"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/source"
)

// A Finding is one breach of a Rule.
type Finding struct {
	File     string   `json:"file"`
	Offset   int64    `json:"offset"`
	RecordID string   `json:"id,omitempty"`
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Section  string   `json:"section"`
	Message  string   `json:"message"`
	Expected string   `json:"expected,omitempty"`
	Actual   string   `json:"actual,omitempty"`
}

// A Summary is the outcome for one file.
type Summary struct {
	File string `json:"file"`
	// Size and SHA256, in hex, are those of the file as it is stored.
	// They are set if Options.Hash is, and all of the file could be had.
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256,omitempty"`

	Records  int `json:"records"`
	Digests  int `json:"digests_verified"`
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
}

// Options holds the settings of a check. Its callbacks may be nil, and are called by the caller's goroutine.
type Options struct {
	// Ignore names the rules whose findings are neither reported nor counted.
	Ignore []string
	// Hash sets Summary.Size and Summary.SHA256.
	Hash bool

	// OnFinding is told of findings in the order of the records. Those that depend on
	// the whole collection, such as a missing original, come after the last file.
	OnFinding func(Finding)
	// OnSummary is called for each file, in order, once all its findings are known.
	OnSummary func(*source.File, Summary)
	// OnRecord is told of each record that was read to its end. The Record is good only during the call.
	OnRecord func(*source.Record)
}

// Collection checks the files of c's Source as one: a reference from one into another
// is sound. The originals of revisits may also be in c's other archives and indexes.
// Pipes are spooled for that search, unless missing-original is ignored. If there
// is no room for that, all else is checked, and a search that was needed is a warning.
//
// Damage, and a file that cannot be read, are findings. The error is that of ctx or of an index.
func (o Options) Collection(ctx context.Context, c *capture.Collection) error {
	if !o.ignores(missingOriginal.Name) {
		c.Source.Spool()
	}
	return newChecker(o, c.Source, c).run(ctx, c.Source.Files)
}

// File checks f by itself, with the settings of src, and passes each finding to report.
// Damage and I/O failures are findings: the error is only that of ctx.
func File(ctx context.Context, src *source.Source, f *source.File, report func(Finding)) (Summary, error) {
	summary := Summary{File: f.String()}
	o := Options{OnFinding: report, OnSummary: func(_ *source.File, s Summary) { summary = s }}

	alone := &source.Source{Files: []*source.File{f}, Options: src.Options, MaxDecoded: src.MaxDecoded}
	alone.Options.Lenient = true
	err := newChecker(o, src, &capture.Collection{Source: alone}).run(ctx, alone.Files)
	alone.Files = nil // if f is spooled, that is the caller's to end
	alone.Close()
	return summary, err
}

// Report counts a finding in the summary of its file, and passes it to OnFinding, unless its
// rule is ignored. A caller with rules of its own, such as those of a package format, reports through it too.
func (o Options) Report(s *Summary, f Finding) {
	if o.ignores(f.Rule) {
		return
	}
	f.File = s.File
	f.RecordID = f.RecordID[:min(len(f.RecordID), maxShown)] // every finding of a record repeats it
	if f.Severity == Error {
		s.Errors++
	} else {
		s.Warnings++
	}
	if o.OnFinding != nil {
		o.OnFinding(f)
	}
}

// maxShown is the most of an archive's text that a finding shows.
const maxShown = 200

func (o Options) ignores(rule string) bool { return slices.Contains(o.Ignore, rule) }
