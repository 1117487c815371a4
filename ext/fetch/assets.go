package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/ext/codecs"
	"github.com/go-filesystems/warc/ext/internal/links"
	"github.com/go-filesystems/warc/ext/text"
	"github.com/go-filesystems/warc/httpmsg"
)

// These end the search for the assets of a site that makes up new ones for ever.
const (
	maxPage   = 64 << 20
	maxDepth  = 20
	maxAssets = 20_000 // of one URL that was given
)

var errLargePage = errors.New("it is over the limit of 64 MiB")

// typeWithAssets returns the media type of a response in which a browser would look for assets, or else "".
func typeWithAssets(t *task, resp *http.Response, start []byte) string {
	contentType := resp.Header.Get("Content-Type")
	switch {
	case contentType != "":
	case resp.Header.Get("Content-Encoding") != "":
		contentType = "text/html" // the likeliest, and it costs little to look
	default:
		contentType = http.DetectContentType(start)
	}
	mediaType, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	mediaType = strings.TrimSpace(mediaType)
	// Many sites answer any path with a page, whose relative URLs would lead on without end.
	isStrayPage := strings.Contains(mediaType, "html") && !t.isDocument
	if isStrayPage || links.For(mediaType) == nil {
		return ""
	}
	return mediaType
}

// queueAssets adds a task for each new asset of the body that the worker has kept.
func (w *worker) queueAssets(ctx context.Context, t *task, r *reply) error {
	p := <-w.parsers
	assets, err := p.assets(t, r, w.body.Reader())
	w.parsers <- p
	if err != nil {
		err = fmt.Errorf("stored, but its assets may be missing: %w", err)
	}
	if len(assets) == 0 {
		return err
	}
	if t.depth == maxDepth {
		return fmt.Errorf("stored without its assets, which are over %d levels deep", maxDepth)
	}

	publicOnly := t.publicOnly || r.route.isPublic(ctx)
	for _, asset := range assets {
		if t.page.assets.Load() >= maxAssets {
			return fmt.Errorf("stored without some assets, since its page has over %d", maxAssets)
		}
		if normalise(asset.URL) != nil || !w.seen.add(asset.URL, publicOnly) {
			continue // a browser would not ask for it either
		}
		t.page.assets.Add(1)
		w.queue.add(&task{
			url: asset.URL, page: t.page, from: t.url, document: t.url,
			isDocument: asset.IsFrame, publicOnly: publicOnly, depth: t.depth + 1,
		})
	}
	return err
}

// A parser has the room for one decoded document.
type parser struct{ decoded bytes.Buffer }

func newParsers(n int) chan *parser {
	parsers := make(chan *parser, n)
	for range n {
		parsers <- new(parser)
	}
	return parsers
}

// assets returns those that it finds, even if it cannot read all of the body.
func (p *parser) assets(t *task, r *reply, body *io.SectionReader) ([]links.Load, error) {
	if body.Size() > maxPage {
		return nil, errLargePage
	}
	p.decoded.Reset()
	p.decoded.Grow(int(body.Size()) + bytes.MinRead)
	err := p.decode(body, r.Header)
	if p.decoded.Len() > maxPage {
		return nil, errLargePage
	}
	document := text.UTF8(p.decoded.Bytes(), r.Header.Get("Content-Type"))
	return links.Assets(document, r.mediaType, t.url), err
}

// decode undoes the content coding as every reader of the archive will, and so sees through a false one.
func (p *parser) decode(body io.Reader, header http.Header) error {
	codings := strings.Join(header.Values("Content-Encoding"), ",")
	head := strings.NewReader("HTTP/1.1 200 OK\r\nContent-Encoding: " + codings + "\r\n\r\n")
	rec := &warc.Record{Header: warc.Header{
		{Name: warc.HeaderType, Value: warc.TypeResponse},
		{Name: warc.HeaderContentType, Value: "application/http"},
	}}
	m, err := httpmsg.Options{Codecs: codecs.All()}.New(rec, io.MultiReader(head, body))
	if err != nil {
		return err
	}
	decoded, err := m.Decoded()
	if err != nil {
		return err
	}
	_, err = p.decoded.ReadFrom(io.LimitReader(decoded, maxPage+1))
	return err
}
