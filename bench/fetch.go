package main

import (
	"fmt"
)

// fetchService records the corpus's files from nginx.
//
// $GOWARC may name a program that fetches the URLs of a list with the client of
// internetarchive/gowarc, four at a time: it is given the list and an output folder.
func fetchService(b *bench) {
	if !hasNginx() {
		return
	}
	site := extractSite()
	server := startNginx(site, oneProcess)
	defer server.stop()
	writeURLs(site, server.url, "urls.txt")

	fmt.Print("\nRecording from nginx:\n\n")
	printTable(b.measure([]*row{
		{name: "warc fetch", command: `"$WARC" fetch --urls-from urls.txt -o "$OUT/a.warc.gz"`},
		{name: "fetch by wget", command: `wget -q --no-proxy -i urls.txt -O /dev/null --no-warc-keep-log ` +
			`--warc-tempdir="$OUT" --warc-file="$OUT/a"`},
		{name: "fetch by internetarchive/gowarc", command: `"$GOWARC" urls.txt "$OUT"`, needs: `test -x "$GOWARC"`},
	}))
}
