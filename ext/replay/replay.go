// Package replay shows a collection of web archives as the web that it recorded.
//
// An [Archive] finds the capture that answers a request. A [Handler] serves it to browsers, with pywb's URLs, the CDX
// API and Memento. A [Transport] gives it to an http.Client, in place of the network.
//
// Only the records that the collection's Source selects are ever shown or listed.
// A selected revisit has its payload, wherever the original is.
package replay

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/wacz"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

// An Archive is a collection that is ready for look-ups. It can be used by many goroutines.
type Archive struct {
	captures  *capture.Collection
	index     *cdx.Collection
	ownsIndex bool
	cache     cache

	summarising sync.Mutex
	summary     *summary
}

// Open prepares a collection for replay. The caller must close the Archive, and after that the collection's Source.
//
// If the collection's Index is a [cdx.Collection], that is searched, and so are the indexes of WACZ packages on a
// server. Otherwise, or if the Source selects only a part of the records, Open reads the selected ones and indexes
// them. Problems then go to the Source's callbacks.
func Open(ctx context.Context, c *capture.Collection) (*Archive, error) {
	c.Source.Spool()
	index, hasIndex := c.Index.(*cdx.Collection)
	a := &Archive{captures: c, index: index}
	if !hasIndex || c.Source.Narrowed() {
		a.index, a.ownsIndex = newIndex(c.Source), true
		a.captures = &capture.Collection{
			Source: c.Source, Index: a.index, Originals: c.Originals, OriginalsIndex: c.OriginalsIndex,
		}
		if c.Source.Narrowed() && hasIndex {
			a.captures.Index = index // It has the originals that are not selected too.
		} else if c.Source.Narrowed() {
			a.captures.Originals = slices.Concat(c.Source.Files, c.Originals)
		}
	}
	if err := a.index.Load(ctx); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// newIndex returns the index of a source. Packages on a server bring their own, which spares downloading them.
func newIndex(src *source.Source) *cdx.Collection {
	scan := &cdx.Collection{Source: src, Post: true}
	needsScan := func(f *source.File) bool { return wacz.Of(f) == nil || !f.IsRemote() }
	if src.Narrowed() || slices.ContainsFunc(src.Files, needsScan) {
		return scan
	}
	c := &cdx.Collection{Source: src, Files: src.Files}
	for _, p := range wacz.Packages(src.Files) {
		indexes, complete := p.Indexes()
		if !complete {
			return scan
		}
		c.Indexes = append(c.Indexes, indexes...)
	}
	return c
}

// Close frees the index that Open made, if it made one.
func (a *Archive) Close() {
	if a.ownsIndex {
		a.index.Close()
	}
}

// hasPostKeys reports whether the index is sure to have them. A selection may leave out the requests.
func (a *Archive) hasPostKeys() bool {
	return a.index.Post && len(a.index.Indexes) == 0 && !a.captures.Source.Narrowed()
}

// IsEmpty reports whether the archive has no capture at all.
func (a *Archive) IsEmpty(ctx context.Context) (bool, error) {
	found, err := a.has(ctx, cdx.Query{})
	return !found, err
}

// has reports whether a query finds anything.
func (a *Archive) has(ctx context.Context, q cdx.Query) (found bool, _ error) {
	err := a.search(ctx, q, func(cdx.Entry) error {
		found = true
		return errEnough
	})
	return found, err
}

// errEnough ends a search early.
var errEnough = errors.New("enough entries")

// search calls do with the entries of a query, in order of key and time, until it returns an error.
// It takes errEnough for success.
func (a *Archive) search(ctx context.Context, q cdx.Query, do func(cdx.Entry) error) error {
	err := a.index.Search(ctx, q, do)
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// eachCapture is search without the notes that Heritrix files under the URL of each capture.
func (a *Archive) eachCapture(ctx context.Context, q cdx.Query, do func(cdx.Entry) error) error {
	return a.search(ctx, q, func(e cdx.Entry) error {
		if e.Status == "" && e.MediaType == "text/anvl" {
			return nil
		}
		return do(e)
	})
}

// withKey is the query for the entries of one key. In an index a space follows it, and "!" is the next character.
func withKey(key string) cdx.Query { return cdx.Query{From: key + " ", To: key + "!"} }

// withScheme makes a URL absolute that was typed without its scheme, such as example.org/a or localhost:8080.
func withScheme(url string) string {
	p := uri.Split(url)
	isPort := p.Path != "" && '0' <= p.Path[0] && p.Path[0] <= '9'
	switch {
	case p.Scheme == "" && p.HasAuthority:
		return "http:" + url
	case p.Scheme == "" || isPort && p.Scheme != "dns":
		return "http://" + url
	}
	return url
}
