package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/ext/codecs"
	"github.com/go-filesystems/warc/ext/wacz"
	"github.com/go-filesystems/warc/source"
)

func (a *app) mount() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mount [flags] FILE DIR",
		Short: "Show an archive as a read-only folder",
		Long: `Show a WARC file, or those in a WACZ, as a read-only folder, through FUSE, until interrupted.

Each record is a file that holds its block. Its time is the record's date, and its
extended attributes are the WARC fields, such as user.WARC-Target-URI.`,
		Example: `  warc mount crawl.warc.gz /mnt/crawl`,
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			a.started = true
			return a.mountOn(cmd.Context(), a.resolver().File(args[0]), args[1])
		},
	}
	a.strictFlag(cmd)
	a.retriesFlag(cmd)
	return cmd
}

var errMountARC = errors.New(`an ARC file cannot be mounted; "warc convert" makes a WARC of it`)

func (a *app) mountOn(ctx context.Context, f *source.File, dir string) error {
	if errNoFUSE != nil {
		return errNoFUSE
	}
	archives, err := wacz.List(ctx, f)
	if err != nil {
		return err
	}
	if archives == nil {
		archives = []*source.File{f}
	}
	src := &source.Source{Files: archives}
	defer src.Close()
	src.Spool()
	if head, _ := f.Head(ctx, codecs.All()); arc.Starts(head) {
		return &source.Error{File: f, Err: errMountARC}
	}
	h, err := join(ctx, archives)
	if err != nil {
		return &source.Error{File: f, Err: err}
	}
	defer func() { _ = h.Close() }()
	fsys, err := a.openFS(f, h)
	if err != nil {
		return &source.Error{File: f, Err: err}
	}
	a.report.summarise()
	a.report.deviations = nil
	return serveFUSE(ctx, fsys, f.Base(), dir, func() { a.report.printf("mounted on %s; interrupt to unmount", dir) })
}

func (a *app) openFS(f *source.File, h *source.Handle) (*warc.FS, error) {
	size, err := h.Size()
	if err != nil {
		return nil, err
	}
	opts := a.options()
	opts.OnDeviation = func(e *warc.Error) { a.report.deviate(f, e) }
	opts.OnDamage = func(e *warc.Error) { a.report.fail(&source.Error{File: f, Kind: source.Damage, Err: e}) }
	fsys, err := opts.Open(h, size)
	if err == nil && a.report.failed && len(fsys.Names()) == 0 {
		return nil, errors.New("no record can be read")
	}
	return fsys, err
}
