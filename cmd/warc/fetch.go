package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/textproto"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/ext/codecs"
	"github.com/go-filesystems/warc/ext/fetch"
	"github.com/go-filesystems/warc/ext/selection"
	"github.com/go-filesystems/warc/remote"
	"github.com/go-filesystems/warc/source"
)

// A fetching is a run of the command fetch.
type fetching struct {
	app     *app
	options fetch.Options
	lists   []string
	headers []string

	// out describes OUT. It also makes it from the recording, unless OUT is one plain or gzip WARC.
	out conversion
}

func (a *app) fetch() *cobra.Command {
	f := &fetching{app: a, out: conversion{app: a}}
	cmd := &cobra.Command{
		Use:   "fetch -o OUT [flags] URL...",
		Short: "Record URLs, and what their pages need in order to show",
		Long: `Fetch each URL, and store the requests and responses as they went over the wire.
Redirects are followed, and links are not. The ending of OUT names the format:
.warc, .warc.gz, .warc.zst, .wacz, or .wet.gz for the text alone.

A URL that fails is named and gives exit 1, and the others are kept. An interrupt
keeps what was fetched. Authorization and Cookie headers are sent but not stored.`,
		Example: `  warc fetch https://archive.example/ -o page.warc.gz
  warc fetch --assets https://archive.example/ -o page.wacz
  warc fetch --urls-from wanted.txt --max-body 100MB --timeout 2m -o pages.warc.gz`,
		PreRunE: f.prepare,
		RunE:    f.run,
	}
	f.out.addFlags(cmd)
	o, flags := &f.options, cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.lists, "urls-from", nil, "also fetch the URL on each line of `LIST`; - is standard input")
	flags.BoolVar(&o.Assets, "assets", false, "also fetch each page's images, styles, fonts, scripts and frames")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "send this `'Name: value'` to the hosts of the URLs given")
	flags.StringVar(&o.UserAgent, "user-agent", userAgent(), "send this `name` to all hosts")
	flags.IntVar(&o.Connections, "connections", 16, "make at most `N` requests at a time")
	flags.IntVar(&o.PerHost, "per-host", 4, "make at most `N` requests at a time to one host")
	flags.DurationVar(&o.Delay, "delay", 0, "start requests to one host at least this far apart, such as 500ms")
	flags.IntVar(&o.Attempts, "attempts", 5, "ask up to `N` times for a URL that is answered with 429 or 503")
	flags.DurationVar(&o.Timeout, "timeout", 0, "cut off a response after this long (default none; 5m for an asset)")
	flags.DurationVar(&o.IdleTimeout, "idle-timeout", time.Minute, "cut off a response that is silent for this long")
	flags.Var((*byteSize)(&o.MaxBody), "max-body", "cut off a response's body at this size, such as 100MB")
	flags.BoolVar(&o.Dedupe, "dedupe", false, "store repeated payloads as revisits")
	flags.Var((*byteSize)(&f.out.MaxSize), "max-size", "split OUT into numbered files of at most this size")
	flags.StringVar(&f.out.wacz.Title, "title", "", "give a .wacz this `title`")
	flags.IntVar(&f.out.codecs.Level, "level", 0, "compress at level `N`, as convert does")
	flags.StringVar(&f.out.dictionary, "dictionary", "", "compress zstd with the dictionary in `FILE`, as convert does")
	return cmd
}

func userAgent() string {
	return "warc-fetch/" + strings.Trim(version(), "()") + " (+https://github.com/go-filesystems/warc)"
}

// prepare turns the flags into options.
func (f *fetching) prepare(cmd *cobra.Command, args []string) (err error) {
	o, path := &f.options, f.out.path
	switch {
	case len(args)+len(f.lists) == 0:
		return usageError("no URL was given; --urls-from - reads them from standard input")
	case min(o.Connections, o.PerHost, o.Attempts) < 1:
		return usageError("--connections, --per-host and --attempts start at 1")
	case o.Connections > maxConnections:
		return usageError(fmt.Sprint("--connections is at most ", maxConnections))
	case o.Delay < 0 || o.Timeout < 0 || o.IdleTimeout <= 0:
		return usageError("--delay and --timeout cannot be negative, and --idle-timeout must be positive")
	case path != "" && !endsIn(path, ".warc", ".warc.gz", ".warc.zst", ".wacz", ".wet", ".wet.gz"):
		return usageError("OUT must end in .warc, .warc.gz, .warc.zst, .wacz or .wet.gz")
	}
	if _, err := parseHeader([]string{"User-Agent: " + o.UserAgent}); err != nil {
		return usageError("--user-agent must be one line of text")
	}
	o.Header, err = parseHeader(f.headers)
	if err != nil {
		return err
	}
	f.out.toText = endsIn(path, ".wet", ".wet.gz")
	return f.out.prepare(cmd, args)
}

const maxConnections = 1024

