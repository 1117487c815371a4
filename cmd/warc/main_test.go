package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	. "github.com/go-filesystems/warc/internal/warctest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"warc": main}) }

// fixtures are the archives that every transcript starts with.
var fixtures = func() map[string]string {
	id := func(n int) string { return fmt.Sprintf("WARC-Record-ID: <urn:x:%d>", n) }
	records := []string{
		Record("warcinfo", "software: test\r\n", id(0), "Content-Type: application/warc-fields"),
		Record("request", "GET / HTTP/1.1\r\n\r\n", id(1), "WARC-Target-URI: http://example.org/",
			"Content-Type: application/http", "WARC-Date: 2019-06-01T00:00:00Z"),
		Response("http://example.org/", "text/html", "old home\n", id(2), "WARC-Concurrent-To: <urn:x:1>",
			"WARC-Date: 2019-06-01T00:00:00Z"),
		Record("response", "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Encoding: gzip\r\n\r\n"+
			GzipLevel(0, "new home\n"), id(3),
			"WARC-Target-URI: http://example.org/", "Content-Type: application/http"),
		Response("http://example.org/logo.png", "image/png", "\x89PNG\n", id(4),
			"WARC-Payload-Digest: "+Digest("\x89PNG\n")),
		Record("revisit", "HTTP/1.1 200 OK\r\n\r\n", id(5), "WARC-Target-URI: http://example.com/copy.png",
			"Content-Type: application/http",
			"WARC-Profile: http://netpreserve.org/warc/1.1/revisit/identical-payload-digest",
			"WARC-Payload-Digest: "+Digest("\x89PNG\n")),
		Response("http://example.org/about", "text/plain", "about\n", id(6)),
	}
	plain, stored := strings.Join(records, ""), GzipLevel(0, records...)
	arc := []string{Filedesc, ARCRecord("http://example.org/a b", "HTTP/1.1 200 OK\r\n\r\nfrom 2008\n"),
		ARCRecord("dns:example.org", "A 192.0.2.1")}
	return map[string]string{
		"crawl.warc": plain, "crawl.warc.gz": stored, "whole.warc.gz": Gzip(plain), "crawls/a.warc.gz": stored,
		"broken.warc.gz": strings.Replace(stored, "old home", "odd home", 1),
		"loose.warc":     strings.ReplaceAll(plain, "WARC/1.1", "WARC/0.18"),
		"long-head.warc.gz": Gzip(Record("response", "HTTP/1.1 200 OK\r\nX: "+strings.Repeat("x", 1<<20)+
			"\r\n\r\nbody", "WARC-Target-URI: http://a/")),
		"hostile.warc": Resource("http://a/\x1b[2J\t\xff\u009b", "\x1b]0;title\a"),
		"old.arc":      strings.Join(arc, ""), "old.arc.gz": Gzip(arc...), "old/a.arc.gz": Gzip(arc...),
	}
}()

func setup(env *testscript.Env) error {
	for name, contents := range fixtures {
		Must(0, os.MkdirAll(filepath.Join(env.WorkDir, filepath.Dir(name)), 0o777))
		Must(0, os.WriteFile(filepath.Join(env.WorkDir, name), []byte(contents), 0o666))
	}
	server := httptest.NewServer(http.FileServer(http.Dir(env.WorkDir)))
	env.Defer(server.Close)
	env.Setenv("URL", server.URL)
	// No example can reach another host, whatever it names.
	env.Setenv("HTTP_PROXY", server.URL)
	env.Setenv("HTTPS_PROXY", server.URL)
	// The examples for Common Crawl get a stand-in.
	env.Setenv("CC_ROOT", server.URL)
	env.Setenv("CC_INDEX", server.URL+"/zipnum/cluster.idx")
	return os.WriteFile(filepath.Join(env.WorkDir, "wanted.txt"), []byte(server.URL+"/crawl.warc\n"), 0o666)
}

var commands = map[string]func(*testscript.TestScript, bool, []string){
	// "exits N ARGS" runs warc, and wants that exit status.
	"exits": func(ts *testscript.TestScript, _ bool, args []string) {
		status := 0
		if e, ok := ts.Exec("warc", args[1:]...).(*exec.ExitError); ok {
			status = e.ExitCode()
		}
		if strconv.Itoa(status) != args[0] {
			ts.Fatalf("exit status %d, want %s", status, args[0])
		}
	},
	// "big FILE" writes an archive of several megabytes.
	"big": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(os.WriteFile(ts.MkAbs(args[0]),
			[]byte(strings.Join(Crawl(rand.New(rand.NewPCG(1, 1)), 4000, 2000), "")), 0o666))
	},
}

func condition(name string) (bool, error) {
	if name != "fuse" {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	f, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err == nil {
		_ = f.Close()
		_, err = exec.LookPath("fusermount3")
	}
	return err == nil && errNoFUSE == nil, nil
}

func TestTranscripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: setup, Cmds: commands, Condition: condition})
}

func TestScreen(t *testing.T) {
	var shown strings.Builder
	s := &screen{w: &shown}
	for _, c := range []byte("a\r\n\té\x1b[2J\r\u009b\xff\u202e\xc3") {
		Must(s.Write([]byte{c}))
	}
	Must(0, s.Close())
	Equal(t, "text", shown.String(), "a\n\té"+`\x1b[2J\r\u009b\xff\u202e\xc3`)
}

func TestJSONHasNoControls(t *testing.T) {
	for r := range rune(0x10000) {
		want := "é" + string(r)
		for _, text := range [][]byte{appendJSON(nil, want), appendJSONString(nil, want)} {
			var got string
			if err := json.Unmarshal(text, &got); err != nil || got != want || bytes.ContainsFunc(text, isControl) {
				t.Errorf("%U is written as %q, which reads back as %q, %v", r, text, got, err)
			}
		}
	}
}
