package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go's collector lets the heap double between runs. Most of ours is buffers and
// tables without pointers, which cost it next to nothing to look at. So it is
// told after each run to come back sooner, unless the heap is small anyway.
const (
	leastGrowth        = 4 << 20 // for each core
	leastGrowthPercent = 25
	mostGrowthPercent  = 300
)

func paceCollector() {
	if os.Getenv("GOGC") == "" {
		setPace(struct{}{})
	}
}

func setPace(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	growth := uint64(leastGrowth * runtime.GOMAXPROCS(0))
	percent := 100 * growth / max(live[0].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(percent, leastGrowthPercent), mostGrowthPercent)))
	runtime.AddCleanup(new(*int), setPace, struct{}{}) // the next run finds it unused
}
