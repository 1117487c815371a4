package source

import (
	"iter"
	"slices"
)

// A clueTable finds places by a Reference, in 8 bytes for each: half of its
// Key, then the number of the place. So a place that it gives may be a wrong one.
type clueTable struct {
	runs    [][]uint64 // sorted, the oldest and longest first
	pending []uint64
}

const placeBits = 32

func (t *clueTable) add(clue Reference, place int) {
	t.pending = append(t.pending, clue.Key()<<placeBits|uint64(place))
}

// forget drops the clues to this place and later ones, none of which is sealed.
func (t *clueTable) forget(place int) {
	for n := len(t.pending) - 1; n >= 0 && uint32(t.pending[n]) >= uint32(place); n-- {
		t.pending = t.pending[:n]
	}
}

// seal makes what was added findable. It merges runs of like length, so that there are few.
func (t *clueTable) seal() {
	run := t.pending
	for n := len(t.runs) - 1; n >= 0 && len(t.runs[n]) <= 2*len(run); n-- {
		t.runs, run = t.runs[:n], append(t.runs[n], run...)
	}
	slices.Sort(run)
	t.runs, t.pending = append(t.runs, run), nil
}

// find yields places in the order in which they were added.
func (t *clueTable) find(clue Reference) iter.Seq[int] {
	return func(yield func(int) bool) {
		first := clue.Key() << placeBits
		for _, run := range t.runs {
			for i, _ := slices.BinarySearch(run, first); i < len(run) && (run[i]-first)>>placeBits == 0; i++ {
				if !yield(int(run[i] - first)) {
					return
				}
			}
		}
	}
}
