package source

import "github.com/go-filesystems/warc/internal/buffer"

// A feeder cuts a part into batches, on the goroutine that runs the job.
type feeder struct {
	*engine
	window *window
	part   *part
	batch  *batch
	err    error // that has ended the job, in a callback that could not return it

	emitting bool // a record that is still being read
}

// feed reads a part in order. The workers decode ahead of it, and work on the records behind it.
func (e *engine) feed(w *window, p *part) error {
	if p.mayWait {
		if err := e.idle(w); err != nil {
			return err
		}
	}
	f := &feeder{engine: e, window: w, part: p, batch: &batch{part: p}}
	r := e.newReading(p)
	r.pool, r.onProblem, r.onStall = e.pool, f.addProblem, f.stall
	if report := e.Source.OnProgress; report != nil && !e.Silent {
		r.onProgress = func(offset int64) { report(p.file, offset) }
	}
	isRead := false
	defer func() {
		if !isRead {
			w.abandon() // before the file is closed, which the workers may be using
			r.close()
		}
	}()
	if err := r.read(p, f.addRecord); err != nil {
		return err
	}
	if f.err != nil {
		return f.err
	}
	isRead, f.batch.ends = true, r
	return f.submit()
}

func (f *feeder) addRecord(c *cursor) error {
	if f.err != nil {
		return f.err
	}
	limit := int64(maxHeld)
	if f.Headers {
		limit = maxHeldHeader
	}
	if c.current.at.Size > limit {
		return f.stream(c.current)
	}
	if c.hold(&f.batch.blocks) == nil { // an error has been reported, or comes again from next
		f.batch.add(item{record: c.current})
	}
	if f.err != nil || f.batch.weight < f.batchWeight {
		return f.err
	}
	return f.submit()
}

func (f *feeder) submit() error {
	b := f.batch
	f.batch = &batch{part: f.part, items: make([]item, 0, len(b.items))}
	return f.window.add(b)
}

// stream works on a record that is too large to hold, while the workers finish those before it.
func (f *feeder) stream(rec *Record) error {
	if err := f.submit(); err != nil {
		return err
	}
	var results buffer.Arena
	defer results.Release()
	it := item{record: rec}
	f.visit(&it, &results)
	if err := f.flush(); err != nil {
		return err
	}
	if f.part.mayWait {
		if err := f.idle(f.window); err != nil {
			return err
		}
	}
	f.emitting = true
	defer func() { f.emitting = false }()
	return f.deliverItem(&it)
}

func (f *feeder) addProblem(e *Error) {
	if f.err != nil {
		return
	}
	f.batch.add(item{problem: e})
	if e.Kind != Deviation || len(f.batch.items) >= maxBatch/itemWeight {
		_ = f.flush() // f.err keeps the error
	}
}

// flush delivers all the items so far. The batch keeps its memory, which a record may be on its way into.
func (f *feeder) flush() error {
	if f.err == nil && len(f.batch.items) > 0 {
		f.err = f.window.add(&batch{part: f.part, items: f.batch.items})
		f.batch.items = nil
	}
	if f.err == nil {
		f.err = f.window.drain()
	}
	if f.err != nil {
		f.cancel() // so that no search after damage goes on
	}
	return f.err
}

// stall is called when a pipe has nothing to give for now.
func (f *feeder) stall() error {
	if f.emitting {
		return nil // OnIdle might flush the very buffer that emit is reading into
	}
	if err := f.flush(); err != nil {
		return err
	}
	return f.idle(f.window)
}
