package crawl

import (
	"crypto/tls"
	"net"
	"sync"

	"github.com/go-filesystems/warc/internal/spool"
)

// A tap is a connection that copies what passes over it to its current exchange.
//
// HTTP/1.1 has one exchange at a time on a connection, and net/http hands a
// connection on only once it has read the whole response. So every byte
// between one attachment and the next belongs to the first.
type tap struct {
	net.Conn
	tls      *tls.ConnectionState
	serverIP string // "" behind a proxy

	mu   sync.Mutex
	wire *wire // nil between exchanges
}

// A wire holds the bytes of one exchange. While it is attached, only the tap touches it.
type wire struct {
	sent, received spool.Buffer
	err            error // of keeping them
}

// inMemory is how much of a message is kept there. It is little, since any number of exchanges may be open.
const inMemory = 512 << 10

var wires = sync.Pool{New: func() any {
	return &wire{sent: spool.Buffer{Limit: inMemory}, received: spool.Buffer{Limit: inMemory}}
}}

func (w *wire) reset() {
	w.sent.Reset()
	w.received.Reset()
	w.err = nil
}

func (t *tap) attach(w *wire) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wire = w
}

// detach gives w back to its owner. The next exchange may have the connection already.
func (t *tap) detach(w *wire) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.wire == w {
		t.wire = nil
	}
}

func (t *tap) Read(p []byte) (int, error) {
	n, err := t.Conn.Read(p)
	t.mu.Lock()
	defer t.mu.Unlock()
	if w := t.wire; w != nil && w.keep(&w.received, p[:n]) != nil {
		return 0, w.err
	}
	return n, err
}

// Write keeps p before it sends it, because the reply can end the exchange before Write returns.
func (t *tap) Write(p []byte) (int, error) {
	w, err := t.keepSent(p)
	if err != nil {
		return 0, err
	}
	n, err := t.Conn.Write(p)
	if n < len(p) {
		t.forgetUnsent(w, len(p)-n)
	}
	return n, err
}

func (t *tap) keepSent(p []byte) (*wire, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.wire == nil {
		return nil, nil
	}
	return t.wire, t.wire.keep(&t.wire.sent, p)
}

func (t *tap) forgetUnsent(w *wire, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if w != nil && w == t.wire {
		w.sent.Truncate(w.sent.Size() - int64(n))
	}
}

// hasReply reports whether w holds a response from its start. If a server speaks
// before it is asked, net/http can take that for the answer to the next request.
func (t *tap) hasReply(w *wire) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	var start [len("HTTP/")]byte
	_, err := w.received.Reader().ReadAt(start[:], 0)
	return err == nil && string(start[:]) == "HTTP/"
}

func (w *wire) keep(side *spool.Buffer, p []byte) error {
	if w.err == nil {
		_, w.err = side.Write(p)
	}
	return w.err
}
