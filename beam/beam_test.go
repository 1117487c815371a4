package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/check"
	"github.com/go-filesystems/warc/convert"
	"github.com/go-filesystems/warc/ext/cdx"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// The tests run this binary as the command, so that they can kill it.
func TestMain(m *testing.M) {
	if os.Getenv("BEAM_AS_COMMAND") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func command(env []string, args ...string) *exec.Cmd {
	cmd := exec.Command(Must(os.Executable()), args...)
	// Nothing may be sent to a cloud or a metadata address, nor use this machine's credentials.
	cmd.Env = append([]string{
		"BEAM_AS_COMMAND=1", "PATH=" + os.Getenv("PATH"), "TMPDIR=" + os.TempDir(), "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy-secret", "AWS_REGION=us-east-1",
	}, env...)
	return cmd
}

// start runs a job, and returns its log.
func start(t *testing.T, status int, env []string, args ...string) string {
	t.Helper()
	cmd := command(env, args...)
	log, _ := cmd.CombinedOutput()
	Equal(t, "exit status of "+string(log), cmd.ProcessState.ExitCode(), status)
	return string(log)
}

// collection writes n ARC files, of which the first three are unreadable, and returns the others.
func collection(t *testing.T, dir string, n int) (list string, good map[string]string) {
	rng := rand.New(rand.NewPCG(1, 1))
	good = map[string]string{}
	for i := range n {
		records := []string{Filedesc}
		for j := range 20 {
			url := fmt.Sprintf("http://host%d.example/%d", rng.IntN(99), i*20+j)
			records = append(records, ARCRecord(url, "HTTP/1.1 200 OK\r\n\r\n"+Text(rng, 9000)))
		}
		name, stored := fmt.Sprintf("%03d.arc", i), Gzip(records...)
		list += name + ".gz\n"
		switch i {
		case 0:
			continue
		case 1:
			stored = stored[:len(stored)/2]
		case 2:
			stored = "<html>Not found</html>"
		default:
			good[name] = strings.Join(records, "")
		}
		WriteFile(t, dir, name+".gz", stored)
	}
	WriteFile(t, dir, "paths.gz", Gzip(list))
	return filepath.Join(dir, "paths.gz"), good
}

func contents(t *testing.T, dir, pattern string) map[string]string {
	files := map[string]string{}
	for _, path := range Must(filepath.Glob(filepath.Join(dir, pattern))) {
		files[filepath.Base(path)] = ReadFile(t, path)
	}
	return files
}

func sourceOf(pattern string) *source.Source {
	return &source.Source{Files: source.Files(Must(filepath.Glob(pattern))...)}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("got %s\nwant %q in it", text, part)
		}
	}
}

// waitUntil gives up after a minute, and leaves it to the test to fail.
func waitUntil(done func() bool) {
	deadline := time.Now().Add(time.Minute)
	for !done() && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
}

func restored(t *testing.T, dir string) map[string]string {
	out := t.TempDir()
	Must(convert.Options{}.ToARC(t.Context(), sourceOf(dir+"/*.warc.gz"), out))
	return contents(t, out, "*")
}

func TestConvert(t *testing.T) {
	in, whole, killed := t.TempDir(), t.TempDir(), t.TempDir()
	list, good := collection(t, in, 200)
	args := func(out string) []string {
		return []string{"convert", "--files-from", list, "--base", in, "--max-size", "500KB", "--output", out}
	}
	log := start(t, 1, nil, args(whole)...)
	wantIn(t, log, "200 files, 4334 records", "3 of 200 files failed")
	Equal(t, "restored", restored(t, whole), good)
	failures := ReadFile(t, whole+"/convert-failures.jsonl")
	Equal(t, "failures", strings.Count(failures, "\n"), 3)
	wantIn(t, failures, "no such file", "unexpected EOF", "HTML")

	want := contents(t, whole, "[^.]*")
	cmd := command(nil, args(killed)...)
	Must(0, cmd.Start())
	waitUntil(func() bool { return len(Must(filepath.Glob(killed+"/*.warc.gz"))) >= len(want)/3 })
	Must(0, cmd.Process.Kill())
	Equal(t, "killed", cmd.Wait() != nil, true)
	Equal(t, "reports before the kill", len(contents(t, killed, "*.jsonl")), 0)
	start(t, 1, nil, args(killed)...)
	Equal(t, "after the kill", contents(t, killed, "[^.]*"), want)

	Must(0, os.Remove(whole+"/converted--0003.warc.gz"))
	good["000.arc"] = Filedesc
	WriteFile(t, in, "000.arc.gz", Filedesc)
	start(t, 1, nil, args(whole)...)
	Equal(t, "restored with what was missing", restored(t, whole), good)
	Equal(t, "the WARC that had gone", contents(t, whole, "*0003*"), contents(t, killed, "*0003*"))
	wantIn(t, start(t, 1, nil, args(whole)...), "this run: 2 files") // only the failures are tried again
	start(t, 0, nil, "check", "--input", whole+"/*.warc.gz", "--output", t.TempDir())
}

