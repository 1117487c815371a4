package convert

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/internal/safefile"
	"github.com/go-filesystems/warc/source"
)

// ErrSeveral is the error of ToARC when one path cannot take all the ARC files.
var ErrSeveral = errors.New("the input holds more than one ARC file")

// IsFolder reports whether ToARC takes path for a folder: it ends in a separator, or is one.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return path != "" && os.IsPathSeparator(path[len(path)-1]) || err == nil && info.IsDir()
}

// ToARC rebuilds, byte for byte, the uncompressed ARC file that the records of
// src came from. If path is a folder, it rebuilds each under its own name.
func (o Options) ToARC(ctx context.Context, src *source.Source, path string) (result Result, err error) {
	out := fileSet{force: o.Force, inputs: src.Files}
	defer out.discard()
	folder, targets := IsFolder(path), map[string]*safefile.File{}
	restorer := arc.Restorer{
		Create: func(f arc.File) (_ arc.Target, err error) {
			name := path
			if folder {
				if name, err = nameIn(path, f.Name); err != nil {
					return nil, err
				}
			}
			if targets[f.Name] != nil {
				return nil, fmt.Errorf("two different ARC files are named %q", f.Name)
			} else if !folder && len(targets) > 0 {
				return nil, ErrSeveral
			}
			targets[f.Name], err = out.create(name)
			return targets[f.Name], err
		},
		Done: func(f arc.File) error { return targets[f.Name].Finish() },
	}
	s := *src
	s.ARC, s.OnDamage, s.OnFailure = &o.ARC, nil, nil
	err = s.Each(ctx, func(rec *source.Record) error {
		result.Records++
		return restore(&restorer, rec)
	})
	if err == nil {
		err = restorer.Finish()
	}
	if err == nil {
		result.Files, err = out.commit()
	}
	result.Proved = len(result.Files)
	return result, err
}

func restore(restorer *arc.Restorer, rec *source.Record) error {
	err := restorer.Add(rec.Record, rec)
	if err != nil && rec.Finish() == nil {
		return &source.Error{File: rec.File, Err: rec.Locate(err)}
	}
	return err
}

// nameIn returns the path in dir for a name that comes from an archive.
func nameIn(dir, name string) (string, error) {
	base := name[strings.LastIndexAny(name, `/\`)+1:]
	if !filepath.IsLocal(base) || base == "." || strings.ContainsFunc(base, func(r rune) bool { return r < ' ' }) {
		return "", fmt.Errorf("%q cannot be the name of a file", name)
	}
	return filepath.Join(dir, base), os.MkdirAll(dir, 0o777)
}

// verify reads the finished output, and returns how many ARC files it restored.
func verify(ctx context.Context, src *source.Source, out *output, records, arcs int) (proved int, err error) {
	scratch := map[arc.File]*safefile.File{}
	defer func() {
		for _, f := range scratch {
			f.Discard()
		}
	}()
	restorer := arc.Restorer{
		Create: func(f arc.File) (arc.Target, error) {
			file, err := safefile.Create(out.prefix+".verify", true) // never committed
			if err == nil {
				scratch[f] = file
			}
			return file, err
		},
		Done: func(f arc.File) error {
			scratch[f].Discard()
			proved++
			return nil
		},
	}
	written := source.Source{Options: src.Options}
	for _, f := range out.files {
		written.Files = append(written.Files, &source.File{Name: f.Name()})
	}
	err = written.Each(ctx, func(rec *source.Record) error {
		if records--; arcs == 0 || !rec.Header.Has(arc.HeaderFile) {
			return nil
		}
		return restore(&restorer, rec)
	})
	if err == nil && arcs > 0 {
		err = restorer.Finish()
	}
	if err == nil && (records != 0 || proved < arcs) {
		err = errors.New("the output does not hold all that was written")
	}
	if err != nil && ctx.Err() == nil {
		return 0, fmt.Errorf("verifying the output: %s", err.Error()) // as text: it is not the input's damage
	}
	return proved, err
}
