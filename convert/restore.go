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
	out := fileSet{force: o.Force, inputs: src}
	defer out.discard()
	folder, targets, taken := IsFolder(path), map[arc.File]*safefile.File{}, map[string]bool{}
	restorer := arc.Restorer{
		Create: func(f arc.File) (_ arc.Target, err error) {
			name := path
			if folder {
				name, err = nameIn(path, f, taken)
			} else if len(targets) > 0 {
				err = ErrSeveral
			}
			if err == nil {
				targets[f], err = out.create(name)
			}
			return targets[f], err
		},
		Done: func(f arc.File) error { return targets[f].Finish() },
	}
	s := source.Pass{Source: src, ARC: &o.ARC, OnProblem: stopAtDamage(src)}
	err = s.Each(ctx, func(rec *source.Record) error {
		result.Records++
		return restore(&restorer, rec)
	})
	if err == nil && o.Approve != nil {
		err = o.Approve()
	}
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

// nameIn returns the path in dir for f, whose name comes from an archive.
// If another ARC file has taken that, its hash sets it apart.
func nameIn(dir string, f arc.File, taken map[string]bool) (string, error) {
	base := f.Name[strings.LastIndexAny(f.Name, `/\`)+1:]
	if !filepath.IsLocal(base) || base == "." || strings.ContainsFunc(base, func(r rune) bool { return r < ' ' }) {
		base = "unnamed.arc"
	}
	for ext := filepath.Ext(base); taken[strings.ToLower(base)]; {
		base = fmt.Sprintf("%s~%x%s", strings.TrimSuffix(base, ext), f.SHA256[:4], ext)
	}
	taken[strings.ToLower(base)] = true
	return filepath.Join(dir, base), os.MkdirAll(dir, 0o777)
}
