package remote_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/remote"
)

// These tests run on the fake clock of synctest, with no network.

// An outage is a Transport that fails for a time, and then serves a file.
type outage struct {
	until      time.Time
	status     int
	retryAfter string
	err        error
}

func (o *outage) RoundTrip(*http.Request) (*http.Response, error) {
	resp := &http.Response{StatusCode: http.StatusOK, ContentLength: 4, Body: io.NopCloser(strings.NewReader("file"))}
	if !time.Now().Before(o.until) {
		return resp, nil
	}
	if o.err != nil {
		return nil, o.err
	}
	resp.StatusCode, resp.Header = o.status, http.Header{"Retry-After": {o.retryAfter}}
	return resp, nil
}

func TestWaiting(t *testing.T) {
	const s, m = time.Second, time.Minute
	refused := &net.OpError{Op: "dial", Err: errors.New("connection refused")}
	for _, tc := range []struct {
		name        string
		outage      outage
		lasts       time.Duration
		servedFirst string // a URL
		attempts    int
		succeeds    bool
		least, most time.Duration
	}{
		{name: "503 for minutes", outage: outage{status: 503}, lasts: 4 * m, succeeds: true, least: 4 * m, most: 5 * m},
		{name: "429 for minutes", outage: outage{status: 429}, lasts: 3 * m, succeeds: true, least: 3 * m, most: 4 * m},
		{name: "503 for good", outage: outage{status: 503}, lasts: 99 * m, least: 4 * m, most: 7 * m},
		{name: "403 from a host that served", outage: outage{status: 403}, lasts: 3 * m,
			servedFirst: "http://a.test/other", succeeds: true, least: 3 * m, most: 4 * m},
		{name: "a first 403", outage: outage{status: 403}, lasts: s, servedFirst: "http://b.test/other"},
		{name: "404", outage: outage{status: 404}, lasts: s, servedFirst: "http://a.test/other"},
		{name: "500", outage: outage{status: 500}, lasts: m, least: 15 * s, most: 23 * s},
		{name: "refused", outage: outage{err: refused}, lasts: m, least: 3 * s, most: 5 * s},
		{name: "refused by a signer", outage: outage{err: fs.ErrPermission}, lasts: s},
		{name: "Retry-After", outage: outage{status: 503, retryAfter: "90"}, lasts: s,
			succeeds: true, least: 90 * s, most: 90 * s},
		{name: "Retry-After of a day", outage: outage{status: 503, retryAfter: "86400"}, lasts: s},
		{name: "no retries", outage: outage{status: 503}, lasts: s, attempts: 1},
		{name: "many retries for a restart", outage: outage{err: refused}, lasts: 40 * m, attempts: 100,
			servedFirst: "http://a.test/other", succeeds: true, least: 40 * m, most: 41 * m},
		{name: "many retries for a wrong address", outage: outage{err: refused}, lasts: m, attempts: 100,
			least: 3 * s, most: 5 * s},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var announced time.Duration
				client := &http.Client{Transport: &tc.outage}
				opts := remote.Options{Client: client, Attempts: tc.attempts, Hosts: new(remote.Hosts)}
				opts.OnWait = func(w remote.Wait) {
					announced += w.Delay
					if w.Delay < time.Second || strings.Contains(w.String(), "secret") {
						t.Errorf("got %q, want at least a second and no query", w)
					}
				}
				if tc.servedFirst != "" {
					Must(opts.Open(t.Context(), tc.servedFirst).Size())
				}
				start := time.Now()
				tc.outage.until = start.Add(tc.lasts)
				_, err := opts.Open(t.Context(), "http://a.test/file?secret").Size()
				took := time.Since(start)
				if (err == nil) != tc.succeeds || took < tc.least || took > tc.most {
					t.Errorf("got %v after %v; want success %v after %v to %v",
						err, took, tc.succeeds, tc.least, tc.most)
				}
				Equal(t, "time announced", announced, took)
			})
		})
	}
}

func TestCancellingEndsAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		client := &http.Client{Transport: &outage{until: start.Add(time.Hour), status: 503}}
		_, err := remote.Options{Client: client}.Open(ctx, "http://a.test/").Size()
		if took := time.Since(start); !errors.Is(err, context.DeadlineExceeded) || took != time.Minute {
			t.Errorf("got %v after %v, want the deadline after a minute", err, took)
		}
	})
}
