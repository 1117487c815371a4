package convert

import (
	"slices"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/source"
)

// revisits finds those that a selection parts from their originals.
type revisits struct {
	kept  map[uint64]bool // by the keys of every original's clues
	needs [][]uint64
}

func (r *revisits) watch(selects func(*source.Record) (bool, error)) func(*source.Record) (bool, error) {
	r.kept = map[uint64]bool{}
	return func(rec *source.Record) (bool, error) {
		selected, err := selects(rec)
		var keys []uint64
		for _, clue := range source.ReferenceOf(rec.Record).Clues() {
			keys = append(keys, clue.Key())
		}
		if rec.Type() != warc.TypeRevisit {
			for _, key := range keys {
				r.kept[key] = r.kept[key] || selected
			}
		} else if selected {
			r.needs = append(r.needs, keys)
		}
		return selected, err
	}
}

func (r *revisits) orphans() (n int) {
	for _, keys := range r.needs {
		seen := slices.ContainsFunc(keys, func(key uint64) bool { _, ok := r.kept[key]; return ok })
		if seen && !slices.ContainsFunc(keys, func(key uint64) bool { return r.kept[key] }) {
			n++
		}
	}
	return n
}
