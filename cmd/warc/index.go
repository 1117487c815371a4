package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/internal/safefile"
	"github.com/go-filesystems/warc/source"
)

func (a *app) index() *cobra.Command {
	var o cdx.Options
	var path string
	var force bool
	formats := []string{string(cdx.CDXJ), string(cdx.CDX11), string(cdx.Domain)}
	cmd := &cobra.Command{
		Use:   "index [flags] FILE...",
		Short: "Write a CDXJ, CDX or per-domain index",
		Long: `Write a sorted index, as pywb reads it. Indexes among the inputs are merged in.

File names in it are base names, or relative to --base.`,
		Example: `  warc index crawl.warc.gz -o crawl.cdxj
  warc index --base crawls crawls/ -o crawls/all.cdxj
  warc index old.cdxj new.warc.gz -o all.cdxj`,
		PreRunE: func(*cobra.Command, []string) error {
			if !slices.Contains(formats, string(o.Format)) {
				return usageError("--format is cdxj, cdx11 or domain")
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to `OUT` instead of standard output")
	cmd.Flags().BoolVar(&force, "force", false, "overwrite OUT")
	cmd.Flags().StringVar((*string)(&o.Format), "format", formats[0], "cdxj, cdx11 or domain")
	cmd.Flags().BoolVar(&o.Post, "post", false, "add the method and body of POST and PUT requests to the keys")
	completeWith(cmd, "format", formats...)
	return a.selecting(cmd, func(ctx context.Context, src *source.Source) error {
		o.Base = a.input.Base
		if path == "" || path == "-" {
			return o.Write(ctx, src, a.out)
		}
		// An index may be merged into itself, but no archive is overwritten.
		if err := src.NotInput(path); err != nil && cdx.Detect(ctx, &source.File{Name: path}) == "" {
			return err
		}
		f, err := safefile.Create(path, force)
		if err != nil {
			return err
		}
		defer f.Discard()
		src.OnFailure = nil // an index that lacks a whole file must not look complete
		if err := o.Write(ctx, src, f); err != nil {
			return err
		}
		return f.Commit()
	})
}
