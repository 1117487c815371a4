package cdx

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/go-filesystems/warc/ext/internal/text"
	"github.com/go-filesystems/warc/internal/stream"
	"github.com/go-filesystems/warc/source"
)

const (
	maxBlock    = 64 << 20 // stored or decoded
	blockMemory = 16 << 20 // for the decoded blocks that are kept
)

// shards holds what has been learnt of those that a summary names.
type shards struct {
	finding   sync.Mutex
	locations map[string][]string // from the .loc file; nil until that is read

	mu     sync.Mutex
	blocks map[blockPlace][]byte // decoded
	recent []blockPlace          // those, the oldest first
	memory int
}

func (s *shards) cached(at blockPlace) (lines []byte, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines, ok = s.blocks[at]
	return lines, ok
}

func (s *shards) keep(at blockPlace, lines []byte) {
	const overhead = 256
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.blocks[at]; ok {
		return
	}
	if s.blocks == nil {
		s.blocks = map[blockPlace][]byte{}
	}
	s.blocks[at], s.recent = lines, append(s.recent, at)
	s.memory += cap(lines) + overhead
	for s.memory > blockMemory {
		oldest := s.recent[0]
		s.recent = s.recent[1:]
		s.memory -= cap(s.blocks[oldest]) + overhead
		delete(s.blocks, oldest)
	}
}

// readBlocks calls do with the lines of each block in a run. It reads the shard at most once.
func (x *indexFile) readBlocks(ctx context.Context, run []blockPlace, do func(blockPlace, []byte) error) (err error) {
	var stored []byte // of the blocks from the first that was not cached
	var start int64
	for _, at := range run {
		lines, ok := x.shards.cached(at)
		if !ok {
			if stored == nil {
				last := run[len(run)-1]
				start = at.offset
				if stored, err = x.readShard(ctx, at.shard, start, last.offset+last.length-start); err != nil {
					return at.problem(err)
				}
			}
			if lines, err = decodeBlock(stored[at.offset-start:][:at.length]); err != nil {
				return at.problem(err)
			}
			x.shards.keep(at, lines)
		}
		if err := do(at, lines); err != nil {
			return err
		}
	}
	return nil
}

var errLargeBlock = errors.New("it is larger than the limit of 64 MiB")

func decodeBlock(stored []byte) ([]byte, error) {
	s, err := stream.Config{Expect: int64(len(stored))}.Open(bytes.NewReader(stored))
	if err != nil {
		return nil, err
	}
	defer s.Close()
	size := len(stored)
	if s.Compression() == "gzip" && size > 4 {
		size = int(min(binary.LittleEndian.Uint32(stored[size-4:]), 4*maxRead)) // as its trailer claims
	}
	lines := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := lines.ReadFrom(io.LimitReader(s, maxBlock+1)); err != nil {
		return nil, err
	}
	if lines.Len() > maxBlock {
		return nil, errLargeBlock
	}
	return lines.Bytes(), nil
}

// readShard returns a range of a shard, from the first of its places that can be read.
func (x *indexFile) readShard(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	if length > maxBlock {
		return nil, errLargeBlock
	}
	files, err := x.shardFiles(ctx, name, false)
	if err != nil {
		return nil, err
	}
	stored, err := readFirst(ctx, files, offset, length)
	if !errors.Is(err, fs.ErrNotExist) {
		return stored, err
	}
	elsewhere, locErr := x.shardFiles(ctx, name, true)
	if locErr != nil || elsewhere[0].Name == files[0].Name {
		return nil, errors.Join(err, locErr)
	}
	return readFirst(ctx, elsewhere, offset, length)
}

func readFirst(ctx context.Context, files []*source.File, offset, length int64) (stored []byte, err error) {
	for _, f := range files {
		stored, err = readRange(ctx, f, offset, length)
		if err == nil {
			return stored, nil
		}
		err = &source.Error{File: f, Err: err}
	}
	return nil, err
}

func readRange(ctx context.Context, f *source.File, offset, length int64) ([]byte, error) {
	h, err := f.Handle(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = h.Close() }()
	r := h.Section(offset, length)
	if h.ReaderAt == nil { // a member of a package may be deflated
		_, err = io.CopyN(io.Discard, r, offset)
	}
	stored := make([]byte, length)
	if err == nil {
		_, err = io.ReadFull(r, stored)
	}
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return stored, err
}

// shardFiles returns the places of a shard: those in the .loc file, or else the one beside the summary.
//
// Common Crawl has no .loc, and a request for a file that a server lacks may be answered like
// one too many. So for a name that can be a file's, a server is asked for the .loc only if insist is set.
func (x *indexFile) shardFiles(ctx context.Context, name string, insist bool) ([]*source.File, error) {
	if x.Resolve != nil {
		f, err := x.Resolve(name)
		if f == nil && err == nil {
			err = fs.ErrNotExist
		}
		return []*source.File{f}, err
	}
	x.shards.finding.Lock()
	defer x.shards.finding.Unlock()
	if x.shards.locations == nil && (insist || !x.File.IsRemote() || path.Ext(name) != ".gz") {
		locations, err := x.readLocations(ctx)
		if err != nil {
			return nil, err
		}
		x.shards.locations = locations
	}
	var files []*source.File
	for _, location := range x.shards.locations[name] {
		files = append(files, x.File.Named(location))
	}
	if files != nil {
		return files, nil
	}
	beside, err := within(source.Dir(x.File.Name), name)
	return []*source.File{x.File.Named(beside)}, err
}

// readLocations reads NAME.loc, if there is one beside the summary. Each line has a shard and its places.
func (x *indexFile) readLocations(ctx context.Context) (map[string][]string, error) {
	folder, base := source.Dir(x.File.Name), x.File.Base()
	file := x.File.Named(source.Join(folder, strings.TrimSuffix(base, path.Ext(base))+".loc"))
	locations := map[string][]string{}
	err := text.Each(ctx, file, func(_ int, line []byte) error {
		columns := strings.Split(string(line), "\t")
		for _, location := range columns[1:] {
			location = source.Join(folder, strings.TrimPrefix(location, "file://"))
			if location == "-" || x.File.IsRemote() && !source.IsURL(location) {
				continue // a server has no say in which local files are read
			}
			locations[columns[0]] = append(locations[columns[0]], location)
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return locations, nil
	}
	return locations, err
}
