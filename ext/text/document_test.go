package text

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/internal/warctest"
	"github.com/go-filesystems/warc/source"
)

const pageURI = "http://example.org/"

// response returns the record of a response with those HTTP header lines.
func response(header, body string, fields ...string) string {
	fields = append(fields, "WARC-Target-URI: "+pageURI, "Content-Type: application/http")
	return warctest.Record("response", "HTTP/1.1 200 OK\r\n"+header+"\r\n\r\n"+body, fields...)
}

func collect(t *testing.T, records ...string) *capture.Collection {
	t.Helper()
	path := warctest.WriteFile(t, t.TempDir(), "a.warc", strings.Join(records, ""))
	src := &source.Source{Files: source.Files(path)}
	t.Cleanup(src.Close)
	return &capture.Collection{Source: src}
}

// last returns what work gives for the last document of the records.
func last[T any](t *testing.T, work func(*capture.Document) (T, error), records ...string) (value T, err error) {
	t.Helper()
	keep := func(d *capture.Document) (func(), error) {
		v, e := work(d)
		return func() { value, err = v, e }, nil
	}
	mapErr := capture.Map(t.Context(), collect(t, records...), keep, func(set func()) error {
		set()
		return nil
	})
	if mapErr != nil {
		t.Fatalf("Map: %v", mapErr)
	}
	return value, err
}

func TestDocuments(t *testing.T) {
	const (
		html, gzipped = "Content-Type: text/html", "\r\nContent-Encoding: gzip"
		latin1        = "<p>sm\xf8r</p>"
		picture       = "\x89PNG\r\n\x1a\n\xf8"
	)
	blanks := strings.Repeat(" ", 5<<20) // Too many for Document.Bytes.
	stored := warctest.GzipLevel(0, "<p>one two")
	revisit := warctest.Record("revisit", "HTTP/1.1 200 OK\r\nDate: today\r\n\r\n",
		"WARC-Target-URI: "+pageURI, "Content-Type: application/http", "WARC-Refers-To: <urn:x:1>",
		"WARC-Profile: http://netpreserve.org/warc/1.1/revisit/identical-payload-digest")
	tests := []struct {
		name, records, text, body string
		err                       error
	}{
		{"encoded page", response(html+gzipped, warctest.Gzip(latin1)), "smør\n", "<p>smør</p>", nil},
		{"charset of the header", response(html+";charset=sjis", nihongoShiftJIS), "日本語\n", "日本語", nil},
		{"charset of a resource", warctest.Record("resource", mirKOI8, "Content-Type: text/plain; charset=koi8-r"),
			"мир", "мир", nil},
		{"charset of an original", response(html+";charset=koi8-r", mirKOI8, "WARC-Record-ID: <urn:x:1>") + revisit,
			"мир\n", "мир", nil},
		{"JSON", response("Content-Type: application/ld+json", `"<é>"`), `"<é>"`, `"<é>"`, nil},
		{"UTF-16", response("Content-Type: text/plain;charset=utf-16le", "h\x00\xe9\x00"), "hé", "hé", nil},
		{"no type", response("Server: x", latin1), "smør\n", "<p>smør</p>", nil},
		{"no HTTP", warctest.Record("response", latin1, "Content-Type: application/http"),
			"smør\n", "<p>smør</p>", nil},
		{"script", response("Content-Type: application/javascript", "'\xf8'"), "", "'ø'", nil},
		{"picture", response("Content-Type: image/png", picture), "", picture, nil},
		{"large picture", response("Content-Type: image/png", picture+blanks), "", picture + blanks, nil},
		{"large page", response(html+gzipped, warctest.Gzip(blanks+latin1)), "smør\n", blanks + "<p>smør</p>", nil},
		{"large text", response("Content-Type: text/csv", blanks+"\xf8"), blanks + "ø", blanks + "ø", nil},
		{"truncated", response(html, "<p>a", "WARC-Truncated: length"), "a\n", "<p>a", capture.ErrIncomplete},
		{"large and truncated", response(html, blanks+"a", "WARC-Truncated: time"), "a\n", blanks + "a",
			capture.ErrIncomplete},
		{"wrong checksum", response(html+gzipped, strings.Replace(stored, "one", "ten", 1)), "ten two\n", "<p>ten two",
			httpmsg.ErrBody},
		{"unknown coding", response(html+"\r\nContent-Encoding: rot13", "\x01\x02"), "", "", httpmsg.ErrCoding},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			page, err := last(t, Of, tt.records)
			if string(page.Text) != tt.text || !errors.Is(err, tt.err) {
				t.Errorf("Of ends in %q, %v; want %q, %v", tail(string(page.Text)), err, tail(tt.text), tt.err)
			}
			body, err := last(t, Body, tt.records)
			if string(body) != tt.body || !errors.Is(err, tt.err) {
				t.Errorf("Body ends in %q, %v; want %q, %v", tail(string(body)), err, tail(tt.body), tt.err)
			}
		})
	}
}

