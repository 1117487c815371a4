package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/schollz/progressbar/v3"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/source"
)

// A reporter writes all that goes to standard error.
type reporter struct {
	out        *bufio.Writer // flushed first, so that a terminal shows things in order
	failed     bool
	deviations []*deviation
	hints      map[string]bool
	bar        *progressbar.ProgressBar
}

// A deviation stands for all those of its kind.
type deviation struct {
	file  *source.File
	first *warc.Error
	count int
}

func (r *reporter) printf(format string, args ...any) {
	r.line("warc: " + fmt.Sprintf(format, args...))
}

func (r *reporter) line(text string) {
	_ = r.out.Flush() // the error comes again at the end
	if r.bar != nil {
		_ = r.bar.Clear()
	}
	fmt.Fprintln(os.Stderr, printable(text))
}

func (r *reporter) hint(text string) {
	if r.hints == nil {
		r.hints = map[string]bool{"": true}
	}
	if !r.hints[text] {
		r.hints[text] = true
		r.line("hint: " + text)
	}
}

func (r *reporter) fail(err error) {
	r.failed = true
	cut := ": the file is cut short"
	if errors.Is(err, httpmsg.ErrBody) {
		cut = ": it is cut short"
	}
	text := strings.NewReplacer(" (Options.Lenient reads this)", "", ": unexpected EOF", cut).Replace(strings.TrimPrefix(err.Error(), "warc: "))
	if e, ok := errors.AsType[*source.Error](err); ok && e.File.Ranges != nil {
		if at, ok := errors.AsType[*warc.Error](err); ok { // after seeking, the ordinal is not known
			text = strings.Replace(text, fmt.Sprintf("record %d at", at.Ordinal), "record at", 1)
		}
	}
	if e, ok := errors.AsType[*warc.Error](err); ok && e.Recovered && e.Resume > e.Offset {
		text += fmt.Sprintf("; skipped to offset %d", e.Resume)
	}
	r.printf("%s", strings.ReplaceAll(text, "\n", "; "))
	r.hint(hintFor(err))
}

func (r *reporter) deviate(f *source.File, e *warc.Error) {
	for _, d := range r.deviations {
		if d.first.Deviation == e.Deviation {
			d.count++
			return
		}
	}
	r.deviations = append(r.deviations, &deviation{f, e, 1})
}

func (r *reporter) summarise() {
	for _, d := range r.deviations {
		r.printf("warning: %s (%s), first in %s at offset %d: %v", d.first.Deviation, plural(d.count, "time"), d.file, d.first.Offset, d.first.Err)
	}
}

func plural[T int | int64](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprint(n, " ", noun, "s")
}
