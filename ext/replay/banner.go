package replay

import (
	"context"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/internal/uri"
)

// A banner is our page around an archived one, which is in a frame. As the reader moves on in there, frame.js
// fetches the banner of each new address, and takes over its parts.
type banner struct {
	URL     string
	Capture *captureFacts // nil if there is none
	Notice  *notice       // if set, it is shown in place of the frame

	Frame    string // the address of the archived page
	Fallback string // another, for a browser that cannot reach that
	Sandbox  string
	Moment   string // what comes before a URL, in the address of its banner
}

// captureFacts is what a banner says of a capture.
type captureFacts struct {
	Date           time.Time
	Status         int // unless it is 200
	Incomplete     string
	Previous, Next *captureRow
	File           string
	Offset         int64
	Record, HTTP   warc.Header
}

func (x exchange) serveBanner(q question) {
	x.w.Header().Set("Vary", varyByNavigation)
	doc, err := x.Archive.find(x.r.Context(), q)
	if err != nil {
		x.serveEmptyBanner(q, err)
		return
	}
	defer doc.close()
	switch {
	case leadsNowhere(q, doc):
		x.serveEmptyBanner(q, q.notFound())
	case doc.location != "":
		x.redirect(pageAddress(q.moment, doc.location))
	case hasOtherBase(q, doc) || withScheme(q.url) != q.url && withScheme(doc.url) == doc.url:
		x.redirect(pageAddress(q.moment, doc.url))
	default:
		x.serveBannerOf(q, doc)
	}
}

func (x exchange) newBanner(q question) *banner {
	b := &banner{
		URL: q.url, Frame: frameSpace(q.moment, frameRoot()).address(q.url),
		Sandbox: sandbox, Moment: webSpace(q.moment, "").prefix,
	}
	if p := uri.Split(q.url); x.host.hasSites() && p.IsHTTP() && p.Authority != "" {
		b.Frame, b.Fallback = hostSpace(q.moment, x.host.port).address(q.url), b.Frame
		b.Sandbox += " allow-same-origin"
	}
	return b
}

func (x exchange) serveEmptyBanner(q question, err error) {
	b := x.newBanner(q)
	b.Notice = x.explain(q, err)
	x.render(statusFor(err), "banner", view{Title: b.Notice.Heading, Query: q.url, Body: b})
}

func (x exchange) serveBannerOf(q question, doc *document) {
	b := x.newBanner(q)
	b.URL = doc.url
	b.Capture = &captureFacts{
		Date: doc.date, Incomplete: doc.incomplete, File: doc.place.File.Base(), Offset: doc.place.Offset,
		Record: doc.record, HTTP: doc.header,
	}
	if doc.status != http.StatusOK {
		b.Capture.Status = doc.status
	}
	if err := x.Archive.findNeighbours(x.r.Context(), b.URL, b.Capture); err != nil {
		x.serveEmptyBanner(q, err)
		return
	}
	if isDownload(doc) {
		raw := webSpace(q.moment, rawModifier).address(q.url)
		b.Notice = &notice{Heading: "A file to download", URL: b.URL, Download: raw}
	}
	x.setMementoHeader(doc)
	x.render(http.StatusOK, "banner", view{Title: b.URL, Body: b})
}

// findNeighbours sets the captures before and after one. It passes over redirects, which would lead off the URL.
func (a *Archive) findNeighbours(ctx context.Context, url string, facts *captureFacts) error {
	return a.eachCapture(ctx, withKey(cdx.TargetKey(url)), func(e cdx.Entry) error {
		row := &captureRow{URL: e.URL, Date: e.Capture().Date}
		isRedirect := strings.HasPrefix(e.Status, "3") && e.MediaType != cdx.RevisitType
		switch {
		case isRedirect || e.Status == "206" || e.Method == http.MethodHead:
		case row.Date.Unix() < facts.Date.Unix():
			facts.Previous = row
		case row.Date.Unix() > facts.Date.Unix():
			facts.Next = row
			return errEnough
		}
		return nil
	})
}

// isDownload reports whether a browser would save a document rather than show it. In a sandbox, that goes for PDF too.
func isDownload(doc *document) bool {
	disposition, _, _ := mime.ParseMediaType(doc.header.Get("Content-Disposition"))
	kind, subtype, _ := strings.Cut(strings.ToLower(doc.mediaType), "/")
	endsWith := func(suffix string) bool { return strings.HasSuffix(subtype, suffix) }
	isText := endsWith("json") || endsWith("xml") || endsWith("script")
	return disposition == "attachment" || kind == "application" && !isText || kind == "font" || subtype == "csv"
}
