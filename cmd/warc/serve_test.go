package main

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	. "github.com/go-filesystems/warc/internal/warctest"
)

// TestServe is no transcript, because it needs the URL from a command that is still running.
func TestServe(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be interrupted there")
	}
	dir := t.TempDir()
	archive := WriteFile(t, dir, "crawl.warc.gz", fixtures["crawl.warc.gz"])
	index := WriteFile(t, dir, "crawl.cdxj", string(Must(exec.Command("warc", "index", archive).Output())))
	Must(exec.Command("warc", "convert", "--title", "A title", archive, "-o", dir+"/a.wacz").Output())
	store := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer store.Close()
	const home, copied = "web/2019/http://example.org/", "web/2019id_/http://example.com/copy.png"
	for _, test := range []struct {
		name  string
		args  []string
		input string
		wants map[string]string // in the answer for each path
	}{
		{"file", []string{archive}, "", map[string]string{"": "<h1>crawl.warc.gz", home: "old home", copied: "PNG"}},
		{"pipe", []string{"-"}, fixtures["whole.warc.gz"], map[string]string{home: "old home", copied: "PNG"}},
		{"index", []string{"--index", index}, "", map[string]string{home: "old home", copied: "PNG"}},
		{"package on a server", []string{store.URL + "/a.wacz"}, "",
			map[string]string{"": "<h1>A title", home: "old home", copied: "PNG"}},
		{"period", []string{"--from", "2020", "--index", index}, "", map[string]string{home: "new home"}},
		{"withheld", []string{"--invert", "--domain", "example.org", "--index", index}, "",
			map[string]string{"": "1 capture<", home: "Not in this archive", copied: "PNG"}},
		{"withheld by ordinal", []string{"--invert", "--record", "4", archive}, "",
			map[string]string{home: "old home", copied: "PNG"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			args := append([]string{"serve", "--listen", ":0"}, test.args...)
			cmd := exec.CommandContext(t.Context(), "warc", args...)
			var messages strings.Builder
			cmd.Stdin, cmd.Stderr = strings.NewReader(test.input), &messages
			out := bufio.NewReader(Must(cmd.StdoutPipe()))
			Must(0, cmd.Start())
			url, _ := out.ReadString('\n')
			if !strings.HasPrefix(url, "http://127.0.0.1:") {
				t.Fatalf("printed %q, want a URL on loopback; %v: %s", url, cmd.Wait(), &messages)
			}
			for path, want := range test.wants {
				response, err := http.Get(strings.TrimSpace(url) + path)
				if err != nil {
					t.Fatal(err)
				}
				body := string(Must(io.ReadAll(response.Body)))
				Must(0, response.Body.Close())
				if !strings.Contains(body, want) {
					t.Errorf("/%s gave %q, want %q in it", path, body, want)
				}
			}
			Must(0, cmd.Process.Signal(os.Interrupt))
			if err := cmd.Wait(); err != nil {
				t.Errorf("after an interrupt: %v: %s", err, &messages)
			}
		})
	}
}
