package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/s3" // beamx brings the local one and gs://

	"github.com/go-filesystems/warc/internal/output"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

func isLocal(path string) bool { return !strings.Contains(path, "://") }

// isInStore reports whether a path is that of one of Beam's filesystems, and so not local or on the web.
func isInStore(path string) bool { return !isLocal(path) && !uri.Split(path).IsHTTP() }

// join is source.Join, but that the key of an object is taken as it is written.
func join(dir, name string) string {
	if isInStore(dir) {
		return strings.TrimSuffix(dir, "/") + "/" + name
	}
	return source.Join(dir, name)
}

// stores holds a filesystem for each scheme, because making one looks for credentials.
var stores = struct {
	sync.Mutex
	byScheme map[string]filesystem.Interface
}{byScheme: map[string]filesystem.Interface{}}

func storeOf(ctx context.Context, path string) (filesystem.Interface, error) {
	scheme := path[:strings.Index(path, "://")+1]
	stores.Lock()
	defer stores.Unlock()
	if store := stores.byScheme[scheme]; store != nil {
		return store, nil
	}
	store, err := filesystem.New(context.WithoutCancel(ctx), path)
	if err != nil {
		return nil, err
	}
	stores.byScheme[scheme] = store
	return store, nil
}

func open(ctx context.Context, path string) (io.ReadCloser, error) {
	store, err := storeOf(ctx, path)
	if err != nil {
		return nil, err
	}
	return store.OpenRead(ctx, path)
}

func filesOf(ctx context.Context, paths ...string) []*source.File {
	files := source.Files(paths...)
	for _, f := range files {
		if isInStore(f.Name) {
			f.Open = func() (io.ReadCloser, error) { return open(ctx, f.Name) }
		}
	}
	return files
}

func sizeOf(ctx context.Context, path string) (int64, error) {
	if !isInStore(path) { // Beam's local Size leaves the file open
		h, err := (&source.File{Name: path}).Handle(ctx)
		if err != nil {
			return 0, err
		}
		size, err := h.Size()
		return size, errors.Join(err, h.Close())
	}
	store, err := storeOf(ctx, path)
	if err != nil {
		return 0, err
	}
	return store.Size(ctx, path)
}

// listIn returns the paths in dir whose names match pattern, by name.
func listIn(ctx context.Context, dir, pattern string) (map[string]string, error) {
	store, err := storeOf(ctx, dir)
	if err != nil {
		return nil, err
	}
	if isLocal(dir) {
		dir = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(dir)
	}
	paths, err := store.List(ctx, join(dir, pattern))
	byName := map[string]string{}
	for _, path := range paths {
		byName[filepath.Base(path)] = path
	}
	return byName, err
}

func remove(ctx context.Context, path string) error {
	store, err := storeOf(ctx, path)
	if err != nil {
		return err
	}
	return store.(filesystem.Remover).Remove(ctx, path)
}

// state returns the path of one of the files by which a run knows what is done.
func (s settings) state(name string) string { return join(s.Output, ".state/"+s.Job+"/"+name) }

// scratch makes a local folder for temporary files. Where the output is local
// it is beside that, so that the next run can clear what a killed one leaves.
func (s settings) scratch() (string, error) {
	if !isLocal(s.Output) {
		return os.MkdirTemp("", "warc-beam-")
	}
	if err := os.MkdirAll(s.state("tmp"), 0o777); err != nil {
		return "", err
	}
	return os.MkdirTemp(s.state("tmp"), "")
}

// put makes a file appear whole or not at all.
func (s settings) put(ctx context.Context, path string, write func(io.Writer) error) error {
	if isLocal(path) { // Beam's local filesystem writes in place
		return s.putLocal(path, write)
	}
	store, err := storeOf(ctx, path)
	if err != nil {
		return err
	}
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	w, err := store.OpenWrite(ctx, path)
	if err != nil {
		return err
	}
	if err := buffered(w, write); err != nil {
		abort() // or Close would publish what there is
		_ = w.Close()
		return err
	}
	return w.Close()
}

func (s settings) putLocal(path string, write func(io.Writer) error) error {
	dir, err := s.scratch()
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	f, err := output.CreateAs(filepath.Join(dir, "part"), path, true)
	if err != nil {
		return err
	}
	defer f.Discard()
	if err := buffered(f, write); err != nil {
		return err
	}
	return f.Commit()
}

// buffered calls write with a buffer in front of w.
func buffered(w io.Writer, write func(io.Writer) error) error {
	b := bufio.NewWriterSize(w, 256<<10)
	if err := write(b); err != nil {
		return err
	}
	return b.Flush()
}

// putJSON writes a line for each value.
func putJSON[T any](ctx context.Context, s settings, path string, values ...T) error {
	return s.put(ctx, path, func(w io.Writer) error {
		lines := json.NewEncoder(w)
		for _, v := range values {
			if err := lines.Encode(v); err != nil {
				return err
			}
		}
		return nil
	})
}

// getJSON reads what putJSON has written.
func getJSON[T any](ctx context.Context, path string) (values []T, _ error) {
	r, err := open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	lines := json.NewDecoder(r)
	for {
		var v T
		err := lines.Decode(&v)
		if err == io.EOF {
			return values, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		values = append(values, v)
	}
}
