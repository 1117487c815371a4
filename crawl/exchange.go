package crawl

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http/httptrace"
	"net/http/httputil"
	"strconv"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/spool"
)

// The values of WARC-Truncated (§5.15).
const (
	cutByLength     = "length"
	cutByTime       = "time"
	cutByDisconnect = "disconnect"
	cutByCaller     = "unspecified"
)

// maxTarget leaves a record's header within its limit, even when every byte of two URIs is escaped.
const maxTarget = 128 << 10

var errLongTarget = fmt.Errorf("crawl: the URL is longer than the limit of 128 KiB: %w", warc.ErrTooLarge)

// An exchange is one request and its response, from RoundTrip until they are written.
type exchange struct {
	transport *Transport
	ctx       context.Context
	cancel    context.CancelFunc
	target    string

	start time.Time
	tap   *tap // nil until there is a connection
	wire  *wire

	chunked bool  // whether the body of the response is
	taken   int64 // how much of its payload has been read
}

func newExchange(ctx context.Context, t *Transport, target string) *exchange {
	x := &exchange{transport: t, target: target, wire: wires.Get().(*wire)}
	x.ctx, x.cancel = context.WithCancel(ctx)
	return x
}

// attach is called just before the request is sent, and again if net/http
// finds that connection dead and tries another.
func (x *exchange) attach(info httptrace.GotConnInfo) {
	conn, ok := info.Conn.(*tap)
	if !ok {
		return // a DialContext is making a request of its own with our context
	}
	if x.tap != nil {
		x.tap.detach(x.wire)
		x.wire.reset()
	}
	x.start, x.tap = time.Now(), conn
	x.tap.attach(x.wire)
}

// fail ends an exchange that has no usable response, and returns the error for the caller.
func (x *exchange) fail(cause error) error {
	if err := x.finish(truncation(x.ctx, cause)); err != nil {
		return err
	}
	return cause
}

// finish writes the exchange. The reason is "" if the response was read to its end.
func (x *exchange) finish(reason string) error {
	if x.tap != nil {
		x.tap.detach(x.wire)
	}
	x.cancel()
	err := x.wire.err
	if err == nil && x.wire.received.Size() > 0 {
		err = x.write(reason)
	}
	x.wire.reset()
	wires.Put(x.wire)
	if err != nil {
		err = &WriteError{Err: err}
		x.transport.Writer.exchanges.lose(err)
	}
	return err
}

func (x *exchange) write(reason string) error {
	resp, err := x.responseRecord(reason)
	if err != nil {
		return err
	}
	var before []*Record
	if x.wire.sent.Size() > 0 { // a server can answer before it is asked
		req, err := x.requestRecord()
		if err != nil {
			return err
		}
		defer req.Close()
		resp.accompany(req)
		before = []*Record{req}
	}
	w := x.transport.Writer
	store := func(r *Record) error { return w.Add(append(before, r)...) }
	if x.transport.Dedupe {
		return w.originals.storeOnce(resp, store)
	}
	return store(resp)
}

func (x *exchange) newRecord(typ, mediaType string) *Record {
	r := newRecord(typ, x.target, mediaType)
	r.Header.Set(warc.HeaderDate, x.start.UTC().Format("2006-01-02T15:04:05.000000Z"))
	if x.tap.serverIP != "" {
		r.Header.Add(warc.HeaderIPAddress, x.tap.serverIP)
	}
	return r
}

