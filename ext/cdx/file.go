package cdx

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"

	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/ext/internal/text"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/remote"
	"github.com/go-filesystems/warc/source"
)

// smallIndex is the size up to which reading an index costs no more than searching it.
const smallIndex = 256 << 10

// An indexFile is an Index whose first lines have been looked at. Many goroutines can use it.
type indexFile struct {
	Index
	contents
	start

	order  atomic.Int32 // of its lines, once all have been read
	sorted sortedText
	shards shards // of a summary
}

// What is known of the order of an index.
const (
	orderUnknown int32 = iota
	inOrder
	outOfOrder
)

func openIndex(ctx context.Context, index Index) (*indexFile, error) {
	x := &indexFile{Index: index, contents: contents{file: index.File}}
	head, err := x.load(ctx)
	if err == nil {
		x.start = startOf(head)
		x.sorted.contents = &x.contents
	}
	if err == nil && x.format == ZipNum {
		err = x.makeSearchable(ctx)
	}
	if err != nil {
		x.close()
		return nil, x.problem(err)
	}
	return x, nil
}

// makeSearchable copies a summary that cannot be searched where it is.
func (x *indexFile) makeSearchable(ctx context.Context) error {
	ok, err := x.canBisect(ctx)
	if ok || err != nil {
		return err
	}
	r, done, err := x.text(ctx)
	if err != nil {
		return err
	}
	defer done()
	if err := x.replaceWith(r); err != nil {
		return err
	}
	x.plain = true
	return nil
}

// canBisect reports whether the lines can be reached by their offsets.
func (x *indexFile) canBisect(ctx context.Context) (bool, error) {
	if !x.plain || x.size < 0 {
		return false, nil
	}
	if !x.isRemote() {
		return true, nil
	}
	err := x.sorted.probeMiddle(ctx)
	if errors.Is(err, remote.ErrNoRanges) {
		return false, nil
	}
	return err == nil, err
}

// isSmall reports whether the index is known to be no larger than smallIndex.
func (x *indexFile) isSmall() bool { return x.size >= 0 && x.size <= smallIndex }

// gainsFromOrder reports whether a CDXJ or CDX would be searched by halves, if it were known to be sorted.
func (x *indexFile) gainsFromOrder() bool {
	return (x.format == CDXJ || x.format == CDX11) && x.plain && !x.plainKeys && !x.isSmall()
}

func (x *indexFile) wasFoundInOrder() bool { return x.gainsFromOrder() && x.order.Load() == inOrder }

// search calls do with the entries that m wants of an index that is sorted, in their order.
func (x *indexFile) search(ctx context.Context, m *matcher, do func(*Entry) error) error {
	if x.format == ZipNum {
		return x.problem(x.searchBlocks(ctx, m, x.stamping(do)))
	}
	parse := func(line string) (Entry, error) { return parseEntry(line, x.legend) }
	return x.problem(x.sorted.search(ctx, m, parse, x.stamping(do)))
}

// read is like search for an index in any order, which it keeps.
func (x *indexFile) read(ctx context.Context, m *matcher, do func(*Entry) error) error {
	if x.format == ZipNum {
		return x.search(ctx, m, do)
	}
	return x.problem(x.readWhole(ctx, m, x.stamping(do)))
}

func (x *indexFile) stamping(do func(*Entry) error) func(*Entry) error {
	return func(e *Entry) error {
		e.Index = x.File
		return do(e)
	}
}

// problem names the index in an error, which may be nil.
func (x *indexFile) problem(err error) error {
	if named, ok := err.(*source.Error); err == nil || ok && named.File == x.File {
		return err
	}
	return &source.Error{File: x.File, Err: err}
}

// start is what the first lines tell of an index.
type start struct {
	format    Format // or "" if they are of none
	legend    *legend
	shard     string // the one that a WACZ's summary names
	plainKeys bool   // its keys are URLs, which do not sort as SURT keys do
}

// startOf looks at the first stored bytes of a file, which may end anywhere. Whoever reads on meets any error.
func startOf(stored []byte) (s start) {
	r, err := text.Decode(bytes.NewReader(stored))
	if err != nil {
		return s
	}
	head, _ := io.ReadAll(io.LimitReader(r, smallIndex))
	if arc.Starts(head) {
		return s // its line could pass for that of a Domain index
	}
	for line := range bytes.Lines(head) {
		line = text.Trim(line)
		if l, ok := parseLegend(line); ok {
			s.format, s.legend = CDX11, l
		} else if shard, ok := parseSummaryMeta(string(line)); ok {
			s.format, s.shard = ZipNum, shard
		} else if !isRemark(line) {
			s.readFirstLine(string(line))
			break
		}
	}
	return s
}

