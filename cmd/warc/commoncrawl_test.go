package main

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	. "github.com/go-filesystems/warc/internal/warctest"
)

const (
	commonCrawlIndexes = "cc-index/collections/CC-MAIN-2024-22/indexes"
	commonCrawlArchive = "crawl-data/CC-MAIN-2024-22/segments/1715971057216.39/warc/CC-MAIN-00000.warc.gz"
)

// commonCrawl lays out a small copy of Common Crawl: 40 sites with 50 pages each, and after them example.org.
// It returns the files by their paths.
func commonCrawl() map[string]string {
	const format = `%s 20240517233122 {"url": "%s", "mime": "text/html", "mime-detected": "text/html", ` +
		`"status": "200", "digest": "%s", "length": "%d", "offset": "%d", "filename": "%s", ` +
		`"charset": "UTF-8", "languages": "eng"}` + "\n"
	rng := rand.New(rand.NewPCG(1, 1))
	var archive strings.Builder
	var lines []string
	add := func(key, url, body string) {
		date := "WARC-Date: 2024-05-17T23:31:22Z"
		archive.WriteString(GzipLevel(0, Record("request", "GET / HTTP/1.1\r\n\r\n", "WARC-Target-URI: "+url, date)))
		stored := GzipLevel(0, Response(url, "text/html", body, "WARC-Payload-Digest: "+Digest(body), date))
		bareDigest := strings.TrimPrefix(Digest(body), "sha1:")
		lines = append(lines, fmt.Sprintf(format, key, url, bareDigest, len(stored), archive.Len(), commonCrawlArchive))
		archive.WriteString(stored)
	}
	for i := range 2000 {
		site, page := i/50, i%50
		url := fmt.Sprintf("https://site%d.example/%d", site, page)
		add(fmt.Sprintf("example,site%d)/%d", site, page), url, Text(rng, 500))
	}
	add("org,example)/", "https://example.org/", "home\n")
	add("org,example)/about", "https://example.org/about", "about\n")
	slices.Sort(lines)

	files := map[string]string{commonCrawlArchive: archive.String()}
	for i, block := range slices.Collect(slices.Chunk(lines, 30)) {
		shard := fmt.Sprintf("cdx-%05d.gz", i/25)
		path, stored := commonCrawlIndexes+"/"+shard, Gzip(strings.Join(block, ""))
		head := strings.Join(strings.Fields(block[0])[:2], " ")
		line := fmt.Sprintf("%s\t%s\t%d\t%d\t%d\n", head, shard, len(files[path]), len(stored), i+1)
		files[commonCrawlIndexes+"/cluster.idx"] += line
		files[path] += stored
	}
	return files
}

// withLargeSummary returns a summary of over 100 MB. Its other lines are of shards that do not exist.
func withLargeSummary(summary string) string {
	filler := func(domain string) string {
		var b []byte
		rest := ")/" + strings.Repeat("x", 470) + " 20240517233122\tcdx-00299.gz\t0\t1\t1\n"
		for i := 100_000; i < 200_000; i++ {
			b = strconv.AppendInt(append(b, domain...), int64(i), 10)
			b = append(b, rest...)
		}
		return string(b)
	}
	last := "example,a)/ 20240517233122\tcdx-00000.gz\t0\t0\t1\n" // an empty block, which look-ups may read
	return filler("com,") + last + summary + filler("uk,")
}

// An nginx serves a folder on loopback.
type nginx struct {
	url, log string
	counted  int // lines of the log
}

func startNginx(t *testing.T, root string) *nginx {
	program, err := exec.LookPath("nginx")
	if err != nil {
		t.Skip("nginx is not installed")
	}
	free := Must(net.Listen("tcp", "127.0.0.1:0"))
	Must(0, free.Close())
	dir := t.TempDir()
	const config = `daemon off; master_process off; pid pid; error_log stderr; events {}
http {
	client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
	log_format sent '$uri $body_bytes_sent'; access_log log sent;
	server { listen %s; root "%s"; }
}`
	path := WriteFile(t, dir, "conf", fmt.Sprintf(config, free.Addr(), root))
	server := exec.Command(program, "-p", dir, "-e", "stderr", "-c", path)
	Must(0, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	n := &nginx{url: "http://" + free.Addr().String(), log: filepath.Join(dir, "log")}
	for tries := 0; n.ping() != nil; tries++ {
		if tries == 1000 {
			t.Fatalf("nginx does not answer: %v", n.ping())
		}
		time.Sleep(10 * time.Millisecond)
	}
	return n
}

// ping makes a request. Since nginx has one process, earlier ones are then in the log.
func (n *nginx) ping() error {
	response, err := http.Head(n.url + "/ping")
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// cost is the command "cost INDEX ARCHIVE KiB".
// It limits the requests for each since the last time, and all their bytes.
func (n *nginx) cost(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(n.ping())
	lines := slices.Collect(strings.Lines(ts.ReadFile(n.log)))
	var index, archive, sent int
	for _, line := range lines[n.counted:] {
		path, size, _ := strings.Cut(strings.TrimSpace(line), " ")
		sent += Must(strconv.Atoi(size))
		if strings.HasPrefix(path, "/crawl-data/") {
			archive++
		} else if path != "/ping" {
			index++
		}
	}
	n.counted = len(lines)
	ts.Logf("requests: %d for the index, %d for the archive; %d KiB", index, archive, sent>>10)
	for i, got := range []int{index, archive, sent >> 10} {
		if got > Must(strconv.Atoi(args[i])) {
			ts.Fatalf("the cost is %d %d %d, want at most %v", index, archive, sent>>10, args)
		}
	}
}

func TestCommonCrawl(t *testing.T) {
	root := t.TempDir()
	server := startNginx(t, root)
	files := commonCrawl()
	files[commonCrawlIndexes+"/large.idx"] = withLargeSummary(files[commonCrawlIndexes+"/cluster.idx"])
	for name, contents := range files {
		Must(0, os.MkdirAll(filepath.Join(root, filepath.Dir(name)), 0o777))
		WriteFile(t, root, name, contents)
	}
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/commoncrawl",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": commands["exits"], "cost": server.cost},
		Setup: func(env *testscript.Env) error {
			env.Setenv("BASE", server.url)
			env.Setenv("INDEXES", server.url+"/"+commonCrawlIndexes)
			return nil
		},
	})
}
