// Command beam converts, checks or indexes a collection of archives on Apache Beam.
//
//	beam convert|check|index --input GLOB | --files-from LIST [--base B] --output DIR [--runner R]
//
// It only distributes work: the packages that do it are those of the warc command.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/dustin/go-humanize"
)

var (
	glob      = flag.String("input", "", "a pattern for the inputs, such as s3://bucket/old/*.arc.gz")
	list      = flag.String("files-from", "", "a plain or gzip file with an input on each line")
	base      = flag.String("base", "", "the folder to which the names in the list and the index are relative")
	outputDir = flag.String("output", "", "the folder for the results: local, s3:// or gs://")
	maxSize   = flag.String("max-size", "1GB", "the size of the inputs of one WARC, and of one index shard")
	post      = flag.Bool("post", false, "index: add POST and PUT requests to the keys")
	keepHeads = flag.Bool("keep-http-headers", false, "convert: leave Common Crawl's HTTP headers as they are")
	verbose   = flag.Bool("verbose", false, "show Beam's own log")
)

const usage = "usage: beam convert|check|index (--input 'GLOB' | --files-from LIST) --output DIR " +
	"[--base B] [--max-size 1GB] [--runner R]"

// settings are what a worker needs to know of a run. They are a stored format, as are tasks and outcomes.
type settings struct {
	Job, Output, Base string
	MaxSize           int64
	Post, KeepHeaders bool
}

func main() {
	var s settings
	args := os.Args[1:]
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") { // a worker is started without a job
		s.Job, args = args[0], args[1:]
	}
	_ = flag.CommandLine.Parse(args) // it exits on an error
	beam.Init()
	if !*verbose {
		log.SetupLogging("error", "text")
	}

	size, err := humanize.ParseBytes(*maxSize)
	hasSize := err == nil && int64(size) > 0
	hasOneInput := (*glob == "") != (*list == "")
	if jobs[s.Job] == nil || *outputDir == "" || !hasOneInput || !hasSize || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, usage)
		os.Exit(2)
	}
	if *jobopts.Async {
		fmt.Fprintln(os.Stderr, "beam: --async cannot be used: this process waits to gather the results")
		fmt.Fprintln(os.Stderr, "hint: if it is stopped, the same command goes on with what is not done")
		os.Exit(2)
	}
	s.Output, s.Base, s.MaxSize = *outputDir, *base, int64(size)
	s.Post, s.KeepHeaders = *post, *keepHeads
	if err := drive(context.Background(), s); err != nil {
		fmt.Fprintln(os.Stderr, "beam:", err)
		os.Exit(1)
	}
}

// drive runs a job from the process that starts it: it plans, waits for the tasks, and gathers their results.
func drive(ctx context.Context, s settings) error {
	inputs, err := listInputs(ctx, *glob, *list, s.Base)
	if err != nil {
		return err
	}
	if s.Job == "index" {
		if _, err := s.indexOptions().Names(filesOf(ctx, inputs...)); err != nil {
			return errors.Join(err, errors.New("--base names the files by their paths under it"))
		}
	}
	p, err := makePlan(ctx, s, inputs)
	if err != nil {
		return err
	}
	if err := runTasks(ctx, s, p); err != nil {
		return err
	}
	switch s.Job {
	case "check":
		err = gatherFindings(ctx, s, p)
	case "index":
		err = writeShards(ctx, s, p)
	}
	if err != nil {
		return err
	}
	return report(ctx, s, p)
}
