package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/ext/codecs"
	"github.com/go-filesystems/warc/ext/selection"
	"github.com/go-filesystems/warc/source"
)

func (a *app) options() warc.Options {
	return warc.Options{Lenient: !a.input.strict, Workers: a.input.workers, Codecs: codecs.All()}
}

func (a *app) runJob(ctx context.Context, names []string, do job) (err error) {
	in := &a.input
	if in.workers > 0 {
		runtime.GOMAXPROCS(min(in.workers, runtime.NumCPU()))
	}
	for _, list := range source.Files(in.lists...) {
		listed, err := selection.List(ctx, list, in.Base)
		if err != nil {
			return err
		}
		if names = append(names, listed...); len(listed) == 0 {
			return fmt.Errorf("%s: the list names no file", list)
		}
	}
	if names, err = source.Expand(ctx, names, codecs.All()); err != nil {
		return err
	}
	src := &source.Source{
		Files: source.Files(names...), Options: a.options(), MaxDecoded: int64(in.maxDecoded), ARC: in.arc,
		OnDamage:  func(f *source.File, e *warc.Error) { a.report.fail(&source.Error{File: f, Err: e}) },
		OnFailure: func(e *source.Error) { a.report.fail(e) },
		OnDeviation: func(f *source.File, e *warc.Error) {
			a.report.deviate(f, e)
			a.report.failed = a.report.failed || in.strict // the ARC reader is always lenient
		},
	}
	defer src.Close()
	if in.outcome, err = in.Apply(ctx, src); err != nil {
		return err
	}
	defer in.outcome.Close()
	src.OnProgress = a.report.progress(src.Files)
	if err := do(ctx, src); err != nil {
		return err
	}
	return in.outcome.Missing()
}

// collectOften is for the jobs with the most buffers or tables, which the collector would otherwise let double.
var collectOften = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
})
