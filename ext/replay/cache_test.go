package replay

import (
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"

	. "github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

func TestCacheStaysWithinItsSize(t *testing.T) {
	var c cache
	payload := make([]byte, 16<<10-1)
	for offset := range int64(2 * cacheSize / len(payload)) {
		c.offer(&document{place: source.Place{Offset: offset}, bytes: payload})
	}
	held := len(c.documents) * len(payload)
	if held > cacheSize || held < cacheSize/2 {
		t.Errorf("the cache holds %d bytes, want nearly %d", held, cacheSize)
	}
}

// The sizes put the end of an answer on either side of each of net/http's buffers.
func TestAnswersAreWholeFromTheCacheAndOverAConnection(t *testing.T) {
	var records, bodies []string
	for size := 0; size < 10_000; size += 97 {
		body := strings.Repeat(string(rune('a'+len(bodies)%26)), size)
		records = append(records, Response("http://a.example/"+strconv.Itoa(len(bodies)), "text/css", body))
		bodies = append(bodies, body)
	}
	h := handlerFor(t, records...)
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = h.Serve(t.Context(), listener) }()

	var clients sync.WaitGroup
	for _, modifier := range list("id_", "", "id_", "") {
		clients.Go(func() {
			base := "http://" + listener.Addr().String() + "/web/2030" + modifier + "/http://a.example/"
			for i, want := range bodies {
				_, got, err := download(base + strconv.Itoa(i))
				if err != nil || got != want {
					t.Errorf("page %d: %d bytes %.5q, %v; want %d bytes %.5q", i, len(got), got, err, len(want), want)
				}
			}
		})
	}
	clients.Wait()
	Equal(t, "documents in the cache", len(h.Archive.cache.documents), len(bodies))
}
