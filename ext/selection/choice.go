package selection

import "slices"

// A choice keeps the best capture of each URL.
type choice[T any] struct {
	*criteria
	urls  []string
	exact bool // the very URI beats one that only has the same key
	best  map[int]ranked[T]
}

func newChoice[T any](o *Outcome) choice[T] {
	return choice[T]{&o.criteria, o.s.URLs, o.s.One, map[int]ranked[T]{}}
}

type ranked[T any] struct {
	rank   []int64 // the lowest wins
	values []T     // all that have it
}

func (c *choice[T]) consider(x candidate, value T) {
	t, _ := x.date() // a capture without a date is the oldest
	for i, key := range c.keys {
		rank := []int64{0, 0, -t.Unix(), -int64(t.Nanosecond())}
		if c.exact && x.uri != withScheme(c.urls[i]) {
			rank[0] = 1
		}
		if c.at != nil {
			rank[1] = c.at.distance(t)
		}
		switch old, ok := c.best[i]; {
		case !x.hasKey(key):
		case !ok || slices.Compare(rank, old.rank) < 0:
			c.best[i] = ranked[T]{rank, []T{value}}
		case slices.Equal(rank, old.rank):
			c.best[i] = ranked[T]{rank, append(old.values, value)}
		}
	}
}
