package crawl

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/go-filesystems/warc/internal/output"
)

// openSuffix ends the name of an unfinished file, as it does for Heritrix.
const openSuffix = ".open"

// files is the destination of a Writer from Create or CreateFile. It takes its
// lock only to append members that are ready.
type files struct {
	opts        Options
	compression *compression
	naming      naming

	mu     sync.Mutex
	series output.Series
	closed bool
}

// A naming is what sets numbered files apart from a single one. It is used under the lock of files.
type naming interface {
	// create starts the next file, under a name that ends in openSuffix.
	create() (*output.File, error)
	// added is told where in a file a record is.
	added(r *Record, file *output.File, offset, length int64)
	// finish gives a file its final name.
	finish(*output.File) error
}

func newFiles(o Options, c *compression, n naming, maxSize int64) *files {
	f := &files{opts: o, compression: c, naming: n}
	f.series = output.Series{MaxSize: maxSize, Start: f.startFile, Done: n.finish}
	return f
}

// startFile creates the next file, and returns what it begins with.
func (f *files) startFile() (_ *output.File, head []byte, _ error) {
	file, err := f.naming.create()
	if err != nil {
		return nil, nil, err
	}
	if packer := f.compression.packer; packer != nil {
		head = append(head, packer.Preamble()...)
	}
	warcinfo := f.opts.warcinfo(filepath.Base(file.Path))
	err = f.compression.packAtOnce([]*Record{warcinfo}, func(b *batch) error {
		member, err := io.ReadAll(b.members.Reader())
		head = append(head, member...)
		return err
	})
	if err == nil {
		err = output.SyncDir(file.Path)
	}
	if err != nil {
		file.Discard()
		return nil, nil, err
	}
	return file, head, nil
}

func (f *files) add(records []*Record) error {
	return f.compression.pack(records, func(b *batch) error { return f.append(records, b) })
}

// append writes all of a batch, or none of it.
func (f *files) append(records []*Record, b *batch) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return fs.ErrClosed
	}
	if len(records) == 0 {
		return f.series.Err()
	}
	if err := f.series.Reserve(b.members.Size()); err != nil {
		return err
	}
	offset := f.series.Size()
	if _, err := b.members.WriteTo(&f.series); err != nil {
		f.series.Undo()
		return err
	}
	if err := f.series.Flush(); err != nil {
		return err
	}
	var start int64
	for i, r := range records {
		f.naming.added(r, f.series.File(), offset+start, b.ends[i]-start)
		start = b.ends[i]
	}
	return nil
}

func (f *files) sync() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return fs.ErrClosed
	}
	return f.series.Sync()
}

func (f *files) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return fs.ErrClosed
	}
	f.closed = true
	err := f.series.EndFile()
	if file := f.series.File(); file != nil {
		// It has failed, and keeps its unfinished name for warc repair.
		return errors.Join(err, file.Close())
	}
	return err
}
