package main

import (
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const nginxConfig = `daemon off;
%s;
pid nginx.pid;
events {}
http {
	access_log off;
	sendfile on;
	tcp_nopush on;
	keepalive_requests 1000000;
	types { text/html html; text/css css; text/javascript js; image/png png; }
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	server { listen %s; root %q; }
}
`

func hasNginx() bool { return works("nginx -v") }

// extractSite returns a folder with the files that the corpus was crawled from.
func extractSite() string {
	shell(`test -e site || "$WARC" extract crawl.warc.gz -o site 2>/dev/null`)
	hosts := must(filepath.Glob("site/127.0.0.1*"))
	if len(hosts) != 1 {
		log.Fatalf("the corpus has the sites %q, and should have one", hosts)
	}
	return must(filepath.Abs(hosts[0]))
}

// An nginx serves a folder on loopback.
type nginx struct {
	url, dir string
	cmd      *exec.Cmd
}

// The ways in which nginx can run.
const (
	oneProcess = "master_process off"
	allCores   = "worker_processes auto"
)

func startNginx(root, processes string) *nginx {
	probe := must(net.Listen("tcp", "127.0.0.1:0"))
	address := probe.Addr().String()
	check(probe.Close())

	n := &nginx{url: "http://" + address, dir: must(os.MkdirTemp("", "warc-nginx"))}
	config := fmt.Appendf(nil, nginxConfig, processes, address, root)
	check(os.WriteFile(filepath.Join(n.dir, "nginx.conf"), config, 0o666))
	n.cmd = exec.Command("nginx", "-p", n.dir, "-c", "nginx.conf", "-e", "stderr")
	n.cmd.Stderr = os.Stderr
	n.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} // log.Fatal runs no deferred call
	check(n.cmd.Start())
	for range 100 {
		if conn, err := net.Dial("tcp", address); err == nil {
			check(conn.Close())
			return n
		}
		time.Sleep(50 * time.Millisecond)
	}
	log.Fatal("nginx does not answer")
	return nil
}

func (n *nginx) stop() {
	check(n.cmd.Process.Signal(syscall.SIGTERM))
	_ = n.cmd.Wait() // it may tell of the signal
	check(os.RemoveAll(n.dir))
}
