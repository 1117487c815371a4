package crawl_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/crawl"
	. "github.com/go-filesystems/warc/internal/warctest"
)

const statusOK = "HTTP/1.1 200 OK\r\n"

// sized ends a head with a Content-Length, and adds the body.
func sized(head, body string) string {
	return fmt.Sprintf("%sContent-Length: %d\r\n\r\n%s", head, len(body), body)
}

func chunk(data string) string { return fmt.Sprintf("%x\r\n%s\r\n", len(data), data) }

const chunkedHead = statusOK + "Transfer-Encoding: chunked\r\n\r\n"

func TestStoresWhatARawTLSServerSent(t *testing.T) {
	zipped, large := Gzip("<p>hello"), Noise(rand.New(rand.NewPCG(1, 1)), 3<<20)
	exchanges := []struct{ path, reply, payload string }{
		{"/odd", sized("HTTP/1.1 200 Fine\r\nzeta:  a \r\nSet-Cookie: s=1\r\nALPHA: b\r\n folded\r\n", "odd"), "odd"},
		{"/moved", sized("HTTP/1.1 302 Found\r\nLocation: /chunked\r\n", large[:200<<10]), large[:200<<10]},
		{"/chunked", statusOK + "Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n" +
			"005;x=y\r\n" + zipped[:5] + "\r\n" + chunk(zipped[5:]) + "0\r\nExpires: 0\r\n\r\n", zipped},
		{"/empty", "HTTP/1.1 204 No Content\r\n\r\n", ""},
		{"/hints", sized("HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"+statusOK, "late"), "late"},
		{"/large", sized(statusOK, large), large},
		{"/close", "HTTP/1.0 200 OK\nServer: old\n\nuntil the end", "until the end"},
	}
	replies := map[string]string{}
	for _, x := range exchanges {
		replies[x.path] = x.reply
	}
	serverTLS, clientTLS := testCertificate()
	server := newRawServer(t, serverTLS, replies)
	r := newRecorder(t, &crawl.Transport{TLSClientConfig: clientTLS})
	for _, x := range exchanges {
		want := x.payload
		switch x.path {
		case "/moved":
			want = "<p>hello"
		case "/chunked":
			continue // the redirect leads there
		}
		streamed := iotest.HalfReader(strings.NewReader("q=" + x.path))
		got, err := do(r.Client, Must(http.NewRequest(http.MethodPost, server.url+x.path, streamed)))
		if got != want || err != nil {
			t.Errorf("%s gives %.40q, %v; want %.40q", x.path, got, err, want)
		}
	}

	records := r.records(t)
	requests, connections := server.seen()
	Equal(t, "connections", connections, 1)
	Equal(t, "records", len(records), 2*len(exchanges))
	for i, x := range exchanges {
		t.Run(x.path, func(t *testing.T) {
			req, resp := records[2*i], records[2*i+1]
			Equal(t, "request", string(req.Block), requests[i])
			Equal(t, "response", string(resp.Block), x.reply)
			wantDigest := Digest(x.payload)
			if x.path == "/chunked" || x.path == "/hints" {
				wantDigest = "" // tools disagree on what their payloads are
			}
			Equal(t, "payload digest", resp.Header.Get(warc.HeaderPayloadDigest), wantDigest)
			Equal(t, "link", resp.Header.Get(warc.HeaderConcurrentTo), req.RecordID())
			Equal(t, "date", resp.Header.Get(warc.HeaderDate), req.Header.Get(warc.HeaderDate))
			for _, rec := range []*warc.Record{req, resp} {
				Equal(t, "target", rec.TargetURI(), server.url+x.path)
				Equal(t, "address", rec.Header.Get(warc.HeaderIPAddress), "127.0.0.1")
				Equal(t, "truncated", rec.Header.Get(warc.HeaderTruncated), "")
			}
		})
	}
}

