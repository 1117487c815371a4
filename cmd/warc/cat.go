package main

import (
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/source"
)

func (a *app) cat() *cobra.Command {
	var headers, block, asText, asJSON bool
	payload := &a.input.One
	cmd := &cobra.Command{
		Use:   "cat [--headers|--block|--payload|--text] [--json] [flags] FILE...",
		Short: "Print records, or a part of each",
		Long: `Print the selected records as plain WARC, or a part of each.

With --url, --payload and --text give one capture: the latest unless --at says
otherwise. For a revisit they give the payload of the original.`,
		Example: `  warc cat --record 3 crawl.warc.gz
  warc cat --url example.org/logo.png --payload crawl.warc.gz >logo.png
  warc cat --index crawl.cdxj --url example.org --at 2019-06 --headers
  warc cat --text --json crawl.warc.gz >text.jsonl
  warc cat --json --mime text/html crawl.warc.gz | jq .uri`,
		PreRun: func(*cobra.Command, []string) { a.input.One = a.input.One || asText },
	}
	cmd.Flags().BoolVar(&headers, "headers", false, "print the WARC and HTTP headers")
	cmd.Flags().BoolVar(&block, "block", false, "print the block as it is stored")
	cmd.Flags().BoolVar(payload, "payload", false, "print the payload, fully decoded")
	cmd.Flags().BoolVar(&asText, "text", false, "print the visible text of pages, and other text, as UTF-8")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON line with the headers, and the payload or the text")
	cmd.MarkFlagsMutuallyExclusive("headers", "block", "payload", "text")
	cmd.MarkFlagsMutuallyExclusive("headers", "block", "payload", "json")
	a.decodingFlag(cmd)
	return a.selecting(cmd, func(ctx context.Context, src *source.Source) error {
		c := &catter{app: a, ctx: ctx, w: a.out, collection: a.input.outcome.Collection()}
		if a.terminal {
			s := &screen{w: a.out}
			defer func() { _ = s.Close() }() // a.out keeps the error
			c.w, src.OnProgress = s, nil
		}
		prepare := c.record
		switch {
		case headers:
			prepare = c.headers
		case block:
			prepare = c.block
		case asText:
			prepare = (&textCatter{catter: c, asJSON: asJSON}).prepare
			src.Spool()
		case asJSON:
			prepare = c.json
			src.Spool()
		case *payload:
			prepare = c.payload
			src.Spool()
		}
		return source.Map(ctx, src, prepare, c.print)
	})
}

type catter struct {
	*app
	ctx        context.Context
	w          io.Writer
	collection *capture.Collection
}

// A printout is what a worker has made of a record.
type printout struct {
	text    []byte
	stream  func(io.Writer) error // for what is not in text
	problem error                 // to report once the rest is printed
}

func (c *catter) print(p printout) error {
	if _, err := c.w.Write(p.text); err != nil {
		return err
	}
	if p.stream != nil {
		if err := p.stream(c.w); err != nil {
			return err
		}
	}
	if err := c.emit(nil); err != nil {
		return err
	}
	return p.problem
}

func (c *catter) record(rec *source.Record) (printout, error) {
	return printout{stream: rec.WriteWARC}, nil
}

func (c *catter) block(rec *source.Record) (printout, error) {
	return printout{stream: func(w io.Writer) error {
		_, err := rec.WriteTo(w)
		return err
	}}, nil
}

func (c *catter) headers(rec *source.Record) (printout, error) {
	m, headErr := rec.HTTP()
	if err := rec.Finish(); err != nil {
		return printout{}, err
	}
	head := rec.RawHeader()
	if rec.ARC {
		head = []byte(rec.Version + "\r\n")
		for _, f := range rec.Header {
			head = append(head, f.Name+": "+f.Value+"\r\n"...)
		}
		head = append(head, "\r\n"...)
	}
	if headErr != nil {
		return printout{text: head, problem: headErr}, nil //nolint:nilerr // it is reported after the header
	}
	return printout{text: slices.Concat(head, []byte(m.Head))}, nil
}

// asksForRecords reports whether the selection picks records by more than what they are about.
func (in *input) asksForRecords() bool {
	return len(in.Types)+len(in.Records)+len(in.IDs) > 0 || len(in.offsets) > 0 && len(in.lengths) == 0
}

func (c *catter) payload(rec *source.Record) (printout, error) {
	if !rec.HasPayload() && !c.input.asksForRecords() {
		return printout{}, nil
	}
	d, err := c.collection.Document(c.ctx, rec)
	if err != nil {
		return printout{}, err
	}
	defer d.Close()
	payload, err := d.Bytes()
	if err != httpmsg.ErrMustStream {
		return printout{text: payload, problem: err}, nil
	}
	return printout{stream: func(w io.Writer) error {
		defer d.Close()
		body, err := d.Body()
		if err != nil {
			return err
		}
		_, err = body.WriteTo(w)
		return err
	}}, nil
}
