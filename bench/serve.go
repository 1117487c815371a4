package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// wrkScript has wrk ask in turn for the paths of a list, each after a prefix.
const wrkScript = `local requests, i = {}, 0
function init(args)
  for path in io.lines(args[1]) do requests[#requests + 1] = wrk.format("GET", (args[2] or "") .. path) end
end
function request() i = i % #requests + 1; return requests[i] end
`

// serveService has wrk ask warc serve for all the corpus's pages, and nginx for the same files.
func serveService(b *bench) {
	if !hasNginx() || !works("command -v wrk") {
		return
	}
	files := startNginx(extractSite(), allCores)
	defer files.stop()
	origin := writePagePaths("paths.txt")
	check(os.WriteFile("paths.lua", []byte(wrkScript), 0o666))

	server := exec.Command(os.Getenv("WARC"), "serve", "--listen", "127.0.0.1:0", "crawl.warc.gz")
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	announcement := bufio.NewReader(must(server.StdoutPipe()))
	check(server.Start())
	url := strings.TrimSpace(must(announcement.ReadString('\n')))

	loads := []struct {
		name, url, prefix string
		rates             []float64
	}{
		{name: "nginx", url: files.url},
		{name: "warc serve, raw", url: url, prefix: "/web/2999id_/" + origin},
		{name: "warc serve, rewritten", url: url, prefix: "/web/2999/" + origin},
	}
	for range min(b.runs, 3) {
		for i := range loads {
			loads[i].rates = append(loads[i].rates, requestRate(loads[i].url, loads[i].prefix))
		}
	}
	check(server.Process.Signal(os.Interrupt))
	check(server.Wait())

	middle := func(rates []float64) float64 { return slices.Sorted(slices.Values(rates))[len(rates)/2] }
	fmt.Println("\n| Server | Requests a second | Of the first |\n|---|--:|--:|")
	for _, l := range loads {
		fmt.Printf("| %s | %.0f | %.2f |\n", l.name, middle(l.rates), middle(l.rates)/middle(loads[0].rates))
	}
	fmt.Printf("\nwarc serve peaked at %d MiB.\n", server.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10)
}

// writePagePaths lists the HTML pages that extract has given their own names, and returns their origin.
func writePagePaths(list string) (origin string) {
	const ls = `"$WARC" ls --status 200 --mime text/html --match '/[\w.-]+\.html$' --fields uri crawl.warc.gz`
	var paths strings.Builder
	site := extractSite()
	for _, url := range strings.Fields(string(must(exec.Command("sh", "-c", ls).Output()))) {
		parts := strings.SplitN(url, "/", 4)
		if _, err := os.Stat(filepath.Join(site, parts[3])); err == nil {
			origin = strings.Join(parts[:3], "/")
			paths.WriteString("/" + parts[3] + "\n")
		}
	}
	check(os.WriteFile(list, []byte(paths.String()), 0o666))
	return origin
}

func requestRate(url, prefix string) float64 {
	wrk := exec.Command("wrk", "-t1", "-c32", "-d3s", "-s", "paths.lua", url, "--", "paths.txt", prefix)
	report := string(must(wrk.Output()))
	rate := regexp.MustCompile(`Requests/sec: *([\d.]+)`).FindStringSubmatch(report)
	if rate == nil || strings.Contains(report, "Non-2xx") {
		log.Fatalf("%s%s:\n%s", url, prefix, report)
	}
	return must(strconv.ParseFloat(rate[1], 64))
}
