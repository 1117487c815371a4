package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/x/beamx"
)

func init() {
	register.DoFn3x1[context.Context, []byte, func(task), error](&readPlan{})
	register.DoFn2x1[context.Context, task, error](&doTask{})
	register.Emitter1[task]()
}

var counters = map[string]beam.Counter{
	"files": beam.NewCounter("warc", "files"), "records": beam.NewCounter("warc", "records"),
	"bytes": beam.NewCounter("warc", "bytes"), "failures": beam.NewCounter("warc", "failures"),
}

// busy bounds a worker's memory, however many bundles its runner starts at once.
var busy = make(chan struct{}, runtime.GOMAXPROCS(0))

func runTasks(ctx context.Context, s settings, p *plan) error {
	if len(p.pending) == 0 {
		return nil
	}
	pipeline, root := beam.NewPipelineWithRoot()
	tasks := beam.ParDo(root, &readPlan{s}, beam.Impulse(root))
	beam.ParDo0(root, &doTask{s}, beam.Reshuffle(root, tasks))
	result, err := beamx.RunWithMetrics(ctx, pipeline)
	if err != nil {
		return err
	}
	if result != nil {
		counts := map[string]int64{}
		for _, c := range result.Metrics().Query(func(r metrics.SingleResult) bool { return r.Namespace() == "warc" }).Counters() {
			counts[c.Name()] += c.Result()
		}
		fmt.Fprintf(os.Stderr, "this run: %d files, %d records, %d bytes, %d failures\n", counts["files"], counts["records"], counts["bytes"], counts["failures"])
	}
	return p.collect(ctx, s, p.pending)
}

// readPlan keeps a million names out of the pipeline's definition.
type readPlan struct{ Settings settings }

func (r *readPlan) ProcessElement(ctx context.Context, _ []byte, emit func(task)) error {
	tasks, err := getJSON[task](ctx, r.Settings.state("pending"))
	for _, t := range tasks {
		emit(t)
	}
	return err
}

type doTask struct{ Settings settings }

var errNothing = errors.New("no output")

// ProcessElement fails only for faults of the worker or the output, which a runner tries again.
func (d *doTask) ProcessElement(ctx context.Context, t task) error {
	busy <- struct{}{}
	defer func() { <-busy }()
	s := d.Settings
	path := s.state(t.name(".out"))
	if s.Job == "convert" {
		path = join(s.Output, warcName(t))
	}
	var outcomes []outcome
	err := s.put(ctx, path, func(w io.Writer) error {
		out := &countingWriter{w: w}
		for _, input := range t.Inputs {
			o := outcome{Input: input, Task: t.Number, Offset: out.n}
			if err := jobs[s.Job](ctx, s, &o, out); err != nil {
				return err
			}
			o.Length = out.n - o.Offset
			outcomes = append(outcomes, o)
		}
		if out.n == 0 {
			return errNothing
		}
		return nil
	})
	if err != nil && err != errNothing {
		return err
	}
	for _, o := range outcomes {
		counters["files"].Inc(ctx, 1)
		counters["records"].Inc(ctx, o.Records)
		counters["bytes"].Inc(ctx, o.Bytes)
		if o.Failure != "" {
			counters["failures"].Inc(ctx, 1)
		}
	}
	return putJSON(ctx, s, s.state(t.name(".done")), outcomes...)
}

type countingWriter struct {
	w io.Writer
	n int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.n += int64(n)
	return n, err
}

// eachPart reads the parts of one task's output.
func eachPart(ctx context.Context, s settings, parts []outcome, do func(io.Reader) error) error {
	r, err := open(ctx, s.state(task{Number: parts[0].Task}.name(".out")))
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	at := int64(0)
	for _, o := range parts {
		if _, err := io.CopyN(io.Discard, r, o.Offset-at); err != nil {
			return err
		}
		part := &io.LimitedReader{R: r, N: o.Length}
		if err := do(part); err != nil {
			return err
		} else if part.N > 0 {
			return io.ErrUnexpectedEOF
		}
		at = o.Offset + o.Length
	}
	return nil
}

// report writes the summary and the failure list, and fails if that is not empty.
func report(ctx context.Context, s settings, p *plan) error {
	type failure struct {
		File  string `json:"file"`
		Error string `json:"error"`
	}
	type summary struct {
		File     string `json:"file"`
		Output   string `json:"output,omitempty"`
		Records  int64  `json:"records"`
		Bytes    int64  `json:"bytes"`
		Digests  int    `json:"digests_verified,omitempty"`
		Errors   int    `json:"errors,omitempty"`
		Warnings int    `json:"warnings,omitempty"`
	}
	var failures []failure
	var summaries []summary
	for _, input := range p.inputs {
		o := p.outcomes[input]
		line := summary{redact(input), "", o.Records, o.Bytes, o.Digests, o.Errors, o.Warnings}
		if o.Failure != "" {
			failures = append(failures, failure{line.File, o.Failure})
		} else if s.Job == "convert" {
			line.Output = warcName(task{Number: o.Task})
		}
		summaries = append(summaries, line)
	}
	list := join(s.Output, s.Job+"-failures.jsonl")
	if err := errors.Join(putJSON(ctx, s, join(s.Output, s.Job+"-summary.jsonl"), summaries...), putJSON(ctx, s, list, failures...)); err != nil {
		return err
	}
	if failures != nil {
		return fmt.Errorf("%d of %d files failed; %s gives the causes", len(failures), len(p.inputs), list)
	}
	return nil
}
