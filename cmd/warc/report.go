package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/schollz/progressbar/v3"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/source"
)

// A reporter writes all that goes to standard error.
type reporter struct {
	out        *bufio.Writer // flushed first, so that a terminal shows things in order
	failed     bool
	deviations []*deviation
	hints      map[string]bool
	bar        *progressbar.ProgressBar

	wantsWhole      bool // documents were asked for by their URLs
	incomplete      int
	firstIncomplete *source.Error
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
	text := err.Error()
	if at, ok := err.(*warc.Error); ok {
		text = at.Reason()
	}
	r.printf("%s", strings.ReplaceAll(text, "\n", "; ")) // as errors.Join writes them
	r.hint(hintFor(err))
}

// problem reports what a job goes on after. An incomplete document is
// a failure only if it was asked for, since any large crawl has some.
func (r *reporter) problem(e *source.Error) {
	if !errors.Is(e, capture.ErrIncomplete) || r.wantsWhole {
		r.fail(e)
		return
	}
	if r.incomplete == 0 {
		r.firstIncomplete = e
	}
	r.incomplete++
}

// scanning is told of an index that is read whole, because its order is not known.
func (r *reporter) scanning(index *source.File, size int64) {
	const large, largeIfRemote = 256 << 20, 8 << 20
	if size >= large || index.IsRemote() && (size < 0 || size >= largeIfRemote) {
		r.hint("all of the index is read; --index-sorted searches one that is sorted, " +
			`and "warc index --format zipnum" makes one that needs no flag`)
	}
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
		r.printf("warning: %s (%s), first in %s at offset %d: %v",
			d.first.Deviation, plural(d.count, "time"), d.file, d.first.Offset, d.first.Err)
	}
	if r.incomplete > 0 {
		r.printf("warning: %s, first in %v", plural(r.incomplete, "incomplete document"), r.firstIncomplete)
	}
}

func plural[T int | int64](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprint(n, " ", noun, "s")
}