func (x *exchange) requestRecord() (*Record, error) {
	r := x.newRecord(warc.TypeRequest, requestType)
	sent := &x.wire.sent
	head, err := requestHead(sent)
	if err != nil {
		return nil, err
	}
	stored := head
	if !x.transport.KeepCredentials {
		stored = withoutCredentials(head)
	}
	if len(stored) == len(head) {
		err = r.takeBlock(sent)
	} else {
		err = r.readBlock(io.MultiReader(bytes.NewReader(stored), after(sent, len(head))))
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	m, err := r.message()
	if err != nil {
		return r, nil //nolint:nilerr // its head is over the limit of readers, but it is what was sent
	}
	// The server may have answered without waiting for all of the body.
	if !isWhole(m, after(sent, len(head))) {
		r.Header.Add(warc.HeaderTruncated, cutByCaller)
	}
	if err := addUndisputedDigest(r, m); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// addUndisputedDigest adds the payload digest if all tools agree on what the payload is, since
// each takes another's digest for damage. For warcio it is all that follows the first blank
// line. For the standard and jwarc it is neither chunk framing nor the head that follows an
// interim response, such as 100 Continue. The block digest covers every byte in any case.
func addUndisputedDigest(r *Record, m *httpmsg.Message) error {
	hasOneHead := m.StartLine != "" && strings.HasPrefix(m.Head, m.StartLine)
	if !hasOneHead || m.Header.Has("Transfer-Encoding") {
		return nil
	}
	return r.addPayloadDigest()
}

func (x *exchange) responseRecord(reason string) (*Record, error) {
	r := x.newRecord(warc.TypeResponse, responseType)
	received := &x.wire.received
	r.hold(received)
	m, err := r.message()
	switch {
	case errors.Is(err, warc.ErrTooLarge):
		r.Header.Add(warc.HeaderTruncated, cutByLength)
		return r, r.takeBlock(received)
	case err != nil:
		return nil, err
	case reason == "" || reason == cutByLength:
		// The tap reads ahead: past the limit, or into whatever the server sent after its response.
		received.Truncate(int64(len(m.Head)) + x.takenOnWire(after(received, len(m.Head)), reason))
	case isWhole(m, after(received, len(m.Head))):
		reason = "" // it had all arrived when the caller gave up
	}
	if err := r.takeBlock(received); err != nil {
		return nil, err
	}
	if reason != "" {
		r.Header.Add(warc.HeaderTruncated, reason)
	}
	return r, addUndisputedDigest(r, m)
}

// takenOnWire returns how much of the received body holds the payload that was read.
func (x *exchange) takenOnWire(body *io.SectionReader, reason string) int64 {
	switch {
	case !x.chunked:
		return min(x.taken, body.Size())
	case reason == "":
		return body.Size()
	}
	size, _ := readChunks(body, x.taken)
	return size
}

// after returns what follows a head of that length.
func after(message *spool.Buffer, head int) *io.SectionReader {
	return io.NewSectionReader(message.Reader(), int64(head), message.Size()-int64(head))
}

// readChunks reads n bytes of payload, and returns how much of body they take.
// The error is io.EOF if the last chunk comes first.
func readChunks(body *io.SectionReader, n int64) (int64, error) {
	buffered := bufio.NewReader(body)
	_, err := io.CopyN(io.Discard, httputil.NewChunkedReader(buffered), n)
	read, _ := body.Seek(0, io.SeekCurrent)
	return read - int64(buffered.Buffered()), err
}

// isWhole reports whether body is provably all that the header of m announces.
func isWhole(m *httpmsg.Message, body *io.SectionReader) bool {
	if !strings.HasSuffix(m.Head, "\n\r\n") && !strings.HasSuffix(m.Head, "\n\n") {
		return false
	}
	if m.Header.Has("Transfer-Encoding") {
		_, err := readChunks(body, math.MaxInt64)
		return err == io.EOF
	}
	length, err := strconv.ParseInt(m.Header.Get("Content-Length"), 10, 64)
	if err != nil {
		return m.Method != "" // such a request has no body, and such a response ends with its connection
	}
	return body.Size() >= length
}

// truncation returns the value of WARC-Truncated for a response that err has cut short.
func truncation(ctx context.Context, err error) string {
	// An http.Client's Timeout can arrive as a plain cancellation, just ahead of its deadline's timer.
	deadline, hasDeadline := ctx.Deadline()
	switch {
	case isTimeout(err), isTimeout(context.Cause(ctx)), hasDeadline && !time.Now().Before(deadline):
		return cutByTime
	case ctx.Err() != nil:
		return cutByCaller
	}
	return cutByDisconnect
}

func isTimeout(err error) bool {
	e, ok := errors.AsType[net.Error](err)
	return ok && e.Timeout()
}
