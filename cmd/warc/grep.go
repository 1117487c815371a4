package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp/syntax"
	"slices"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/text"
	"github.com/go-filesystems/warc/source"
)

// A grepper is one run of grep.
type grepper struct {
	*app
	options                  text.PatternOptions
	patterns                 []string
	inText, listOnly, asJSON bool
	colourWhen               string

	pattern  *text.Pattern
	coloured bool
	line     []byte // kept for its memory
}

func (a *app) grep() *cobra.Command {
	g := &grepper{app: a}
	cmd := &cobra.Command{
		Use:   "grep [-i] [-F] [-l] [--text] [--json] [flags] PATTERN FILE...",
		Short: "Find the documents that mention something",
		Long: `Print the URI, the date and the line, with tabs between them, for each line of a
payload that matches PATTERN. Payloads are decoded and read in their own charset,
and a revisit has the payload of its original.

PATTERN is a regular expression as in "grep -E" or Go: see https://pkg.go.dev/regexp/syntax.
Exit status: 0 if something matched, 1 if nothing did, 2 if not all could be searched.`,
		Example: `  warc grep home crawl.warc.gz
  warc grep -i --text 'new (home|house)' crawls/
  warc grep -l -F -e about -e contact --domain example.org crawl.warc.gz`,
	}
	flags := cmd.Flags()
	flags.BoolVarP(&g.options.IgnoreCase, "ignore-case", "i", false, "match upper and lower case alike")
	flags.BoolVarP(&g.options.Fixed, "fixed-strings", "F", false, "take patterns as plain strings")
	flags.BoolP("extended-regexp", "E", false, "take patterns as regular expressions (the default)")
	flags.StringArrayVarP(&g.patterns, "regexp", "e", nil, "search for `PATTERN`, and for any other that -e gives")
	flags.BoolVarP(&g.listOnly, "list", "l", false, "print only the URI of each capture that matches")
	flags.BoolVar(&g.inText, "text", false, `search only what "warc cat --text" prints`)
	flags.BoolVar(&g.asJSON, "json", false, "print a JSON line for each match")
	flags.StringVar(&g.colourWhen, "color", "auto", "`when` to colour matches: always, never, or auto for a terminal")
	cmd.MarkFlagsMutuallyExclusive("fixed-strings", "extended-regexp")
	completeWith(cmd, "color", colourChoices...)
	a.decodingFlag(cmd)
	readFiles := a.selecting(cmd, g.run).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.answers, a.answer = true, 1
		files, err := g.setUp(args)
		if err != nil {
			return err
		}
		return readFiles(cmd, files)
	}
	return cmd
}

var colourChoices = []string{"always", "never", "auto"}

// setUp compiles the patterns, and returns the arguments that name files.
func (g *grepper) setUp(args []string) (files []string, err error) {
	if len(g.patterns) == 0 && len(args) == 0 {
		return nil, usageError("no PATTERN was given")
	}
	if len(g.patterns) == 0 {
		g.patterns, args = args[:1], args[1:]
	}
	if !slices.Contains(colourChoices, g.colourWhen) {
		return nil, usageError("--color must be always, never or auto")
	}
	showsColour := g.terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	g.coloured = g.colourWhen == "always" || g.colourWhen == "auto" && showsColour
	g.pattern, err = g.options.Compile(g.patterns...)
	if e, ok := errors.AsType[*syntax.Error](err); ok && e.Code != syntax.ErrInvalidUTF8 {
		err = fmt.Errorf("%w; -F searches for a plain string", err)
	}
	return args, err
}

func (g *grepper) run(ctx context.Context, src *source.Source) error {
	search := g.pattern.InBody
	if g.inText {
		search = g.pattern.InText
	}
	collection := g.input.outcome.Collection()
	work := func(rec *source.Record) (*text.Matches, error) {
		if !rec.HasPayload() && !g.input.asksForRecords() {
			return nil, nil
		}
		d, err := collection.Document(ctx, rec)
		if err != nil {
			return nil, err
		}
		defer d.Close()
		return search(d)
	}
	src.Spool()
	return source.Map(ctx, src, work, g.print)
}

// errPrinted ends the search of a document that gets only one line.
var errPrinted = errors.New("the document has been printed")

func (g *grepper) print(matches *text.Matches) error {
	if matches == nil {
		return nil
	}
	d := matches.Document
	defer d.Close()
	err := matches.Each(func(m text.Match) error {
		g.answer = 0
		if g.asJSON {
			g.line = g.appendJSON(g.line[:0], d, m)
		} else {
			g.line = g.appendColumns(g.line[:0], d, m)
		}
		if err := g.emitLine(g.line); err != nil {
			return err
		}
		if g.listOnly || m.Binary {
			return errPrinted
		}
		return nil
	})
	switch {
	case err == errPrinted:
		return nil
	case errors.Is(err, capture.ErrIncomplete) && isCutInCoding(d):
		g.report.fail(d.Record.Problem(err))
		return nil
	}
	return err
}

// isCutInCoding reports whether an incomplete document is one that cannot be decoded, as opposed
// to one of which the crawler knowingly kept a part, or all of whose stored bytes were searched.
func isCutInCoding(d *capture.Document) bool {
	return d.Header.Has("Content-Encoding") && !cmp.Or(d.Original, d.Record).Header.Has(warc.HeaderTruncated)
}

func (g *grepper) appendColumns(b []byte, d *capture.Document, m text.Match) []byte {
	r := row{Record: d.Record}
	if g.listOnly {
		return append(b, r.text("uri")...)
	}
	b = append(r.appendFields(b, []string{"uri", "date"}), '\t')
	if m.Binary {
		return append(b, "(the binary payload matches)"...)
	}
	if m.MoreBefore {
		b = append(b, "…"...)
	}
	b = g.appendLine(b, m)
	if m.MoreAfter {
		b = append(b, "…"...)
	}
	return b
}

// appendLine escapes the control characters of a line, but for its tabs, and colours its matches.
func (g *grepper) appendLine(b []byte, m text.Match) []byte {
	const boldRed, plain = "\x1b[1;31m", "\x1b[m"
	shown := func(start, end int) string { return escapeControls(string(m.Line[start:end]), "\t") }
	done := 0
	if g.coloured {
		for _, span := range g.pattern.Spans(m) {
			if start, end := span[0], span[1]; start < end {
				b = append(b, shown(done, start)+boldRed+shown(start, end)+plain...)
				done = end
			}
		}
	}
	return append(b, shown(done, len(m.Line))...)
}

func (g *grepper) appendJSON(b []byte, d *capture.Document, m text.Match) []byte {
	b = row{Record: d.Record}.appendJSON(b, []string{"uri", "date", "id", "file", "offset"})
	switch {
	case g.listOnly:
	case m.Binary:
		b = append(b, `,"binary":true`...)
	default:
		b = appendJSONString(appendKey(b, "line"), string(m.Line))
		b = appendJSONString(appendKey(b, "match"), string(m.Line[m.Start:m.End]))
		if m.MoreBefore || m.MoreAfter {
			b = append(b, `,"clipped":true`...)
		}
	}
	return append(appendOutcome(b, d, nil), '}')
}