func TestCallerSeesWhatNetHTTPGives(t *testing.T) {
	const gzipHead = statusOK + "Content-Encoding: GZIP\r\n"
	replies := map[string]string{
		"/plain":        sized(statusOK, "plain"),
		"/gzip":         sized(gzipHead, Gzip("one", "two")),
		"/not-gzip":     sized(gzipHead, "this is no gzip at all"),
		"/empty-gzip":   sized(gzipHead, ""),
		"/no-chunks":    gzipHead + "Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
		"/brotli":       sized(statusOK+"Content-Encoding: br\r\n", "left alone"),
		"/trailer":      statusOK + "Trailer: Sum\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\nSum: 1\r\n\r\n",
		"/cut-close":    statusOK + "Content-Length: 9\r\n\r\ncut",
		"/silent-close": "",
		"/odd-close":    "SSH-2.0\r\n",
	}
	serverTLS, clientTLS := testCertificate()
	server := newRawServer(t, serverTLS, replies)
	describe := func(transport http.RoundTripper, path string, header http.Header) string {
		req := Must(http.NewRequest(http.MethodGet, server.url+path, nil))
		req.Header = header.Clone()
		resp, err := transport.RoundTrip(req)
		if err != nil {
			return "failure"
		}
		body, err := io.ReadAll(resp.Body)
		return fmt.Sprintln(resp.Status, resp.Header, resp.ContentLength, resp.TransferEncoding, resp.Uncompressed,
			resp.Trailer, resp.TLS != nil, resp.Request == req, req.Header, string(body), err, resp.Body.Close())
	}
	usual := &http.Transport{TLSClientConfig: clientTLS}
	defer usual.CloseIdleConnections()
	r := newRecorder(t, &crawl.Transport{TLSClientConfig: clientTLS})
	for path := range replies {
		for _, header := range []http.Header{{}, {"Accept-Encoding": {"gzip"}}, {"Range": {"bytes=0-"}}} {
			t.Run(fmt.Sprint(path, header), func(t *testing.T) {
				Equal(t, "response", describe(r.transport, path, header), describe(usual, path, header))
			})
		}
	}
	Equal(t, "error of Close", r.transport.Writer.Close(), nil)
}

func TestBodiesThatEndEarly(t *testing.T) {
	const begun = statusOK + "Content-Length: 100\r\n\r\n0123456789"
	readAll := func(body io.Reader, _ func()) error {
		_, err := io.ReadAll(body)
		return err
	}
	readTen := func(body io.Reader, _ func()) error {
		_, err := io.ReadFull(body, make([]byte, 10))
		return err
	}
	readAndCancel := func(body io.Reader, cancel func()) error {
		_ = readTen(body, nil)
		cancel()
		return readAll(body, nil)
	}
	for _, tc := range []struct {
		name, path, reply string
		maxBody           int64
		timeout           time.Duration
		use               func(body io.Reader, cancel func()) error
		wantErr           error
		stored, truncated string // stored is the reply, if empty
	}{
		{name: "abandoned", reply: begun, use: readTen, truncated: "unspecified"},
		{name: "cancelled", reply: begun, use: readAndCancel, wantErr: context.Canceled, truncated: "unspecified"},
		{name: "timed out", reply: begun, timeout: time.Second, use: readAll,
			wantErr: context.DeadlineExceeded, truncated: "time"},
		{name: "cut", path: "close", reply: begun, use: readAll, wantErr: io.ErrUnexpectedEOF, truncated: "disconnect"},
		{name: "cut in a chunk", path: "close", reply: chunkedHead + "ff\r\nabc", use: readAll,
			wantErr: io.ErrUnexpectedEOF, truncated: "disconnect"},
		{name: "over the limit", reply: begun, maxBody: 4, use: readAll,
			wantErr: warc.ErrTooLarge, stored: begun[:len(begun)-6], truncated: "length"},
		{name: "chunks over the limit", reply: chunkedHead + chunk("abc") + chunk("defg") + "0\r\n\r\n", maxBody: 4,
			use: readAll, wantErr: warc.ErrTooLarge,
			stored: chunkedHead + chunk("abc") + "4\r\nd", truncated: "length"},
		{name: "at the limit", reply: sized(statusOK, "1234"), maxBody: 4, use: readAll},
		{name: "read but for the last chunk", reply: chunkedHead + chunk("0123456789") + "0\r\n\r\n", use: readTen},
		{name: "followed by junk", reply: sized(statusOK, "ok") + "junk", use: readAll, stored: sized(statusOK, "ok")},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			server := newRawServer(t, nil, map[string]string{"/" + tc.path: tc.reply})
			r := newRecorder(t, &crawl.Transport{MaxBody: tc.maxBody})
			r.Timeout = tc.timeout
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			resp, err := r.Do(Must(http.NewRequestWithContext(ctx, http.MethodGet, server.url+"/"+tc.path, nil)))
			Equal(t, "error of Do", err, nil)
			if err := tc.use(resp.Body, cancel); !errors.Is(err, tc.wantErr) {
				t.Errorf("reading gives %v, want %v", err, tc.wantErr)
			}
			Equal(t, "error of Close", resp.Body.Close(), nil)
			if tc.stored == "" {
				tc.stored = tc.reply
			}
			stored := r.records(t)[1]
			Equal(t, "block", string(stored.Block), tc.stored)
			Equal(t, "WARC-Truncated", stored.Header.Get(warc.HeaderTruncated), tc.truncated)
		})
	}
}

