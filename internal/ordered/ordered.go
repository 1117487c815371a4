// Package ordered runs work on all cores and returns the results in order.
package ordered

import (
	"runtime"
	"sync"
)

// A Queue runs the functions pushed to it, and is driven by one goroutine.
// That goroutine is one of the workers: it runs tasks while it waits in Pop.
// The others exit whenever nothing is left to start, so a Queue needs no Close.
type Queue[T any] struct {
	workers int

	mu      sync.Mutex
	done    sync.Cond
	tasks   []*task[T] // not popped yet
	started int        // how many of them
	helpers int
}

type task[T any] struct {
	run    func() T
	result T
	done   bool
}

// New returns a Queue that runs so many tasks at once; 0 means GOMAXPROCS.
func New[T any](workers int) *Queue[T] {
	if workers <= 0 {
		workers = runtime.GOMAXPROCS(0)
	}
	q := &Queue[T]{workers: workers}
	q.done.L = &q.mu
	return q
}

// Len returns the number of results still to be popped.
func (q *Queue[T]) Len() int { return len(q.tasks) }

// Full reports that there is enough work to keep every worker busy. Popping
// whenever it holds bounds the memory in use.
func (q *Queue[T]) Full() bool { return q.Len() >= 3*q.workers }

// Push adds a task.
func (q *Queue[T]) Push(run func() T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.tasks = append(q.tasks, &task[T]{run: run})
	if q.helpers < q.workers-1 {
		q.helpers++
		go q.help()
	}
}

// Pop waits for the oldest task and returns its result.
func (q *Queue[T]) Pop() T {
	q.mu.Lock()
	defer q.mu.Unlock()
	first := q.tasks[0]
	for !first.done {
		if !q.runNext() {
			q.done.Wait()
		}
	}
	q.tasks[0] = nil
	q.tasks = q.tasks[1:]
	q.started--
	return first.result
}

func (q *Queue[T]) help() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.runNext() {
		q.done.Signal()
	}
	q.helpers--
}

// runNext runs a task, if one is waiting, with the lock released.
func (q *Queue[T]) runNext() bool {
	if q.started == len(q.tasks) {
		return false
	}
	t := q.tasks[q.started]
	q.started++
	q.mu.Unlock()
	defer func() { q.mu.Lock(); t.done = true }()
	runtime.Gosched() // with every core busy, a collection would wait to be scheduled while the heap grows
	t.result = t.run()
	return true
}
