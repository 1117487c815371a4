package main

import (
	"context"
	"fmt"
	"runtime"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/ext/codecs"
	"github.com/go-filesystems/warc/ext/selection"
	"github.com/go-filesystems/warc/ext/wacz"
	"github.com/go-filesystems/warc/source"
)

func (a *app) options() warc.Options {
	return warc.Options{Lenient: !a.input.strict, Workers: a.input.workers, Codecs: codecs.All()}
}

func (a *app) runJob(ctx context.Context, names []string, do job) error {
	in := &a.input
	if in.workers > 0 {
		runtime.GOMAXPROCS(min(in.workers, runtime.NumCPU()))
	}
	paceCollector()
	listed, err := a.listedNames(ctx)
	if err != nil {
		return err
	}
	a.report.wantsWhole = len(in.URLs)+len(in.URLsFrom) > 0 && !in.Invert
	src, outcome, err := a.open(ctx, append(names, listed...), in.Selection)
	if err != nil {
		return err
	}
	defer src.Close()
	defer outcome.Close()
	in.outcome = outcome
	src.Protect(func() ([]*source.File, error) { return source.Files(in.lists...), nil })
	src.OnProgress = a.report.progress(src.Files)
	if err := do(ctx, src); err != nil {
		return err
	}
	if err := outcome.Missing(); err != nil || !in.Captures {
		return err
	}
	for _, url := range outcome.Unmatched() {
		a.report.printf("warning: the listed URL %s matches nothing", url)
	}
	return nil
}

// listedNames returns the names in the lists of --files-from.
func (a *app) listedNames(ctx context.Context) (names []string, _ error) {
	for _, name := range a.input.lists {
		list := a.resolver().File(name)
		listed, err := selection.List(ctx, list, a.input.Base)
		if err != nil {
			return nil, err
		}
		if len(listed) == 0 {
			return nil, fmt.Errorf("%s: the list names no file", list)
		}
		names = append(names, listed...)
	}
	return names, nil
}

// resolver knows every kind of name that the command takes.
func (a *app) resolver() *source.Resolver {
	r := &source.Resolver{Codecs: codecs.All(), Listers: []source.Lister{wacz.List}}
	web := source.HTTP(a.remoteOptions())
	r.Openers = map[string]source.Opener{"http": web, "https": web}
	a.s3.Remote = a.remoteOptions()
	a.s3.AddTo(r)
	return r
}

// open returns the selected records of the files that names stand for. The caller closes both results.
func (a *app) open(
	ctx context.Context,
	names []string,
	s selection.Selection,
) (*source.Source, *selection.Outcome, error) {
	files, err := a.resolver().Expand(ctx, names...)
	if err != nil {
		return nil, nil, err
	}
	src := &source.Source{
		Files: files, Options: a.options(), MaxDecoded: int64(a.input.maxDecoded),
		OnDamage: func(f *source.File, e *warc.Error) {
			a.report.fail(&source.Error{File: f, Kind: source.Damage, Err: e})
		},
		OnFailure: a.report.problem,
		OnDeviation: func(f *source.File, e *warc.Error) {
			a.report.deviate(f, e)
			a.report.failed = a.report.failed || a.input.strict // the ARC reader is always lenient
		},
		OnIdle: func() { _ = a.out.Flush() }, // the error comes again with the next write
	}
	s.Resolver, s.OnScan = a.resolver(), a.report.scanning
	outcome, err := s.Prepare(ctx, src)
	if err != nil {
		src.Close()
		return nil, nil, err
	}
	if a.input.looksUp && !outcome.IsSelective() {
		return src, outcome, nil
	}
	if err := outcome.Narrow(ctx); err != nil {
		outcome.Close()
		src.Close()
		return nil, nil, err
	}
	return src, outcome, nil
}
