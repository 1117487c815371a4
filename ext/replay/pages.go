package replay

import (
	"bytes"
	"embed"
	"errors"
	"html/template"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-filesystems/warc/capture"
)

//go:embed web
var assets embed.FS

// templates escape all that they are given, so text from the archive stays text.
var templates = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{
		"day":      func(t time.Time) string { return t.UTC().Format("2 Jan 2006") },
		"clock":    func(t time.Time) string { return t.UTC().Format("15:04:05") },
		"iso":      func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"count":    count,
		"text":     displayText,
		"page":     func(t time.Time, url string) string { return pageAddress(momentOf(t), url) },
		"raw":      func(t time.Time, url string) string { return webSpace(momentOf(t), rawModifier).address(url) },
		"timeline": func(url string) string { return timelineAddress(moment{}, url) },
	}
	return template.Must(template.New("").Funcs(functions).ParseFS(assets, "web/*.html"))
})

// count gives a number of things, such as "1,200 captures".
func count(n int, noun string) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	if n != 1 {
		noun += "s"
	}
	return digits + " " + noun
}

// displayText makes text from the archive valid, and of a length that a page can hold.
func displayText(s string) string {
	const maxText = 1000
	if len(s) > maxText {
		s = strings.ToValidUTF8(s[:maxText], "") + "…"
	}
	return strings.ToValidUTF8(s, "\ufffd")
}

// A view is what a template is given.
type view struct {
	Name  string // of the collection
	Title string
	Query string // for the search box
	Body  any
}

// render answers with one of the server's own pages.
func (x exchange) render(status int, name string, v view) {
	v.Name = x.Name
	if v.Name == "" {
		v.Name = "Web archive"
	}
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, name, v); err != nil {
		x.abort(err)
	}
	x.host.setOwnPolicy(x.w.Header(), frameRoot())
	x.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	x.w.WriteHeader(status)
	_, _ = page.WriteTo(x.w) // An error means that the client has gone.
}

func (x exchange) serveAsset(name string) {
	contentType := "text/javascript; charset=utf-8"
	if strings.HasSuffix(name, ".css") {
		contentType = "text/css; charset=utf-8"
	}
	content, _ := assets.ReadFile("web/" + name) // The callers name only files that are there.
	x.w.Header().Set("Content-Type", contentType)
	_, _ = x.w.Write(content)
}

// A notice says why there is no archived page to see.
type notice struct {
	Heading, Text string
	URL           string
	HasCaptures   bool
	Nearest       []*urlRow
	Download      string // the address of a file that browsers do not show
}

func (x exchange) serveProblem(status int, heading, text string) {
	x.render(status, "problem", view{Title: heading, Body: notice{Heading: heading, Text: text}})
}

func (x exchange) serveError(err error) {
	x.report(err)
	x.serveProblem(statusFor(err), "The archive cannot be read", err.Error())
}

// explain returns the notice for a question that got an error.
func (x exchange) explain(q question, err error) *notice {
	x.report(err)
	if !isMissing(err) {
		return &notice{Heading: "This capture cannot be read", URL: q.url, HasCaptures: true, Text: err.Error()}
	}
	n := &notice{Heading: "Not in this archive", URL: q.url}
	if errors.Is(err, capture.ErrNoOriginal) {
		n.Text, n.HasCaptures = err.Error(), true
		return n
	}
	n.Nearest, err = x.Archive.nearest(x.r.Context(), q.key)
	if err != nil {
		x.report(err) // The notice does without.
	}
	return n
}

// serveFailure answers a question that got an error.
func (x exchange) serveFailure(q question, err error) {
	n := x.explain(q, err)
	x.render(statusFor(err), "problem", view{Title: n.Heading, Query: q.url, Body: n})
}
