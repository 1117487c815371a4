package extract

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/internal/buffer"
	"github.com/go-filesystems/warc/internal/ordered"
)

// A file is one that is to be written.
type file struct {
	Entry
	folders []string // those that it would like
	name    string   // likewise
	date    time.Time
	payload []byte         // unless that is streamed
	memory  *buffer.Buffer // that it lies in, if that is its own

	newFolders []string // of its Path, for which it is the first file
	replaces   bool     // a file of an earlier job
	err        error    // from writing it
}

func newFile(d *capture.Document) *file {
	f := &file{Entry: newEntry(d)}
	if date, err := d.Record.Date(); err == nil {
		f.date = date
	}
	return f
}

func (f *file) copyMemory(w io.Writer) error {
	_, err := w.Write(f.payload)
	return err
}

// A writer writes files on all cores, and lists them in the manifest in the order in which they came.
type writer struct {
	tree    *tree
	workers int
	queue   *ordered.Queue[[]*file]
	batch   []*file
	weight  int // of the batch

	manifest *os.File
	buffered *bufio.Writer
	lines    *json.Encoder
	files    int
}

const (
	batchWeight = 256 << 10
	fileWeight  = 8 << 10 // about as many bytes take the same time to write
)

func newWriter(t *tree, workers int) (*writer, error) {
	manifest, err := create(filepath.Join(t.dir, Manifest), t.force)
	if err != nil {
		return nil, err
	}
	pool := ordered.NewPool(workers)
	w := &writer{tree: t, workers: pool.Workers(), queue: ordered.On[[]*file](pool)}
	w.manifest, w.buffered = manifest, bufio.NewWriter(manifest)
	w.lines = json.NewEncoder(w.buffered)
	w.lines.SetEscapeHTML(false)
	return w, nil
}

// add writes a file whose payload is in memory, sooner or later.
func (w *writer) add(f *file) error {
	w.tree.claim(f)
	w.batch = append(w.batch, f)
	w.weight += fileWeight + len(f.memory.Data)
	if w.weight < batchWeight {
		return nil
	}
	w.submit()
	if w.queue.Len() >= 2*w.workers {
		return w.collect(w.queue.Len() - 1)
	}
	return nil
}

func (w *writer) submit() {
	batch := w.batch
	w.batch, w.weight = nil, 0
	w.queue.Push(func() []*file {
		for _, f := range batch {
			f.err = f.write(w.tree.dir, f.copyMemory)
		}
		return batch
	})
}

// collect lists the files of all but so many batches, and returns the first error among them.
func (w *writer) collect(leave int) (first error) {
	for w.queue.Len() > leave {
		for _, f := range w.queue.Pop() {
			err := w.list(f, f.copyMemory)
			f.memory.Release()
			first = cmp.Or(first, err)
		}
	}
	return first
}

// list puts a file in the manifest. If its name was taken after all, it first writes it under
// another: some file systems take names for the same that differ in more than case.
func (w *writer) list(f *file, fill func(io.Writer) error) error {
	for errors.Is(f.err, fs.ErrExist) {
		w.writeNow(f, fill)
	}
	if f.err != nil {
		return f.err
	}
	w.files++
	return w.lines.Encode(f.Entry)
}

func (w *writer) writeNow(f *file, fill func(io.Writer) error) {
	w.tree.claim(f)
	f.err = f.write(w.tree.dir, fill)
}

// stream writes a file now, with what fill gives.
func (w *writer) stream(f *file, fill func(io.Writer) error) error {
	w.submit()
	w.writeNow(f, fill)
	if err := w.collect(0); err != nil {
		_ = w.list(f, fill) // the job ends with the earlier error
		return err
	}
	return w.list(f, fill)
}

func (w *writer) close() error {
	w.submit()
	writeErr := w.collect(0)
	flushErr := w.buffered.Flush()
	return cmp.Or(writeErr, flushErr, w.manifest.Close())
}

// write makes a whole file under dir, or none.
func (f *file) write(dir string, fill func(io.Writer) error) error {
	path := filepath.Join(dir, f.Path)
	for _, folder := range f.newFolders {
		_ = os.Mkdir(filepath.Join(dir, folder), 0o777) // an error comes again below
	}
	out, err := create(path, f.replaces)
	if errors.Is(err, fs.ErrNotExist) { // another worker is still to make a folder
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		out, err = create(path, f.replaces)
	}
	if err != nil {
		return err
	}
	err = fill(out)
	if closeErr := out.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = os.Chtimes(path, f.date, f.date)
	}
	if err != nil {
		_ = os.Remove(path)
	}
	return err
}

// create never writes into a file that exists, which may be linked from elsewhere, and follows no link to one.
func create(path string, replace bool) (*os.File, error) {
	if replace {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}
