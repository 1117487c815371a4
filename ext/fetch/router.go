package fetch

// This file keeps what a public server names away from private addresses.
//
// Such a request goes through a Transport of its own, whose dialer tests each
// address just before it connects. So a name cannot resolve to one address for
// the test and to another for the request, and no connection that was opened
// for a URL of the user's is lent to it.
//
// A proxy resolves names itself. There, only the name can be judged, and what it resolves to here.

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-filesystems/warc/crawl"
)

// ErrPrivate is matched by the error of a private address to which a public server has led.
var ErrPrivate = errors.New("a public server may not lead to a private address")

// A network is how servers are reached. Tests have a fake one.
type network struct {
	// dial asks permit before it connects to any of the addresses that a name has.
	dial   func(ctx context.Context, address string, permit func(netip.Addr) error) (net.Conn, error)
	lookUp func(ctx context.Context, host string) ([]netip.Addr, error)
}

var systemNetwork = network{dial: dialTCP, lookUp: lookUpIP}

func dialTCP(ctx context.Context, address string, permit func(netip.Addr) error) (net.Conn, error) {
	control := func(_, resolved string, _ syscall.RawConn) error {
		peer, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return permit(peer.Addr())
	}
	return (&net.Dialer{Timeout: 30 * time.Second, Control: control}).DialContext(ctx, "tcp", address)
}

func lookUpIP(ctx context.Context, host string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

// A router sends each request through the Transport that it is allowed.
type router struct {
	network    network
	anywhere   *crawl.Transport
	publicOnly *crawl.Transport
}

func newRouter(o Options, w *crawl.Writer, n network) *router {
	newTransport := func(permit func(netip.Addr) error) *crawl.Transport {
		dial := func(ctx context.Context, _, address string) (net.Conn, error) { return n.dial(ctx, address, permit) }
		return &crawl.Transport{
			Writer: w, TLSClientConfig: o.TLSClientConfig, Proxy: o.Proxy, DialContext: dial,
			MaxBody: o.MaxBody, Dedupe: o.Dedupe,
		}
	}
	permitAll := func(netip.Addr) error { return nil }
	return &router{network: n, anywhere: newTransport(permitAll), publicOnly: newTransport(permitPublic)}
}

func (r *router) close() {
	r.anywhere.CloseIdleConnections()
	r.publicOnly.CloseIdleConnections()
}

// A route is the way that a request took.
type route struct {
	network network
	host    string
	peer    net.Addr // nil behind a proxy
}

func (r *router) send(req *http.Request, publicOnly bool) (*http.Response, *route, error) {
	proxy, err := r.anywhere.Proxy(req)
	if err != nil {
		return nil, nil, err
	}
	taken := &route{network: r.network, host: req.URL.Hostname()}
	transport := r.anywhere // the proxy's own address may well be private
	switch {
	case proxy != nil && publicOnly:
		if err := taken.permitByName(req.Context()); err != nil {
			return nil, nil, err
		}
	case publicOnly:
		transport = r.publicOnly
	case proxy == nil:
		notePeer := func(info httptrace.GotConnInfo) { taken.peer = info.Conn.RemoteAddr() }
		req = req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{GotConn: notePeer}))
	}
	resp, err := transport.RoundTrip(req)
	return resp, taken, err
}

// isPublic reports whether the server may be on a public address.
func (r *route) isPublic(ctx context.Context) bool {
	if r.peer != nil {
		peer, err := netip.ParseAddrPort(r.peer.String())
		return err != nil || !isPrivate(peer.Addr())
	}
	addresses := r.addresses(ctx)
	return len(addresses) == 0 || slices.ContainsFunc(addresses, func(a netip.Addr) bool { return !isPrivate(a) })
}

// endsInNumber matches the hosts that the URL standard reads as IPv4 addresses, such as 0x7f.1.
var endsInNumber = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)\.?$`)

func (r *route) permitByName(ctx context.Context) error {
	if _, err := netip.ParseAddr(r.host); err != nil && endsInNumber.MatchString(r.host) {
		return fmt.Errorf("%w, which %s may be", ErrPrivate, r.host)
	}
	for _, address := range r.addresses(ctx) {
		if err := permitPublic(address); err != nil {
			return err
		}
	}
	return nil
}

// addresses returns those of the host, or none if only the proxy knows them.
func (r *route) addresses(ctx context.Context) []netip.Addr {
	if address, err := netip.ParseAddr(r.host); err == nil {
		return []netip.Addr{address}
	}
	if isLocalhost(r.host) {
		return []netip.Addr{netip.IPv6Loopback()}
	}
	addresses, _ := r.network.lookUp(ctx, r.host)
	return addresses
}

func isLocalhost(host string) bool {
	return strings.HasSuffix("."+strings.TrimSuffix(host, "."), ".localhost")
}

func permitPublic(address netip.Addr) error {
	if isPrivate(address) {
		return ErrPrivate
	}
	return nil
}

// unrouted holds the ranges that are not on the internet, besides those that package netip knows.
var unrouted = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),      // this network
	netip.MustParsePrefix("100.64.0.0/10"),  // inside a carrier or a VPN
	netip.MustParsePrefix("192.0.0.0/24"),   // protocol assignments
	netip.MustParsePrefix("198.18.0.0/15"),  // benchmarks
	netip.MustParsePrefix("240.0.0.0/4"),    // reserved
	netip.MustParsePrefix("::/96"),          // IPv4-compatible
	netip.MustParsePrefix("64:ff9b:1::/48"), // local NAT64
	netip.MustParsePrefix("fec0::/10"),      // site-local
}

// These carry an IPv4 address.
var (
	nat64     = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour = netip.MustParsePrefix("2002::/16")
)

func isPrivate(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	switch b := address.As16(); {
	case nat64.Contains(address):
		address = netip.AddrFrom4([4]byte(b[12:]))
	case sixToFour.Contains(address):
		address = netip.AddrFrom4([4]byte(b[2:6]))
	}
	if !address.IsGlobalUnicast() || address.IsPrivate() {
		return true
	}
	return slices.ContainsFunc(unrouted, func(p netip.Prefix) bool { return p.Contains(address) })
}
