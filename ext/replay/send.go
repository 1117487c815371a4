package replay

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/internal/links"
	"github.com/go-filesystems/warc/ext/text"
	"github.com/go-filesystems/warc/internal/uri"
)

// maxPage is the largest document that is rewritten.
const maxPage = 64 << 20

var errLargePage = fmt.Errorf("%w: a page of over 64 MiB is not rewritten, but id_ gives it", warc.ErrTooLarge)

// replay answers with the capture of a URL, for a space. If it returns an error, nothing has been sent.
func (x exchange) replay(s space, url string) error {
	q, err := ask(x.r, url, s.moment)
	if err != nil {
		http.Error(x.w, "the request's body cannot be read", http.StatusBadRequest)
		return nil // It is the client's fault, and has been answered.
	}
	doc, err := x.Archive.find(x.r.Context(), q)
	if err != nil {
		return err
	}
	defer doc.close()
	if !s.raw && leadsNowhere(q, doc) {
		return q.notFound()
	}
	if !s.raw && hasOtherBase(q, doc) {
		x.redirect(s.address(doc.url))
		return nil
	}
	if s.raw || doc.coded {
		x.setHeader(s, doc, doc.contentType)
		x.send(doc)
		return nil
	}
	return x.sendRewritten(s, q, doc)
}

// leadsNowhere reports whether doc is a redirect that would be the answer at its own target too.
func leadsNowhere(q question, doc *document) bool {
	target := doc.location
	return target != "" && cdx.Key(target) == q.key && (target == q.url || doc.url != q.url)
}

// hasOtherBase reports whether doc is the page of /a/ for a question about /a, or the reverse.
// Those have one key, but a relative link means something else in each.
func hasOtherBase(q question, doc *document) bool {
	isFolder := func(url string) bool { return strings.HasSuffix(cmp.Or(uri.Split(url).Path, "/"), "/") }
	captured := doc.url
	if captured == q.url || cdx.HasMethod(q.key) || doc.location != "" || !isHTML(doc.mediaType) {
		return false
	}
	return uri.Split(captured).IsHTTP() && isFolder(captured) != isFolder(withScheme(q.url))
}

func isHTML(mediaType string) bool {
	return strings.EqualFold(mediaType, "text/html") || strings.EqualFold(mediaType, "application/xhtml+xml")
}

// send writes the status and a payload as it is, or the range of it that was asked for.
func (x exchange) send(doc *document) {
	header, status := x.w.Header(), doc.status
	ranges := x.r.Header.Get("Range")
	if status == http.StatusOK {
		header["Accept-Ranges"] = []string{"bytes"}
	}

	// An error from writing means that the client has gone.
	if status == http.StatusOK && ranges != "" && !strings.Contains(ranges, ",") { // Each range could cost a pass.
		http.ServeContent(x.w, x.r, "", time.Time{}, doc.reader())
	} else {
		header["Content-Length"] = []string{strconv.FormatInt(doc.size(), 10)}
		x.w.WriteHeader(status)
		if x.r.Method != http.MethodHead {
			x.inOnePiece(func() { _, _ = io.Copy(x.w, doc.reader()) })
		}
	}
	if doc.stream != nil && doc.stream.err != nil {
		x.abort(locate(doc.from, doc.stream.err))
	}
}

// sendRewritten points the links of a payload into a space, if it is of a type that has any.
func (x exchange) sendRewritten(s space, q question, doc *document) error {
	contentType := doc.contentType
	if contentType == "" {
		contentType = sniff(doc.bytes)
	}
	mediaType, _, _ := strings.Cut(contentType, ";")
	mediaType = strings.ToLower(strings.TrimSpace(mediaType))
	if s.isFrame() && x.destination() == "" && mediaType != "text/html" {
		// This may be a tab of its own, and has no shim to leave it.
		setStillPolicy(x.w.Header(), x.host.under(frameRoot()))
	}
	if doc.url != q.url {
		renamed := *doc
		renamed.bytes = renameCallback(doc.bytes, doc.url, q.url)
		doc = &renamed
	}
	find := links.For(mediaType)
	if find == nil {
		x.setHeader(s, doc, contentType)
		x.send(doc)
		return nil
	}

	page := doc.bytes
	if doc.stream != nil {
		if doc.size() > maxPage {
			return locate(doc.from, errLargePage)
		}
		x.largePage.Lock()
		defer x.largePage.Unlock()
		page = make([]byte, doc.size())
		if _, err := io.ReadFull(doc.stream, page); err != nil {
			return locate(doc.from, err)
		}
	}
	if hidesASCII(page, contentType) {
		page, contentType = text.UTF8(page, contentType), mediaType+"; charset=utf-8"
	}
	x.setHeader(s, doc, contentType)
	x.w.WriteHeader(doc.status)
	out := newWriter(x.w)
	defer releaseWriter(out)
	s.rewrite(out, page, find, doc.url)
	x.inOnePiece(func() { _ = out.Flush() }) // An error means that the client has gone.
	return nil
}

// sniff returns the type that a browser would take an untyped payload for. The charset is left to the browser.
func sniff(payload []byte) string {
	if len(payload) == 0 {
		return ""
	}
	return strings.TrimSuffix(http.DetectContentType(payload), "; charset=utf-8")
}

// hidesASCII reports whether a page is in a charset in which markup cannot be found byte by byte.
func hidesASCII(page []byte, contentType string) bool {
	hasUTF16Mark := bytes.HasPrefix(page, []byte("\xff\xfe")) || bytes.HasPrefix(page, []byte("\xfe\xff"))
	contentType = strings.ToLower(contentType)
	return hasUTF16Mark || strings.Contains(contentType, "utf-16") || strings.Contains(contentType, "iso-2022-jp")
}

// writers holds buffers that take most pages whole, so that each is sent in one piece.
var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 128<<10) }}

func newWriter(w io.Writer) *bufio.Writer {
	out := writers.Get().(*bufio.Writer)
	out.Reset(w)
	return out
}

func releaseWriter(out *bufio.Writer) {
	out.Reset(nil)
	writers.Put(out)
}
