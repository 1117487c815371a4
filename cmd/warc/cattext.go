package main

import (
	"errors"
	"io"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/text"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/source"
)

// A textCatter is the catter of "cat --text".
type textCatter struct {
	*catter
	asJSON bool

	inLine bool // the last document did not end its last line

	// These are kept for their memory.
	line []byte
	held spool.Buffer
}

func (c *textCatter) prepare(rec *source.Record) (printout, error) {
	if !rec.HasPayload() && !c.input.asksForRecords() {
		return printout{}, nil
	}
	m, err := httpOf(rec) // before a streamed block is read
	if err != nil {
		return printout{}, err
	}
	d, err := c.collection.Document(c.ctx, rec)
	if err != nil {
		return printout{}, err
	}
	defer d.Close()
	r, err := text.Open(d)
	if errors.Is(err, text.ErrNotText) {
		return printout{}, nil
	}
	if err != nil {
		return printout{}, err
	}
	return printout{stream: func(w io.Writer) error {
		defer d.Close()
		if c.asJSON {
			return c.writeJSON(w, d, m, r)
		}
		return c.writeText(w, r)
	}}, nil
}

// writeText starts a document on a line of its own.
func (c *textCatter) writeText(w io.Writer, r *text.Reader) error {
	separator := ""
	if c.inLine {
		separator = "\n"
	}
	_, err := r.WriteTo(writerFunc(func(p []byte) (int, error) {
		if len(p) == 0 {
			return 0, nil
		}
		_, _ = io.WriteString(w, separator) // w keeps its error
		separator, c.inLine = "", p[len(p)-1] != '\n'
		return w.Write(p)
	}))
	return err
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// writeJSON reads all of the text first, since the keys before it tell whether it is whole.
func (c *textCatter) writeJSON(w io.Writer, d *capture.Document, m *httpmsg.Message, r *text.Reader) error {
	defer c.held.Reset()
	_, problem := r.WriteTo(&c.held)
	if problem != nil && !errors.Is(problem, httpmsg.ErrBody) {
		return problem
	}
	if err := d.Record.Finish(); err != nil {
		return err
	}
	c.line = appendOutcome(appendRecordKeys(c.line[:0], d.Record, m), d, problem)
	c.line = appendJSONString(appendKey(c.line, "title"), r.Title)
	c.line = append(appendKey(c.line, "text"), '"')
	write := func(piece []byte) error {
		c.line = appendEscaped(c.line, piece)
		_, err := w.Write(c.line)
		c.line = c.line[:0]
		return err
	}
	var err error
	if all, inMemory := c.held.Bytes(); inMemory {
		err = write(all)
	} else {
		err = eachText(c.held.Reader(), write)
	}
	if err != nil {
		return err
	}
	if _, err := io.WriteString(w, lineEnd); err != nil {
		return err
	}
	return problem
}
