package replay

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/go-filesystems/warc/internal/warctest"
)

func TestHosts(t *testing.T) {
	h := handlerFor(t, history...)
	h.Hosts = list("Archive.example")
	for host, want := range map[string]int{
		"localhost": 200, "127.0.0.1:1": 200, "[::1]:8080": 200, "archive.example:80": 200,
		"a.example": 421, "localhost.a.example": 421, "x.localhost": 421, "192.0.2.1": 421, "u@localhost": 421,
		"localhost:1;x": 421, "": 421,
	} {
		Equal(t, "status for the host "+host, at("/web/cdx?url=a.example", "Host: "+host).to(h).Code, want)
	}
}

func TestPolicies(t *testing.T) {
	const site, other = "Host: 2010.http-a-example.localhost:8080", "http://2010.http-b-example.localhost:8080"
	const inFrame, still = "Sec-Fetch-Dest: iframe", "Content-Security-Policy: sandbox;"
	h := handlerFor(t,
		answer("http://a.example/", "200 OK|Content-Type: text/html|Set-Cookie: a=b|Link: <//b.example>; rel=preload|"+
			"Refresh: 1; url=//b.example/|Access-Control-Allow-Origin: *|Bad Name: x|X: a\x00\rb", "page"),
		Response("http://a.example/i.svg", "image/svg+xml", "<svg/>"),
		answer("http://a.example/script", "302 Found|Location: javascript:alert(1)", ""),
	)
	runExchanges(t, h, []exchangeTest{
		{name: "raw", call: at("/web/2010id_/http://a.example/"), has: list(still, "Orig-Set-Cookie: a=b", "a%00%0Db"),
			lacks: list("\nSet-Cookie", "\nLink: <//", "\nRefresh", "\nAccess-Control", "Bad Name")},
		{name: "outside the frame", call: at("/web/2010mp_/http://a.example/", asBrowser...), has: list(still)},
		{name: "in the frame", call: at("/", site, inFrame),
			has: list("Refresh: 1; url="+other, "Connection-Allowlist")},
		{name: "site in a tab", call: at("/?q", site, asBrowser[0]), status: 302,
			has: list("Location: http://localhost:8080/web/2010/http://a.example/?q\n")},
		{name: "site, who knows where", call: at("/", site), has: list(still)},
		{name: "picture, who knows where", call: at(frameRoot() + "2010/http://a.example/i.svg"), has: list(still)},
		{name: "frame without the secret", call: at("/frame/x/2010/http://a.example/"), status: 404},
		{name: "own pages on a site", call: at("/web/cdx?url=a.example", site, inFrame), status: 404},
		{name: "service worker", call: at("/", site, "Service-Worker: script"), status: 403},
		{name: "read by a site", call: at("/", site, inFrame, "Origin: "+other),
			has: list("\nAccess-Control-Allow-Origin: " + other)},
		{name: "read by a stranger", call: at("/", site, inFrame, "Origin: http://b.example"),
			lacks: list("\nAccess-Control")},
		{name: "read from a sandbox", call: at("/", site, inFrame, "Origin: null"), lacks: list("\nAccess-Control")},
		{name: "redirect off the web", call: at("/script", site, inFrame), status: 302, lacks: list("\nLocation")},
	})
}

func TestArchiveTextStaysText(t *testing.T) {
	const attack, url = `"'><x-y>`, `http://a.example/%22%27%3E%3Cx-y%3E`
	h := handlerFor(t, answer("http://a.example/"+attack, "200 OK|Content-Type: text/html|X: "+attack,
		"<title>"+attack+"</title>", "X: "+attack, "WARC-Truncated: "+attack))
	h.Name = attack
	const replayed = "/web/2030/" + url
	for _, path := range list("/", "/search", "/search?q="+url+"*", "/web/*/"+url, replayed, replayed+attack) {
		page := at(path, asBrowser...).to(h).Body.String()
		if strings.Contains(page, "<x-y>") || !strings.Contains(page, "&lt;x-y&gt;") {
			t.Errorf("%s does not show %s as text:\n%s", path, attack, page)
		}
	}
}

func TestServeDropsSlowClientsAndShutsDown(t *testing.T) {
	const size = 32 << 20
	h := handlerFor(t, Response("http://a.example/", "video/mp4", strings.Repeat("x", size)))
	closed := make(chan struct{}, 3)
	listener := watchedListener{Must(net.Listen("tcp", "127.0.0.1:0")), closed}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	done := make(chan error)
	go func() { done <- h.serve(ctx, listener, 300*time.Millisecond) }()

	for name, request := range map[string]string{
		"never asks":  "GET / HTTP/1.1\r\n",
		"never reads": "GET /web/2030id_/http://a.example/ HTTP/1.1\r\nHost: localhost\r\n\r\n",
	} {
		conn := Must(net.Dial("tcp", listener.Addr().String()))
		Must(io.WriteString(conn, request))
		<-closed
		Must(0, conn.SetReadDeadline(time.Now().Add(time.Minute)))
		n, err := io.Copy(io.Discard, conn)
		if n >= size || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("a client that %s got %d bytes and %v, want it dropped", name, n, err)
		}
		_ = conn.Close()
	}
	stop()
	Equal(t, "error of Serve", <-done, error(nil))
	if response, err := http.Get("http://" + listener.Addr().String()); err == nil {
		_ = response.Body.Close()
		t.Error("the server still answers")
	}
}

// A watchedListener tells when the server closes a connection.
type watchedListener struct {
	net.Listener
	closed chan struct{}
}

func (l watchedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return &watchedConn{Conn: conn, closed: l.closed}, err
}

type watchedConn struct {
	net.Conn
	closed chan struct{}
	once   sync.Once
}

func (c *watchedConn) Close() error {
	defer c.once.Do(func() { c.closed <- struct{}{} })
	return c.Conn.Close()
}
