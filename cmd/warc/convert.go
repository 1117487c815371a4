package main

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/ext/text"
	"github.com/go-filesystems/warc/source"
)

// A conversion is a run of the command convert.
type conversion struct {
	output
	app  *app
	args []string

	each, dedupe, undedupe bool
	format, dictionary     string
	toARC, toText          bool
}

func (a *app) convert() *cobra.Command {
	c := &conversion{app: a}
	cmd := &cobra.Command{
		Use:   "convert -o OUT [flags] FILE...",
		Short: "Recompress, filter, deduplicate, merge and split; ARC to WARC and back",
		Long: `Write the selected records of all inputs to OUT, in the format that its ending
names: .warc, .warc.gz, .warc.zst, .wacz or .arc. Headers and blocks are copied as they are.
With --each, OUT is a folder, and an input that nothing changes is copied byte for byte.

Unless --type or --record is given, the records of a capture stay together. A revisit
that is kept while its original is dropped becomes a full record.
An OUT that is .arc, or a folder without --each, gets back the exact ARC files that a WARC came from.`,
		Example: `  warc convert crawl.warc -o smaller.warc.gz
  warc convert --domain example.org crawls/ -o example.warc.gz
  warc convert --each --invert --domain example.org --report removed.jsonl crawls/ -o public/
  warc convert --each --dedupe --format warc.zst crawls/ -o small/
  warc convert --text crawl.warc.gz -o crawl.wet.gz
  warc convert --title "Our crawl" crawl.warc.gz -o site.wacz
  warc convert --max-size 1GB --verify old/ -o new.warc.gz
  warc convert new--0000.warc.gz -o restored/`,
		PreRunE: c.prepare,
	}
	c.addFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&c.each, "each", false, "write one output for each input, under its own name, into the folder OUT")
	flags.StringVar(&c.format, "format", "", "with --each, give the outputs this `ending`, such as warc.zst")
	flags.Var((*byteSize)(&c.MaxSize), "max-size", "split into numbered files of at most this size, such as 1GB")
	flags.BoolVar(&c.ByDomain, "by-domain", false, "group the records by domain, in numbered files with an .idx")
	flags.BoolVar(&c.dedupe, "dedupe", false, "turn repeated payloads into revisits")
	flags.BoolVar(&c.undedupe, "undedupe", false, "make every revisit a full record")
	flags.BoolVar(&c.toText, "text", false, "write the text of each HTML page, as WET")
	flags.StringVar(&c.wacz.Title, "title", "", "give a .wacz this `title`")
	flags.IntVar(&c.codecs.Level, "level", 0, "compress at level `N`: 1 to 9 for gzip, 1 to 22 for zstd")
	flags.StringVar(&c.dictionary, "dictionary", "",
		"compress zstd with a `FILE` from \"zstd --train\"; \"auto\" trains one")
	flags.StringVar(&c.Report, "report", "", "list every change, and each file's SHA-256, in `FILE` as JSON Lines")
	flags.BoolVar(&c.Verify, "verify", false, "read the output back, and prove that each ARC can be restored from it")
	flags.BoolVar(&c.ARC.KeepHeaders, "keep-http-headers", false,
		"keep the misleading HTTP headers of Common Crawl's ARCs")
	completeWith(cmd, "format", "warc", "warc.gz", "warc.zst", "wacz")
	return a.selecting(cmd, c.run)
}

// prepare turns the flags into options.
func (c *conversion) prepare(cmd *cobra.Command, args []string) error {
	c.args = args
	c.app.input.Captures = true
	c.ARC.Software, c.ARC.Command = "warc "+version(), c.describe()
	c.Recompress = cmd.Flags().Changed("level")
	c.format = strings.ToLower(strings.TrimPrefix(c.format, "."))
	if c.toText && c.each && c.format == "" {
		c.format = "warc.wet.gz"
	}
	c.toARC = !c.each && (endsIn(c.path, ".arc") || convert.IsFolder(c.path))
	if err := c.validate(); err != nil {
		return err
	}
	if c.dedupe {
		c.Revisits = convert.Dedupe
	} else if c.undedupe {
		c.Revisits = convert.Undedupe
	}
	if c.dictionary != "" {
		if err := c.useDictionary(c.dictionary); err != nil {
			return err
		}
	}
	switch {
	case c.format != "":
		return c.chooseFormat("."+c.format, "--format must be warc, warc.gz, warc.zst or wacz")
	case c.each:
		c.usePackages()               // for the inputs that are packages
		_, err := c.packerFor(".zst") // which has the most levels
		return err
	case c.toARC:
		return nil
	}
	return c.choose("OUT must end in .warc, .warc.gz, .warc.zst or .wacz")
}

