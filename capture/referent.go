package capture

import (
	"context"
	"slices"

	"github.com/go-filesystems/warc/source"
)

// Referents returns the places of the records that the revisit of d refers to. Besides its Original and those on the
// way there, that is what it names and does without: another revisit of its payload, or the original of an empty one.
func (c *Collection) Referents(ctx context.Context, d *Document) ([]source.Place, error) {
	ref, err := referenceOf(d.Record.Record)
	if err != nil {
		return nil, d.Record.Problem(err)
	}
	places := slices.Clone(d.Via)
	if d.Original != nil {
		places = append(places, d.Original.Place())
	}
	if len(d.Via) > 0 || d.Original != nil && ref.isOf(d.Original) {
		return places, nil
	}
	named, err := c.named(ctx, d.Record, ref)
	return append(places, named...), err
}

// isOf reports whether r names rec, by its ID or else by its URI.
func (r reference) isOf(rec *source.Record) bool {
	if r.id != "" {
		return r.id == bareID(rec.RecordID())
	}
	return r.uri == rec.TargetURI()
}

// named finds what a revisit names, whatever its payload: by ID or date, or else the first capture of another URI.
func (c *Collection) named(ctx context.Context, revisit *source.Record, ref reference) ([]source.Place, error) {
	if ref.namesRecord() {
		ref.digest = payloadDigest{}
		s := &search{Collection: c, reference: ref, ctx: ctx, revisit: revisit}
		if err := s.run(); err != nil {
			return nil, err
		}
		if s.found != nil {
			defer s.found.Close()
			return append(s.via, s.found.Place()), nil
		}
	}
	if ref.uri == revisit.TargetURI() {
		return nil, nil
	}
	entries, err := c.capturesOf(ctx, ref.uri)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	return []source.Place{entries[0].Place}, nil
}
