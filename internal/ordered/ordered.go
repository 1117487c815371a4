// Package ordered runs work on all cores and returns the results in order.
//
// A [Pool] is a number of workers, and a [Queue] is one sequence of tasks for
// them. The stages of a job each have a Queue on the same Pool, so that the
// workers go wherever there is most to do.
package ordered

import (
	"runtime"
	"sync"
)

// A Pool runs the tasks of its Queues, oldest first. One goroutine drives all
// those Queues, and is itself a worker: it runs tasks while it waits in Pop.
// The others exit whenever nothing is left to start, so a Pool needs no Close.
type Pool struct {
	workers int

	mu      sync.Mutex
	done    sync.Cond
	waiting []*task
	helpers int
}

type task struct {
	run           func()
	started, done bool
}

// NewPool returns a Pool that runs so many tasks at once; 0 means GOMAXPROCS.
func NewPool(workers int) *Pool {
	if workers <= 0 {
		workers = runtime.GOMAXPROCS(0)
	}
	p := &Pool{workers: workers}
	p.done.L = &p.mu
	return p
}

// Workers returns how many tasks run at once.
func (p *Pool) Workers() int { return p.workers }

func (p *Pool) add(t *task) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.workers > 1 {
		p.waiting = append(p.waiting, t)
	}
	if p.helpers < p.workers-1 {
		p.helpers++
		go p.help()
	}
}

// wait runs t, or other tasks for as long as a helper is busy with it.
func (p *Pool) wait(t *task) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !t.started {
		p.run(t)
	}
	for !t.done {
		if !p.runNext() {
			p.done.Wait()
		}
	}
}

func (p *Pool) help() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.runNext() {
		p.done.Signal()
	}
	p.helpers--
}

// runNext runs the oldest task that is waiting, and reports whether there was one.
func (p *Pool) runNext() bool {
	for len(p.waiting) > 0 {
		t := p.waiting[0]
		p.waiting[0] = nil
		p.waiting = p.waiting[1:]
		if !t.started {
			p.run(t)
			return true
		}
	}
	return false
}

// run runs t with the lock released.
func (p *Pool) run(t *task) {
	t.started = true
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		t.run, t.done = nil, true
	}()
	runtime.Gosched() // with every core busy, a collection would wait to be scheduled while the heap grows
	t.run()
}

// A Queue gives the results of the functions pushed to it, in that order.
type Queue[T any] struct {
	pool    *Pool
	pending []*future[T]
}

type future[T any] struct {
	task
	result T
}

// New returns a Queue on a Pool of its own.
func New[T any](workers int) *Queue[T] { return On[T](NewPool(workers)) }

// On returns a Queue whose tasks p runs.
func On[T any](p *Pool) *Queue[T] { return &Queue[T]{pool: p} }

// Len returns the number of results still to be popped.
func (q *Queue[T]) Len() int { return len(q.pending) }

// Full reports that there is enough work to keep every worker busy. Popping
// whenever it holds bounds the memory in use.
func (q *Queue[T]) Full() bool { return q.Len() >= 3*q.pool.workers }

// Ready reports that there is a result which Pop need not wait for.
func (q *Queue[T]) Ready() bool {
	q.pool.mu.Lock()
	defer q.pool.mu.Unlock()
	return len(q.pending) > 0 && q.pending[0].done
}

// Push adds a task.
func (q *Queue[T]) Push(run func() T) {
	f := new(future[T])
	f.run = func() { f.result = run() }
	q.pending = append(q.pending, f)
	q.pool.add(&f.task)
}

// Pop waits for the oldest task and returns its result.
func (q *Queue[T]) Pop() T {
	first := q.pending[0]
	q.pending[0] = nil
	q.pending = q.pending[1:]
	q.pool.wait(&first.task)
	return first.result
}
