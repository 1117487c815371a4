package source

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/go-filesystems/warc/internal/warctest"
)

func TestClueTableKeepsOrderInFewRuns(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	var table clueTable
	want := map[Reference][]int{}
	for place := range 5000 {
		clue := Reference{ID: fmt.Sprint(rng.IntN(20))}
		table.add(clue, place)
		if want[clue] = append(want[clue], place); rng.IntN(3) == 0 {
			table.seal()
		}
	}
	table.seal()
	for clue, places := range want {
		warctest.Equal(t, clue.ID, slices.Collect(table.find(clue)), places)
	}
	warctest.Equal(t, "runs", len(table.runs) <= 14, true)
}
