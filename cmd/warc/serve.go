package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/go-filesystems/warc/ext/replay"
	"github.com/go-filesystems/warc/ext/wacz"
	"github.com/go-filesystems/warc/source"
)

func (a *app) serve() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve [flags] FILE...",
		Short: "Show archives in a browser, as the web that they recorded",
		Long: `Show archives in a browser, as the web that they recorded, until interrupted.

Without --index, the files are indexed in memory first. Records that are not
selected are never shown. An archived page cannot reach the live web.

  /web/TIMESTAMP/URL       the closest capture
  /web/TIMESTAMPid_/URL    its payload, not rewritten
  /web/*/URL               all its captures
  /web/cdx?url=URL         the CDX API`,
		Example: `  warc serve crawl.warc.gz
  warc serve --index crawl.cdxj
  warc serve --invert --domain example.com --listen 127.0.0.1:9000 crawls/`,
	}
	var address string
	handler := new(replay.Handler)
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8080", "the `address` to listen on; port 0 takes a free one")
	cmd.Flags().StringSliceVar(&handler.Hosts, "allow-host", nil, "also answer to this host `name`")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			return usageError("--listen needs an address and a port, such as 127.0.0.1:8080")
		}
		if host == "" { // Other machines get in only if the address says so.
			host = "127.0.0.1"
		}
		address, handler.Hosts = net.JoinHostPort(host, port), append(handler.Hosts, host)
		a.input.looksUp = true
		return nil
	}
	a.decodingFlag(cmd)
	return a.selecting(cmd, func(ctx context.Context, src *source.Source) error {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("%w; --listen takes another address", err)
		}
		defer func() { _ = listener.Close() }()
		handler.Name = collectionName(ctx, src)
		return a.serveArchive(ctx, handler, listener)
	})
}

// collectionName is the title or name of the only input, or nothing.
func collectionName(ctx context.Context, src *source.Source) string {
	name := ""
	for _, f := range src.Files {
		for f.Parent != nil {
			f = f.Parent
		}
		if f.Name == "-" || name != "" && name != f.Base() {
			return ""
		}
		name = f.Base()
	}
	for _, p := range wacz.Packages(src.Files) {
		if manifest, err := p.Manifest(ctx); err == nil && manifest.Title != "" {
			return manifest.Title
		}
	}
	return name
}

func (a *app) serveArchive(ctx context.Context, handler *replay.Handler, listener net.Listener) error {
	// If indexing takes long, the URL comes first, and before the progress bar. Requests then wait their turn.
	announce := sync.OnceFunc(func() { _, _ = fmt.Fprintf(os.Stdout, "http://%s/\n", browsable(listener.Addr())) })
	defer time.AfterFunc(400*time.Millisecond, announce).Stop()
	archive, err := replay.Open(ctx, a.input.outcome.Collection())
	if err != nil {
		return err
	}
	defer archive.Close()
	a.report.endProgress()
	a.report.summarise()
	a.report.deviations = nil
	if err := a.input.outcome.Missing(); err != nil {
		return err
	}
	isEmpty, err := archive.IsEmpty(ctx)
	if err != nil {
		return err
	}
	if isEmpty {
		return errors.New("there is no capture to show")
	}

	var reporting sync.Mutex
	handler.Archive = archive
	handler.OnError = func(err error) {
		reporting.Lock()
		defer reporting.Unlock()
		a.report.fail(err)
	}
	announce()
	a.report.printf("serving; interrupt to stop")
	err = handler.Serve(ctx, listener)
	reporting.Lock() // For good: an answer that was cut off may still be running.
	return err
}

// browsable returns the host and port by which a browser on this machine reaches a listener.
func browsable(address net.Addr) string {
	if tcp, ok := address.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return fmt.Sprint("127.0.0.1:", tcp.Port)
	}
	return address.String()
}
