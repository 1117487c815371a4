package convert

import (
	"slices"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/source"
)

// revisits finds those that a selection parts from their originals.
type revisits struct {
	kept  map[source.Key]bool // of every original
	needs [][]source.Key
}

func (r *revisits) watch(selects func(*source.Record) (bool, error)) func(*source.Record) (bool, error) {
	r.kept = map[source.Key]bool{}
	return func(rec *source.Record) (bool, error) {
		selected, err := selects(rec)
		if keys := source.Keys(rec.Record); rec.Type() != warc.TypeRevisit {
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
		seen := slices.ContainsFunc(keys, func(key source.Key) bool { _, ok := r.kept[key]; return ok })
		if seen && !slices.ContainsFunc(keys, func(key source.Key) bool { return r.kept[key] }) {
			n++
		}
	}
	return n
}
