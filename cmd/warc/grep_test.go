package main

import (
	"strings"

	. "github.com/go-filesystems/warc/internal/warctest"
)

// These are the fixtures of grep and of --text.
func init() {
	const site = "http://example.org/"
	coded := func(name, coding, body string) string {
		head := "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Encoding: " + coding + "\r\n\r\n"
		return Record("response", head+body, "WARC-Target-URI: "+site+name, "Content-Type: application/http")
	}
	packed, filler := GzipLevel(0, "<p>some words"), strings.Repeat("x", 1000)
	fixtures["pages.warc"] = Response(site+"latin1", "text/html; charset=ISO-8859-1",
		"<title>Caf\xe9</title><p>sm\xf8rrebr\xf8d<script>hidden</script><p>un<b>believ</b>able") +
		Response(site+"sjis", "text/html", "<meta charset=Shift_JIS>\x93\xfa\x96\x7b\x8c\xea") +
		Response(site+"json", "application/json", `["<é>"]`) +
		Response(site+"minified", "text/css", filler+"needle"+filler)
	fixtures["undecodable.warc"] = coded("corrupt", "gzip", strings.Replace(packed, "some", "same", 1)) +
		coded("cut", "gzip", packed[:20]) + coded("unknown", "rot13", "\x01\x02") +
		coded("whole", "gzip", Gzip("whole"))
	fixtures["truncated.warc"] = Response(site, "text/html", "<p>the start", "WARC-Truncated: length")
}
