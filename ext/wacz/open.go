package wacz

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/remote"
	"github.com/go-filesystems/warc/source"
)

// ErrNotPackage is the error of Open for a file of another kind.
var ErrNotPackage = errors.New("not a WACZ package")

const (
	// headSize covers the first local header.
	headSize = 4 << 10

	// These limits keep a small file from standing for a vast tree of packages.
	maxDepth     = 4       // of packages in packages
	maxMembers   = 100_000 // in all of them
	maxInflation = 100     // of the deflated ones, over the size of the outermost
)

func formatError(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrFormat, fmt.Errorf(format, args...))
}

// Open reads the directory of a package, and those of the packages in it. On a server that takes two requests
// for each. It sets f.Contents, and must be called before any job uses f.
func Open(ctx context.Context, f *source.File) (*Package, error) {
	if p, ok := f.Contents.(*Package); ok {
		return p, nil
	}
	if !f.IsRemote() {
		// Only a pipe that starts like a package is worth a copy.
		magic, err := f.Sniff(ctx, len(localMagic))
		if err != nil || string(magic) != localMagic {
			return nil, errors.Join(ErrNotPackage, err)
		}
		f.Spool()
	}
	p, err := new(opening).open(ctx, f, 1)
	if errors.Is(err, remote.ErrNoRanges) {
		f.Download()
		return new(opening).open(ctx, f, 1)
	}
	return p, err
}

// An opening is the state of a call of Open.
type opening struct {
	members int
	mayCopy int64 // how many more bytes of deflated packages
}

func (o *opening) open(ctx context.Context, f *source.File, depth int) (*Package, error) {
	z, entries, err := readZIP(ctx, f)
	if err != nil {
		return nil, err
	}
	if depth == 1 {
		o.mayCopy = z.size * maxInflation
	}
	o.members += len(entries)
	if o.members > maxMembers {
		return nil, fmt.Errorf("%w: with the packages in it, it has more than %d members", warc.ErrTooLarge, maxMembers)
	}
	p := newPackage(z, entries)
	for _, m := range p.members {
		switch {
		case m.isHidden():
		case isPackageName(m.name):
			if err := o.addNested(ctx, p, m, depth+1); err != nil {
				return nil, err
			}
		case strings.HasPrefix(m.name, archiveFolder):
			p.own = append(p.own, m)
			p.archives = append(p.archives, m.file)
		}
	}
	switch {
	case len(p.archives) == 0 && isPackageName(f.Base()):
		return nil, formatError("it has no WARC file in %s", archiveFolder)
	case len(p.archives) == 0, !isPackageName(f.Base()) && !p.looksLikeOne():
		return nil, ErrNotPackage
	}
	f.Contents = p
	return p, nil
}

// looksLikeOne tells a package from other ZIP files that happen to have a folder named archive.
func (p *Package) looksLikeOne() bool {
	hasWARC := slices.ContainsFunc(p.own, func(m *member) bool { return source.NamedLikeArchive(m.name) })
	return hasWARC || len(p.own) < len(p.archives) && p.byName[manifestName] != nil
}

// addNested opens a package in p. If it is damaged, the others can still be read.
func (o *opening) addNested(ctx context.Context, p *Package, m *member, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("%w: packages are nested more than %d deep", warc.ErrTooLarge, maxDepth)
	}
	if !m.isStored() {
		o.mayCopy -= m.size
		if o.mayCopy < 0 {
			const format = "%w: the packages in it inflate to more than %d times its size"
			return fmt.Errorf(format, warc.ErrTooLarge, maxInflation)
		}
		m.file.Spool()
	}
	inner, err := o.open(ctx, m.file, depth)
	switch {
	case errors.Is(err, ErrFormat), errors.Is(err, ErrNotPackage):
		p.archives = append(p.archives, unreadable(m.file, err))
	case err != nil:
		return err
	default:
		p.nested = append(p.nested, inner)
		p.archives = append(p.archives, inner.archives...)
	}
	return nil
}

// readZIP reads the start and the directory of f.
func readZIP(ctx context.Context, f *source.File) (*zipFile, []entry, error) {
	h, err := f.Handle(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = h.Close() }()
	head, err := io.ReadAll(h.Section(0, headSize))
	if err != nil {
		return nil, nil, err
	}
	if !bytes.HasPrefix(head, []byte(localMagic)) {
		return nil, nil, ErrNotPackage
	}
	size, err := h.Size()
	if err != nil {
		return nil, nil, err
	}
	if size < 0 {
		return nil, nil, remote.ErrNoRanges
	}
	tail := newTailReader(h, size)
	entries, err := readDirectory(tail)
	if err != nil && tail.err == nil && !isPackageName(f.Base()) && !startsLikePackage(head) {
		return nil, nil, ErrNotPackage
	}
	if err != nil {
		return nil, nil, err
	}
	z := &zipFile{file: f, size: size}
	if h.IsRemote() {
		z.excerpts = []excerpt{{0, head}, tail.tail}
	}
	return z, entries, nil
}

// startsLikePackage goes by the name of the first member, for a ZIP file whose directory is of no use.
func startsLikePackage(head []byte) bool {
	if len(head) < localHeaderSize {
		return false
	}
	name := head[localHeaderSize:]
	name = name[:min(len(name), int(binary.LittleEndian.Uint16(head[nameLengthAt:])))]
	starts := func(prefix string) bool { return bytes.HasPrefix(name, []byte(prefix)) }
	return isPackageName(string(name)) ||
		slices.ContainsFunc([]string{archiveFolder, indexFolder, pagesFolder, manifestName, digestName}, starts)
}

func newPackage(z *zipFile, entries []entry) *Package {
	p := &Package{File: z.file, zip: z, byName: make(map[string]*member, len(entries))}
	root := rootOf(entries)
	for _, e := range entries {
		m := newMember(z, e)
		name, isInside := strings.CutPrefix(m.name, root)
		if !isInside {
			continue
		}
		m.name = name
		p.members = append(p.members, m)
		p.byName[name] = m
	}
	z.learnFirstHeader(entries)
	return p
}

// rootOf returns the folder that a package is in, if somebody has unpacked it and zipped that folder, or else "".
func rootOf(entries []entry) (root string) {
	for _, e := range entries {
		folder, name := path.Split(e.name)
		if name == manifestName && strings.Count(folder, "/") == 1 {
			root = folder
		}
	}
	isOutside := func(e entry) bool { return !strings.HasPrefix(e.name, root) && !e.isHidden() }
	if slices.ContainsFunc(entries, isOutside) {
		return ""
	}
	return root
}
