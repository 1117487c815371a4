package source

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/internal/stream"
	"github.com/go-filesystems/warc/remote"
)

// A File is one input. It is known by its address, and so is never copied.
type File struct {
	// Name is a path, a URL, or "-" for standard input.
	Name string
	// Opener, if set, turns the name into bytes. A [Resolver] chooses it by the name's scheme.
	// Without one, the name is a path, an http or https URL, or "-".
	Opener Opener
	// Open, if set, supplies the contents from some other store, in place of that.
	Open func() (io.ReadCloser, error)
	// Ranges, if not nil, are the only parts that are read.
	Ranges []Range
	// Parent is the file that holds this one, if it is a member of a package.
	Parent *File
	// Contents is what a [Lister] has learnt of a file that holds others.
	Contents any
	// Size, if not 0, is the length of what Opener gives, which must then be no pipe.
	// Small files are read side by side.
	Size int64

	resolver *Resolver

	downloads     bool          // a URL is read as a pipe
	sniffed       *bufio.Reader // holds the first bytes of a pipe
	sniffedCloser io.Closer

	mu        sync.Mutex
	spooled   bool       // a pipe is to be recorded
	recording *recording // of a pipe
	drained   bool       // a pipe has been read without that
	readWhole bool       // a pass has set out to read all of it
}

// An Opener opens the file of that name. It may be called from several goroutines at once.
type Opener func(ctx context.Context, name string) (*Handle, error)

// HTTP returns the Opener of http and https URLs.
func HTTP(o remote.Options) Opener {
	return func(ctx context.Context, name string) (*Handle, error) {
		return RemoteHandle(o.Open(ctx, name)), nil
	}
}

// Files returns a File for each name.
func Files(names ...string) []*File {
	files := make([]*File, len(names))
	for i, name := range names {
		files[i] = &File{Name: name}
	}
	return files
}

// Named returns the File of another name, such as one that f lists, with the openers that f had.
func (f *File) Named(name string) *File {
	if f.resolver == nil && f.Parent != nil {
		return f.Parent.Named(name)
	}
	return f.resolver.File(name)
}

// String returns the name without any credentials.
func (f *File) String() string {
	if f.Parent != nil {
		if member, ok := strings.CutPrefix(f.Name, f.Parent.Name); ok {
			return f.Parent.String() + member
		}
	}
	if isHTTP(f.Name) {
		return remote.Redact(f.Name)
	}
	return f.Name
}

// Base returns the last element of the name.
func (f *File) Base() string {
	if f.Parent == nil && isHTTP(f.Name) {
		if u, err := url.Parse(f.Name); err == nil {
			return path.Base(u.Path)
		}
	}
	return filepath.Base(f.Name)
}

// IsRemote reports whether reading f goes over a network.
func (f *File) IsRemote() bool {
	if f.Parent != nil {
		return f.Parent.IsRemote()
	}
	return IsURL(f.Name)
}

// isPath reports whether the name is opened as a path of this machine.
func (f *File) isPath() bool {
	return f.Open == nil && f.Opener == nil && f.Name != "-" && !isHTTP(f.Name)
}

// regularSize returns the size of a file that is no pipe, if that is known without opening it.
func (f *File) regularSize() (size int64, ok bool) {
	if f.Size > 0 {
		return f.Size, true
	}
	if !f.isPath() {
		return 0, false
	}
	info, err := os.Stat(f.Name)
	if err != nil || !info.Mode().IsRegular() {
		return 0, false
	}
	return info.Size(), true
}

// Handle opens f. Reading a pipe or URL fails once ctx is done.
// A pipe that is spooled is first read to its end, and is then like a file.
func (f *File) Handle(ctx context.Context) (*Handle, error) {
	h, err := f.open(ctx, false)
	if err != nil {
		return nil, err
	}
	return h, h.complete()
}

