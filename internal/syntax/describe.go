package syntax

import "bytes"

// kinds tells files by their first bytes, as bytes.ToLower leaves them:
// it turns a byte that is not UTF-8 into U+FFFD.
var kinds = []struct{ start, name string }{
	{"<?xml", "XML"},
	{"<", "an HTML page"},
	{"{", "JSON"},
	{"http/", "an HTTP response"},
	{"%pdf", "a PDF"},
	{"pk\x03\x04", "a ZIP or WACZ file"},
	{"bzh", "bzip2 data"},
	{"\ufffd7zxz", "xz data"},
	{"\x1f\ufffd\b", "data that was gzipped twice"},
	{"cdx ", "a CDX index"},
	{"filedesc:", "an ARC file"},
	{"warc/", "a WARC with other bytes before it"},
}

// Describe says what a file that is no WARC is instead, such as "it looks like an HTML page".
func Describe(head []byte) string {
	const byteOrderMark = "\xef\xbb\xbf"
	start := bytes.TrimLeft(head[:min(len(head), 512)], byteOrderMark+" \t\r\n")
	start = bytes.ToLower(start)
	for _, kind := range kinds {
		if bytes.HasPrefix(start, []byte(kind.start)) {
			return "it looks like " + kind.name
		}
	}
	return "it starts with " + QuoteStart(head)
}
