package replay

import (
	"fmt"
	"io"
	"net/http"

	"github.com/go-filesystems/warc/ext/cdx"
)

// This file has the three resources of RFC 7089: the memento, the TimeGate and the TimeMap.

const linkFormat = "application/link-format"

var (
	timeGates = space{prefix: "/web/"}
	timeMaps  = space{prefix: "/web/timemap/link/"}
)

// serveMemento gives a capture with no banner: to a program, or to a browser as a still.
func (x exchange) serveMemento(a address) {
	s := webSpace(a.moment, a.modifier)
	setStillPolicy(x.w.Header(), x.host.under(s.prefix))
	if a.modifier == "" {
		x.w.Header()["Vary"] = []string{varyByNavigation}
	}
	if err := x.replay(s, a.url); err != nil {
		x.serveFailure(get(a.url, a.moment), err)
	}
}

const varyByNavigation = "Accept, Sec-Fetch-Dest"

func (x exchange) setMementoHeader(doc *document) {
	url := escapeURL(doc.url)
	header := x.w.Header()
	header["Memento-Datetime"] = []string{doc.date.Format(http.TimeFormat)}
	if len(url) <= maxHeader/4 {
		header["Link"] = []string{x.linksOf(url)}
	}
}

// linksOf returns the links to a URL, which has been escaped, and to its TimeGate and TimeMap.
func (x exchange) linksOf(url string) string {
	origin := x.host.origin()
	return "<" + url + `>; rel="original", <` + origin + timeGates.prefix + url + `>; rel="timegate", <` +
		origin + timeMaps.prefix + url + `>; rel="timemap"; type="` + linkFormat + `"`
}

// serveTimeGate redirects to the capture that is closest to Accept-Datetime, or to the latest.
func (x exchange) serveTimeGate(a address) {
	header := x.w.Header()
	header.Set("Vary", "accept-datetime")
	at := latest
	if value := x.r.Header.Get("Accept-Datetime"); value != "" {
		date, err := http.ParseTime(value)
		if err != nil {
			http.Error(x.w, "Accept-Datetime is not a date such as "+http.TimeFormat, http.StatusBadRequest)
			return
		}
		at = momentOf(date)
	}
	q := get(a.url, at)
	doc, err := x.Archive.find(x.r.Context(), q)
	if err != nil {
		x.serveFailure(q, err)
		return
	}
	defer doc.close()
	header.Set("Link", x.linksOf(escapeURL(withScheme(a.url))))
	x.redirect(webSpace(momentOf(doc.date), a.modifier).address(doc.url))
}

func (x exchange) serveTimeMap(url string) {
	url = withScheme(url)
	origin := x.host.origin()
	var previous cdx.Entry
	x.stream(linkFormat, func(w io.Writer) error {
		_, _ = fmt.Fprintf(w, "<%s>; rel=\"self\"; type=%q,\n<%s>; rel=\"timegate\",\n<%s>; rel=\"original\"",
			origin+timeMaps.address(url), linkFormat, origin+timeGates.address(url), escapeURL(url))
		err := x.Archive.eachCapture(x.r.Context(), withKey(cdx.Key(url)), func(e cdx.Entry) error {
			if e.Timestamp == previous.Timestamp && e.URL == previous.URL {
				return nil // Both have one address.
			}
			previous = e
			_, err := io.WriteString(w, ",\n"+mementoLink(origin, e))
			return err
		})
		if err != nil {
			return err
		}
		if previous.Key == "" {
			return get(url, latest).notFound()
		}
		_, err = io.WriteString(w, "\n")
		return err
	})
}

func mementoLink(origin string, e cdx.Entry) string {
	date := e.Capture().Date.UTC()
	address := origin + pageAddress(momentOf(date), e.URL)
	return "<" + address + `>; rel="memento"; datetime="` + date.Format(http.TimeFormat) + `"`
}

// stream sends what write produces. A failure is the answer, unless a part has been sent.
func (x exchange) stream(contentType string, write func(io.Writer) error) {
	x.w.Header().Set("Content-Type", contentType)
	x.w.Header().Set("X-Content-Type-Options", "nosniff")
	client := &watchedWriter{w: x.w}
	out := newWriter(client)
	defer releaseWriter(out)
	err := write(out)
	switch {
	case err == nil:
		_ = out.Flush() // An error means that the client has gone.
	case client.failed:
	case client.used:
		x.abort(err)
	case err == errTooManyToSort:
		http.Error(x.w, err.Error(), http.StatusBadRequest)
	default:
		x.report(err)
		http.Error(x.w, err.Error(), statusFor(err))
	}
}

type watchedWriter struct {
	w            io.Writer
	used, failed bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	n, err := w.w.Write(p)
	w.used, w.failed = true, err != nil
	return n, err
}
