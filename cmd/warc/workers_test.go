package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/go-filesystems/warc/internal/warctest"
)

var workerSeeds = flag.Int("worker-seeds", 1, "how many random collections to give to each number of workers")

// mixedRecords returns pages, revisits with and without an original, and records with a flaw that a command reports.
func mixedRecords(rng *rand.Rand, n int) (records []string) {
	const profile = "WARC-Profile: http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
	var earlier []string
	for range n {
		uri := fmt.Sprintf("http://host%d.example/%d.html", rng.IntN(5), rng.IntN(n))
		target, http := "WARC-Target-URI: "+uri, "Content-Type: application/http; msgtype=response"
		body := Text(rng, rng.IntN(3000)) + Noise(rng, rng.IntN(6000))
		record := Response(uri, "text/html", body, "WARC-Payload-Digest: "+Digest(body))
		switch rng.IntN(25) {
		case 0, 1:
			digest := Digest("never captured")
			if len(earlier) > 0 && rng.IntN(4) > 0 {
				digest = earlier[rng.IntN(len(earlier))]
			}
			record = Record("revisit", "HTTP/1.1 200 OK\r\n\r\n", target, http, profile, "WARC-Payload-Digest: "+digest)
		case 2, 3:
			encoded := Gzip(body)
			encoded = encoded[:len(encoded)-rng.IntN(2)*len(encoded)/3]
			record = Record("response", "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n"+encoded, target, http)
		case 4:
			record = strings.Replace(record, "WARC/1.1", "WARC/0.18", 1)
		case 5:
			record = Resource(uri, GzipLevel(0, record), "WARC-Block-Digest: "+Digest("another block"))
		default:
			earlier = append(earlier, Digest(body))
		}
		records = append(records, record)
	}
	return records
}

// damaged returns a file with a flipped bit, a hole and a run of zeros, and without its end.
func damaged(rng *rand.Rand, file string) string {
	b := []byte(file)
	somewhere := func() int { return len(b)/3 + rng.IntN(len(b)/2) }
	b[somewhere()] ^= 4
	clear(b[somewhere():][:100])
	hole := somewhere()
	b = slices.Delete(b, hole, hole+100)
	return string(b[:len(b)-50])
}

// writeMixedCollection makes the folders sound and damaged. A large file is
// shared between the workers, and small ones are read side by side.
func writeMixedCollection(t *testing.T, rng *rand.Rand, dir string) {
	var arc []string
	for i := range 20 {
		arc = append(arc, ARCRecord(fmt.Sprint("http://old.example/", i), "HTTP/1.1 200 OK\r\n\r\n"+Text(rng, 2000)))
	}
	huge := Resource("http://host1.example/huge", strings.Repeat(Text(rng, 1000), 5000))
	files := map[string]string{
		"large.warc.gz": GzipLevel(1, slices.Insert(mixedRecords(rng, 300), 50, huge)...),
		"plain.warc":    strings.Join(mixedRecords(rng, 150), ""),
		"whole.warc.gz": GzipLevel(1, strings.Join(mixedRecords(rng, 30), "")),
		"old.arc.gz":    Gzip(Filedesc) + Gzip(arc...),
	}
	for i := range 8 {
		files[fmt.Sprintf("small%d.warc.gz", i)] = GzipLevel(1, mixedRecords(rng, 10)...)
	}
	for _, folder := range []string{"sound", "damaged"} {
		Must(0, os.Mkdir(filepath.Join(dir, folder), 0o777))
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		WriteFile(t, dir, "sound/"+name, files[name])
		WriteFile(t, dir, "damaged/"+name, damaged(rng, files[name]))
	}
}

// A transcript is all that a user can see of a command.
type transcript struct {
	stdout, stderr string
	status         int
	files          []string // names and hashes
}

// transcribe runs a command in an empty folder, with the collection one level up.
func transcribe(t *testing.T, dir, command string, workers int) (tr transcript) {
	work := filepath.Join(dir, "work")
	Must(0, os.Mkdir(work, 0o777))
	defer func() { _ = os.RemoveAll(work) }()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "warc", strings.Fields(fmt.Sprint(command, " --workers ", workers))...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = work, &stdout, &stderr
	cmd.Stdin = strings.NewReader(ReadFile(t, filepath.Join(dir, "damaged/large.warc.gz")))
	_ = cmd.Run() // the status tells
	tr = transcript{stdout: stdout.String(), stderr: stderr.String(), status: cmd.ProcessState.ExitCode()}
	Must(0, filepath.WalkDir(work, func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			tr.files = append(tr.files, fmt.Sprintf("%s %x", path, sha256.Sum256([]byte(ReadFile(t, path)))))
		}
		return err
	}))
	return tr
}

// sameLines names the first line that differs.
func sameLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		Equal(t, fmt.Sprintf("%s, line %d", what, i+1), got[i], want[i])
	}
	Equal(t, what+", lines", len(got), len(want))
}

func TestWorkersChangeNothingButSpeed(t *testing.T) {
	commands := []string{
		"ls --json ../damaged",
		"ls --strict ../damaged",
		"stats ../damaged",
		"cat ../damaged",
		"cat --payload ../damaged",
		"cat --payload -",
		"cat --json --domain host1.example ../damaged",
		"cat --text ../damaged",
		"grep -F index.htmla ../damaged",
		"diff ../sound ../damaged",
		"check --json ../damaged",
		"index ../damaged/large.warc.gz ../damaged/plain.warc ../damaged/small1.warc.gz",
		"extract --domain host2.example ../damaged -o site",
		"repair ../damaged -o saved.warc.gz",
		"convert ../damaged -o never.warc.gz",
		"convert --dedupe --max-size 1MB --domain host1.example ../sound -o part.warc.zst",
	}
	for seed := range *workerSeeds {
		dir, rng := t.TempDir(), rand.New(rand.NewPCG(uint64(seed), 13))
		writeMixedCollection(t, rng, dir)
		for _, command := range commands {
			t.Run(fmt.Sprintf("seed %d: %s", seed, command), func(t *testing.T) {
				want := transcribe(t, dir, command, 1)
				if strings.Contains(want.stderr, "--help") || want.stdout+want.stderr == "" && want.files == nil {
					t.Fatalf("the command does nothing: %s", want.stderr)
				}
				workers := 2 + rng.IntN(7)
				got, with := transcribe(t, dir, command, workers), fmt.Sprintf(" with %d workers", workers)
				Equal(t, "exit status"+with, got.status, want.status)
				sameLines(t, "messages"+with, strings.Split(got.stderr, "\n"), strings.Split(want.stderr, "\n"))
				sameLines(t, "output"+with, strings.Split(got.stdout, "\n"), strings.Split(want.stdout, "\n"))
				sameLines(t, "files"+with, got.files, want.files)
			})
		}
	}
}
