package main

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/go-filesystems/warc/ext/selection"
	"github.com/go-filesystems/warc/source"
)

// input holds the flags that say what to read.
type input struct {
	lists      []string
	strict     bool
	workers    int
	retries    retries
	maxDecoded byteSize
	selection.Selection
	offsets, lengths []int64

	looksUp bool // the job searches the indexes itself, so they need not be read for it
	outcome *selection.Outcome
}

// A job is the body of a command that reads archives.
type job func(ctx context.Context, src *source.Source) error

// reading completes a command that runs a job on its FILE arguments.
func (a *app) reading(cmd *cobra.Command, do job) *cobra.Command {
	in, flags := &a.input, cmd.Flags()
	flags.SortFlags = false
	if flags.Lookup("strict") == nil && cmd.Name() != "repair" {
		a.strictFlag(cmd)
	}
	flags.StringArrayVar(&in.lists, "files-from", nil, "also read the files named in `LIST`, plain or gzip")
	flags.StringVar(&in.Base, "base", "", "the `folder` or URL to which the names in a list or index are relative")
	flags.IntVar(&in.workers, "workers", 0, "use `N` cores (default all)")
	a.retriesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if name := emptyList(flags); name != "" {
			return usageError("--" + name + " cannot be empty")
		}
		if err := in.validate(args); err != nil {
			return err
		}
		a.started = true
		return a.runJob(cmd.Context(), args, do)
	}
	return cmd
}

// selecting is reading with the flags that select records.
func (a *app) selecting(cmd *cobra.Command, do job) *cobra.Command {
	in, flags := &a.input, cmd.Flags()
	flags.IntSliceVar(&in.Records, "record", nil, "select the record with ordinal `N`, from 0")
	flags.StringArrayVar(&in.IDs, "id", nil, "select by record `ID`")
	flags.StringSliceVar(&in.Types, "type", nil, "select by record `type`, such as response")
	flags.Int64SliceVar(&in.offsets, "offset", nil, "seek to the record stored at byte `N`")
	flags.Int64SliceVar(&in.lengths, "length", nil, "with --offset, select all records in `N` bytes")
	flags.StringArrayVar(&in.URLs, "url", nil, "select the captures of `URL`, by SURT key")
	flags.StringArrayVar(&in.URLsFrom, "urls-from", nil, "as --url, for each line of `LIST`")
	flags.StringVar(&in.At, "at", "", "with --url, keep the capture closest to `TIME`")
	flags.StringArrayVar(&in.Prefixes, "prefix", nil, "select what starts like `URL`; with a closing /, that folder")
	flags.StringSliceVar(&in.Domains, "domain", nil, "select a `host` and its subdomains")
	flags.StringArrayVar(&in.Matches, "match", nil, "select target URIs that match `REGEXP`")
	flags.StringSliceVar(&in.Statuses, "status", nil, "select by HTTP `status`, such as 200 or 2xx")
	flags.StringSliceVar(&in.MediaTypes, "mime", nil, "select by payload media `type`, such as 'image/*'")
	flags.StringSliceVar(&in.Digests, "digest", nil, "select by payload `digest`, in any spelling")
	flags.StringVar(&in.From, "from", "", "select from `DATE` on, such as 2019-06")
	flags.StringVar(&in.To, "to", "", "select up to and including `DATE`")
	flags.BoolVar(&in.Invert, "invert", false, "select the other records")
	flags.StringArrayVar(&in.Indexes, "index", nil, "seek to what a CDXJ, CDX, ZipNum or .idx `FILE` gives")
	flags.BoolVar(&in.Sorted, "index-sorted", false, "trust the index's order, and search it instead of reading it all")
	a.originalsFlag(cmd)
	flags.Lookup("offset").DefValue, flags.Lookup("length").DefValue = "", ""
	completeSelection(cmd)
	return a.reading(cmd, do)
}

func (a *app) originalsFlag(cmd *cobra.Command) {
	const usage = "also look for the originals of revisits in `PATH`: archives, or an index"
	cmd.Flags().StringArrayVar(&a.input.Originals, "originals", nil, usage)
}

func (a *app) strictFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.input.strict, "strict", false, "treat the common deviations from the standard as damage")
}

func (a *app) decodingFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&a.input.maxDecoded, "max-decoded", "the most that one payload may decode to (default 8GiB)")
}

// emptyList returns the name of a flag that was given no values. An unset shell variable must not select everything.
func emptyList(flags *pflag.FlagSet) (name string) {
	flags.Visit(func(f *pflag.Flag) {
		if list, ok := f.Value.(pflag.SliceValue); ok && len(list.GetSlice()) == 0 {
			name = f.Name
		}
	})
	return name
}

func (in *input) validate(args []string) error {
	switch {
	case len(args)+len(in.lists)+len(in.Indexes) == 0:
		return usageError("no FILE was given; - reads standard input")
	case len(in.lengths) > 0 && len(in.lengths) != len(in.offsets):
		return usageError("--length needs an --offset, and then every --offset needs one")
	case in.workers < 0 || slices.ContainsFunc(in.Records, func(n int) bool { return n < 0 }):
		return usageError("--workers and --record cannot be negative")
	}
	for i, offset := range in.offsets {
		r := source.Range{Offset: offset}
		if len(in.lengths) > 0 {
			r.Length = in.lengths[i]
		}
		if r.Offset < 0 || len(in.lengths) > 0 && r.Length <= 0 {
			return usageError("--offset cannot be negative, and --length must be positive")
		}
		in.Ranges = append(in.Ranges, r)
	}
	return in.Validate()
}

// A byteSize is a flag such as 1GB or 512MiB.
type byteSize int64

func (s *byteSize) Type() string   { return "size" }
func (s *byteSize) String() string { return strconv.FormatInt(int64(*s), 10) }

func (s *byteSize) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || byteSize(n) <= 0 || strings.Contains(text, ",") {
		return errors.New("not a size such as 500MB or 1GiB")
	}
	*s = byteSize(n)
	return nil
}
