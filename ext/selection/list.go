package selection

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-filesystems/warc/ext/internal/text"
	"github.com/go-filesystems/warc/source"
)

// List returns the names in a plain or gzip file that has one on each line, taken as relative to base.
func List(ctx context.Context, list *source.File, base string) (names []string, err error) {
	err = text.Each(ctx, list, func(_ int, line []byte) error {
		name := unquote(string(line))
		if hasControl(name) || isVersionLine(name) {
			return fmt.Errorf("%.60q is not the name of a file", name)
		}
		if name != "" && name[0] != '#' {
			names = append(names, source.Join(base, name))
		}
		return nil
	})
	return names, err
}

// unquote removes the quotes in which Windows copies a path, and a spreadsheet writes a cell.
func unquote(s string) string {
	if len(s) < 2 || s[0] != '"' || s[len(s)-1] != '"' {
		return s
	}
	return strings.TrimSpace(strings.ReplaceAll(s[1:len(s)-1], `""`, `"`))
}

func hasControl(s string) bool { return strings.ContainsFunc(s, func(r rune) bool { return r < ' ' }) }

func isVersionLine(s string) bool {
	version, ok := strings.CutPrefix(strings.ToUpper(s), "WARC/")
	return ok && strings.Trim(version, "0123456789.") == ""
}

// URLs returns those in a plain or gzip file that has one on each line. Lines that start with # are comments.
// The file may also be a table that a spreadsheet has saved, with a column headed "URL". An empty list is an error.
func URLs(ctx context.Context, list *source.File) ([]string, error) {
	var l urlList
	if err := text.Rows(ctx, list, func(_ int, line []byte) error { return l.add(string(line)) }); err != nil {
		return nil, err
	}
	if len(l.urls) == 0 {
		return nil, &source.Error{File: list, Err: errors.New("the list has no URL")}
	}
	return l.urls, nil
}

type urlList struct {
	urls []string

	// If the list is a table:
	separator rune
	column    int
}

const separators = "\t,;"

func (l *urlList) add(row string) error {
	line := strings.TrimSpace(row)
	if strings.HasPrefix(line, "#") || strings.Trim(line, separators+` "`) == "" {
		return nil
	}
	if len(l.urls) == 0 && (l.readHeading(row) || isTitle(line)) {
		return nil
	}
	url := unquote(line)
	if l.separator != 0 {
		values := cells(row, l.separator)
		if l.column >= len(values) {
			return fmt.Errorf("%.60q has no column %d, where the URLs are", line, l.column+1)
		}
		url = values[l.column]
	}
	if strings.HasPrefix(url, "<") && strings.HasSuffix(url, ">") { // as mail and wget write them
		url = url[1 : len(url)-1]
	}
	if hasControl(url) || isVersionLine(url) || l.separator == 0 && line[0] == '"' && url == line {
		return fmt.Errorf(`%.60q is not a URL; a table needs a heading "URL" over its column`, line)
	}
	if url != "" {
		l.urls = append(l.urls, url)
	}
	return nil
}

// readHeading reports whether a line is the heading of a table with several columns, one of which has the URLs.
func (l *urlList) readHeading(line string) bool {
	isHeading := func(cell string) bool {
		return slices.Contains([]string{"url", "urls", "uri", "link", "address"}, strings.ToLower(cell))
	}
	if strings.Contains(line, "://") {
		return false
	}
	for _, separator := range separators {
		row := cells(line, separator)
		if column := slices.IndexFunc(row, isHeading); column >= 0 && len(row) > 1 {
			l.separator, l.column = separator, column
			return true
		}
	}
	return false
}

// isTitle reports whether a line before the first URL is words that cannot start one.
func isTitle(line string) bool {
	first, _, _ := strings.Cut(unquote(line), " ")
	return !strings.ContainsAny(strings.TrimRight(first, ":."), ".:/") && !strings.Contains(line, "://")
}

func cells(line string, separator rune) []string {
	r := csv.NewReader(strings.NewReader(line))
	r.Comma, r.LazyQuotes = separator, true
	row, _ := r.Read() // with lazy quotes, one line cannot be malformed
	for i := range row {
		row[i] = strings.TrimSpace(row[i])
	}
	return row
}
