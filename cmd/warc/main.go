// Command warc reads, searches, checks, changes, replays and records web archives.
//
// It holds only flags and printing. Each command is a file that turns its flags into a
// call of the library; job.go opens the inputs, and report.go writes standard error.
package main

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/go-filesystems/warc/ext/s3"
)

func main() { os.Exit(run(os.Args[1:])) }

// An app is one run of the command.
type app struct {
	out      *bufio.Writer
	terminal bool // standard output is one
	report   reporter
	input    input
	s3       s3.Client
	started  bool // the command line was accepted

	// A command that answers a question, as grep and diff do, exits with its answer of 0 or 1, and with 2 for trouble.
	answers bool
	answer  int
}

func run(args []string) int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	// A second interrupt ends the program at once, unless it is an echo: timeout(1) sends each signal twice.
	context.AfterFunc(ctx, func() { time.AfterFunc(250*time.Millisecond, stop) })

	a := &app{out: bufio.NewWriterSize(os.Stdout, 64<<10), terminal: term.IsTerminal(int(os.Stdout.Fd()))}
	a.report.out = a.out
	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	a.report.endProgress()
	if flushErr := a.out.Flush(); err == nil {
		err = flushErr
	}
	a.report.summarise()
	return a.exitStatus(ctx, cmd, err)
}

// exitStatus reports the error with which a command has ended, if any, and decides on the status.
func (a *app) exitStatus(ctx context.Context, cmd *cobra.Command, err error) int {
	switch {
	case ctx.Err() != nil && err != nil:
		a.report.printf("interrupted")
		return 130
	case err != nil && (!a.started || errors.As(err, new(usageError))):
		a.report.printf("%v", err)
		a.report.hint(`"` + cmd.CommandPath() + ` --help" shows the flags and some examples`)
		return 2
	case err != nil:
		a.report.fail(err)
	}
	switch {
	case a.report.failed && a.answers:
		return 2
	case a.report.failed:
		return 1
	}
	return a.answer
}

type usageError string

func (e usageError) Error() string { return string(e) }

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "warc",
		Short: "Read, search, check, change, replay and record web archives",
		Long: `Read, search, check, change, replay and record web archives: WARC, ARC and WACZ.

A FILE is a path, a folder of archives, an http(s) or s3 URL, or - for standard input.
Exit status: 0 for success, 1 for damage, a failure or something not found, 2 for wrong usage.`,
		Example: `  warc ls crawl.warc.gz
  warc cat --url example.org/about --payload crawl.warc.gz
  warc grep -i --text home crawl.warc.gz
  warc serve crawl.warc.gz
  warc check crawls/
  warc index -o crawl.cdxj crawl.warc.gz`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.SetOut(os.Stderr)
			_ = cmd.Usage()
			return usageError("no command was given")
		},
	}
	root.SetUsageTemplate(usageTemplate)
	cobra.EnableCommandSorting = false
	addGroup(root, "Look inside", a.ls(), a.cat(), a.grep(), a.stats(), a.extract())
	addGroup(root, "Browse", a.serve(), a.mount())
	addGroup(root, "Verify", a.check(), a.diff())
	addGroup(root, "Write", a.convert(), a.repair(), a.index(), a.fetch())
	return root
}

func addGroup(root *cobra.Command, task string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: task, Title: task + ":"})
	for _, cmd := range commands {
		cmd.GroupID = task
		root.AddCommand(cmd)
	}
}

// usageTemplate puts the examples last, where they stay on the screen.
const usageTemplate = `Usage:
  {{if .HasAvailableSubCommands}}{{.CommandPath}} COMMAND [flags] FILE...
{{- range $group := .Groups}}

{{.Title}}{{range $.Commands}}{{if eq .GroupID $group.ID}}
  {{rpad .Name .NamePadding}} {{.Short}}{{end}}{{end}}{{end}}

Other:{{range .Commands}}{{if and .IsAvailableCommand (eq .GroupID "")}}
  {{rpad .Name .NamePadding}} {{.Short}}{{end}}{{end}}{{else}}{{.UseLine}}{{end}}

Flags:
{{.LocalFlags.FlagUsages | trimTrailingWhitespaces}}{{if .HasExample}}

Examples:
{{.Example}}{{end}}
`

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
