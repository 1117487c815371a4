package source

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/buffer"
	"github.com/go-filesystems/warc/internal/ordered"
)

// This file runs a Pass.
//
// The inputs become one sequence of batches. A batch is filled with records,
// worked on, and delivered to emit. A small file is one batch, which a worker
// both fills and works on. A large file is cut into batches by the caller's
// goroutine, while the same workers inflate ahead of it. Either way records are
// found by reading from a known start, so that work never sees a guess.
//
// Batches are delivered in order, with the problems among their records. How
// they are cut depends on time and memory, so nothing that a job sees may.

const (
	maxBatch     = 256 << 10            // the weight at which a batch is full
	timeSlice    = 4 * time.Millisecond // after which a worker leaves the rest of a batch to be shared
	batchResults = 1 << 20              // likewise, for the memory of results

	// For each worker:
	windowWeight  = 1 << 20 // of the batches under way
	windowResults = 2 << 20 // the memory of their results
	windowBatches = 8

	remoteParts = 4 // requests at a time
)

type engine struct {
	*Pass
	ctx    context.Context
	cancel context.CancelFunc
	work   func(*Record) (any, error)
	emit   func(any) error
	pool   *ordered.Pool

	results     atomic.Int64 // the memory of those not delivered yet
	batchWeight int          // as much as has lately fitted the limits of a batch
	failed      *File        // the last one that could not be read
	summary     Summary      // of the file being delivered
}

func (p Pass) run(ctx context.Context, work func(*Record) (any, error), emit func(any) error) error {
	if !p.All {
		p.filters = p.Source.filters
	}
	if p.Filter != nil {
		p.filters = append(slices.Clip(p.filters), *p.Filter)
	}
	e := &engine{Pass: &p, work: work, emit: emit, pool: ordered.NewPool(p.Source.Options.Workers)}
	e.batchWeight = itemWeight
	e.ctx, e.cancel = context.WithCancel(ctx)
	defer e.cancel()
	err := e.readAll()
	if ctx.Err() != nil && err != nil {
		return ctx.Err()
	}
	return err
}

func (e *engine) readAll() error {
	files := e.Files
	if files == nil {
		files = e.Source.Files
	}
	w := e.newWindow()
	defer w.abandon()
	for _, f := range files {
		for p := range e.partsOf(f) {
			var err error
			if p.small {
				err = w.addSmall(p)
			} else {
				err = e.feed(w, p)
			}
			if err != nil {
				return err
			}
		}
	}
	return w.drain()
}

func (e *engine) newReading(p *part) *reading {
	return &reading{ctx: e.ctx, pass: e.Pass, file: p.file}
}

// idle delivers all that is under way, before a wait.
func (e *engine) idle(w *window) error {
	if err := w.drain(); err != nil {
		return err
	}
	if e.Source.OnIdle != nil && !e.Silent {
		e.Source.OnIdle()
	}
	return nil
}

// isCrowded reports whether results take all the memory that they may.
func (e *engine) isCrowded() bool { return e.results.Load() > windowResults*int64(e.pool.Workers()) }

// workOn works on the items of b until it reaches a limit, but on at least so many.
func (e *engine) workOn(b *batch, least int) {
	start := time.Now()
	for b.worked < len(b.items) && e.ctx.Err() == nil {
		atLimit := b.spent > timeSlice || b.counted > batchResults || e.isCrowded()
		if atLimit && b.worked >= least {
			return
		}
		e.visit(&b.items[b.worked], &b.results)
		b.worked++
		b.spent = time.Since(start)
		if size := b.results.Size(); size > b.counted {
			e.results.Add(int64(size - b.counted))
			b.counted = size
		}
	}
}

// visit selects a record, and works on it.
func (e *engine) visit(it *item, results *buffer.Arena) {
	if it.record == nil {
		return
	}
	defer func() {
		if value := recover(); value != nil {
			it.err = &workPanic{value, debug.Stack()}
		}
	}()
	it.record.results = results
	it.selected, it.err = selects(e.filters, it.record)
	if it.selected && it.err == nil {
		it.result, it.err = e.work(it.record)
	}
}

// A workPanic carries a panic from a worker, where nobody could recover it, to the goroutine that runs the job.
type workPanic struct {
	value any
	stack []byte
}