func (c *conversion) validate() error {
	splits := c.MaxSize > 0 || c.ByDomain
	name := c.path // that tells the format
	if c.each {
		name = "." + c.format
	}
	keepsFormat := c.each && c.format == ""
	switch {
	case c.dedupe && c.undedupe:
		return usageError("--dedupe and --undedupe undo each other")
	case c.toText && (c.dedupe || c.undedupe || c.toARC):
		return usageError("--text writes a WET file, which has no revisits; for a folder, add --each")
	case endsIn(name, ".wacz") && (c.toText || c.ByDomain):
		return usageError("a .wacz holds captures with an index of its own, so it takes neither --text nor --by-domain")
	case c.wacz.Title != "" && (c.each || !endsIn(name, ".wacz")):
		return usageError("--title is for one OUT that ends in .wacz")
	case c.format != "" && !c.each:
		return usageError("--format is for --each; otherwise the ending of OUT names the format")
	case c.each && splits:
		return usageError("--each writes one file for each input, so it cannot split")
	case c.each && !convert.IsFolder(c.path) && (source.NamedLikeArchive(c.path) || endsIn(c.path, ".wacz")):
		return usageError("with --each, OUT is a folder, and --format names the format")
	case c.toARC && splits:
		return usageError("ARC files cannot be split; for numbered WARC files, OUT gives their prefix and ending")
	case c.toARC && (c.dedupe || c.undedupe):
		return usageError("ARC files have no revisits; --each writes an archive for each input into a folder")
	case c.dictionary != "" && !keepsFormat && !endsIn(name, ".zst"):
		return usageError("--dictionary is for an OUT that ends in .warc.zst")
	case c.dictionary == "auto" && c.toText:
		return usageError("--dictionary auto cannot learn from --text; convert the WET file in a second step")
	case c.Recompress && !keepsFormat && !endsIn(name, ".gz", ".zst", ".wacz"):
		return usageError("--level is for an OUT that is compressed")
	case c.Recompress && c.codecs.Level == 0:
		return usageError("--level starts at 1")
	case c.Report == "-":
		return usageError("--report needs the name of a file, which appears with the output")
	}
	return nil
}

// describe returns the command for a warcinfo, which others will read, so it has no folders and no credentials.
func (c *conversion) describe() string {
	words := []string{"warc convert"}
	if c.ARC.KeepHeaders {
		words = append(words, "--keep-http-headers")
	}
	if len(c.args) == 1 {
		words = append(words, source.Files(c.args[0])[0].Base())
	} else {
		words = append(words, "...")
	}
	return strings.Join(append(words, "-o", filepath.Base(c.path)), " ")
}

func (c *conversion) run(ctx context.Context, src *source.Source) error {
	c.Collection, c.Approve = c.app.input.outcome.Collection(), c.approve
	c.wacz.OnLeftOut = func(member *source.File) {
		c.app.report.printf("warning: %s is neither an archive nor a list of pages, and is left out", member)
	}
	if c.toText {
		c.Transform = text.WET(ctx, c.Collection, c.ARC.Software)
	}
	result, err := c.write(ctx, src)
	if err != nil {
		return err
	}
	c.summarise(result)
	return nil
}

func (c *conversion) write(ctx context.Context, src *source.Source) (convert.Result, error) {
	switch {
	case c.each:
		return c.Each(ctx, src, c.folder())
	case c.toARC:
		return c.ToARC(ctx, src, c.path)
	}
	return c.ToWARC(ctx, src, c.path)
}

func (c *conversion) approve() error {
	if c.app.report.failed && c.app.input.strict {
		return errors.New("with --strict, a flaw in an ARC file is an error")
	}
	return c.app.input.outcome.Missing()
}

// folder returns the settings of --each.
func (c *conversion) folder() convert.Folder {
	in := &c.app.input
	folder := convert.Folder{Path: c.path, Format: c.format, Packers: c.packerFor}
	folder.WantsWarcinfo = len(in.Types)+len(in.Records)+len(in.IDs) > 0 && !in.Invert
	if in.Base != "" {
		folder.Roots = append(folder.Roots, in.Base)
	}
	folder.Roots = append(folder.Roots, c.args...)
	for _, index := range in.Indexes {
		folder.Roots = append(folder.Roots, source.Dir(index))
	}
	return folder
}

// summarise tells what was not a plain copy.
func (c *conversion) summarise(r convert.Result) {
	report := &c.app.report
	for _, f := range r.Empty {
		report.printf("%s: nothing is left of it, so it has no output", f)
	}
	if c.each {
		report.printf("%s written: %d unchanged, %d rewritten",
			plural(len(r.Files), "file"), r.Unchanged, len(r.Files)-r.Unchanged)
	}
	if r.Dropped > 0 {
		report.printf("%s dropped; %s with the payload of a dropped one",
			plural(r.Dropped, "record"), plural(r.SharedPayloads, "kept capture"))
	}
	if r.MadeWhole > 0 || c.undedupe {
		report.printf("%s made whole", plural(r.MadeWhole, "revisit"))
	}
	if r.Orphans > 0 {
		report.printf("warning: %s kept whose original is not among the inputs", plural(r.Orphans, "revisit"))
	}
	if c.dedupe {
		report.printf("%s deduplicated, %s saved (%s)",
			plural(r.Deduplicated, "record"), plural(r.Saved, "byte"), humanize.SIWithDigits(float64(r.Saved), 1, "B"))
	}
	if r.Proved > 0 {
		report.printf("%s restored byte for byte, with the right SHA-256", plural(r.Proved, "ARC file"))
	}
	if r.SharedPayloads > 0 && c.app.input.Invert {
		report.hint("--digest takes a payload under every URL; --report lists the digests of what was dropped")
	}
}
