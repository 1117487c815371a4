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

	"github.com/go-filesystems/warc/internal/ordered"
	"github.com/go-filesystems/warc/internal/spool"
)

func init() {
	register.DoFn3x1[context.Context, []byte, func(task), error](&readState[task]{})
	register.DoFn2x2[context.Context, task, int, error](&doTask{})
	register.Function1x0(ignore)
	register.Emitter1[task]()
}

var counters = map[string]beam.Counter{
	"files": beam.NewCounter("warc", "files"), "records": beam.NewCounter("warc", "records"),
	"bytes": beam.NewCounter("warc", "bytes"), "failures": beam.NewCounter("warc", "failures"),
}

// busy bounds a worker's memory, however many bundles its runner starts at once.
var busy = make(chan struct{}, runtime.GOMAXPROCS(0)+1)

// runTasks has the runner do the pending tasks, and collects their outcomes.
func runTasks(ctx context.Context, s settings, p *plan) error {
	if len(p.pending) == 0 {
		return nil
	}
	pipeline, root := beam.NewPipelineWithRoot()
	tasks := beam.ParDo(root, &readState[task]{s.state("pending")}, beam.Impulse(root))
	drain(root, beam.ParDo(root, &doTask{s}, beam.Reshuffle(root, tasks)))
	result, err := beamx.RunWithMetrics(ctx, pipeline)
	if err != nil {
		return err
	}
	if result != nil {
		printCounts(result.Metrics())
	}
	return p.collect(ctx, s, p.pending)
}

func printCounts(results metrics.Results) {
	ours := results.Query(func(r metrics.SingleResult) bool { return r.Namespace() == "warc" })
	counts := map[string]int64{}
	for _, c := range ours.Counters() {
		counts[c.Name()] += c.Result()
	}
	fmt.Fprintf(os.Stderr, "this run: %d files, %d records, %d bytes, %d failures\n",
		counts["files"], counts["records"], counts["bytes"], counts["failures"])
}

// drain gives the stage that makes done an output. Prism spins on a whole core while a stage without one runs.
func drain(root beam.Scope, done beam.PCollection) {
	beam.ParDo0(root, ignore, beam.Reshuffle(root, done))
}

func ignore(int) {}

// readState emits the values in a file, which keeps a million names out of the pipeline's definition.
type readState[T any] struct{ Path string }

func (r *readState[T]) ProcessElement(ctx context.Context, _ []byte, emit func(T)) error {
	values, err := getJSON[T](ctx, r.Path)
	for _, v := range values {
		emit(v)
	}
	return err
}

// doTask runs a task on a worker.
type doTask struct{ Settings settings }

var errNothing = errors.New("no output")

// ProcessElement fails only for faults of the worker or the output, which a runner tries again.
func (d *doTask) ProcessElement(ctx context.Context, t task) (int, error) {
	s := d.Settings
	path := s.state(t.name(".out"))
	if s.Job == "convert" {
		path = join(s.Output, warcName(t))
	}
	var outcomes []outcome
	err := s.put(ctx, path, func(w io.Writer) (err error) {
		outcomes, err = writeTask(ctx, s, t, w)
		return err
	})
	if err != nil && err != errNothing {
		return 0, err
	}
	for _, o := range outcomes {
		counters["files"].Inc(ctx, 1)
		counters["records"].Inc(ctx, o.Records)
		counters["bytes"].Inc(ctx, o.Bytes)
		if o.Failure != "" {
			counters["failures"].Inc(ctx, 1)
		}
	}
	return t.Number, putJSON(ctx, s, s.state(t.name(".done")), outcomes...)
}

// writeTask works on several inputs of a task at a time, and writes their outputs to w in order.
// It returns errNothing, with the outcomes, if there is no output.
func writeTask(ctx context.Context, s settings, t task, w io.Writer) (outcomes []outcome, _ error) {
	queue := ordered.New[*result](cap(busy))
	defer func() {
		for queue.Len() > 0 {
			queue.Pop().output.Reset()
		}
	}()
	size, started := int64(0), 0
	for range t.Inputs {
		for started < len(t.Inputs) && queue.Len() < 2*cap(busy) {
			r := &result{outcome: outcome{Input: t.Inputs[started], Task: t.Number}}
			queue.Push(func() *result { return r.compute(ctx, s) })
			started++
		}
		r := queue.Pop()
		if err := r.moveTo(w, size); err != nil {
			return nil, err
		}
		size += r.Length
		outcomes = append(outcomes, r.outcome)
	}
	if size == 0 {
		return outcomes, errNothing
	}
	return outcomes, nil
}

// A result is the work on one input, which waits for its turn in the task's output.
type result struct {
	outcome
	output spool.Buffer
	err    error
}

func (r *result) compute(ctx context.Context, s settings) *result {
	busy <- struct{}{}
	defer func() { <-busy }()
	r.err = buffered(&r.output, func(w io.Writer) error { return jobs[s.Job](ctx, s, &r.outcome, w) })
	return r
}

// moveTo makes r's output the part at an offset in its task's.
func (r *result) moveTo(w io.Writer, offset int64) (err error) {
	defer r.output.Reset()
	if r.err != nil {
		return r.err
	}
	r.Offset = offset
	r.Length, err = r.output.WriteTo(w)
	return err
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
		}
		if part.N > 0 {
			return io.ErrUnexpectedEOF
		}
		at = o.Offset + o.Length
	}
	return nil
}
