package source

import "github.com/go-filesystems/warc/internal/ordered"

// A window is a sequence of batches that are under way. It delivers the oldest whenever it is full.
type window struct {
	engine  *engine
	queue   *ordered.Queue[*batch]
	weights []int // of the batches in the queue
	weight  int
}

func (e *engine) newWindow() *window { return &window{engine: e, queue: ordered.On[*batch](e.pool)} }

// add has a worker work on a batch that is filled.
func (w *window) add(b *batch) error {
	return w.push(b.weight, func() *batch {
		w.engine.workOn(b, 0)
		return b
	})
}

// addSmall has a worker read a small part, and work on it.
func (w *window) addSmall(p *part) error {
	const usualRatio = 4 // of decoded to stored size
	weight := usualRatio * int(p.stored)
	if p.file.IsRemote() {
		weight = max(weight, w.capacity()/remoteParts)
	}
	return w.push(weight, func() *batch {
		b := &batch{part: p}
		if w.engine.ctx.Err() == nil {
			b.fill(w.engine.newReading(p))
			w.engine.workOn(b, 0)
		}
		return b
	})
}

func (w *window) push(weight int, task func() *batch) error {
	w.queue.Push(task)
	w.weights = append(w.weights, weight)
	w.weight += weight
	for w.isFull() || w.queue.Ready() {
		if err := w.engine.deliver(w.pop()); err != nil {
			return err
		}
	}
	return nil
}

func (w *window) capacity() int { return windowWeight * w.engine.pool.Workers() }

func (w *window) isFull() bool {
	batches, workers := w.queue.Len(), w.engine.pool.Workers()
	switch {
	case batches == 0:
		return false
	case workers == 1 || batches >= windowBatches*workers || w.engine.isCrowded():
		return true
	case batches <= min(workers, remoteParts-1):
		return false // however large they are, there is one for the next worker
	}
	return w.weight >= w.capacity()
}

func (w *window) pop() *batch {
	w.weight -= w.weights[0]
	w.weights = w.weights[1:]
	return w.queue.Pop()
}

// drain delivers every batch.
func (w *window) drain() error {
	for w.queue.Len() > 0 {
		if err := w.engine.deliver(w.pop()); err != nil {
			return err
		}
	}
	return nil
}

// abandon ends the job, if any batch is left, and waits for the workers to let go of those.
func (w *window) abandon() {
	for w.queue.Len() > 0 {
		w.engine.cancel()
		w.engine.release(w.pop())
	}
}
