package fetch

import (
	"crypto/sha256"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"sync"
	"sync/atomic"

	"golang.org/x/net/publicsuffix"
)

// A task is one request to make.
type task struct {
	url  *url.URL
	page *page

	from     *url.URL // the document or redirect that led here, if any
	document *url.URL // that loads it, if it is an asset

	isDocument bool // it is shown as a page or a frame
	publicOnly bool // a server on a public address had a say in url

	depth     int // 0 for a URL that was given, 1 for its assets, and so on
	redirects int
	attempts  int // so far
}

func (t *task) isAsset() bool { return t.depth > 0 }

func (t *task) error(err error) *Error {
	e := &Error{URL: withoutUser(t.url), Err: err}
	if t.from != nil {
		e.From = withoutUser(t.from)
	}
	return e
}

// A page is what the tasks that stem from one given URL share.
type page struct {
	cookies http.CookieJar // some sites redirect until they get their cookie back
	assets  atomic.Int64
}

func newPage() *page {
	jar, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it cannot fail
	return &page{cookies: jar}
}

// seenURLs holds the URLs that have had a task, by their hashes.
type seenURLs struct {
	mu         sync.Mutex
	publicOnly map[[16]byte]bool
}

func hashOf(u *url.URL) [16]byte {
	sum := sha256.Sum256([]byte(u.String()))
	return [16]byte(sum[:16])
}

// add reports whether u needs a task. One that was limited to public
// addresses may have been refused, so it does not stand in for one that is not.
func (s *seenURLs) add(u *url.URL, publicOnly bool) bool {
	key := hashOf(u)
	s.mu.Lock()
	defer s.mu.Unlock()
	if wasPublicOnly, seen := s.publicOnly[key]; seen && (publicOnly || !wasPublicOnly) {
		return false
	}
	if s.publicOnly == nil {
		s.publicOnly = map[[16]byte]bool{}
	}
	s.publicOnly[key] = publicOnly
	return true
}