func TestAsyncIsRefused(t *testing.T) {
	in, out := t.TempDir(), t.TempDir()
	collection(t, in, 5)
	log := start(t, 2, nil, "check", "--async", "--input", in+"/*.arc.gz", "--output", out)
	if !strings.HasPrefix(log, "beam: --async cannot be used") {
		t.Errorf("got %q, want a refusal of --async", log)
	}
	Equal(t, "files written", Files(out), []string(nil))
}

func wantedIndex(t *testing.T, dir string) string {
	var want bytes.Buffer
	src := sourceOf(dir + "/*.arc.gz")
	src.OnDamage, src.OnFailure = func(*source.File, *warc.Error) {}, func(*source.Error) {}
	Must(0, cdx.Options{}.Write(t.Context(), src, &want))
	return want.String()
}

func shardsIn(t *testing.T, dir string) (joined string, n int) {
	for _, path := range Must(filepath.Glob(dir + "/*.cdxj")) {
		joined, n = joined+ReadFile(t, path), n+1
	}
	return joined, n
}

func TestCheckAndIndex(t *testing.T) {
	in, out := t.TempDir(), t.TempDir()
	collection(t, in, 30)
	for range 2 {
		start(t, 1, nil, "check", "--input", in+"/*.arc.gz", "--output", out)
		var want, got []check.Finding
		for _, f := range sourceOf(in + "/*.arc.gz").Files {
			Must(check.File(t.Context(), new(source.Source), f, func(f check.Finding) { want = append(want, f) }))
		}
		for line := range strings.Lines(ReadFile(t, out+"/findings.jsonl")) {
			got = append(got, check.Finding{})
			Must(0, json.Unmarshal([]byte(line), &got[len(got)-1]))
		}
		Equal(t, "findings", got, want)
		Equal(t, "their number", len(want), 2)
		Equal(t, "summaries", strings.Count(ReadFile(t, out+"/check-summary.jsonl"), "\n"), len(Files(in))-1)

		start(t, 1, nil, "index", "--input", in+"/*.arc.gz", "--output", out, "--max-size", "20KB")
		joined, n := shardsIn(t, out)
		Equal(t, "lines", joined, wantedIndex(t, in))
		Equal(t, "there are several shards", n > 3, true)
		Equal(t, "sorted", slices.IsSorted(slices.Collect(strings.Lines(joined))), true)
		for i := 10; i < 15; i++ { // the second round has fewer inputs
			_ = os.Remove(fmt.Sprintf("%s/%03d.arc.gz", in, i))
		}
	}
}

func TestS3(t *testing.T) {
	help, _ := exec.Command("rclone", "serve", "s3", "--help").CombinedOutput()
	if !bytes.Contains(help, []byte("auth-key")) {
		t.Skip("rclone 1.65 or later is not installed")
	}
	root := t.TempDir()
	Must(0, os.MkdirAll(root+"/bucket/in", 0o777))
	_, good := collection(t, root+"/bucket/in", 12)
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	address := listener.Addr().String()
	Must(0, listener.Close())
	server := exec.Command("rclone", "serve", "s3", root, "--addr", address,
		"--auth-key", "dummy,dummy-secret", "--config", "", "--cache-dir", t.TempDir())
	Must(0, server.Start())
	t.Cleanup(func() { _ = server.Process.Kill(); _ = server.Wait() })
	waitUntil(func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})

	env := []string{"AWS_ENDPOINT_URL=http://" + address}
	for _, job := range []string{"convert", "check", "index"} {
		for _, done := range []string{"this run: 12 files", "this run: 3 files"} {
			log := start(t, 1, env, job, "--files-from", "s3://bucket/in/paths.gz", "--base", "s3://bucket/in",
				"--output", "s3://bucket/out", "--max-size", "200KB")
			wantIn(t, log, done, "3 of 12 files failed")
		}
	}
	joined, _ := shardsIn(t, root+"/bucket/out")
	Equal(t, "restored", restored(t, root+"/bucket/out"), good)
	Equal(t, "index", joined, wantedIndex(t, root+"/bucket/in"))
}

// Commit 27a5434 wrote testdata/released/out, with each job, when the folder "in" beside it lacked c.arc.
// Every later version must go on from there.
func TestReleasedState(t *testing.T) {
	dir := t.TempDir()
	Must(0, os.CopyFS(dir, os.DirFS("testdata/released")))
	t.Chdir(dir)
	for _, job := range []string{"convert", "check", "index"} {
		wantIn(t, start(t, 0, nil, job, "--input", "in/*.arc", "--output", "out"), "this run: 1 files")
		Equal(t, job+": summaries", strings.Count(ReadFile(t, "out/"+job+"-summary.jsonl"), "\n"), 3)
	}
	Equal(t, "restored", restored(t, "out"), contents(t, "in", "*"))
	wantIn(t, ReadFile(t, "out/findings.jsonl"), `"file":"in/b.arc"`, "arc-date")
	var want bytes.Buffer
	Must(0, cdx.Options{}.Write(t.Context(), sourceOf("in/*.arc"), &want))
	joined, _ := shardsIn(t, "out")
	Equal(t, "index", joined, want.String())
}