// open opens f without waiting for the end of a pipe. If seek is set, a pipe is recorded even if it is not spooled.
func (f *File) open(ctx context.Context, seek bool) (*Handle, error) {
	f.mu.Lock()
	if f.drained { // and opening a named pipe again would wait for ever
		f.mu.Unlock()
		return nil, errDrained
	}
	if f.recording == nil && !f.spooled && !seek {
		f.mu.Unlock()
		return f.openName(ctx, ctx)
	}
	defer f.mu.Unlock()
	if f.recording == nil {
		lasting := ctx
		if !f.IsRemote() {
			lasting = context.WithoutCancel(ctx) // a recording outlives the pass that starts it
		}
		h, err := f.openName(ctx, lasting)
		if err != nil || h.pipe == nil {
			return h, err
		}
		f.recording = &recording{pipe: h.pipe.r, closer: h}
	}
	pipe := &interruptible{ctx: ctx, r: &playback{recording: f.recording}}
	return &Handle{pipe: pipe, recording: f.recording}, nil
}

// openName is the one place where a name becomes bytes. An Opener gets the second context.
func (f *File) openName(ctx, lasting context.Context) (h *Handle, err error) {
	switch {
	case f.sniffed != nil:
		h = &Handle{pipe: &interruptible{r: f.sniffed}, closer: f.sniffedCloser}
	case f.Open != nil:
		h, err = openStore(f.Open)
	case f.Opener != nil:
		h, err = f.Opener(lasting, f.Name)
	case f.Name == "-":
		h = fileHandle(os.Stdin, nil)
	case isHTTP(f.Name):
		h = RemoteHandle(remote.Open(ctx, f.Name))
	default:
		h, err = openStore(func() (io.ReadCloser, error) { return os.Open(f.Name) })
	}
	if err != nil {
		return nil, err
	}
	if f.downloads && h.IsRemote() {
		h = &Handle{pipe: &interruptible{r: h.Section(0, -1)}, closer: h}
	}
	if h.pipe != nil {
		h.pipe.ctx = ctx
	}
	return h, nil
}

func openStore(open func() (io.ReadCloser, error)) (*Handle, error) {
	r, err := open()
	if err != nil {
		return nil, err
	}
	if file, ok := r.(*os.File); ok {
		return fileHandle(file, file), nil
	}
	return PipeHandle(r), nil
}

// download makes a file on a server count as a spooled pipe, and reports whether it did.
// That is for one which a job reads whole anyway: a look-up must not fetch gigabytes unasked.
func (f *File) download() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.spooled && f.readWhole && !f.downloads {
		f.downloads = true
	}
	return f.downloads
}

var errDrained = errors.New("a pipe can be read only once, unless Source.Spool is called first")

// startReading fails if h is of a pipe whose start has been read and not kept.
func (f *File) startReading(h *Handle, whole bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.readWhole = f.readWhole || whole
	if h.pipe == nil || f.Open != nil || f.Opener != nil {
		return nil // those start anew each time
	}
	if f.drained {
		return errDrained
	}
	f.drained = h.recording == nil
	return nil
}

// forget deletes the recording of a pipe.
func (f *File) forget() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.recording != nil {
		f.recording.close()
		f.recording = nil
	}
}

// forgetUnspooled deletes a recording that was made for one pass only.
func (f *File) forgetUnspooled() {
	f.mu.Lock()
	spooled := f.spooled
	f.mu.Unlock()
	if !spooled {
		f.forget()
	}
}

// Head returns the first decoded bytes of a file, or nil for a pipe that is not spooled.
func (f *File) Head(ctx context.Context, codecs warc.Codecs) ([]byte, error) {
	f.mu.Lock()
	spooled := f.spooled
	f.mu.Unlock()
	if !spooled && f.IsNamedPipe() {
		return nil, nil // closing it would end its writer
	}
	h, err := f.open(ctx, false)
	if err != nil {
		return nil, err
	}
	defer func() { _ = h.Close() }()
	if h.pipe != nil && h.recording == nil && f.Parent == nil {
		return nil, nil
	}
	length := int64(-1)
	if h.IsRemote() {
		length = 16 << 10 // or the server starts sending it all
	}
	s, err := stream.Config{Codecs: codecs}.Open(h.Section(0, length))
	if err != nil {
		return nil, err
	}
	head, _ := s.PeekAcross(stream.StartSize)
	return head, nil
}
