package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc/source"
)

var jsonFields = []string{"file", "ordinal", "offset", "length", "type", "id", "date", "uri", "content_length"}

func (a *app) ls() *cobra.Command {
	var asJSON bool
	var fields []string
	cmd := &cobra.Command{
		Use:   "ls [flags] FILE...",
		Short: "List records",
		Long: `List records, one on each line: ordinal, offset, block size, date, type and URI.

--fields takes ` + strings.Join(jsonFields, ", ") + `, mime,
any WARC field, http:status, http:method, and any HTTP field as http:NAME.`,
		Example: `  warc ls crawl.warc.gz
  warc ls --status 4xx --fields http:status,uri crawl.warc.gz
  warc ls --json --domain example.org crawls/`,
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON Lines")
	cmd.Flags().StringSliceVar(&fields, "fields", nil, "print these `fields`, separated by tabs")
	return a.selecting(cmd, func(ctx context.Context, src *source.Source) error {
		if a.terminal {
			src.OnProgress = nil // the lines show it
		}
		if asJSON && len(fields) == 0 {
			fields = jsonFields
		}
		var line []byte
		return src.Each(ctx, func(rec *source.Record) error {
			r, err := newRow(rec, fields)
			if err == nil {
				err = rec.Finish()
			}
			switch {
			case err != nil:
				return err
			case asJSON:
				line = append(r.appendJSON(line[:0], fields), '}')
			case len(fields) > 0:
				line = r.appendFields(line[:0], fields)
			default:
				line = r.appendSummary(line[:0], len(src.Files) > 1)
			}
			return a.emit(append(line, '\n'))
		})
	})
}
