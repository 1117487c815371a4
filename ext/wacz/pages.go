package wacz

import (
	"context"
	"encoding/json"
	"path"
	"time"

	"github.com/go-filesystems/warc/ext/internal/text"
)

// A Page is a line in one of a package's lists of pages.
type Page struct {
	URL   string
	Time  time.Time // zero if the line has none
	Title string
	// List names the list, such as pages/pages.jsonl or pages/extraPages.jsonl.
	List string
}

// Pages calls do with the pages in all the lists of p, and then with those of the packages in it.
func (p *Package) Pages(ctx context.Context, do func(Page) error) error {
	for _, each := range p.withNested() {
		for _, list := range each.pageLists() {
			var stopped error
			err := list.eachPageLine(ctx, func(page Page, _ []byte) error {
				if page.URL != "" {
					stopped = do(page)
				}
				return stopped
			})
			if stopped != nil {
				return stopped
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Package) pageLists() (lists []*member) {
	for _, m := range p.under(pagesFolder) {
		if path.Ext(m.name) == ".jsonl" {
			lists = append(lists, m)
		}
	}
	return lists
}

// eachPageLine calls do with each line of a list. The Page of its header has no URL.
func (m *member) eachPageLine(ctx context.Context, do func(page Page, line []byte) error) error {
	return text.Each(ctx, m.file, func(_ int, line []byte) error {
		page, err := parsePage(line)
		if err != nil {
			return err
		}
		page.List = m.name
		return do(page, line)
	})
}

func parsePage(line []byte) (Page, error) {
	var fields struct {
		URL       string
		Title, TS any // Tools differ in what they write for none, and in the form of a time.
	}
	if err := json.Unmarshal(line, &fields); err != nil {
		return Page{}, formatError("not a line of a list of pages: %w", err)
	}
	title, _ := fields.Title.(string)
	return Page{URL: fields.URL, Time: parsePageTime(fields.TS), Title: title}, nil
}

// parsePageTime reads RFC 3339, and what older tools write instead.
func parsePageTime(ts any) time.Time {
	switch ts := ts.(type) {
	case float64:
		return time.UnixMilli(int64(ts)).UTC()
	case string:
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "20060102150405"} {
			if t, err := time.Parse(layout, ts); err == nil {
				return t
			}
		}
	}
	return time.Time{}
}
