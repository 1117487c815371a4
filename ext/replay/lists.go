package replay

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/text"
)

const (
	rowsPerPage = 30
	// maxLines bounds the lines of the index that one page of a list reads. The next page goes on from there.
	maxLines = 200_000
)

// A urlRow stands for all the captures of a key.
type urlRow struct {
	URL       string
	Date      time.Time
	Status    string
	MediaType string // unknown if there are only revisits
	Title     string
	Captures  int

	key string
}

// add counts a capture. The row describes the latest that succeeded, or else the latest.
func (row *urlRow) add(e cdx.Entry) {
	row.Captures++
	if row.Captures > 1 && isSuccess(row.Status) && !isSuccess(e.Status) {
		return
	}
	row.URL, row.Date, row.Status = e.URL, e.Capture().Date, e.Status
	if e.MediaType != cdx.RevisitType {
		row.MediaType = e.MediaType
	}
}

// isSuccess reports whether a status is 2xx, or none as a resource has.
func isSuccess(status string) bool { return status == "" || status[0] == '2' }

// IsSuccess is for the templates.
func (row *urlRow) IsSuccess() bool { return isSuccess(row.Status) }

func anyURL(*urlRow) bool { return true }

// mayBePage reports whether a row is an HTML page, as far as the index says.
func mayBePage(row *urlRow) bool {
	if row.MediaType == "" {
		return row.IsSuccess() && strings.HasPrefix(row.URL, "http")
	}
	return row.IsSuccess() && isHTML(row.MediaType)
}

// listURLs returns up to n rows of a query that keep accepts, and the key at which to go on if there may be more.
func (a *Archive) listURLs(
	ctx context.Context, q cdx.Query, n int, keep func(*urlRow) bool,
) (rows []*urlRow, next string, _ error) {
	row := new(urlRow)
	endRow := func() {
		if row.Captures > 0 && keep(row) {
			rows = append(rows, row)
		}
	}
	lines := 0
	err := a.eachCapture(ctx, q, func(e cdx.Entry) error {
		lines++
		if e.Key != row.key {
			endRow()
			row = &urlRow{key: e.Key}
			if len(rows) > n || lines > maxLines {
				next = e.Key
				return errEnough
			}
		}
		if !cdx.HasMethod(e.Key) { // A link cannot ask for that.
			row.add(e)
		}
		return nil
	})
	endRow()
	if len(rows) > n {
		return rows[:n], rows[n].key, err
	}
	return rows, next, err
}

// addTitles reads the start of the rows' pages. They may be far away, so it reads them side by side.
func (a *Archive) addTitles(ctx context.Context, rows []*urlRow) {
	var readers sync.WaitGroup
	turns := make(chan struct{}, 8)
	for _, row := range rows {
		if !mayBePage(row) {
			continue
		}
		turns <- struct{}{}
		readers.Go(func() {
			a.addTitle(ctx, row)
			<-turns
		})
	}
	readers.Wait()
}

// addTitle leaves the row as it is after an error, which whoever follows its link will see.
func (a *Archive) addTitle(ctx context.Context, row *urlRow) {
	doc, err := a.find(ctx, question{url: row.URL, key: row.key, moment: momentOf(row.Date)})
	if err != nil {
		return
	}
	defer doc.close()
	row.MediaType = doc.mediaType
	if isHTML(doc.mediaType) {
		start, _ := io.ReadAll(io.LimitReader(doc.reader(), 128<<10))
		row.Title = text.Title(start, doc.contentType)
	}
}

// pageLinks are the addresses of the first and the next page of a list, where those are other pages.
type pageLinks struct{ First, Next string }

// A urlList is one page of a list of URLs.
type urlList struct {
	Rows []*urlRow
	pageLinks
}

