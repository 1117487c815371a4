package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/go-filesystems/warc/ext/selection"
)

// A task is a group of inputs. It has one output, and is done once its outcomes are stored.
type task struct {
	Number int
	Inputs []string
}

func (t task) name(ending string) string { return fmt.Sprintf("%06d%s", t.Number, ending) }

// An outcome is what became of an input.
type outcome struct {
	Input   string `json:"file"`
	Failure string `json:"error,omitempty"`
	Records int64  `json:"records"`
	Bytes   int64  `json:"bytes"`

	Task   int   `json:"task"`
	Offset int64 `json:"offset"` // of its part of the task's output
	Length int64 `json:"length"`

	Digests  int      `json:"digests_verified,omitempty"`
	Errors   int      `json:"errors,omitempty"`
	Warnings int      `json:"warnings,omitempty"`
	Samples  []string `json:"samples,omitempty"` // evenly spaced keys of its index
}

// A plan is stored before any work starts and only ever grows, so that an
// input stays in its task, and a task keeps its name, whatever happens between runs.
type plan struct {
	inputs   []string
	tasks    []task
	pending  []task
	outcomes map[string]outcome // the last for each input
}

// listInputs returns the sorted names that a pattern or a list gives.
func listInputs(ctx context.Context, glob, list, base string) (inputs []string, err error) {
	if list != "" {
		inputs, err = readList(ctx, list, base)
	} else {
		inputs, err = expandGlob(ctx, glob)
	}
	if err != nil {
		return nil, err
	}
	if len(inputs) == 0 {
		return nil, errors.New("there are no inputs")
	}
	for _, name := range inputs {
		if !utf8.ValidString(name) {
			return nil, fmt.Errorf("the name %q is not UTF-8, which the plan cannot store", redact(name))
		}
	}
	slices.Sort(inputs)
	return slices.Compact(inputs), nil
}

func readList(ctx context.Context, list, base string) ([]string, error) {
	names, err := selection.List(ctx, filesOf(ctx, list)[0], "")
	for i, name := range names {
		if isLocal(name) {
			names[i] = join(base, name)
		}
	}
	return names, err
}

func expandGlob(ctx context.Context, glob string) ([]string, error) {
	store, err := storeOf(ctx, glob)
	if err != nil {
		return nil, err
	}
	return store.List(ctx, glob)
}

// inParallel is for requests to a store, of which a collection needs a million.
func inParallel(n int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(64)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// makePlan adds tasks for the inputs that are new, or that failed before.
func makePlan(ctx context.Context, s settings, inputs []string) (*plan, error) {
	if isLocal(s.Output) {
		if err := os.RemoveAll(s.state("tmp")); err != nil {
			return nil, err
		}
	}
	p := &plan{inputs: inputs, outcomes: map[string]outcome{}}
	if err := p.resume(ctx, s); err != nil {
		return nil, err
	}
	p.addTasks(ctx, s, p.unplanned())
	if err := putJSON(ctx, s, s.state("settings"), s); err != nil {
		return nil, err
	}
	if err := putJSON(ctx, s, s.state("plan"), p.tasks...); err != nil {
		return nil, err
	}
	return p, putJSON(ctx, s, s.state("pending"), p.pending...)
}

// unplanned returns the inputs that have not succeeded, and are in no pending task.
func (p *plan) unplanned() []string {
	planned := map[string]bool{}
	for _, t := range p.pending {
		for _, input := range t.Inputs {
			planned[input] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(p.inputs), func(input string) bool {
		o, ok := p.outcomes[input]
		return planned[input] || ok && o.Failure == ""
	})
}

// addTasks groups neighbouring inputs by their sizes.
func (p *plan) addTasks(ctx context.Context, s settings, inputs []string) {
	sizes := make([]int64, len(inputs))
	_ = inParallel(len(inputs), func(i int) error {
		sizes[i], _ = sizeOf(ctx, inputs[i]) // its task reports what is wrong with it
		return nil
	})
	total := int64(0)
	for _, size := range sizes {
		total += size
	}
	limit := s.MaxSize
	if s.Job != "convert" { // these tasks' sizes show in no result, so they can be many
		limit = min(limit, total/16)
	}
	for len(inputs) > 0 {
		n, size := 1, sizes[0]
		for n < len(inputs) && size+sizes[n] <= limit {
			size += sizes[n]
			n++
		}
		t := task{Number: len(p.tasks), Inputs: inputs[:n]}
		p.tasks = append(p.tasks, t)
		p.pending = append(p.pending, t)
		inputs, sizes = inputs[n:], sizes[n:]
	}
}

// resume reads the plan of an earlier run, if there was one, and what became of its tasks.
func (p *plan) resume(ctx context.Context, s settings) error {
	stored, err := listIn(ctx, s.state(""), "*")
	if err != nil || stored["plan"] == "" {
		return err
	}
	before, err := getJSON[settings](ctx, stored["settings"])
	if err != nil {
		return err
	}
	if b := before[0]; b.Post != s.Post || b.KeepHeaders != s.KeepHeaders || b.Base != s.Base {
		return fmt.Errorf("%s holds a run with other settings: %+v", s.Output, b)
	}
	p.tasks, err = getJSON[task](ctx, stored["plan"])
	if err != nil {
		return err
	}
	var done []task
	for _, t := range p.tasks {
		if stored[t.name(".done")] != "" {
			done = append(done, t)
		} else {
			p.pending = append(p.pending, t)
		}
	}
	if err := p.collect(ctx, s, done); err != nil {
		return err
	}
	if s.Job != "convert" {
		return nil
	}
	return p.redoLostWARCs(ctx, s)
}

// redoLostWARCs makes pending again the tasks whose output has gone.
func (p *plan) redoLostWARCs(ctx context.Context, s settings) error {
	warcs, err := listIn(ctx, s.Output, "*.warc.gz")
	if err != nil {
		return err
	}
	for _, t := range p.tasks {
		t.Inputs = p.heldBy(t)
		if warcs[warcName(t)] == "" && len(t.Inputs) > 0 {
			p.pending = append(p.pending, t)
		}
	}
	return nil
}

// heldBy returns the inputs that have a part in t's output, and have not since gone into a later task.
func (p *plan) heldBy(t task) (inputs []string) {
	for _, input := range t.Inputs {
		if o := p.outcomes[input]; o.Task == t.Number && o.Length > 0 {
			inputs = append(inputs, input)
		}
	}
	return inputs
}

// collect reads the outcomes of tasks that are done.
func (p *plan) collect(ctx context.Context, s settings, tasks []task) error {
	all := make([][]outcome, len(tasks))
	err := inParallel(len(tasks), func(i int) (err error) {
		all[i], err = getJSON[outcome](ctx, s.state(tasks[i].name(".done")))
		return err
	})
	for _, o := range slices.Concat(all...) {
		if old, ok := p.outcomes[o.Input]; !ok || o.Task >= old.Task {
			p.outcomes[o.Input] = o
		}
	}
	return err
}

// parts returns the outcomes of this run's inputs that have output, task by task.
func (p *plan) parts() (parts [][]outcome) {
	for _, t := range p.tasks {
		var part []outcome
		for _, input := range p.heldBy(t) {
			if _, wanted := slices.BinarySearch(p.inputs, input); wanted {
				part = append(part, p.outcomes[input])
			}
		}
		if part != nil {
			parts = append(parts, part)
		}
	}
	return parts
}