func TestKeepsABodyThatIsNotTheGzipItClaims(t *testing.T) {
	reply := sized(statusOK+"Content-Encoding: gzip\r\n", strings.Repeat("plain ", 100_000))
	server := newRawServer(t, nil, map[string]string{"/": reply})
	r := newRecorder(t, new(crawl.Transport))
	_, err := r.get(server.url)
	Equal(t, "error", err, gzip.ErrHeader)
	Equal(t, "error of Close", r.transport.Writer.Close(), nil)
	stored := parse(ReadFile(t, r.prefix+"--0000.warc.gz"))[2]
	Equal(t, "block", string(stored.Block), reply)
	Equal(t, "WARC-Truncated", stored.Header.Get(warc.HeaderTruncated), "")
}

func TestWriterCloseStoresOpenBodies(t *testing.T) {
	const begun = statusOK + "Content-Length: 100\r\n\r\nbegun"
	server := newRawServer(t, nil, map[string]string{"/": begun})
	r := newRecorder(t, new(crawl.Transport))
	resp, err := r.Get(server.url)
	Equal(t, "error of Get", err, nil)
	defer func() { _ = resp.Body.Close() }()
	reading := make(chan error)
	go func() {
		_, err := io.ReadAll(resp.Body)
		reading <- err
	}()

	stored := r.records(t)[1]
	Equal(t, "block", string(stored.Block), begun)
	Equal(t, "WARC-Truncated", stored.Header.Get(warc.HeaderTruncated), "unspecified")
	Equal(t, "the waiting Read fails", <-reading != nil, true)
	_, err = r.get(server.url)
	Equal(t, "a later request matches fs.ErrClosed", errors.Is(err, fs.ErrClosed), true)
}

func TestDateIsTheStartOfTheRequest(t *testing.T) {
	arrived := make(chan time.Time, 1)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived <- time.Now()
		time.Sleep(20 * time.Millisecond)
	}))
	defer server.Close()
	r := newRecorder(t, new(crawl.Transport))
	before := time.Now().Truncate(time.Microsecond)
	Must(r.get(server.URL))
	if date, after := Must(r.records(t)[1].Date()), <-arrived; date.Before(before) || date.After(after) {
		t.Errorf("the date is %v, want one from %v to %v", date, before, after)
	}
}

func TestCredentials(t *testing.T) {
	for _, keep := range []bool{false, true} {
		t.Run(fmt.Sprint("KeepCredentials ", keep), func(t *testing.T) {
			server := newRawServer(t, nil, map[string]string{"/": sized(statusOK, "")})
			r := newRecorder(t, &crawl.Transport{KeepCredentials: keep})
			const body = "a\r\nCookie: in the body\r\n"
			url := strings.Replace(server.url, "//", "//me:secret@", 1) + "/?key=1#part"
			req := Must(http.NewRequest(http.MethodPut, url, strings.NewReader(body)))
			req.Header["cookie"] = []string{"a=" + strings.Repeat("secret", 2000), "b=secret"}
			req.Header.Set("Proxy-Authorization", "secret")
			Must(do(r.Client, req))

			stored := r.records(t)[0]
			requests, _ := server.seen()
			want := requests[0]
			Equal(t, "the server got the password", strings.Contains(want, "\nAuthorization: Basic "), true)
			if !keep {
				want = "PUT /?key=1 HTTP/1.1\r\nHost: " + req.Host + "\r\nUser-Agent: Go-http-client/1.1\r\n" +
					"Content-Length: 24\r\nAccept-Encoding: gzip\r\n\r\n" + body
			}
			Equal(t, "request", string(stored.Block), want)
			Equal(t, "target", stored.TargetURI(), server.url+"/?key=1")
		})
	}
}

