package wacz

import (
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/go-filesystems/warc/source"
)

// This file opens members. A stored one is a slice of the package, and a deflated one is a pipe.
//
// The directory tells where a member's local header is, but not how long that is, so finding the data would cost
// a request for each member. The directory does tell the member's slack. A ZIP writer treats its members alike, so
// on a server one header stands for all the members that have the same slack.

const (
	localMagic    = "PK\x03\x04"
	nameLengthAt  = 26 // in a local header
	extraLengthAt = 28

	// wholeSummary is the stored size up to which a summary is fetched whole, and not searched by ranges.
	wholeSummary = 768 << 10
)

// A zipFile gives the bytes of a package.
type zipFile struct {
	file     *source.File
	size     int64
	excerpts []excerpt // of a remote file: what reading its directory has brought

	extraLengths sync.Map // of local headers, by layout
}

// An excerpt is a part of a file, in memory.
type excerpt struct {
	offset int64
	data   []byte
}

// A layout is what members share if their local headers are alike.
type layout struct {
	slack         int64
	hasDescriptor bool
}

func (e *entry) layout() layout { return layout{e.slack(), e.flags&flagDescriptor != 0} }

func (e *entry) isStored() bool { return e.method == zip.Store }

// isHidden reports whether e is one of the files that an operating system adds to a folder or a ZIP file.
func (e *entry) isHidden() bool {
	name := path.Base(e.name)
	return strings.HasPrefix(e.name, "__MACOSX/") || strings.HasPrefix(name, "._") ||
		name == ".DS_Store" || name == "Thumbs.db"
}

// slice returns a Handle of a part of the package.
func (z *zipFile) slice(ctx context.Context, offset, size int64) (*source.Handle, error) {
	for _, e := range z.excerpts {
		if start := offset - e.offset; start >= 0 && start+size <= int64(len(e.data)) {
			return source.NewHandle(bytes.NewReader(e.data[start:start+size]), size, nil), nil
		}
	}
	h, err := z.file.Handle(ctx)
	if err != nil {
		return nil, err
	}
	return h.Slice(offset, size, h), nil
}

// learnFirstHeader notes the layout of the first member, whose header has come with the start of a remote file.
func (z *zipFile) learnFirstHeader(entries []entry) {
	if len(entries) == 0 || len(z.excerpts) == 0 {
		return
	}
	first, head := &entries[0], z.excerpts[0].data
	if first.header < int64(len(head)) {
		_, _ = z.readHeader(first, bytes.NewReader(head[first.header:])) // Opening the member reports any error.
	}
}

// readHeader reads the fixed part of a local header, and returns the offset of the data.
func (z *zipFile) readHeader(e *entry, r io.Reader) (int64, error) {
	var header [localHeaderSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, err
	}
	nameEnd := e.header + localHeaderSize + int64(binary.LittleEndian.Uint16(header[nameLengthAt:]))
	extraLength := int64(binary.LittleEndian.Uint16(header[extraLengthAt:]))
	if !bytes.HasPrefix(header[:], []byte(localMagic)) || nameEnd != e.nameEnd || extraLength > e.slack() {
		return 0, formatError("the member's header is damaged, or is not where the directory says")
	}
	z.extraLengths.Store(e.layout(), extraLength)
	return nameEnd + extraLength, nil
}

// A member is a file in a package.
type member struct {
	entry
	zip  *zipFile
	file *source.File
}

func newMember(z *zipFile, e entry) *member {
	m := &member{entry: e, zip: z}
	m.file = &source.File{Name: z.file.Name + "/" + e.name, Parent: z.file, Opener: m.open}
	if !m.isStreamed() {
		m.file.Size = e.size
	}
	return m
}

func (m *member) isSummary() bool { return strings.EqualFold(path.Ext(m.name), ".idx") }

func (m *member) isStreamed() bool {
	return !m.isStored() || m.isSummary() && m.storedSize <= wholeSummary
}

