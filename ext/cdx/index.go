package cdx

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/go-filesystems/warc/source"
)

// An Index is one file of lines, local or remote, plain or gzip: a CDXJ, a CDX or the
// summary of a ZipNum index. In a [Collection], it may also be a Domain index.
//
// Its methods keep nothing between calls, and leave Entry.File unset. Each reads the whole file, unless that
// is a ZipNum summary or Sorted is set. A Collection is the way to make many look-ups in any other.
type Index struct {
	File *source.File
	// Sorted vouches for the order, so that a look-up is a binary search.
	// One that sees lines out of order fails with [ErrUnsorted].
	Sorted bool
	// OnScan, if set, is called whenever the whole file is about to be read.
	OnScan func()
	// Resolve, if set, returns the archive or the shard of a name in the index, as in a WACZ.
	// The lines of an archive for which it returns nil are left out.
	Resolve func(name string) (*source.File, error)
}

// All calls do with every entry, in the order of the file.
func (x Index) All(ctx context.Context, do func(Entry) error) error {
	return x.use(ctx, func(c *Collection) error { return c.Locate(ctx, Query{}, do) })
}

// URL calls do with the captures of a URL, and of those that have the same Key, from the earliest on.
func (x Index) URL(ctx context.Context, url string, do func(Entry) error) error {
	return x.use(ctx, func(c *Collection) error { return c.Search(ctx, Query{URLs: []string{url}}, do) })
}

// Domain calls do with the captures of a host and its subdomains. As in keys, a leading www. does not count.
func (x Index) Domain(ctx context.Context, domain string, do func(Entry) error) error {
	return x.use(ctx, func(c *Collection) error { return c.Search(ctx, Query{Domains: []string{domain}}, do) })
}

// Closest returns the capture of a URL that is nearest to t, or an error that matches fs.ErrNotExist.
// Of two that are as near, it takes the later one, and then the one in the later place.
func (x Index) Closest(ctx context.Context, url string, t time.Time) (Entry, error) {
	var best Entry
	var nearest, bestTime int64
	err := x.URL(ctx, url, func(e Entry) error {
		date, _ := e.Time() // a capture without a date is the furthest
		when := date.Unix()
		distance := max(when-t.Unix(), t.Unix()-when)
		if best.Key == "" || distance < nearest || distance == nearest && when >= bestTime {
			best, nearest, bestTime = e, distance, when
		}
		return nil
	})
	if err == nil && best.Key == "" {
		err = &fs.PathError{Op: "look up", Path: url, Err: fs.ErrNotExist}
	}
	return best, err
}

// use calls do with a Collection of x alone.
func (x Index) use(ctx context.Context, do func(*Collection) error) error {
	c := &Collection{Indexes: []Index{x}, namesOnly: true}
	defer c.Close()
	p, err := c.opened(ctx)
	if err != nil {
		return err
	}
	if len(p.ranges) > 0 {
		return &source.Error{File: x.File, Err: errors.New("a per-domain index has no lines for captures")}
	}
	return do(c)
}

// Detect returns the format of a file that is an index, and otherwise "". Any CDX counts as CDX11.
// It loses nothing of a pipe, but must be called before any job uses that.
func Detect(ctx context.Context, f *source.File) Format {
	head, err := f.Sniff(ctx, 4<<10)
	if err != nil {
		return "" // whoever reads the file meets the error
	}
	return startOf(head).format
}
