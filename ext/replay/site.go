package replay

import (
	"fmt"
	"html"
	"net/http"
	"strings"

	"github.com/go-filesystems/warc/internal/uri"
)

// The answers in this file go to the frame under the banner, and to whatever the page in there asks for.

// serveSite answers on the origin of an archived site.
func (x exchange) serveSite(m moment, origin string) {
	header, url := x.w.Header(), origin+x.target()
	switch x.destination() {
	case "document": // A link was opened in a new tab.
		x.redirect("http://localhost" + x.host.port + pageAddress(m, url))
		return
	case "":
		setStillPolicy(header, x.host.sites())
	default:
		x.host.setSitePolicy(header)
	}
	if from := x.r.Header.Get("Origin"); x.host.isSiteOrigin(from) || x.isRedirectedFromSite() {
		share(header, from)
	}
	if x.target() == siteShim {
		x.serveAsset("shim.js")
		return
	}
	x.serveInFrame(hostSpace(m, x.host.port), url)
}

// isRedirectedFromSite reports whether an archived site made the request, and a redirect has hidden its origin.
func (x exchange) isRedirectedFromSite() bool {
	referrer := uri.Split(x.r.Referer())
	return x.r.Header.Get("Origin") == "null" && x.host.isSiteOrigin(referrer.Scheme+"://"+referrer.Authority)
}

// serveFrame answers what is under frameRoot.
func (x exchange) serveFrame(rest string) {
	header := x.w.Header()
	x.host.setFramePolicy(header, frameRoot())
	if rest == "shim.js" {
		x.serveAsset(rest)
		return
	}
	a, err := parseAddress(rest)
	if err != nil || a.moment == (moment{}) {
		http.NotFound(x.w, x.r)
		return
	}
	if x.destination() == "document" {
		x.redirect(pageAddress(a.moment, a.url))
		return
	}
	share(header, "null")
	x.serveInFrame(frameSpace(a.moment, frameRoot()), a.url)
}

func (x exchange) serveInFrame(s space, url string) {
	if isPreflight(x.r) {
		allowRequest(x.w.Header(), x.r)
		return
	}
	if x.r.Header.Get("Service-Worker") != "" {
		// It would answer in the server's place from then on, and without the server's policy.
		http.Error(x.w, "an archived page cannot have a service worker", http.StatusForbidden)
		return
	}
	if err := x.replay(s, url); err != nil {
		x.serveGap(url, err)
	}
}

// gapPage takes the place of what cannot be shown. Directly under the banner, it asks that to explain.
const gapPage = `<!doctype html><meta charset="utf-8"><meta name="color-scheme" content="light dark">
<script>parent === top && top.postMessage({address: location.href, event: "failed"}, "*")</script>
<p style="font: 13px system-ui, sans-serif; color: gray; overflow-wrap: anywhere">%s`

func (x exchange) serveGap(url string, err error) {
	x.report(err)
	text := "Not in this archive: " + url
	if !isMissing(err) {
		text = err.Error()
	}
	header := x.w.Header()
	header.Set("Server-Timing", "missing") // The shim looks for this.
	header.Set("Timing-Allow-Origin", "*")
	if !strings.Contains(x.r.Header.Get("Accept"), "text/html") {
		// Of most other types, a browser hides even the timing of an image or a script from another origin.
		header.Set("Content-Type", "text/css")
		x.w.WriteHeader(statusFor(err))
		return
	}
	header.Set("Content-Type", "text/html; charset=utf-8")
	x.w.WriteHeader(statusFor(err))
	_, _ = fmt.Fprintf(x.w, gapPage, html.EscapeString(text))
}

// redirectToBanner leads from an address in the frame to the page whose banner describes it.
func (x exchange) redirectToBanner(inFrame string) {
	p := uri.Split(inFrame)
	target := p.Path
	if p.HasQuery {
		target += "?" + p.Query
	}
	name, _ := p.HostPort()
	if m, origin, isSite := parseSite(name); isSite {
		x.redirect(pageAddress(m, origin+target))
		return
	}
	rest, isFrame := strings.CutPrefix(target, frameRoot())
	a, err := parseAddress(rest)
	if !isFrame || err != nil {
		http.NotFound(x.w, x.r)
		return
	}
	x.redirect(pageAddress(a.moment, a.url))
}