func (s *start) readFirstLine(line string) {
	key := string(keyOf([]byte(line)))
	s.plainKeys = !isSURT(key) && isSURT(Key(key))
	if s.format == "" {
		s.format = formatOf(line)
	}
}

func formatOf(line string) Format {
	if _, hasObject := objectOf(line); hasObject {
		_, timestamp, _ := strings.Cut(string(headOf([]byte(line))), " ")
		if timestamp != "" && uri.IsDigits(timestamp) { // the rest may be cut off
			return CDXJ
		}
	}
	if _, err := parseEntry(line, nil); err == nil {
		return CDX11
	}
	if _, err := parseSummaryLine(line, ""); err == nil {
		return ZipNum
	}
	if _, err := crawl.ParseLine(line); err == nil {
		return Domain
	}
	return ""
}

// contents are the stored bytes of an index. The file is opened anew for each use,
// so that there can be any number of them, and that requests end with their own context.
type contents struct {
	file  *source.File
	size  int64 // -1 if a server does not tell
	plain bool  // they are text, with nothing to decode

	head  []byte            // of a remote file, to spare requests
	local *io.SectionReader // stands in for the file, if set
	spool spool.Buffer      // holds that copy
}

// load learns the size, and returns the first bytes. A pipe is copied.
func (c *contents) load(ctx context.Context) ([]byte, error) {
	h, err := c.file.Handle(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = h.Close() }()
	if h.ReaderAt == nil {
		if err := c.replaceWith(h.Section(0, -1)); err != nil {
			return nil, err
		}
		return c.readHead(source.NewHandle(c.local, c.size, nil))
	}
	return c.readHead(h)
}

func (c *contents) readHead(h *source.Handle) ([]byte, error) {
	length := int64(32 << 10)
	if h.IsRemote() {
		length = smallIndex
	}
	head, err := io.ReadAll(h.Section(0, length))
	if err != nil {
		return nil, err
	}
	if h.IsRemote() {
		c.head = head
	}
	c.plain, c.size = text.IsPlain(head), int64(len(head))
	if c.size == length {
		c.size, err = h.Size()
	}
	if h.IsRemote() && c.size == int64(len(head)) {
		c.local = io.NewSectionReader(bytes.NewReader(head), 0, c.size)
	}
	return head, err
}

// replaceWith makes the bytes of r stand in for the file.
func (c *contents) replaceWith(r io.Reader) error {
	var replacement spool.Buffer
	if _, err := io.Copy(&replacement, r); err != nil {
		replacement.Reset()
		return err
	}
	c.close()
	c.spool = replacement
	c.head, c.local, c.size = nil, c.spool.Reader(), c.spool.Size()
	return nil
}

func (c *contents) isRemote() bool { return c.local == nil && c.head != nil }

var errChanged = errors.New("the index has changed since it was first read")

func (c *contents) open(ctx context.Context) (*source.Handle, error) {
	if c.local != nil {
		return source.NewHandle(c.local, c.size, nil), nil
	}
	h, err := c.file.Handle(ctx)
	if err != nil || h.IsRemote() {
		return h, err
	}
	if size, _ := h.Size(); size != c.size { // only a server can fail to tell
		_ = h.Close()
		return nil, errChanged
	}
	return h, nil
}

// text returns all of the text, and a function to call after reading it.
func (c *contents) text(ctx context.Context) (_ io.Reader, done func(), _ error) {
	h, err := c.open(ctx)
	if err != nil {
		return nil, nil, err
	}
	done = func() { _ = h.Close() }
	r := h.Section(0, -1)
	if c.plain {
		return r, done, nil
	}
	if r, err = text.Decode(r); err != nil {
		done()
		return nil, nil, err
	}
	return r, done, nil
}

// readAt fills p from an open handle, with at most one request.
func (c *contents) readAt(h *source.Handle, p []byte, offset int64) error {
	if offset+int64(len(p)) <= int64(len(c.head)) {
		copy(p, c.head[offset:])
		return nil
	}
	_, err := io.ReadFull(h.Section(offset, int64(len(p))), p)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return errChanged
	}
	return err
}

func (c *contents) close() { c.spool.Reset() }
