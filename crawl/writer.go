package crawl

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/safefile"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/uri"
)

const (
	ending     = ".warc.gz"
	openSuffix = ".open" // as Heritrix names an unfinished file
)

// Options holds a Writer's settings. The zero value is the default.
type Options struct {
	// MaxSize is the size at which a new file starts; 0 means 1 GB.
	MaxSize int64
	// Info holds more fields for each file's warcinfo.
	Info []warc.Field
	// Compressor makes a gzip writer; nil means that of compress/gzip.
	Compressor func() warc.Compressor
}

// A Writer writes <prefix>--0000.warc.gz and so on, and <prefix>.idx.
// It is safe for concurrent use, and each caller compresses its own records.
//
// A file's name ends in .open until it is complete and synced, and only then
// does the index name it. After a crash, the .open file holds every record that
// Sync covered, and a new Writer leaves it alone and takes the next number.
type Writer struct {
	prefix  string
	opts    Options
	packers sync.Pool

	mu    sync.Mutex
	next  int
	file  *safefile.File // nil between files
	size  int64
	lines []Line
	err   error
}

// Create returns a Writer whose files follow any that have that prefix.
func Create(prefix string) (*Writer, error) { return Options{}.Create(prefix) }

// Create is like the function [Create], with these settings.
func (o Options) Create(prefix string) (*Writer, error) {
	if o.MaxSize = cmp.Or(o.MaxSize, 1e9); o.Compressor == nil {
		o.Compressor = func() warc.Compressor { return gzip.NewWriter(nil) }
	}
	dir, base := filepath.Split(prefix)
	entries, err := os.ReadDir(cmp.Or(dir, "."))
	if err != nil {
		return nil, err
	}
	w := &Writer{prefix: prefix, opts: o}
	follow := func(name string) {
		rest, ok := strings.CutPrefix(name, base+"--")
		digits, _, _ := strings.Cut(rest, ".")
		if n, err := strconv.Atoi(digits); ok && err == nil {
			w.next = max(w.next, n+1)
		}
	}
	for _, e := range entries {
		follow(e.Name())
	}
	// Finished files may have been moved away, and the index still names them.
	return w, eachLine(prefix+".idx", follow)
}

// A packer compresses one caller's records.
type packer struct {
	members spool.Buffer
	writer  *warc.Writer
}

func (w *Writer) pack(records ...*Record) (*packer, []Line, error) {
	p, ok := w.packers.Get().(*packer)
	if !ok {
		p = new(packer)
		p.writer = warc.NewCompressedWriter(&p.members, w.opts.Compressor())
	}
	var lines []Line
	for _, r := range records {
		start := p.members.Size()
		if err := r.Write(p.writer); err != nil {
			p.members.Reset()
			return nil, nil, err
		}
		lines = Extend(lines, Line{Domain: uri.Host(r.TargetURI()), Offset: start, Length: p.members.Size() - start})
	}
	return p, lines, nil
}

func (w *Writer) release(p *packer) {
	p.members.Reset()
	w.packers.Put(p)
}

// Add writes records next to each other in one file, all of them or none.
// Once they are written it closes them. If the disk has no room for them, it can be
// tried again; a failure to complete a file is final.
func (w *Writer) Add(records ...*Record) error {
	p, lines, err := w.pack(records...)
	if err != nil {
		return err
	}
	defer w.release(p)

	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil && w.file != nil && w.size+p.members.Size() > w.opts.MaxSize {
		w.err = w.finishFile()
	}
	if w.err != nil || len(records) == 0 {
		return w.err
	}
	if w.file == nil {
		if err := w.startFile(); err != nil {
			return err
		}
	}
	start := w.size
	if err := w.write(p); err != nil {
		return err
	}
	for _, l := range lines {
		l.File, l.Offset = filepath.Base(w.file.Path), start+l.Offset
		w.lines = Extend(w.lines, l)
	}
	for _, r := range records {
		r.Close()
	}
	return nil
}

func (w *Writer) write(p *packer) error {
	n, err := p.members.WriteTo(io.NewOffsetWriter(w.file, w.size))
	if err != nil {
		w.err = w.file.Truncate(w.size)
		return err
	}
	w.size += n
	return nil
}

func (w *Writer) startFile() (err error) {
	for ; w.file == nil; w.next++ {
		path := FileName(w.prefix, w.next, ending)
		if w.file, err = safefile.CreateAs(path+openSuffix, path, false); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	w.size, w.lines = 0, nil
	info := warc.Header(w.opts.Info).Clone()
	if !info.Has("software") {
		info.Add("software", "github.com/go-filesystems/warc")
	}
	p, _, err := w.pack(Warcinfo(filepath.Base(w.file.Path), info...))
	if err == nil {
		err = cmp.Or(w.write(p), safefile.SyncDir(w.file.Path))
		w.release(p)
	}
	if err != nil {
		w.file.Discard()
		w.file, w.next = nil, w.next-1
	}
	return err
}

func (w *Writer) finishFile() error {
	f := w.file
	w.file = nil
	if err := f.Commit(); err != nil {
		return err
	}
	if err := appendLines(w.prefix+".idx", w.lines); err != nil {
		return fmt.Errorf("%s is complete, but not in the index: %w", f.Path, err)
	}
	return nil
}

// Sync makes the records added so far survive a crash.
func (w *Writer) Sync() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil && w.file != nil {
		w.err = w.file.Sync() // after a failure, nobody knows what is on the disk
	}
	return w.err
}

// Close completes the last file.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.err
	if err == nil && w.file != nil {
		err = w.finishFile()
	} else if w.file != nil {
		_ = w.file.Close()
	}
	w.err = cmp.Or(err, fs.ErrClosed)
	return err
}

func eachLine(path string, do func(string)) error {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	lines := bufio.NewScanner(f)
	for lines.Scan() {
		do(lines.Text())
	}
	return lines.Err()
}

// appendLines adds all of the lines to the index, or none.
func appendLines(path string, lines []Line) error {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }() // Sync has told all there is to tell
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if last := []byte{'\n'}; size > 0 {
		if _, err := f.ReadAt(last, size-1); err != nil || last[0] != '\n' {
			text.WriteByte('\n')
		}
	}
	for _, l := range lines {
		fmt.Fprintln(&text, l)
	}
	if _, err := f.Write(text.Bytes()); err != nil {
		return errors.Join(err, os.Truncate(path, size))
	}
	return f.Sync()
}
