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

func listInputs(ctx context.Context, glob, list, base string) (inputs []string, err error) {
	if list != "" {
		inputs, err = selection.List(ctx, filesOf(ctx, list)[0], "")
		for i, name := range inputs {
			if isLocal(name) {
				inputs[i] = join(base, name)
			}
		}
	} else if store, storeErr := storeOf(ctx, glob); storeErr != nil {
		return nil, storeErr
	} else {
		inputs, err = store.List(ctx, glob)
	}
	if err == nil && len(inputs) == 0 {
		return nil, errors.New("there are no inputs")
	}
	if i := slices.IndexFunc(inputs, func(name string) bool { return !utf8.ValidString(name) }); i >= 0 {
		return nil, fmt.Errorf("the name %q is not UTF-8, which the plan cannot store", redact(inputs[i]))
	}
	slices.Sort(inputs)
	return slices.Compact(inputs), err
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
	planned := map[string]bool{}
	for _, t := range p.pending {
		for _, input := range t.Inputs {
			planned[input] = true
		}
	}
	missing := slices.DeleteFunc(slices.Clone(inputs), func(input string) bool {
		o, ok := p.outcomes[input]
		return planned[input] || ok && o.Failure == ""
	})
	sizes, total := make([]int64, len(missing)), int64(0)
	_ = inParallel(len(missing), func(i int) error {
		sizes[i], _ = sizeOf(ctx, missing[i]) // its task reports what is wrong with it
		return nil
	})
	for _, size := range sizes {
		total += size
	}
	limit := s.MaxSize
	if s.Job != "convert" { // these tasks' sizes show in no result, so they can be many
		limit = min(limit, total/16)
	}
	for start, end := 0, 0; start < len(missing); start = end {
		size := sizes[start]
		for end++; end < len(missing) && size+sizes[end] <= limit; end++ {
			size += sizes[end]
		}
		t := task{len(p.tasks), missing[start:end]}
		p.tasks, p.pending = append(p.tasks, t), append(p.pending, t)
	}
	return p, errors.Join(putJSON(ctx, s, s.state("settings"), s), putJSON(ctx, s, s.state("plan"), p.tasks...), putJSON(ctx, s, s.state("pending"), p.pending...))
}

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
	if p.tasks, err = getJSON[task](ctx, stored["plan"]); err != nil {
		return err
	}
	// A WARC that has gone is missing too, as long as its task is on record.
	warcs, err := listIn(ctx, s.Output, "*.warc.gz")
	if err != nil {
		return err
	}
	p.pending = slices.DeleteFunc(slices.Clone(p.tasks), func(t task) bool { return stored[t.name(".done")] != "" })
	if err := p.collect(ctx, s, slices.DeleteFunc(slices.Clone(p.tasks), func(t task) bool { return stored[t.name(".done")] == "" })); err != nil {
		return err
	}
	for _, t := range p.tasks {
		if s.Job != "convert" || warcs[warcName(t)] != "" {
			continue
		}
		if t.Inputs = p.heldBy(t); len(t.Inputs) > 0 {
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
