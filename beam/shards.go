package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"sort"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/x/beamx"
)

func init() {
	register.DoFn3x1[context.Context, []byte, func(run), error](&readState[run]{})
	register.DoFn3x1[context.Context, run, func(int, []byte), error](&splitRun{})
	register.DoFn3x2[context.Context, int, func(*[]byte) bool, int, error](&sortShard{})
	register.Emitter1[run]()
	register.Emitter2[int, []byte]()
	register.Iter1[[]byte]()
}

// A run is the index lines of one task.
type run struct{ Parts []outcome }

// A shard takes the lines from its First on.
type shard struct {
	Name, First string
	Done        bool
}

// writeShards sorts all the lines: each goes to the shard for its range of keys, which sorts its own.
func writeShards(ctx context.Context, s settings, p *plan) error {
	var runs []run
	var samples []string
	total, contents := int64(0), sha256.New()
	for _, parts := range p.parts() {
		for i, o := range parts {
			samples, total, parts[i].Samples = append(samples, o.Samples...), total+o.Length, nil
		}
		runs = append(runs, run{parts})
	}
	for _, input := range p.inputs {
		_, _ = fmt.Fprintln(contents, input, p.outcomes[input].Length, p.outcomes[input].Samples, s.MaxSize)
	}
	slices.Sort(samples)
	firsts := []string{""}
	for i, n := int64(1), (total+s.MaxSize-1)/s.MaxSize; i < n; i++ {
		firsts = append(firsts, samples[i*int64(len(samples))/n])
	}

	// Shards of other contents go first, so that no mixture is ever on record.
	marker := fmt.Sprintf("shards-%.8x", contents.Sum(nil))
	markers, err := listIn(ctx, s.state(""), "shards-*")
	if err != nil {
		return err
	}
	present, err := listIn(ctx, s.Output, "index--*.cdxj")
	if err != nil {
		return err
	}
	if markers[marker] == "" {
		for _, stale := range []map[string]string{markers, present} {
			for name, path := range stale {
				if err := remove(ctx, path); err != nil {
					return err
				}
				delete(stale, name)
			}
		}
	}
	var shards []shard
	for i, first := range slices.Compact(firsts) {
		name := fmt.Sprintf("index--%06d.cdxj", i)
		shards = append(shards, shard{name, first, present[name] != ""})
	}
	if total == 0 || !slices.ContainsFunc(shards, func(s shard) bool { return !s.Done }) {
		return nil
	}
	if err := putJSON(ctx, s, s.state("runs"), runs...); err != nil {
		return err
	}
	if err := putJSON(ctx, s, s.state(marker), shards...); err != nil {
		return err
	}

	pipeline, root := beam.NewPipelineWithRoot()
	blocks := beam.ParDo(root, &splitRun{s, shards}, beam.Reshuffle(root, beam.ParDo(root, &readState[run]{s.state("runs")}, beam.Impulse(root))))
	drain(root, beam.ParDo(root, &sortShard{s, shards}, beam.GroupByKey(root, blocks)))
	return beamx.Run(ctx, pipeline)
}

// splitRun sends lines in blocks, because Beam's cost is mostly by the element.
type splitRun struct {
	Settings settings
	Shards   []shard
}

func (f *splitRun) ProcessElement(ctx context.Context, r run, emit func(int, []byte)) error {
	blocks, held := map[int][]byte{}, 0
	flush := func() {
		for i, block := range blocks {
			emit(i, block)
		}
		blocks, held = map[int][]byte{}, 0
	}
	defer flush()
	return eachPart(ctx, f.Settings, r.Parts, func(part io.Reader) error {
		lines := bufio.NewScanner(part)
		for lines.Buffer(make([]byte, 64<<10), 32<<20); lines.Scan(); {
			line := lines.Bytes()
			i := sort.Search(len(f.Shards), func(i int) bool { return f.Shards[i].First > string(line) }) - 1
			if !f.Shards[i].Done {
				blocks[i], held = append(append(blocks[i], line...), '\n'), held+len(line)
			}
			if held > 4<<20 {
				flush()
			}
		}
		return lines.Err()
	})
}

type sortShard struct {
	Settings settings
	Shards   []shard
}

func (f *sortShard) ProcessElement(ctx context.Context, i int, next func(*[]byte) bool) (int, error) {
	busy <- struct{}{}
	defer func() { <-busy }()
	s := f.Settings
	return i, s.put(ctx, join(s.Output, f.Shards[i].Name), func(w io.Writer) error {
		return s.indexOptions().Sort(ctx, w, func(emit func([]byte) error) error {
			for block := []byte(nil); next(&block); {
				for line := range bytes.Lines(block) {
					if err := emit(line[:len(line)-1]); err != nil {
						return err
					}
				}
			}
			return nil
		})
	})
}
