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
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener{l, timeout}) }()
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

// A listener accepts clients.
type listener struct {
	net.Listener
	timeout time.Duration
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &client{Conn: conn, timeout: l.timeout}, nil
}

// A client is a connection that fails if the other end stops reading.
// The server's own WriteTimeout would end every long download.
type client struct {
	net.Conn
	timeout time.Duration

	holding bool   // a short write is to wait for the next
	held    []byte // such a write
}

type connKey struct{}

// netHTTPBuffer is the size of the pieces in which net/http starts an answer.
const netHTTPBuffer = 4 << 10

// inOnePiece runs write, which writes to the answer. By itself, net/http sends the header and the start of the body
// apart from the rest, which costs both ends another system call for each answer.
func (x exchange) inOnePiece(write func()) {
	c, ok := x.r.Context().Value(connKey{}).(*client)
	if !ok {
		write()
		return
	}
	c.holding = true
	write()
	c.holding = false
	if len(c.held) == 0 {
		return
	}
	if _, err := c.Write(nil); err != nil {
		_ = c.Close() // The server has not seen the error.
	}
}

// Write fails once a whole timeout has passed in which the client took nothing.
func (c *client) Write(p []byte) (int, error) {
	if c.holding && len(c.held) == 0 && len(p) <= netHTTPBuffer {
		c.held = append(c.held, p...)
		return len(p), nil
	}
	rest := net.Buffers{c.held, p}
	c.held = c.held[:0]
	for {
		if err := c.SetWriteDeadline(time.Now().Add(c.timeout)); err != nil {
			return 0, err
		}
		n, err := rest.WriteTo(c.Conn)
		if err == nil {
			return len(p), nil
		}
		if n == 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			return 0, err
		}
	}
}