func (p *workPanic) Error() string { return fmt.Sprintf("%v\n\n%s", p.value, p.stack) }

// deliver passes on the results of a batch, after any work that is still to do on it.
func (e *engine) deliver(b *batch) error {
	defer e.release(b)
	if b.tooLarge {
		return e.nested(func(w *window) error { return e.feed(w, b.part) })
	}
	if b.worked == 0 {
		e.workOn(b, 1)
	}
	if err := e.ctx.Err(); err != nil {
		return err
	}
	for i := range b.items[:b.worked] {
		if b.part.file == e.failed && b.part.ranges != nil {
			break
		}
		if err := e.deliverItem(&b.items[i]); err != nil {
			return err
		}
	}
	e.resize(b)
	e.releaseResults(b)
	if rest := b.items[b.worked:]; len(rest) > 0 {
		if err := e.share(b.part, rest, b.worked); err != nil {
			return err
		}
	}
	if b.ends != nil {
		return e.endPart(b.part, b.ends)
	}
	return nil
}

// share has all the workers deal with items that were too much for one, so many at a time.
func (e *engine) share(p *part, items []item, size int) error {
	return e.nested(func(w *window) error {
		for chunk := range slices.Chunk(items, size) {
			if err := w.add(&batch{part: p, items: chunk}); err != nil {
				return err
			}
		}
		return nil
	})
}

// nested delivers the batches that fill adds, ahead of all that are under way.
func (e *engine) nested(fill func(*window) error) error {
	w := e.newWindow()
	defer w.abandon()
	if err := fill(w); err != nil {
		return err
	}
	return w.drain()
}

// resize aims the next batches at half of the limits that a worker keeps to.
func (e *engine) resize(b *batch) {
	weight := 0
	for i := range b.items[:b.worked] {
		weight += b.items[i].weight()
	}
	if weight == 0 {
		return
	}
	load := max(float64(b.spent)/float64(timeSlice), float64(b.counted)/batchResults)
	fitting := int(min(float64(weight)/(2*load), maxBatch))
	e.batchWeight = (e.batchWeight + fitting) / 2
}

func (e *engine) deliverItem(it *item) error {
	if it.problem != nil {
		return e.report(it.problem)
	}
	err := it.err
	if _, ok := err.(*workPanic); ok {
		panic(err)
	}
	if err == nil && it.selected {
		err = e.emit(it.result)
	}
	if err == nil {
		return nil
	}
	if problem, ok := err.(*Error); ok && problem.Kind == Content {
		return e.report(problem)
	}
	if errors.Is(err, httpmsg.ErrBody) || errors.Is(err, httpmsg.ErrCoding) {
		return e.report(it.record.Problem(err))
	}
	if _, located := errors.AsType[*warc.Error](err); located && errors.Is(err, it.record.Finish()) {
		return nil // the cursor reports it
	}
	return err
}

func (e *engine) report(problem *Error) error {
	if err := e.ctx.Err(); err != nil {
		return err
	}
	if problem.Kind == Failure {
		e.failed = problem.File
	}
	if e.OnProblem != nil {
		return e.OnProblem(problem)
	}
	return e.Source.Report(problem)
}

func (e *engine) endPart(p *part, r *reading) error {
	if progress := e.Source.OnProgress; progress != nil && p.small && !e.Silent {
		reached := p.stored
		if len(p.ranges) > 0 {
			reached = p.ranges[len(p.ranges)-1].End()
		}
		progress(p.file, reached)
	}
	e.summary.SharedStored += r.summary.SharedStored
	e.summary.SharedDecoded += r.summary.SharedDecoded
	if !p.last {
		return nil
	}
	summary := e.summary
	if r.summary.SHA256 != nil {
		summary.Size, summary.SHA256 = r.summary.Size, r.summary.SHA256
	}
	e.summary, e.failed = Summary{}, nil
	p.file.forgetUnspooled()
	if e.OnFile == nil {
		return nil
	}
	return e.OnFile(p.file, summary)
}

func (e *engine) releaseResults(b *batch) {
	b.results.Release()
	e.results.Add(-int64(b.counted))
	b.counted = 0
}

func (e *engine) release(b *batch) {
	e.releaseResults(b)
	b.blocks.Release()
	if b.ends != nil {
		b.ends.close()
	}
}
