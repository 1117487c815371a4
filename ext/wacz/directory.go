package wacz

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/source"
)

const (
	localHeaderSize = 30
	// tailSize covers most directories, and often the manifest and the index before them.
	tailSize = 32 << 10
	// maxDirectorySize is room for about 30,000 members.
	maxDirectorySize = 4 << 20

	flagEncrypted  = 1 << 0
	flagDescriptor = 1 << 3 // a data descriptor follows the data
)

// An entry is what the ZIP directory says of a member.
type entry struct {
	name       string // clean, with slashes
	method     uint16
	flags      uint16
	crc        uint32
	size       int64
	storedSize int64
	header     int64 // the offset of the local header
	nameEnd    int64 // where the local header's extra field starts
	next       int64 // the offset of the next local header, or the size of the file
}

// slack returns how many bytes up to the next member are neither name nor data:
// the extra field of the local header, and any data descriptor.
func (e *entry) slack() int64 { return e.next - e.nameEnd - e.storedSize }

// readDirectory returns the files in a ZIP file, in the order in which they are stored.
// No two have the same name or share bytes, and no name leads outside the package.
func readDirectory(tail *tailReader) ([]entry, error) {
	size := tail.size
	archive, err := zip.NewReader(tail, size)
	switch {
	case tail.err != nil:
		return nil, tail.err
	case errors.Is(err, warc.ErrTooLarge):
		return nil, err
	case err != nil && !errors.Is(err, zip.ErrInsecurePath):
		return nil, errNoDirectory
	}
	entries := make([]entry, len(archive.File))
	for i, f := range archive.File {
		entries[i], err = newEntry(f, tail.headerOffset(f))
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.header, b.header) })
	// A package that is cut short may end with one that it holds, and archive/zip then finds that one's directory.
	if len(entries) > 0 && entries[0].header != 0 {
		return nil, errNoDirectory
	}
	if err := setBounds(entries, size); err != nil {
		return nil, err
	}
	isFolder := func(e entry) bool { return e.name == "" || strings.HasSuffix(e.name, "/") }
	entries = slices.DeleteFunc(entries, isFolder)
	return entries, checkNames(entries)
}

var errNoDirectory = formatError("the ZIP directory at its end is missing or damaged, as when a download is cut short")

func newEntry(f *zip.File, header int64) (entry, error) {
	const maxSize = 1 << 62
	if f.CompressedSize64 > maxSize || f.UncompressedSize64 > maxSize || header < 0 || header > maxSize {
		return entry{}, formatError("member %.200q has an impossible size or offset", f.Name)
	}
	return entry{
		name: cleanName(f.Name), method: f.Method, flags: f.Flags, crc: f.CRC32,
		size: int64(f.UncompressedSize64), storedSize: int64(f.CompressedSize64),
		header: header, nameEnd: header + localHeaderSize + int64(len(f.Name)),
	}, nil
}

// cleanName undoes the backslashes of some Windows programs, and the ./ of some others.
func cleanName(name string) string {
	return strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "./")
}

// setBounds tells each entry where the next starts. Members that share bytes are how a small file poses as a vast one.
func setBounds(entries []entry, size int64) error {
	for i := range entries {
		e := &entries[i]
		e.next = size
		if i+1 < len(entries) {
			e.next = min(size, entries[i+1].header)
		}
		if e.slack() < 0 {
			return formatError("member %.200q runs into the next one, or past the end of the file", e.name)
		}
	}
	return nil
}

func checkNames(entries []entry) error {
	seen := make(map[string]bool, len(entries))
	for _, e := range entries {
		if !isLocal(e.name) {
			return formatError("member %.200q has an unsafe name", e.name)
		}
		if seen[e.name] {
			return formatError("two members have the name %.200q", e.name)
		}
		seen[e.name] = true
	}
	return nil
}

// isLocal reports whether a name stays inside the package, and is one line of text.
func isLocal(name string) bool {
	for element := range strings.SplitSeq(name, "/") {
		if element == "" || element == "." || element == ".." || strings.HasSuffix(element, ":") {
			return false
		}
	}
	return !strings.ContainsFunc(name, unicode.IsControl)
}

// A tailReader gives archive/zip the end of a file from memory. Its many small
// reads thus become one, and a second if the directory is long.
type tailReader struct {
	handle *source.Handle
	size   int64
	tail   excerpt
	err    error // of handle

	probing bool
	probed  int64
}

func newTailReader(h *source.Handle, size int64) *tailReader {
	return &tailReader{handle: h, size: size, tail: excerpt{offset: size}}
}

func (t *tailReader) ReadAt(p []byte, offset int64) (int, error) {
	if t.probing {
		t.probed = offset
		return 0, io.EOF
	}
	if offset < 0 {
		return 0, io.EOF
	}
	if t.size-offset > maxDirectorySize {
		return 0, fmt.Errorf("%w: the ZIP directory is longer than the limit of 4 MiB", warc.ErrTooLarge)
	}
	if offset < t.tail.offset && t.err == nil {
		t.err = t.extend(offset)
	}
	if t.err != nil {
		return 0, t.err
	}
	return bytes.NewReader(t.tail.data).ReadAt(p, offset-t.tail.offset)
}

// extend makes the tail reach back to offset.
func (t *tailReader) extend(offset int64) error {
	start := max(0, min(offset, t.size-tailSize))
	more := make([]byte, t.tail.offset-start, t.size-start)
	if _, err := io.ReadFull(t.handle.Section(start, int64(len(more))), more); err != nil {
		return err
	}
	t.tail = excerpt{start, append(more, t.tail.data...)}
	return nil
}

// headerOffset returns the offset of a file's local header, without reading it.
// Package zip tells that only by where it goes to look for the header.
func (t *tailReader) headerOffset(f *zip.File) int64 {
	t.probing, t.probed = true, -1
	_, _ = f.DataOffset()
	return t.probed
}
