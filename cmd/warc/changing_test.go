package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/go-filesystems/warc/internal/warctest"
)

// writeGuideArchive makes the folder that docs/changing.md works on.
func writeGuideArchive(t *testing.T, dir string) {
	home, ada, count := "Welcome\n"+Text(rand.New(rand.NewPCG(1, 1)), 40_000), "Ada, 12 Mill Lane\n", 0
	fields := func(year int, more ...string) []string {
		count++
		id := fmt.Sprintf("WARC-Record-ID: <urn:x:%d>", count)
		return append(more, id, fmt.Sprintf("WARC-Date: %d-05-01T12:00:00Z", year))
	}
	page := func(year int, path, body string) string {
		digest := "WARC-Payload-Digest: " + Digest(body)
		return Response("http://example.org/"+path, "text/html", body, fields(year, digest)...)
	}
	for _, file := range []struct {
		name    string
		records []string
	}{
		{"2023/site.warc.gz", []string{
			Record("warcinfo", "", fields(2023)...), page(2023, "", home), page(2023, "people/ada", ada),
			Resource("urn:text:http://example.org/people/ada", "Ada", fields(2023)...),
		}},
		{"2024/news.warc.gz", []string{Record("warcinfo", "", fields(2024)...), page(2024, "news", "No news\n")}},
		{"2024/site.warc.gz", []string{
			Record("warcinfo", "", fields(2024)...), page(2024, "", home),
			Record("revisit", "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n", fields(2024,
				"WARC-Target-URI: http://example.org/staff?id=7", "Content-Type: application/http",
				"WARC-Profile: http://netpreserve.org/warc/1.1/revisit/identical-payload-digest",
				"WARC-Payload-Digest: "+Digest(ada), "WARC-Refers-To: <urn:x:3>")...),
		}},
	} {
		path := filepath.Join(dir, "archive", file.name)
		Must(0, os.MkdirAll(filepath.Dir(path), 0o777))
		WriteFile(t, filepath.Dir(path), filepath.Base(path), GzipLevel(0, file.records...))
	}
}

// TestChangingGuide runs the commands of the page in order, and wants the output that it shows.
func TestChangingGuide(t *testing.T) {
	guide := readDoc(t, "docs/changing.md")
	for _, program := range []string{"bash", "jq"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
	dir := t.TempDir()
	writeGuideArchive(t, dir)
	steps := regexp.MustCompile("(?m)^\\$ (.*)\n((?:[^$`].*\n)*)").FindAllStringSubmatch(guide, -1)
	Equal(t, "the page has commands", len(steps) > 0, true)
	saving := regexp.MustCompile(`\d+ bytes saved .*`) // it depends on the compressor's version
	for _, step := range steps {
		line, want := step[1], step[2]
		cmd := exec.Command("bash", "-c", line)
		cmd.Dir = dir
		got, _ := cmd.CombinedOutput() // the status tells of an error
		if saving.ReplaceAllString(string(got), "saved") != saving.ReplaceAllString(want, "saved") {
			t.Errorf("$ %s\n%s\nbut the page shows:\n%s", line, got, want)
		}
		wantStatus := 0
		if strings.HasPrefix(line, "warc diff") && want != "" {
			wantStatus = 1
		}
		if status := cmd.ProcessState.ExitCode(); status != wantStatus {
			t.Errorf("%s: exit status %d, want %d", line, status, wantStatus)
		}
	}
}
