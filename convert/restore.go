package convert

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/internal/output"
	"github.com/go-filesystems/warc/source"
)

// ErrSeveral is the error of ToARC when one path cannot take all the ARC files.
var ErrSeveral = errors.New("the input holds more than one ARC file")

// IsFolder reports whether ToARC takes path for a folder: it ends in a separator, or is one.
func IsFolder(path string) bool {
	if path != "" && os.IsPathSeparator(path[len(path)-1]) {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// ToARC rebuilds, byte for byte, the uncompressed ARC file that the records of
// src came from. If path is a folder, it rebuilds each under its own name.
func (o Options) ToARC(ctx context.Context, src *source.Source, path string) (Result, error) {
	j := o.newJob(ctx, src)
	arcs := &arcFiles{set: &j.set, path: path, isFolder: IsFolder(path)}
	arcs.files, arcs.taken = map[arc.File]*output.File{}, map[string]bool{}
	restorer := &arc.Restorer{Create: arcs.create, Done: arcs.finish}
	return j.run(func() error {
		if j.Report != "" {
			if err := j.takeSurvey(); err != nil {
				return err
			}
		}
		err := j.pass(src.Files).Each(ctx, func(rec *source.Record) error {
			j.result.Records++
			return restore(restorer, rec)
		})
		if err != nil {
			return err
		}
		if err := j.endReading(); err != nil {
			return err
		}
		j.result.Proved = len(arcs.files)
		return restorer.Finish()
	})
}

func restore(restorer *arc.Restorer, rec *source.Record) error {
	err := restorer.Add(rec.Record, rec)
	if err != nil && rec.Finish() == nil {
		return &source.Error{File: rec.File, Err: rec.Locate(err)}
	}
	return err
}

// arcFiles are the outputs of ToARC.
type arcFiles struct {
	set      *output.Set
	path     string
	isFolder bool
	files    map[arc.File]*output.File
	taken    map[string]bool // names in the folder, in lower case
}

func (a *arcFiles) create(f arc.File) (arc.Target, error) {
	path := a.path
	if a.isFolder {
		if err := a.set.MkdirAll(a.path); err != nil {
			return nil, err
		}
		path = filepath.Join(a.path, a.nameOf(f))
	} else if len(a.files) > 0 {
		return nil, ErrSeveral
	}
	file, err := a.set.Create(path)
	if err != nil {
		return nil, err
	}
	a.files[f] = file
	return file, nil
}

func (a *arcFiles) finish(f arc.File) error { return a.files[f].Finish() }

// nameOf returns a safe base name for f, whose own comes from an archive.
// If another ARC file has taken that, its hash sets it apart.
func (a *arcFiles) nameOf(f arc.File) string {
	base := f.Name[strings.LastIndexAny(f.Name, `/\`)+1:]
	hasControl := strings.ContainsFunc(base, func(r rune) bool { return r < ' ' })
	if !filepath.IsLocal(base) || base == "." || hasControl {
		base = "unnamed.arc"
	}
	ending := filepath.Ext(base)
	for a.taken[strings.ToLower(base)] {
		base = fmt.Sprintf("%s~%x%s", strings.TrimSuffix(base, ending), f.SHA256[:4], ending)
	}
	a.taken[strings.ToLower(base)] = true
	return base
}
