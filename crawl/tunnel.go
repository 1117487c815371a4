package crawl

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"time"
)

const tunnelTimeout = time.Minute

// openTunnel connects to address through the proxy.
func (d dialer) openTunnel(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, tunnelTimeout)
	defer cancel()
	proxyAddress := net.JoinHostPort(d.proxy.Hostname(), proxyPort(d.proxy))
	negotiate := askConnect
	if isSOCKS(d.proxy) {
		negotiate = askSOCKS
	}
	conn, err := d.connect(ctx, proxyAddress)
	if err == nil && d.proxy.Scheme == "https" {
		conn, err = d.handshake(ctx, conn, proxyAddress)
	}
	if err != nil {
		return nil, proxyError(err)
	}

	keepOpen := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = negotiate(conn, d.proxy.User, address)
	if !keepOpen() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, proxyError(err)
	}
	return conn, nil
}

// proxyError has the type by which net/http tells a proxy's failure from a server's.
func proxyError(err error) error { return &net.OpError{Op: "proxyconnect", Net: "tcp", Err: err} }

func isSOCKS(proxy *url.URL) bool { return proxy.Scheme == "socks5" || proxy.Scheme == "socks5h" }

func proxyPort(proxy *url.URL) string {
	switch {
	case isSOCKS(proxy):
		return cmp.Or(proxy.Port(), "1080")
	case proxy.Scheme == "https":
		return cmp.Or(proxy.Port(), "443")
	}
	return cmp.Or(proxy.Port(), "80")
}

// askConnect asks an HTTP proxy for a tunnel (RFC 9110, 9.3.6).
func askConnect(conn net.Conn, user *url.Userinfo, address string) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address}
	req.Header = http.Header{}
	if user != nil {
		password, _ := user.Password()
		credentials := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		req.Header.Set("Proxy-Authorization", "Basic "+credentials)
	}
	if err := req.Write(conn); err != nil {
		return err
	}
	// The buffer swallows nothing, because a TLS server waits to be spoken to.
	reply := bufio.NewReader(io.LimitReader(conn, maxHead))
	resp, err := http.ReadResponse(reply, req) //nolint:bodyclose // its body is the tunnel
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the proxy answered %q", resp.Status)
	}
	return nil
}

// The numbers of SOCKS 5 (RFC 1928), and of its log-in by password (RFC 1929).
const (
	socksVersion      = 5
	socksLogInVersion = 1

	socksAnonymous = 0
	socksPassword  = 2

	socksConnect = 1

	socksIPv4 = 1
	socksName = 3
	socksIPv6 = 4
)

// askSOCKS asks a SOCKS 5 proxy for a tunnel. As with net/http, the proxy resolves the name.
func askSOCKS(conn net.Conn, user *url.Userinfo, address string) error {
	if err := socksLogIn(conn, user); err != nil {
		return err
	}
	request, err := appendSOCKSAddress([]byte{socksVersion, socksConnect, 0}, address)
	if err != nil {
		return err
	}
	// The reply ends in an address and a port. This reads one byte of the address.
	reply, err := socksAsk(conn, request, 5)
	if err != nil {
		return err
	}
	if status := reply[1]; status != 0 {
		return fmt.Errorf("the SOCKS proxy refused, with code %d", status)
	}
	rest := int64(reply[4]) // the length of a name
	switch reply[3] {
	case socksIPv4:
		rest = net.IPv4len - 1
	case socksIPv6:
		rest = net.IPv6len - 1
	}
	_, err = io.CopyN(io.Discard, conn, rest+2)
	return err
}

func socksLogIn(conn net.Conn, user *url.Userinfo) error {
	offer := []byte{socksVersion, 1, socksAnonymous}
	if user != nil {
		offer = []byte{socksVersion, 2, socksAnonymous, socksPassword}
	}
	reply, err := socksAsk(conn, offer, 2)
	switch {
	case err != nil:
		return err
	case reply[0] != socksVersion:
		return errors.New("the proxy does not speak SOCKS 5")
	case reply[1] == socksAnonymous:
		return nil
	case reply[1] != socksPassword || user == nil:
		return errors.New("the SOCKS proxy wants a log-in that was not offered")
	}

	password, _ := user.Password()
	request := []byte{socksLogInVersion}
	for _, text := range []string{user.Username(), password} {
		request, err = appendCounted(request, text)
		if err != nil {
			return err
		}
	}
	reply, err = socksAsk(conn, request, 2)
	if err == nil && reply[1] != 0 {
		return errors.New("the SOCKS proxy refused the password")
	}
	return err
}

func socksAsk(conn net.Conn, request []byte, replySize int) ([]byte, error) {
	if _, err := conn.Write(request); err != nil {
		return nil, err
	}
	reply := make([]byte, replySize)
	_, err := io.ReadFull(conn, reply)
	return reply, err
}

func appendSOCKSAddress(b []byte, address string) ([]byte, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, err
	}
	switch ip, _ := netip.ParseAddr(host); {
	case ip.Is4():
		b = append(append(b, socksIPv4), ip.AsSlice()...)
	case ip.Is6():
		b = append(append(b, socksIPv6), ip.AsSlice()...)
	default:
		b, err = appendCounted(append(b, socksName), host)
	}
	return binary.BigEndian.AppendUint16(b, uint16(port)), err
}

// appendCounted appends the length of text in one byte, and then text.
func appendCounted(b []byte, text string) ([]byte, error) {
	if len(text) > 255 {
		return nil, errors.New("SOCKS takes no host, user or password of over 255 bytes")
	}
	return append(append(b, byte(len(text))), text...), nil
}
