package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc/diff"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/selection"
	"github.com/go-filesystems/warc/source"
)

// A differ is one run of diff. OLD is the input of the job, and NEW is opened beside it.
type differ struct {
	*app
	byRecord, asJSON bool

	newName        string
	unreadable     bool // a file could not be read
	excusesMissing bool // if OLD lacks something that the selection asked for, that is a change and no failure
}

func (a *app) diff() *cobra.Command {
	d := &differ{app: a}
	cmd := &cobra.Command{
		Use:   "diff [--records] [--json] [flags] OLD NEW",
		Short: "List what differs between two collections",
		Long: `List the URLs that were added, removed or changed from OLD to NEW, each of which is
an archive, a folder or an index. The captures that stand for a URL are compared by
status and decoded payload, so another coding, or a revisit, is no change.

--records compares every record by ID, header and block, whatever the compression
or the split into files. That proves that a conversion lost nothing.

Exit status: 0 if nothing differs, 1 if something does, 2 for any trouble.`,
		Example: `  warc diff crawl.warc.gz crawls/
  warc diff --records crawl.warc crawl.warc.gz
  warc diff --records --domain example.com --invert crawl.warc crawls/`,
	}
	cmd.Flags().BoolVar(&d.byRecord, "records", false, "compare records by their IDs, in place of URLs")
	cmd.Flags().BoolVar(&d.asJSON, "json", false, "print a JSON line for each change")
	a.decodingFlag(cmd)
	readOld := a.selecting(cmd, d.run).RunE
	for _, name := range []string{"index", "files-from"} {
		_ = cmd.Flags().MarkHidden(name) // The flag exists.
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.answers = true
		oldFiles, err := d.setUp(cmd.Context(), args)
		if err != nil {
			return err
		}
		err = readOld(cmd, oldFiles)
		if d.excusesMissing && errors.Is(err, selection.ErrNotFound) {
			return nil
		}
		return err
	}
	return cmd
}

// setUp makes OLD the input, and returns its name unless it is an index.
func (d *differ) setUp(ctx context.Context, args []string) (oldFiles []string, _ error) {
	in := &d.input
	switch {
	case len(in.Indexes)+len(in.lists) > 0:
		return nil, usageError("diff takes no --index or --files-from; OLD and NEW may themselves be indexes")
	case len(args) != 2:
		return nil, usageError("diff takes two names, OLD and NEW; a folder stands for many files")
	case args[0] == "-" && args[1] == "-":
		return nil, usageError("only one of OLD and NEW can be standard input")
	case slices.ContainsFunc(in.URLsFrom, isPipe):
		return nil, usageError("diff reads the list of --urls-from for each side, so it must be a file")
	}
	in.Captures = d.byRecord // A selection then means what it does to convert.
	d.newName = args[1]
	oldFiles, in.Indexes = d.filesOrIndexes(ctx, args[0])
	return oldFiles, nil
}

func isPipe(name string) bool {
	info, err := os.Stat(name)
	return name == "-" || err == nil && !info.Mode().IsRegular()
}

// filesOrIndexes returns name as one or the other. An index that is empty is known only by its name.
func (d *differ) filesOrIndexes(ctx context.Context, name string) (files, indexes []string) {
	isIndex := endsIn(name, ".cdxj", ".cdx")
	if !isIndex && !source.NamedLikeArchive(name) && !isPipe(name) {
		isIndex = cdx.Detect(ctx, d.resolver().File(name)) != ""
	}
	if isIndex {
		return nil, []string{name}
	}
	return []string{name}, nil
}

func (d *differ) run(ctx context.Context, before *source.Source) error {
	s := d.input.Selection
	var files []string
	files, s.Indexes = d.filesOrIndexes(ctx, d.newName)
	after, outcome, err := d.open(ctx, files, s)
	if err != nil {
		return err
	}
	defer after.Close()
	defer outcome.Close()
	before.OnProgress = d.report.progress(slices.Concat(before.Files, after.Files))
	after.OnProgress = before.OnProgress
	before.OnFailure, after.OnFailure = d.onFailure, d.onFailure

	if d.byRecord {
		err = diff.Records(ctx, before, after, d.print)
	} else {
		err = diff.URLs(ctx, d.input.outcome.Collection(), outcome.Collection(), d.print)
	}
	if err != nil {
		return err
	}
	d.excusesMissing = d.answer == 1 || outcome.Missing() == nil
	return nil
}

func (d *differ) onFailure(e *source.Error) {
	d.unreadable = d.unreadable || e.Kind == source.Failure
	d.report.problem(e)
}

func (d *differ) print(c diff.Change) error {
	if d.unreadable {
		return errors.New("no changes are listed, since they would include all of a file that could not be read")
	}
	d.answer = 1
	if d.asJSON {
		return d.emitLine(d.appendJSON(nil, c))
	}
	columns := []string{string(c.Kind), c.URI}
	if d.byRecord {
		rec := cmp.Or(c.New, c.Old)
		columns = append(columns, rec.Type, rec.ID)
	}
	for i, column := range columns {
		columns[i] = printable(cmp.Or(column, "-"))
	}
	return d.emitLine([]byte(strings.Join(columns, "\t")))
}

func (d *differ) appendJSON(b []byte, c diff.Change) []byte {
	b = appendJSONString(append(b, `{"change":`...), string(c.Kind))
	if c.URI == "" {
		b = append(b, `,"uri":null`...)
	}
	b = appendMember(b, "uri", c.URI)
	header, body := "status", "payload"
	if d.byRecord {
		header, body = "header", "block"
		rec := cmp.Or(c.New, c.Old)
		b = appendMember(b, "type", rec.Type)
		b = appendMember(b, "id", rec.ID)
	}
	var parts []string
	if c.HeaderDiffers {
		parts = append(parts, header)
	}
	if c.BodyDiffers {
		parts = append(parts, body)
	}
	if parts != nil {
		b = appendJSON(appendKey(b, "differs"), parts)
	}
	b = appendCompared(b, "old", c.Old)
	b = appendCompared(b, "new", c.New)
	return append(b, '}')
}

// appendCompared adds an object that tells which record was compared on one side, if one was.
func appendCompared(b []byte, key string, rec *diff.Record) []byte {
	if rec == nil {
		return b
	}
	b = append(appendKey(b, key), `{"file":`...)
	b = appendJSONString(b, rec.File.String())
	if rec.Skip == 0 {
		b = strconv.AppendInt(appendKey(b, "offset"), rec.Offset, 10)
	}
	b = appendMember(b, "id", rec.ID)
	b = appendMember(b, "date", rec.Date)
	b = appendMember(b, "status", rec.Status)
	return append(b, '}')
}
