// Package diff tells what differs between two collections of web archives.
//
// [URLs] compares what the two say of each URL, however that is stored. [Records] compares them record by record,
// whatever the compression or the split into files, and so proves that a conversion lost nothing.
//
// Both read each collection once, on all cores, and keep a SHA-256 of what they compare: they trust no digest field.
// Those hashes are sorted through a temporary file, so that memory does not grow with the collections.
// A record that cannot be read goes to the Report of its Source, and if that lets the job go on, counts as absent.
package diff

import "github.com/go-filesystems/warc/source"

// A Kind is a way in which the two collections differ.
type Kind string

// The kinds of Change.
const (
	Added   Kind = "added"
	Removed Kind = "removed"
	Changed Kind = "changed"
)

// A Change is a URL or a record that is not the same in both collections.
type Change struct {
	Kind Kind
	// URI is the target URI: for a changed record the new one. Some types of record have none.
	URI string
	// Old and New are the records that were compared. Old is nil for what was Added, and New for what was Removed.
	Old, New *Record
	// HeaderDiffers and BodyDiffers tell what has Changed. For [Records] those are the WARC header and the block.
	// For [URLs] they are the status with the target of a redirect, and the decoded payload.
	HeaderDiffers, BodyDiffers bool
}

// A Record describes one side of a Change. Its fields are as the archive has them.
type Record struct {
	source.Place
	ID, Type, Date string
	// Status is that of the HTTP response, if the Change comes from [URLs].
	Status string
}

// newChange returns the Change from one entry to another, either of which may be nil.
func newChange(before, after *entry) Change {
	switch {
	case after == nil:
		return Change{Kind: Removed, URI: before.uri, Old: &before.Record}
	case before == nil:
		return Change{Kind: Added, URI: after.uri, New: &after.Record}
	}
	return Change{
		Kind:          Changed,
		URI:           after.uri,
		Old:           &before.Record,
		New:           &after.Record,
		HeaderDiffers: before.header != after.header,
		BodyDiffers:   before.body != after.body,
	}
}
