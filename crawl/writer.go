package crawl

import (
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-filesystems/warc"
)

// Options holds a Writer's settings. The zero value is the default.
type Options struct {
	// MaxSize is the size at which Create's Writer starts a new file; 0 means 1 GB.
	MaxSize int64
	// Info holds more fields for each file's warcinfo.
	Info []warc.Field
	// Compressor makes a gzip writer; nil means that of compress/gzip.
	Compressor func() warc.Compressor

	// Packer, if set, is the compression of CreateFile, whatever the name of the file.
	Packer Packer
	// Force lets CreateFile replace a file that exists.
	Force bool
}

func (o Options) gzip() *compression {
	if o.Compressor != nil {
		return newCompression(o.Compressor)
	}
	return newCompression(func() warc.Compressor { return gzip.NewWriter(nil) })
}

func (o Options) compressionFor(path string) (*compression, error) {
	switch ending := strings.ToLower(filepath.Ext(path)); {
	case o.Packer != nil:
		return newCompressionBy(o.Packer), nil
	case ending == ".gz":
		return o.gzip(), nil
	case ending == ".zst":
		return nil, fmt.Errorf("crawl: %s needs an Options.Packer from package ext/codecs", path)
	}
	return newCompression(func() warc.Compressor { return nil }), nil
}

func (o Options) warcinfo(filename string) *Record {
	info := warc.Header(o.Info).Clone()
	if !info.Has("software") {
		info.Add("software", "github.com/go-filesystems/warc")
	}
	return Warcinfo(filename, info...)
}

// A Writer stores the records of a crawl. It is safe for concurrent use.
type Writer struct {
	to        destination
	exchanges openExchanges
	originals originals
}

// A destination is files, or an archive of the caller's. Its methods are safe for concurrent use.
type destination interface {
	add([]*Record) error
	sync() error
	close() error
}

// Create returns a Writer of <prefix>--0000.warc.gz and so on, and <prefix>.idx.
// Its files follow any that have that prefix.
//
// A file's name ends in .open until it is complete and synced, and only then
// does the index name it. After a crash, the .open file holds every record that
// Sync covered, and a new Writer leaves it alone and takes the next number.
func Create(prefix string) (*Writer, error) { return Options{}.Create(prefix) }

// Create is like the function [Create], with these settings.
func (o Options) Create(prefix string) (*Writer, error) {
	numbered, err := newNumberedFiles(prefix)
	if err != nil {
		return nil, err
	}
	return &Writer{to: newFiles(o, o.gzip(), numbered, cmp.Or(o.MaxSize, 1e9))}, nil
}

// CreateFile returns a Writer of one file, which is compressed if its name ends
// in .gz. It fails with fs.ErrExist if there is such a file.
//
// Until Close, the name ends in .open, as with [Create]. If no record was added, Close leaves no file.
func CreateFile(path string) (*Writer, error) { return Options{}.CreateFile(path) }

// CreateFile is like the function [CreateFile], with these settings.
func (o Options) CreateFile(path string) (*Writer, error) {
	compression, err := o.compressionFor(path)
	if err != nil {
		return nil, err
	}
	f := newFiles(o, compression, &singleFile{path: path, replace: o.Force}, 0)
	// A name that cannot be written should be known before anything is fetched.
	if err := f.series.Reserve(0); err != nil {
		return nil, err
	}
	return &Writer{to: f}, nil
}

// NewWriter returns a Writer to an archive that is open already, such as a
// stream, and starts it with a warcinfo. Whatever is under archive stays the
// caller's to sync and close.
func NewWriter(archive *warc.Writer) (*Writer, error) { return Options{}.NewWriter(archive) }

// NewWriter is like the function [NewWriter], with these settings.
func (o Options) NewWriter(archive *warc.Writer) (*Writer, error) {
	if err := o.warcinfo("").Write(archive); err != nil {
		return nil, err
	}
	return &Writer{to: &stream{archive: archive}}, nil
}

// Add writes records next to each other in one file, and then closes them.
//
// A Writer of files writes all of them or none. If the disk has no room for
// them, Add can be tried again; a failure to complete a file is final.
func (w *Writer) Add(records ...*Record) error {
	if err := w.to.add(records); err != nil {
		return err
	}
	for _, r := range records {
		r.Close()
	}
	return nil
}

// Sync makes the records added so far to a Writer of files survive a crash.
func (w *Writer) Sync() error { return w.to.sync() }

// Close completes the last file. Before that it closes any response body of a
// [Transport] that is still open, and so stores it as far as it came. It fails
// if a Transport was unable to record any exchange.
func (w *Writer) Close() error {
	lost := w.exchanges.close()
	w.originals.close()
	err := w.to.close()
	if lost != nil {
		return errors.Join(lost, err)
	}
	return err
}

// stream is the destination of a Writer from NewWriter.
type stream struct {
	mu      sync.Mutex
	archive *warc.Writer // nil once closed
}

func (s *stream) add(records []*Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.archive == nil {
		return fs.ErrClosed
	}
	for _, r := range records {
		if err := r.Write(s.archive); err != nil {
			return err
		}
	}
	return nil
}

// sync has nothing to do: a warc.Writer holds nothing back.
func (s *stream) sync() error { return s.add(nil) }

func (s *stream) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.archive == nil {
		return fs.ErrClosed
	}
	s.archive = nil
	return nil
}