// pageOfURLs lists the URLs of a query from a key on. Its links are to the address given, with the key added.
func (a *Archive) pageOfURLs(
	ctx context.Context, q cdx.Query, keep func(*urlRow) bool, address string,
) (list urlList, _ error) {
	rows, next, err := a.listURLs(ctx, q, rowsPerPage, keep)
	if err != nil {
		return list, err
	}
	a.addTitles(ctx, rows)
	list.Rows = slices.DeleteFunc(rows, func(row *urlRow) bool { return !keep(row) })
	if q.From != "" {
		list.First = address
	}
	if next != "" {
		list.Next = address + url.QueryEscape(next)
	}
	return list, nil
}

// serveSearch lists the URLs that start with what was typed, from a key on.
func (x exchange) serveSearch(typed, from string) {
	typed = strings.TrimSpace(typed)
	prefix, _, _ := strings.Cut(strings.TrimSuffix(typed, "*"), "#")
	q, title := cdx.Query{From: from}, "All URLs"
	if domain, ok := strings.CutPrefix(prefix, "*."); ok {
		q.Domains, title = []string{strings.TrimSuffix(domain, "/")}, "URLs in "+domain
	} else if prefix != "" {
		q.Prefixes, title = []string{withScheme(prefix)}, "URLs that start with "+prefix
	}
	list, err := x.Archive.pageOfURLs(x.r.Context(), q, anyURL, "/search?q="+url.QueryEscape(typed)+"&from=")
	wanted := get(prefix, latest)
	isWhole := from == "" && list.Next == "" && prefix != ""
	switch {
	case err != nil:
		x.serveError(err)
	case isWhole && len(list.Rows) == 0:
		x.serveFailure(wanted, wanted.notFound())
	case isWhole && len(list.Rows) == 1 && list.Rows[0].key == wanted.key && !strings.HasSuffix(typed, "*"):
		x.redirect(timelineAddress(moment{}, list.Rows[0].URL))
	default:
		x.render(http.StatusOK, "search", view{Title: title, Query: typed, Body: list})
	}
}

// startingWith is the query for the keys that start with a string. No key has the byte 0xff.
func startingWith(start string) cdx.Query { return cdx.Query{From: start, To: start + "\xff"} }

// nearest returns a few URLs like a key: those that share the most with it, then those in the folders above.
// They have at least its domain.
func (a *Archive) nearest(ctx context.Context, key string) (nearest []*urlRow, _ error) {
	const wanted, maxCompared = 8, 512
	domain := domainOf(key)
	shared, err := a.sharedStart(ctx, key[:min(len(key), maxCompared)])
	if err != nil {
		return nil, err
	}
	isNew := func(row *urlRow) bool {
		return row.key != key && !slices.ContainsFunc(nearest, func(r *urlRow) bool { return r.key == row.key })
	}
	for _, q := range append(foldersOf(shared, len(domain)), cdx.Query{From: domain + ")", To: domain + "-"}) {
		if len(nearest) == wanted {
			break
		}
		rows, _, err := a.listURLs(ctx, q, wanted-len(nearest), isNew)
		if err != nil {
			return nil, err
		}
		nearest = append(nearest, rows...)
	}
	a.addTitles(ctx, nearest)
	return nearest, nil
}

// sharedStart returns the longest start of a key that any key in the index has.
func (a *Archive) sharedStart(ctx context.Context, key string) (_ string, failure error) {
	length := sort.Search(len(key), func(i int) bool {
		found := false
		if failure == nil {
			found, failure = a.has(ctx, startingWith(key[:i+1]))
		}
		return !found
	})
	return key[:length], failure
}

// foldersOf returns the queries for the start of a key and for the next few folders above it, down to a length.
func foldersOf(start string, shortest int) (queries []cdx.Query) {
	const maxFolders = 6
	for len(start) > shortest && len(queries) < maxFolders {
		queries = append(queries, startingWith(start))
		start = start[:strings.LastIndexAny(start[:len(start)-1], "/?,")+1]
	}
	return queries
}

// domainOf returns the first two labels of a key, such as org,example.
func domainOf(key string) string {
	host, _, _ := strings.Cut(key, ")")
	labels := strings.SplitN(host, ",", 3)
	return strings.Join(labels[:min(len(labels), 2)], ",")
}
