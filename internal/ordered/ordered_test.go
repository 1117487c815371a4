package ordered

import (
	"runtime"
	"sync"
	"testing"
)

func TestResultsComeInOrder(t *testing.T) {
	for _, workers := range []int{1, 2, 9} {
		q, want := New[int](workers), 0
		for i := 0; i < 2000 || q.Len() > 0; i++ {
			if i < 2000 {
				q.Push(func() int {
					for range i % 5 {
						runtime.Gosched()
					}
					return i
				})
			}
			if q.Full() || i >= 2000 {
				if got := q.Pop(); got != want {
					t.Fatalf("%d workers: got %d, want %d", workers, got, want)
				}
				want++
			}
		}
	}
}

func TestEveryWorkerRuns(t *testing.T) {
	const workers = 4
	q := New[int](workers)
	var all sync.WaitGroup
	all.Add(workers)
	for range workers {
		q.Push(func() int { all.Done(); all.Wait(); return 1 }) // deadlocks unless all run at once
	}
	if n := q.Pop() + q.Pop() + q.Pop() + q.Pop(); n != workers {
		t.Errorf("%d results", n)
	}
}
