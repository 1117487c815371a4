package remote_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/go-filesystems/warc"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/remote"
)

var (
	quick    = remote.Options{Backoff: time.Millisecond, Attempts: 3}
	contents = Gzip(Crawl(rand.New(rand.NewPCG(1, 1)), 400, 40_000)...)
)

func serveContents(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(contents))
}

// serve starts a server whose handler is told the number of each request, from 1.
func serve(t *testing.T, handle func(n int32, w http.ResponseWriter, r *http.Request)) (string, *atomic.Int32) {
	requests := new(atomic.Int32)
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handle(requests.Add(1), w, r)
	}))
	t.Cleanup(s.Close)
	return s.URL, requests
}

func readsLikeAFile(t *testing.T, url string) {
	f := quick.Open(t.Context(), url)
	defer func() { _ = f.Close() }()
	fsys := Must(warc.Open(f, Must(f.Size())))
	want := Must(warc.Open(strings.NewReader(contents), -1))
	for _, i := range []int{399, 0, 200} {
		if name := want.Names()[i]; string(Must(fsys.ReadFile(name))) != string(Must(want.ReadFile(name))) {
			t.Errorf("%s differs", name)
		}
	}
	tail := len(contents) - 900
	if err := iotest.TestReader(io.NewSectionReader(f, int64(tail), 900), []byte(contents[tail:])); err != nil {
		t.Error(err)
	}
	if n, err := quick.Open(t.Context(), url).ReadAt(make([]byte, 9), int64(len(contents))); n != 0 || err != io.EOF {
		t.Errorf("at the end: %d, %v", n, err)
	}
}

func TestRequests(t *testing.T) {
	url, requests := serve(t, func(_ int32, w http.ResponseWriter, r *http.Request) { serveContents(w, r) })
	readsLikeAFile(t, url)
	f := quick.Open(t.Context(), url)
	for _, tc := range []struct {
		name     string
		r        io.Reader
		want     string
		requests int32
	}{
		{"a part", f.Section(1000, 900_000), contents[1000:901_000], 1},
		{"all", f.Section(0, -1), contents, 1},
		{"all through ReadAt", io.NewSectionReader(f, 0, 1<<40), contents, 2},
	} {
		t.Run(tc.name, func(t *testing.T) {
			requests.Store(0)
			Equal(t, "contents", string(Must(io.ReadAll(tc.r))), tc.want)
			Equal(t, "requests", requests.Load(), tc.requests)
		})
	}
}

// A cutter breaks the connection after so many bytes.
type cutter struct {
	http.ResponseWriter
	left int
}

func (c *cutter) Write(p []byte) (int, error) {
	c.left -= len(p)
	if c.left < 0 {
		panic(http.ErrAbortHandler)
	}
	return c.ResponseWriter.Write(p)
}

func TestRetriesAndResumes(t *testing.T) {
	url, _ := serve(t, func(n int32, w http.ResponseWriter, r *http.Request) {
		switch n {
		case 1:
			w.WriteHeader(http.StatusTooManyRequests)
		case 2:
			w.WriteHeader(http.StatusBadGateway)
		default:
			serveContents(&cutter{w, 200_000}, r)
		}
	})
	if got := Must(io.ReadAll(quick.Open(t.Context(), url).Section(0, -1))); string(got) != contents {
		t.Errorf("got %d bytes, want the %d of the file", len(got), len(contents))
	}
}

func TestFailures(t *testing.T) {
	for name, tc := range map[string]struct {
		handle func(int32, http.ResponseWriter, *http.Request)
		want   error
		says   string
	}{
		"no ranges": {want: remote.ErrNoRanges, handle: func(_ int32, w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, contents)
		}},
		"missing": {want: fs.ErrNotExist, handle: func(_ int32, w http.ResponseWriter, r *http.Request) {
			http.NotFound(w, r)
		}},
		"down": {
			want: remote.ErrGaveUp, says: "503 Service Unavailable (gave up after attempt 3)",
			handle: func(_ int32, w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(http.StatusServiceUnavailable)
			},
		},
		"silent": {says: "no data for", handle: func(_ int32, _ http.ResponseWriter, r *http.Request) {
			<-r.Context().Done()
		}},
		"broken": {
			want: remote.ErrConnection, says: "broke at byte 9: the server closed it early",
			handle: func(_ int32, w http.ResponseWriter, r *http.Request) { serveContents(&cutter{w, 0}, r) },
		},
		"redirect loop": {says: "redirects", handle: func(_ int32, w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/", http.StatusFound)
		}},
		"shrunk": {want: remote.ErrChanged, handle: func(n int32, w http.ResponseWriter, r *http.Request) {
			if n > 1 {
				w.WriteHeader(http.StatusRequestedRangeNotSatisfiable)
				return
			}
			serveContents(&cutter{w, 200_000}, r)
		}},
		"changed": {want: remote.ErrChanged, handle: func(n int32, w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", fmt.Sprintf(`"%d"`, n))
			serveContents(&cutter{w, 200_000}, r)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			url, _ := serve(t, tc.handle)
			url = strings.Replace(url, "//", "//user:secret@", 1) + "/?token=secret"
			opts := quick
			if name == "silent" {
				opts.Timeout = 20 * time.Millisecond
			}
			_, err := io.ReadAll(opts.Open(t.Context(), url).Section(9, -1))
			if err == nil || tc.want != nil && !errors.Is(err, tc.want) {
				t.Fatalf("got %v, want an error that matches %v", err, tc.want)
			}
			if text := err.Error(); !strings.Contains(text, tc.says) || strings.Contains(text, "secret") {
				t.Errorf("got %q, want %q and no credentials", text, tc.says)
			}
		})
	}
}

