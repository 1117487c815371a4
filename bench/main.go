// Command bench times this project beside its peers, on corpora that it builds, and prints Markdown tables.
//
//	go run -C bench . -dir /var/tmp/corpora
//
// It needs Debian's apt-get, wget and libdeflate-tools.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A row is a command to time. {} in it stands for the corpus, without an ending.
type row struct {
	name, command string

	times []time.Duration
	cpu   []time.Duration
	peak  int64 // KiB
}

var rows = []*row{
	{name: "libdeflate-gunzip -t", command: "libdeflate-gunzip -t {}.warc.gz"},
	{name: "warc ls, one core", command: "env GOMAXPROCS=1 WARC ls {}.warc.gz"},
	{name: "warc ls", command: "WARC ls {}.warc.gz"},
	{name: "NextHeader", command: "SELF -child headers {}.warc.gz"},
	{name: "Next", command: "SELF -child next {}.warc.gz"},
	{name: "Open", command: "SELF -child open {}.warc.gz"},
	{name: "gowarc", command: "SELF -child gowarc {}.warc.gz"},
	{name: "warc check", command: "WARC check {}.warc.gz"},
	{name: "warc index", command: "WARC index {}.warc.gz"},
	{name: "plain: Read", command: "SELF -child stream {}.warc"},
	{name: "plain: io.Copy", command: "SELF -child copy {}.warc"},
	{name: "plain: gowarc", command: "SELF -child gowarc {}.warc"},
	{name: "libdeflate-gzip -6", command: "libdeflate-gzip -6 -c {}.warc"},
	{name: "warc convert", command: "WARC convert --force {}.warc -o {}.out.warc.gz"},
	{name: "warc convert to zstd", command: "WARC convert --force {}.warc -o {}.out.warc.zst"},
	{name: "warc ls of zstd", command: "WARC ls {}.out.warc.zst"},
}

func main() {
	log.SetFlags(0)
	dir := flag.String("dir", filepath.Join(os.TempDir(), "warc-corpora"), "where the corpora are kept, about 6 GB")
	names := flag.String("shapes", "pages,docs,mixed,media,tiny,huge", "the corpora to use")
	runs := flag.Int("runs", 11, "timed runs of each command; fewer of slow ones")
	chart := flag.String("chart", "", "write an SVG chart of the first corpus to this file")
	child := flag.String("child", "", "internal: do one piece of work on the argument")
	flag.Func("peer", "also time `name=command`, in which {} is the corpus without .warc or .warc.gz", func(value string) error {
		name, command, _ := strings.Cut(value, "=")
		rows = append(rows, &row{name: name, command: command})
		return nil
	})
	flag.Parse()
	if *child != "" {
		must(0, children[*child](flag.Arg(0)))
		return
	}

	must(0, os.MkdirAll(*dir, 0o777))
	programs := map[string]string{"SELF": must(os.Executable()), "WARC": must(filepath.Abs(filepath.Join(*dir, "warc")))}
	run("env", "CGO_ENABLED=0", "go", "build", "-C", "../cmd/warc", "-o", programs["WARC"])
	for i, shape := range strings.Split(*names, ",") {
		corpus := filepath.Join(*dir, shape)
		if _, err := os.Stat(corpus + ".warc"); err != nil {
			// In a process of its own, because a child's peak memory starts at its parent's.
			run(programs["SELF"], "-child", "build", corpus)
		}
		measure(corpus, programs, *runs)
		printTable(corpus)
		if i == 0 && *chart != "" {
			must(0, os.WriteFile(*chart, drawChart(), 0o666))
		}
	}
}

// measure takes turns among the commands, so that a slow spell of the machine hits all alike.
func measure(corpus string, programs map[string]string, runs int) {
	for round := range runs + 1 {
		for _, r := range rows {
			if round == 0 {
				r.times, r.cpu, r.peak = nil, nil, 0
			} else if len(r.times) >= 3 && r.times[0] > 3*time.Second {
				continue
			}
			args := strings.Fields(r.command)
			for i, arg := range args {
				if args[i] = strings.ReplaceAll(arg, "{}", corpus); programs[arg] != "" {
					args[i] = programs[arg]
				}
			}
			cmd, start := exec.Command(args[0], args[1:]...), time.Now()
			if err := cmd.Run(); err != nil {
				log.Fatalf("%s: %v", cmd, err)
			}
			if state := cmd.ProcessState; round > 0 { // the first fills the page cache
				r.times, r.cpu = append(r.times, time.Since(start)), append(r.cpu, state.UserTime()+state.SystemTime())
				r.peak = max(r.peak, state.SysUsage().(*syscall.Rusage).Maxrss)
			}
		}
	}
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}

func (r *row) ratio() float64 { return median(r.times) / median(rows[0].times) }

func printTable(corpus string) {
	size := func(ending string) float64 { return float64(must(os.Stat(corpus+ending)).Size()) / 1e6 }
	fmt.Printf("\n%s: %.0f MB, %.1f MB compressed, %.1f MB by warc convert\n\n", filepath.Base(corpus), size(".warc"), size(".warc.gz"), size(".out.warc.gz"))
	fmt.Println("| Work | Seconds | L | CPU seconds | Peak MiB |\n|---|--:|--:|--:|--:|")
	for _, r := range rows {
		fmt.Printf("| %s | %.3f | %.2f | %.3f | %d |\n", r.name, median(r.times), r.ratio(), median(r.cpu), r.peak>>10)
	}
}

func run(name string, args ...string) {
	cmd := exec.Command(name, args...)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		log.Fatalf("%s: %v", cmd, err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
