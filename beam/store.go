package main

import (
	"bufio"
	"cmp"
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

	"github.com/go-filesystems/warc/internal/safefile"
	"github.com/go-filesystems/warc/source"
)

func isLocal(path string) bool { return !strings.Contains(path, "://") }

func join(dir, name string) string {
	if isLocal(dir) || source.IsURL(dir) {
		return source.Join(dir, name)
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

// stores holds a filesystem for each scheme, because making one looks for credentials.
var stores = struct {
	sync.Mutex
	byScheme map[string]filesystem.Interface
}{byScheme: map[string]filesystem.Interface{}}

func storeOf(ctx context.Context, path string) (_ filesystem.Interface, err error) {
	scheme := path[:strings.Index(path, "://")+1]
	stores.Lock()
	defer stores.Unlock()
	if stores.byScheme[scheme] == nil {
		stores.byScheme[scheme], err = filesystem.New(context.WithoutCancel(ctx), path)
	}
	return stores.byScheme[scheme], err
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
		if !source.IsURL(f.Name) {
			f.Open = func() (io.ReadCloser, error) { return open(ctx, f.Name) }
		}
	}
	return files
}

func sizeOf(ctx context.Context, path string) (int64, error) {
	if isLocal(path) || source.IsURL(path) { // Beam's local Size leaves the file open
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
	buffered := func(w io.Writer) error {
		b := bufio.NewWriterSize(w, 256<<10)
		return cmp.Or(write(b), b.Flush())
	}
	if isLocal(path) { // Beam's local filesystem writes in place
		dir, err := s.scratch()
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		f, err := safefile.CreateAs(filepath.Join(dir, "part"), path, true)
		if err != nil {
			return err
		}
		defer f.Discard()
		if err := buffered(f); err != nil {
			return err
		}
		return f.Commit()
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
	if err = buffered(w); err != nil {
		abort() // or Close would publish what there is
	}
	return cmp.Or(err, w.Close())
}

func putJSON[T any](ctx context.Context, s settings, path string, values ...T) error {
	return s.put(ctx, path, func(w io.Writer) (err error) {
		for i, lines := 0, json.NewEncoder(w); i < len(values) && err == nil; i++ {
			err = lines.Encode(values[i])
		}
		return err
	})
}

func getJSON[T any](ctx context.Context, path string) (values []T, _ error) {
	r, err := open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	for lines := json.NewDecoder(r); ; {
		var v T
		if err := lines.Decode(&v); err == io.EOF {
			return values, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		values = append(values, v)
	}
}