func parseHeader(lines []string) (http.Header, error) {
	header := http.Header{}
	for i, line := range lines {
		fields, err := textproto.NewReader(bufio.NewReader(strings.NewReader(line + "\r\n\r\n"))).ReadMIMEHeader()
		name, _, _ := strings.Cut(line, ":")
		if err != nil || len(fields) != 1 || strings.ContainsAny(line, "\r\n") || strings.Contains(name, " ") {
			// The line may hold a secret, so it is not shown.
			return nil, usageError(fmt.Sprintf("--header number %d is not of the form 'Name: value'", i+1))
		}
		header.Add(name, fields.Get(name))
	}
	return header, nil
}

func (f *fetching) run(cmd *cobra.Command, urls []string) error {
	ctx := cmd.Context()
	f.app.started = true
	signal.Ignore(syscall.SIGPIPE) // the recording must outlive the reader of its messages, such as an interrupted tee
	lists := new(source.Source)
	for _, name := range f.lists {
		list := f.app.resolver().File(name)
		listed, err := selection.URLs(ctx, list)
		if err != nil {
			return err
		}
		urls = append(urls, listed...)
		lists.Files = append(lists.Files, list)
	}
	if err := lists.NotInput(f.out.path); err != nil {
		return err
	}
	// zstd could be written directly, but its tables and the open responses would not fit in memory together.
	if f.out.MaxSize > 0 || !endsIn(f.out.path, ".warc", ".warc.gz") {
		return f.recordAndConvert(ctx, urls)
	}
	return f.record(ctx, urls, f.out.path, f.out.Packer)
}

// record writes one archive. After an error it holds what was fetched until then, unless that is nothing.
func (f *fetching) record(ctx context.Context, urls []string, path string, packer convert.Packer) error {
	info := []warc.Field{{Name: "software", Value: "warc " + version()}}
	w, err := crawl.Options{Info: info, Packer: packer, Force: f.out.Force}.CreateFile(path)
	if err != nil {
		return err
	}
	result, recordErr := f.withReports().Record(ctx, w, urls...)
	closeErr := w.Close()
	f.app.report.endProgress()
	f.app.report.printf("%s recorded (%s)", plural(result.Responses, "response"), humanize.Bytes(uint64(result.Bytes)))
	if closeErr != nil {
		return closeErr // which also tells of any exchange that could not be written
	}
	return recordErr
}

// withReports returns the options, with callbacks that tell the user.
func (f *fetching) withReports() fetch.Options {
	o, report := f.options, &f.app.report
	o.OnFailure = func(e *fetch.Error) {
		report.printf("%v", e)
		report.hint(fetchHint(e))
	}
	o.OnMissing = func(e *fetch.Error) { report.printf("warning: %v", e) }
	o.OnWait = func(w remote.Wait) { report.printf("%v", w) }
	if endsIn(f.out.path, ".wacz") { // which should not list frames as pages
		o.OnPage = func(uri string) { f.out.wacz.Pages = append(f.out.wacz.Pages, uri) }
	}
	web := new(source.File) // of unknown size
	if draw := report.progress([]*source.File{web}); draw != nil {
		o.OnProgress = func(r fetch.Result) { draw(web, r.Bytes) }
	}
	return o
}

func fetchHint(err error) string {
	switch {
	case errors.Is(err, fetch.ErrPrivate):
		return "a URL that you give yourself is fetched wherever it is"
	case errors.Is(err, context.DeadlineExceeded):
		return "--timeout and --idle-timeout set the limits of time"
	case errors.Is(err, fetch.StatusError(http.StatusTooManyRequests)):
		return "--delay and --per-host slow the requests down"
	}
	return ""
}

// recordAndConvert records into a folder beside OUT, and runs convert on that, even after an interrupt.
func (f *fetching) recordAndConvert(ctx context.Context, urls []string) error {
	if err := f.mayWrite(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Dir(f.out.path), filepath.Base(f.out.path)+".*.open")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(dir) }() // which leaves it if it holds a recording
	recording := filepath.Join(dir, "recording.warc.gz")
	recordErr := f.record(ctx, urls, recording, codecs.Gzip())
	if !exists(recording) {
		return recordErr
	}
	debug.FreeOSMemory()
	if err := f.app.runJob(context.WithoutCancel(ctx), []string{recording}, f.out.run); err != nil {
		f.app.report.printf("what was fetched is left in %s", recording)
		return err
	}
	if err := os.Remove(recording); err != nil {
		return err
	}
	return recordErr
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// mayWrite finds an OUT that is in the way before anything is fetched.
func (f *fetching) mayWrite() error {
	path := f.out.path
	if f.out.MaxSize > 0 && !endsIn(path, ".wacz") {
		ending := max(strings.LastIndex(path, ".w"), strings.LastIndex(path, ".W")) // of .warc or .wet
		path = crawl.FileName(path[:ending], 0, path[ending:])
	}
	if exists(path) && !f.out.Force {
		return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	}
	return nil
}
