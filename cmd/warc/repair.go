package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/source"
)

func (a *app) repair() *cobra.Command {
	var o output
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "repair -o OUT [flags] FILE...",
		Short: "Save what can be saved of damaged archives",
		Long: `Write a valid WARC of every record that can be saved from WARC or ARC files, and list
each fault that was mended and all that was lost. No byte of a block is changed.
Of a cut record the start is saved, marked WARC-Truncated.

It exits 1 if anything was lost, and still writes OUT.`,
		Example: `  warc repair broken.warc.gz -o saved.warc.gz`,
		PreRunE: func(*cobra.Command, []string) error {
			if endsIn(o.path, ".wacz") {
				return usageError(`repair writes WARC; "warc convert" makes a .wacz of that`)
			}
			return o.choose("OUT must end in .warc, .warc.gz or .warc.zst")
		},
	}
	o.addFlags(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "list the changes as JSON Lines")
	return a.reading(cmd, func(ctx context.Context, src *source.Source) error {
		mended, lost := 0, 0
		result, err := o.Repair(ctx, src, o.path, func(c convert.Change) {
			if c.Lost {
				lost++
			} else {
				mended++
			}
			if asJSON {
				a.printJSON(c)
			} else {
				a.println(describeChange(c))
			}
		})
		if err != nil {
			return err
		}
		a.report.printf("%s: %s saved, %s mended, %s lost",
			o.path, plural(result.Records, "record"), plural(mended, "fault"), plural(lost, "range"))
		a.report.failed = lost > 0
		return nil
	})
}

func describeChange(c convert.Change) string {
	switch {
	case !c.Lost:
		return fmt.Sprintf("%s: offset %d: mended: %s", c.File, c.Offset, c.Message)
	case c.End > c.Offset:
		return fmt.Sprintf("%s: bytes %d to %d: lost: %s", c.File, c.Offset, c.End, c.Message)
	}
	return fmt.Sprintf("%s: offset %d: lost: %s", c.File, c.Offset, c.Message)
}
