package replay

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/ext/cdx"
)

// A captureRow is one capture of a URL.
type captureRow struct {
	URL               string
	Date              time.Time
	Status, MediaType string
	IsRevisit         bool
	IsFirst, Changed  bool    // its content is the first, or is not that of the capture before
	Percent           float64 // where it is between the first date and the last
}

// A timeline is the captures of a URL.
type timeline struct {
	span
	URL      string
	Versions int
	Dots     []captureRow // one for each stretch of time that has any, a change if it has one
	Rows     []captureRow // one page of them
	Links    pageLinks

	content string // the digest of the last capture that had content
}

const (
	capturesPerPage = 100
	maxDots         = 200
)

// timelineOf reads the captures of a URL twice: for their span, and to place them in it. Rows start at a moment.
func (a *Archive) timelineOf(ctx context.Context, url string, from moment) (*timeline, error) {
	t := &timeline{URL: url}
	q := withKey(get(url, from).key)
	err := a.eachCapture(ctx, q, func(e cdx.Entry) error {
		t.add(e.Capture().Date)
		return nil
	})
	if err != nil {
		return nil, err
	}
	start := from.first()
	err = a.eachCapture(ctx, q, func(e cdx.Entry) error {
		row := t.rowOf(e)
		t.addDot(row)
		if row.Date.Before(start) {
			t.Links.First = timelineAddress(moment{}, url)
		} else {
			t.addRow(row)
		}
		return nil
	})
	return t, err
}

func (t *timeline) rowOf(e cdx.Entry) captureRow {
	row := captureRow{URL: e.URL, Date: e.Capture().Date, Status: e.Status, MediaType: e.MediaType, Percent: 50}
	row.IsRevisit = e.MediaType == cdx.RevisitType
	if seconds := t.Last.Unix() - t.First.Unix(); seconds > 0 {
		row.Percent = 100 * float64(max(row.Date.Unix()-t.First.Unix(), 0)) / float64(seconds)
	}
	content := e.Digest
	if d, err := digest.ParseAny(content); err == nil {
		content = d.String()
	}
	if content != "" && content != t.content && hasContent(e) {
		row.IsFirst, row.Changed = t.content == "", t.content != ""
		t.content = content
		t.Versions++
	}
	return row
}

// hasContent reports whether an entry says what its URL held. A redirect or a 304 does not, nor does a revisit
// with the digest of no bytes, which is what some crawlers give a 304.
func hasContent(e cdx.Entry) bool {
	d, err := digest.ParseAny(e.Digest)
	if e.MediaType == cdx.RevisitType && err == nil && d.IsOfNothing() {
		return false
	}
	return !strings.HasPrefix(e.Status, "3") && e.Method != http.MethodHead
}

func (t *timeline) addDot(row captureRow) {
	stretch := func(r captureRow) int { return int(r.Percent * maxDots / 100) }
	last := len(t.Dots) - 1
	if last < 0 || stretch(t.Dots[last]) != stretch(row) {
		t.Dots = append(t.Dots, row)
	} else if row.Changed || row.IsFirst {
		t.Dots[last] = row
	}
}

// addRow lists a capture until the page is full. A page ends between two seconds, as that is what an address can say.
func (t *timeline) addRow(row captureRow) {
	switch {
	case t.Links.Next != "":
	case len(t.Rows) < capturesPerPage || row.Date.Unix() == t.Rows[len(t.Rows)-1].Date.Unix():
		t.Rows = append(t.Rows, row)
	default:
		t.Links.Next = timelineAddress(momentOf(row.Date), t.URL)
	}
}

func (x exchange) serveTimeline(url string, from moment) {
	t, err := x.Archive.timelineOf(x.r.Context(), withScheme(url), from)
	switch {
	case err != nil:
		x.serveError(err)
	case t.Captures > 0 && !strings.HasPrefix(url, "*"):
		x.render(http.StatusOK, "timeline", view{Title: t.URL, Query: url, Body: t})
	case strings.HasSuffix(url, "*") || strings.HasPrefix(url, "*."):
		x.serveSearch(url, "")
	default:
		q := get(url, latest)
		x.serveFailure(q, q.notFound())
	}
}
