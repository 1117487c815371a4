package crawl_test

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/crawl"
	. "github.com/go-filesystems/warc/internal/warctest"
)

// relay joins conn to the server at address, whichever host the client asked for.
func relay(conn net.Conn, address string) {
	server := Must(net.Dial("tcp", address))
	defer func() { _ = server.Close() }()
	go func() { _, _ = io.Copy(conn, server) }()
	_, _ = io.Copy(server, conn)
}

// connectProxy grants a tunnel to example.com, for the user me with the password secret.
func connectProxy(conn net.Conn) bool {
	req := Must(http.ReadRequest(bufio.NewReader(conn)))
	if req.RequestURI != "example.com:443" || req.Header.Get("Proxy-Authorization") != "Basic bWU6c2VjcmV0" {
		_, _ = io.WriteString(conn, sized("HTTP/1.1 407 Who are you\r\n", ""))
		return false
	}
	_, _ = io.WriteString(conn, statusOK+"\r\n")
	return true
}

// socksProxy does the same by the dialogue of RFC 1928 and RFC 1929.
func socksProxy(conn net.Conn) bool {
	for _, step := range []struct{ expect, reply, refusal string }{
		{"\x05\x02\x00\x02", "\x05\x02", "\x05\xff"},
		{"\x01\x02me\x06secret", "\x01\x00", "\x01\x01"},
		{"\x05\x01\x00\x03\x0bexample.com\x01\xbb", "\x05\x00\x00\x01\x7f\x00\x00\x01\x00\x50", "\x05\x02\x00\x01\x00"},
	} {
		got := make([]byte, len(step.expect))
		if _, err := io.ReadFull(conn, got); err != nil || string(got) != step.expect {
			_, _ = io.WriteString(conn, step.refusal)
			return false
		}
		_, _ = io.WriteString(conn, step.reply)
	}
	return true
}

func TestTLSThroughAProxy(t *testing.T) {
	serverTLS, clientTLS := testCertificate()
	reply := sized(statusOK, "through")
	for _, tc := range []struct {
		scheme string
		config *tls.Config
		grant  func(net.Conn) bool
	}{
		{"http", nil, connectProxy},
		{"https", serverTLS, connectProxy},
		{"socks5", nil, socksProxy},
	} {
		t.Run(tc.scheme, func(t *testing.T) {
			server := newRawServer(t, serverTLS, map[string]string{"/": reply})
			address := listen(t, tc.config, func(conn net.Conn) {
				if tc.grant(conn) {
					relay(conn, strings.TrimPrefix(server.url, "https://"))
				}
			})
			password := "secret"
			proxy := func(*http.Request) (*url.URL, error) {
				return &url.URL{Scheme: tc.scheme, Host: address, User: url.UserPassword("me", password)}, nil
			}
			r := newRecorder(t, &crawl.Transport{TLSClientConfig: clientTLS, Proxy: proxy})
			Equal(t, "body", Must(r.get("https://example.com/")), "through")

			password = "wrong!"
			_, err := r.get("https://example.com/")
			if e, ok := errors.AsType[*net.OpError](err); !ok || e.Op != "proxyconnect" {
				t.Errorf("a wrong password gives %v, want the proxy's refusal", err)
			}

			records := r.records(t)
			requests, _ := server.seen()
			Equal(t, "records", len(records), 2)
			Equal(t, "request", string(records[0].Block), requests[0])
			Equal(t, "response", string(records[1].Block), reply)
			Equal(t, "address", records[1].Header.Get(warc.HeaderIPAddress), "")
		})
	}
}

func TestProxyVariables(t *testing.T) {
	const child = "CRAWL_TEST_PROXY" // net/http reads the variables once, so they need a process of their own
	if os.Getenv(child) != "" {
		r := newRecorder(t, new(crawl.Transport))
		Equal(t, "body", Must(r.get("http://site.invalid/")), "proxied")
		want := "GET http://site.invalid/ HTTP/1.1\r\nHost: site.invalid\r\nUser-Agent: Go-http-client/1.1\r\n" +
			"Accept-Encoding: gzip\r\n\r\n"
		Equal(t, "request", string(r.records(t)[0].Block), want)
		return
	}
	proxy := newRawServer(t, nil, map[string]string{"/": sized(statusOK, "proxied")})
	cmd := exec.Command(os.Args[0], "-test.run=^TestProxyVariables$")
	cmd.Env = []string{child + "=1", "TMPDIR=" + t.TempDir(),
		"HTTP_PROXY=" + strings.Replace(proxy.url, "//", "//me:secret@", 1)}
	out, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		t.Skip("the test cannot start itself, as under an emulator:", err)
	}
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	requests, _ := proxy.seen()
	Equal(t, "the proxy got its password", strings.Contains(requests[0], "Proxy-Authorization: Basic"), true)
}
