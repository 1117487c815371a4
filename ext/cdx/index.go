package cdx

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/go-filesystems/warc/ext/internal/text"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// An Index is a CDXJ or CDX file, which is never loaded.
//
// A look-up is a binary search. The whole file is read instead if it is small
// or compressed, if the search meets lines out of order, or to confirm that
// nothing is there, since only that proves it of an index that may be unsorted.
type Index struct {
	File *source.File
	// Sorted vouches for the order, so that finding nothing is as quick as finding something.
	Sorted bool
	// OnScan, if set, is called whenever the whole file is about to be read.
	OnScan func()
}

// All calls do with every entry.
func (x Index) All(ctx context.Context, do func(Entry) error) error {
	return x.scan(ctx, []string{""}, do)
}

// URL calls do with the captures of a URL, and of those that have the same Key.
func (x Index) URL(ctx context.Context, url string, do func(Entry) error) error {
	return x.lookUp(ctx, []string{TargetKey(url) + " "}, func(Entry) bool { return true }, do)
}

// Domain calls do with the captures of a host and its subdomains. As in keys, a leading www. does not count.
// It reads the entries of all dns: records, whose keys do not sort by domain.
func (x Index) Domain(ctx context.Context, domain string, do func(Entry) error) error {
	host := hostKey(strings.Trim(domain, "[]"))
	name := strings.TrimPrefix(ASCIIHost(domain), "www.")
	wanted := func(e Entry) bool {
		return !strings.HasPrefix(e.Key, "dns:") || uri.InDomain(ASCIIHost(uri.Host(e.URL)), name)
	}
	prefixes := slices.Compact([]string{host + ")", host + ",", host + ":", "dns:"}) // the host may be named dns
	return x.lookUp(ctx, prefixes, wanted, do)
}

// Closest returns the capture of a URL that is nearest to t, or an error that matches fs.ErrNotExist.
func (x Index) Closest(ctx context.Context, url string, t time.Time) (best Entry, err error) {
	var nearest int64
	err = x.URL(ctx, url, func(e Entry) error {
		when, _ := e.Time() // a capture without a date is the furthest
		if d := max(when.Unix()-t.Unix(), t.Unix()-when.Unix()); best.Key == "" || d < nearest {
			best, nearest = e, d
		}
		return nil
	})
	if err == nil && best.Key == "" {
		err = &fs.PathError{Op: "look up", Path: url, Err: fs.ErrNotExist}
	}
	return best, err
}

// lookUp calls do with the wanted entries among those that start with one of the prefixes.
func (x Index) lookUp(ctx context.Context, prefixes []string, wanted func(Entry) bool, do func(Entry) error) error {
	found := false
	visit := func(e Entry) error {
		if !wanted(e) {
			return nil
		}
		found = true
		return do(e)
	}
	err := x.search(ctx, prefixes, visit)
	if errors.Is(err, errUnsearchable) || err == nil && !found && !x.Sorted {
		return x.scan(ctx, prefixes, visit)
	}
	return err
}

func startsWithKey(line []byte) bool {
	key, _, more := bytes.Cut(line, []byte(" "))
	return more && bytes.IndexByte(key, ')') >= 0 && !bytes.Contains(key, []byte("://"))
}

func (x Index) scan(ctx context.Context, prefixes []string, do func(Entry) error) error {
	if x.OnScan != nil {
		x.OnScan()
	}
	var p parser
	var stopped error
	first := true
	err := text.Each(ctx, x.File, func(_ int, line []byte) error {
		if p.skips(line) {
			return nil
		}
		// Most lines need no parsing, but some CDX files have no SURT keys. The first shows that this is an index at all.
		wanted := func(prefix string) bool { return len(line) >= len(prefix) && string(line[:len(prefix)]) == prefix }
		if !first && startsWithKey(line) && !slices.ContainsFunc(prefixes, wanted) {
			return nil
		}
		first = false
		e, err := p.parse(line)
		if err == nil && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(e.Key+" ", prefix) }) {
			stopped = do(e)
			return stopped
		}
		return err
	})
	if stopped != nil {
		return stopped
	}
	if err == nil && first && p.legend == nil {
		return &source.Error{File: x.File, Err: errors.New("the index is empty")}
	}
	return err
}
