package check

import (
	"context"
	"errors"
	"hash/maphash"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/source"
)

// Package capture decides whether a revisit has an original. To ask it costs
// another reading, and its rule always ends in one if any capture has the
// revisit's digest. So it is asked only about the other revisits.

// A payloadKey is a hash of a payload digest, or noPayloadKey.
type payloadKey uint64

const noPayloadKey payloadKey = 0

// payloadKeyOf returns the key of a capture's payload digest, if that can stand for an original.
func payloadKeyOf(rec *source.Record) payloadKey {
	if !rec.HasPayload() {
		return noPayloadKey
	}
	d, err := digest.ParseAny(rec.Header.Get(warc.HeaderPayloadDigest))
	if err != nil {
		return noPayloadKey
	}
	if rec.Type() == warc.TypeRevisit && d.IsOfNothing() {
		return noPayloadKey // it may be that of a 304's own body
	}
	return payloadKey(maphash.Bytes(seed, d.Sum))
}

func (c *checker) hasPayload(key payloadKey) bool {
	_, ok := c.payloads[key]
	return ok
}

// addPayload notes the payload that a record of the current file holds, or that it needs.
func (c *checker) addPayload(x *inspection) {
	switch {
	case c.ignores(missingOriginal.Name):
	case x.typ == warc.TypeRevisit:
		if !c.hasPayload(x.payload) {
			c.current.revisits = append(c.current.revisits, x.payload)
		}
	case x.payload != noPayloadKey:
		c.payloads[x.payload] = struct{}{}
	}
}

// searchOriginals reads again the files whose revisits are in doubt.
func (c *checker) searchOriginals(ctx context.Context) error {
	var doubted []*file
	pass := source.Pass{Source: c.source, Lenient: true, Headers: true, Silent: true}
	for _, f := range c.files {
		if len(f.revisits) > 0 {
			f.revisits = nil
			doubted = append(doubted, f)
			pass.Files = append(pass.Files, f.File)
		}
	}
	if len(doubted) == 0 {
		return nil
	}
	pass.OnFile = func(*source.File, source.Summary) error {
		doubted = doubted[1:]
		return nil
	}
	pass.OnProblem = func(e *source.Error) error {
		if f := doubted[0]; e.Kind == source.Failure && !f.failed { // any other was met in the first pass
			const format = "the originals of revisits cannot be looked for: %v"
			c.report(f, missingOriginal.Finding(format, f.Unnamed(e.Err)))
		}
		return nil
	}
	search := func(rec *source.Record) ([]Finding, error) { return c.searchOriginal(ctx, rec) }
	return source.Run(ctx, pass, search, func(findings []Finding) error {
		c.report(doubted[0], findings...)
		return nil
	})
}

// searchOriginal returns a finding if rec is a revisit without an original.
func (c *checker) searchOriginal(ctx context.Context, rec *source.Record) ([]Finding, error) {
	if rec.Type() != warc.TypeRevisit || c.hasPayload(payloadKeyOf(rec)) {
		return nil, nil
	}
	original, err := c.collection.Original(ctx, rec)
	if original != nil {
		original.Close()
	}
	if errors.Is(err, capture.ErrProfile) {
		return nil, nil // checkFields has reported it
	}
	located, ok := errors.AsType[*warc.Error](err)
	if !ok || !errors.Is(err, capture.ErrNoOriginal) {
		return nil, err
	}
	finding := missingOriginal.Finding("%v", located.Err)
	finding.Offset, finding.RecordID = rec.Position().Offset, rec.RecordID()
	return []Finding{finding}, nil
}
