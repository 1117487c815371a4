package main

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/crawl"
)

var pages = []string{"python3.11-doc", "postgresql-doc-15", "linux-doc-6.1"}

// webCorpora are those for which the targets hold, and from which collections are derived.
var webCorpora = []string{"pages", "docs", "mixed"}

// build makes, in a corpus's folder, crawl.warc.gz with a member for each record, and then crawl.warc.
func build(folder string) error {
	folder = must(filepath.Abs(folder))
	corpus := filepath.Join(folder, "crawl")
	work := must(os.MkdirTemp(folder, "site"))
	defer func() { _ = os.RemoveAll(work) }()
	check(os.Chdir(work))
	switch shape := filepath.Base(folder); shape {
	case "pages":
		crawlFolder(unpack(pages...), corpus)
	case "docs":
		crawlFolder(unpack("openjdk-17-doc", "git-doc", "apache2-doc"), corpus)
	case "mixed": // pages with many images
		site := unpack("apache2-doc", "r-doc-html", "qtbase5-doc-html", "python-pandas-doc", "debian-handbook")
		crawlFolder(site, corpus)
	case "media": // 10 KB to 5 MB, as images and clips are
		noise := rand.NewChaCha8([32]byte{})
		for i, sizes := 0, rand.New(noise); i < 400; i++ {
			b := make([]byte, 10_000<<sizes.IntN(9)+sizes.IntN(10_000))
			must(noise.Read(b))
			check(os.WriteFile(fmt.Sprint(i, ".jpg"), b, 0o666))
		}
		crawlFolder(".", corpus)
	case "huge": // all the pages in one file, three times
		run("tar", "-cf", "0.tar", unpack(pages...))
		check(os.Mkdir("tars", 0o777))
		for i := range 3 {
			check(os.Link("0.tar", fmt.Sprint("tars/", i, ".tar")))
		}
		crawlFolder("tars", corpus)
	case "tiny": // too many for wget
		writeTiny(corpus + ".warc.gz")
	default:
		return fmt.Errorf("there is no corpus %q", shape)
	}
	plain := must(os.Create("plain"))
	must(io.Copy(plain, must(gzip.NewReader(must(os.Open(corpus+".warc.gz"))))))
	check(plain.Close())
	return os.Rename("plain", corpus+".warc")
}

func unpack(packages ...string) string {
	run("apt-get", append([]string{"-qq", "-o", "APT::Sandbox::User=root", "download"}, packages...)...)
	for _, deb := range must(filepath.Glob("*.deb")) {
		run("dpkg-deb", "-x", deb, ".")
	}
	return "usr/share/doc"
}

// crawlFolder has wget fetch every file from a server on loopback.
func crawlFolder(dir, corpus string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f := must(os.OpenInRoot(dir, r.URL.Path[1:]))
		http.ServeContent(w, r, r.URL.Path, time.Now(), f)
		check(f.Close())
	}))
	defer server.Close()
	writeURLs(dir, server.URL, "urls")
	run("wget", "-q", "--no-proxy", "-i", "urls", "-O", os.DevNull, "--warc-file="+corpus, "--no-warc-keep-log")
}

// writeURLs lists the URL of each file in a folder that is served at base.
func writeURLs(dir, base, list string) {
	var urls strings.Builder
	check(fs.WalkDir(os.DirFS(dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() && !strings.HasSuffix(path, ".gz") {
			urls.WriteString(base + (&url.URL{Path: "/" + path}).EscapedPath() + "\n")
		}
		return err
	}))
	check(os.WriteFile(list, []byte(urls.String()), 0o666))
}

func writeTiny(path string) {
	f := must(os.Create(path))
	out := bufio.NewWriter(f)
	w := warc.NewGzipWriter(out)
	for i := range 1_000_000 {
		body := fmt.Sprintf(`{"id": %d, "next": "/items/%d", "ok": true}`, i, i*7919%1_000_003)
		url := fmt.Sprintf("https://api%d.example/items/%d", i%100, i)
		check(must(crawl.Resource(url, "application/json", strings.NewReader(body))).Write(w))
	}
	check(out.Flush())
	check(f.Close())
}
