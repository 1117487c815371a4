package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/selection"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/remote"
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

// errReported ends a command whose failure has been printed.
var errReported = errors.New("reported")

func (r *reporter) fail(err error) {
	if r.failed = true; err == errReported {
		return
	}
	text := strings.NewReplacer(" (Options.Lenient reads this)", "", ": unexpected EOF", ": the file is cut short").Replace(strings.TrimPrefix(err.Error(), "warc: "))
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

func hintFor(err error) string {
	at, _ := errors.AsType[*warc.Error](err)
	in, _ := errors.AsType[*source.Error](err)
	switch {
	case errors.Is(err, fs.ErrExist):
		return "--force overwrites it"
	case errors.Is(err, fs.ErrNotExist):
		return "check the name; those in a list or an index are relative to --base"
	case errors.Is(err, fs.ErrPermission):
		return "check the permissions of the file and its folder"
	case errors.Is(err, syscall.ENOSPC):
		return "free some space where the output goes, and in $TMPDIR"
	case errors.Is(err, source.ErrIsInput):
		return "choose another name for the output"
	case errors.Is(err, arc.ErrMissing):
		return "give every WARC file that the conversion wrote"
	case errors.Is(err, selection.ErrNotFound), errors.Is(err, convert.ErrEmpty):
		return `"warc ls" shows what is there`
	case errors.Is(err, cdx.ErrSharedMember):
		return `"warc convert FILE -o NEW.warc.gz" compresses each record on its own`
	case errors.Is(err, cdx.ErrSameName):
		return "--base DIR names the files by their paths under DIR"
	case errors.Is(err, convert.ErrSeveral):
		return "-o DIR/ restores each under its own name"
	case errors.Is(err, arc.ErrForeign):
		return `only the output of "warc convert FILE.arc.gz" can become ARC again`
	case errors.Is(err, source.ErrNoOriginal):
		return "add the archive that holds the original, or an --index that covers it"
	case errors.Is(err, httpmsg.ErrBody), errors.Is(err, httpmsg.ErrCoding):
		return `"warc cat --block" gives the bytes as they are stored`
	case errors.Is(err, remote.ErrNoRanges):
		return "download the file, or read it from its start"
	case at == nil:
	case at.Deviation != "":
		return `without --strict this is read; "warc repair" mends it`
	case in != nil && in.File.Ranges != nil:
		return `offsets are those that "warc ls" shows; an index may be out of date`
	case strings.Contains(at.Error(), "not a WARC file"):
		return "warc reads WARC and ARC files: plain, gzip or zstd"
	case strings.Contains(at.Error(), "block is followed by"):
		return `Content-Length may be wrong; "warc repair" saves the readable records`
	case errors.Is(err, warc.ErrSyntax), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, warc.ErrTooLarge):
		return `"warc repair" saves the readable records`
	}
	return ""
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

// progress returns a function that draws a bar once the work has taken a
// while, or nil if standard error is no terminal.
func (r *reporter) progress(files []*source.File) func(*source.File, int64) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	starts, total := map[*source.File]int64{}, int64(0)
	for _, f := range files {
		info, err := os.Stat(f.Name)
		if starts[f] = max(total, 0); err != nil || !info.Mode().IsRegular() || total < 0 {
			total = -1
		} else {
			total += info.Size()
		}
	}
	due := time.Now().Add(500 * time.Millisecond)
	return func(f *source.File, offset int64) {
		if r.bar == nil && time.Now().After(due) {
			r.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowBytes(true),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))
		}
		if r.bar != nil {
			_ = r.bar.Set64(starts[f] + offset)
		}
	}
}

func (r *reporter) endProgress() {
	if r.bar != nil {
		_ = r.bar.Clear()
		r.bar = nil
	}
}

// printable escapes what could steer a terminal or break a line.
func printable(text string) string { return escapeControls(text, "") }

func isControl(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func escapeControls(text, keep string) string {
	var b []byte
	copied := 0
	for i := 0; i < len(text); {
		if c := text[i]; c >= ' ' && c < 0x7f {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if (r == utf8.RuneError && size == 1 || isControl(r)) && !strings.ContainsRune(keep, r) {
			quoted := strconv.QuoteToASCII(text[i : i+size])
			b, copied = append(append(b, text[copied:i]...), quoted[1:len(quoted)-1]...), i+size
		}
		i += size
	}
	if b == nil {
		return text
	}
	return string(b) + text[copied:]
}

// A screen shows archive text on a terminal, with its control characters escaped.
type screen struct {
	w    io.Writer
	held []byte // a CR, or part of a character, that the next write may complete
}

func (s *screen) Write(p []byte) (int, error) {
	s.held = append(s.held, p...)
	n := completeText(s.held)
	if n > 0 && s.held[n-1] == '\r' {
		n--
	}
	return len(p), s.show(n)
}

func (s *screen) Close() error { return s.show(len(s.held)) }

func (s *screen) show(n int) error {
	_, err := io.WriteString(s.w, escapeControls(strings.ReplaceAll(string(s.held[:n]), "\r\n", "\n"), "\n\t"))
	s.held = append(s.held[:0], s.held[n:]...)
	return err
}

// completeText returns the length of b without a UTF-8 sequence that is cut off at its end.
func completeText(b []byte) int {
	for i := len(b) - 1; i >= max(len(b)-utf8.UTFMax+1, 0); i-- {
		if utf8.RuneStart(b[i]) && !utf8.FullRune(b[i:]) {
			return i
		}
	}
	return len(b)
}
