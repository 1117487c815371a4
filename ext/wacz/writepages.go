package wacz

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"encoding/json"
	"hash/maphash"
	"io"
	"strings"
	"time"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/ext/cdx"
	"github.com/go-filesystems/warc/ext/text"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/spool"
	"github.com/go-filesystems/warc/internal/uri"
	"github.com/go-filesystems/warc/source"
)

const (
	pagesHeader = `{"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}`

	titleReach  = 1 << 20 // how far into a page its title is looked for
	maxTitleLen = 1 << 10
)

// A hashed is a key or a digest, in 8 bytes. It is 0 for none.
type hashed uint64

var seed = maphash.MakeSeed()

func hashKey(url string) hashed { return hashed(maphash.String(seed, cdx.TargetKey(url))) }

// A pageFinder lists the pages among the records that are written. It keeps them in a temporary file until
// the end, because a revisit has the title of its original, which may come later.
type pageFinder struct {
	wanted    map[hashed]bool // if not nil, the only keys
	inherited *inheritance

	found   spool.Buffer // of foundPages
	encoder *gob.Encoder
	count   int

	titles    spool.Buffer
	byPayload map[hashed]titleAt
}

// A foundPage is a capture that may be listed.
type foundPage struct {
	ID, URL, TS, Title string
	Payload            hashed
	IsRevisit          bool
	IsListed           bool // for a revisit that does not tell its type, this depends on its original
}

type titleAt struct{ offset, length int64 }

func newPageFinder(urls []string, inherited *inheritance) *pageFinder {
	f := &pageFinder{inherited: inherited, byPayload: map[hashed]titleAt{}}
	f.encoder = gob.NewEncoder(&f.found)
	if len(urls) > 0 {
		f.wanted = map[hashed]bool{}
		for _, url := range urls {
			f.wanted[hashKey(url)] = true
		}
	}
	return f
}

func (f *pageFinder) close() {
	f.found.Reset()
	f.titles.Reset()
}

// find returns the page that a record is, or nil. It consumes nothing, and can be called from many goroutines.
func (f *pageFinder) find(rec *source.Record, options httpmsg.Options) *foundPage {
	if f.inherited.isComplete || !isCapture(rec) || !uri.Split(rec.TargetURI()).IsHTTP() {
		return nil
	}
	if f.wanted != nil && !f.wanted[hashKey(rec.TargetURI())] {
		return nil
	}
	date, err := rec.Date()
	if err != nil {
		return nil
	}
	start, _ := rec.Peek(titleReach) // Indexing the record meets any error.
	m, err := options.Parse(rec.Record, start)
	if err != nil {
		return nil
	}
	isRevisit := rec.Type() == warc.TypeRevisit
	isOK := m.Status == "200" || m.Status == ""
	isHTML := isOK && isHTMLType(m.MediaType())
	mayBeHTML := isOK && isRevisit && !m.Header.Has("Content-Type")
	if f.wanted == nil && !isHTML && !mayBeHTML {
		return nil
	}
	id := sha256.Sum256([]byte(rec.RecordID() + rec.TargetURI()))
	page := &foundPage{
		ID: hex.EncodeToString(id[:16]), URL: rec.TargetURI(), TS: date.UTC().Format(time.RFC3339Nano),
		IsRevisit: isRevisit, IsListed: isHTML || f.wanted != nil,
	}
	if d, err := digest.Parse(rec.Header.Get(warc.HeaderPayloadDigest)); err == nil {
		page.Payload = hashed(maphash.Bytes(seed, d.Sum))
	}
	if isHTML && !isRevisit {
		body := startOfBody(m, rec)
		if len(body) == 0 && f.wanted == nil {
			return nil // It answers HEAD or OPTIONS, or shows nothing.
		}
		title := text.Title(body, contentType(m, rec))
		page.Title = strings.ToValidUTF8(title[:min(len(title), maxTitleLen)], "")
	}
	return page
}

func isCapture(rec *source.Record) bool { return rec.HasPayload() && rec.Type() != warc.TypeConversion }

func isHTMLType(mediaType string) bool {
	return strings.EqualFold(mediaType, "text/html") || strings.EqualFold(mediaType, "application/xhtml+xml")
}

func contentType(m *httpmsg.Message, rec *source.Record) string {
	if m.StartLine == "" {
		return rec.Header.Get(warc.HeaderContentType)
	}
	return m.Header.Get("Content-Type")
}

// startOfBody returns as much of a decoded body as there is, up to titleReach.
func startOfBody(m *httpmsg.Message, rec *source.Record) []byte {
	body, err := m.DecodedBytes(titleReach, rec.Grow)
	if err == nil || len(body) > 0 {
		return body
	}
	r, err := m.Decoded()
	if err != nil {
		return nil
	}
	body, _ = io.ReadAll(io.LimitReader(r, titleReach)) // The bytes before an error are good.
	return body
}

// add takes the results of find, in order.
func (f *pageFinder) add(page *foundPage) error {
	if page == nil {
		return nil
	}
	if _, known := f.byPayload[page.Payload]; !known && !page.IsRevisit && page.Payload != 0 {
		f.byPayload[page.Payload] = titleAt{f.titles.Size(), int64(len(page.Title))}
		if _, err := io.WriteString(&f.titles, page.Title); err != nil {
			return err
		}
	}
	if len(f.inherited.listed) > 0 && f.inherited.listed[hashKey(page.URL)] {
		return nil
	}
	f.count++
	return f.encoder.Encode(page)
}

// writeTo writes a line for each page.
func (f *pageFinder) writeTo(w io.Writer) error {
	found := gob.NewDecoder(f.found.Reader())
	lines := json.NewEncoder(w)
	lines.SetEscapeHTML(false)
	for range f.count {
		var page foundPage
		if err := found.Decode(&page); err != nil {
			return err
		}
		if at, ok := f.byPayload[page.Payload]; ok && page.IsRevisit {
			title, err := io.ReadAll(io.NewSectionReader(f.titles.Reader(), at.offset, at.length))
			if err != nil {
				return err
			}
			page.Title, page.IsListed = string(title), true
		}
		if !page.IsListed {
			continue
		}
		line := struct {
			ID    string `json:"id"`
			URL   string `json:"url"`
			TS    string `json:"ts"`
			Title string `json:"title,omitempty"`
		}{page.ID, page.URL, page.TS, page.Title}
		if err := lines.Encode(line); err != nil {
			return err
		}
	}
	return nil
}

// addPages writes the inherited lists, of which the main one also gets the pages that were found.
func addPages(z *zipWriter, inherited *inheritance, found *pageFinder) error {
	for _, list := range inherited.lists {
		err := z.add(list.name, func(to io.Writer) error {
			w := bufio.NewWriter(to)
			header := list.header
			if header == nil {
				header = []byte(pagesHeader) // A viewer skips the first line, whatever it is.
			}
			_, _ = w.Write(append(bytes.Clone(header), '\n')) // Flush returns the error.
			if _, err := list.lines.WriteTo(w); err != nil {
				return err
			}
			if list.name == pagesName {
				if err := found.writeTo(w); err != nil {
					return err
				}
			}
			return w.Flush()
		})
		if err != nil {
			return err
		}
	}
	return nil
}
