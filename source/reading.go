package source

import (
	"context"
	"crypto/sha256"
	"hash"
	"io"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/ordered"
	"github.com/go-filesystems/warc/internal/stream"
)

// A reading is a file that is open for one goroutine, which reads ranges of it through cursors.
type reading struct {
	ctx    context.Context
	pass   *Pass
	file   *File
	handle *Handle

	pool       *ordered.Pool // nil if nothing is decoded ahead
	onProblem  func(*Error)  // for those after which reading goes on; nil to stop at damage and ignore deviations
	onProgress func(offset int64)
	onStall    func() error // for a pipe

	hash    hash.Hash // of the stored bytes up to summary.Size
	summary Summary
}

// open opens the file. Unless it is read whole, it must be able to seek.
func (r *reading) open(whole bool) (err error) {
	if r.handle, err = r.file.open(r.ctx, !whole); err != nil {
		return err
	}
	h := r.handle
	if err := r.file.startReading(h, whole); err != nil {
		return err
	}
	if !whole {
		return h.complete()
	}
	if r.pass.Hash {
		r.hash = sha256.New()
	}
	streamed := h.pipe != nil || h.IsRemote()
	rereads := r.pass.Local || r.pass.ARC != nil
	if !streamed || !rereads || h.startsWith(r.ctx, "WARC/") {
		return nil
	}
	if h.recording != nil {
		return h.complete()
	}
	local, err := h.localCopy()
	if err != nil {
		return err
	}
	r.handle = local
	return h.Close()
}

func (r *reading) close() {
	if r.handle != nil {
		_ = r.handle.Close() // it was only read
	}
}

// problem returns the Error for err, which came from a range, or from the whole file if that is nil.
func (r *reading) problem(kind Kind, err error, span *Range) *Error {
	e := &Error{File: r.file, Kind: kind, Err: err}
	if at, ok := err.(*warc.Error); ok && span != nil {
		unnumbered := *at
		unnumbered.Ordinal = -1
		e.Err = &unnumbered
		if kind == Damage {
			e.Index = r.pass.indexOf(Place{File: r.file, Offset: span.Offset})
		}
	}
	return e
}

// openStream decodes length stored bytes at offset, or the rest of the file if length is negative.
func (r *reading) openStream(offset, length int64) (*stream.Stream, error) {
	config := stream.Config{Pool: r.pool, Codecs: r.pass.Source.Options.Codecs, Expect: max(length, 0)}
	if offset > 0 {
		config.Dictionary = r.pass.Source.cache.dictionary(r.file)
	} else if length < 0 && r.pool == nil && !r.handle.IsRemote() {
		config.Expect = min(max(r.handle.size, 0), smallPart)
	}
	return config.Open(r.watch(offset, length))
}

func (r *reading) watch(offset, length int64) io.Reader {
	if r.handle.pipe != nil {
		r.handle.pipe.onStall = r.onStall
	}
	w := &watched{r: r.handle.Section(offset, length), reading: r, offset: offset}
	if _, ok := w.r.(io.Seeker); ok {
		return watchedFile{w}
	}
	return w
}

// finishHash hashes the bytes that reading has not come to.
func (r *reading) finishHash() {
	if r.hash == nil {
		return
	}
	if _, err := io.Copy(io.Discard, r.watch(r.summary.Size, -1)); err == nil {
		r.summary.SHA256 = r.hash.Sum(nil)
	}
}

// watched reads stored bytes. It ends with its context, tells of progress, and feeds the hash.
type watched struct {
	r       io.Reader
	reading *reading
	offset  int64
}

func (w *watched) Read(p []byte) (int, error) {
	r := w.reading
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.r.Read(p)
	if hashed := r.summary.Size - w.offset; r.hash != nil && hashed >= 0 && hashed < int64(n) {
		r.hash.Write(p[hashed:n])
		r.summary.Size = w.offset + int64(n)
	}
	w.offset += int64(n)
	if r.onProgress != nil {
		r.onProgress(w.offset)
	}
	return n, err
}

type watchedFile struct{ *watched }

func (w watchedFile) Seek(offset int64, whence int) (_ int64, err error) {
	w.offset, err = w.r.(io.Seeker).Seek(offset, whence)
	return w.offset, err
}
