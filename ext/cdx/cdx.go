// Package cdx writes and searches indexes: the sorted lists of captures that
// pywb, Common Crawl and other replay tools use.
//
// A line of an index is an [Entry]. It starts with the [Key] of a URL and a
// timestamp, and tells in which archive and at which offset the capture is.
// [Options.Write] makes the index of some archives. An [Index] searches one file,
// and a [Collection] searches any number as one and finds their archives.
//
// An index changes how fast an answer comes, never the answer. So a file is
// searched by halves only once its order is certain, and is otherwise read whole.
package cdx

// A Format is a kind of index.
type Format string

// The formats that are read and written.
const (
	CDXJ   Format = "cdxj"   // as cdxj-indexer 1.4 writes it
	CDX11  Format = "cdx11"  // eleven columns under a legend
	Domain Format = "domain" // the .idx of package crawl
	ZipNum Format = "zipnum" // CDXJ in gzip blocks, and a summary with a line for each block
)
