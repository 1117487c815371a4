package main

import (
	"context"
	"crypto/sha512"
	"io"
	"os"

	"github.com/nlnwa/gowarc/v3"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/source"
)

// children each run in a process of their own, so that nothing is cached between runs.
var children = map[string]func(path string) error{
	"build":   build,
	"derive":  derive,
	"map":     mapHeavily,
	"headers": each(func(r *warc.Reader) error { _, err := r.NextHeader(); return err }),
	"next":    each(func(r *warc.Reader) error { _, err := r.Next(); return err }),
	"stream": each(func(r *warc.Reader) error {
		if _, err := r.NextHeader(); err != nil {
			return err
		}
		return drain(r)
	}),
	"open": func(path string) error {
		_, err := warc.Open(must(os.Open(path)), -1)
		return err
	},
	// gowarc at its fastest: without validation, it reads each block through 8 KiB and discards it.
	"gowarc": func(path string) error {
		for rec, err := range must(gowarc.NewWarcFileReader(path, 0, gowarc.WithNoValidation())).Records() {
			if err != nil {
				return err
			}
			check(rec.Close())
		}
		return nil
	},
}

// mapHeavily hashes every decoded payload with SHA-512, which takes longer than all the rest.
func mapHeavily(path string) error {
	work := func(rec *source.Record) ([]byte, error) {
		sum := sha512.New()
		_, err := io.Copy(sum, must(must(rec.HTTP()).Decoded()))
		return sum.Sum(nil), err
	}
	src := &source.Source{Files: source.Files(path)}
	return source.Map(context.Background(), src, work, func([]byte) error { return nil })
}

var buffer = make([]byte, 8<<10) // as gowarc's is

// drain copies every byte out through Read, where io.Copy would find a shortcut.
func drain(r io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{r}, buffer)
	return err
}

func each(step func(*warc.Reader) error) func(string) error {
	return func(path string) error {
		for r := must(warc.NewReader(must(os.Open(path)))); ; {
			if err := step(r); err == io.EOF {
				return nil
			} else if err != nil {
				return err
			}
		}
	}
}