func TestRequestBodyThatTheServerDeclines(t *testing.T) {
	address := listen(t, nil, func(conn net.Conn) {
		Must(http.ReadRequest(bufio.NewReader(conn)))
		_, _ = io.WriteString(conn, sized("HTTP/1.1 413 Too Large\r\nConnection: close\r\n", "no"))
	})
	r := newRecorder(t, new(crawl.Transport))
	req := Must(http.NewRequest(http.MethodPut, "http://"+address, strings.NewReader("never sent")))
	req.Header.Set("Expect", "100-continue")
	Equal(t, "body", Must(do(r.Client, req)), "no")
	Equal(t, "WARC-Truncated of the request", r.records(t)[0].Header.Get(warc.HeaderTruncated), "unspecified")
}

func TestUpgradeHandsTheConnectionOver(t *testing.T) {
	const head = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n"
	server := newRawServer(t, nil, map[string]string{"/close": head + "frames"})
	r := newRecorder(t, new(crawl.Transport))
	resp, err := r.Get(server.url + "/close")
	Equal(t, "error of Get", err, nil)
	defer func() { _ = resp.Body.Close() }()
	_, writable := resp.Body.(io.Writer)
	Equal(t, "the body is writable", writable, true)
	Equal(t, "what follows", string(Must(io.ReadAll(resp.Body))), "frames")
	Equal(t, "block", string(r.records(t)[1].Block), head)
}

func TestRetryOnADeadConnectionIsOneExchange(t *testing.T) {
	address := listen(t, nil, func(conn net.Conn) {
		requests := bufio.NewReader(conn)
		Must(http.ReadRequest(requests))
		_, _ = io.WriteString(conn, sized(statusOK, "once"))
		_, _ = http.ReadRequest(requests) // and hang up on it
	})
	r := newRecorder(t, new(crawl.Transport))
	Must(r.get("http://" + address))
	Must(r.get("http://" + address))
	records := r.records(t)
	Equal(t, "records", len(records), 4)
	Equal(t, "second request", string(records[2].Block), string(records[0].Block))
}

func TestManyGoroutines(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Path", r.URL.Path)
		if !strings.HasSuffix(r.URL.Path, "0") { // one without a body gives up its connection at once
			_, _ = io.WriteString(w, strings.Repeat(r.URL.Path, 1000))
		}
	}))
	defer server.Close()
	r := newRecorder(t, new(crawl.Transport))
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			for j := range 20 {
				Must(r.get(fmt.Sprint(server.URL, "/", i, "/", j%3)))
			}
		})
	}
	wg.Wait()
	records := r.records(t)
	Equal(t, "records", len(records), 2*16*20)
	for i := 0; i < len(records); i += 2 {
		path := strings.TrimPrefix(records[i].TargetURI(), server.URL)
		req := Must(http.ReadRequest(bufio.NewReader(bytes.NewReader(records[i].Block))))
		Equal(t, "path of the request", req.URL.Path, path)
		Equal(t, "the response is for "+path, bytes.Contains(records[i+1].Block, []byte("Path: "+path+"\r")), true)
	}
}

var errFull = errors.New("full")

// A failingWriter fails once it is told to.
type failingWriter struct{ err error }

func (w *failingWriter) Write(p []byte) (int, error) { return len(p), w.err }

func TestFailureToWriteFailsTheRequest(t *testing.T) {
	replies := map[string]string{
		"/body":     sized(statusOK, "{}"),
		"/gzip":     sized(statusOK+"Content-Encoding: gzip\r\n", Gzip("")),
		"/none":     sized(statusOK, ""),
		"/redirect": sized("HTTP/1.1 302 Found\r\nLocation: /body\r\n", "moved"),
	}
	for path := range replies {
		t.Run(path, func(t *testing.T) {
			server, disk := newRawServer(t, nil, replies), new(failingWriter)
			w := Must(crawl.NewWriter(warc.NewWriter(disk)))
			r := &recorder{Client: &http.Client{Transport: &crawl.Transport{Writer: w}}}
			disk.err = errFull
			for range 2 {
				body, err := r.get(server.url + path)
				if _, ok := errors.AsType[*crawl.WriteError](err); !ok || !errors.Is(err, errFull) || body != "" {
					t.Errorf("got %q, %v; want a WriteError alone", body, err)
				}
			}
			requests, _ := server.seen()
			Equal(t, "requests sent", len(requests), 1)
			Equal(t, "Writer.Close tells of it", errors.Is(w.Close(), errFull), true)
		})
	}
}

