package replay

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/internal/uri"
)

// A span counts captures, and knows the dates of the first and the last.
type span struct {
	Captures    int
	First, Last time.Time
}

func (s *span) add(date time.Time) {
	s.Captures++
	if date.IsZero() {
		return
	}
	if s.First.IsZero() || date.Before(s.First) {
		s.First = date
	}
	if date.After(s.Last) {
		s.Last = date
	}
}

// A hostRow stands for all the captures of a host.
type hostRow struct {
	span
	Name    string
	IsLarge bool // it has more captures than were counted

	key string
}

// hostKey returns the part of an entry's key that names its host, or "" if it is not from the web.
func hostKey(e cdx.Entry) string {
	if !uri.Split(e.URL).IsHTTP() {
		return ""
	}
	return e.Key[:strings.IndexByte(e.Key, ')')+1]
}

func newHostRow(e cdx.Entry) *hostRow {
	p := uri.Split(e.URL)
	return &hostRow{Name: plainAuthority(strings.ToLower(p.Scheme), p.Authority), key: hostKey(e)}
}

// A summary describes the whole collection, or the start of one that is too large for that.
type summary struct {
	span
	IsLarge bool
	Hosts   int
	Largest []*hostRow
}

// The most lines that a summary reads: some seconds' worth.
const (
	maxSummarised       = 10_000_000
	maxSummarisedRemote = 50_000
)

// summarise reads the index the first time that it is called.
func (a *Archive) summarise(ctx context.Context) (*summary, error) {
	a.summarising.Lock()
	defer a.summarising.Unlock()
	if a.summary != nil {
		return a.summary, nil
	}
	limit := maxSummarised
	if slices.ContainsFunc(a.index.Indexes, func(x cdx.Index) bool { return x.File.IsRemote() }) {
		limit = maxSummarisedRemote
	}
	s, host := new(summary), new(hostRow)
	err := a.eachCapture(ctx, cdx.Query{}, func(e cdx.Entry) error {
		if s.Captures == limit {
			s.IsLarge = true
			return errEnough
		}
		date := e.Capture().Date
		s.add(date)
		key := hostKey(e)
		if key == "" {
			return nil
		}
		if key != host.key {
			s.addHost(host)
			host = newHostRow(e)
		}
		host.add(date)
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.addHost(host)
	a.summary = s
	return s, nil
}

func (s *summary) addHost(host *hostRow) {
	const shown = 10
	if host.Captures == 0 {
		return
	}
	s.Hosts++
	s.Largest = append(s.Largest, host)
	slices.SortStableFunc(s.Largest, func(a, b *hostRow) int { return cmp.Compare(b.Captures, a.Captures) })
	s.Largest = s.Largest[:min(len(s.Largest), shown)]
}

func (x exchange) serveStart() {
	var body struct {
		Summary *summary
		Pages   urlList
	}
	var err error
	body.Summary, err = x.Archive.summarise(x.r.Context())
	if err != nil {
		x.serveError(err)
		return
	}
	body.Pages, err = x.Archive.pageOfURLs(x.r.Context(), cdx.Query{From: x.r.FormValue("from")}, mayBePage, "/?from=")
	if err != nil {
		x.serveError(err)
		return
	}
	x.render(http.StatusOK, "start", view{Body: body})
}

// serveHosts lists the hosts in the order of their keys, which keeps those of a domain together.
func (x exchange) serveHosts() {
	var body struct {
		Rows []*hostRow
		pageLinks
	}
	from := x.r.FormValue("from")
	if from != "" {
		body.First = "/hosts"
	}
	host, lines := new(hostRow), 0
	err := x.Archive.eachCapture(x.r.Context(), cdx.Query{From: from}, func(e cdx.Entry) error {
		lines++
		key := hostKey(e)
		isNew := key != "" && key != host.key
		if lines > maxLines || isNew && len(body.Rows) == 2*rowsPerPage {
			next := e.Key
			if key != "" && !isNew {
				host.IsLarge, next = true, key+"~" // That is after the slash of its paths.
			}
			body.Next = "/hosts?from=" + url.QueryEscape(next)
			return errEnough
		}
		if isNew {
			host = newHostRow(e)
			body.Rows = append(body.Rows, host)
		}
		if key != "" {
			host.add(e.Capture().Date)
		}
		return nil
	})
	if err != nil {
		x.serveError(err)
		return
	}
	x.render(http.StatusOK, "hosts", view{Title: "Hosts", Body: body})
}
