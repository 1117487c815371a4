package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/crawl"
	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/remote"
)

func TestAssets(t *testing.T) {
	falseGzip := serve(http.StatusOK, `@font-face{src:url(f.ttf)}`, "Content-Type: TEXT/CSS", "Content-Encoding: gzip")
	w := newWeb(t, map[string]http.HandlerFunc{
		"a.test/": moved("/docs/"),
		"a.test/docs/": serve(http.StatusOK, Gzip(`<link rel=stylesheet href=s.css><a href=link>x</a>
			<img src=1.png srcset="2.png 2x, //cdn.test/3.png 3x"><img src=1.png#again><img src="caf`+"\xe9"+`.png">
			<script type=module src=m.js></script><iframe src=frame></iframe><img src=gone.png>`),
			"Content-Type: text/html; charset=iso-8859-1", "Content-Encoding: gzip"),
		"a.test/docs/s.css":    moved("/css/s.css"),
		"a.test/css/s.css":     file("text/css", `@import "more.css"; p { background: url(/docs/1.png) }`),
		"a.test/css/more.css":  falseGzip,
		"a.test/docs/m.js":     file("text/javascript", `import "./n.js"`),
		"a.test/docs/frame":    serve(http.StatusOK, `<html><img src=framed.png>`, "Content-Type: "),
		"a.test/docs/gone.png": serve(http.StatusNotFound, "<img src=never.png>", "Content-Type: text/html"),
		"*":                    html("<img src=deeper/never.png>"),
	})
	out := w.record(t.Context(), t, Options{Assets: true}, "http://a.test", "http://A.test/#same")
	want := []string{
		"a.test/", "a.test/css/f.ttf", "a.test/css/more.css", "a.test/css/s.css", "a.test/docs/", "a.test/docs/1.png",
		"a.test/docs/2.png", "a.test/docs/caf%C3%A9.png", "a.test/docs/frame", "a.test/docs/framed.png",
		"a.test/docs/gone.png", "a.test/docs/m.js", "a.test/docs/n.js", "a.test/docs/s.css", "cdn.test/3.png",
	}
	Equal(t, "requests", w.asked(), want)
	Equal(t, "responses stored", len(out.responses), len(want))
	Equal(t, "responses counted", out.result.Responses, len(want))
	Equal(t, "missing", out.missing, []string{"http://a.test/docs/gone.png"})
	Equal(t, "error", out.err, nil)
	Equal(t, "Referer", w.request(t, "cdn.test/3.png").Referer(), "http://a.test/")
}

func TestOnlyTheEndsOfGivenURLsArePages(t *testing.T) {
	w := newWeb(t, map[string]http.HandlerFunc{
		"a.test/old": moved("new"), "a.test/new": html("<iframe src=frame></iframe>"), "a.test/frame": html(""),
	})
	var pages []string
	o := Options{Assets: true, OnPage: func(uri string) { pages = append(pages, uri) }}
	w.record(t.Context(), t, o, "http://me:secret@a.test/old", "http://a.test/absent")
	Equal(t, "pages", pages, []string{"http://a.test/new"})
}

func TestNoAssetsUnlessAsked(t *testing.T) {
	w := newWeb(t, map[string]http.HandlerFunc{"*": html("<img src=x>")})
	w.record(t.Context(), t, Options{}, "http://a.test/")
	Equal(t, "requests", w.asked(), []string{"a.test/"})
}

func TestFramesWithoutEnd(t *testing.T) {
	w := newWeb(t, map[string]http.HandlerFunc{"*": html("<iframe src=a/></iframe>")})
	out := w.record(t.Context(), t, Options{Assets: true}, "http://a.test/")
	Equal(t, "responses", len(out.responses), maxDepth+1)
	Equal(t, "failures", len(out.failures), 1)
}

func TestPageOverTheLimitIsStoredAndNamed(t *testing.T) {
	members := strings.Repeat(Gzip(strings.Repeat(" ", 1<<20)), maxPage>>20+1)
	w := newWeb(t, map[string]http.HandlerFunc{
		"*": serve(http.StatusOK, members, "Content-Type: text/html", "Content-Encoding: gzip"),
	})
	out := w.record(t.Context(), t, Options{Assets: true}, "http://a.test/")
	want := "http://a.test/: stored, but its assets may be missing: it is over the limit of 64 MiB"
	Equal(t, "failures", out.messages(), []string{want})
	Equal(t, "responses", len(out.responses), 1)
}

