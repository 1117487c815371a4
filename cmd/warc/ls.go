package main

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc/source"
)

func (a *app) ls() *cobra.Command {
	l := &lister{app: a}
	cmd := &cobra.Command{
		Use:   "ls [flags] FILE...",
		Short: "List records",
		Long: `List records, one on each line: ordinal, offset, block size, date, type and URI.

--fields takes ` + strings.Join(jsonFields, ", ") + `, mime,
any WARC field, http:status, http:method, and any HTTP field as http:NAME.

With --index it also takes the keys of the index's lines, such as digest and languages.
No archive is read for those, nor for file, offset, length, type, date, uri, mime and http:status.`,
		Example: `  warc ls crawl.warc.gz
  warc ls --status 4xx --fields http:status,uri crawl.warc.gz
  warc ls --json --domain example.org crawls/
  warc ls --index crawl.cdxj --domain example.org --fields date,digest,uri`,
		PreRun: func(*cobra.Command, []string) { l.prepare() },
	}
	cmd.Flags().BoolVar(&l.asJSON, "json", false, "print JSON Lines")
	cmd.Flags().StringSliceVar(&l.fields, "fields", nil, "print these `fields`, separated by tabs")
	completeWith(cmd, "fields", slices.Concat(jsonFields, []string{"mime", "http:status", "http:method"})...)
	return a.selecting(cmd, l.list)
}

// A lister is a run of ls.
type lister struct {
	*app
	asJSON bool
	fields []string

	lines  indexLines
	seen   map[string]*atomic.Bool // for each field that is not one of ours, whether a record has had it
	listed bool                    // some record
	line   []byte
}

func (l *lister) prepare() {
	l.seen = map[string]*atomic.Bool{}
	for i, name := range l.fields {
		name = strings.TrimSpace(name)
		l.fields[i] = name
		if !isOwnField(name) {
			l.seen[name] = new(atomic.Bool)
		}
	}
	l.lines.fields = l.fields
	if l.asJSON || len(l.fields) > 0 {
		l.input.OnLine = l.lines.add
	}
}

// A listing is the line for the record at a place.
type listing struct {
	source.Place
	line []byte
}

func (l *lister) list(ctx context.Context, src *source.Source) error {
	defer l.lines.close()
	if err := l.lines.finish(); err != nil {
		return err
	}
	if l.terminal {
		src.OnProgress = nil // the lines show it
	}
	work := func(rec *source.Record) (listing, error) {
		line, err := l.describe(rec, len(src.Files) > 1)
		return listing{rec.Place(), line}, err
	}
	emit := func(x listing) error {
		if err := l.emitIndexed(x.Place); err != nil {
			return err
		}
		l.listed = true
		return l.emit(x.line)
	}
	endFile := func(f *source.File, _ source.Summary) error {
		return l.emitIndexed(source.Place{File: f, Offset: math.MaxInt64})
	}
	if err := source.Run(ctx, source.Pass{Source: src, Headers: true, OnFile: endFile}, work, emit); err != nil {
		return err
	}
	l.reportUnseen()
	return nil
}

func (l *lister) describe(rec *source.Record, withFile bool) ([]byte, error) {
	r, err := newRow(rec, l.fields)
	if err != nil {
		return nil, err
	}
	if err := rec.Finish(); err != nil {
		return nil, err
	}
	if r.indexed, err = l.lines.valuesAt(rec.Place()); err != nil {
		return nil, err
	}
	const usualRest = 256 // of a line
	return l.appendLine(rec.Grow(nil, len(rec.TargetURI())+usualRest), r, withFile), nil
}

// emitIndexed lists the records before a place for which the index has answered.
func (l *lister) emitIndexed(before source.Place) error {
	return l.lines.takeAnswered(before, func(r row) error {
		l.listed = true
		l.line = l.appendLine(l.line[:0], r, false)
		return l.emit(l.line)
	})
}

func (l *lister) appendLine(b []byte, r row, withFile bool) []byte {
	for name, seen := range l.seen {
		if !seen.Load() && r.has(name) {
			seen.Store(true)
		}
	}
	switch {
	case l.asJSON && len(l.fields) > 0:
		b = append(r.appendJSON(b, l.fields), '}')
	case l.asJSON:
		b = r.appendJSON(b, jsonFields)
		for _, extra := range r.indexed {
			b = appendMember(b, extra.Name, extra.Value)
		}
		b = append(b, '}')
	case len(l.fields) > 0:
		b = r.appendFields(b, l.fields)
	default:
		b = r.appendSummary(b, withFile)
	}
	return append(b, '\n')
}

// likelyMeant has our names for the fields that other tools name differently.
var likelyMeant = map[string]string{
	"status": "http:status", "method": "http:method", "url": "uri", "timestamp": "date", "filename": "file",
	"digest": "WARC-Payload-Digest", "size": "content_length",
}

func (l *lister) reportUnseen() {
	for _, name := range l.fields {
		if !l.listed || l.seen[name] == nil || l.seen[name].Load() {
			continue
		}
		l.report.printf("warning: no listed record has the field %q", name)
		lower := strings.ToLower(name)
		switch {
		case likelyMeant[lower] != "":
			l.report.hint("did you mean " + likelyMeant[lower] + "?")
		case isOwnField(lower):
			l.report.hint("did you mean " + lower + "?")
		case !strings.HasPrefix(lower, "warc-"):
			l.report.hint(`an HTTP field is written http:NAME; "warc ls --help" names the others`)
		}
	}
}
