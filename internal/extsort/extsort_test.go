package extsort

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/go-filesystems/warc/internal/warctest"
)

func TestSorts(t *testing.T) {
	tests := []struct {
		name                 string
		items, longest, most int
	}{
		{"nothing", 0, 1, 100},
		{"in memory", 1000, 3, 1 << 20},
		{"a run for each item", 50, 3, 0},
		{"items longer than a read", 200, 40 << 10, 500 << 10},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, 2))
			s := Sorter{Limit: tt.most}
			defer s.Close()
			var got, want []string
			for range tt.items {
				item := warctest.Noise(rng, rng.IntN(tt.longest))
				want = append(want, item)
				if err := s.Add([]byte(item)); err != nil {
					t.Fatalf("Add: %v", err)
				}
			}
			slices.Sort(want)
			err := s.Each(t.Context(), func(item []byte) error {
				got = append(got, string(item))
				return nil
			})
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("Each gave %d items and %v, want the %d that were added, in order", len(got), err, len(want))
			}
		})
	}
}