func TestFailuresAreNamedAndTheRestKept(t *testing.T) {
	w := newWeb(t, map[string]http.HandlerFunc{
		"a.test/good":  html("<img src=broken>"),
		"a.test/loop":  moved("/loop"),
		"a.test/ftp":   moved("ftp://me:secret@a.test/"),
		"a.test/cut":   serve(http.StatusOK, "cut", "Content-Length: 9"),
		"a.test/large": html("%s", strings.Repeat("x", 101)),
		"*":            serve(http.StatusInternalServerError, ""),
	})
	out := w.record(t.Context(), t, Options{Assets: true, MaxBody: 100}, "http://me:secret@nowhere/?q", "mailto:x",
		"http://me:secret@a b/", "http://a.test/loop", "http://a.test/ftp", "http://a.test/cut", "http://a.test/large",
		"http://a.test/good")
	Equal(t, "failures", out.messages(), []string{
		`http://a b/: not a URL: invalid URL escape "%20"`,
		"http://a.test/broken (from http://a.test/good): HTTP 500 Internal Server Error",
		"http://a.test/cut: stored in part: the server hung up",
		`http://a.test/ftp: it redirects to "ftp://a.test/": not an http or https URL`,
		"http://a.test/large: stored in part: the body is over the limit of 100 bytes",
		"http://a.test/loop (from http://a.test/loop): more than 20 redirects",
		"http://nowhere/?q: no such host",
		"mailto:x: not an http or https URL",
	})
	Equal(t, "the error matches ErrFailures", errors.Is(out.err, ErrFailures), true)
	Equal(t, "responses", len(out.responses), 5+maxRedirects+1)
}

func TestHeaderGoesOnlyToTheHostsGiven(t *testing.T) {
	w := newWeb(t, map[string]http.HandlerFunc{
		"a.test/": html(`<img src=own><img src=away>
			<img src=//b.test/x><img src=//sub.a.test/x><img src=//a.test:81/x>`),
		"a.test/away": moved("http://c.test/x"),
	})
	header := http.Header{"x-key": {"1"}, "Cookie": {"session=secret"}}
	out := w.record(t.Context(), t, Options{Assets: true, Header: header}, "http://me:secret@a.test/")
	for name, trusted := range map[string]bool{
		"a.test/": true, "a.test/own": true,
		"b.test/x": false, "c.test/x": false, "sub.a.test/x": false, "a.test:81/x": false,
	} {
		got := w.request(t, name).Header
		for _, field := range []string{"X-Key", "Cookie", "Authorization"} {
			Equal(t, name+" has got "+field, got.Get(field) != "", trusted)
		}
		Equal(t, name+" is told our name", strings.HasPrefix(got.Get("User-Agent"), "warc-fetch"), true)
	}
	Equal(t, "the archive has a secret", strings.Contains(out.archive, "secret"), false)
	Equal(t, "the archive has the password", strings.Contains(out.archive, "Authorization"), false)
}

func TestHeaderIsNeverSentLessSafely(t *testing.T) {
	origins := headerOrigins(http.Header{"X-Key": {"1"}}, []string{"http://plain.test:80/", "https://secure.test/"})
	for target, want := range map[string]bool{
		"http://plain.test/": true, "https://plain.test/": true,
		"https://secure.test:443/": true, "http://secure.test/": false, "http://secure.test:443/": false,
	} {
		Equal(t, target+" gets it", origins[originOf(Must(url.Parse(target)))], want)
	}
}

func TestGivenURLs(t *testing.T) {
	for _, tc := range []struct{ text, want string }{
		{" HTTP://Example.org ", "http://example.org/"},
		{"example.org/a b?q=é#top", "https://example.org/a%20b?q=%C3%A9"},
		{"example.org:8443", "https://example.org:8443/"},
		{"//example.org/a/../b", "https://example.org/b"},
		{"localhost:8080/x", "http://localhost:8080/x"},
		{"[::1]:80", "http://[::1]:80/"},
		{"https://Bücher.example:1/100%", "https://xn--bcher-kva.example:1/100%25"},
		{"http://a/b%2Fc|d", "http://a/b%2Fc%7Cd"},
		{"example.org/?next=http://a/", "https://example.org/?next=http://a/"},
		{"file:///etc/hosts", ""},
		{"http:/a", ""},
		{"/a/path", ""},
		{"", ""},
	} {
		t.Run(tc.text, func(t *testing.T) {
			var got string
			if u, err := parseGiven(tc.text); err == nil {
				got = u.String()
			}
			Equal(t, "URL", got, tc.want)
		})
	}
}

