package replay

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/go-filesystems/warc/internal/uri"
)

// An archived page is a stranger's program, and no rewriting can find every URL that it might make. So the browser is
// told to hold it in, by rules that the page cannot change:
//
//   - It runs on an origin that is not the server's: its site's own, or none at all.
//   - Content-Security-Policy lets it load and submit only within its space. Connection-Allowlist says the same of
//     what that policy does not cover, such as WebRTC and early connections.
//   - It is sandboxed in a frame, so it can neither open a window nor replace the top one. It can still navigate its
//     own frame, and there the policy of our page around it applies.
//   - Wherever it could be outside that frame, it runs no script.

// A host is a Host header that has been found to be the server's own, or that of an archived site.
type host struct {
	scheme string
	name   string
	port   string // with its colon, or nothing
}

// hostOf returns the host that r is meant for. Its name has not been checked.
func hostOf(r *http.Request) (h host, ok bool) {
	name, port := uri.Parts{Authority: strings.ToLower(r.Host)}.HostPort()
	h = host{scheme: "http", name: name}
	if r.TLS != nil {
		h.scheme = "https"
	}
	if port != "" {
		h.port = ":" + port
	}
	return h, uri.IsDigits(port) && strings.EqualFold(h.name+h.port, r.Host)
}

// isOwn reports whether the host is this machine, or one of the names. Any other name may be one that a stranger has
// pointed here, to read the archive from a page of theirs.
func (h host) isOwn(r *http.Request, names []string) bool {
	isNamed := func(name string) bool { return strings.EqualFold(name, h.name) }
	if h.name == "localhost" || slices.ContainsFunc(names, isNamed) {
		return true
	}
	address, err := netip.ParseAddr(strings.Trim(h.name, "[]"))
	if err != nil {
		return false
	}
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return address.IsLoopback() || address.IsUnspecified() || ok && local.AddrPort().Addr().Unmap() == address
}

func (h host) origin() string { return h.scheme + "://" + h.name + h.port }

// hasSites reports whether a browser that reaches the server by this host will reach it by names under localhost too.
func (h host) hasSites() bool {
	return h.scheme == "http" && (h.name == "localhost" || h.name == "127.0.0.1")
}

// sites is the source expression for the origins of all archived sites.
func (h host) sites() string { return "http://*" + siteSuffix + h.port }

// under returns the source expression for the paths under root. Such an expression cannot name an IPv6 address.
func (h host) under(root string) string {
	if strings.HasPrefix(h.name, "[") {
		return "'self'"
	}
	return h.origin() + root
}

const sandbox = "allow-scripts allow-forms allow-downloads allow-pointer-lock"

// confine lets a page do what it likes among the addresses that sources names.
func confine(header http.Header, sources, more string) {
	header["Content-Security-Policy"] = []string{
		"default-src " + sources + " data: blob: 'unsafe-inline' 'unsafe-eval'; form-action " + sources + "; " + more,
	}
}

// allowConnections sets the Connection-Allowlist. Redirects are safe: this server makes them, and rewrites them.
func allowConnections(header http.Header, item string) {
	header["Connection-Allowlist"] = []string{"(" + item + ");redirects=allow"}
	header["X-Dns-Prefetch-Control"] = []string{"off"}
}

// setSitePolicy guards an answer on the origin of an archived site.
func (h host) setSitePolicy(header http.Header) {
	ancestors := h.sites() + " http://localhost" + h.port + " http://127.0.0.1" + h.port
	confine(header, h.sites(), "frame-ancestors "+ancestors+"; sandbox allow-same-origin "+sandbox)
	allowConnections(header, `"`+h.sites()+`"`)
}

// setFramePolicy guards an answer under root, on the server's own origin. The sandbox takes that origin away.
func (h host) setFramePolicy(header http.Header, root string) {
	confine(header, h.under(root), "sandbox "+sandbox)
	allowConnections(header, "response-origin")
}

// setStillPolicy guards an answer that may be shown outside the frame. It runs no script, and loads nothing but
// styles, pictures and films from the addresses that sources names.
func setStillPolicy(header http.Header, sources string) {
	header["Content-Security-Policy"] = []string{
		"sandbox; script-src 'none'; form-action 'none'; default-src " + sources + " data: 'unsafe-inline'",
	}
	allowConnections(header, "response-origin")
}

// allowPlayer loosens the policy of a still that is a film or a sound: without an origin, the browser's own player
// cannot load it. No script runs even so.
func allowPlayer(header http.Header, mediaType string) {
	if strings.HasPrefix(mediaType, "video/") || strings.HasPrefix(mediaType, "audio/") {
		policy := header.Get("Content-Security-Policy")
		header.Set("Content-Security-Policy", strings.Replace(policy, "sandbox;", "sandbox allow-same-origin;", 1))
	}
}

// setOwnPolicy guards one of the server's own pages, and keeps its frame among the archived pages.
func (h host) setOwnPolicy(header http.Header, root string) {
	header.Set("Content-Security-Policy", "default-src 'none'; img-src data:; form-action 'self'; base-uri 'none'; "+
		"style-src "+h.under("/static/")+"; script-src "+h.under("/static/")+"; connect-src 'self' "+h.sites()+"; "+
		"frame-src "+h.sites()+" "+h.under(root)+"; frame-ancestors 'none'")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
}

// share lets the archived page at origin read an answer.
func share(header http.Header, origin string) {
	header["Access-Control-Allow-Origin"] = []string{origin}
	header["Access-Control-Allow-Credentials"] = []string{"true"}
}

// isPreflight reports whether a browser asks for leave to make a request to another origin.
func isPreflight(r *http.Request) bool {
	return r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != ""
}

// allowRequest answers a preflight. It counts only together with share.
func allowRequest(header http.Header, r *http.Request) {
	header.Set("Access-Control-Allow-Methods", r.Header.Get("Access-Control-Request-Method"))
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
}

// isSiteOrigin reports whether an Origin header names an archived site on this server.
func (h host) isSiteOrigin(origin string) bool {
	name, isHTTP := strings.CutPrefix(origin, "http://")
	name, isHere := strings.CutSuffix(name, h.port)
	_, _, isSite := parseSite(name)
	return isHTTP && isHere && isSite
}
