package crawl_test

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/check"
	"github.com/go-filesystems/warc/crawl"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

// A recorder is a client with a Transport, and the files that it writes.
type recorder struct {
	*http.Client
	transport *crawl.Transport
	prefix    string
}

func newRecorder(t *testing.T, transport *crawl.Transport) *recorder {
	prefix := filepath.Join(t.TempDir(), "c")
	transport.Writer = Must(crawl.Create(prefix))
	t.Cleanup(transport.CloseIdleConnections)
	return &recorder{Client: &http.Client{Transport: transport}, transport: transport, prefix: prefix}
}

// get returns the body of a URL, or as much as came before an error.
func (r *recorder) get(url string) (string, error) {
	return do(r.Client, Must(http.NewRequest(http.MethodGet, url, nil)))
}

func do(client *http.Client, req *http.Request) (string, error) {
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

// records closes the Writer, wants no finding in its file, and returns the records after the warcinfo.
func (r *recorder) records(t *testing.T) []*warc.Record {
	t.Helper()
	Equal(t, "error of Writer.Close", r.transport.Writer.Close(), nil)
	path := r.prefix + "--0000.warc.gz"
	_, err := check.File(t.Context(), new(source.Source), &source.File{Name: path}, func(f check.Finding) {
		t.Errorf("check finds: %s", f.Message)
	})
	Equal(t, "error of check", err, nil)
	return parse(ReadFile(t, path))[1:]
}

func parse(archive string) (records []*warc.Record) {
	for rec, err := range Must(warc.NewReader(strings.NewReader(archive))).All() {
		records = append(records, Must(rec, err))
	}
	return records
}

// testCertificate returns the two ends of TLS with httptest's certificate, which is for 127.0.0.1 and example.com.
func testCertificate() (server, client *tls.Config) {
	s := httptest.NewTLSServer(nil)
	defer s.Close()
	server = &tls.Config{Certificates: s.TLS.Certificates, NextProtos: []string{"h2", "http/1.1"}}
	return server, s.Client().Transport.(*http.Transport).TLSClientConfig
}

// listen serves each connection to a port on loopback, and returns its address.
func listen(t *testing.T, config *tls.Config, serve func(net.Conn)) string {
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer func() { _ = conn.Close() }()
				serve(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

// A rawServer answers each path with fixed bytes, and keeps the bytes of each request.
// After the reply to a path that ends in "close", it hangs up.
type rawServer struct {
	url string

	mu          sync.Mutex
	requests    []string
	connections int
}

func newRawServer(t *testing.T, config *tls.Config, replies map[string]string) *rawServer {
	s := new(rawServer)
	address := listen(t, config, func(conn net.Conn) { s.serve(conn, replies) })
	s.url = "http://" + address
	if config != nil {
		s.url = "https://" + address
	}
	return s
}

func (s *rawServer) serve(conn net.Conn, replies map[string]string) {
	s.mu.Lock()
	s.connections++
	s.mu.Unlock()
	var raw bytes.Buffer
	requests := bufio.NewReader(io.TeeReader(conn, &raw))
	for {
		req, err := http.ReadRequest(requests)
		if err != nil {
			return
		}
		_, _ = io.Copy(io.Discard, req.Body)
		s.mu.Lock()
		s.requests = append(s.requests, raw.String())
		s.mu.Unlock()
		raw.Reset()
		_, _ = io.WriteString(conn, replies[req.URL.Path])
		if strings.HasSuffix(req.URL.Path, "close") {
			return
		}
	}
}

func (s *rawServer) seen() (requests []string, connections int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests, s.connections
}
