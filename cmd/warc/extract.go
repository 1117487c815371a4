package main

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc/extract"
	"github.com/go-filesystems/warc/source"
)

func (a *app) extract() *cobra.Command {
	var o extract.Options
	var dir string
	cmd := &cobra.Command{
		Use:   "extract -o DIR [flags] FILE...",
		Short: "Write decoded payloads as a host/path tree",
		Long: `Write the decoded payload of each capture under DIR, as host/path.

No capture replaces another: a second one gets a name such as page~2.html.
` + extract.Manifest + ` in DIR maps each file to its URL, date and record.`,
		Example: `  warc extract crawl.warc.gz -o site
  warc extract --mime 'image/*' --status 200 crawl.warc.gz -o images`,
	}
	cmd.Flags().StringVarP(&dir, "output", "o", "", "write under `DIR`")
	cmd.Flags().BoolVar(&o.Force, "force", false, "replace the files of an earlier extraction")
	_ = cmd.MarkFlagRequired("output")
	a.decodingFlag(cmd)
	return a.selecting(cmd, func(ctx context.Context, src *source.Source) error {
		o.Collection, o.OnIncomplete = a.input.outcome.Collection(), a.report.problem
		files, err := o.To(ctx, src, dir)
		if err == nil {
			a.report.printf("%s written; %s lists them", plural(files, "file"), filepath.Join(dir, extract.Manifest))
		}
		return err
	})
}