func TestPageOverTheLimit(t *testing.T) {
	body := strings.Repeat(warctest.Gzip(strings.Repeat(" ", 1<<20)), MaxPage>>20) + warctest.Gzip("a")
	_, err := last(t, Open, response("Content-Type: text/html\r\nContent-Encoding: gzip", body))
	if !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), pageURI) {
		t.Errorf("Open: %v; want %v with the URL", err, ErrTooLarge)
	}
}

func TestInBody(t *testing.T) {
	const plain = "Content-Type: text/plain"
	filler := strings.Repeat("filler\n", 1<<20)
	tests := []struct {
		name, record string
		lines        int
		binary       bool
		err          error
	}{
		{"more lines than are kept", response(plain, strings.Repeat("xy\n\n", 1000)+"xy"), 1001, false, nil},
		{"as many as are kept", response(plain, strings.Repeat("xy\n", 8)), 8, false, nil},
		{"UTF-16", response(plain+";charset=utf-16be", "\x00x\x00y"), 1, false, nil},
		{"UTF-16 with a mark", response(plain, "\xff\xfex\x00y\x00"), 1, false, nil},
		{"ISO-2022-JP", response(plain+";charset=iso-2022-jp", "x\x1b(By"), 1, false, nil},
		{"half of a character", response(plain+";charset=sjis", "\x83xy"), 0, false, nil},
		{"streamed", response(plain, "xy\n"+filler+"xy"), 2, false, nil},
		{"binary", response("Content-Type: font/woff", "xy\x00"), 1, true, nil},
		{"binary that starts like UTF-16", response("Content-Type: application/x-thing", "\xff\xfexy"), 1, true, nil},
		{"binary, called text", response(plain, "xy\x00"), 1, true, nil},
		{"binary and streamed", response(plain, "xy\x00"+filler), 1, true, nil},
		{"text, called binary", response("Content-Type: application/octet-stream", "xy"), 1, false, nil},
		{"truncated", response(plain, "xy", "WARC-Truncated: length"), 1, false, capture.ErrIncomplete},
	}
	p := compile(t, PatternOptions{}, "xy")
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			found, err := last(t, func(d *capture.Document) (found []Match, _ error) {
				matches, err := p.InBody(d)
				if err != nil {
					return nil, err
				}
				err = matches.Each(func(m Match) error {
					found = append(found, m)
					return nil
				})
				return found, err
			}, tt.record)
			if len(found) != tt.lines || !errors.Is(err, tt.err) {
				t.Errorf("found %d lines, %v; want %d, %v", len(found), err, tt.lines, tt.err)
			}
			if slices.ContainsFunc(found, func(m Match) bool { return m.Binary != tt.binary }) {
				t.Errorf("a match has Binary = %v", !tt.binary)
			}
		})
	}
}

func TestReaderOutlastsWork(t *testing.T) {
	var records []string
	var want strings.Builder
	for i := range 300 {
		records = append(records, response("Content-Type: text/html", fmt.Sprint("<p>", i)))
		fmt.Fprintln(&want, i)
		if i%100 == 0 {
			large := strings.Repeat(fmt.Sprintln(i), 3<<20)
			records = append(records, response("Content-Type: text/plain", large))
			want.WriteString(large)
		}
	}
	var got strings.Builder
	err := capture.Map(t.Context(), collect(t, records...), Open, func(r *Reader) error {
		_, err := io.Copy(&got, r)
		return err
	})
	if err != nil || got.String() != want.String() {
		t.Errorf("read %d bytes, %v; want the %d of the documents in order", got.Len(), err, want.Len())
	}
}
