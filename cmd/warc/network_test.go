package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/go-filesystems/warc/internal/warctest"
)

// A finished is the outcome of a run of the command.
type finished struct {
	status         int
	stdout, stderr string
}

func runProcess(t *testing.T, args ...string) finished {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "warc", args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return finished{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func serveText(w http.ResponseWriter, r *http.Request, text string) {
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
}

// These wait for a second at most. Package remote tests the long waits on a fake clock.
func TestUnreliableServer(t *testing.T) {
	archive := fixtures["crawl.warc.gz"]
	refuse := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
	}
	breakOff := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(len(archive)))
		_, _ = w.Write([]byte(archive[:len(archive)/2]))
	}
	for _, tc := range []struct {
		name     string
		failure  http.HandlerFunc
		failures int32
		args     string
		status   int
		says     string
	}{
		{"busy once", refuse(503), 1, "ls", 0, "503 Service Unavailable; waiting"},
		{"no retries", refuse(503), 99, "ls --retries 0", 1, "hint: --retries"},
		{"one retry", refuse(429), 99, "ls --retries 1", 1, "before attempt 2 of 2"},
		{"a first 403", refuse(403), 99, "ls --retries 50", 1, "403 Forbidden"},
		{"404", refuse(404), 99, "ls", 1, "404 Not Found"},
		{"broken once", breakOff, 1, "check --strict", 0, "7 records"},
		{"broken for ls", breakOff, 99, "ls --retries 0", 1, "the connection broke"},
		{"broken for check", breakOff, 99, "check --retries 0", 1, "[unreadable]"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if requests.Add(1) <= tc.failures {
					tc.failure(w, r)
					return
				}
				serveText(w, r, archive)
			}))
			defer server.Close()
			got := runProcess(t, append(strings.Fields(tc.args), server.URL+"/a.warc.gz?key=secret")...)
			said := got.stdout + got.stderr
			if got.status != tc.status || !strings.Contains(said, tc.says) {
				t.Errorf("got exit %d and\n%s\nwant exit %d and %q", got.status, said, tc.status, tc.says)
			}
			for _, wrong := range []string{"secret", "cut short", "truncated", "repair"} {
				if strings.Contains(said, wrong) {
					t.Errorf("got\n%s\nwant no word of %q", said, wrong)
				}
			}
		})
	}
}

func TestRemoteDictionaryIsFetchedOnce(t *testing.T) {
	t.Parallel()
	dir, rng := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	var records, urls []string
	for i := range 8 {
		url := fmt.Sprint("http://a.example/", i)
		apart := Resource(fmt.Sprint("http://b.example/", i), Noise(rng, 50_000))
		records = append(records, apart, Response(url, "text/plain", fmt.Sprint(i)))
		urls = append(urls, "--url", url)
	}
	plain := WriteFile(t, dir, "a.warc", strings.Join(records, ""))
	packed, index := filepath.Join(dir, "a.warc.zst"), filepath.Join(dir, "a.cdxj")
	converted := runProcess(t, "convert", "--dictionary", "testdata/released/source.dictionary", plain, "-o", packed)
	Equal(t, "convert", converted.status, 0)
	Equal(t, "index", runProcess(t, "index", packed, "-o", index).status, 0)
	archive := ReadFile(t, packed)
	Equal(t, "magic of a dictionary", archive[:4], "\x5d\x2a\x4d\x18")

	var fromStart atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Header.Get("Range"), "bytes=0-") {
			fromStart.Add(1)
		}
		serveText(w, r, archive)
	}))
	defer server.Close()
	got := runProcess(t, append([]string{"cat", "--payload", "--index", index, "--base", server.URL}, urls...)...)
	Equal(t, "outcome", got, finished{stdout: "01234567"})
	Equal(t, "requests for the start of the file", fromStart.Load(), int32(1))
}
