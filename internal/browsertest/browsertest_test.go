package browsertest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestReachesOnlyTheGivenNames(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<title>here</title>")
	}))
	defer server.Close()
	b := New(t, "given.localhost")
	b.Open(server.URL)
	b.Top().Await(t, "document.title", "here")
	for name, want := range map[string]string{"given.localhost": "reached", "other.localhost": "failed"} {
		url := strings.Replace(server.URL, "127.0.0.1", name, 1)
		got := b.Top().Run(t, `fetch("`+url+`", {mode: "no-cors"}).then(() => "reached", () => "failed")`)
		if got != want {
			t.Errorf("a request to %s %s, want that it %s", name, got, want)
		}
	}
}