func TestDedupe(t *testing.T) {
	page := Text(rand.New(rand.NewPCG(1, 1)), 5000)
	for _, tc := range []struct {
		name, reply string
		maxBody     int64
		revisits    int
	}{
		{name: "whole", reply: sized(statusOK, page), revisits: 7},
		{name: "chunked", reply: chunkedHead + chunk(page) + "0\r\n\r\n", revisits: 7},
		{name: "empty", reply: sized(statusOK, "")},
		{name: "truncated", reply: sized(statusOK, page), maxBody: 4000},
	} {
		t.Run(tc.name, func(t *testing.T) {
			server := newRawServer(t, nil, map[string]string{"/": tc.reply})
			r := newRecorder(t, &crawl.Transport{Dedupe: true, MaxBody: tc.maxBody})
			var wg sync.WaitGroup
			for i := range 8 {
				wg.Go(func() { _, _ = r.get(fmt.Sprint(server.url, "/?", i)) })
			}
			wg.Wait()
			records, revisits := r.records(t), 0
			Equal(t, "records", len(records), 16)
			for _, rec := range records {
				if rec.Type() == warc.TypeRevisit {
					revisits++
					Equal(t, "original", rec.Header.Get(warc.HeaderRefersTo), records[1].RecordID())
					Equal(t, "its URI", rec.Header.Get(warc.HeaderRefersToTargetURI), records[1].TargetURI())
				}
			}
			Equal(t, "revisits", revisits, tc.revisits)
		})
	}
}

// Whatever a server sends, the archive holds the start of it, with all of a body that the caller got whole.
func FuzzReply(f *testing.F) {
	f.Add(chunkedHead+chunk("abc")+chunk("defgh")+"0\r\n\r\n", int64(4))
	f.Add("HTTP/1.1 100 Continue\r\n\r\n"+sized(statusOK, "ab")+"c", int64(0))
	f.Add("HTTP/1.1 200", int64(0))
	// Heads whose end two parsers might see in different places.
	for _, head := range []string{
		statusOK + "A: b\r\n \r\n", statusOK + "A: b\r\n\t\n", statusOK + "A: b\r\r\n", "HTTP/1.1   200\n",
		"HTTP/1.1 199 Odd\r\n\r\n" + statusOK, "HTTP/1.1 +99 Odd\r\n", "HTTP/1.1 000\r\n", "HTTP/9.9 200\r\n",
		"HTTP/1.1 100\n\nHTTP/1.1 100\n\n" + statusOK, "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n",
		strings.Repeat("HTTP/1.1 102 Processing\r\n\r\n", 300) + statusOK,
	} {
		f.Add(sized(head, statusOK+"\r\nbody"), int64(0))
	}
	f.Fuzz(func(t *testing.T, reply string, maxBody int64) {
		var archive strings.Builder
		w := Must(crawl.NewWriter(warc.NewWriter(&archive)))
		transport := &crawl.Transport{Writer: w, DialContext: replying(reply), Proxy: noProxy, MaxBody: maxBody}
		body, bodyErr := roundTrip(transport)
		Equal(t, "error of Close", w.Close(), nil)
		if reply == "" {
			return
		}
		stored := string(parse(archive.String())[2].Block)
		if !strings.HasPrefix(reply, stored) || stored == "" {
			t.Errorf("stored %q of %q", stored, reply)
		}
		if bodyErr == nil {
			again, err := roundTrip(&http.Transport{DialContext: replying(stored), DisableCompression: true})
			Equal(t, "error of the stored reply", err, nil)
			Equal(t, "body of the stored reply", again, body)
		}
	})
}

var noProxy = http.ProxyURL(nil)

// replying returns a dialer whose connections answer one request, in memory.
func replying(reply string) func(context.Context, string, string) (net.Conn, error) {
	return func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			new(rawServer).serve(far, map[string]string{"/close": reply})
			_ = far.Close()
		}()
		return near, nil
	}
}

// roundTrip returns the body of such a reply, as it was sent.
func roundTrip(transport http.RoundTripper) (string, error) {
	req := Must(http.NewRequest(http.MethodGet, "http://pipe/close", nil))
	req.Header.Set("Accept-Encoding", "identity")
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode == http.StatusSwitchingProtocols {
		return "", errors.ErrUnsupported // what follows is not HTTP
	}
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}
