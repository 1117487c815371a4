package crawl

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
)

// A Transport is an http.RoundTripper that records what passes through it: a
// request record and a response record for each exchange, with the bytes that
// went over the wire. Each hop of a redirect is an exchange.
//
// The caller sees what http.DefaultTransport would give, but always over
// HTTP/1.1, so that there are bytes to store. Connections are kept alive, and
// any number of goroutines may share a Transport. Do not change or copy one
// that has been used.
//
// An exchange is written when its body ends or is closed. A body that is
// abandoned, cancelled, cut or over MaxBody is stored as far as it came, with
// WARC-Truncated. A request that gets no byte in reply is not recorded.
//
// If an exchange cannot be written, the body's last Read and its Close fail.
// So do all later requests, before they are sent, and [Writer.Close].
type Transport struct {
	// Writer receives the records. It must be set.
	Writer *Writer

	// TLSClientConfig is as in http.Transport, but its NextProtos is ignored.
	TLSClientConfig *tls.Config

	// Proxy is as in http.Transport, but nil means http.ProxyFromEnvironment.
	Proxy func(*http.Request) (*url.URL, error)

	// DialContext opens TCP connections; nil means a net.Dialer.
	DialContext func(ctx context.Context, network, address string) (net.Conn, error)

	// MaxBody, if positive, is the most bytes to take of a response's body,
	// counted before gzip is undone. Reading further fails with warc.ErrTooLarge.
	MaxBody int64

	// Dedupe stores a response as a revisit if the Writer already has its
	// payload from a Transport with this setting.
	Dedupe bool

	// KeepCredentials stores the Authorization, Proxy-Authorization and Cookie
	// headers of requests, which are otherwise left out. Queries, request bodies
	// and responses, Set-Cookie included, are always stored as they were.
	KeepCredentials bool

	mu     sync.Mutex
	routes map[route]*http.Transport
}

var errEarlyReply = errors.New("crawl: the server answered before it was asked")

// RoundTrip sends one request, and records the exchange.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	sender, x, err := t.prepare(req)
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	sent := req.WithContext(httptrace.WithClientTrace(x.ctx, &httptrace.ClientTrace{GotConn: x.attach}))

	// Left to net/http, gzip would hide where the body ends on the wire.
	askGzip := takesGzip(req)
	if askGzip {
		sent.Header = req.Header.Clone()
		sent.Header.Set("Accept-Encoding", "gzip")
	}
	resp, err := sender.RoundTrip(sent)
	if err != nil {
		return nil, x.fail(err)
	}
	if !x.tap.hasReply(x.wire) {
		_ = resp.Body.Close()
		return nil, x.fail(errEarlyReply)
	}
	resp.Request, resp.TLS = req, x.tap.tls

	if resp.Body == http.NoBody || resp.StatusCode == http.StatusSwitchingProtocols {
		if err := x.finish(""); err != nil {
			_ = resp.Body.Close()
			return nil, err
		}
		return resp, nil
	}
	x.chunked = len(resp.TransferEncoding) > 0
	b := newBody(x, resp)
	if err := t.Writer.exchanges.add(b); err != nil {
		_ = b.Close()
		return nil, err
	}
	resp.Body = b
	if askGzip && strings.EqualFold(resp.Header.Get("Content-Encoding"), "gzip") {
		undoGzip(resp, b)
	}
	return resp, nil
}

// prepare refuses a request that could not be recorded, and finds the way to its server.
func (t *Transport) prepare(req *http.Request) (*http.Transport, *exchange, error) {
	if t.Writer == nil {
		return nil, nil, errors.New("crawl: the Transport has no Writer")
	}
	if req.URL == nil {
		return nil, nil, errors.New("crawl: the request has no URL")
	}
	if err := t.Writer.exchanges.refusal(); err != nil {
		return nil, nil, err
	}
	target := targetURI(req.URL)
	if len(target) > maxTarget {
		return nil, nil, errLongTarget
	}
	sender, err := t.senderFor(req)
	if err != nil {
		return nil, nil, err
	}
	return sender, newExchange(req.Context(), t, target), nil
}

// takesGzip reports whether net/http would ask for gzip on the caller's behalf.
func takesGzip(req *http.Request) bool {
	if req.Header == nil || req.Method == http.MethodHead {
		return false
	}
	return req.Header.Get("Accept-Encoding") == "" && req.Header.Get("Range") == ""
}

// CloseIdleConnections closes the connections that are being kept alive.
func (t *Transport) CloseIdleConnections() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, sender := range t.routes {
		sender.CloseIdleConnections()
	}
}
