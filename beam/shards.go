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
	marker := markerOf(s, p)
	present, err := clearOtherShards(ctx, s, marker)
	if err != nil {
		return err
	}
	runs, firsts := planShards(s, p)
	var shards []shard
	for i, first := range firsts {
		name := fmt.Sprintf("index--%06d.cdxj", i)
		shards = append(shards, shard{Name: name, First: first, Done: present[name] != ""})
	}
	if len(runs) == 0 || !slices.ContainsFunc(shards, func(s shard) bool { return !s.Done }) {
		return nil
	}
	if err := putJSON(ctx, s, s.state("runs"), runs...); err != nil {
		return err
	}
	if err := putJSON(ctx, s, s.state(marker), shards...); err != nil {
		return err
	}

	pipeline, root := beam.NewPipelineWithRoot()
	stored := beam.ParDo(root, &readState[run]{s.state("runs")}, beam.Impulse(root))
	blocks := beam.ParDo(root, &splitRun{s, shards}, beam.Reshuffle(root, stored))
	drain(root, beam.ParDo(root, &sortShard{s, shards}, beam.GroupByKey(root, blocks)))
	return beamx.Run(ctx, pipeline)
}

// markerOf returns the name of the file in the state which says that the shards are those of this plan.
func markerOf(s settings, p *plan) string {
	contents := sha256.New()
	for _, input := range p.inputs {
		o := p.outcomes[input]
		_, _ = fmt.Fprintln(contents, input, o.Length, o.Samples, s.MaxSize)
	}
	return fmt.Sprintf("shards-%.8x", contents.Sum(nil))
}

// clearOtherShards returns the shards that are there, unless they have other contents than
// the marker's. It removes those, their marker first, so that no mixture is ever on record.
func clearOtherShards(ctx context.Context, s settings, marker string) (present map[string]string, _ error) {
	markers, err := listIn(ctx, s.state(""), "shards-*")
	if err != nil {
		return nil, err
	}
	present, err = listIn(ctx, s.Output, "index--*.cdxj")
	if err != nil || markers[marker] != "" {
		return present, err
	}
	for _, stale := range []map[string]string{markers, present} {
		for _, path := range stale {
			if err := remove(ctx, path); err != nil {
				return nil, err
			}
		}
	}
	return nil, nil
}

// planShards returns the lines to sort, and the key at which each shard starts so that they come out even.
func planShards(s settings, p *plan) (runs []run, firsts []string) {
	var samples []string
	total := int64(0)
	for _, parts := range p.parts() {
		for i, o := range parts {
			samples = append(samples, o.Samples...)
			total += o.Length
			parts[i].Samples = nil // the workers do not need them
		}
		runs = append(runs, run{parts})
	}
	slices.Sort(samples)
	firsts = []string{""}
	n := (total + s.MaxSize - 1) / s.MaxSize
	for i := int64(1); i < n; i++ {
		firsts = append(firsts, samples[i*int64(len(samples))/n])
	}
	return runs, slices.Compact(firsts)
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
		lines.Buffer(make([]byte, 64<<10), 32<<20)
		for lines.Scan() {
			line := lines.Bytes()
			i := sort.Search(len(f.Shards), func(i int) bool { return f.Shards[i].First > string(line) }) - 1
			if !f.Shards[i].Done {
				blocks[i] = append(append(blocks[i], line...), '\n')
				held += len(line)
			}
			if held > 4<<20 {
				flush()
			}
		}
		return lines.Err()
	})
}

// sortShard writes a shard from its blocks.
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
			var block []byte
			for next(&block) {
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