func FuzzParseGiven(f *testing.F) {
	f.Add("me:secret@Bücher.example:1/a b?c#d")
	f.Fuzz(func(t *testing.T, text string) {
		u, err := parseGiven(text)
		if err != nil {
			return
		}
		if u.Hostname() == "" || strings.ContainsAny(u.String(), " \r\n") {
			t.Errorf("%q gives %q", text, u)
		}
	})
}

func TestCookiesComeBackWithinAPage(t *testing.T) {
	w := newWeb(t, map[string]http.HandlerFunc{"*": func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Cookie") != "consent=yes" {
			serve(http.StatusFound, "", "Location: /", "Set-Cookie: consent=yes")(w, r)
		}
	}})
	out := w.record(t.Context(), t, Options{}, "http://a.test/")
	Equal(t, "error", out.err, nil)
	Equal(t, "responses", len(out.responses), 2)
}

func numbered(host string, n int) (urls []string) {
	for i := range n {
		urls = append(urls, fmt.Sprint("http://", host, "/", i))
	}
	return urls
}

// The tests of time run on the fake clock of package synctest.

func TestFewConnectionsToAHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		now, most := map[string]int{}, map[string]int{}
		count := func(host string, step int) {
			mu.Lock()
			defer mu.Unlock()
			now[host] += step
			most[host] = max(most[host], now[host])
		}
		w := newWeb(t, map[string]http.HandlerFunc{"*": func(_ http.ResponseWriter, r *http.Request) {
			count(r.Host, 1)
			time.Sleep(time.Second)
			count(r.Host, -1)
		}})
		start := time.Now()
		w.record(t.Context(), t, Options{}, slices.Concat(numbered("a.test", 40), numbered("b.test", 40))...)
		Equal(t, "most requests at a time", most, map[string]int{"a.test": 4, "b.test": 4})
		Equal(t, "connections", len(w.connected), 8)
		Equal(t, "time, with the hosts side by side", time.Since(start), 10*time.Second)
	})
}

func TestDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWeb(t, map[string]http.HandlerFunc{
			"a.test/0": moved("//b.test/"), "b.test/": moved("//a.test/back"), "*": html(""),
		})
		start := time.Now()
		w.record(t.Context(), t, Options{Delay: time.Second}, numbered("a.test", 1)...)
		Equal(t, "time of a return to an idle host", time.Since(start), time.Second)
		start = time.Now()
		w.record(t.Context(), t, Options{Delay: time.Second}, numbered("c.test", 5)...)
		Equal(t, "time of five URLs", time.Since(start), 4*time.Second)
	})
}

func TestBackOff(t *testing.T) {
	for _, tc := range []struct {
		name, retryAfter   string
		status             int
		outage             time.Duration
		least, most        time.Duration
		requests, failures int
	}{
		{name: "Retry-After", status: 429, retryAfter: "60", outage: time.Minute,
			least: time.Minute, most: time.Minute, requests: 3},
		{name: "a short outage", status: 503, outage: time.Second / 2,
			least: time.Second, most: 2 * time.Second, requests: 3},
		{name: "a long one", status: 503, outage: time.Hour,
			least: 30 * time.Second, most: 2 * time.Minute, requests: 10, failures: 2},
		{name: "Retry-After of a day", status: 429, retryAfter: "86400", outage: time.Hour, requests: 1, failures: 2},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				var otherHostAfter time.Duration
				w := newWeb(t, map[string]http.HandlerFunc{
					"b.test/": func(http.ResponseWriter, *http.Request) { otherHostAfter = time.Since(start) },
					"*": func(w http.ResponseWriter, r *http.Request) {
						if time.Since(start) < tc.outage {
							serve(tc.status, "", "Retry-After: "+tc.retryAfter)(w, r)
						}
					},
				})
				waits := 0
				o := Options{Connections: 1, OnWait: func(remote.Wait) { waits++ }}
				out := w.record(t.Context(), t, o, "http://a.test/1", "http://a.test/2", "http://b.test/")
				if took := time.Since(start); took < tc.least || took > tc.most {
					t.Errorf("it took %v, want %v to %v", took, tc.least, tc.most)
				}
				Equal(t, "requests to the busy host", len(w.asked())-1, tc.requests)
				Equal(t, "waits", waits, max(tc.requests-2, 0))
				Equal(t, "failures", len(out.failures), tc.failures)
				Equal(t, "wait of the other host", otherHostAfter, time.Duration(0))
			})
		})
	}
}

