package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc/check"
	"github.com/go-filesystems/warc/ext/wacz"
	"github.com/go-filesystems/warc/source"
)

// shownOnTerminal is how many findings of one rule a terminal gets.
const shownOnTerminal = 10

// A checkPrinter prints the outcome of a check.
type checkPrinter struct {
	*app
	asJSON, strict, summaryOnly bool

	counts map[string]int // findings by rule, on a terminal
}

// allRules returns every rule that the command applies.
func allRules() []check.Rule { return append(check.Rules(), wacz.Rules()...) }

func ruleNames() (names []string) {
	for _, rule := range allRules() {
		names = append(names, rule.Name)
	}
	return names
}

func (a *app) check() *cobra.Command {
	p := &checkPrinter{app: a, counts: map[string]int{}}
	options := check.Options{OnFinding: p.finding, OnSummary: p.summary}
	cmd := &cobra.Command{
		Use:   "check [flags] FILE...",
		Short: "Validate archives",
		Long: `Check framing, checksums, digests, fields, references and HTTP headers.

The files are judged as one collection, so a record may refer to one in another.
Of a WACZ, the manifest, hashes, sizes and index are checked too, but a signature is not verified.
Errors exit 1. What major crawlers write on purpose is a warning at most.
Each finding ends in the name of its rule.`,
		Example: `  warc check crawl.warc.gz
  warc check --summary --json crawls/ >receipt.jsonl
  warc check --strict --ignore http-length --originals crawls/ crawl.warc.gz
  warc check --json crawls/ | jq 'select(.severity == "error")'`,
		PreRunE: func(*cobra.Command, []string) error { return validateRules(options.Ignore) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&p.summaryOnly, "summary", false, "print only a line for each file, with its size and SHA-256")
	flags.StringSliceVar(&options.Ignore, "ignore", nil, "leave out the findings of `RULE`")
	flags.BoolVar(&p.asJSON, "json", false, "print JSON Lines; without --summary, the summaries go to standard error")
	flags.BoolVar(&p.strict, "strict", false, "make warnings fail too")
	a.originalsFlag(cmd)
	completeWith(cmd, "ignore", ruleNames()...)
	return a.reading(cmd, func(ctx context.Context, _ *source.Source) error {
		options.Hash = p.summaryOnly
		err := wacz.Check(ctx, a.input.outcome.Collection(), options)
		p.countUnshown()
		return err
	})
}

func validateRules(names []string) error {
	for _, name := range names {
		if !slices.Contains(ruleNames(), name) {
			return usageError(fmt.Sprintf("--ignore: there is no rule %q; a finding names its rule in brackets", name))
		}
	}
	return nil
}

func (p *checkPrinter) finding(f check.Finding) {
	switch {
	case p.summaryOnly:
		if f.Rule == "unreadable" { // its line has no hash, and would not say why
			p.report.printf("%s: %s", f.File, f.Message)
		}
		return
	case p.asJSON:
		p.printJSON(f)
		return
	case p.terminal:
		p.counts[f.Rule]++
		if p.counts[f.Rule] > shownOnTerminal {
			return
		}
	}
	text := fmt.Sprintf("%s: offset %d: %s: %s [%s]", f.File, f.Offset, f.Severity, f.Message, f.Rule)
	if f.RecordID != "" {
		text += " in " + f.RecordID
	}
	p.println(text)
}

// countUnshown says what a terminal was spared.
func (p *checkPrinter) countUnshown() {
	hint := ""
	for _, rule := range allRules() {
		if more := p.counts[rule.Name] - shownOnTerminal; more > 0 {
			p.println(fmt.Sprintf("... and %s [%s]", plural(more, "more "+string(rule.Severity)), rule.Name))
			hint = "a pipe or a file gets every finding, and --ignore RULE leaves a rule out"
		}
	}
	p.report.hint(hint)
}

func (p *checkPrinter) summary(_ *source.File, s check.Summary) {
	if s.Errors > 0 || p.strict && s.Warnings > 0 {
		p.report.failed = true
	}
	records := plural(s.Records, "record")
	verdict := plural(s.Errors, "error") + ", " + plural(s.Warnings, "warning")
	line := fmt.Sprintf("%s: %s, %s verified, %s", s.File, records, plural(s.Digests, "digest"), verdict)
	switch {
	case p.summaryOnly && p.asJSON:
		p.printJSON(s)
	case p.summaryOnly:
		p.println(fmt.Sprintf("%s: %s, %s, %s", s.File, sizeAndHash(s), records, verdict))
	case p.asJSON:
		p.report.line(line)
	default:
		p.println(line)
	}
}

func sizeAndHash(s check.Summary) string {
	if s.SHA256 == "" {
		return "size and SHA-256 unknown"
	}
	return plural(s.Size, "byte") + ", SHA-256 " + s.SHA256
}
