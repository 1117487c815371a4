package fetch

import (
	"sync"
	"time"
)

// maxPending is how many tasks may be pending before the list of URLs has to wait.
const maxPending = 4096

// A queue hands tasks to the workers, as fast as each host may be asked.
//
// Hosts take turns. A host is in turns whenever it has a task that could start,
// but for a pause. One that comes up during a pause is set aside until the pause is over.
type queue struct {
	perHost int
	delay   time.Duration

	mu         sync.Mutex
	work, room sync.Cond // for the workers, and for the list
	hosts      map[string]*host
	turns      []*host
	pending    int // tasks that are waiting or running
	closed     bool
	abandoned  bool
}

type host struct {
	name      string
	waiting   []*task
	running   int
	notBefore time.Time
	hasTurn   bool  // it is in turns, or a timer will put it there
	refusal   error // if set, it has asked for a longer pause than is worth waiting
}

func newQueue(perHost int, delay time.Duration) *queue {
	q := &queue{perHost: perHost, delay: delay, hosts: map[string]*host{}}
	q.work.L, q.room.L = &q.mu, &q.mu
	return q
}

// awaitRoom waits until there are few enough tasks. It returns false if the queue is abandoned.
func (q *queue) awaitRoom() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.pending >= maxPending && !q.abandoned {
		q.room.Wait()
	}
	return !q.abandoned
}

func (q *queue) add(t *task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	name := t.url.Hostname()
	h := q.hosts[name]
	if h == nil {
		h = &host{name: name}
		q.hosts[name] = h
	}
	h.waiting = append(h.waiting, t)
	q.pending++
	q.offer(h)
}

// offer gives h a turn if it can use one.
func (q *queue) offer(h *host) {
	if !h.hasTurn && len(h.waiting) > 0 && h.running < q.perHost {
		h.hasTurn = true
		q.turns = append(q.turns, h)
		q.work.Signal()
	}
}

// take waits for a task, for which done must be called. It returns nil when there
// will be no more. With a refusal, the task should fail without a request.
func (q *queue) take() (_ *task, refusal error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.abandoned && (q.pending > 0 || !q.closed) {
		if len(q.turns) == 0 {
			q.work.Wait()
			continue
		}
		h := popFirst(&q.turns)
		if pause := time.Until(h.notBefore); pause > 0 && h.refusal == nil {
			time.AfterFunc(pause, func() { q.resume(h) })
			continue
		}
		t := popFirst(&h.waiting)
		h.running++
		h.notBefore = time.Now().Add(q.delay)
		h.hasTurn = false
		q.offer(h)
		return t, h.refusal
	}
	return nil, nil
}

func popFirst[T any](list *[]*T) *T {
	first := (*list)[0]
	(*list)[0] = nil
	*list = (*list)[1:]
	return first
}

func (q *queue) resume(h *host) {
	q.mu.Lock()
	defer q.mu.Unlock()
	h.hasTurn = false
	q.offer(h)
	q.forget(h)
}

// pause keeps new requests from the host of a running task, for that long.
func (q *queue) pause(t *task, d time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	h := q.hosts[t.url.Hostname()]
	if end := time.Now().Add(d); end.After(h.notBefore) {
		h.notBefore = end
	}
}

// giveUp makes all further tasks fail that are for the host of a running one.
func (q *queue) giveUp(t *task, refusal error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.hosts[t.url.Hostname()].refusal = refusal
}

func (q *queue) done(t *task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	h := q.hosts[t.url.Hostname()]
	h.running--
	q.offer(h)
	q.forget(h)
	q.pending--
	if q.pending < maxPending-maxPending/8 { // and not for each task, which would cost a switch each
		q.room.Signal()
	}
	if q.pending == 0 {
		q.work.Broadcast()
	}
}

// forget drops an idle host once its pause is over, so that a million hosts take no memory.
func (q *queue) forget(h *host) {
	if h.hasTurn || h.running > 0 || h.refusal != nil {
		return
	}
	if pause := time.Until(h.notBefore); pause > 0 {
		h.hasTurn = true
		time.AfterFunc(pause, func() { q.resume(h) })
		return
	}
	delete(q.hosts, h.name)
}

// close says that only a running task will add more.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.work.Broadcast()
}

// abandon drops the tasks that are waiting.
func (q *queue) abandon() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.abandoned = true
	q.work.Broadcast()
	q.room.Broadcast()
}
