// Package warctest lays out archives for tests, without using the code under test.
package warctest

import (
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	"encoding/base32"
	"fmt"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
)

// Date is the WARC-Date of a Record that is given no other.
const Date = "2026-03-14T09:26:53Z"

// Record returns a WARC/1.1 record with the given "Name: value" lines, and the
// mandatory ones that those leave out.
func Record(typ, block string, fields ...string) string {
	id := fnv.New64()
	_, _ = fmt.Fprint(id, typ, block, fields)
	head := "WARC/1.1\r\nWARC-Type: " + typ + "\r\n"
	for _, f := range fields {
		head += f + "\r\n"
	}
	mandatory := []string{
		"WARC-Date: " + Date,
		fmt.Sprintf("WARC-Record-ID: <urn:test:%016x>", id.Sum64()),
		fmt.Sprint("Content-Length: ", len(block)),
	}
	for _, f := range mandatory {
		if name, _, _ := strings.Cut(f, " "); !strings.Contains(head, "\n"+name) {
			head += f + "\r\n"
		}
	}
	return head + "\r\n" + block + "\r\n\r\n"
}

// Resource returns a text record for uri.
func Resource(uri, block string, fields ...string) string {
	return Record("resource", block, append(fields, "WARC-Target-URI: "+uri, "Content-Type: text/plain")...)
}

// Response returns a record of an HTTP 200 response for uri.
func Response(uri, mediaType, body string, fields ...string) string {
	head := fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n", mediaType, len(body))
	fields = append(fields, "WARC-Target-URI: "+uri, "Content-Type: application/http; msgtype=response")
	return Record("response", head+body, fields...)
}

// Gzip returns a gzip member for each part.
func Gzip(parts ...string) string { return GzipLevel(gzip.DefaultCompression, parts...) }

// GzipLevel is Gzip at a level; 0 makes stored blocks.
func GzipLevel(level int, parts ...string) string {
	var buf bytes.Buffer
	w, _ := gzip.NewWriterLevel(nil, level)
	for _, part := range parts {
		w.Reset(&buf)
		_, _ = w.Write([]byte(part))
		_ = w.Close()
	}
	return buf.String()
}

// Text returns n bytes that compress about as well as a web page.
func Text(rng *rand.Rand, n int) string {
	words := strings.Fields("<p> </p> the archive <a href=\"/ crawl of record page \"> index.html and web")
	b := make([]byte, 0, n+16)
	for len(b) < n {
		b = append(append(b, words[rng.IntN(len(words))]...), " \nabcdefgh"[rng.IntN(10)])
	}
	return string(b[:n])
}

// Noise returns n bytes that do not compress.
func Noise(rng *rand.Rand, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(rng.Uint32())
	}
	return string(b)
}

// Crawl returns n different records, with blocks of less than size bytes.
func Crawl(rng *rand.Rand, n, size int) []string {
	records := make([]string, n)
	for i := range records {
		url := fmt.Sprintf("http://host%d.example/page%d.html", i%7, i)
		records[i] = Response(url, "text/html", Text(rng, rng.IntN(size)))
	}
	return records
}

// Samples returns the path of name in the folder of other tools' archives, or skips the test.
func Samples(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("WARC_SAMPLES")
	if dir == "" {
		t.Skip("WARC_SAMPLES is not set")
	}
	return filepath.Join(dir, name)
}

// Table returns the rows of a tab-separated file among the samples, without its heading.
func Table(t testing.TB, name string) (rows [][]string) {
	t.Helper()
	for line := range strings.Lines(ReadFile(t, Samples(t, name))) {
		rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	return rows[1:]
}

// ReadFile returns the contents of a file.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	b, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(b)
}

// WriteFile makes a file in dir and returns its path.
func WriteFile(t testing.TB, dir, name, contents string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(contents), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// Must returns v, and panics if there is an error.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Equal fails the test unless got and want are deeply equal.
func Equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %.600v\nwant %.600v", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

// Gunzip returns the contents of a gzip file, or of a plain one.
func Gunzip(stored string) string {
	r, err := gzip.NewReader(strings.NewReader(stored))
	if err != nil {
		return stored
	}
	return string(Must(io.ReadAll(r)))
}

// Digest returns the labelled SHA-1 of text.
func Digest(text string) string {
	sum := sha1.Sum([]byte(text))
	return "sha1:" + base32.StdEncoding.EncodeToString(sum[:])
}

// Filedesc is the first record of an ARC file.
const Filedesc = "filedesc://test.arc 0.0.0.0 20080430204825 text/plain 66\n" +
	"1 0 Test\nURL IP-address Archive-date Content-type Archive-length\n\n\n"

// ARCRecord returns an ARC record for url.
func ARCRecord(url, block string) string {
	return fmt.Sprintf("%s 192.0.2.1 20080430204826 text/html %d\n%s\n", url, len(block), block)
}

// Files returns the names in a folder, hidden ones included.
func Files(dir string) (names []string) {
	for _, e := range Must(os.ReadDir(dir)) {
		names = append(names, e.Name())
	}
	return names
}

// Counted adds to n the bytes that are read from r.
func Counted(r io.ReadSeeker, n *atomic.Int64) io.ReadSeeker { return counted{r, n} }

type counted struct {
	io.ReadSeeker
	n *atomic.Int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.ReadSeeker.Read(p)
	c.n.Add(int64(n))
	return n, err
}
