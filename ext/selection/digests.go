package selection

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/go-filesystems/warc"
	"github.com/go-filesystems/warc/capture"
	"github.com/go-filesystems/warc/digest"
	"github.com/go-filesystems/warc/httpmsg"
	"github.com/go-filesystems/warc/source"
)

// canonicalDigest returns one spelling for all those of a digest, and its algorithm if we have that.
func canonicalDigest(text string) (canonical, algorithm string) {
	d, err := digest.ParseAny(text)
	if err != nil {
		return strings.ToLower(text), ""
	}
	return d.String(), d.Algorithm
}

// testDigest goes by WARC-Payload-Digest, and hashes the payload for the algorithms that this lacks,
// or if it is in chunks.
func (p *predicate) testDigest(ctx context.Context, answered []*request, rec *source.Record) ([]*request, bool, error) {
	if len(p.digests) == 0 {
		return answered, true, nil
	}
	before := len(answered)
	stated, statedAlgorithm := canonicalDigest(rec.Header.Get(warc.HeaderPayloadDigest))
	if strings.Contains(rec.Header.Get(warc.HeaderProfile), "server-not-modified") {
		statedAlgorithm = "" // it may be the digest of the 304's own body
	}
	parts := []part{payloadOf}
	if isInChunks(rec) {
		statedAlgorithm = "" // many writers hash the framing too
		if stated == "" {
			parts = append(parts, storedBodyOf) // and so does an index, for a record without the field
		}
	}
	if r := p.digests[stated]; r != nil {
		answered = append(answered, r)
	}
	for _, algorithm := range p.algorithms {
		if algorithm == statedAlgorithm || !rec.HasPayload() {
			continue
		}
		for _, part := range parts {
			computed, err := p.hash(ctx, rec, part, algorithm)
			if err != nil {
				return nil, false, err
			}
			if r := p.digests[computed]; r != nil {
				answered = append(answered, r)
			}
		}
	}
	return answered, len(answered) > before, nil
}

func isInChunks(rec *source.Record) bool {
	m, err := rec.HTTP()
	return err == nil && m.Header.Has("Transfer-Encoding")
}

// A part gives the bytes of a capture that a digest may be of.
type part func(*capture.Document) (io.Reader, error)

func payloadOf(d *capture.Document) (io.Reader, error) { return d.Payload() }

func storedBodyOf(d *capture.Document) (io.Reader, error) {
	m, err := d.Message()
	if err != nil {
		return nil, err
	}
	return m.Body()
}

// hash returns the digest of a part of a capture, or "" if that is not in the collection.
func (p *predicate) hash(ctx context.Context, rec *source.Record, part part, algorithm string) (string, error) {
	d, err := p.document(ctx, rec)
	if problem, ok := err.(*source.Error); ok && problem.Kind != source.Failure {
		return "", nil // a missing original; or damage, which the pass reports
	}
	if err != nil {
		return "", err
	}
	defer d.Close()
	r, err := part(d)
	if err != nil {
		return "", err
	}
	sum := digest.Digest{Algorithm: algorithm}.Hasher()
	_, err = io.Copy(sum.Hash, r)
	if err != nil && !errors.Is(err, httpmsg.ErrBody) {
		return "", rec.Problem(err)
	}
	return sum.Digest().String(), nil
}
