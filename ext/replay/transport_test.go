package replay

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-filesystems/warc/capture"
	. "github.com/go-filesystems/warc/internal/warctest"
)

func TestTransport(t *testing.T) {
	const page = `<a href="/x">`
	records := append(posted("http://a.example/", "text/plain", "ping", "text/plain", "pong"),
		answer("http://a.example/", "200 OK|Content-Type: text/html|Content-Encoding: gzip|Set-Cookie: a=b",
			Gzip(page), in(2010)),
		Response("http://a.example/", "text/html", "later", in(2020)),
		answer("http://a.example/old", "301 Moved|Location: /", ""),
		answer("http://a.example/gone", "404 Not Found", "gone"),
		Response("http://a.example/cut", "text/plain", "half", "WARC-Truncated: time"))
	archive := handlerFor(t, records...).Archive
	for _, test := range []struct {
		name, method, path, send string
		at                       time.Time
		status                   int
		body, cookie             string
		err                      error
	}{
		{name: "latest", path: "/#top", status: 200, body: "later"},
		{name: "redirect", path: "/old", at: time.Date(2011, 1, 1, 0, 0, 0, 0, time.UTC),
			status: 200, body: page, cookie: "a=b"},
		{name: "HEAD", method: "HEAD", path: "/", status: 200},
		{name: "POST", method: "POST", path: "/", send: "ping", status: 200, body: "pong"},
		{name: "archived 404", path: "/gone", status: 404, body: "gone"},
		{name: "incomplete", path: "/cut", status: 200, body: "half", err: capture.ErrIncomplete},
		{name: "missing", path: "/none", err: capture.ErrNotFound},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := Must(http.NewRequest(test.method, "http://a.example"+test.path, strings.NewReader(test.send)))
			r.Header.Set("Content-Type", "text/plain")
			client := &http.Client{Transport: &Transport{Archive: archive, At: test.at}}
			response, err := client.Do(r)
			if err == nil {
				var body []byte
				body, err = io.ReadAll(response.Body)
				Must(0, response.Body.Close())
				Equal(t, "status", response.StatusCode, test.status)
				Equal(t, "body", string(body), test.body)
				Equal(t, "Set-Cookie", response.Header.Get("Set-Cookie"), test.cookie)
				Equal(t, "Content-Encoding", response.Header.Get("Content-Encoding"), "")
			}
			if !errors.Is(err, test.err) {
				t.Errorf("error %v, want %v", err, test.err)
			}
		})
	}
}
