package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/go-filesystems/warc/remote"
)

// retries is the value of --retries. It holds the number of attempts, so that 0 is the default.
type retries struct{ attempts int }

func (r *retries) Type() string { return "int" }

func (r *retries) String() string {
	if r.attempts == 0 {
		return ""
	}
	return strconv.Itoa(r.attempts - 1)
}

func (r *retries) Set(text string) error {
	n, err := strconv.ParseUint(text, 10, 30)
	if err != nil {
		return errors.New("not a count such as 0 or 20")
	}
	r.attempts = int(n) + 1
	return nil
}

func (a *app) retriesFlag(cmd *cobra.Command) {
	cmd.Flags().Var(&a.input.retries, "retries", "repeat a failed request up to `N` times (default: for a few minutes)")
}

// remoteOptions returns the settings with which URLs are read.
func (a *app) remoteOptions() remote.Options {
	return remote.Options{Attempts: a.input.retries.attempts, OnWait: announceWait}
}

// announceWait says why nothing is happening. Any worker may call it, so it keeps clear of the reporter.
func announceWait(w remote.Wait) {
	overBar := ""
	if term.IsTerminal(int(os.Stderr.Fd())) {
		overBar = "\r"
	}
	fmt.Fprintf(os.Stderr, "%swarc: %s\n", overBar, printable(w.String()))
}
