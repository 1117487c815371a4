package replay

import (
	"crypto/rand"
	"net/http"
	"strings"
	"sync"
)

// A Handler serves an archive. It must be at the root of its host.
//
//	/                          the start page
//	/web/TIMESTAMP/URL         the closest capture, with its links rewritten; in a browser, under a banner
//	/web/TIMESTAMPid_/URL      its payload as it is, with Range
//	/web/*/URL                 the captures of a URL
//	/web/URL                   the TimeGate
//	/web/timemap/link/URL      the TimeMap
//	/web/cdx                   the CDX API
//
// Nothing that an archived page does can reach the live web, the Handler's own pages, or the storage of another
// archived site.
type Handler struct {
	Archive *Archive
	// Name is the collection's, for the start page.
	Name string
	// Hosts are the names under which the server is known, besides localhost and its own address.
	// A request for any other is refused.
	Hosts []string
	// OnError, if set, is told of each record or index that cannot be read. Many goroutines may call it.
	OnError func(error)

	largePage sync.Mutex // held while one is in memory
}

// An exchange is one request, and its answer.
type exchange struct {
	*Handler
	w    http.ResponseWriter
	r    *http.Request
	host host
}

// ServeHTTP implements http.Handler.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	host, isHost := hostOf(r)
	x := exchange{Handler: h, w: w, r: r, host: host}
	m, origin, isSite := parseSite(host.name)
	switch {
	case isHost && isSite:
		x.serveSite(m, origin)
	case isHost && host.isOwn(r, h.Hosts):
		x.route()
	default:
		http.Error(w, "this server does not answer to that host name", http.StatusMisdirectedRequest)
	}
}

// target returns the path and query as the client wrote them. A ServeMux would clean the slashes of a URL in there.
func (x exchange) target() string {
	if strings.HasPrefix(x.r.RequestURI, "/") {
		return x.r.RequestURI
	}
	return x.r.URL.RequestURI()
}

func (x exchange) route() {
	path := x.r.URL.Path
	switch {
	case path == "/web/cdx":
		x.serveCDX()
	case path == "/web" || path == "/web/":
		x.redirect("/")
	case strings.HasPrefix(x.target(), "/web/"):
		x.routeWeb(strings.TrimPrefix(x.target(), "/web/"))
	case strings.HasPrefix(x.target(), frameRoot()):
		x.serveFrame(strings.TrimPrefix(x.target(), frameRoot()))
	case path == "/":
		x.serveStart()
	case path == "/hosts":
		x.serveHosts()
	case path == "/search":
		x.serveSearch(x.r.FormValue("q"), x.r.FormValue("from"))
	case path == "/banner":
		x.redirectToBanner(x.r.FormValue("address"))
	case path == "/static/style.css" || path == "/static/frame.js":
		x.serveAsset(strings.TrimPrefix(path, "/static/"))
	default:
		x.serveProblem(http.StatusNotFound, "No such page", "This address is not one of the archive's.")
	}
}

// routeWeb serves what is under /web/.
func (x exchange) routeWeb(rest string) {
	if url, ok := strings.CutPrefix(rest, "timemap/link/"); ok {
		x.serveTimeMap(mendURL(url))
		return
	}
	a, err := parseAddress(rest)
	switch {
	case err != nil:
		x.serveProblem(http.StatusBadRequest, "Not an address in the archive", err.Error())
	case a.modifier == "*":
		x.serveTimeline(a.url, a.moment)
	case a.moment == moment{}:
		x.serveTimeGate(a)
	case a.modifier == "" && x.isNavigation():
		x.serveBanner(get(a.url, a.moment))
	default:
		x.serveMemento(a)
	}
}

// destination returns what a browser wants the answer for. It says so only to loopback and over TLS.
func (x exchange) destination() string { return x.r.Header.Get("Sec-Fetch-Dest") }

// isNavigation reports whether a browser is going to show the answer as a page.
func (x exchange) isNavigation() bool {
	wantsPage := x.destination() == "document" || strings.Contains(x.r.Header.Get("Accept"), "application/xhtml+xml")
	return wantsPage && x.r.Method == http.MethodGet
}

// redirect is http.Redirect without the cleaning of the path.
func (x exchange) redirect(address string) {
	x.w.Header().Set("Location", address)
	x.w.WriteHeader(http.StatusFound)
}

// report passes an error on, unless it is no fault of the archive.
func (x exchange) report(err error) {
	if x.OnError != nil && !isMissing(err) && x.r.Context().Err() == nil {
		x.OnError(err)
	}
}

// abort breaks the connection after an error, so that the part of the answer that has gone is not taken for all of it.
func (x exchange) abort(err error) {
	x.report(err)
	panic(http.ErrAbortHandler)
}

// statusFor returns the status of an answer that failed.
func statusFor(err error) int {
	if isMissing(err) {
		return http.StatusNotFound
	}
	return http.StatusBadGateway
}

// frameRoot is where the addresses of frameSpace start. A page in a sandbox has the origin "null", as has any
// page of the live web that wishes to. It is this secret that keeps the archive from the latter.
var frameRoot = sync.OnceValue(func() string { return "/frame/" + rand.Text() + "/" })