// drip sends a byte at each interval, until the client goes.
func drip(interval time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			_, _ = io.WriteString(w, "x")
			w.(http.Flusher).Flush()
			select {
			case <-r.Context().Done():
			case <-time.After(interval):
			}
		}
	}
}

func TestLimitsOfTime(t *testing.T) {
	for _, tc := range []struct {
		name, url string
		options   Options
		took      time.Duration
	}{
		{"silence", "http://a.test/silent", Options{}, time.Minute},
		{"Timeout", "http://a.test/slow", Options{Timeout: time.Hour}, time.Hour},
		{"an asset without end", "http://a.test/page", Options{Assets: true}, assetTimeout},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWeb(t, map[string]http.HandlerFunc{
					"a.test/silent": drip(time.Hour), "a.test/slow": drip(7 * time.Second),
					"a.test/page": html("<img src=slow>"),
				})
				start := time.Now()
				out := w.record(t.Context(), t, tc.options, tc.url)
				Equal(t, "time", time.Since(start), tc.took)
				Equal(t, "WARC-Truncated", out.responses[len(out.responses)-1].Header.Get(warc.HeaderTruncated), "time")
				if len(out.failures) != 1 || !errors.Is(out.failures[0], context.DeadlineExceeded) {
					t.Errorf("the failures are %q, want one timeout", out.messages())
				}
			})
		})
	}
}

func TestCancellingKeepsWhatCame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWeb(t, map[string]http.HandlerFunc{"a.test/0": html("whole"), "*": drip(time.Second)})
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second/2, cancel)
		out := w.record(ctx, t, Options{PerHost: 1}, numbered("a.test", 2*maxPending)...)
		Equal(t, "error", out.err, context.Canceled)
		Equal(t, "failures", out.messages(), []string(nil))
		Equal(t, "responses", len(out.responses), 2)
		Equal(t, "WARC-Truncated of the first", out.responses[0].Header.Get(warc.HeaderTruncated), "")
		Equal(t, "WARC-Truncated of the second", out.responses[1].Header.Get(warc.HeaderTruncated), "unspecified")
	})
}

// A disk takes a number of writes.
type disk struct{ room atomic.Int64 }

var errFull = errors.New("full")

func (d *disk) Write(p []byte) (int, error) {
	if d.room.Add(-1) < 0 {
		return 0, errFull
	}
	return len(p), nil
}

func TestFailureToWriteEndsTheRecording(t *testing.T) {
	w := newWeb(t, map[string]http.HandlerFunc{"*": html("page")})
	d := new(disk)
	d.room.Store(3) // the warcinfo and one exchange
	writer := Must(crawl.NewWriter(warc.NewWriter(d)))
	o := Options{Connections: 1, Proxy: http.ProxyURL(nil)}
	result, err := o.record(t.Context(), writer, network{dial: w.dial}, numbered("a.test", 100))
	if _, ok := errors.AsType[*crawl.WriteError](err); !ok || !errors.Is(err, errFull) {
		t.Errorf("the error is %v, want a WriteError", err)
	}
	Equal(t, "responses", result.Responses, 1)
	Equal(t, "requests", len(w.asked()), 2)
}

func TestMoreHostsThanThereIsRoomFor(t *testing.T) {
	var urls []string
	for i := range 2 * maxPending {
		urls = append(urls, fmt.Sprint("http://nowhere", i, "/"))
	}
	out := newWeb(t, nil).record(t.Context(), t, Options{}, urls...)
	Equal(t, "failures", out.result.Failures, len(urls))
}

func TestMalformedURLDoesNotShowItsPassword(t *testing.T) {
	for _, text := range []string{"http://me:sec/ret@a/", "http://me:sec#ret@a/", "//me:sec?ret@a/", "me:sec@a"} {
		t.Run(text, func(t *testing.T) {
			_, err := parseGiven(text)
			if shown := fmt.Sprint(withoutUserText(text), err); err == nil || strings.Contains(shown, "sec") {
				t.Errorf("the failure is %q, want one without the password", shown)
			}
		})
	}
}
