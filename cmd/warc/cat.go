package main

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/source"
)

func (a *app) cat() *cobra.Command {
	var headers, block, asJSON bool
	payload := &a.input.One
	cmd := &cobra.Command{
		Use:   "cat [--headers|--block|--payload|--json] [flags] FILE...",
		Short: "Print records, or a part of each",
		Long: `Print the selected records as plain WARC, or a part of each.

With --url, --payload gives one capture: the latest unless --at says otherwise.
For a revisit it gives the payload of the original.`,
		Example: `  warc cat --record 3 crawl.warc.gz
  warc cat --url example.org/logo.png --payload crawl.warc.gz >logo.png
  warc cat --index crawl.cdxj --url example.org --at 2019-06 --headers
  warc cat --json --mime text/html crawl.warc.gz | jq .uri`,
	}
	cmd.Flags().BoolVar(&headers, "headers", false, "print the WARC and HTTP headers")
	cmd.Flags().BoolVar(&block, "block", false, "print the block as it is stored")
	cmd.Flags().BoolVar(payload, "payload", false, "print the payload, fully decoded")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON line with the headers and the payload")
	cmd.MarkFlagsMutuallyExclusive("headers", "block", "payload", "json")
	a.decodingFlag(cmd)
	return a.selecting(cmd, func(ctx context.Context, src *source.Source) error {
		c := &catter{app: a, ctx: ctx, w: a.out}
		defer c.held.Reset()
		if a.terminal {
			s := &screen{w: a.out}
			defer func() { _ = s.Close() }() // a.out keeps the error
			c.w, src.OnProgress = s, nil
		}
		print := c.record
		c.writer = warc.NewWriter(c.w)
		switch {
		case headers:
			print = c.headers
		case block:
			print = func(rec *source.Record) error { return c.pass(rec, rec) }
		case asJSON:
			print = c.json
		case *payload:
			print, c.originals = c.payload, source.Originals{Source: src, More: a.input.outcome.More(ctx)}
			defer c.originals.Close()
			if err := src.Spool(ctx); err != nil {
				return err
			}
		}
		return src.Each(ctx, func(rec *source.Record) error {
			err := print(rec)
			return cmp.Or(a.emit(rec, nil), err)
		})
	})
}

type catter struct {
	*app
	ctx       context.Context
	w         io.Writer
	writer    *warc.Writer
	originals source.Originals
	held      spool.Buffer
	line      []byte
	scratch   [32 << 10]byte
}

// small is the size up to which nothing of a record is printed before it has been verified.
const small = 1 << 20

func (c *catter) record(rec *source.Record) error {
	err := rec.CopyTo(c.writer)
	if damage := rec.Finish(); err != nil && damage != nil {
		c.writer = warc.NewWriter(c.w) // a large record is left cut, and the next ones still follow
		return damage
	}
	return err
}

// pass prints r, which is a part of rec.
func (c *catter) pass(rec *source.Record, r io.Reader) error {
	c.held.Reset()
	n, err := io.CopyBuffer(&c.held, io.LimitReader(r, small), c.scratch[:])
	if n < small {
		if damage := rec.Finish(); damage != nil {
			return damage
		}
	}
	if _, err := c.held.WriteTo(c.w); err != nil {
		return err
	}
	if n == small && err == nil {
		_, err = io.Copy(c.w, r)
	}
	return err
}

func (c *catter) headers(rec *source.Record) error {
	m, err := httpOf(rec)
	if err == nil {
		err = rec.Finish()
	}
	if err != nil {
		return err
	}
	head := rec.RawHeader()
	if rec.ARC {
		head = []byte(rec.Version + "\r\n")
		for _, f := range rec.Header {
			head = append(head, f.Name+": "+f.Value+"\r\n"...)
		}
		head = append(head, "\r\n"...)
	}
	_, err = io.WriteString(c.w, string(head)+m.Head)
	_, headErr := rec.HTTP()
	return cmp.Or(err, headErr)
}

func (c *catter) payload(rec *source.Record) error {
	in := &c.input
	askedFor := len(in.Types)+len(in.Records)+len(in.IDs) > 0 || len(in.offsets) > 0 && len(in.lengths) == 0
	if !rec.HasPayload() && !askedFor {
		return nil
	}
	if rec.Type() == warc.TypeRevisit {
		collectOften()
	}
	return c.originals.Holder(c.ctx, rec, func(holder *source.Record) error {
		m, err := holder.HTTP()
		if err != nil {
			return err
		}
		payload, err := m.Decoded()
		if err != nil {
			return err
		}
		return c.pass(holder, payload)
	})
}
