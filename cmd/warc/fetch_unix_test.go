//go:build unix

package main

import (
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/go-filesystems/warc/internal/warctest"
)

// runIn runs a program in a folder, and returns all that it prints and its exit status.
func runIn(t *testing.T, dir string, args ...string) (string, int) {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		t.Skipf("cannot run %s: %v", args[0], err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

// succeedIn is runIn for a program that must exit with 0.
func succeedIn(t *testing.T, dir string, args ...string) string {
	t.Helper()
	out, status := runIn(t, dir, args...)
	if status != 0 {
		t.Fatalf("%q exits with %d:\n%s", args, status, out)
	}
	return out
}

// awkwardSite has a response of each kind that a recorder must frame. It closes stalled once /stall has begun.
func awkwardSite(t *testing.T) (url string, stalled chan struct{}) {
	stalled = make(chan struct{})
	rng := rand.New(rand.NewPCG(1, 1))
	page, noise := Text(rng, 5000), Noise(rng, 3<<20)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/small", http.StatusMovedPermanently)
		case "/empty":
			w.WriteHeader(http.StatusNoContent)
		case "/hinted":
			w.WriteHeader(http.StatusEarlyHints)
			_, _ = io.WriteString(w, "after hints")
		case "/small":
			_, _ = io.WriteString(w, page[:1000])
		case "/chunks":
			w.Header().Set("Content-Encoding", "gzip")
			w.(http.Flusher).Flush()
			_, _ = io.WriteString(w, Gzip(page))
		case "/medium":
			_, _ = io.WriteString(w, noise[:1<<20])
		case "/large":
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(noise))
		case "/stall":
			_, _ = io.WriteString(w, "begun")
			w.(http.Flusher).Flush()
			close(stalled)
			<-r.Context().Done()
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, stalled
}

func TestFetchPassesOtherToolsChecks(t *testing.T) {
	url, _ := awkwardSite(t)
	dir := t.TempDir()
	args := []string{"warc", "fetch", "--dedupe", "--per-host", "1", "-o", "a.warc.gz"}
	paths := []string{"/moved", "/small?again", "/empty", "/chunks", "/chunks?again", "/large", "/hinted"}
	for _, path := range paths {
		args = append(args, url+path)
	}
	succeedIn(t, dir, args...)
	Equal(t, "revisits", strings.Count(succeedIn(t, dir, "warc", "ls", "--type", "revisit", "a.warc.gz"), url), 2)
	payload := func(path string) string {
		return succeedIn(t, dir, "warc", "cat", "--payload", "--url", url+path, "a.warc.gz")
	}
	Equal(t, "size of the payload in chunks", len(payload("/chunks")), 5000)
	Equal(t, "payload of its revisit", payload("/chunks?again"), payload("/chunks"))

	for _, checker := range []string{"warc check --strict", "warcio check", "jwarc validate"} {
		t.Run(checker, func(t *testing.T) { succeedIn(t, dir, append(strings.Fields(checker), "a.warc.gz")...) })
	}
}

// fetchUntil sends a signal to a fetch that has stored /small and is waiting for /stall.
// As under "timeout 1h warc fetch ... 2>&1 | tee log", the signal comes twice, and nobody reads the messages any more.
func fetchUntil(t *testing.T, signal syscall.Signal, out string) (dir string, status int) {
	url, stalled := awkwardSite(t)
	cmd := exec.Command("warc", "fetch", "--per-host", "1", url+"/small", url+"/stall", url+"/large", "-o", out)
	cmd.Dir = t.TempDir()
	messages := Must(cmd.StderrPipe())
	if err := cmd.Start(); err != nil {
		t.Skip("cannot run warc:", err)
	}
	<-stalled
	Must(0, messages.Close())
	Must(0, cmd.Process.Signal(signal))
	time.Sleep(time.Millisecond)   // or the two may arrive as one
	_ = cmd.Process.Signal(signal) // it may have ended
	_ = cmd.Wait()
	return cmd.Dir, cmd.ProcessState.ExitCode()
}

func TestInterruptedFetchKeepsASoundArchive(t *testing.T) {
	for _, out := range []string{"a.warc.gz", "a.wacz"} {
		t.Run(out, func(t *testing.T) {
			dir, status := fetchUntil(t, syscall.SIGTERM, out)
			Equal(t, "exit status", status, 130)
			Equal(t, "files", Files(dir), []string{out})
			succeedIn(t, dir, "warc", "check", "--strict", out)
			listed := succeedIn(t, dir, "warc", "ls", out)
			Equal(t, "it has /small", strings.Contains(listed, "/small"), true)
			Equal(t, "it has /large", strings.Contains(listed, "/large"), false)
		})
	}
}

func TestKilledFetchLeavesItsRecordsUnderAnotherName(t *testing.T) {
	dir, _ := fetchUntil(t, syscall.SIGKILL, "a.warc.gz")
	Equal(t, "files", Files(dir), []string{"a.warc.gz.open"})
	succeedIn(t, dir, "warc", "repair", "a.warc.gz.open", "-o", "a.warc.gz")
	Equal(t, "size of the payload", len(succeedIn(t, dir, "warc", "cat", "--payload", "a.warc.gz")), 1000)
}

func TestFetchToAFullDisk(t *testing.T) {
	url, _ := awkwardSite(t)
	// The limit is 50 or 100 KiB, as the shell counts. It stops the archive itself, or the temporary file of a body.
	for _, path := range []string{"/medium", "/large"} {
		t.Run(path, func(t *testing.T) {
			dir := t.TempDir()
			const script = `trap '' XFSZ; ulimit -f 100; warc fetch --per-host 1 $0/small $0$1 $0/chunks -o a.warc`
			out, status := runIn(t, dir, "sh", "-c", script, url, path)
			if status != 1 || !strings.Contains(out, "cannot record") {
				t.Fatalf("exit status %d, want 1 and the cause:\n%s", status, out)
			}
			succeedIn(t, dir, "warc", "check", "--strict", "a.warc")
			Equal(t, "responses", strings.Count(ReadFile(t, filepath.Join(dir, "a.warc")), "WARC-Type: response"), 1)
		})
	}
}
