package convert

import (
	"context"
	"slices"
	"sync"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/internal/output"
	"github.com/go-filesystems/warc/source"
)

// A job is one call of a method of Options.
//
// Where the fate of a record depends on others, it first takes a survey of the
// inputs (survey.go). It then reads them to write them (write.go): the workers
// turn each record into an entry, and an archive lays the entries out in files.
type job struct {
	Options
	ctx        context.Context
	src        *source.Source
	conversion *arc.Conversion // nil if ARC files stay ARC
	isInput    map[*source.File]bool

	survey   *survey                   // nil until one is taken
	packages map[*source.File]checksum // of the inputs that hold others, from before the survey
	// selected returns the places of the selected records that a revisit can depend on.
	selected func() (keySet, error)
	// hasRead says that the inputs have been read once, so that their flaws have been reported.
	hasRead bool

	set    output.Set
	series output.Series // serves one archive after another
	report *report       // nil for none
	result Result
}

func (o Options) newJob(ctx context.Context, src *source.Source) *job {
	if o.Collection == nil {
		o.Collection = &capture.Collection{Source: src}
	}
	if o.ByDomain && o.MaxSize == 0 {
		o.MaxSize = 1e9
	}
	j := &job{Options: o, ctx: ctx, src: src, conversion: &o.ARC, isInput: map[*source.File]bool{}}
	for _, f := range src.Files {
		j.isInput[f] = true
	}
	j.set = output.Set{Replace: o.Force, Guard: src.NotInput}
	j.selected = sync.OnceValues(j.findSelected)
	if src.Narrowed() || o.Revisits != KeepRevisits || o.Train || o.Report != "" {
		src.Spool()
	}
	return j
}

// run calls write, and makes the files appear if that succeeds.
func (j *job) run(write func() error) (_ Result, err error) {
	defer j.set.Discard()
	defer func() { j.survey.close() }()
	if j.report, err = newReport(&j.set, j.Report); err != nil {
		return Result{}, err
	}
	if err := write(); err != nil {
		return Result{}, err
	}
	if err := j.report.finish(j.ctx, j.set.Files()); err != nil {
		return Result{}, err
	}
	if err := j.ctx.Err(); err != nil {
		return Result{}, err
	}
	paths, err := j.set.Commit()
	if err != nil {
		return Result{}, err
	}
	j.result.Files = slices.DeleteFunc(paths, func(path string) bool { return path == j.Report })
	return j.result, nil
}

// endReading is called after each reading of all the inputs, and has the first one approved.
func (j *job) endReading() error {
	isFirst := !j.hasRead
	j.hasRead = true
	if !isFirst || j.Approve == nil {
		return nil
	}
	return j.Approve()
}

// pass returns the settings for reading the selected records of some of the inputs.
func (j *job) pass(files []*source.File) source.Pass {
	if files == nil {
		files = []*source.File{} // nil would mean all
	}
	return source.Pass{Source: j.src, Files: files, ARC: j.conversion, OnProblem: j.onProblem}
}

// quietPass is pass for a side reading, which looks at little but headers and tells the Source's callbacks nothing.
func (j *job) quietPass(files []*source.File) source.Pass {
	pass := j.pass(files)
	pass.Headers, pass.Silent, pass.OnProblem = true, true, stopAtFault
	return pass
}

func (j *job) onProblem(e *source.Error) error {
	isNewFlaw := e.Kind == source.Deviation && !j.hasRead
	if isNewFlaw || e.Kind == source.Content && j.Transform != nil {
		return j.src.Report(e)
	}
	return stopAtFault(e)
}

// stopAtFault ends a job at anything but a deviation: an output that lacks a record must not pass for a copy.
func stopAtFault(e *source.Error) error {
	if e.Kind == source.Deviation {
		return nil
	}
	damage, ok := e.Err.(*warc.Error)
	if !ok {
		return e
	}
	stopped := *damage
	stopped.Recovered, stopped.Resume, stopped.ResumeSkip = false, 0, 0
	return &source.Error{File: e.File, Kind: e.Kind, Err: &stopped, Index: e.Index}
}