// open is the source.Opener of m.
func (m *member) open(ctx context.Context, _ string) (*source.Handle, error) {
	if m.isStreamed() {
		r, err := m.stream(ctx)
		if err != nil {
			return nil, err
		}
		return source.PipeHandle(r), nil
	}
	if err := m.checkMethod(); err != nil {
		return nil, err
	}
	offset, err := m.dataOffset(ctx)
	if err != nil {
		return nil, err
	}
	return m.zip.slice(ctx, offset, m.size)
}

func (m *member) checkMethod() error {
	switch {
	case m.flags&flagEncrypted != 0:
		return formatError("the member is encrypted")
	case !m.isStored() && m.method != zip.Deflate:
		return formatError("the member is compressed by method %d, not stored or deflated", m.method)
	case m.isStored() && m.size != m.storedSize:
		return formatError("the member is stored, but has two different sizes")
	}
	return nil
}

func (m *member) dataOffset(ctx context.Context) (int64, error) {
	if m.file.IsRemote() {
		if m.slack() == 0 {
			return m.nameEnd, nil
		}
		if extraLength, ok := m.zip.extraLengths.Load(m.layout()); ok {
			return m.nameEnd + extraLength.(int64), nil
		}
	}
	h, err := m.zip.slice(ctx, m.header, localHeaderSize)
	if err != nil {
		return 0, err
	}
	defer func() { _ = h.Close() }()
	return m.zip.readHeader(&m.entry, h.Section(0, -1))
}

// stream returns the contents from start to end, with one request. It verifies their size and CRC.
func (m *member) stream(ctx context.Context) (io.ReadCloser, error) {
	if err := m.checkMethod(); err != nil {
		return nil, err
	}
	h, err := m.zip.slice(ctx, m.header, m.next-m.header)
	if err != nil {
		return nil, err
	}
	stored := &storedReader{r: h.Section(0, -1)}
	offset, err := m.zip.readHeader(&m.entry, stored)
	if err == nil {
		_, err = io.CopyN(io.Discard, stored, offset-m.header-localHeaderSize)
	}
	if err != nil {
		_ = h.Close()
		return nil, err
	}
	data := io.LimitReader(stored, m.storedSize)
	if !m.isStored() {
		data = flate.NewReader(bufio.NewReaderSize(data, 64<<10))
	}
	return &verifier{data: data, Closer: h, stored: stored, want: &m.entry}, nil
}

// A storedReader keeps the failure of a disk or a network, so that it is not taken for damage.
type storedReader struct {
	r       io.Reader
	failure error
}

func (s *storedReader) Read(p []byte) (int, error) {
	n, err := s.r.Read(p)
	if err != nil && err != io.EOF {
		s.failure = err
	}
	return n, err
}

// A verifier passes on no more than the size of a member, and ends with an error unless that is whole.
type verifier struct {
	io.Closer
	data   io.Reader
	stored *storedReader
	want   *entry

	size int64
	crc  uint32
}

var errChecksum = errors.New("the member does not have the size and the CRC-32 that the directory gives")

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.data.Read(p)
	if int64(n) > v.want.size-v.size {
		return 0, formatError("%w", errChecksum)
	}
	v.size += int64(n)
	v.crc = crc32.Update(v.crc, crc32.IEEETable, p[:n])
	switch {
	case err == nil:
		return n, nil
	case v.stored.failure != nil:
		return n, v.stored.failure
	case err != io.EOF:
		return n, formatError("the member does not inflate")
	case v.size != v.want.size || v.crc != v.want.crc:
		return n, formatError("%w", errChecksum)
	}
	return n, io.EOF
}

// read returns all of a member that should be small.
func (m *member) read(ctx context.Context, limit int64) ([]byte, error) {
	if m.size > limit {
		return nil, formatError("%s is larger than the limit of %d MiB", m.name, limit>>20)
	}
	r, err := m.stream(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	return io.ReadAll(r)
}
