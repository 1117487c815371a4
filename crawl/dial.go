package crawl

// HTTP itself is left to an http.Transport, which is handed connections with a
// tap on them. The tap must sit above TLS, and net/http lets nobody in there
// when it goes through a proxy. So for https it is told of no proxy, and gets
// a connection that has been tunnelled and encrypted here.

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"time"
)

// These times are those of http.DefaultTransport.
const (
	dialTimeout      = 30 * time.Second
	handshakeTimeout = 10 * time.Second
	idleTimeout      = 90 * time.Second
	continueTimeout  = time.Second
)

const (
	maxIdle    = 100
	maxHead    = 1 << 20 // as much as httpmsg reads back
	readBuffer = 32 << 10
)

// A route is a way to servers. Each has its own pool of connections.
type route struct {
	proxy  string // "" for none
	tunnel bool
}

// senderFor returns the http.Transport of the request's route.
func (t *Transport) senderFor(req *http.Request) (*http.Transport, error) {
	chooseProxy := t.Proxy
	if chooseProxy == nil {
		chooseProxy = http.ProxyFromEnvironment
	}
	proxy, err := chooseProxy(req)
	if err != nil {
		return nil, err
	}
	var r route
	if proxy != nil {
		r = route{proxy: proxy.String(), tunnel: req.URL.Scheme == "https"}
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.routes == nil {
		t.routes = map[route]*http.Transport{}
	}
	if t.routes[r] == nil {
		t.routes[r] = dialer{transport: t, proxy: proxy, tunnel: r.tunnel}.newSender()
	}
	return t.routes[r], nil
}

// A dialer makes the connections of one route.
type dialer struct {
	transport *Transport
	proxy     *url.URL
	tunnel    bool
}

func (d dialer) newSender() *http.Transport {
	sender := &http.Transport{
		DialContext:            d.dialPlain,
		DialTLSContext:         d.dialTLS,
		DisableCompression:     true,
		MaxIdleConns:           maxIdle,
		MaxIdleConnsPerHost:    maxIdle,
		IdleConnTimeout:        idleTimeout,
		ExpectContinueTimeout:  continueTimeout,
		MaxResponseHeaderBytes: maxHead,
		ReadBufferSize:         readBuffer,
	}
	if d.proxy != nil && !d.tunnel {
		sender.Proxy = http.ProxyURL(d.proxy)
	}
	return sender
}

func (d dialer) dialPlain(ctx context.Context, _, address string) (net.Conn, error) {
	conn, err := d.connect(ctx, address)
	if err != nil {
		return nil, err
	}
	return d.newTap(conn, nil), nil
}

func (d dialer) dialTLS(ctx context.Context, _, address string) (net.Conn, error) {
	connect := d.connect
	if d.tunnel {
		connect = d.openTunnel
	}
	conn, err := connect(ctx, address)
	if err != nil {
		return nil, err
	}
	secure, err := d.handshake(ctx, conn, address)
	if err != nil {
		return nil, err
	}
	state := secure.ConnectionState()
	return d.newTap(secure, &state), nil
}

func (d dialer) connect(ctx context.Context, address string) (net.Conn, error) {
	if dial := d.transport.DialContext; dial != nil {
		return dial(ctx, "tcp", address)
	}
	return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
}

// handshake starts TLS with the server at address. If it fails, it closes conn.
func (d dialer) handshake(ctx context.Context, conn net.Conn, address string) (*tls.Conn, error) {
	config := new(tls.Config)
	if d.transport.TLSClientConfig != nil {
		config = d.transport.TLSClientConfig.Clone()
	}
	config.NextProtos = []string{"http/1.1"}
	if config.ServerName == "" {
		config.ServerName, _, _ = net.SplitHostPort(address)
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()

	trace := httptrace.ContextClientTrace(ctx)
	if trace != nil && trace.TLSHandshakeStart != nil {
		trace.TLSHandshakeStart()
	}
	secure := tls.Client(conn, config)
	err := secure.HandshakeContext(ctx)
	if trace != nil && trace.TLSHandshakeDone != nil {
		trace.TLSHandshakeDone(secure.ConnectionState(), err)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secure, nil
}

func (d dialer) newTap(conn net.Conn, state *tls.ConnectionState) *tap {
	t := &tap{Conn: conn, tls: state}
	if peer, err := netip.ParseAddrPort(conn.RemoteAddr().String()); err == nil && d.proxy == nil {
		t.serverIP = peer.Addr().Unmap().WithZone("").String()
	}
	return t
}
