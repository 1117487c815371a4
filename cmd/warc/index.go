package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/source"
)

func (a *app) index() *cobra.Command {
	var o cdx.Options
	var path string
	formats := []string{string(cdx.CDXJ), string(cdx.CDX11), string(cdx.ZipNum), string(cdx.Domain)}
	cmd := &cobra.Command{
		Use:   "index [flags] FILE...",
		Short: "Write a CDXJ, CDX, ZipNum or per-domain index",
		Long: `Write a sorted index, as pywb reads it. Indexes among the inputs are merged in.

File names in it are base names, or relative to --base.
With --format zipnum, OUT is a folder, which gets cluster.idx and its shards.`,
		Example: `  warc index crawl.warc.gz -o crawl.cdxj
  warc index --base crawls crawls/ -o crawls/all.cdxj
  warc index old.cdxj new.warc.gz -o all.cdxj
  warc index --format zipnum crawls/ -o zipnum/`,
		PreRunE: func(*cobra.Command, []string) error {
			if !slices.Contains(formats, string(o.Format)) {
				return usageError("--format is cdxj, cdx11, zipnum or domain")
			}
			if o.Format == cdx.ZipNum && (path == "" || path == "-") {
				return usageError("--format zipnum writes several files, and needs -o DIR/")
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to `OUT` instead of standard output")
	cmd.Flags().BoolVar(&o.Force, "force", false, "overwrite OUT")
	cmd.Flags().StringVar((*string)(&o.Format), "format", formats[0], "cdxj, cdx11, zipnum or domain")
	cmd.Flags().BoolVar(&o.Post, "post", false, "add the method and body of requests such as POST to the keys")
	completeWith(cmd, "format", formats...)
	return a.selecting(cmd, func(ctx context.Context, src *source.Source) error {
		o.Base = a.input.Base
		if path == "" || path == "-" {
			return o.Write(ctx, src, a.out)
		}
		return o.WriteFile(ctx, src, path)
	})
}
