package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/arc"
	"github.com/go-filesystems/warc/check"
	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/crawl"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/codecs"
	"github.com/go-filesystems/warc/source"
)

// A job writes its result for one input to w, and notes in o what is wrong with
// that input. Its error is for anything else.
var jobs = map[string]func(ctx context.Context, s settings, o *outcome, w io.Writer) error{
	"convert": convertFile, "check": checkFile, "index": indexFile,
}

func redact(path string) string { return (&source.File{Name: path}).String() }

// fail notes what is wrong with the input, unless something is already.
func (o *outcome) fail(reason string) { o.Failure = cmp.Or(o.Failure, reason) }

// source returns the input as a Source that reports to o. The caller closes it.
func (o *outcome) source(ctx context.Context) *source.Source {
	return &source.Source{
		Files:   filesOf(ctx, o.Input),
		Options: warc.Options{Lenient: true, Codecs: codecs.All(), Workers: 1}, // files run side by side
		OnDamage: func(f *source.File, e *warc.Error) {
			o.fail((&source.Error{File: f, Kind: source.Damage, Err: e}).Error())
		},
		OnFailure:  func(e *source.Error) { o.fail(e.Error()) },
		OnProgress: func(_ *source.File, offset int64) { o.Bytes = max(o.Bytes, offset) },
	}
}

// blame makes an error the outcome's, if it is the input's fault.
func (o *outcome) blame(err error) error {
	if _, ok := errors.AsType[*source.Error](err); ok || errors.Is(err, convert.ErrEmpty) {
		o.Failure = err.Error()
		return nil
	}
	return err
}

func warcName(t task) string { return crawl.FileName("converted", t.Number, ".warc.gz") }

var packer = codecs.Gzip()

// convertFile converts and proves each ARC on its own, so that a bad one leaves nothing in the task's WARC.
func convertFile(ctx context.Context, s settings, o *outcome, w io.Writer) error {
	dir, err := s.scratch()
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	src := o.source(ctx)
	defer src.Close()
	conversion := arc.Conversion{Software: "warc", Command: "beam convert", KeepHeaders: s.KeepHeaders}
	options := convert.Options{Packer: packer, Verify: true, ARC: conversion}
	result, err := options.ToWARC(ctx, src, filepath.Join(dir, "one.warc.gz"))
	if err != nil {
		return o.blame(err)
	}
	if result.Proved == 0 {
		o.Failure = "not an ARC file"
		return nil
	}
	f, err := os.Open(result.Files[0])
	if err != nil {
		return err
	}
	o.Records = int64(result.Records)
	_, err = io.Copy(w, f)
	return errors.Join(err, f.Close())
}

func checkFile(ctx context.Context, _ settings, o *outcome, w io.Writer) error {
	src := o.source(ctx)
	defer src.Close()
	lines := json.NewEncoder(w)
	lines.SetEscapeHTML(false)
	var writeErr error
	summary, err := check.File(ctx, src, src.Files[0], func(f check.Finding) {
		if writeErr == nil {
			writeErr = lines.Encode(f)
		}
		if f.Severity == check.Error {
			o.fail(f.Message)
		}
	})
	if err != nil {
		return err
	}
	o.Records, o.Digests = int64(summary.Records), summary.Digests
	o.Errors, o.Warnings = summary.Errors, summary.Warnings
	return writeErr
}

// gatherFindings joins the findings of all tasks.
func gatherFindings(ctx context.Context, s settings, p *plan) error {
	return s.put(ctx, join(s.Output, "findings.jsonl"), func(w io.Writer) error {
		copyPart := func(r io.Reader) error {
			_, err := io.Copy(w, r)
			return err
		}
		for _, parts := range p.parts() {
			if err := eachPart(ctx, s, parts, copyPart); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s settings) indexOptions() cdx.Options { return cdx.Options{Post: s.Post, Base: s.Base} }

// indexFile writes unsorted lines, and samples their keys so that shards come out even.
func indexFile(ctx context.Context, s settings, o *outcome, w io.Writer) error {
	const samplesInShard, sampleSize = 1000, 80
	src := o.source(ctx)
	defer src.Close()
	untilSample := int64(0) // bytes
	err := s.indexOptions().Lines(ctx, src, func(line []byte) error {
		o.Records++
		if untilSample <= 0 {
			o.Samples = append(o.Samples, strings.ToValidUTF8(string(line[:min(len(line), sampleSize)]), ""))
			untilSample += s.MaxSize/samplesInShard + 1
		}
		untilSample -= int64(len(line))
		_, err := w.Write(append(slices.Clip(line), '\n'))
		return err
	})
	return o.blame(err)
}
