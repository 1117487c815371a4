package replay

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"time"
)

// Serve answers the connections of a listener until ctx is done, and then returns nil once the answers under way have
// ended. It gives those two seconds. A client that takes half a minute to ask, or to take any more bytes, is dropped.
func (h *Handler) Serve(ctx context.Context, l net.Listener) error {
	return h.serve(ctx, l, 30*time.Second)
}

func (h *Handler) serve(ctx context.Context, l net.Listener, timeout time.Duration) error {
	server := &http.Server{
		Handler:           h,
		ReadHeaderTimeout: timeout / 3,
		ReadTimeout:       timeout,
		IdleTimeout:       2 * timeout,
		MaxHeaderBytes:    128 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(timeoutListener{l, timeout}) }()
	select {
	case err := <-failed:
		_ = server.Close()
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // What is left is long downloads.
	}
	return nil
}

// A timeoutListener drops clients that stop reading. The server's own WriteTimeout would end every long download.
type timeoutListener struct {
	net.Listener
	timeout time.Duration
}

func (l timeoutListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return timeoutConn{conn, l.timeout}, nil
}

type timeoutConn struct {
	net.Conn
	timeout time.Duration
}

// Write fails once a whole timeout has passed in which the client took nothing.
func (c timeoutConn) Write(p []byte) (written int, _ error) {
	for {
		if err := c.SetWriteDeadline(time.Now().Add(c.timeout)); err != nil {
			return written, err
		}
		n, err := c.Conn.Write(p[written:])
		written += n
		if n == 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			return written, err
		}
	}
}
