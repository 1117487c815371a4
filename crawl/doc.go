// Package crawl records the web as WARC.
//
// A [Transport] records every exchange of an http.Client as it went over the
// wire. A [Writer] stores the records: as numbered .warc.gz files with an index
// of where each domain's records are, as one file, or as a stream.
//
//	w, err := crawl.Create("site")
//	...
//	client := &http.Client{Transport: &crawl.Transport{Writer: w}}
//	...
//	err = w.Close()
//
// A program that fetches in some other way makes its own records, with [Pair],
// [FromResponse], [Resource], [Metadata] and [Revisit], and adds them to a Writer.
package crawl
