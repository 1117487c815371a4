package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/go-filesystems/warc/source"
)

// progress returns a function that draws a bar once the work has taken a
// while, or nil if standard error is no terminal.
func (r *reporter) progress(files []*source.File) func(*source.File, int64) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	starts, total := map[*source.File]int64{}, int64(0)
	for _, f := range files {
		starts[f] = max(total, 0)
		info, err := os.Stat(f.Name)
		switch {
		case total >= 0 && f.Size > 0:
			total += f.Size
		case total >= 0 && err == nil && info.Mode().IsRegular():
			total += info.Size()
		default:
			total = -1
		}
	}
	due := time.Now().Add(500 * time.Millisecond)
	return func(f *source.File, offset int64) {
		if r.bar == nil && time.Now().After(due) {
			r.bar = progressbar.NewOptions64(
				total,
				progressbar.OptionSetWriter(os.Stderr),
				progressbar.OptionShowBytes(true),
				progressbar.OptionThrottle(
					100*time.Millisecond,
				),
				progressbar.OptionClearOnFinish(),
				progressbar.OptionSetSpinnerChangeInterval(0),
			)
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
