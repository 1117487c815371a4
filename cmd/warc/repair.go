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
		Long: `Write a valid archive of every record that can be saved, and list each header
that was mended and each byte range that was lost. No block and no digest is changed.

It exits 1 if anything was lost, and still writes OUT.`,
		Example: `  warc repair broken.warc.gz -o saved.warc.gz`,
		PreRunE: func(*cobra.Command, []string) error { return o.choose() },
	}
	o.addFlags(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "list the changes as JSON Lines")
	return a.reading(cmd, func(ctx context.Context, src *source.Source) error {
		collectOften()
		mended, lost := 0, 0
		result, err := o.Repair(ctx, src, o.path, func(c convert.Change) {
			text := fmt.Sprintf("%s: offset %d: mended: %s", c.File, c.Offset, c.Message)
			switch {
			case !c.Lost:
				mended++
			case c.End > c.Offset:
				text, lost = fmt.Sprintf("%s: bytes %d to %d: lost: %s", c.File, c.Offset, c.End, c.Message), lost+1
			default:
				text, lost = fmt.Sprintf("%s: offset %d: lost: %s", c.File, c.Offset, c.Message), lost+1
			}
			if asJSON {
				a.printJSON(c)
			} else {
				a.println(text)
			}
		})
		if err == nil {
			a.report.printf("%s: %s saved, %s mended, %s lost", o.path, plural(result.Records, "record"), plural(mended, "fault"), plural(lost, "range"))
			a.report.failed = lost > 0
		}
		return err
	})
}
