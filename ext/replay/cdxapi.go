package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/internal/uri"
)

// cdxTypes has the media type of each value of the parameter output.
var cdxTypes = map[string]string{
	"cdxj": "text/x-cdxj", "json": "text/x-ndjson", "text": "text/plain; charset=utf-8", "link": linkFormat,
}

func (x exchange) serveCDX() {
	ctx := x.r.Context()
	q, err := parseCDXQuery(x.r.URL.RawQuery)
	if err != nil {
		http.Error(x.w, err.Error(), http.StatusBadRequest)
		return
	}
	if q.page >= 0 || q.showNumPages {
		if isAnswered := x.turnToPage(q); isAnswered {
			return
		}
	}
	x.stream(cdxTypes[q.output], func(w io.Writer) error {
		var line []byte
		count := 0
		err := x.Archive.answer(ctx, q, func(e cdx.Entry) error {
			line = line[:0]
			if q.output == "link" && count > 0 {
				line = append(line, ",\n"...)
			}
			line = q.appendLine(line, x.host, e)
			count++
			_, err := w.Write(line)
			return err
		})
		if err == nil && q.output == "link" && count > 0 {
			_, err = io.WriteString(w, "\n")
		}
		return err
	})
}

// turnToPage narrows q to its page, or else answers: with the number of pages, or with an error.
// A page is a run of ZipNum blocks. Any other index is one page.
func (x exchange) turnToPage(q *cdxQuery) (isAnswered bool) {
	starts, err := x.Archive.index.Blocks(x.r.Context(), q.lines)
	if err != nil {
		x.report(err)
		http.Error(x.w, err.Error(), statusFor(err))
		return true
	}
	blocks := max(len(starts), 1)
	pages := (blocks-1)/q.pageSize + 1
	switch {
	case q.showNumPages:
		x.w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(x.w, `{"pages": %d, "pageSize": %d, "blocks": %d}`+"\n", pages, q.pageSize, blocks)
		return true
	case q.page >= pages:
		http.Error(x.w, fmt.Sprintf("page must be from 0 to %d", pages-1), http.StatusBadRequest)
		return true
	}
	if q.page > 0 {
		q.lines.From = max(q.lines.From, starts[q.page*q.pageSize])
	}
	if q.page < pages-1 {
		end := starts[(q.page+1)*q.pageSize]
		q.lines.To = min(cmp.Or(q.lines.To, end), end)
	}
	if pages > 1 {
		q.fuzzyKey = "" // An empty page is no miss.
	}
	return false
}

// answer calls do with the entries that a query asks for, in its order and up to its limit.
func (a *Archive) answer(ctx context.Context, q *cdxQuery, do func(cdx.Entry) error) error {
	if q.limit == 0 {
		return nil
	}
	if q.closest.IsZero() && !q.reverse {
		count := 0
		return a.matches(ctx, q, func(e cdx.Entry) error {
			if err := do(e); err != nil {
				return err
			}
			count++
			if count == q.limit {
				return errEnough
			}
			return nil
		})
	}
	entries, err := a.sortedMatches(ctx, q)
	if err != nil {
		return err
	}
	for _, r := range entries {
		if err := do(r.Entry); err != nil {
			return err
		}
	}
	return nil
}

// matches calls do with the entries that a query keeps, until it returns an error or errEnough.
func (a *Archive) matches(ctx context.Context, q *cdxQuery, do func(cdx.Entry) error) error {
	found := false
	visit := func(e cdx.Entry) error {
		found = true
		if !q.keeps(e) {
			return nil
		}
		return do(e)
	}
	err := a.search(ctx, q.lines, visit)
	if err != nil || found || q.fuzzyKey == "" {
		return err
	}
	similar, err := a.similar(ctx, q.fuzzyKey)
	for i := 0; err == nil && i < len(similar); i++ {
		err = visit(similar[i])
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// maxSorted is the most lines that are put in another order than the index's, for which they must be in memory.
const maxSorted = 50_000

var errTooManyToSort = fmt.Errorf("more than %d lines match, so closest and sort need a limit up to that", maxSorted)

// A ranked entry comes before those of a higher rank.
type ranked struct {
	cdx.Entry
	rank int64
}

// sortedMatches returns the first matches in the query's order. It holds twice the limit at most.
func (a *Archive) sortedMatches(ctx context.Context, q *cdxQuery) (best []ranked, _ error) {
	trim := func() {
		slices.SortStableFunc(best, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
		best = best[:min(len(best), q.limit)]
	}
	var seen int64
	err := a.matches(ctx, q, func(e cdx.Entry) error {
		seen++
		if seen > maxSorted && q.limit > maxSorted {
			return errTooManyToSort
		}
		rank := -seen
		if !q.closest.IsZero() {
			distance := e.Capture().Date.Unix() - q.closest.Unix()
			rank = max(distance, -distance)
		}
		best = append(best, ranked{e, rank})
		if len(best)/2 >= q.limit {
			trim()
		}
		return nil
	})
	trim()
	return best, err
}

// appendLine appends an entry in the query's output format.
func (q *cdxQuery) appendLine(b []byte, h host, e cdx.Entry) []byte {
	switch {
	case q.output == "link":
		return append(b, mementoLink(h.origin(), e)...)
	case q.output == "json":
		b = appendObject(b, e, q.fields)
	case q.fields == nil:
		b = e.Append(b, cdx.CDXJ)
	case q.output == "cdxj":
		inObject := slices.DeleteFunc(slices.Clone(q.fields), func(name string) bool {
			return name == "urlkey" || name == "timestamp"
		})
		b = appendObject(append(b, e.Key+" "+e.Timestamp+" "...), e, inObject)
	default:
		for i, name := range q.fields {
			if i > 0 {
				b = append(b, ' ')
			}
			value, _ := fieldOf(e, name)
			b = append(b, cmp.Or(uri.Word(value), "-")...)
		}
	}
	return append(b, '\n')
}

// appendObject appends as JSON those of the fields that e has, or all if that is nil.
func appendObject(b []byte, e cdx.Entry, fields []string) []byte {
	b = append(b, '{')
	start := len(b)
	add := func(name, value string) {
		if len(b) > start {
			b = append(b, ", "...)
		}
		quotedName, _ := json.Marshal(name) // Any string can be marshalled.
		quotedValue, _ := json.Marshal(value)
		b = fmt.Appendf(b, "%s: %s", quotedName, quotedValue)
	}
	if fields == nil {
		add("urlkey", e.Key)
		add("timestamp", e.Timestamp)
		for name, value := range e.Fields() {
			add(name, value)
		}
	}
	for _, name := range fields {
		if value, ok := fieldOf(e, name); ok {
			add(name, value)
		}
	}
	return append(b, '}')
}