func TestCancelled(t *testing.T) {
	url, _ := serve(t, func(_ int32, w http.ResponseWriter, r *http.Request) { serveContents(w, r) })
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := remote.Open(ctx, url).Size(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want %v", err, context.Canceled)
	}
}

func TestBrokenConnectionIsNoCutFile(t *testing.T) {
	url, _ := serve(t, func(_ int32, w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Range")
		serveContents(&cutter{w, 200_000}, r)
	})
	_, err := io.ReadAll(quick.Open(t.Context(), url).Section(0, -1))
	looksCut := errors.Is(err, io.ErrUnexpectedEOF) || strings.Contains(fmt.Sprint(err), "EOF")
	if !errors.Is(err, remote.ErrConnection) || looksCut {
		t.Errorf("got %v, want ErrConnection and no word of EOF", err)
	}
}

func TestRedirectCarriesNoSignature(t *testing.T) {
	target, _ := serve(t, func(_ int32, w http.ResponseWriter, r *http.Request) {
		if seen := fmt.Sprint(r.URL, r.Header); strings.Contains(seen, "SECRET") {
			t.Errorf("the second server saw %s", seen)
		}
		serveContents(w, r)
	})
	url, _ := serve(t, func(_ int32, w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, target, http.StatusFound)
	})
	Equal(t, "size", Must(quick.Open(t.Context(), url+"/a?signature=SECRET").Size()), int64(len(contents)))
}

func TestStoreThatWouldInflate(t *testing.T) {
	inflated := Gunzip(contents)
	for _, tc := range []struct{ name, storedCoding string }{
		{"/said-in-a-header", "gzip"},
		{"/seen-by-its-name.gz", ""},
	} {
		t.Run(tc.name[1:], func(t *testing.T) {
			url, _ := serve(t, func(_ int32, w http.ResponseWriter, r *http.Request) {
				w.Header().Set("X-Goog-Stored-Content-Encoding", tc.storedCoding)
				if r.Header.Get("Accept-Encoding") != "gzip" {
					_, _ = io.WriteString(w, inflated)
					return
				}
				w.Header().Set("Content-Encoding", "gzip")
				serveContents(w, r)
			})
			got := Must(io.ReadAll(quick.Open(t.Context(), url+tc.name).Section(1000, 50)))
			Equal(t, "stored bytes", string(got), contents[1000:1050])
		})
	}
}

func TestNginx(t *testing.T) {
	if _, err := exec.LookPath("nginx"); err != nil {
		t.Skip("nginx is not installed")
	}
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	address, dir := listener.Addr().String(), t.TempDir()
	Must(0, listener.Close())
	WriteFile(t, dir, "a.warc.gz", contents)
	config := WriteFile(t, dir, "nginx.conf", fmt.Sprintf(`daemon off; master_process off; pid pid; events {}
		http { access_log off; gzip on; gzip_types *; client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
		uwsgi_temp_path t; scgi_temp_path t; server { listen %s; root %s; } }`, address, dir))
	nginx := exec.Command("nginx", "-p", dir, "-e", "stderr", "-c", config)
	Must(0, nginx.Start())
	t.Cleanup(func() { _ = nginx.Process.Kill(); _ = nginx.Wait() })
	url := "http://" + address + "/a.warc.gz"
	Must(remote.Open(t.Context(), url).Size()) // its retries wait for nginx to listen
	readsLikeAFile(t, url)
}
