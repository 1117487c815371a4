package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc/check"
	"github.com/go-filesystems/warc/source"
)

func (a *app) check() *cobra.Command {
	var asJSON, strict bool
	cmd := &cobra.Command{
		Use:   "check [flags] FILE...",
		Short: "Validate archives",
		Long: `Check framing, checksums, digests, fields, references and HTTP headers.

Errors exit 1. What major crawlers write on purpose is a warning at most.`,
		Example: `  warc check crawl.warc.gz
  warc check --json crawls/ | jq 'select(.severity == "error")'`,
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print findings as JSON Lines, and summaries on standard error")
	cmd.Flags().BoolVar(&strict, "strict", false, "make warnings fail too")
	return a.reading(cmd, func(ctx context.Context, src *source.Source) error {
		for _, f := range src.Files {
			s, err := check.File(ctx, src, f, func(f check.Finding) {
				if asJSON {
					a.printJSON(f)
					return
				}
				text := fmt.Sprintf("%s: offset %d: %s: %s [%s]", f.File, f.Offset, f.Severity, f.Message, f.Rule)
				if f.RecordID != "" {
					text += " in " + f.RecordID
				}
				a.println(text)
			})
			if err != nil {
				return err
			}
			summary := fmt.Sprintf("%s: %s, %s verified, %s, %s", s.File,
				plural(s.Records, "record"), plural(s.Digests, "digest"), plural(s.Errors, "error"), plural(s.Warnings, "warning"))
			if asJSON {
				a.report.line(summary)
			} else {
				a.println(summary)
			}
			a.report.failed = a.report.failed || s.Errors > 0 || strict && s.Warnings > 0
		}
		return nil
	})
}
