package main

import (
	"os"
	"strings"
	"testing"
)

// BenchmarkCommands runs in a corpus of the benchmark, and makes default.pgo: see docs/architecture.md.
func BenchmarkCommands(b *testing.B) {
	corpus := os.Getenv("WARC_CORPUS")
	if corpus == "" {
		b.Skip("WARC_CORPUS is not set")
	}
	b.Chdir(corpus)
	nowhere, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		b.Fatal(err)
	}
	stdout := os.Stdout
	defer func() { os.Stdout = stdout }()
	os.Stdout = nowhere
	for b.Loop() {
		for _, line := range []string{
			"ls crawl.warc.gz", "ls many", "check crawl.warc.gz", "check many", "index crawl.warc.gz", "index many",
			"cat --payload encoded.warc.gz recrawl.warc.gz", "cat --json encoded.warc.gz", "cat --text crawl.warc.gz",
			"grep -F deprecated crawl.warc.gz", "extract encoded.warc.gz -o OUT",
			"convert crawl.warc -o OUT/a.warc.gz", "convert crawl.warc -o OUT/a.warc.zst",
		} {
			if status := run(strings.Fields(strings.ReplaceAll(line, "OUT", b.TempDir()))); status != 0 {
				b.Fatalf("warc %s: exit status %d", line, status)
			}
		}
	}
}
