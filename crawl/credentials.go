package crawl

import (
	"bytes"
	"net/url"
	"strings"

	"github.com/go-filesystems/warc/internal/spool"
)

// targetURI returns the URL without its user, password and fragment.
func targetURI(u *url.URL) string {
	target := *u
	target.User, target.Fragment = nil, ""
	return target.String()
}

func isCredential(name string) bool {
	return strings.EqualFold(name, "Authorization") ||
		strings.EqualFold(name, "Proxy-Authorization") ||
		strings.EqualFold(name, "Cookie")
}

// requestHead returns the head of a request that net/http wrote, however long it is.
func requestHead(request *spool.Buffer) ([]byte, error) {
	const end = "\r\n\r\n"
	for size := int64(4 << 10); ; size *= 8 {
		start := make([]byte, min(size, request.Size()))
		if _, err := request.Reader().ReadAt(start, 0); err != nil {
			return nil, err
		}
		if i := bytes.Index(start, []byte(end)); i >= 0 {
			return start[:i+len(end)], nil
		}
		if size >= request.Size() {
			return start, nil
		}
	}
}

// withoutCredentials takes a head that net/http wrote, and so has a line for each field.
func withoutCredentials(head []byte) []byte {
	kept := make([]byte, 0, len(head))
	for line := range bytes.Lines(head) {
		if name, _, _ := bytes.Cut(line, []byte(":")); !isCredential(string(name)) {
			kept = append(kept, line...)
		}
	}
	return kept
}
