package crawl_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/crawl"
	. "github.com/go-filesystems/warc/internal/warctest"
)

// fromResponse sends req, and records it after the fact.
func fromResponse(t *testing.T, req *http.Request, maxBody int64) (request, response *crawl.Record) {
	t.Helper()
	r := Must(http.DefaultClient.Do(req)) //nolint:bodyclose // FromResponse closes it
	request, response, err := crawl.FromResponse(r, maxBody)
	Equal(t, "error of FromResponse", err, nil)
	return request, response
}

func TestFromResponse(t *testing.T) {
	for _, tc := range []struct{ name, path, reply, block, body, truncated string }{
		{
			name: "gzip in chunks",
			reply: statusOK + "Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n" +
				chunk(Gzip("hi")) + chunk(""),
			block: "Content-Length: 2\r\nX-Crawler-Content-Encoding: gzip\r\nX-Crawler-Transfer-Encoding: chunked\r\n",
			body:  "hi",
		},
		{
			name: "over the limit", reply: sized(statusOK, "0123456789"),
			block: "Content-Length: 8\r\nX-Crawler-Content-Length: 10\r\n", body: "01234567", truncated: "length",
		},
		{
			name: "cut", path: "close", reply: statusOK + "Content-Length: 10\r\n\r\n012",
			block: "Content-Length: 3\r\nX-Crawler-Content-Length: 10\r\n", body: "012", truncated: "disconnect",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			target := newRawServer(t, nil, map[string]string{"/" + tc.path: tc.reply}).url + "/" + tc.path
			url := strings.Replace(target, "//", "//me:secret@", 1) + "#secret"
			sent := Must(http.NewRequest(http.MethodPost, url, strings.NewReader("q=1")))
			sent.Header.Set("Cookie", "secret")
			sent.Header.Set("Authorization", "secret")
			req, resp := fromResponse(t, sent, 8)

			Equal(t, "block", string(resp.Block), statusOK+tc.block+"\r\n"+tc.body)
			Equal(t, "WARC-Truncated", resp.Header.Get(warc.HeaderTruncated), tc.truncated)
			Equal(t, "payload digest", resp.PayloadDigest(), Digest(tc.body))
			Equal(t, "target", resp.TargetURI(), target)
			Equal(t, "link", resp.Header.Get(warc.HeaderConcurrentTo), req.RecordID())
			Equal(t, "the request has its body", strings.HasSuffix(string(req.Block), "\r\n\r\nq=1"), true)
			Equal(t, "the request has a secret", strings.Contains(string(req.Block), "secret"), false)
		})
	}
}

func TestFromResponseMarksWhatIsGone(t *testing.T) {
	server := newRawServer(t, nil, map[string]string{
		"/":        sized(statusOK+"Content-Encoding: gzip\r\n", "this is no gzip at all"),
		"/stalled": statusOK + "Content-Length: 9\r\n\r\n",
	})
	streamed := Must(http.NewRequest(http.MethodPost, server.url, io.MultiReader(strings.NewReader("q=1"))))
	streamed.Header["cookie"] = []string{"secret"}
	req, resp := fromResponse(t, streamed, 0)
	Equal(t, "streamed request", req.Header.Get(warc.HeaderTruncated), "unspecified")
	Equal(t, "it has the cookie", strings.Contains(string(req.Block), "secret"), false)
	Equal(t, "false gzip", resp.Header.Get(warc.HeaderTruncated), "unspecified")

	ctx, cancel := context.WithCancel(t.Context())
	stalled := Must(http.NewRequestWithContext(ctx, http.MethodGet, server.url+"/stalled", nil))
	r := Must(http.DefaultClient.Do(stalled)) //nolint:bodyclose // FromResponse closes it
	cancel()
	_, resp, err := crawl.FromResponse(r, 0)
	Equal(t, "error", err, nil)
	Equal(t, "cancelled", resp.Header.Get(warc.HeaderTruncated), "unspecified")
}

func TestRevisitNeedsAWholePayload(t *testing.T) {
	server := newRawServer(t, nil, map[string]string{
		"/empty": sized(statusOK, ""), "/a": sized(statusOK, "same"), "/longer": sized(statusOK, "same start"),
	})
	for _, tc := range []struct{ name, first, second, want string }{
		{"whole", "/a", "/a", warc.TypeRevisit},
		{"empty", "/empty", "/empty", warc.TypeResponse},
		{"truncated", "/a", "/longer", warc.TypeResponse},
		{"truncated original", "/longer", "/a", warc.TypeResponse},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, first := fromResponse(t, Must(http.NewRequest(http.MethodGet, server.url+tc.first, nil)), 4)
			_, second := fromResponse(t, Must(http.NewRequest(http.MethodGet, server.url+tc.second, nil)), 4)
			Equal(t, "type", Must(crawl.Revisit(second, first.Header)).Type(), tc.want)
		})
	}
}
