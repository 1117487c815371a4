package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/crawl"
	. "github.com/go-filesystems/warc/internal/warctest"
)

// A web is a fake network. Its connections are pipes to one server,
// so no test opens a socket to the addresses that it names.
type web struct {
	pages    map[string]http.HandlerFunc // by host and path, as in "a.test/x"
	accepted chan net.Conn
	closed   chan struct{}

	mu        sync.Mutex
	connected []string // the addresses
	requests  []*http.Request
}

// addresses is the DNS of a web. Any other name that ends in .test has publicAddress.
var addresses = map[string]string{
	"intranet.test": "10.0.0.1",
	"other.lan":     "192.168.1.1",
	"localhost":     "127.0.0.1",
	"proxy.lan":     "10.0.0.9",
}

const publicAddress = "203.0.113.1"

func newWeb(t *testing.T, pages map[string]http.HandlerFunc) *web {
	w := &web{pages: pages, accepted: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{Handler: w}
	go func() { _ = server.Serve(w) }()
	t.Cleanup(func() { _ = server.Close() })
	return w
}

func (w *web) Addr() net.Addr { return new(net.TCPAddr) }

func (w *web) Close() error {
	close(w.closed)
	return nil
}

func (w *web) Accept() (net.Conn, error) {
	select {
	case conn := <-w.accepted:
		return conn, nil
	case <-w.closed:
		return nil, net.ErrClosed
	}
}

func (w *web) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	w.requests = append(w.requests, r)
	w.mu.Unlock()
	for _, name := range []string{r.Host + r.URL.Path, "*"} {
		if page := w.pages[name]; page != nil {
			page(rw, r)
			return
		}
	}
	http.NotFound(rw, r)
}

func (*web) lookUp(_ context.Context, host string) ([]netip.Addr, error) {
	if address, known := addresses[host]; known {
		host = address
	} else if strings.HasSuffix(host, ".test") {
		host = publicAddress
	}
	address, err := netip.ParseAddr(host)
	if err != nil {
		return nil, errNoHost
	}
	return []netip.Addr{address}, nil
}

var errNoHost = errors.New("no such host")

type pipe struct {
	net.Conn
	peer netip.Addr
}

func (p pipe) RemoteAddr() net.Addr { return &net.TCPAddr{IP: p.peer.AsSlice(), Port: 80} }

func (w *web) dial(ctx context.Context, address string, permit func(netip.Addr) error) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	found, err := w.lookUp(ctx, host)
	if err != nil {
		return nil, err
	}
	if err := permit(found[0]); err != nil {
		return nil, err
	}
	w.mu.Lock()
	w.connected = append(w.connected, found[0].String())
	w.mu.Unlock()
	near, far := net.Pipe()
	select {
	case w.accepted <- far:
		return pipe{near, found[0]}, nil
	case <-w.closed:
		return nil, net.ErrClosed
	}
}

// asked returns the requests so far, sorted, as in "a.test/x?y".
func (w *web) asked() (all []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range w.requests {
		all = append(all, r.Host+r.URL.RequestURI())
	}
	slices.Sort(all)
	return all
}

// request returns the last request for a host and path.
func (w *web) request(t *testing.T, name string) *http.Request {
	t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range slices.Backward(w.requests) {
		if r.Host+r.URL.Path == name {
			return r
		}
	}
	t.Fatal("no request for", name)
	return nil
}

// An outcome is all that a recording has told and written.
type outcome struct {
	result    Result
	err       error
	failures  []*Error
	missing   []string
	responses []*warc.Record
	archive   string
}

func (w *web) record(ctx context.Context, t *testing.T, o Options, urls ...string) (out outcome) {
	t.Helper()
	var archive strings.Builder
	writer := Must(crawl.NewWriter(warc.NewWriter(&archive)))
	if o.Proxy == nil {
		o.Proxy = http.ProxyURL(nil)
	}
	o.OnFailure = func(e *Error) { out.failures = append(out.failures, e) }
	o.OnMissing = func(e *Error) { out.missing = append(out.missing, e.URL) }
	out.result, out.err = o.record(ctx, writer, network{dial: w.dial, lookUp: w.lookUp}, urls)
	Equal(t, "error of Close", writer.Close(), nil)
	out.archive = archive.String()
	for rec, err := range Must(warc.NewReader(strings.NewReader(out.archive))).All() {
		if Must(rec, err).Type() == warc.TypeResponse {
			out.responses = append(out.responses, rec)
		}
	}
	return out
}

// messages returns the failures as the user reads them, sorted.
func (o outcome) messages() (all []string) {
	for _, e := range o.failures {
		all = append(all, e.Error())
	}
	slices.Sort(all)
	return all
}

// serve answers with a body, and with header lines such as "Name: value".
func serve(status int, body string, fields ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for _, field := range fields {
			name, value, _ := strings.Cut(field, ": ")
			w.Header().Add(name, value)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func file(mediaType, body string) http.HandlerFunc {
	return serve(http.StatusOK, body, "Content-Type: "+mediaType)
}

func html(format string, args ...any) http.HandlerFunc {
	return file("text/html", fmt.Sprintf(format, args...))
}

func moved(to string) http.HandlerFunc { return serve(http.StatusFound, "", "Location: "+to) }
