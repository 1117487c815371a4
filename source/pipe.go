package source

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-filesystems/warc/internal/spool"
)

// stallTime is how long a pipe is silent before what has come through it is dealt with.
const stallTime = 5 * time.Millisecond

// await runs a call that may block, and stops waiting for it once ctx is done.
// If the call takes a while, it first calls onStall, which may be nil.
func await(ctx context.Context, onStall func() error, call func()) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		call()
	}()
	var stalled <-chan time.Time
	if onStall != nil {
		stalled = time.After(stallTime)
	}
	for {
		select {
		case <-done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-stalled:
			if err := onStall(); err != nil {
				return err
			}
		}
	}
}

// An interruptible reads a pipe through await.
type interruptible struct {
	ctx     context.Context
	r       io.Reader
	onStall func() error
}

func (r *interruptible) Read(p []byte) (int, error) {
	var n int
	var readErr error
	if err := await(r.ctx, r.onStall, func() { n, readErr = r.r.Read(p) }); err != nil {
		return 0, err
	}
	return n, readErr
}

// A recording keeps all that comes through a pipe. Whoever needs more of it than there is reads the pipe.
// If there is no room to keep it, only going back fails: a job may never need to.
type recording struct {
	closer io.Closer
	closed atomic.Bool

	mu   sync.Mutex
	pipe io.Reader
	kept spool.Buffer
	err  error // that ended the pipe

	taken int64 // from the pipe, by readAt
	lost  error // why nothing is kept any more
}

func (r *recording) readAt(p []byte, offset int64) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed.Load() {
		return 0, fs.ErrClosed
	}
	if r.lost != nil && offset < r.taken {
		return 0, r.lost
	}
	if rest := r.kept.Size() - offset; rest > 0 {
		return r.kept.Reader().ReadAt(p[:min(int64(len(p)), rest)], offset)
	}
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.pipe.Read(p)
	r.err = err
	r.keep(p[:n])
	return n, err
}

func (r *recording) keep(p []byte) {
	r.taken += int64(len(p))
	if r.lost != nil {
		return
	}
	if _, err := r.kept.Write(p); err != nil {
		r.lost = fmt.Errorf("a copy of the pipe could not be kept: %w", err)
		r.kept.Reset()
	}
}

// complete reads the pipe to its end, and returns all of it.
func (r *recording) complete(ctx context.Context) (*io.SectionReader, error) {
	var all *io.SectionReader
	var pipeErr error
	err := await(ctx, nil, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.lost != nil {
			pipeErr = r.lost
			return
		}
		if r.err == nil {
			_, r.err = io.Copy(&r.kept, r.pipe)
		}
		if r.err == nil {
			r.err = io.EOF
		}
		all, pipeErr = r.kept.Reader(), r.err
	})
	if err != nil {
		return nil, err
	}
	if pipeErr != io.EOF {
		return nil, pipeErr
	}
	return all, nil
}

// close does not wait for a read that was given up. The collector then deletes the temporary file.
func (r *recording) close() {
	r.closed.Store(true)
	_ = r.closer.Close()
	if r.mu.TryLock() {
		defer r.mu.Unlock()
		r.kept.Reset()
	}
}

// A playback reads a recording from its start.
type playback struct {
	recording *recording
	offset    int64
}

func (p *playback) Read(b []byte) (int, error) {
	n, err := p.recording.readAt(b, p.offset)
	p.offset += int64(n)
	return n, err
}
