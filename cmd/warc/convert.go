package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/ext/codecs"
	"github.com/go-filesystems/warc/source"
)

// output holds the flags that say what archive to write.
type output struct {
	convert.Options
	path, dictionary string
}

func (o *output) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&o.path, "output", "o", "", "write to `OUT`, whose ending names the format")
	cmd.Flags().BoolVar(&o.Force, "force", false, "overwrite OUT")
	_ = cmd.MarkFlagRequired("output")
}

func (o *output) endsIn(ending string) bool {
	return strings.HasSuffix(strings.ToLower(o.path), ending)
}

// choosePacker sets the compression that the ending of OUT names.
func (o *output) choosePacker() (err error) {
	switch {
	case o.endsIn(".warc.zst"):
		var dictionary []byte
		if o.dictionary != "" {
			dictionary, err = os.ReadFile(o.dictionary)
		}
		if err == nil {
			o.Packer, err = codecs.Zstd(dictionary)
		}
	case o.dictionary != "":
		return usageError("--dictionary is for an OUT that ends in .warc.zst")
	case o.endsIn(".warc.gz"), o.endsIn(".wet.gz"), o.endsIn(".wat.gz"):
		o.Packer = codecs.Gzip()
	case o.endsIn(".arc.gz"):
		return usageError("an ARC file is restored uncompressed, so OUT must end in .arc")
	case !o.endsIn(".warc"):
		return usageError("OUT must end in .warc, .warc.gz or .warc.zst")
	}
	return err
}

func (a *app) convert() *cobra.Command {
	var o output
	var toARC bool
	cmd := &cobra.Command{
		Use:   "convert -o OUT [flags] FILE...",
		Short: "Recompress, filter, merge and split; ARC to WARC and back",
		Long: `Write the selected records of all inputs to OUT, in the format that its ending
names: .warc, .warc.gz, .warc.zst or .arc. Headers and blocks are copied as they are.

Unless --type or --record is given, a request and its response stay together.
An OUT that is .arc or a folder gets back the exact ARC files that a WARC came from.`,
		Example: `  warc convert crawl.warc -o smaller.warc.gz
  warc convert --domain example.org crawls/ -o example.warc.gz
  warc convert --max-size 1GB --verify old/ -o new.warc.gz
  warc convert new--0000.warc.gz -o restored/`,
		PreRunE: func(_ *cobra.Command, args []string) error {
			o.ARC.Software, o.ARC.Command = "warc "+version(), describeCommand(&o, args)
			a.input.Captures = true
			if toARC = o.endsIn(".arc") || convert.IsFolder(o.path); toARC && (o.MaxSize > 0 || o.ByDomain) {
				return usageError("ARC files cannot be split; for numbered WARC files, OUT gives their prefix and ending")
			} else if toARC || o.path == "" {
				return nil
			}
			return o.choosePacker()
		},
	}
	o.addFlags(cmd)
	flags := cmd.Flags()
	flags.Var((*byteSize)(&o.MaxSize), "max-size", "split into numbered files of at most this size, such as 1GB")
	flags.BoolVar(&o.ByDomain, "by-domain", false, "group the records by domain, in numbered files with an .idx")
	flags.BoolVar(&o.Verify, "verify", false, "read the output back, and prove that each ARC can be restored from it")
	flags.BoolVar(&o.ARC.KeepHeaders, "keep-http-headers", false, "leave the misleading HTTP headers in Common Crawl's ARCs as they are")
	flags.StringVar(&o.dictionary, "dictionary", "", "compress a .warc.zst with `FILE`, from \"zstd --train\"")
	return a.selecting(cmd, func(ctx context.Context, src *source.Source) error {
		collectOften()
		o.Approve = func() error {
			if a.report.failed {
				return errors.New("with --strict, a flaw in an ARC file is an error")
			}
			return a.input.outcome.Missing()
		}
		write := o.ToWARC
		if toARC {
			write = o.ToARC
		}
		result, err := write(ctx, src, o.path)
		if err != nil {
			return err
		}
		if result.Orphans > 0 {
			a.report.printf("warning: the selection keeps %s whose original it drops", plural(result.Orphans, "revisit"))
		}
		if result.Proved > 0 {
			a.report.printf("%s restored byte for byte, with the right SHA-256", plural(result.Proved, "ARC file"))
		}
		return nil
	})
}

// describeCommand is for a warcinfo, which others will read, so it has no folders and no credentials.
func describeCommand(o *output, args []string) string {
	words := []string{"warc convert"}
	if o.ARC.KeepHeaders {
		words = append(words, "--keep-http-headers")
	}
	if len(args) == 1 {
		words = append(words, source.Files(args[0])[0].Base())
	} else {
		words = append(words, "...")
	}
	return strings.Join(append(words, "-o", filepath.Base(o.path)), " ")
}
