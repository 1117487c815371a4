// Command bench times this project beside its peers, on corpora that it builds, and prints Markdown tables.
//
//	go run -C bench . -dir /var/tmp/corpora
//
// It needs Debian's apt-get, wget and libdeflate-tools. The rows of other peers appear where those are installed.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	dir := flag.String("dir", filepath.Join(os.TempDir(), "warc-corpora"), "where the corpora are kept, about 7 GB")
	scratch := flag.String("out", "/dev/shm", "a RAM disk for the outputs")
	names := flag.String("corpora", "pages,docs,mixed,media,tiny,huge", "the corpora to use")
	runs := flag.Int("runs", 7, "timed runs of each command; fewer of slow ones")
	only := flag.String("only", "", "time only the rows whose names match this `regexp`")
	chart := flag.String("chart", "", "write an SVG chart of the first corpus to this file")
	child := flag.String("child", "", "internal: do one piece of work on the argument")
	flag.Parse()
	if *child != "" {
		check(children[*child](flag.Arg(0)))
		return
	}

	*dir = must(filepath.Abs(*dir))
	check(os.MkdirAll(*dir, 0o777))
	out := must(os.MkdirTemp(*scratch, "warc-bench"))
	defer func() { _ = os.RemoveAll(out) }()
	check(os.Setenv("SELF", must(os.Executable())))
	check(os.Setenv("WARC", filepath.Join(*dir, "warc")))
	check(os.Setenv("PEER", must(filepath.Abs("peer.py"))))
	check(os.Setenv("OUT", filepath.Join(out, "out")))
	shell(`CGO_ENABLED=0 go build -C ../cmd/warc -o "$WARC"`)

	b := &bench{runs: *runs, only: regexp.MustCompile(*only)}
	for i, name := range strings.Split(*names, ",") {
		b.corpus = filepath.Join(*dir, name)
		rows := b.run(slices.Contains(webCorpora, name))
		if i == 0 && *chart != "" {
			check(os.WriteFile(*chart, drawChart(rows), 0o666))
		}
	}
}

// A bench times commands on one corpus after another.
type bench struct {
	corpus string // its folder, in which the commands run
	runs   int
	only   *regexp.Regexp
}

// services time what needs a server, on a corpus of web pages. Each prints its own table.
var services = map[string]func(*bench){"fetch": fetchService, "serve": serveService}

// run prints the tables of the corpus, and returns the rows of the first.
func (b *bench) run(isWeb bool) []*row {
	check(os.MkdirAll(b.corpus, 0o777))
	check(os.Chdir(b.corpus))
	// Each in a process of its own, because a child's peak memory starts at its parent's.
	shell(`test -e crawl.warc || "$SELF" -child build .`)
	rows := fileRows()
	if isWeb {
		shell(`test -e many || "$SELF" -child derive .`)
		rows = append(rows, collectionRows()...)
	}
	fmt.Printf("\n## %s: %.0f MB, %.1f MB compressed\n\n",
		filepath.Base(b.corpus), megabytes("crawl.warc"), megabytes("crawl.warc.gz"))
	rows = b.measure(rows)
	printTable(rows)
	for _, name := range slices.Sorted(maps.Keys(services)) {
		if isWeb && b.only.MatchString(name) {
			services[name](b)
		}
	}
	return rows
}

func megabytes(path string) float64 { return float64(must(os.Stat(path)).Size()) / 1e6 }

// shell runs a command line, which must succeed.
func shell(line string) { run("sh", "-c", line) }

// works reports whether a command line succeeds.
func works(line string) bool { return exec.Command("sh", "-c", line).Run() == nil }

func run(name string, args ...string) {
	cmd := exec.Command(name, args...)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		log.Fatalf("%s: %v", cmd, err)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
