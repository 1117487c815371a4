package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// A row is a command line to time. It runs in the corpus's folder, and $OUT is an empty folder on a RAM disk.
type row struct {
	name, command string
	needs         string // if set, a command line that must succeed first, or the row is left out

	times, cpu []time.Duration
	peak       int64 // KiB
	written    int64 // bytes in $OUT
}

// measure takes turns among the commands, so that a slow spell of the machine hits all alike.
// The first row is the yardstick. It returns the rows that it has timed.
func (b *bench) measure(all []*row) []*row {
	rows := all[:1:1]
	for _, r := range all[1:] {
		if b.only.MatchString(r.name) && works(r.needs) {
			rows = append(rows, r)
		}
	}
	for _, r := range rows {
		if took := r.time(); took < 2*time.Second { // or a cold cache hardly matters
			r.times, r.cpu = nil, nil
		}
	}
	for range b.runs {
		for _, r := range rows {
			isSlow := len(r.times) >= 3 && r.times[0] > 2*time.Second
			if !isSlow {
				r.time()
			}
		}
	}
	return rows
}

func (r *row) time() time.Duration {
	out := os.Getenv("OUT")
	check(os.RemoveAll(out))
	check(os.Mkdir(out, 0o777))
	var messages bytes.Buffer
	cmd := exec.Command("sh", "-c", r.command)
	cmd.Stderr = &messages
	start := time.Now()
	if err := cmd.Run(); err != nil {
		log.Fatalf("%s: %v\n%s", r.command, err, &messages)
	}
	took := time.Since(start)
	r.times = append(r.times, took)
	r.cpu = append(r.cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	r.peak = max(r.peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if r.written == 0 {
		r.written = sizeOf(out)
	}
	return took
}

func sizeOf(folder string) (size int64) {
	check(filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			size += must(entry.Info()).Size()
		}
		return err
	}))
	return size
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}

func printTable(rows []*row) {
	fmt.Println("| Work | Seconds | Times the first | CPU seconds | Peak MiB | MB written |\n|---|--:|--:|--:|--:|--:|")
	for _, r := range rows {
		fmt.Printf("| %s | %.3f | %.2f | %.3f | %d | %.1f |\n", r.name, median(r.times),
			median(r.times)/median(rows[0].times), median(r.cpu), r.peak>>10, float64(r.written)/1e6)
	}
}
